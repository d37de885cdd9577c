package generations

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
)

// ReadResult returns the start of the result file. It follows no link out of the workspace, since what it reads
// is sent to the person's chat.
func (res Result) ReadResult(limit int64) ([]byte, error) {
	name := res.ws.site.Config.Result.File
	root, err := os.OpenRoot(res.ws.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil, fmt.Errorf("%s is missing or empty", text.Quote(name))
	}
	file, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// ResultIn is ReadResult for a snapshot. It is empty if that has no such file.
func (res Result) ResultIn(id string, limit int64) ([]byte, error) {
	path := filepath.Join(res.ws.Prefix, res.ws.site.Config.Result.File)
	tree, err := res.ws.site.Store.Load(id)
	if err != nil || tree.File(path) == nil {
		return nil, err
	}
	return res.ws.site.Store.ReadFile(tree, path, limit)
}

// ExportWork writes a snapshot into dir without the notes, which are the agent's own account of its work.
func (res Result) ExportWork(id, dir string) error {
	if err := errors.Join(disk.RemoveAll(dir), res.ws.site.Store.Export(id, dir)); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, note := range res.ws.Notes {
		if filepath.Clean(note) != filepath.Clean(res.ws.site.Config.Result.File) {
			res.ws.site.Log.Removed(root.RemoveAll(note))
		}
	}
	return nil
}

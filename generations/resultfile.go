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
func (w *Workspace) ReadResult(limit int64) ([]byte, error) {
	name := w.site.Config.Result.File
	root, err := os.OpenRoot(w.Dir)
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
func (w *Workspace) ResultIn(id string, limit int64) ([]byte, error) {
	path := filepath.Join(w.Prefix, w.site.Config.Result.File)
	tree, err := w.site.Store.Load(id)
	if err != nil || tree.File(path) == nil {
		return nil, err
	}
	return w.site.Store.ReadFile(tree, path, limit)
}

// ExportWork writes a snapshot into dir without the notes, which are the agent's own account of its work.
func (w *Workspace) ExportWork(id, dir string) error {
	if err := errors.Join(disk.RemoveAll(dir), w.site.Store.Export(id, dir)); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, note := range w.Notes {
		if filepath.Clean(note) != filepath.Clean(w.site.Config.Result.File) {
			w.site.Log.Removed(root.RemoveAll(note))
		}
	}
	return nil
}

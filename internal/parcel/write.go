package parcel

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/furrow/furrow/internal/base/fault"
)

// An entry is a file, a directory or a link that travels.
type entry struct {
	path    string
	info    fs.FileInfo
	link    string
	rewrite func(content []byte) ([]byte, error) // nil if the content travels as it is
	packed  bool                                 // only git can read it
}

func (en entry) read(use func(io.Reader) error) error {
	file, err := os.OpenFile(en.path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file)
}

func (e *export) write(to io.Writer, pack *os.File) error {
	if w := e.manifest.Worktree; w != nil {
		for path, content := range w.Carried {
			w.Carried[path], _ = e.redactText(content)
		}
	}
	described, err := json.Marshal(e.manifest)
	if err != nil {
		return err
	}
	packSize, err := pack.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	events, total := e.cleanJournal(), packSize
	for _, en := range e.entries {
		total += en.info.Size()
	}
	if total > maxBytes || len(e.entries) > maxEntries || len(events) > maxJournal || len(described) > maxManifest {
		return fault.Setupf("the task has %d files and %s, and an export holds at most %s: move large data out of it first",
			len(e.entries), humanize.IBytes(uint64(total)), limits())
	}
	buffered := bufio.NewWriterSize(to, 256<<10)
	zip, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // much of it is compressed already
	w := tar.NewWriter(zip)
	own := func(name string, size int64) *tar.Header {
		return &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o600, ModTime: time.Now()}
	}
	err = put(w, own(manifestName, int64(len(described))), bytes.NewReader(described))
	if err == nil {
		err = put(w, own(journalName, int64(len(events))), bytes.NewReader(events))
	}
	if err == nil {
		err = put(w, own(packName, packSize), io.NewSectionReader(pack, 0, packSize))
	}
	for _, name := range slices.Sorted(maps.Keys(e.entries)) { // so a directory comes before what is in it
		if err == nil {
			err = e.entries[name].write(w, name)
		}
	}
	if err != nil {
		return err
	}
	return errors.Join(w.WriteHeader(own(endName, 0)), w.Close(), zip.Close(), buffered.Flush())
}

func limits() string {
	return fmt.Sprintf("%s in %s files, with a journal of %s", humanize.IBytes(maxBytes), humanize.Comma(maxEntries), humanize.IBytes(maxJournal))
}

func (en entry) write(w *tar.Writer, name string) error {
	// PAX keeps fractions of a second, by which git and make go.
	h := &tar.Header{Name: name, Mode: int64(en.info.Mode().Perm()), ModTime: en.info.ModTime(), Format: tar.FormatPAX}
	switch {
	case en.info.IsDir():
		h.Typeflag = tar.TypeDir
		return w.WriteHeader(h)
	case en.link != "":
		h.Typeflag, h.Linkname = tar.TypeSymlink, en.link
		return w.WriteHeader(h)
	}
	h.Typeflag, h.Size = tar.TypeReg, en.info.Size()
	return en.read(func(r io.Reader) error {
		if en.rewrite == nil {
			return put(w, h, r)
		}
		content, err := io.ReadAll(r)
		if err == nil {
			content, err = en.rewrite(content)
		}
		if h.Size = int64(len(content)); err != nil {
			return err
		}
		return put(w, h, bytes.NewReader(content))
	})
}

func put(w *tar.Writer, h *tar.Header, content io.Reader) error {
	if err := w.WriteHeader(h); err != nil {
		return err
	}
	n, err := io.Copy(w, content)
	if errors.Is(err, tar.ErrWriteTooLong) || err == nil && n < h.Size {
		return fmt.Errorf("%s changed during the export: end whatever writes it, and try again", h.Name)
	}
	return err
}

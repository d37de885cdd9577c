package snapshot

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/pattern"
)

// eachContent calls use with the content of each file in turn.
func (s *Store) eachContent(files []File, use func(i int, content io.Reader) error) error {
	if len(files) == 0 {
		return nil
	}
	var wanted bytes.Buffer
	for _, file := range files {
		fmt.Fprintf(&wanted, "%x\n", file.Blob)
	}
	pipe, out := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, err := s.run(&wanted, out, "cat-file", "--batch", "--buffer")
		out.CloseWithError(err)
	}()
	defer func() { pipe.Close(); <-done }()

	r := bufio.NewReaderSize(pipe, 64<<10)
	for i, file := range files {
		header, err := r.ReadString('\n')
		if header != fmt.Sprintf("%x blob %d\n", file.Blob, file.Size) {
			return errors.Join(fmt.Errorf("the snapshot store %s lacks the object %x", s.dir, file.Blob), err)
		}
		content := &io.LimitedReader{R: r, N: file.Size}
		if err := use(i, content); err != nil {
			return err
		}
		if i+1 < len(files) {
			if _, err := r.Discard(int(content.N) + 1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) content(file File, limit int64) (content []byte, err error) {
	err = s.eachContent([]File{file}, func(_ int, r io.Reader) (err error) {
		content, err = io.ReadAll(io.LimitReader(r, limit))
		return err
	})
	return content, err
}

// ReadFile returns up to limit bytes of a saved file.
func (s *Store) ReadFile(tree Tree, path string, limit int64) ([]byte, error) {
	file := tree.File(path)
	if file == nil {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	return s.content(*file, limit)
}

// Ignores returns the ignore rules that a tree holds.
func (s *Store) Ignores(tree Tree) (Ignores, error) {
	ignores := Ignores{}
	var dirs []string
	var unread []File
	var collect func(path string, dir *node)
	collect = func(path string, dir *node) {
		if file := dir.child(ignoreFile).file(); file != nil && file.Mode.IsRegular() {
			if list, ok := s.parsed.Load(file.Blob); ok {
				ignores[path] = list.(pattern.List)
			} else {
				dirs, unread = append(dirs, path), append(unread, *file)
			}
		}
		for _, kid := range dir.children() {
			if kid.isDir() {
				collect(join(path, kid.name), kid)
			}
		}
	}
	collect("", tree.root)
	return ignores, s.eachContent(unread, func(i int, r io.Reader) error {
		content, err := io.ReadAll(io.LimitReader(r, maxIgnoreFile))
		ignores[dirs[i]] = pattern.Parse(string(content))
		s.parsed.Store(unread[i].Blob, ignores[dirs[i]])
		return err
	})
}

// Put stores content that is in no directory, for a tree to refer to.
func (s *Store) Put(content []byte, mode fs.FileMode) (*File, error) {
	const remembered = 256
	s.saving.Lock()
	defer s.saving.Unlock()
	out, err := s.run(bytes.NewReader(content), nil, "hash-object", "-w", "--stdin")
	if err != nil {
		return nil, disk.Diagnose(s.dir, err)
	}
	file := &File{Mode: mode, Size: int64(len(content))}
	if _, err = hex.Decode(file.Blob[:], bytes.TrimSpace(out)); err == nil {
		s.put = append(s.put[max(0, len(s.put)+1-remembered):], file.Blob)
	}
	return file, err
}

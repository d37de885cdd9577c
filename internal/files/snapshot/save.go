package snapshot

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/crash"
	"github.com/furrow/furrow/internal/base/disk"
)

// packEvery is how many snapshots may pile up as packs of their own.
const packEvery = 64

// Save makes a tree a snapshot, durably, and returns its ID. base is a snapshot that the tree
// resembles, or "", and is itself returned if the two are equal. Content that the store does not
// have is read from dir; a tree made only from snapshots needs none.
func (s *Store) Save(tree Tree, dir, base, message string) (string, error) {
	before, err := s.Load(base)
	if err != nil {
		return "", err
	}
	if base != "" && Equal(before, tree) {
		s.adopt(base, tree)
		return base, nil
	}
	s.saving.Lock()
	defer s.saving.Unlock()
	packs := s.packFiles()
	stream, w := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := s.writeCommit(w, commit{before, tree, dir, base, message})
		w.CloseWithError(err)
		written <- err
	}()
	out, err := s.run(stream, nil, "fast-import", "--quiet", "--done")
	stream.Close()
	if failed := <-written; failed != nil && !errors.Is(failed, io.ErrClosedPipe) {
		err = failed
	} else if err != nil {
		err = disk.DiagnoseWrite(s.dir, addedSize(before, tree), err)
	}
	if err != nil {
		s.dropPacksSince(packs)
		clear(s.stored)
		s.clearLeftovers()
		return "", err
	}
	crash.Point()
	s.tip = strings.TrimSpace(string(out))
	s.remember(s.tip, tree)
	if s.packs++; s.packs >= packEvery {
		s.pack()
	}
	return s.tip, nil
}

func addedSize(before, after Tree) (size int64) {
	for _, c := range diff(before, after, true) {
		if c.New != nil {
			size += c.New.Size
		}
	}
	return size
}

func (s *Store) packFiles() []string {
	names, _ := fs.Glob(os.DirFS(s.dir), "objects/pack/pack-*")
	return names
}

// dropPacksSince frees the room of a save that failed: as it dies, git keeps the files that it had finished.
func (s *Store) dropPacksSince(before []string) {
	if tip, err := s.run(nil, nil, "for-each-ref", "--format=%(objectname)", branch); err != nil || strings.TrimSpace(string(tip)) != s.tip {
		return // it did record the snapshot
	}
	for _, name := range s.packFiles() {
		if !slices.Contains(before, name) {
			_ = os.Remove(filepath.Join(s.dir, name))
		}
	}
}

// pack merges small packs. Its cost does not grow with the store, and failing does no harm.
func (s *Store) pack() {
	if _, err := s.run(nil, nil, "repack", "-d", "-q", "--geometric=2"); err != nil {
		s.clearLeftovers()
	}
	s.packs = 0
	clear(s.stored)
}

type commit struct {
	before, tree       Tree
	dir, base, message string
}

// writeCommit writes a git-fast-import(1) stream. Without its closing "done", git records nothing.
func (s *Store) writeCommit(to io.Writer, c commit) error {
	w := bufio.NewWriterSize(to, 64<<10)
	changes := diff(c.before, c.tree, true)
	for _, change := range changes {
		if err := s.writeBlob(w, c.dir, c.tree, change); err != nil {
			return &fs.PathError{Op: "save", Path: change.Path, Err: err}
		}
	}
	fmt.Fprintf(w, "commit %s\nmark :1\ncommitter furrow <> %d +0000\ndata %d\n%s\n", branch, time.Now().Unix(), len(c.message), c.message)
	if c.base != "" {
		fmt.Fprintf(w, "from %s\n", c.base)
	}
	if s.tip != "" && s.tip != c.base {
		fmt.Fprintf(w, "merge %s\n", s.tip) // keeps every earlier snapshot reachable
	}
	for _, change := range changes {
		if change.New == nil {
			fmt.Fprintf(w, "D %s\n", quotePath(change.Path))
		}
	}
	for _, change := range changes {
		if change.New != nil {
			fmt.Fprintf(w, "M %s %x %s\n", gitMode(change.New.Mode), change.New.Blob, quotePath(change.Path))
		}
	}
	if modesDiffer(c.before, c.tree) {
		modes := listModes(c.tree)
		fmt.Fprintf(w, "M 100644 inline %s\ndata %d\n%s\n", modesName, len(modes), modes)
	}
	fmt.Fprint(w, "\nget-mark :1\ndone\n")
	return w.Flush()
}

func (s *Store) writeBlob(w io.Writer, dir string, tree Tree, c Change) error {
	if c.New == nil || dir == "" || s.stored[c.New.Blob] || c.Old != nil && c.Old.Blob == c.New.Blob {
		return nil
	}
	fmt.Fprintf(w, "blob\ndata %d\n", c.New.Size)
	parent := tree.root
	for name := range strings.SplitSeq(c.Path, "/") {
		dir, parent = filepath.Join(dir, name), parent.child(name)
		if parent.isDir() {
			defer borrow(dir, parent.Mode, 0o500)()
		}
	}
	blob, err := copyBlob(w, dir, *c.New)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || changedKind(err) || err == nil && blob != c.New.Blob {
		return ErrUnsteady
	}
	s.stored[blob] = err == nil
	return err
}

func quotePath(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(mapNames(path, encodeName)) + `"`
}

func gitMode(mode fs.FileMode) string {
	switch {
	case mode == linkMode:
		return "120000"
	case mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

// oddMode returns the mode of a node that needs a line in %modes. git knows two modes for a file,
// one for a directory, and no empty directories.
func oddMode(n *node) (mode fs.FileMode, odd bool) {
	if n == nil || n.Mode == 0o644 || n.Mode == 0o755 || n.Mode == linkMode || n.Mode == defaultDirMode && len(n.kids) > 0 {
		return 0, false
	}
	return n.Mode, true
}

func modesDiffer(a, b Tree) (differ bool) {
	compare("", a.root, b.root, func(_ string, was, now *node) bool {
		wasMode, wasOdd := oddMode(was)
		nowMode, nowOdd := oddMode(now)
		differ = differ || wasMode != nowMode || wasOdd != nowOdd
		return !differ
	})
	return differ
}

// listModes writes "MODE PATH\0" for each odd node, the mode being Go's fs.FileMode in octal.
func listModes(tree Tree) (list []byte) {
	compare("", nil, tree.root, func(path string, _, n *node) bool {
		if mode, odd := oddMode(n); odd {
			list = fmt.Appendf(list, "%o %s\x00", uint32(mode), path)
		}
		return true
	})
	return list
}

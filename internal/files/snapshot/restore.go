package snapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/furrow/furrow/internal/base/crash"
	"github.com/furrow/furrow/internal/base/disk"
)

// halfWritten is the name of a file until it is whole. A scan removes one that a crash has left.
const halfWritten = ".furrow-restoring"

// Stuck is the error of a restore that did all that it could, and left these paths as they were.
type Stuck []*fs.PathError

func (s Stuck) Error() string {
	return fmt.Sprintf("cannot restore %s: %v", s[0].Path, s[0].Err)
}

// A difference is a path that a restore has to change.
type difference struct {
	path     string
	was, now *node
}

// A restorer works through the differences, and remembers those that it had to leave.
type restorer struct {
	dir   string
	evict func(path string) error
	stuck Stuck
	left  map[string]bool
}

// Restore turns dir, which holds the files of have, into want. Each file is replaced whole or not at
// all. One that has changed since the scan, or that cannot be changed, is left as it is and listed in
// a Stuck error. No other file is touched, except that one standing where want needs the place is
// handed to evict, which must move it away.
//
// have must be saved first, and be a fresh scan: that is what makes every parent a real directory.
func (s *Store) Restore(dir string, have, want Tree, evict func(path string) error) error {
	var plan []difference // parents first
	compare("", have.root, want.root, func(path string, was, now *node) bool {
		plan = append(plan, difference{path, was, now})
		return true
	})
	for _, d := range plan {
		if d.was.isDir() && d.was.Mode&0o700 != 0o700 {
			_ = os.Chmod(filepath.Join(dir, d.path), d.was.Mode|0o700)
		}
	}
	r := &restorer{dir: dir, evict: evict, left: map[string]bool{}}
	for _, d := range slices.Backward(plan) {
		if err := r.try(d, r.remove); err != nil {
			return err
		}
	}
	var writes []difference
	var files []File
	for _, d := range plan {
		if file := d.now.file(); file != nil {
			writes, files = append(writes, d), append(files, *file)
		} else if err := r.try(d, r.makeDir); err != nil {
			return err
		}
	}
	err := s.eachContent(files, func(i int, content io.Reader) error {
		return r.try(writes[i], func(d difference) error { return r.replace(d, content) })
	})
	if err != nil {
		return err
	}
	for _, d := range slices.Backward(plan) {
		if d.now.isDir() && !r.isLeft(d.path) && (!d.was.isDir() || d.was.Mode != d.now.Mode || d.now.Mode&0o700 != 0o700) {
			_ = os.Chmod(filepath.Join(dir, d.path), d.now.Mode) // it may be another user's
		}
	}
	if len(r.stuck) > 0 {
		return r.stuck
	}
	return nil
}

// try makes one change. It returns only an error that the other changes would meet too.
func (r *restorer) try(d difference, change func(difference) error) error {
	if r.isLeft(d.path) {
		return nil
	}
	err := change(d)
	var errno unix.Errno
	switch {
	case err == nil || disk.NoRoom(err):
		return err
	case errors.As(err, &errno):
		err = errno
	case !errors.Is(err, ErrUnsteady):
		return err
	}
	r.stuck, r.left[d.path] = append(r.stuck, &fs.PathError{Op: "restore", Path: d.path, Err: err}), true
	return nil
}

// isLeft reports whether a path or one of its parents is stuck. Such a parent may be a link.
func (r *restorer) isLeft(path string) bool {
	for ; len(r.left) > 0 && path != ""; path = path[:max(strings.LastIndexByte(path, '/'), 0)] {
		if r.left[path] {
			return true
		}
	}
	return false
}

// remove takes away what is not wanted, and what a rename could not replace.
func (r *restorer) remove(d difference) error {
	path := filepath.Join(r.dir, d.path)
	switch {
	case d.was == nil || d.now != nil && d.was.isDir() == d.now.isDir():
		return nil
	case d.was.isDir():
		_ = os.Remove(path) // one that still holds ignored files stays
		return nil
	}
	err := checkUnchanged(path, d.was)
	if err == nil {
		err = os.Remove(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (r *restorer) makeDir(d difference) error {
	path := filepath.Join(r.dir, d.path)
	if info, err := os.Lstat(path); d.now == nil || err == nil && info.IsDir() {
		return nil
	}
	if err := r.vacate(d.path); err != nil {
		return err
	}
	return os.Mkdir(path, 0o700)
}

// vacate moves away whatever stands at a path without having been saved.
func (r *restorer) vacate(path string) error {
	switch {
	case !disk.Exists(filepath.Join(r.dir, path)):
		return nil
	case r.evict == nil:
		return fmt.Errorf("%s is in the way", filepath.Join(r.dir, path))
	}
	return r.evict(path)
}

// replace never writes a file in place, since it may be a hard link to another.
func (r *restorer) replace(d difference, content io.Reader) error {
	path := filepath.Join(r.dir, d.path)
	fresh := filepath.Join(filepath.Dir(path), halfWritten)
	err := write(fresh, d.now.File, content)
	crash.Point()
	switch {
	case err != nil:
	case d.was.file() == nil:
		err = r.vacate(d.path)
	default:
		if err = checkUnchanged(path, d.was); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	if err == nil {
		outdateBytecode(path, fresh)
		err = os.Rename(fresh, path)
	}
	if err != nil {
		_ = os.Remove(fresh)
	}
	return err
}

// outdateBytecode keeps Python from running what it has compiled from the file that fresh replaces: it
// goes by the size and the time in whole seconds. Other files keep the true time, which make needs.
func outdateBytecode(path, fresh string) {
	if filepath.Ext(path) != ".py" {
		return
	}
	old, err1 := os.Lstat(path)
	now, err2 := os.Lstat(fresh)
	if err1 != nil || err2 != nil || !now.Mode().IsRegular() || old.Size() != now.Size() {
		return
	}
	// Always later, or a file that is replaced twice in a second would get its first time again.
	if next := old.ModTime().Add(time.Second); next.After(now.ModTime()) && next.Before(now.ModTime().Add(time.Hour)) {
		_ = os.Chtimes(fresh, time.Time{}, next)
	}
}

// checkUnchanged returns ErrUnsteady unless the file at path is still the one that was scanned.
func checkUnchanged(path string, was *node) error {
	var before, after unix.Stat_t
	if err := unix.Lstat(path, &before); err != nil || was.stamp == stampOf(&before) {
		return err
	}
	if modeOf(&before) != was.Mode || before.Size != was.Size {
		return ErrUnsteady
	}
	blob, err := copyBlob(io.Discard, path, was.File)
	if err == nil && (blob != was.Blob || unix.Lstat(path, &after) != nil || after.Size != before.Size || after.Mtim != before.Mtim) {
		return ErrUnsteady
	}
	return err
}

// Unchanged reports whether the files at these paths in dir are still as a scan found them.
func (t Tree) Unchanged(dir string, paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool {
		n := t.at(path)
		if n.file() == nil {
			return false
		}
		err := checkUnchanged(filepath.Join(dir, path), n)
		return errors.Is(err, ErrUnsteady) || errors.Is(err, fs.ErrNotExist)
	})
}

// Holds reports whether the tree has the file at a path in dir, just as it is now.
func (t Tree) Holds(dir, path string) bool {
	n := t.at(path)
	return n.file() != nil && checkUnchanged(filepath.Join(dir, path), n) == nil
}

func write(path string, file File, content io.Reader) error {
	if file.Mode == linkMode {
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return os.Symlink(string(target), path)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(f, content, file.Size)
	return errors.Join(err, f.Chmod(file.Mode), f.Close())
}

// Export writes a snapshot into a directory that is empty or does not exist.
func (s *Store) Export(id, dir string) error {
	tree, err := s.Load(id)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return s.Restore(dir, Tree{}, tree, nil)
}

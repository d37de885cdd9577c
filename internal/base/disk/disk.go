// Package disk holds the few file operations that must be done with care: replacing a file
// durably, reading one that may be huge or a trap, locking, and asking how much room is left.
package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/dustin/go-humanize"

	"github.com/furrow/furrow/internal/base/crash"
)

// Replace puts data at path so that a crash leaves either the old file or the new one.
func Replace(path string, data []byte, perm fs.FileMode) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Chmod(perm), file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	crash.Point()
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// ErrTooLarge marks a file that is over the limit given to Read.
var ErrTooLarge = errors.New("too large")

// Read reads a regular file of at most limit bytes. It never blocks on a pipe. A file that is too
// large gives its first limit bytes along with ErrTooLarge.
func Read(path string, limit int64) ([]byte, error) { return read(path, limit, 0) }

// ReadNoLink is Read for a file that an agent made, which must not lead anywhere else.
func ReadNoLink(path string, limit int64) ([]byte, error) {
	return read(path, limit, syscall.O_NOFOLLOW)
}

func read(path string, limit int64, flags int) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|flags, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return data[:limit], fmt.Errorf("%s is %w: the limit is %s", path, ErrTooLarge, humanize.IBytes(uint64(limit)))
	}
	return data, err
}

// Exists reports whether there is anything at path, a dangling link included.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// RemoveAll is os.RemoveAll that also gets through read-only directories, which Go's module
// cache and some test suites leave behind.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}

// MakeEmpty leaves an empty, private directory at path, whatever was there.
func MakeEmpty(path string) error { return errors.Join(RemoveAll(path), os.MkdirAll(path, 0o700)) }

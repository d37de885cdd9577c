package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Copy copies a file, a link or a directory to a place that does not exist. Unlike os.CopyFS it keeps permissions, which
// matters for keys, and times, which matters for make. It passes over sockets and the like.
func Copy(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			return nil
		}
		switch target := filepath.Join(to, path[len(from):]); {
		case err != nil:
		case info.IsDir():
			err = os.Mkdir(target, info.Mode().Perm()|0o700)
		case info.Mode().IsRegular():
			err = copyFile(path, target, info)
		case info.Mode()&fs.ModeSymlink != 0:
			link, _ := os.Readlink(path)
			err = os.Symlink(link, target)
		}
		return err
	})
}

func copyFile(from, to string, info fs.FileInfo) error {
	in, err := os.Open(from)
	if err != nil {
		return nil // it has gone, or is another user's
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Chmod(info.Mode().Perm()), out.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

package snapshot

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// ErrUnsteady means that a file changed while it was being saved or restored.
var ErrUnsteady = errors.New("it keeps changing")

// copyBlob copies a file's first Size bytes, or a link's target, and returns their git object name.
func copyBlob(w io.Writer, path string, file File) (blob [20]byte, err error) {
	var content io.Reader
	if file.Mode == linkMode {
		target, err := os.Readlink(path)
		if err != nil {
			return blob, err
		}
		content = bytes.NewReader([]byte(target))
	} else {
		defer borrow(path, file.Mode, 0o400)()
		f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
		if err != nil {
			return blob, err
		}
		defer f.Close()
		content = f
	}
	sum := sha1.New()
	fmt.Fprintf(sum, "blob %d\x00", file.Size)
	if _, err = io.CopyN(io.MultiWriter(sum, w), content, file.Size); errors.Is(err, io.EOF) {
		err = ErrUnsteady
	}
	return [20]byte(sum.Sum(nil)), err
}

// borrow gives the owner the permissions that a step has taken away, until the result is called.
func borrow(path string, mode, needed fs.FileMode) (giveBack func()) {
	if mode&needed == needed || os.Geteuid() == 0 || os.Chmod(path, mode|needed) != nil {
		return func() {}
	}
	return func() { _ = os.Chmod(path, mode) }
}

// changedKind reports whether an error is that of reading a file, link or directory that has just been
// replaced by one of the others.
func changedKind(err error) bool {
	return errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EISDIR) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.EINVAL)
}

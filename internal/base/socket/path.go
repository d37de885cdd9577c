package socket

import (
	"net"
	"os"
	"path/filepath"
)

// maxSocketPath is the shortest limit of any platform, less the closing zero.
const maxSocketPath = 103

// viaShortPath calls use with a name for path that fits in a socket address: the path itself, or
// one through a link that lasts only for the call.
func viaShortPath(path string, use func(*net.UnixAddr) error) error {
	if len(path) > maxSocketPath {
		dir, err := os.MkdirTemp("/tmp", "furrow-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := os.Symlink(filepath.Dir(path), filepath.Join(dir, "d")); err != nil {
			return err
		}
		path = filepath.Join(dir, "d", filepath.Base(path))
	}
	return use(&net.UnixAddr{Net: "unix", Name: path})
}

// Listen listens on a unix socket whose path may be of any length. The caller must hold a lock
// that makes the path its own, since a socket left by a dead process is replaced.
func Listen(path string) (listener *net.UnixListener, err error) {
	_ = os.Remove(path)
	err = viaShortPath(path, func(addr *net.UnixAddr) error {
		listener, err = net.ListenUnix("unix", addr)
		return err
	})
	return listener, err
}

// Dial connects to a socket made by Listen.
func Dial(path string) (conn *net.UnixConn, err error) {
	if _, err := os.Lstat(path); err != nil {
		return nil, err
	}
	err = viaShortPath(path, func(addr *net.UnixAddr) error {
		conn, err = net.DialUnix("unix", nil, addr)
		return err
	})
	return conn, err
}

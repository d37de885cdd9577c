package disk

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

// ErrLocked means that another process holds the lock.
var ErrLocked = errors.New("locked")

// Forever is a wait for a lock that never runs out.
const Forever time.Duration = -1

// Lock takes an exclusive lock that lasts until the file is closed or the process dies. It makes
// the file if need be, and waits so long for another holder to let go.
func Lock(path string, wait time.Duration) (*os.File, error) {
	return lock(path, os.O_RDWR|os.O_CREATE, wait)
}

// LockExisting is Lock for a file or directory that is there already.
func LockExisting(path string, wait time.Duration) (*os.File, error) {
	return lock(path, os.O_RDONLY, wait)
}

func lock(path string, flag int, wait time.Duration) (*os.File, error) {
	how := syscall.LOCK_EX | syscall.LOCK_NB
	if wait == Forever {
		how = syscall.LOCK_EX
	}
	for deadline := time.Now().Add(wait); ; time.Sleep(2 * time.Millisecond) {
		// It is opened anew each time, since the holder may remove it.
		file, err := os.OpenFile(path, flag, 0o600)
		if err != nil {
			return nil, err
		}
		if err = syscall.Flock(int(file.Fd()), how); err == nil {
			return file, nil
		}
		file.Close()
		switch {
		case errors.Is(err, syscall.EINTR):
		case !errors.Is(err, syscall.EWOULDBLOCK):
			return nil, fmt.Errorf("lock %s: %w", path, err)
		case time.Now().After(deadline):
			return nil, ErrLocked
		}
	}
}

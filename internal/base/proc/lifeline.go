package proc

import (
	"os"
	"sync"
	"syscall"
)

// A lifeline is furrow's end of a socket that it shares with a shim. The shim ends its command
// when this end closes, which the kernel sees to if furrow dies, and sends one byte once every
// descendant is gone.
type lifeline struct {
	mu sync.Mutex
	fd int
}

func newLifeline() (*lifeline, *os.File, error) {
	// macOS has no SOCK_CLOEXEC, so keep other goroutines from forking in between.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return &lifeline{fd: fds[0]}, os.NewFile(uintptr(fds[1]), "lifeline"), nil
}

// drop tells the shim to end its command. It may race with Close.
func (l *lifeline) drop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fd >= 0 {
		_ = syscall.Shutdown(l.fd, syscall.SHUT_WR)
	}
}

// signedOff reports whether a shim that has exited finished its job first.
func (l *lifeline) signedOff() bool {
	n, _, _ := syscall.Recvfrom(l.fd, make([]byte, 1), syscall.MSG_DONTWAIT)
	return n == 1
}

func (l *lifeline) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = syscall.Close(l.fd)
	l.fd = -1
}

package proc

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A process is a live row of the process table. A pid alone may be reused; with its start time
// it names one process.
type process struct {
	pid, parent int
	started     int64
	suspended   bool
}

// Suspended reports whether a process has been stopped by a signal, as by Ctrl-Z.
func Suspended(pid int) bool {
	p, _ := lookUp(pid)
	return p.suspended
}

// Subtag names a part of a tag's commands, which Sweep can end without the rest. They carry both tags.
func Subtag(tag, part string) string { return tag + "_" + part }

func (e Env) withTag(tag string) Env {
	whole, _, _ := strings.Cut(tag, "_")
	return e.With(tagName(whole), "1").With(tagName(tag), "1")
}

func tagName(tag string) string { return "FURROW_TAG_" + tag }

func tagged(pid int, tag string) bool {
	return tag != "" && bytes.Contains(environment(pid), []byte(tagName(tag)+"=1\x00"))
}

// descendants lists the processes below root, and those that carry the tag with all below them.
func descendants(root int, tag string) []process {
	var found []process
	children := map[int][]process{}
	for _, p := range table() {
		switch {
		case p.pid == os.Getpid():
		case p.parent == root || tagged(p.pid, tag):
			found = append(found, p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found
}

func signalAll(processes []process, sig syscall.Signal) {
	for _, p := range processes {
		// On Linux the handle is a pidfd, so checking after taking it leaves no race.
		handle, err := os.FindProcess(p.pid)
		if err != nil {
			continue
		}
		if now, ok := lookUp(p.pid); ok && now.started == p.started {
			_ = handle.Signal(sig)
		}
		_ = handle.Release()
	}
}

// end asks the listed processes to terminate, kills them after the deadline, and returns when
// none is left. It gives up on what cannot be killed: another user's, or one stuck in the kernel.
func end(list func() []process, deadline time.Time) {
	left := list()
	signalAll(left, syscall.SIGTERM)
	for len(left) > 0 && time.Since(deadline) < grace {
		if time.Now().After(deadline) {
			signalAll(left, syscall.SIGKILL)
		}
		time.Sleep(5 * time.Millisecond)
		left = list()
	}
}

// Sweep ends whatever is left of the commands that ran with this tag, as after a kill of furrow
// and its shim together.
func Sweep(tag string) {
	if tag != "" {
		end(func() []process { return descendants(-1, tag) }, time.Now().Add(grace))
	}
}

// Within reports whether a process descends from a command that is running with this tag. It
// looks at the ancestors, the shim among them, since a process can change its own environment.
func Within(pid int, tag string) bool {
	var seen []int
	for pid > 1 && !slices.Contains(seen, pid) {
		if tagged(pid, tag) {
			return true
		}
		seen = append(seen, pid)
		p, _ := lookUp(pid)
		pid = p.parent
	}
	return false
}

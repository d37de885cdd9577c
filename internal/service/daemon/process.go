package daemon

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
)

// A run's standard error is a file that is locked before the run starts, and the run inherits the
// lock. So any daemon can tell whether the process is alive, from its first instant to its last,
// without trusting a pid. Its standard output is dropped: furrow log tells the same story.

// spawn starts a run, and returns a function that waits for its exit code.
func spawn(self string, task home.Task, o Order) (wait func() int, err error) {
	output, err := disk.Lock(outputPath(task), time.Second)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	_, err = unix.FcntlInt(output.Fd(), unix.F_SETFL, unix.O_APPEND) // for trim
	if err := errors.Join(err, output.Truncate(0)); err != nil {
		return nil, err
	}
	_, code, err := proc.Detach(proc.Cmd{
		Argv: append([]string{self}, o.args(task.Dir)...), Dir: task.Dir,
		Env: o.Env.With("FURROW_HOME", string(task.Home)), Stderr: output,
	})
	return func() int { return <-code }, err
}

// alive reports whether a process that a daemon started for the task outlasts the wait.
func alive(task home.Task, wait time.Duration) bool {
	file, err := disk.Lock(outputPath(task), wait)
	if err == nil {
		file.Close()
	}
	return errors.Is(err, disk.ErrLocked)
}

// outlive waits for the end of a process that an earlier daemon started.
func outlive(task home.Task) int {
	if file, err := disk.LockExisting(outputPath(task), disk.Forever); err == nil {
		file.Close()
	}
	return unseen
}

func tail(path string, size int64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	_, _ = file.Seek(-size, io.SeekEnd) // fails for a shorter file, which is then read whole
	data, _ := io.ReadAll(io.LimitReader(file, size))
	return data
}

func lastWords(path string) string {
	return strings.TrimPrefix(text.Line(string(tail(path, 600)), 600), "furrow: ")
}

// trim bounds a file that another process appends to, by keeping only its end.
func trim(path string) {
	const most = 1 << 20
	if info, err := os.Stat(path); err == nil && info.Size() > most {
		_ = os.WriteFile(path, tail(path, most/4), 0o600)
	}
}

// Self returns the path by which to start this program later. It prefers the name that it was
// called by, since a package manager's link outlasts an upgrade and its target may not.
func Self(env proc.Env) (string, error) {
	exe, err := os.Executable()
	if err != nil {
		return "", err
	}
	if called, err := env.LookPath(os.Args[0]); err == nil {
		if called, err = filepath.Abs(called); err == nil && disk.RealPath(called) == disk.RealPath(exe) {
			return called, nil
		}
	}
	return exe, nil
}

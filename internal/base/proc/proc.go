// Package proc is the one place where furrow starts processes.
//
// Commands that may run an agent's code go through Run, which puts them under a shim: this
// same executable, started again, whose only job is to end every descendant of the command.
// Signalling a process group would not do, because harnesses give each tool a group of its own.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// Cmd describes a command. Stdout and Stderr may be the same writer.
type Cmd struct {
	Argv           []string
	Dir            string
	Env            Env
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Tag            string // marks it and its descendants for Sweep

	// The rest applies to Run alone. Time-outs follow the monotonic clock, which stands still
	// while the machine sleeps; zero means none.
	Timeout     time.Duration
	IdleTimeout time.Duration  // with no output
	Polite      syscall.Signal // asks the command to end; SIGTERM if zero
	Wrap        []string       // a sandbox's command line, to start the shim inside it
}

// Ending says why a command ended.
type Ending int

// The ways for a command to end.
const (
	Exited    Ending = iota // by itself
	TimedOut                // Timeout passed
	Stalled                 // IdleTimeout passed
	Cancelled               // the context ended; context.Cause says why
	Lost                    // the shim was killed, or the sandbox never started it
)

// Result is how a command ended. Exit is 128+N after signal N, and 127 or 126 if the program
// could not be found or started, as in a shell.
type Result struct {
	Exit   int
	Ending Ending
}

// OK reports whether the command ran to its end and exited 0.
func (r Result) OK() bool { return r.Ending == Exited && r.Exit == 0 }

// Runner is Run, or something that confines the command and then calls Run.
type Runner func(context.Context, Cmd) (Result, error)

// Shell returns the argv that runs a command line.
func Shell(line string) []string { return []string{"/bin/sh", "-c", line} }

var (
	errTimedOut = errors.New("timed out")
	errStalled  = errors.New("stalled")
)

// Run runs a command under the shim and returns once it and all its descendants are gone.
// A command that fails is a Result; the error is for a shim that could not be started.
func Run(ctx context.Context, c Cmd) (Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if c.Timeout > 0 {
		defer time.AfterFunc(c.Timeout, func() { cancel(errTimedOut) }).Stop()
	}
	if c.IdleTimeout > 0 {
		idle := time.AfterFunc(c.IdleTimeout, func() { cancel(errStalled) })
		defer idle.Stop()
		c.Stdout, c.Stderr = watchOutput(c.Stdout, c.Stderr, func() { idle.Reset(c.IdleTimeout) })
	}

	cmd, line, err := startShim(c)
	if err != nil {
		return Result{}, c.cannotStart(err)
	}
	defer line.Close()
	interrupt := context.AfterFunc(ctx, line.drop)
	_ = cmd.Wait() // the exit status is read below, and a failed copy is no failure of the command
	result := Result{Exit: exitCode(cmd.ProcessState.Sys().(syscall.WaitStatus))}
	interrupted := !interrupt()

	if !line.signedOff() {
		result.Ending = Lost
		Sweep(c.Tag)
	}
	if interrupted {
		result.Ending = endingOf(context.Cause(ctx))
	}
	return result, nil
}

// cannotStart blames a directory that is missing, for which the system would blame the program.
func (c Cmd) cannotStart(err error) error {
	if _, dirErr := os.Stat(c.Dir); c.Dir != "" && dirErr != nil {
		err = dirErr
	}
	return fmt.Errorf("start %s: %w", c.Argv[0], err)
}

func endingOf(cause error) Ending {
	switch {
	case errors.Is(cause, errTimedOut):
		return TimedOut
	case errors.Is(cause, errStalled):
		return Stalled
	}
	return Cancelled
}

// startShim returns the shim and furrow's end of its lifeline.
func startShim(c Cmd) (*exec.Cmd, *lifeline, error) {
	ours, theirs, err := newLifeline()
	if err != nil {
		return nil, nil, err
	}
	defer theirs.Close()
	path, image, err := shimImage()
	if err != nil {
		ours.Close()
		return nil, nil, err
	}
	if c.Polite == 0 {
		c.Polite = syscall.SIGTERM
	}
	argv := append(append([]string{}, c.Wrap...), path, shimRole, strconv.Itoa(int(c.Polite)))
	cmd := command(c, append(argv, c.Argv...))
	if len(c.Wrap) == 0 {
		cmd.Args[0] = "furrow" // what ps shows
	}
	cmd.ExtraFiles = []*os.File{theirs, image}
	if err := cmd.Start(); err != nil {
		ours.Close()
		return nil, nil, err
	}
	return cmd, ours, nil
}

// command gives the process a session of its own, so that the terminal's Ctrl-C and hang-up
// reach furrow alone.
func command(c Cmd, argv []string) *exec.Cmd {
	env := c.Env
	if c.Dir != "" {
		env = env.With("PWD", c.Dir) // some programs trust it over their real directory
	}
	if c.Tag != "" {
		env = env.withTag(c.Tag)
	}
	return &exec.Cmd{
		Path: argv[0], Args: argv, Dir: c.Dir, Env: append([]string{}, env...),
		Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		WaitDelay:   grace, // bounds the wait for a pipe that an escaped process still holds
	}
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

type watchedWriter struct {
	io.Writer
	seen func()
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.seen()
	if w.Writer == nil {
		return len(p), nil
	}
	return w.Writer.Write(p)
}

// watchOutput keeps one writer as one, so that the two streams still share a pipe and their order.
func watchOutput(stdout, stderr io.Writer, seen func()) (io.Writer, io.Writer) {
	out := &watchedWriter{stdout, seen}
	if stdout == stderr {
		return out, out
	}
	return out, &watchedWriter{stderr, seen}
}

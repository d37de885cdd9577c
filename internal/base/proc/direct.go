package proc

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"syscall"
)

// Direct is a Runner with no shim, for short commands that start nothing of the agent's, such as
// git on the snapshot store. Argv[0] is a path, and the command always runs to its end.
func Direct(_ context.Context, c Cmd) (Result, error) { return toItsEnd(c, command(c, c.Argv)) }

// Attended is Direct for a command of the person's own. It keeps their terminal, so that it can ask for a
// passphrase and ends with their Ctrl-C.
func Attended(_ context.Context, c Cmd) (Result, error) {
	cmd := command(c, c.Argv)
	cmd.SysProcAttr = nil
	return toItsEnd(c, cmd)
}

func toItsEnd(c Cmd, cmd *exec.Cmd) (Result, error) {
	cmd.WaitDelay = 0 // its output must be read whole, however slow the reader
	if err := cmd.Start(); err != nil {
		return Result{}, c.cannotStart(err)
	}
	var exit *exec.ExitError
	if err := cmd.Wait(); err != nil && !errors.As(err, &exit) {
		return Result{}, fmt.Errorf("run %s: %w", c.Argv[0], err)
	}
	return Result{Exit: exitCode(cmd.ProcessState.Sys().(syscall.WaitStatus))}, nil
}

// Detach starts a process that outlives this one. Its output must go to files. The channel
// delivers its exit code, should this process live to see it.
func Detach(c Cmd) (pid int, exit <-chan int, err error) {
	cmd := command(c, c.Argv)
	if err := cmd.Start(); err != nil {
		return 0, nil, c.cannotStart(err)
	}
	code := make(chan int, 1)
	go func() {
		_ = cmd.Wait()
		code <- exitCode(cmd.ProcessState.Sys().(syscall.WaitStatus))
	}()
	return cmd.Process.Pid, code, nil
}

// Become replaces this process with the program at path. It returns only on failure.
func Become(path string, argv []string, env Env) error { return syscall.Exec(path, argv, env) }

package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
)

// The longest command stays below furrow's default time-out for a silent harness.
const usualSeconds, mostSeconds = 120, 600

func (b toolbox) bash(ctx context.Context, a arguments) (string, error) {
	seconds := usualSeconds
	if a.Timeout > 0 {
		seconds = min(a.Timeout, mostSeconds)
	}
	argv := proc.Shell(a.Command)
	if bash, err := b.env.LookPath("bash"); err == nil {
		argv[0] = bash
	}
	output := &text.Ends{HeadSize: b.limit / 3, TailSize: b.limit * 2 / 3}
	result, err := proc.Run(ctx, proc.Cmd{
		Argv: argv, Dir: b.dir, Env: b.env, Stdout: output, Stderr: output, Timeout: time.Duration(seconds) * time.Second,
	})
	switch {
	case err != nil:
	case result.Ending == proc.TimedOut:
		err = fmt.Errorf("the command was ended after %d s", seconds)
	case result.Ending != proc.Exited:
		err = errors.New("the command was interrupted")
	case result.Exit != 0:
		err = fmt.Errorf("exit status %d", result.Exit)
	}
	return text.Plain(output.String()), err
}

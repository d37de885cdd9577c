package proc

import (
	"bytes"
	"context"
	"fmt"
	"strings"
)

// Failure is the error of a command that Output ran and that did not succeed.
type Failure struct {
	Result
	Stderr string
}

func (f *Failure) Error() string {
	if f.Stderr != "" {
		return f.Stderr
	}
	return fmt.Sprintf("exit status %d", f.Exit)
}

// Output runs a command that is expected to succeed. It returns what the command printed,
// unless c.Stdout takes it.
func (run Runner) Output(ctx context.Context, c Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	if c.Stdout == nil {
		c.Stdout = &stdout
	}
	c.Stderr = &stderr
	result, err := run(ctx, c)
	if err == nil && !result.OK() {
		err = &Failure{Result: result, Stderr: strings.TrimSpace(stderr.String())}
	}
	return stdout.Bytes(), err
}

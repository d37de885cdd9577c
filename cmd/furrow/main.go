// Command furrow keeps a coding agent working for days with nobody watching.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/internal/service/remote"
)

func main() {
	app := newApp()
	remote.Version = app.Version
	if last := len(os.Args) - 1; os.Args[last] == "--generate-bash-completion" {
		offer(app, os.Args[:last])
		return
	}
	args, err := arrange(app, os.Args)
	if err == nil {
		err = app.Run(args)
	}
	if several := (choice{}); errors.As(err, &several) {
		fmt.Fprintln(os.Stderr, "furrow:", several)
	} else if err != nil && !errors.As(err, new(exitStatus)) {
		fmt.Fprintln(os.Stderr, "furrow:", strings.ReplaceAll(text.Plain(err.Error()), "\n", ": "))
	}
	os.Exit(exitCode(err))
}

// An exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

const unsuccessful exitStatus = 3

func exitCode(err error) int {
	var status exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case errors.As(err, new(*home.RunningError)):
		return 4
	case fault.IsSetup(err), errors.As(err, new(control.Refusal)):
		return 2
	}
	return 1
}

package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/internal/service/daemon"
	"github.com/furrow/furrow/metaloop"
)

// detach hands a run to the daemon.
func detach(c *cli.Context, o metaloop.Options) error {
	task, err := admit(o)
	if err != nil {
		return err
	}
	if err := ensureDaemon(task.Home); err != nil {
		return err
	}
	queued, err := daemon.Hand(c.Context, task, orderOf(o))
	switch {
	case errors.As(err, new(daemon.StartError)):
		return fault.Setup(err)
	case err != nil:
		return err
	case queued:
		fmt.Println("The run is queued, and starts when the daemon has room for it (furrow daemon --jobs).")
	default:
		fmt.Println("The run has begun, and does not need this terminal.")
	}
	furrow := commandsFor(task.Dir)
	fmt.Printf("  %s\n  %s\n", furrow.Line("log", "-f"), furrow.Line("stop"))
	return nil
}

func ensureDaemon(h home.Home) error {
	started, err := daemon.Ensure(h, os.Environ())
	if started {
		fmt.Println("Started the daemon. To have it come back after a reboot: furrow daemon install")
	}
	return err
}

func orderOf(o metaloop.Options) daemon.Order {
	return daemon.Order{InPlace: o.InPlace, Goal: o.Goal, Flags: o.Flags, Fresh: o.Fresh, Env: daemon.Harmless(os.Environ())}
}

// admit checks that a run could start from the daemon, and registers its task. From here on this
// process has only the environment that the run would have.
func admit(o metaloop.Options) (home.Task, error) {
	h, err := furrowHome()
	if err != nil {
		return home.Task{}, err
	}
	cfg, err := configs.Load(o.Dir)
	if err == nil {
		cfg, err = cfg.With(o.Flags)
	}
	if names := daemon.LeftBehind(os.Environ(), cfg, o.Dir); err == nil && len(names) > 0 {
		fmt.Fprintf(os.Stderr, "furrow: warning: the daemon's runs do not get these from your shell: %s\n"+
			"  If this task needs one, put it in the file that [sandbox] env_file names.\n", text.Quote(names...))
	}
	env := daemon.Harmless(os.Environ()).With("FURROW_HOME", string(h))
	os.Clearenv()
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value)
	}
	if err := metaloop.Check(o); err != nil {
		return home.Task{}, err
	}
	task, err := h.Register(o.Dir)
	return task, fault.Setup(err)
}

// withdrawFromDaemon stops a run that has no process to ask, because it waits for its turn or for
// another try. It reports whether that leaves nothing to stop.
func withdrawFromDaemon(c *cli.Context) bool {
	task, err := findTask(c)
	if err != nil {
		return false
	}
	withdrawn, err := daemon.Withdraw(task)
	if err != nil {
		fmt.Fprintln(os.Stderr, "furrow: warning: the daemon may still start this run:", err)
	}
	if !withdrawn || err != nil {
		return false
	}
	fmt.Println("The daemon had this run in its queue, and now will not start it.")
	u, err := control.Client{Task: task}.Look(c.Context, control.Query{})
	return err == nil && !u.Live && !u.State.Run.Open
}

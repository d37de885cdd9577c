package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/socket"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
)

// Running reports whether the home has a daemon.
func Running(h home.Home) bool {
	err := ask(h, verbPing)
	return !errors.Is(err, errNoDaemon)
}

// Stop ends the daemon, and reports whether there was one. Its runs go on.
func Stop(h home.Home) (bool, error) {
	if err := ask(h, verbStop); errors.Is(err, errNoDaemon) {
		return false, nil
	} else if err != nil {
		return true, err
	}
	lock, err := disk.Lock(path(h, "lock"), 10*time.Second)
	if err == nil {
		lock.Close()
	} // else a service manager has started another
	return true, nil
}

// Look returns once the daemon, if there is one, has acted on the records.
func Look(h home.Home) error {
	if err := ask(h, verbLook); !errors.Is(err, errNoDaemon) {
		return err
	}
	return nil
}

// Ensure starts a daemon in the background unless there is one, and reports whether it did.
func Ensure(h home.Home, env proc.Env) (started bool, err error) {
	if err := ask(h, verbPing); !errors.Is(err, errNoDaemon) {
		return false, err
	}
	self, err := Self(env)
	if err := errors.Join(err, makeDirs(h)); err != nil {
		return false, err
	}
	log, err := os.OpenFile(path(h, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return false, err
	}
	defer log.Close()
	// It needs nothing of this shell's, and so holds nothing that could reach another task.
	bare := proc.Env{"FURROW_HOME=" + string(h), "HOME=" + env.Get("HOME")}
	_, exited, err := proc.Detach(proc.Cmd{Argv: []string{self, "daemon"}, Dir: "/", Env: bare, Stdout: log, Stderr: log})
	if err != nil {
		return false, err
	}
	for deadline := time.Now().Add(socket.Patience); !Running(h); time.Sleep(10 * time.Millisecond) {
		// One that lost a race with another exits only after the winner has had time to listen.
		if len(exited) > 0 && !Running(h) || time.Now().After(deadline) {
			return false, fmt.Errorf("the daemon did not start: %s", lastWords(path(h, "log")))
		}
	}
	return true, nil
}

// A StartError is a run that the daemon could not start.
type StartError struct{ error }

// Hand gives the daemon a run, and waits until that has begun or has to wait for its turn.
func Hand(ctx context.Context, task home.Task, o Order) (queued bool, err error) {
	client := control.Client{Task: task}
	var before view.Update
	err = edit(task, func(r *record) error {
		if before, err = client.Look(ctx, control.Query{}); err != nil {
			return err
		}
		if before.Live || alive(task, time.Second) {
			return &home.RunningError{Dir: task.Dir, PID: before.PID}
		}
		r.Job, r.Last = &job{Order: o, Queued: time.Now()}, Remark{}
		return nil
	})
	for ; err == nil; time.Sleep(20 * time.Millisecond) {
		// The record is read first, so a job that is gone has left its mark in the journal, if it ever will.
		r, err1 := load(task)
		u, err2 := client.Look(ctx, control.Query{})
		switch err = errors.Join(err1, err2); {
		case err != nil || !u.State.Run.Mark.Equal(before.State.Run.Mark):
			return false, err
		case r.Job == nil:
			return false, StartError{errors.New(r.Last.Text)}
		case r.Job.Started.IsZero() && r.Job.Failures == 0:
			return true, nil
		case !Running(task.Home) && !alive(task, 0):
			return true, nil
		}
	}
	return false, err
}

// Withdraw keeps the daemon from starting a run that waits for its turn or for another try, and
// reports whether there was one.
func Withdraw(task home.Task) (withdrawn bool, err error) {
	if r, _ := load(task); task.ID == "" || r.Job == nil {
		return false, nil
	}
	err = edit(task, func(r *record) error {
		if withdrawn = r.Job != nil && !alive(task, 0); withdrawn {
			r.Job, r.Last = nil, Remark{At: time.Now(), Text: "run stopped"}
		}
		return nil
	})
	return withdrawn, err
}

// CheckSchedule reports why the task in dir cannot be scheduled, if it cannot. An empty cron
// stands for the one in furrow.toml.
func CheckSchedule(dir string, o Order, cron string) error {
	_, cfg, err := newPlan(o, cron).follow(dir, time.Now())
	if err != nil {
		return err
	}
	return o.checkBudget(cfg, dir)
}

func newPlan(o Order, cron string) plan {
	return plan{Order: o, Cron: cron, Fixed: cron != "", Since: time.Now()}
}

// Schedule registers a task's schedule, in place of any that it had.
func Schedule(task home.Task, o Order, cron string) error {
	p, _, err := newPlan(o, cron).follow(task.Dir, time.Now())
	if err != nil {
		return err
	}
	return edit(task, func(r *record) error {
		r.Plan, r.Last = &p, Remark{}
		return nil
	})
}

// Unschedule removes a task's schedule, and reports whether it had one. A run that has started goes on.
func Unschedule(task home.Task) (had bool, err error) {
	if task.ID == "" || !disk.Exists(recordPath(task)) {
		return false, nil
	}
	err = edit(task, func(r *record) error {
		had, r.Plan, r.Last = r.Plan != nil, nil, Remark{}
		if j := r.Job; j != nil && j.Scheduled && j.Run == 0 && j.Started.IsZero() {
			r.Job = nil
		}
		return nil
	})
	return had, err
}

package control

import (
	"context"
	"errors"
	"fmt"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/view"
)

// suspendedHolder returns the pid of a run that holds the task and is suspended, as after Ctrl-Z, or 0.
func suspendedHolder(task home.Task) int {
	pid := task.Holder()
	if !proc.Suspended(pid) || !journal.InUse(task.Journal()) { // the pid may be another's by now
		return 0
	}
	return pid
}

// suspended is the Source for such a run. Its journal cannot change, so a copy of that tells all.
type suspended struct {
	task home.Task
	pid  int
}

func (s suspended) why() string {
	return fmt.Sprintf("the run is suspended; bring it back with fg, or kill -CONT %d", s.pid)
}

func (s suspended) Look(ctx context.Context, q Query) (view.Update, error) {
	j, err := journal.OpenCopy(s.task.Journal())
	if err != nil {
		return view.Update{}, fmt.Errorf("%s: %w", s.why(), err)
	}
	u, err := readAndClose(j, q)
	if err != nil {
		return u, err
	}
	u.Live, u.PID = true, s.pid
	u.State.Wait = &event.Waiting{Cause: event.ForPerson, Detail: s.why()}
	pause(ctx, q, u)
	return u, nil
}

func (s suspended) Send(context.Context, Command) (string, error) {
	return "", Refusal{errors.New(s.why())}
}

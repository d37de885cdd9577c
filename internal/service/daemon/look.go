package daemon

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
)

// glance bounds a look, since a run that is suspended must not hold up the other tasks.
const glance = 3 * time.Second

func look(task home.Task) (taskState, error) {
	ctx, cancel := context.WithTimeout(context.Background(), glance)
	defer cancel()
	client := control.Client{Task: task}
	u, err := client.Look(ctx, control.Query{})
	if errors.As(err, new(*journal.DamagedError)) {
		return taskState{damage: err}, nil // the next start salvages it
	}
	run := u.State.Run
	s := stateOf(task.Dir, u)

	// Closing a run clears the request to stop it from the state, so it is sought among the last events.
	settled := u.Live || run.Open || run.Ended()
	for back := uint64(64); err == nil && !settled; back *= 8 {
		from := u.State.Seq - min(back, u.State.Seq)
		var tail view.Update
		tail, err = client.Look(ctx, control.Query{Since: &view.Cursor{Event: from}})
		s.dismissed, settled = stopAsked(tail.Events)
		settled = settled || from == 0
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("a process holds the task but does not answer")
	}
	return s, err
}

func stateOf(dir string, u view.Update) taskState {
	run, phase := u.State.Run, u.State.Phase(u.Live)
	s := taskState{
		live: u.Live, run: run, steps: u.State.Steps, dismissed: run.Stop != nil && !run.Stop.Generation,
		seq: u.State.Seq, asks: u.State.Asks.Open(), succeeded: u.State.Succeeded(), outcome: view.Outcome(dir, u),
		asking: phase == state.Asking && len(u.State.UnderWay()) == 0,
	}
	if s.restEnds = u.State.RestEnds(); run.Ended() {
		s.faults = view.Faults(u.State)
	}
	if s.waits = s.asking || phase == state.Waiting; phase == state.Waiting {
		wait := u.State.Waiting()
		s.wait = wait
		if s.sleeps, s.resting = wait.Cause == event.ForLeftover, wait.Cause == event.ForRest; wait.Cause == event.ForPerson {
			s.needs = wait.Detail
		}
	}
	return s
}

// stopAsked reports whether the person asked the last process to stop, and whether these last
// events are enough to tell. At most one launch can slip in after such a request.
func stopAsked(tail []event.Event) (asked, settled bool) {
	launches := 0
	for _, e := range slices.Backward(tail) {
		switch b := e.Body.(type) {
		case event.StopAsked:
			if !b.Generation {
				return true, true
			}
		case event.RunOpened:
			return false, true
		case event.Launched:
			if !b.Judge {
				launches++
			}
		}
	}
	return false, launches > 1
}

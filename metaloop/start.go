package metaloop

import (
	"context"
	"iter"
	"time"

	"github.com/furrow/furrow/internal/record/history"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
)

// Running is a run that Start has started in this process. Its methods may be called from any goroutine.
type Running struct {
	hub  *control.Hub
	from view.Cursor

	done   chan struct{}
	result Result
	err    error
	// last is all that has happened, as read just before the journal closed.
	last view.Update
}

// An Event is one thing that has happened in a run.
type Event struct {
	At   time.Time
	Text string // as furrow log tells it; it may hold an agent's words, and several lines
	Step *Step  // set if the event is a step's verdict
}

// A Step is a launch whose work has been judged. The fields are those of furrow log --json.
type Step struct {
	Number, Generation int
	Verdict            string
	Reason, Summary    string
	Score              *float64
	CostUSD            float64
}

// Start is Run in the background. It returns once the run is under way, or cannot be.
func Start(ctx context.Context, o Options) (*Running, error) {
	r, err := open(ctx, o)
	if err != nil {
		return nil, err
	}
	running := &Running{hub: r.Hub, from: view.Cursor{Event: r.seen}, done: make(chan struct{})}
	go func() {
		running.result, running.err = r.toTheEnd(ctx)
		var err error
		running.last, err = r.Hub.Look(context.Background(), control.Query{Since: &running.from})
		r.Log.Dropped("read the run's events", err)
		r.release()
		close(running.done)
	}()
	return running, nil
}

// Wait returns what Run would have.
func (r *Running) Wait() (Result, error) {
	<-r.done
	return r.result, r.err
}

// Follow yields the run's events from its start, until it has closed or the context ends.
func (r *Running) Follow(ctx context.Context) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		var narrator view.Narrator
		var launches history.Follower
		for seen, over := r.from.Event, false; !over && ctx.Err() == nil; {
			var u view.Update
			u, over = r.look(ctx, seen)
			for i, e := range u.Events {
				if e.Seq <= seen {
					continue
				}
				seen = e.Seq
				launch, _ := launches.Add(e)
				for _, line := range narrator.Tell(view.Update{Events: u.Events[i : i+1]}) {
					if !yield(Event{At: line.At, Text: line.Text, Step: stepOf(launch)}) {
						return
					}
				}
			}
		}
	}
}

// look waits a moment for events after one. Once the run is over it returns all that there were.
func (r *Running) look(ctx context.Context, after uint64) (u view.Update, over bool) {
	u, err := r.hub.Look(ctx, control.Query{Since: &view.Cursor{Event: after, Activity: time.Now().UnixNano()}, Wait: true})
	if err == nil && u.State.Run.Open {
		return u, false
	}
	select {
	case <-r.done:
		return r.last, true
	case <-ctx.Done():
		return view.Update{}, true
	}
}

func stepOf(launch history.Launch) *Step {
	if launch.Decided == nil {
		return nil
	}
	l := view.LaunchOf(launch)
	return &Step{Number: l.Step, Generation: l.Generation, Verdict: string(l.Verdict), Reason: l.Reason, Summary: l.Summary, Score: l.Score, CostUSD: launch.Usage.Cost}
}

// Tell gives the agent a message that stands in every later prompt, as furrow tell does.
func (r *Running) Tell(message string) error {
	return r.send(control.Command{Verb: control.Tell, Text: message})
}

// Stop has the run stop after the step that is under way; it can be resumed. To cut the step off, cancel
// the context that Start was given.
func (r *Running) Stop() error { return r.send(control.Command{Verb: control.Stop}) }

func (r *Running) send(c control.Command) error {
	if u, err := r.hub.Look(context.Background(), control.Query{}); err != nil || !u.State.Run.Open {
		return ErrClosed
	}
	_, err := r.hub.Send(context.Background(), c)
	return err
}

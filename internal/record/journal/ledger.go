package journal

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// A Ledger is the journal as one generation sees it. Whatever it records names that generation.
type Ledger struct {
	journal    *Journal
	generation int
}

// Ledger returns a generation's ledger.
func (j *Journal) Ledger(generation int) Ledger { return Ledger{j, generation} }

// Lane returns the generation's state after the last event.
func (l Ledger) Lane() state.Lane { return l.journal.State().Lane(l.generation) }

// Append records events, all or none. A launch whose number a sibling has taken gets the next that is free.
func (l Ledger) Append(bodies ...event.Body) error {
	return l.journal.update(l.generation, func(s state.State) ([]event.Body, error) {
		numbered := slices.Clone(bodies)
		for i, body := range bodies {
			if b, ok := body.(event.Launched); ok {
				if g, _ := s.Generation(l.generation); b.Launch <= g.LastLaunch {
					return nil, fmt.Errorf("launch %d has been started already", b.Launch)
				}
				b.Launch = max(b.Launch, s.Launches+1)
				numbered[i] = b
			}
		}
		return numbered, nil
	})
}

// Update records the events that decide returns, with no other write in between.
func (l Ledger) Update(decide func(state.Lane) []event.Body) error {
	return l.journal.update(l.generation, func(s state.State) ([]event.Body, error) { return decide(s.Lane(l.generation)), nil })
}

// Await is Journal.Await.
func (l Ledger) Await(ctx context.Context, deadline time.Time, over func(state.Lane) bool) {
	l.journal.Await(ctx, deadline, func(s state.State) bool { return over(s.Lane(l.generation)) })
}

// Events returns the events since the run turned to the generation, less those of any other.
func (l Ledger) Events() ([]event.Event, error) {
	s := l.journal.State()
	g, _ := s.Generation(l.generation)
	events, err := l.journal.Events(g.ThisRun.FirstSeq, s.Seq)
	return slices.DeleteFunc(events, func(e event.Event) bool { return e.Generation != 0 && e.Generation != l.generation }), err
}

// History returns all the events of the task.
func (l Ledger) History() ([]event.Event, error) { return l.journal.Events(0, l.journal.State().Seq) }

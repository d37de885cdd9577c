package generations

import (
	"slices"
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/history"
)

// Shifts are the stretches of time in which a run was at work in one generation. What was written there at any
// other time is the person's.
type Shifts struct {
	Built bool // furrow made the directory, and did not find it
	spans []shift
}

type shift struct{ from, to time.Time }

// Cover reports whether a file's time lies in a shift.
func (s Shifts) Cover(t time.Time) bool {
	const tick = 10 * time.Millisecond // file times come from a coarser clock, which lags
	return slices.ContainsFunc(s.spans, func(span shift) bool { return t.After(span.from.Add(-tick)) && !t.After(span.to) })
}

// Began returns the start of the first shift.
func (s Shifts) Began() time.Time {
	if len(s.spans) == 0 {
		return time.Time{}
	}
	return s.spans[0].from
}

// A timecard follows the shifts of a generation that the run has turned to.
type timecard struct {
	Shifts
	working  bool // the last span goes on
	launched bool // with a launch
}

// work notes that the run is at work at some moment.
func (c *timecard) work(at time.Time) {
	if !c.working {
		c.spans, c.working = append(c.spans, shift{from: at}), true
	}
	c.spans[len(c.spans)-1].to = at
}

// rest ends the shift that is under way, if one is.
func (c *timecard) rest(at time.Time) {
	if c.working {
		c.work(at)
	}
	c.working = false
}

// punch takes in an event of the generation's own, or of the whole run.
func (c *timecard) punch(e event.Event) {
	switch b := e.Body.(type) {
	case event.GenerationOpened, event.RunOpened:
		c.working = false
		c.work(e.At)
	case event.GenerationEnded, event.RunClosed, event.Waiting:
		c.rest(e.At)
	case event.Replied, event.UndoAsked: // the person had the files until then
		c.working = c.working && c.launched
		return
	case event.LaunchEnded:
		if c.working = c.working && !b.Unseen; c.working { // nobody knows when a killed launch ended
			c.work(e.At)
		}
	case event.WaitOver, event.Launched, event.Checking, event.Decided, event.SetAside, event.Settled, event.Measured, event.Verified,
		event.Reinstalled, event.HeldOut, event.ActionStarted, event.ActionEnded:
		c.work(e.At)
	default:
		return
	}
	_, c.launched = e.Body.(event.Launched)
}

// ShiftsOf returns those of each generation.
func ShiftsOf(events []event.Event) map[int]Shifts {
	cards, active := map[int]*timecard{}, map[int]*timecard{}
	for i, e := range history.WithGenerations(events) {
		ofRun := false
		switch b := e.Body.(type) {
		case event.GenerationOpened:
			if cards[b.Generation] == nil {
				cards[b.Generation] = &timecard{Shifts: Shifts{Built: b.Snapshot != ""}}
			}
			active[b.Generation] = cards[b.Generation]
		case event.RunOpened:
			if ofRun = true; !b.Resumed {
				clear(active)
			}
		case event.RunClosed, event.Replied, event.UndoAsked:
			ofRun = true
		case event.Waiting, event.WaitOver:
			ofRun = events[i].Generation == 0
		case event.ResultMade: // it may be built in a generation that has ended
			if c := cards[b.Generation]; c != nil {
				c.spans, c.working = append(c.spans, shift{events[i-1].At, e.At}), false
			}
		}
		for number, c := range active {
			if ofRun || number == e.Generation {
				c.punch(e)
			}
		}
		if b, ok := e.Body.(event.GenerationEnded); ok {
			delete(active, b.Generation)
		}
	}
	all := map[int]Shifts{}
	for number, c := range cards {
		all[number] = c.Shifts
	}
	return all
}

package daemon

import (
	"slices"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
)

func TestWhenAnEntryThatGaveWayIsReadyAgain(t *testing.T) {
	later := noon.Add(20 * time.Hour)
	asks := event.Decided{Generation: 1, Asks: []event.Ask{{ID: "1", Kind: event.Question, Deadline: later}}}
	rest := event.Waiting{Cause: event.ForRest, Until: later}
	rests := []event.Body{event.Decided{Generation: 1, Rest: &rest}, rest, event.StopAsked{}, event.WaitOver{}}
	for name, c := range map[string]struct {
		entry         Entry
		before, after []event.Body // its run's close
		now           time.Time
		want, another readiness // the second is of an entry with the same task
	}{
		"an open ask":         {before: []event.Body{asks}, now: noon, want: held, another: held},
		"answered":            {before: []event.Body{asks}, after: []event.Body{event.Replied{ID: "1", Reply: event.Answered}}, now: noon, want: ready, another: ready},
		"timed out":           {before: []event.Body{asks}, now: later, want: ready, another: ready},
		"backing off":         {entry: Entry{NotBefore: later}, now: noon, want: held, another: held},
		"due for another try": {entry: Entry{NotBefore: later}, now: later, want: ready, another: ready},
		"passed over":         {entry: Entry{Passed: true}, now: noon, want: out, another: ready},
		"resting":             {before: rests, now: noon, want: resting, another: held},
		"rested":              {before: rests, now: later, want: ready, another: ready},
		"told to retry":       {before: rests, after: []event.Body{event.RetryAsked{}}, now: noon, want: ready, another: ready},
		"sent a message":      {before: rests, after: []event.Body{event.Told{ID: 1}}, now: noon, want: ready, another: ready},
	} {
		var s state.State
		opening := []event.Body{event.RunOpened{Queued: true}, event.GenerationOpened{Generation: 1}, event.Launched{Generation: 1}, event.LaunchEnded{Outcome: event.OK}}
		for _, body := range slices.Concat(opening, c.before, []event.Body{event.RunClosed{Reason: event.Stopped}}, c.after) {
			s = s.Apply(event.Event{Generation: 1, At: noon, Body: body})
		}
		c.entry.ID, c.entry.Run = 1, 1
		all, seen := []Entry{c.entry, {ID: 2}}, stateOf("", view.Update{State: s})
		if got, another := all[0].readiness(all, seen, c.now), all[1].readiness(all, seen, c.now); got != c.want || another != c.another {
			t.Errorf("%s: got %d and %d, want %d and %d", name, got, another, c.want, c.another)
		}
	}
}

package view

import (
	"fmt"
	"maps"
	"slices"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/history"
)

// History is what a page needs of a task's past, beyond its state. It is a value: With never
// changes what an earlier copy can see.
type History struct {
	Launches Launches
	Pauses   map[int]Pause // by the step that they came before
	Readings []Reading     // since the goal or the score last changed, as earlier ones do not compare
	Moments  []Line        // the last keptMoments things that happened between steps

	records    history.Launches // from which Launches are made
	goalDigest string
	good       Reading // the latest that stands
	steps      int
}

const keptMoments = 200

// A Pause is why a run stood still between two steps.
type Pause struct {
	Asked bool // for the person; otherwise it waited
	Text  string
}

// A Reading is a score, placed at the step after which it was taken.
type Reading struct {
	Step, Generation int
	Value            float64
	Verdict          event.Verdict // "" if it is not a step's own
	HeldOut          bool
}

// Stands reports whether this is the score of a last good state.
func (r Reading) Stands() bool { return !r.HeldOut && (r.Verdict == "" || r.Verdict == event.Kept) }

// With returns the history after some more events.
func (h History) With(events []event.Event) History {
	if len(events) == 0 {
		return h
	}
	pauses := make(map[int]Pause, len(h.Pauses))
	maps.Copy(pauses, h.Pauses)
	h.Launches, h.Pauses, h.Readings, h.Moments = slices.Clone(h.Launches), pauses, slices.Clip(h.Readings), slices.Clip(h.Moments)
	h.records = slices.Clone(h.records)
	for _, e := range events {
		if i := h.records.Add(e); i == len(h.Launches) {
			h.Launches = append(h.Launches, LaunchOf(h.records[i]))
		} else if i >= 0 {
			h.Launches[i] = LaunchOf(h.records[i])
		}
		h.note(e)
		h.narrate(e)
	}
	h.Moments = h.Moments[max(0, len(h.Moments)-keptMoments):]
	return h
}

func (h *History) note(e event.Event) {
	read := func(value *float64, r Reading) {
		if value != nil {
			r.Value = *value
			h.read(r)
		}
	}
	switch b := e.Body.(type) {
	case event.RunOpened:
		if b.GoalDigest != h.goalDigest {
			h.goalDigest, h.Readings, h.good = b.GoalDigest, nil, Reading{}
		}
	case event.Measured:
		read(b.Good.Score.Value(), Reading{Step: h.steps, Generation: b.Generation})
	case event.HeldOut:
		read(b.Holdout, Reading{Step: h.steps, Generation: b.Generation, HeldOut: true})
	case event.Decided:
		h.steps = b.Step
		read(b.Score, Reading{Step: b.Step, Generation: b.Generation, Verdict: b.Verdict})
		for _, ask := range b.Asks {
			line := fmt.Sprintf("step %d asked (%s): %s", b.Step, ask.ID, text.Line(ask.Subject(), 300))
			h.Pauses[b.Step+1] = Pause{Asked: true, Text: line}
			h.Moments = append(h.Moments, Line{e.At, Alert, line})
		}
	case event.Waiting:
		if !h.Pauses[h.steps+1].Asked {
			h.Pauses[h.steps+1] = Pause{Text: Waiting(b, e.At)}
		}
	}
}

// read leaves out a last good state that was only checked again, as after a rollback.
func (h *History) read(r Reading) {
	if r.Stands() {
		if r.Verdict == "" && r.Generation == h.good.Generation && r.Value == h.good.Value {
			return
		}
		h.good = r
	}
	h.Readings = append(h.Readings, r)
}

func (h *History) narrate(e event.Event) {
	switch e.Body.(type) {
	case event.RunOpened, event.RunClosed, event.GenerationOpened, event.GenerationEnded, event.HeldOut, event.Abandoned,
		event.Reviewed, event.Waiting, event.Notice, event.Told, event.Withdrawn, event.Replied, event.ActionEnded, event.ItemEnded, event.Review:
		h.Moments = append(h.Moments, new(Narrator).Tell(Update{Events: []event.Event{e}})...)
	}
}

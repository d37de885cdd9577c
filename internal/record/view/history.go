package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/history"
	"github.com/furrow/furrow/internal/record/state"
)

// History is what a page needs of a task's past, beyond its state. It is a value: With never
// changes what an earlier copy can see.
type History struct {
	Launches Launches
	Pauses   map[int]Pause    // by the step that they came before
	Readings []Reading        // since the goal or the score last changed, as earlier ones do not compare
	Moments  []Moment         // the last keptMoments things that happened between steps
	Replies  map[string]Reply // by the ID of their ask

	records    history.Launches // from which Launches are made
	goalDigest string
	good       Reading // the latest that stands
	steps      int
	paused     map[int]Pause // by generation, until its next step has a number; nil unless the run goes side by side
}

const keptMoments = 200

// A Moment is something that happened between steps.
type Moment struct {
	Line
	ID      string // unique in its task
	Whole   string // the text that Line quotes, which may have been cut there
	Advises bool   // it may end in advice for a terminal
}

// A Reply is what became of an ask.
type Reply struct {
	event.Replied
	Action *event.ActionEnded
}

// A Pause is why a run stood still between two steps.
type Pause struct {
	Asked  bool // for the person; otherwise it waited
	Text   string
	Launch int // that led to it, or 0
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
	h.records, h.paused = slices.Clone(h.records), maps.Clone(h.paused)
	replies := make(map[string]Reply, len(h.Replies))
	maps.Copy(replies, h.Replies)
	h.Replies = replies
	for _, e := range events {
		for _, i := range h.records.Add(e) {
			if i == len(h.Launches) {
				h.Launches = append(h.Launches, Launch{})
			}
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
	case event.SideBySide:
		h.paused = map[int]Pause{}
	case event.Launched:
		if pause, ok := h.paused[b.Generation]; ok && !b.Judge {
			h.Pauses[b.Step] = pause
			delete(h.paused, b.Generation)
		}
	case event.RunOpened:
		if !b.Resumed {
			h.paused = nil
		}
		if b.GoalDigest != h.goalDigest {
			h.goalDigest, h.Readings, h.good = b.GoalDigest, nil, Reading{}
		}
	case event.Measured:
		read(b.Good.Score.Value(), Reading{Step: h.steps, Generation: b.Generation})
	case event.HeldOut:
		read(b.Holdout, Reading{Step: h.steps, Generation: b.Generation, HeldOut: true})
	case event.Decided:
		h.steps = max(h.steps, b.Step)
		read(b.Score, Reading{Step: b.Step, Generation: b.Generation, Verdict: b.Verdict})
		for _, ask := range b.Asks {
			line := fmt.Sprintf("step %d asked (%s): %s", b.Step, ask.ID, text.Line(ask.Subject(), 300))
			h.pause(b.Generation, Pause{Asked: true, Text: line, Launch: e.Launch})
			h.Moments = append(h.Moments, Moment{Line: Line{e.At, Alert, line}, ID: fmt.Sprint(e.Seq, "-", ask.ID), Whole: ask.Subject()})
		}
	case event.Waiting:
		h.pause(e.Generation, Pause{Text: Waiting(b, e.At), Launch: h.setAside(e.Generation)})
	case event.Replied:
		h.Replies[b.ID] = Reply{Replied: b}
	case event.ActionEnded:
		h.Replies[b.ID] = Reply{h.Replies[b.ID].Replied, &b}
	}
}

// setAside returns a generation's last launch if that did not become a step, and otherwise 0.
func (h *History) setAside(generation int) int {
	for i := len(h.records) - 1; i >= 0; i-- {
		switch r := &h.records[i]; {
		case generation != 0 && r.Generation != generation:
		case r.SetAside != nil:
			return r.Launch
		default:
			return 0
		}
	}
	return 0
}

// pause notes why a generation stands still before its next step. An ask says more than a wait.
func (h *History) pause(generation int, p Pause) {
	pauses, key := h.Pauses, h.steps+1
	if h.paused != nil {
		pauses, key = h.paused, generation
	}
	if p.Asked || !pauses[key].Asked {
		pauses[key] = p
	}
}

// Present returns why a generation has stood still since its last step, if it has.
func (h History) Present(s state.State, generation int) (Pause, bool) {
	if h.paused != nil {
		pause, ok := h.paused[generation]
		if g, _ := s.Generation(generation); !ok && g.ThisRun.Claimed != 0 {
			pause, ok = h.Pauses[g.ThisRun.Claimed]
		}
		return pause, ok
	}
	pause, ok := h.Pauses[s.Steps+1]
	return pause, ok && generation == s.Run.Generation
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
		for _, line := range new(Narrator).Tell(Update{Events: []event.Event{e}}) {
			m := Moment{Line: line, ID: fmt.Sprint(e.Seq), Whole: quoted(e.Body)}
			switch e.Body.(type) {
			case event.Waiting, event.Notice:
				m.Advises = true
			case event.ActionEnded: // Whole has its output
				m.Text, _, _ = strings.Cut(m.Text, "\n")
			}
			h.Moments = append(h.Moments, m)
		}
	}
}

// quoted returns the text of any length that an event's line is about.
func quoted(body event.Body) string {
	switch b := body.(type) {
	case event.Told:
		return b.Text
	case event.Replied:
		return b.Text
	case event.ActionEnded:
		return b.Output
	case event.Review:
		return b.Findings
	case event.Reviewed:
		return b.Opinion
	case event.ItemEnded:
		return b.Why
	case event.GenerationEnded:
		return b.Detail
	case event.RunClosed:
		return b.Detail
	case event.Waiting:
		return b.Detail
	case event.HeldOut:
		return b.Problem
	}
	return ""
}

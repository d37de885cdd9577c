package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// A Lane is what one of several generations is doing now.
type Lane struct {
	Generation int
	Phase      state.Phase
	Tone       Tone
	Doing      string // in a few words
	Step       int    // that is under way, or 0
	Harness    string // if the run has several
	Worker     string
	Since      time.Time
	Detail     string // its latest activity, or what it waits for
}

// Where names the lane's harness and worker, as far as the run has several.
func (l Lane) Where() string { return strings.TrimSpace(event.Login(l.Harness, l.Worker)) }

// Latest holds the last line of activity of each active generation.
type Latest map[int]string

// With returns what is latest after an update, and leaves l as it was.
func (l Latest) With(u Update) Latest {
	next := Latest{}
	launched := map[int]uint64{}
	for _, e := range u.Events {
		if b, ok := e.Body.(event.Launched); ok {
			launched[b.Generation] = e.Seq
		}
	}
	for generation, line := range l {
		if u.Live && u.State.IsActive(generation) && launched[generation] == 0 {
			next[generation] = line
		}
	}
	for _, a := range u.Activity {
		if line := ActivityLine(a.Activity); line != "" && a.After >= launched[a.Generation] {
			next[a.Generation] = line
		}
	}
	return next
}

// Lanes describes the generations of a live run that goes side by side, and is otherwise empty.
func Lanes(u Update, latest Latest, now time.Time) (lanes []Lane) {
	s := u.State
	if !u.Live || !s.Run.Open || !s.Run.SideBySide {
		return nil
	}
	for _, g := range s.Active() {
		lane := Lane{Generation: g.Number, Phase: s.PhaseOf(g, true), Tone: Good, Doing: "preparing", Detail: latest[g.Number], Harness: text.Line(g.Dealt, 60)}
		switch phase, launch := lane.Phase, g.Launch; {
		case phase == state.Asking:
			lane.Tone, lane.Doing, lane.Detail = Alert, "asks you", text.Line(s.AsksOf(g.Number).Open()[0].Subject(), 300)
		case phase == state.Waiting:
			lane.Tone, lane.Doing, lane.Detail = Alert, "waiting", text.Line(Waiting(*cmp.Or(s.Wait, g.Wait), now), 300)
		case launch == nil && g.ThisRun.Steps > 0:
			lane.Doing, lane.Detail = "between steps", ""
		case launch == nil:
		case launch.Review:
			lane.Doing, lane.Since = "in review", launch.At
		case launch.Judge:
			lane.Doing, lane.Since = "asking the judge", launch.At
		default:
			lane.Doing, lane.Step, lane.Since = fmt.Sprintf("step %d", launch.Step), launch.Step, launch.At
			if launch.Ended != nil {
				lane.Doing = "checking " + lane.Doing
			}
			if launch.Choices > 1 {
				lane.Harness = text.Line(launch.Harness, 60)
			}
		}
		if g.Place.Held {
			lane.Worker = g.Place.Worker
		}
		lanes = append(lanes, lane)
	}
	return lanes
}

// laneLines are the card's.
func laneLines(lanes []Lane) (lines []string) {
	for _, lane := range lanes {
		doing := lane.Doing
		if lane.Phase == state.Waiting {
			doing = lane.Detail
		}
		lines = append(lines, fmt.Sprintf("%d: %s", lane.Generation, joined(", ", doing, lane.Where())))
	}
	return lines
}

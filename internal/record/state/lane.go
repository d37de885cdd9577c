package state

import (
	"slices"
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

// A Lane is the state as one generation sees it: its own record, what the run was asked for, and what
// the person has said. Of other generations it has only what its measurements need.
type Lane struct {
	Generation
	Run      LaneRun
	Recent   []Step // its own
	NextStep int    // see State.NextStep

	Messages    []Message
	LastMessage int
	Asks        Asks
	LastAsk     int
	Grants      Grants
	TaskFiles   []event.TaskFile

	Past        []PastRun    // for a scheduled run
	Copies      []string     // the directories of all the generations that are copies
	FromDir     string       // that of the one that it started from
	WorkStart   string       // the snapshot from which this run's work in it stems
	Inherited   event.Good   // how its first files measured in another generation, if they have
	ScoreUnit   *event.Score // an earlier score, whose unit new readings keep so that they compare
	HoldoutUnit *event.Score // the same, for the held-out score
}

// LaneRun is what a generation knows of the run. The fields are those of Run.
type LaneRun struct {
	Goal, Title, GoalDigest string
	Origin                  event.OriginSaved
	Baseline                *event.HeldOut
	Steps                   int
	Harnesses               []HarnessSteps
	Launched                bool
	Mark                    time.Time
	Stop                    *event.StopAsked
	Retries, Pauses         int
	Quota                   []event.Window
	SideBySide              bool
	Spending                Spending
}

// Lane returns a generation's view of the state.
func (s State) Lane(number int) Lane {
	g, _ := s.Generation(number)
	r := s.Run
	lane := Lane{
		Generation: g, NextStep: s.NextStep(number),
		Run: LaneRun{
			Goal: r.Goal, Title: r.Title, GoalDigest: r.GoalDigest, Origin: r.Origin, Baseline: r.Baseline, Steps: r.Steps, Harnesses: r.Harnesses,
			Launched: r.Launched, Mark: r.Mark, Stop: s.stopFor(number), Retries: r.Retries, Pauses: r.Pauses + g.ThisRun.Pauses, Quota: s.Quota,
			SideBySide: r.SideBySide, Spending: s.Spending(),
		},
		Messages: s.Messages, LastMessage: s.LastMessage, Asks: s.AsksOf(number), LastAsk: s.LastAsk, Grants: s.Grants, TaskFiles: s.TaskFiles,
		WorkStart: g.ThisRun.Start, Inherited: s.inherited(g),
	}
	for _, step := range s.Recent {
		if step.Generation == number {
			lane.Recent = append(lane.Recent, step)
		}
	}
	if r.Scheduled {
		lane.Past = s.Past
	}
	for i := range s.Generations {
		other := &s.Generations[i] // they are large, and every waiting goroutine comes here at every event
		if !other.InPlace() && !other.Removed {
			lane.Copies = append(lane.Copies, other.Dir)
		}
		if other.Number == g.From {
			lane.FromDir = other.Dir
		}
		if other.Number == g.From && other.Run == r.Number { // it carries on that one's work
			lane.WorkStart = r.Origin.Snapshot
		}
		if other.GoalDigest == r.GoalDigest && lane.ScoreUnit == nil {
			lane.ScoreUnit = other.Good.Score
		}
		if other.GoalDigest == r.GoalDigest && other.HoldoutScore() != nil {
			lane.HoldoutUnit = &event.Score{Unit: other.Holdout.Unit}
		}
	}
	if r.Baseline != nil && r.Baseline.Holdout != nil {
		lane.HoldoutUnit = &event.Score{Unit: r.Baseline.Unit}
	}
	return lane
}

// inherited finds another generation that has measured the very files that a new one starts with.
func (s State) inherited(g Generation) event.Good {
	if g.Left != "" || g.Origin != s.Run.Origin.Snapshot {
		return event.Good{}
	}
	for _, other := range slices.Backward(s.Generations) {
		switch {
		case other.Number == g.Number || other.GoalDigest != g.GoalDigest:
		case other.Number == g.From:
			return g.Handed
		case g.From == 0 && other.From == 0 && other.Origin == g.Origin && other.Run == g.Run && other.First.Snapshot != "":
			return other.First
		}
	}
	return event.Good{}
}

// StopsNow reports whether the person wants whatever is under way cut off.
func (l Lane) StopsNow() bool { return l.Run.Stop != nil && l.Run.Stop.Now }

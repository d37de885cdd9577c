package state

import (
	"cmp"
	"fmt"
	"math"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// Best returns the best generation: by held-out score, then score, then done, then items done, then gates passing,
// then tests failing, then kept steps. The earlier wins a tie. Those that worked to another goal or score do not compete.
func (s State) Best() (best Generation, ok bool) {
	for _, g := range s.Generations {
		if g.GoalDigest == s.Run.GoalDigest && g.Good.Snapshot != "" && (!ok || s.compare(g, best) > 0) {
			best, ok = g, true
		}
	}
	return best, ok
}

func (s State) compare(a, b Generation) int {
	scores := func(x, y *float64) int {
		if x == nil || y == nil {
			return truths(x != nil, y != nil)
		}
		return cmp.Compare(s.Run.Better.Gain(*x, *y), 0)
	}
	return cmp.Or(
		scores(a.HoldoutScore(), b.HoldoutScore()),
		scores(a.Good.Score.Steady(), b.Good.Score.Steady()),
		truths(a.Ended == event.Done, b.Ended == event.Done),
		cmp.Compare(a.ThisRun.Plan.Done, b.ThisRun.Plan.Done),
		cmp.Compare(len(a.Good.Gates)-len(a.Good.Red()), len(b.Good.Gates)-len(b.Good.Red())),
		cmp.Compare(b.Good.Unbuilt(), a.Good.Unbuilt()),
		cmp.Compare(b.Good.Failing(), a.Good.Failing()),
		cmp.Compare(a.Lineage+a.Kept, b.Lineage+b.Kept),
	)
}

func truths(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// HoldoutScore returns the held-out score of the generation's best, if it has been measured.
func (g Generation) HoldoutScore() *float64 {
	if g.Holdout == nil {
		return nil
	}
	return g.Holdout.Holdout
}

// Divergence warns when a generation's tuned and held-out scores have parted ways: the tuned one
// has improved, and the held-out one by less than a quarter as much, each relative to its start.
// That is no news if it had less room to, and the two have ended up level.
func (s State) Divergence(g Generation) string {
	start, end := s.Run.Baseline, g.Holdout
	if start == nil || end == nil || start.Score == nil || start.Holdout == nil || end.Score == nil || end.Holdout == nil {
		return ""
	}
	tuned, held := s.Run.Better.Gain(*end.Score, *start.Score), s.Run.Better.Gain(*end.Holdout, *start.Holdout)
	if *start.Score != 0 && *start.Holdout != 0 {
		tuned, held = tuned/math.Abs(*start.Score), held/math.Abs(*start.Holdout)
	}
	level := held >= 0 && math.Abs(*end.Holdout-*end.Score) < math.Abs(*end.Score-*start.Score)/4
	if tuned <= 0 || held >= tuned/4 || level {
		return ""
	}
	return fmt.Sprintf("the score went from %s to %s, but the held-out score from %s to %s: the gain may not be real",
		text.Number(*start.Score), text.Number(*end.Score), text.Number(*start.Holdout), text.Number(*end.Holdout))
}

// Succeeded reports whether a closed run counts as a success: the goal is done, or the run ended
// as planned with every gate green.
func (s State) Succeeded() bool {
	reason := s.Run.Closed.Reason
	s.Generations = without(s.Generations, func(g Generation) bool { return g.Run != s.Run.Number }) // the others met other gates
	best, _ := s.Best()
	green := len(best.Good.Gates)-len(best.Good.Red()) >= s.Run.Gates && best.Outage == nil
	if last := best.ThisRun.Last; best.ThisRun.TestsQueried && len(best.Tests) > 0 && last != nil && last.Claim != event.Accepted {
		green = false // only by tests that were weakened with no reason given
	}
	green = green && best.ThisRun.Plan.Blocked == 0 && best.Work.Findings == ""
	return reason == event.Done || (reason == event.Budget || reason == event.Stopped) && green
}

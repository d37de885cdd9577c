package state

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// Best returns the best generation: by held-out score, then score in the finals, then score, then done, then items done, then gates passing,
// then tests failing, then the reviewer's ranking, then kept steps. The earlier wins a tie.
func (s State) Best() (best Generation, ok bool) {
	order := s.order()
	for i := range s.Generations {
		if g := &s.Generations[i]; order.competes(g) && (!ok || order.compare(*g, best) > 0) {
			best, ok = *g, true
		}
	}
	return best, ok
}

// InOrder lists the generations that compete, the best first.
func (s State) InOrder() []Generation {
	order := s.order()
	all := without(s.Generations, func(g Generation) bool { return !order.competes(&g) })
	slices.SortStableFunc(all, func(a, b Generation) int { return order.compare(b, a) })
	return all
}

// Ranks gives each generation that competes its place, from 1. Those that the reviewer found equal share one.
func (s State) Ranks() map[int]int {
	all, order, ranks := s.InOrder(), s.order(), map[int]int{}
	for i, g := range all {
		ranks[g.Number] = i + 1
		if before := all[max(i-1, 0)]; g.Ranked() && before.Ranked() && order.measured(g, before) == 0 && g.level() == before.level() {
			ranks[g.Number] = ranks[before.Number]
		}
	}
	return ranks
}

// An order compares generations.
type order struct {
	better   event.Better
	goal     string
	finals   Finals
	onlyRun  int  // if not 0, only its generations compete
	someDone bool // other than a merge
}

func (s State) order() order {
	o := order{better: s.Run.Better, goal: s.Run.GoalDigest, finals: s.Finals}
	// With no score, last night's digest is no better than tonight's for having taken more steps.
	ownResult := (s.Run.Fresh || s.Run.Scheduled) && s.Run.Better == ""
	for i := range s.Generations {
		if g := &s.Generations[i]; ownResult && g.Run == s.Run.Number {
			o.onlyRun = g.Run
		}
	}
	for i := range s.Generations {
		g := &s.Generations[i]
		o.someDone = o.someDone || o.competes(g) && g.Ended == event.Done && len(g.Merges) == 0
	}
	return o
}

// competes leaves out those that worked to another goal or score.
func (o order) competes(g *Generation) bool {
	return g.GoalDigest == o.goal && g.Good.Snapshot != "" && (o.onlyRun == 0 || g.Run == o.onlyRun)
}

func (o order) compare(a, b Generation) int {
	losesTies := func(g Generation) bool { return len(g.Merges) > 0 && !o.takenOnTrust(g) }
	return cmp.Or(
		o.measured(a, b),
		truths(o.takenOnTrust(a), o.takenOnTrust(b)),
		cmp.Compare(a.level(), b.level()),
		truths(losesTies(b), losesTies(a)),
		truths(a.Found, b.Found),
		cmp.Compare(a.Lineage+a.Kept, b.Lineage+b.Kept),
	)
}

// measured compares by what furrow has seen for itself.
func (o order) measured(a, b Generation) int {
	scores := func(x, y *float64) int {
		if x == nil || y == nil {
			return truths(x != nil, y != nil)
		}
		return cmp.Compare(o.better.Gain(*x, *y), 0)
	}
	// A merge gains nothing by saying that it is done, or it would need no better result.
	done := func(g Generation) bool { return g.Ended == event.Done && (o.someDone || len(g.Merges) == 0) }
	return cmp.Or(
		scores(a.HoldoutScore(), b.HoldoutScore()),
		scores(o.finals.Final(a.Number), o.finals.Final(b.Number)),
		scores(a.Good.Score.Steady(), b.Good.Score.Steady()),
		truths(done(a), done(b)),
		cmp.Compare(a.ThisRun.Plan.Done, b.ThisRun.Plan.Done),
		cmp.Compare(len(a.Good.Gates)-len(a.Good.Red()), len(b.Good.Gates)-len(b.Good.Red())),
		cmp.Compare(b.Good.Unbuilt(), a.Good.Unbuilt()),
		cmp.Compare(b.Good.Failing(), a.Good.Failing()),
	)
}

// takenOnTrust reports whether a generation is a finished merge that no score or reviewer could put ahead.
// It then wins a tie; any other merge loses one.
func (o order) takenOnTrust(g Generation) bool {
	finished := g.Kept > 0 && !g.CutShort && g.Ended != event.GaveUp && g.Ended != event.Collapse
	return len(g.Merges) > 0 && finished && o.better == "" && !g.ToBeRanked && !g.Ranked()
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
	s.Generations = without(s.Generations, func(g Generation) bool { return g.Run != s.Run.Number && !s.Run.MergeOnly }) // the others met other gates
	best, _ := s.Best()
	green := len(best.Good.Gates)-len(best.Good.Red()) >= s.Run.Gates && best.Outage == nil
	if last := best.ThisRun.Last; best.ThisRun.TestsQueried && len(best.Tests) > 0 && last != nil && last.Claim != event.Accepted {
		green = false // only by tests that were weakened with no reason given
	}
	if made := s.Run.Made; made != nil && made.Problem != "" {
		return false
	}
	green = green && best.ThisRun.Plan.Blocked == 0 && best.Work.Findings == ""
	return reason == event.Done || (reason == event.Budget || reason == event.Stopped) && green
}

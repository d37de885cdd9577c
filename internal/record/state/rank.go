package state

import (
	"fmt"

	"github.com/furrow/furrow/internal/record/event"
)

// A Ranking is what the reviewer has made of a generation. A challenger meets only the best so far, so the
// levels order the winners truly, and the losers roughly.
type Ranking struct {
	Of      string // the snapshot that it saw
	Level   int    // higher is better
	Failed  bool   // the reviewer gave no verdict, and is not asked again
	Reasons string
}

// Ranked reports whether the reviewer has ranked the generation as it is now.
func (g Generation) Ranked() bool { return g.shown() && !g.Ranking.Failed }

func (g Generation) shown() bool { return g.Ranking.Of != "" && g.Ranking.Of == g.Good.Snapshot }

func (g Generation) level() int {
	if !g.Ranked() {
		return 0
	}
	return g.Ranking.Level
}

func (s *State) applyResult(e event.Event) {
	switch b := e.Body.(type) {
	case event.ReviewerSet:
		s.Run.Reviewer = b.Harness
	case event.Compared:
		first := s.Run.Comparing
		if s.Run.Comparing = &b; first != nil && first.Pair == b.Reversed() {
			s.Run.Comparing = nil
			s.rank(*first, b)
		}
	case event.MergeBegun:
		if s.Run.Merging = &b; len(b.Of) > 0 {
			s.Run.Active = nil
		}
	case event.ResultMade:
		s.Run.Made = &b
	}
}

// rank places a challenger. Two verdicts that disagree are a tie.
func (s *State) rank(first, second event.Compared) {
	placed := Ranking{Failed: first.Better == 0 || second.Better == 0, Reasons: fmt.Sprintf("With generation %d as A and %d as B: %s\nWith %d as A and %d as B: %s",
		first.A, first.B, first.Reasons, second.A, second.B, second.Reasons)}
	if !placed.Failed {
		top := 1
		for _, g := range s.Generations {
			top = max(top, g.level())
		}
		champion := s.edit(first.B)
		champion.Ranking.Of, champion.Ranking.Level, champion.Ranking.Failed = champion.Good.Snapshot, top, false
		switch placed.Level = top; {
		case first.Better != second.Better:
		case first.Better == first.A:
			placed.Level++
		default:
			placed.Level--
		}
	}
	challenger := s.edit(first.A)
	placed.Of = challenger.Good.Snapshot
	challenger.Ranking = placed
}

// Contenders lists the generations with work of their own that nothing measured can part from the best, the
// best first.
func (s State) Contenders() []Generation {
	all := s.InOrder()
	order := s.order()
	return without(all, func(g Generation) bool { return g.Kept == 0 || order.measured(g, all[0]) != 0 })
}

// NextPair returns what the reviewer is to compare next, if anything, and the challenger. A generation that has
// not ended is ranked only once the run is closing.
func (s State) NextPair(closing bool) (_ event.Pair, challenger int, ok bool) {
	if half := s.Run.Comparing; half != nil {
		return half.Reversed(), half.A, true
	}
	all := without(s.Contenders(), func(g Generation) bool { return !closing && s.IsActive(g.Number) })
	isNew := func(g Generation) bool { return !g.shown() && (g.Run == s.Run.Number || s.Run.MergeOnly) }
	champion, found := find(all, func(g Generation) bool { return !isNew(g) && !g.Ranking.Failed })
	if !found && len(all) > 0 {
		champion = all[0]
	}
	next, ok := find(all, func(g Generation) bool { return isNew(g) && g.Number != champion.Number })
	return event.Pair{A: next.Number, B: champion.Number}, next.Number, ok
}

// Guessed reports whether the best is only the one with the most kept steps, or a merge that nobody has checked.
func (s State) Guessed() bool {
	all := s.Contenders()
	return len(all) > 1 && s.Run.Better == "" && (!all[0].Ranked() || all[0].level() == all[1].level())
}

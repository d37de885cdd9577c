package gc

import (
	"slices"

	"github.com/furrow/furrow/internal/record/state"
)

// oldGenerations lists those that may go if only the latest few are to stay. With keep 0, none may.
func oldGenerations(s state.State, keep int, busy []int) []state.Generation {
	copies := slices.DeleteFunc(slices.Clone(s.Generations), func(g state.Generation) bool { return g.InPlace() || g.Removed })
	if keep == 0 || len(copies) <= keep {
		return nil
	}
	needed := slices.Concat(busy, neededGenerations(s))
	return slices.DeleteFunc(copies[:len(copies)-keep], func(g state.Generation) bool { return slices.Contains(needed, g.Number) })
}

// neededGenerations lists the best, and whatever a run that has not ended may yet turn to.
func neededGenerations(s state.State) (numbers []int) {
	best, _ := s.Best()
	numbers = append(numbers, best.Number, s.Rescue)
	// After furrow loop, or a run for another goal, the best of the copies is still a result.
	copies := s
	copies.Generations = slices.DeleteFunc(slices.Clone(s.Generations), state.Generation.InPlace)
	if best, ok := copies.Best(); ok {
		numbers = append(numbers, best.Number)
	}
	for _, ask := range s.Asks {
		if ask.Reply == "" || ask.Owed() {
			numbers = append(numbers, ask.Generation)
		}
	}
	if !mayGoOn(s.Run) {
		return numbers
	}
	numbers = append(numbers, s.Run.Generation, s.Run.LastEnded)
	for _, g := range s.Active() {
		if numbers = append(numbers, g.Number); g.Steps == 0 { // its clone may have yet to fetch from there
			numbers = append(numbers, g.From)
		}
	}
	if half := s.Run.Comparing; half != nil {
		numbers = append(numbers, half.A, half.B)
	}
	if merge := s.Run.Merging; merge != nil {
		numbers = append(numbers, merge.Of...)
	}
	for _, g := range s.InOrder() {
		if s.Run.Merge && g.Kept > 0 {
			numbers = append(numbers, g.Number)
		}
	}
	for _, g := range s.Contenders() {
		if s.Run.Reviewer != "" && g.Run == s.Run.Number && g.Ranking.Of != g.Good.Snapshot { // it may turn out the best
			numbers = append(numbers, g.Number)
		}
	}
	return numbers
}

// mayGoOn reports whether a run is alive or can be resumed, as the queue does with one that the week's reset has ended.
func mayGoOn(run state.Run) bool { return !run.Ended() || run.Queued && run.Closed.WeekOver }

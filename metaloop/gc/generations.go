package gc

import (
	"slices"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// oldGenerations lists those that may go if only the latest few are to stay. With keep 0, none may.
func oldGenerations(s state.State, events []event.Event, keep int, busy []int) []state.Generation {
	copies := slices.DeleteFunc(slices.Clone(s.Generations), func(g state.Generation) bool { return g.InPlace() || g.Removed })
	if keep == 0 || len(copies) <= keep {
		return nil
	}
	needed := slices.Concat(busy, neededGenerations(s), bestCopies(s, copies), lastGood(copies, events))
	return slices.DeleteFunc(copies[:len(copies)-keep], func(g state.Generation) bool { return slices.Contains(needed, g.Number) })
}

// bestCopies lists the best of the latest run's own, the best of all runs, and the best of each machine, since
// scores from different machines do not compare. They are still results after furrow loop.
func bestCopies(s state.State, copies []state.Generation) (numbers []int) {
	s.Generations = copies
	own, _ := s.Best()
	s.Run.Fresh, s.Run.Scheduled = false, false // or only that run's would compete
	ofAll, _ := s.Best()
	numbers = []int{own.Number, ofAll.Number}
	seen := map[string]bool{}
	for _, g := range s.InOrder() {
		if g.Good.Score != nil && !seen[g.Place.Worker] {
			numbers = append(numbers, g.Number)
			seen[g.Place.Worker] = !mayGoOn(s.Run) || !s.IsActive(g.Number) // one at work may yet move to another machine
		}
	}
	return numbers
}

// lastGood lists the latest that was done, that kept a step, and that made its result, whatever their goal.
// So runs that come to nothing never push out the last that came to something.
func lastGood(copies []state.Generation, events []event.Event) []int {
	var done, worked, made, wrote int
	there := map[int]bool{}
	for _, g := range copies {
		if there[g.Number] = true; g.Ended == event.Done {
			done = g.Number
		}
		if g.Kept > 0 {
			worked = g.Number
		}
	}
	for _, e := range events {
		b, ok := e.Body.(event.ResultMade)
		if !ok || b.Problem != "" || !there[b.Generation] {
			continue
		}
		if made = b.Generation; b.Head != "" { // the file may be empty, or just as the run found it
			wrote = b.Generation
		}
	}
	return []int{done, worked, made, wrote}
}

// editsIn lists the snapshots in which a generation took in the person's edits.
func editsIn(events []event.Event, generation int) (edits []event.SavedEdit) {
	for _, e := range events {
		if b, ok := e.Body.(event.Measured); ok && b.Generation == generation && len(b.Edited) > 0 {
			edits = append(edits, event.SavedEdit{Generation: generation, Snapshot: b.Good.Snapshot, Paths: b.Edited})
		}
	}
	return edits
}

// neededGenerations lists the best, and whatever a run that has not ended may yet turn to.
func neededGenerations(s state.State) (numbers []int) {
	best, _ := s.Best()
	numbers = append(numbers, best.Number, s.Rescue)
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

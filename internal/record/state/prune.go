package state

import "github.com/furrow/furrow/internal/record/event"

// applyRemoval folds the removal of generations, and reports whether e is that. It may have been written while no
// run was alive.
func (s *State) applyRemoval(e event.Event) bool {
	b, ok := e.Body.(event.GenerationsRemoved)
	for _, number := range b.Generations {
		g := s.edit(number)
		*g = g.epitaph()
	}
	return ok
}

// epitaph is what is remembered of a removed generation: what it tried and how it did. With no last good state it
// does not compete. Its starts stay: its descendants' work is delivered against the one, and the other may be the run's.
func (g Generation) epitaph() Generation {
	return Generation{
		Removed: true, Number: g.Number, Dir: g.Dir, From: g.From, FromStep: g.FromStep, GoalDigest: g.GoalDigest, Run: g.Run,
		Start: g.Start, Commit: g.Commit, Steps: g.Steps, Kept: g.Kept, LastStep: g.LastStep, Lineage: g.Lineage, Found: g.Found,
		Dealt: g.Dealt, Effort: g.Effort, Harness: g.Harness, Usage: g.Usage,
		Good: event.Good{Step: g.Good.Step, Score: g.Good.Score}, Holdout: g.Holdout,
		Ended: g.Ended, Detail: g.Detail, Tried: g.Tried, Sketch: g.Sketch, Merges: g.Merges, Repeats: g.Repeats,
		ThisRun: ThisRun{Start: g.ThisRun.Start},
	}
}

// AllSnapshots lists every snapshot that the state names, where Snapshots has only those that a run starts from.
// Some may be of a store that was lost, or commits of the person's repository.
func (s State) AllSnapshots() []string { return event.Snapshots(s) }

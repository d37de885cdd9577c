package state

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/furrow/furrow/internal/record/event"
)

// These keep the state from growing with the run.
const (
	mostRemovals = 50
	mostAlike    = 3 // removals of the same paths, so that a gate's output does not crowd out the rest
	mostAlone    = 200
)

// applyFiles folds what happens to the files and the repository outside a verdict.
func (s *State) applyFiles(e event.Event) {
	switch b := e.Body.(type) {
	case event.RepoChanged:
		g := s.edit(e.Generation)
		if g.Good.Git = b.Git; b.Settle && g.Unsettled == "" {
			g.Unsettled = g.Good.Snapshot
		}
	case event.Followed:
		s.edit(e.Generation).followed(b)
	case event.Measured:
		g := s.edit(b.Generation)
		g.Followed, g.Unfollowed = nil, ""
	case event.Removed:
		s.Run.noteRemoval(b)
	case event.Owed:
		g := s.edit(e.Generation)
		g.Owed = with(g.Owed, b, mostRemovals)
	case event.Returned:
		g := s.edit(e.Generation)
		if last := len(g.Owed) - 1; last >= 0 {
			s.Run.noteReturn(g.Owed[last].Snapshot, b)
			g.Owed = g.Owed[:last:last]
		}
	case event.LeftAlone:
		g := s.edit(e.Generation)
		g.ThisRun.Alone = with(g.ThisRun.Alone, b, mostAlone)
	case event.Unwiped:
		s.edit(e.Generation).Unwiped = b.Paths
	case event.Launched:
		s.edit(b.Generation).Unwiped = nil
	case event.Decided:
		if b.Verdict == event.Kept { // it may have been rolled back in an outage
			s.Run.Rollbacks = without(s.Run.Rollbacks, func(r Rollback) bool { return r.Restore == strconv.Itoa(b.Step) })
		}
		if b.Verdict.RolledBack() && s.Run.InPlace {
			s.Run.noteRollback(strconv.Itoa(b.Step), without(b.Paths, func(path string) bool { return slices.Contains(b.Good.Notes, path) }))
		}
	case event.Settled:
		if s.Run.InPlace {
			s.Run.noteRollback(b.Restore, b.Reverted)
		}
	}
}

func (g *Generation) followed(b event.Followed) {
	if !g.Pending() {
		g.Left = b.Good.Snapshot
	}
	if b.Count > 0 {
		g.Unfollowed = cmp.Or(g.Unfollowed, g.Good.Snapshot)
		g.Checks, g.Holdout, g.Followed = "", nil, event.Few(slices.Concat(g.Followed, b.Paths))
	}
	if g.Good = b.Good; g.Parked != nil {
		g.Parked = &event.Parked{Base: g.Parked.Base, Snapshot: g.Parked.Snapshot}
	}
}

func (r *Run) noteRemoval(b event.Removed) {
	isAlike := func(other event.Removed) bool { return slices.Equal(other.Paths, b.Paths) }
	if len(r.Removed)-len(without(r.Removed, isAlike)) >= mostAlike {
		oldest := slices.IndexFunc(r.Removed, isAlike)
		r.Removed = slices.Delete(slices.Clone(r.Removed), oldest, oldest+1)
	}
	r.Removed = with(r.Removed, b, mostRemovals)
}

func (r *Run) noteDeletion(paths []string) {
	for i, removed := range r.Removed {
		if slices.Contains(paths, removed.MovedTo) {
			r.Removed = slices.Clone(r.Removed)
			r.Removed[i].Why, r.Removed[i].MovedTo, r.Removed[i].Gone = removed.Why+", and deleted when the disk was full", "", true
		}
	}
}

func (r *Run) noteReturn(snapshot string, b event.Returned) {
	r.Removed = slices.Clone(r.Removed)
	for i, removed := range r.Removed {
		if removed.Snapshot == snapshot {
			r.Removed[i].Paths = without(removed.Paths, func(path string) bool { return slices.Contains(b.Paths, path) })
			r.Removed[i].Count = max(removed.Count-b.Count, len(r.Removed[i].Paths))
		}
	}
	r.Removed = without(r.Removed, func(removed event.Removed) bool { return removed.Count == 0 })
}

// A Rollback names files that were rolled back in place, where an edit of the person's may have been among them.
type Rollback struct {
	Restore string // what to give furrow restore
	Paths   []string
}

func (r *Run) noteRollback(restore string, paths []string) {
	if len(paths) > 0 {
		r.Rollbacks = with(without(r.Rollbacks, func(old Rollback) bool { return old.Restore == restore }), Rollback{restore, paths}, mostRemovals)
	}
}

// StartOfRun returns the snapshot of the files as the latest run found them, and their generation.
func (s State) StartOfRun() (snapshot string, g Generation) {
	g, _ = find(s.Generations, func(g Generation) bool { return g.Run == s.Run.Number && g.ThisRun.Start != "" })
	return g.ThisRun.Start, g
}

// AsMeasured returns the last good state with the files that its results are of.
func (g Generation) AsMeasured() event.Good {
	good := g.Good
	good.Snapshot = cmp.Or(g.Unfollowed, good.Snapshot)
	return good
}

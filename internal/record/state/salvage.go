package state

import (
	"slices"

	"github.com/furrow/furrow/internal/record/event"
)

// applySalvage folds the two ways on from damage.
func (s *State) applySalvage(e event.Event) {
	switch b := e.Body.(type) {
	case event.JournalSalvaged:
		s.letGo()
		s.Steps, s.Launches, s.Rescue = max(s.Steps, b.Steps), max(s.Launches, b.Launches), b.Best
		s.spend(0, b.Usage)
		if s.Run.Billed += b.Billed; b.Closed != nil {
			s.Run.Open, s.Run.Closed, s.Run.Stop = false, *b.Closed, nil
		}
		s.TaskFiles, s.Notified = nil, e.Seq-1 // both may have moved on in what is lost
	case event.SnapshotsReset:
		s.letGo()
		s.Run.Origin, s.Run.Removed, s.Run.Rollbacks = event.OriginSaved{}, nil, nil
		for i := range s.Generations {
			s.Generations[i].resave(b.Saved[s.Generations[i].Number])
		}
	}
}

// letGo forgets all that was under way, so that the run chooses its generation again and adopts the
// files that it finds there. An approved action goes too: it may have run already, or on other files.
func (s *State) letGo() {
	s.Asks = nil
	if s.Run.Generation != 0 {
		s.Run.Generation, s.Run.Generations = 0, s.Run.Generations-max(1, len(s.Run.Active))
	}
	s.Run.Active = nil
	s.Generations = slices.Clone(s.Generations)
	for i := range s.Generations {
		g := &s.Generations[i]
		s.settlePending(*g, event.KeptLater)
		g.Unchecked, g.Aside, g.CutOff, g.Repairs, g.Explored = false, "", "", 0, 0
		g.Revision = nil
		g.Launch, g.Unsettled, g.Parked, g.Held, g.Owed, g.Unfollowed = nil, "", nil, nil, nil, ""
	}
}

// resave replaces every snapshot that a generation names with one, which may be "".
func (g *Generation) resave(id string) {
	g.Good.Snapshot, g.Good.Trusted, g.First.Snapshot, g.First.Trusted = id, id, "", ""
	g.Start, g.Left, g.Origin, g.WentBack = id, id, "", nil
	g.forgetSnapshots()
	g.ThisRun.Start, g.ThisRun.Last, g.ThisRun.Edited = "", nil, nil
}

// Snapshots lists the snapshots that a run may start from.
func (s State) Snapshots() (ids []string) {
	for _, g := range s.Generations {
		ids = append(ids, g.Good.Snapshot, g.Good.Trusted, g.Left, g.Aside, g.PlanIn, g.PlanCopy)
	}
	ids = append(ids, s.Run.Origin.Snapshot)
	slices.Sort(ids)
	return without(slices.Compact(ids), func(id string) bool { return id == "" })
}

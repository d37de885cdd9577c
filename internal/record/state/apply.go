package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

// Apply returns the state after one more event.
func (s State) Apply(e event.Event) State {
	s.Seq = e.Seq
	if s.applyPerson(e) || s.applyUndo(e) || s.applyRemoval(e) {
		return s // it may have been written while no run was alive, so the run's clock ignores it
	}
	_, opening := e.Body.(event.RunOpened)
	_, salvaged := e.Body.(event.JournalSalvaged)
	if ended, _ := e.Body.(event.LaunchEnded); !opening && !salvaged && !ended.Unseen { // these follow time with no process
		s.Run.Elapsed = s.Elapsed(e.At)
	}
	s.applyWait(e)
	e.Generation = cmp.Or(e.Generation, s.Run.Generation) // for the first release's events
	s.applyRun(e)
	s.applyLaunch(e)
	s.applyPlan(e)
	s.applyStep(e)
	s.applyCheck(e)
	s.applyFiles(e)
	s.applySalvage(e)
	s.applyResult(e)
	s.applyWorker(e)
	s.Run.Mark = e.At
	return s
}

func (s *State) applyRun(e event.Event) {
	switch b := e.Body.(type) {
	case event.RunOpened:
		s.openRun(b, e.At)
	case event.OriginSaved:
		s.Run.Origin = b
		for i := 0; b.ScoreChanged && i < len(s.Generations); i++ {
			s.edit(s.Generations[i].Number).GoalDigest = ""
		}
	case event.DeadlineSet:
		s.Run.Deadline = b.Reset
	case event.TaskFilesSaved:
		s.TaskFiles = b.Files
	case event.RunClosed:
		s.Run.Open, s.Run.Closed, s.Run.Stop = false, b, nil
		dropped := func(number int) bool { return number == b.Dropped || slices.Contains(b.AlsoDropped, number) }
		s.Generations, s.Run.Active = without(s.Generations, func(g Generation) bool { return dropped(g.Number) }), without(s.Run.Active, dropped)
		s.notePast()
	case event.SideBySide:
		s.Run.SideBySide = true
	case event.GenerationOpened:
		s.openGeneration(b, e.Seq)
	case event.GenerationEnded:
		s.endGeneration(b)
	case event.HeldOut:
		if b.Start {
			s.Run.Baseline = &b
		}
		s.edit(b.Generation).Holdout = &b
	case event.QuotaRead:
		s.Quota, s.Run.QuotaStale = b.Windows, false
		s.spend(e.Generation, b.Usage)
	}
}

// applyWait folds the waits of the run, and those of one generation.
func (s *State) applyWait(e event.Event) {
	switch b := e.Body.(type) {
	case event.Waiting:
		if s.Run.QuotaStale = s.Run.QuotaStale || b.Cause != event.ForBackoff; e.Generation == 0 {
			s.Wait = &b
		} else {
			s.edit(e.Generation).Wait = &b
		}
	case event.WaitOver:
		if e.Generation == 0 {
			s.Wait = nil
			s.Run.Pauses++
		} else {
			g := s.edit(e.Generation)
			givesWay := s.Run.Queued && s.Run.Stop != nil // the queue brings it back for what is left of its rest
			if g.Wait != nil && g.Wait.Cause == event.ForRest && !givesWay {
				g.ThisRun.Rest = nil
			}
			g.Wait = nil
			g.ThisRun.Pauses++
		}
	case event.Launched:
		s.Wait, s.edit(b.Generation).Wait, s.Run.QuotaStale = nil, nil, false
	case event.RunOpened, event.RunClosed, event.JournalSalvaged, event.SnapshotsReset:
		s.Wait = nil
		for _, number := range s.Run.Active {
			s.edit(number).Wait = nil
		}
	}
}

func (s *State) openRun(b event.RunOpened, at time.Time) {
	if !b.Resumed {
		s.Run = Run{Number: s.Run.Number + 1, Started: at}
		s.Blocks = nil
	}
	s.Awaited = nil
	s.Run.Reviewer = ""        // until it is set again
	if s.Run.Closed.WeekOver { // it carries on in another week
		s.Run.Deadline = time.Time{}
	}
	s.Run.RunOpened, s.Run.Open, s.Run.Closed, s.Run.Launched = b, true, event.RunClosed{}, false
	s.Run.QuotaStale, s.edit(s.Run.Generation).GoalDigest = true, b.GoalDigest
	for _, number := range s.Run.Active {
		s.edit(number).GoalDigest = b.GoalDigest
	}
	if s.Run.Stop != nil && !s.Run.Stop.Generation {
		s.Run.Stop = nil
	}
	// Whoever starts furrow again may have mended a login, but cannot have moved a reset.
	s.Blocks = without(s.Blocks, func(b Block) bool { return b.ResetsAt.IsZero() })
}

func (s *State) openGeneration(b event.GenerationOpened, seq uint64) {
	if _, known := s.Generation(b.Generation); !known {
		from, _ := s.Generation(b.From)
		s.Generations = append(slices.Clone(s.Generations), Generation{
			Number: b.Generation, Dir: b.Dir, Origin: b.Origin, Prefix: b.Prefix, Start: b.Snapshot, Commit: b.Commit,
			From: b.From, Handed: from.Good, FromStep: from.Good.Step, Lineage: from.Lineage + from.Kept,
			Good: event.Good{Snapshot: b.Snapshot, Trusted: b.Trusted, Step: from.Good.Step}, Tests: from.Tests,
			PlanCopy: cmp.Or(from.PlanCopy, b.Origin), Found: b.Found || from.Found,
		})
	}
	if b.Found { // its work began long before this record does
		s.edit(b.Generation).Start = b.Origin
	}
	s.Run.Generation, s.Run.QuotaStale = b.Generation, true
	if merge := s.Run.Merging; merge != nil && len(merge.Of) > 0 {
		g := s.edit(b.Generation)
		g.Merges, g.ToBeRanked = merge.Of, s.Run.Reviewer != ""
	} else {
		s.Run.Generations++
	}
	if !s.Run.SideBySide {
		s.Run.Active = nil
	}
	s.Run.Active = append(slices.Clone(s.Run.Active), b.Generation)
	g := s.edit(b.Generation)
	if s.Rescue == g.Number { // it had more kept steps than the record shows
		for _, other := range s.Generations[:len(s.Generations)-1] {
			g.Lineage = max(g.Lineage, other.Lineage+other.Kept+1-g.Kept)
		}
	}
	s.Rescue = 0
	if g.GoalDigest != "" && g.GoalDigest != s.Run.GoalDigest { // what it did and asked for another goal is no longer of use
		beside := func(other int) bool { return other != g.Number && s.IsActive(other) }
		s.Recent = without(s.Recent, func(step Step) bool { return !beside(step.Generation) })
		s.Asks = without(s.Asks, func(a Ask) bool { return !a.Owed() && !beside(a.Generation) })
		g.Good.Gates, g.Good.Score, g.Outage, g.Held, g.Flaky = nil, nil, nil, nil, nil
		g.Undone = nil
	}
	g.carryWorkOn(g.GoalDigest == s.Run.GoalDigest)
	if g.Dealt != b.Harness || g.GoalDigest != s.Run.GoalDigest {
		g.Dealt, g.Effort = b.Harness, Effort{}
	}
	if g.Steps > 0 {
		g.Tests = nil // the last run's card has named them
	}
	g.GoalDigest, g.Ended, g.Detail, g.Checks, g.Hooks, g.Holdout = s.Run.GoalDigest, "", "", "", "", nil
	g.Run, g.ThisRun, g.Verified = s.Run.Number, ThisRun{FirstSeq: seq}, event.Verified{}
}

func (s *State) endGeneration(b event.GenerationEnded) {
	g := s.edit(b.Generation)
	g.Ended, g.Detail, g.Tried, g.Sketch, g.Repeats = b.Reason, b.Detail, b.Tried, b.Sketch, b.Repeats
	g.ThisRun.Last = nil
	if s.Run.Barren++; g.ThisRun.Kept > 0 {
		s.Run.Barren = 0
	}
	s.Run.Active, s.Run.LastEnded = without(s.Run.Active, func(number int) bool { return number == b.Generation }), b.Generation
	if s.Run.Stop != nil && s.Run.Stop.Generation && len(s.Run.Active) == 0 {
		s.Run.Stop = nil
	}
}

// edit returns a generation to change, in a list that no earlier copy of the state shares.
func (s *State) edit(number int) *Generation {
	i := slices.IndexFunc(s.Generations, func(g Generation) bool { return g.Number == number })
	if i < 0 {
		return &Generation{}
	}
	s.Generations = slices.Clone(s.Generations)
	return &s.Generations[i]
}

func (s *State) spend(generation int, u event.Usage) {
	s.Total, s.Run.Usage = s.Total.Plus(u), s.Run.Usage.Plus(u)
	g := s.edit(generation)
	g.Usage = g.Usage.Plus(u)
}

// Used returns what the run has used, launches under way and what lost workers had reserved included.
func (s State) Used() event.Usage {
	reserved, _ := s.Reserved()
	used := s.Run.Usage.Plus(reserved)
	for _, launch := range s.UnderWay() {
		used = used.Plus(launch.Usage)
	}
	return used
}

func without[T any](items []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), drop)
}

// with appends to a copy, and keeps the last limit items.
func with[T any](items []T, item T, limit int) []T {
	return append(slices.Clone(items[max(0, len(items)+1-limit):]), item)
}

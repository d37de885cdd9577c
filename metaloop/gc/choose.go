package gc

import (
	"cmp"
	"regexp"
	"slices"
	"sort"
	"time"

	"github.com/furrow/furrow/internal/collapse"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/history"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/service/control"
)

// A choice says which snapshots stay, and which logs go. It is made from the journal alone.
type choice struct {
	stay []string
	logs map[int]bool // by launch

	policy   control.GC
	removed  map[int]bool    // by generation
	named    map[string]bool // the short IDs that events name
	events   []event.Event   // each with its generation
	salvaged time.Time       // when the journal last lost some events
	inHand   time.Time       // from when an unfinished run may hold what the journal has yet to name; zero if there is none
}

func choose(s state.State, events []event.Event, p control.GC) *choice {
	c := &choice{logs: map[int]bool{}, policy: p, removed: map[int]bool{}, named: map[string]bool{}, events: history.WithGenerations(events)}
	for _, g := range s.Generations {
		c.removed[g.Number] = g.Removed
	}
	c.keepState(s)
	c.keepEvents(s)
	launches := history.Of(c.events)
	c.keepLaunches(launches)
	if mayGoOn(s.Run) {
		c.keepForRun(s, launches)
	}
	return c
}

func (c *choice) keep(ids ...string) { c.stay = append(c.stay, ids...) }

// lasts reports whether the policy keeps something of a generation's, from some moment.
func (c *choice) lasts(generation int, at time.Time, kept bool) bool {
	return !c.removed[generation] && at.After(c.policy.Kept) && (kept || at.After(c.policy.RolledBack))
}

// keepState keeps what the state names: the best, each last good state, the starting state and all that is under way.
func (c *choice) keepState(s state.State) {
	all := s
	keepRoot := func(g state.Generation) { // what its work is delivered against
		for from, ok := all.Generation(g.From); ok; from, ok = all.Generation(g.From) {
			g = from
		}
		c.keep(g.Start)
	}
	start, first := s.StartOfRun()
	c.keep(start)
	keepRoot(first)
	s.Generations = nil
	for _, g := range all.Generations {
		if g.Removed {
			continue
		}
		if !mayGoOn(s.Run) || !all.IsActive(g.Number) {
			g.ThisRun.Last = nil // no next step looks back at it
		}
		s.Generations = append(s.Generations, g)
		keepRoot(g)
	}
	s.Asks = slices.DeleteFunc(slices.Clone(s.Asks), func(a state.Ask) bool { return a.Reply != "" && !a.Owed() })
	c.keep(s.AllSnapshots()...)
	if len(all.Generations) > 0 {
		c.keep(all.Generations[0].Start)
	}
}

// shownID matches the ID with which a notice tells the person where to find something.
var shownID = regexp.MustCompile(`\b[0-9a-f]{12}\b`)

// keepEvents keeps the person's work, and what events other than steps name.
func (c *choice) keepEvents(s state.State) {
	inPlace := map[int]bool{}
	for _, g := range s.Generations {
		inPlace[g.Number] = g.InPlace()
	}
	for _, e := range c.events {
		ids, stays := event.Snapshots(e.Body), c.lasts(e.Generation, e.At, true)
		switch b := e.Body.(type) {
		case event.Removed, event.Owed, event.Followed:
			stays = true
		case event.Measured:
			if len(b.Edited) > 0 {
				c.keep(b.Good.Snapshot)
			}
			if !c.lasts(e.Generation, e.At, false) {
				c.named[snapshot.Short(b.Left)], ids = true, event.Snapshots(b.Good)
			}
		case event.Notice:
			ids, stays = shownID.FindAllString(b.Text, -1), true
		case event.Settled: // it gives an ID only if the files had changed since the step
			if snapshot.IsID(b.Restore) {
				ids, stays = []string{b.Restore}, inPlace[e.Generation] || c.lasts(e.Generation, e.At, false)
			}
		case event.Checking, event.SetAside, event.Abandoned, event.Parked:
			stays = c.lasts(e.Generation, e.At, false)
		case event.Decided:
			stays = false // see keepLaunches
		case event.OriginSaved:
			stays = false // it comes before its generation, which names it too
		case event.JournalSalvaged:
			c.salvaged = e.At
		}
		for _, id := range ids {
			c.named[snapshot.Short(id)] = true
		}
		if stays {
			c.keep(ids...)
		}
	}
}

// keepLaunches keeps what the steps that last need for furrow log, restore and undo, and picks the logs of the others.
func (c *choice) keepLaunches(launches history.Launches) {
	goodBefore := goodsBefore(c.events)
	for _, l := range launches {
		j := l.Decided
		kept := l.Judge || l.Fate == event.KeptLater || j != nil && j.Verdict == event.Kept
		switch {
		case !c.lasts(l.Generation, cmp.Or(l.EndedAt, l.At), kept):
			c.logs[l.Launch] = l.Complete()
		case j != nil && j.Verdict == event.Kept:
			c.keep(j.Before, j.Snapshot, j.Good.Snapshot, goodBefore[j.Step])
		case j != nil:
			c.keep(j.Before, j.Snapshot, l.Base)
		}
	}
}

// goodsBefore returns, for each step, the last good state that it was made on.
func goodsBefore(events []event.Event) map[int]string {
	before, good := map[int]string{}, map[int]string{}
	for _, e := range events {
		switch b := e.Body.(type) {
		case event.Decided:
			before[b.Step], good[e.Generation] = good[e.Generation], b.Good.Snapshot
		case event.Measured:
			good[e.Generation] = b.Good.Snapshot
		case event.Followed:
			good[e.Generation] = b.Good.Snapshot
		case event.Abandoned:
			good[e.Generation] = b.Good.Snapshot
		case event.WentBack:
			good[e.Generation] = b.Good.Snapshot
		case event.Revised:
			good[e.Generation] = b.Good.Snapshot
		}
	}
	return before
}

// keepForRun keeps what a run that is alive, or can be resumed, reads beyond its state.
func (c *choice) keepForRun(s state.State, launches history.Launches) {
	c.inHand = s.Run.Mark
	for _, g := range s.Active() {
		if since := c.keepLatest(g, launches, s.Run.Baseline != nil); since.Before(c.inHand) {
			c.inHand = since
		}
	}
	// A turn under way works from the state as it was when the turn began.
	c.inHand = c.inHand.Add(-time.Second) // a commit's time is in whole seconds
	for _, e := range c.events {
		if !e.At.Before(c.inHand) && !c.removed[e.Generation] {
			c.keep(event.Snapshots(e.Body)...)
		}
	}
	goodBefore := goodsBefore(c.events)
	for _, g := range s.Active() {
		c.keep(goodBefore[g.LastNumber])
		for _, asked := range g.ToUndo {
			c.keep(goodBefore[asked.Step])
			if i := slices.IndexFunc(launches, func(l history.Launch) bool {
				return l.Decided != nil && l.Decided.Verdict == event.Kept && l.Step == asked.Step
			}); i >= 0 {
				c.keep(launches[i].Decided.Good.Snapshot)
			}
		}
	}
}

// keepLatest keeps the steps of this run's that a generation looks back at. It returns when its last turn began.
func (c *choice) keepLatest(g state.Generation, launches history.Launches, heldOut bool) (since time.Time) {
	opened, remembered := c.events[g.ThisRun.FirstSeq-1].At, 0
	for _, l := range slices.Backward(launches) {
		if l.Generation != g.Number || l.At.Before(opened) {
			continue
		}
		if since.IsZero() {
			since, c.logs[l.Launch] = l.At, false
		}
		j := l.Decided
		if j != nil && j.Counts(l.Ended) && remembered < collapse.Memory { // the detector is rebuilt from these
			c.keep(j.Before, j.Snapshot)
			remembered++
		}
		if j != nil && j.Verdict == event.Kept && heldOut { // the held-out score may send it back to one
			c.keep(j.Good.Snapshot)
		}
	}
	return cmp.Or(since, opened)
}

// staysUnlisted decides on a snapshot that is not listed to stay. One that no event names, such as what a gate
// wrote, fares like rolled-back work of the generation that was at work then.
func (c *choice) staysUnlisted(id string, made time.Time) bool {
	if c.named[id] {
		return false
	}
	if !c.inHand.IsZero() && !made.Before(c.inHand) || !made.After(c.salvaged) {
		return true
	}
	next := sort.Search(len(c.events), func(i int) bool { return !c.events[i].At.Before(made) })
	return c.lasts(c.events[min(next, len(c.events)-1)].Generation, made, false)
}

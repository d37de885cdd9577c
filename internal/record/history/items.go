package history

import (
	"slices"

	"github.com/furrow/furrow/internal/record/event"
)

// An Item gathers the work on one item of a plan. Work outside any plan is an Item with no ID.
type Item struct {
	event.Item
	Fate event.Fate // "" if furrow has not ended it
	Why  string     // it was blocked

	Kept    Launches // its kept steps, oldest first; a blocked item's have been taken out again
	Changes []Change // all that it did to the last good state, oldest first

	Findings    string // of a rejection that no acceptance has followed
	NotReviewed bool   // a review of it gave no verdict, and none has accepted a claim of done since
}

// A Change leads from one last good state to the next. Whatever lies between two changes is the person's
// doing, or only notes.
type Change struct {
	From, To string // snapshots
	Step     int    // 0 for furrow's own change: the tick, or the taking out of blocked work
	Message  string // for furrow's own change
}

// Items lists what a generation has worked on, in all its runs, in the order in which each was begun. An
// item that is begun again after it was done or blocked is listed again.
func Items(events []event.Event, generation int) []Item {
	f := itemFold{current: -1}
	for _, e := range events {
		launch, complete := f.launches.Add(e)
		if opened, ok := e.Body.(event.RunOpened); ok && opened.Plan == "" {
			f.current = -1
		}
		switch j := launch.Decided; {
		case complete && j != nil && j.Generation == generation:
			f.step(launch)
		case e.Generation == generation || e.Generation == 0:
			f.add(e.Body, generation)
		}
	}
	return f.items
}

type itemFold struct {
	launches Follower
	items    []Item
	current  int    // index in items, or -1
	good     string // the last good snapshot
}

func (f *itemFold) step(launch Launch) {
	j := launch.Decided
	if j.Verdict == event.Kept {
		item := f.item()
		item.Kept, item.Changes = append(item.Kept, launch), append(item.Changes, Change{From: f.good, To: j.Good.Snapshot, Step: j.Step})
	}
	f.good = j.Good.Snapshot
}

func (f *itemFold) add(body event.Body, generation int) {
	switch b := body.(type) {
	case event.Measured:
		if b.Generation == generation {
			f.good = b.Good.Snapshot
		}
	case event.Followed:
		f.good = b.Good.Snapshot
	case event.Abandoned:
		f.good = b.Good.Snapshot
	case event.WentBack:
		f.good = b.Good.Snapshot
	case event.Revised:
		if f.current >= 0 && f.item().Fate != "" { // otherwise it brings in the person's edit of the plan
			f.item().Changes = append(f.item().Changes, Change{From: f.good, To: b.Good.Snapshot, Message: b.Message})
			f.current = -1
		}
		f.good = b.Good.Snapshot
	case event.PlanCopied:
		if f.current >= 0 && f.item().Fate != "" { // it ended with nothing to revise
			f.current = -1
		}
	case event.PlanRead:
		f.turnTo(b)
	case event.ItemEnded:
		if f.item().Fate, f.item().Why = b.Fate, b.Why; b.Fate == event.ItemDeferred {
			f.current = -1
		}
	case event.Review:
		f.item().review(b)
	}
}

func (f *itemFold) turnTo(read event.PlanRead) {
	for i, item := range f.items {
		if renamed, ok := read.Renamed[item.ID]; ok {
			f.items[i].Item = renamed
		}
	}
	f.current = slices.IndexFunc(f.items, func(item Item) bool { return item.ID == read.Current.ID && item.unfinished() })
	if f.current < 0 && read.Current.ID != "" {
		f.current, f.items = len(f.items), append(f.items, Item{})
	}
	if f.current >= 0 {
		f.item().Item, f.item().Fate = read.Current, ""
	}
}

// item returns the item under way, which outside a plan is made when it is first needed.
func (f *itemFold) item() *Item {
	if f.current < 0 {
		if f.current = len(f.items) - 1; f.current < 0 || f.items[f.current].ID != "" {
			f.current, f.items = len(f.items), append(f.items, Item{})
		}
	}
	return &f.items[f.current]
}

func (item Item) unfinished() bool { return item.Fate == "" || item.Fate == event.ItemDeferred }

func (item *Item) review(b event.Review) {
	switch b.Opinion {
	case event.Accept:
		item.Findings, item.NotReviewed = "", item.NotReviewed && !b.OfClaim
	case event.Reject:
		item.Findings = b.Findings
	case event.NotReviewed:
		item.NotReviewed = true
	}
}

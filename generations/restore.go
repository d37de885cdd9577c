package generations

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
)

// tries is how often a file may change under furrow before it is left alone.
const tries = 3

// restore is the one way in which furrow changes a workspace's files. It changes nothing once the person
// has moved HEAD, it records whatever of theirs it may be removing, and a file that will not be changed
// does not stop it.
func (w *Workspace) restore(have Work, want snapshot.Tree) error {
	for try := 1; ; try++ {
		want = w.aloneAs(want, have.scan.Tree)
		if err := w.Steady(); err != nil {
			return err
		}
		if err := w.witness(have, want); err != nil {
			return err
		}
		err := w.site.Store.Restore(w.Root, have.scan.Tree, want, func(path string) error {
			_, err := w.moveAside(path, path, "stood in the way of a saved file")
			return err
		})
		var stuck snapshot.Stuck
		if w.seen = want; !errors.As(err, &stuck) {
			return err
		}
		again, err := w.giveUp(stuck, try == tries)
		if err != nil || len(again) == 0 {
			return err
		}
		r := have.rules
		r.expected = new(have.scan.Tree)
		if have, err = w.capture(r, have.Snapshot, "what changed during a restore"); err != nil {
			return err
		}
		want = have.scan.Tree.Graft(want, again...)
	}
}

// giveUp leaves alone the paths that a restore could not change, but for those that are worth another try.
func (w *Workspace) giveUp(stuck snapshot.Stuck, all bool) (again []string, err error) {
	var left []string
	var cause error
	for _, failure := range stuck {
		if errors.Is(failure, snapshot.ErrUnsteady) && !all {
			again = append(again, failure.Path)
		} else {
			left, cause = append(left, failure.Path), failure.Err
		}
	}
	return again, w.leaveAlone(fmt.Sprintf("furrow cannot put it back (%v)", cause), true, left...)
}

// witness records, before a restore in place, the changes that it removes and that no launch made.
// What changed while no check ran is the person's, and is owed to them at once.
func (w *Workspace) witness(have Work, want snapshot.Tree) error {
	expected := have.rules.expected
	if expected == nil || !w.Shared {
		return nil
	}
	changes := only(snapshot.Diff(*expected, have.scan.Tree), func(c snapshot.Change) bool { return !snapshot.Same(c.New, want.File(c.Path)) })
	found := lifting{Snapshot: have.Snapshot}
	var news []string
	for _, c := range changes {
		found.Changes = append(found.Changes, suspect{Change: c, Home: homeOf(c, *expected)})
		if !w.named[versionOf(c)] {
			news = append(news, c.Path)
		}
	}
	var events []event.Body
	removed := event.Removed{Paths: event.Few(news), Count: len(news), Why: "changed while the checks ran", Snapshot: have.Snapshot}
	if !have.rules.afterChecks {
		removed.Why = "changed between a step and its rollback"
	}
	if len(news) > 0 {
		events = append(events, removed)
	}
	if len(changes) > 0 && have.rules.afterChecks {
		if err := w.lift(found); err != nil {
			return err
		}
	} else if len(changes) > 0 {
		owed, err := w.owe(have.Snapshot, changes)
		if err != nil {
			return err
		}
		events = append(events, owed)
	}
	if err := w.record(events...); err != nil {
		return err
	}
	for _, c := range changes {
		w.named[versionOf(c)] = true
	}
	return nil
}

// A version is a path with some content, or with none.
type version struct {
	path string
	blob [20]byte
}

func versionOf(c snapshot.Change) version {
	if c.New == nil {
		return version{path: c.Path}
	}
	return version{c.Path, c.New.Blob}
}

// homeOf returns, for a new file, the nearest directory that was there before it.
func homeOf(c snapshot.Change, before snapshot.Tree) string {
	if c.Old != nil {
		return ""
	}
	dir := filepath.Dir(c.Path)
	for !before.HasDir(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

// owe returns the event by which some of a snapshot's changes are to come back.
func (w *Workspace) owe(id string, changes []snapshot.Change) (event.Owed, error) {
	tree, err := w.site.Store.Load(id)
	if err != nil {
		return event.Owed{}, err
	}
	base, err := w.site.Store.Save(tree.Apply(reversed(changes)), "", id, "without the person's edits")
	return event.Owed{Base: base, Snapshot: id}, err
}

func reversed(changes []snapshot.Change) (undoing []snapshot.Change) {
	for _, c := range changes {
		undoing = append(undoing, snapshot.Change{Path: c.Path, Old: c.New, New: c.Old})
	}
	return undoing
}

// GiveBack makes the person's changes again, over the files as they are now. It is safe to repeat.
func (w *Workspace) GiveBack(good event.Good, owed event.Owed) (event.Returned, error) {
	store := w.site.Store
	base, err1 := store.Load(owed.Base)
	theirs, err2 := store.Load(owed.Snapshot)
	now, err3 := w.Capture(good, "before the person's edits come back")
	if err := errors.Join(err1, err2, err3); err != nil {
		return event.Returned{}, err
	}
	changes := only(snapshot.Diff(base, theirs), func(c snapshot.Change) bool { return w.saves(c.Path) })
	id, conflicts, err := store.Merge(now.Snapshot, changes, "with the person's edits")
	if err == nil && len(conflicts) > 0 {
		changes = only(changes, not(among(conflicts)))
		id, _, err = store.Merge(now.Snapshot, changes, "with most of the person's edits")
	}
	if err != nil {
		return event.Returned{}, err
	}
	want, err := store.Load(id)
	if err != nil {
		return event.Returned{}, err
	}
	clear(w.named)
	now.rules.expected = &now.scan.Tree
	return event.Returned{Paths: event.Few(snapshot.Paths(changes)), Count: len(changes)}, w.restore(now, want)
}

package generations

import (
	"errors"
	"os"
	"slices"

	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
)

// Touched lists the protected paths that have changed since the work was saved.
func (w *Workspace) Touched(work Work) ([]string, error) {
	if len(w.protect) == 0 {
		return nil, nil
	}
	r := work.laterRules()
	r.MaxSize = 0
	scan, err := w.scanner.Scan(r.Rules)
	changes := only(snapshot.Diff(work.scan.Tree, w.aloneAs(scan.Tree, work.scan.Tree)), func(c snapshot.Change) bool { return w.protect.Covers(c.Path, false) })
	return snapshot.Paths(changes), err
}

// PutBack undoes whatever has changed since the work was saved, and returns that, saved in turn.
func (w *Workspace) PutBack(work Work) (Work, error) {
	now, err := w.capture(work.laterRules(), work.Snapshot, "what the checks left")
	if err != nil {
		return now, err
	}
	if err := errors.Join(w.clearOversize(now), w.clearTooDeep(now, work.scan.Tree)); err != nil {
		return now, err
	}
	return now, w.restore(now, work.scan.Tree)
}

// BackTo is PutBack for work that was saved by an earlier process.
func (w *Workspace) BackTo(good event.Good, id string) (Work, error) {
	rules, err := w.stepRules(good)
	if err != nil {
		return Work{}, err
	}
	tree, err := w.site.Store.Load(id)
	if err != nil {
		return Work{}, err
	}
	return w.PutBack(Work{Snapshot: id, rules: rules, scan: snapshot.Scan{Tree: tree}, sizeLimit: int64(w.site.Config.Limits.MaxFileSize)})
}

// Rescue writes the files that some work added or changed into a new temporary directory.
func (w *Workspace) Rescue(work Work) (dir string, err error) {
	if dir, err = os.MkdirTemp("", "furrow-put-back-"); err != nil {
		return "", err
	}
	return dir, w.site.Store.Restore(dir, snapshot.Tree{}, snapshot.Tree{}.Apply(work.Changes), nil)
}

// RollBack makes the files those of the last good state, and returns them as they were, saved. What has
// changed since furrow last looked is the person's, and is owed to them.
func (w *Workspace) RollBack(good event.Good) (Work, error) {
	expected := w.seen
	now, err := w.Capture(good, "before a rollback")
	if err != nil {
		return now, err
	}
	now.rules.expected = &expected
	return now, w.restore(now, now.rules.Saved[0])
}

// RollBackFrom is RollBack for files that were last looked at when a snapshot was saved.
func (w *Workspace) RollBackFrom(good event.Good, id string) (_ Work, err error) {
	if w.seen, err = w.site.Store.Load(id); err != nil {
		return Work{}, err
	}
	return w.RollBack(good)
}

// Reapply makes the changes between two snapshots again, over the files as they are now.
func (w *Workspace) Reapply(good event.Good, from, to string) error {
	now, err := w.Capture(good, "before changes are put back")
	if err != nil {
		return err
	}
	before, err := w.site.Store.Load(from)
	if err != nil {
		return err
	}
	after, err := w.site.Store.Load(to)
	if err != nil {
		return err
	}
	if now.rules.expected = &before; snapshot.Equal(now.scan.Tree, before) {
		return w.restore(now, after)
	}
	return w.restore(now, now.scan.Tree.Apply(snapshot.Diff(before, after)))
}

// CatchUp makes the edits between two states of the task directory here too, except in the files that
// this generation has changed in its own way, which it lists. It is safe to repeat.
func (w *Workspace) CatchUp(good event.Good, from, to string) (conflicts []string, err error) {
	now, err := w.Capture(good, "before the person's edits to the task directory")
	if err != nil {
		return nil, err
	}
	before, err1 := w.site.Store.Load(from)
	after, err2 := w.site.Store.Load(to)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	edits := only(snapshot.Diff(before, after), func(c snapshot.Change) bool {
		here := now.scan.Tree.File(c.Path)
		if !snapshot.Same(here, c.Old) && !snapshot.Same(here, c.New) {
			conflicts = append(conflicts, c.Path)
		}
		return snapshot.Same(here, c.Old)
	})
	return conflicts, w.restore(now, now.scan.Tree.Apply(edits))
}

// Keep returns the last good state that has the work's files.
func (w *Workspace) Keep(good event.Good, work Work) (event.Good, error) {
	if slices.ContainsFunc(work.Changes, snapshot.IsIgnoreFile) {
		// The new rules hold from now on. Files that they uncover, such as a .env, must join the
		// good state at once, or the next rollback would take them for that step's and delete them.
		rules, err := w.diskRules(good)
		if err != nil {
			return good, err
		}
		if work, err = w.capture(rules, good.Snapshot, "under new ignore rules"); err != nil {
			return good, err
		}
	}
	good.Snapshot, good.Tree = work.Snapshot, snapshot.Fingerprint(good.Tree, work.Substantial)
	return good, nil
}

// KeepNotes returns the last good state with nothing of the work but its notes. Notes that it
// deleted are taken from the snapshot before.
func (w *Workspace) KeepNotes(good event.Good, before string, work Work) (event.Good, error) {
	tree := work.scan.Tree // with no other change, directories and nested repositories may stay too
	var err error
	if len(work.Substantial) > 0 {
		if tree, err = w.site.Store.Load(good.Snapshot); err != nil {
			return good, err
		}
	}
	for _, from := range []string{good.Snapshot, before, work.Snapshot} {
		tree, err = w.site.overlay(tree, from, func(c snapshot.Change) bool { return c.New != nil && c.New.Mode.IsRegular() && w.IsNote(c.Path) })
		if err != nil {
			return good, err
		}
	}
	noted := snapshot.Paths(only(work.Changes, func(c snapshot.Change) bool { return c.New != nil && w.IsNote(c.Path) }))
	good.Notes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(good.Notes, noted))))
	if snapshot.Equal(tree, work.scan.Tree) {
		good.Snapshot = work.Snapshot
		return good, nil
	}
	good.Snapshot, err = w.site.Store.Save(tree, "", good.Snapshot, "the last good state, with the latest notes")
	return good, err
}

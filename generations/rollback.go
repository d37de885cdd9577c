package generations

import (
	"errors"
	"os"
	"slices"

	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
)

// A Rollback takes the files from one saved state to another.
type Rollback struct{ ws *Workspace }

// Touched lists the protected paths that have changed since the work was saved.
func (rb Rollback) Touched(work Work) ([]string, error) {
	if len(rb.ws.protect) == 0 {
		return nil, nil
	}
	r := work.laterRules()
	r.MaxSize = 0
	scan, err := rb.ws.scanner.Scan(r.Rules)
	changes := only(snapshot.Diff(work.scan.Tree, rb.ws.aloneAs(scan.Tree, work.scan.Tree)), func(c snapshot.Change) bool { return rb.ws.protect.Covers(c.Path, false) })
	return snapshot.Paths(changes), err
}

// PutBack undoes whatever has changed since the work was saved, and returns that, saved in turn.
func (rb Rollback) PutBack(work Work) (Work, error) {
	now, err := rb.ws.capture(work.laterRules(), work.Snapshot, "what the checks left")
	if err != nil {
		return now, err
	}
	if err := errors.Join(rb.ws.clearOversize(now), rb.ws.clearTooDeep(now, work.scan.Tree)); err != nil {
		return now, err
	}
	return now, rb.ws.restore(now, work.scan.Tree)
}

// BackTo is PutBack for work that was saved by an earlier process.
func (rb Rollback) BackTo(good event.Good, id string) (Work, error) {
	rules, err := rb.ws.stepRules(good)
	if err != nil {
		return Work{}, err
	}
	tree, err := rb.ws.site.Store.Load(id)
	if err != nil {
		return Work{}, err
	}
	return rb.PutBack(Work{Snapshot: id, rules: rules, scan: snapshot.Scan{Tree: tree}, sizeLimit: int64(rb.ws.site.Config.Limits.MaxFileSize)})
}

// Rescue writes the files that some work added or changed into a new temporary directory.
func (rb Rollback) Rescue(work Work) (dir string, err error) {
	if dir, err = os.MkdirTemp("", "furrow-put-back-"); err != nil {
		return "", err
	}
	return dir, rb.ws.site.Store.Restore(dir, snapshot.Tree{}, snapshot.Tree{}.Apply(work.Changes), nil)
}

// RollBack makes the files those of the last good state, and returns them as they were, saved. What has
// changed since furrow last looked is the person's, and is owed to them.
func (rb Rollback) RollBack(good event.Good) (Work, error) {
	expected := rb.ws.seen
	now, err := rb.ws.Capture(good, "before a rollback")
	if err != nil {
		return now, err
	}
	now.rules.expected = &expected
	return now, rb.ws.restore(now, now.rules.Saved[0])
}

// RollBackFrom is RollBack for files that were last looked at when a snapshot was saved.
func (rb Rollback) RollBackFrom(good event.Good, id string) (_ Work, err error) {
	if rb.ws.seen, err = rb.ws.site.Store.Load(id); err != nil {
		return Work{}, err
	}
	return rb.RollBack(good)
}

// Reapply makes the changes between two snapshots again, over the files as they are now.
func (rb Rollback) Reapply(good event.Good, from, to string) error {
	now, err := rb.ws.Capture(good, "before changes are put back")
	if err != nil {
		return err
	}
	before, err := rb.ws.site.Store.Load(from)
	if err != nil {
		return err
	}
	after, err := rb.ws.site.Store.Load(to)
	if err != nil {
		return err
	}
	if now.rules.expected = &before; snapshot.Equal(now.scan.Tree, before) {
		return rb.ws.restore(now, after)
	}
	return rb.ws.restore(now, now.scan.Tree.Apply(snapshot.Diff(before, after)))
}

// CatchUp makes the edits between two states of the task directory here too, except in the files that
// this generation has changed in its own way, which it lists. It is safe to repeat.
func (rb Rollback) CatchUp(good event.Good, from, to string) (conflicts []string, err error) {
	now, err := rb.ws.Capture(good, "before the person's edits to the task directory")
	if err != nil {
		return nil, err
	}
	before, err1 := rb.ws.site.Store.Load(from)
	after, err2 := rb.ws.site.Store.Load(to)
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
	return conflicts, rb.ws.restore(now, now.scan.Tree.Apply(edits))
}

// Keep returns the last good state that has the work's files.
func (rb Rollback) Keep(good event.Good, work Work) (event.Good, error) {
	if slices.ContainsFunc(work.Changes, snapshot.IsIgnoreFile) {
		// The new rules hold from now on. Files that they uncover, such as a .env, must join the
		// good state at once, or the next rollback would take them for that step's and delete them.
		rules, err := rb.ws.diskRules(good)
		if err != nil {
			return good, err
		}
		if work, err = rb.ws.capture(rules, good.Snapshot, "under new ignore rules"); err != nil {
			return good, err
		}
	}
	good.Snapshot, good.Tree = work.Snapshot, snapshot.Fingerprint(good.Tree, work.Substantial)
	return good, nil
}

// KeepNotes returns the last good state with nothing of the work but its notes. Notes that it
// deleted are taken from the snapshot before.
func (rb Rollback) KeepNotes(good event.Good, before string, work Work) (event.Good, error) {
	tree := work.scan.Tree // with no other change, directories and nested repositories may stay too
	var err error
	if len(work.Substantial) > 0 {
		if tree, err = rb.ws.site.Store.Load(good.Snapshot); err != nil {
			return good, err
		}
	}
	for _, from := range []string{good.Snapshot, before, work.Snapshot} {
		tree, err = rb.ws.site.overlay(tree, from, func(c snapshot.Change) bool { return c.New != nil && c.New.Mode.IsRegular() && rb.ws.IsNote(c.Path) })
		if err != nil {
			return good, err
		}
	}
	noted := snapshot.Paths(only(work.Changes, func(c snapshot.Change) bool { return c.New != nil && rb.ws.IsNote(c.Path) }))
	good.Notes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(good.Notes, noted))))
	if snapshot.Equal(tree, work.scan.Tree) {
		good.Snapshot = work.Snapshot
		return good, nil
	}
	good.Snapshot, err = rb.ws.site.Store.Save(tree, "", good.Snapshot, "the last good state, with the latest notes")
	return good, err
}

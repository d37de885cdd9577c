package generations

import (
	"path/filepath"
	"slices"

	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// An Editor makes furrow's own changes to the work, such as a tick in the plan or an undo.
type Editor struct{ ws *Workspace }

// These are the changes that furrow itself makes to the work: a tick in the plan, and the taking out of
// what is not to stay. Paths are relative to Root.

// PlanPath returns where the plan is, or "" if there is none.
func (w *Workspace) PlanPath() string {
	if plan := w.site.Config.Loop.Plan; plan != "" {
		return filepath.Join(w.Prefix, plan)
	}
	return ""
}

// changeTo returns the change that gives a file in a tree some content.
func (e Editor) changeTo(tree snapshot.Tree, path string, content []byte) (change snapshot.Change, err error) {
	change = snapshot.Change{Path: path, Old: tree.File(path)}
	if old := change.Old; old != nil && old.Mode.IsRegular() {
		change.New, err = e.ws.site.Store.Put(content, old.Mode)
	} else {
		change.New, err = e.ws.site.Store.Put(content, 0o644)
	}
	return change, err
}

// WithFile returns a last good state with one file replaced. It changes nothing in the workspace.
func (e Editor) WithFile(good event.Good, path string, content []byte) (event.Good, error) {
	tree, err := e.ws.site.Store.Load(good.Snapshot)
	if err != nil {
		return good, err
	}
	change, err := e.changeTo(tree, path, content)
	if err != nil {
		return good, err
	}
	changes := []snapshot.Change{change}
	good.Tree = snapshot.Fingerprint(good.Tree, changes)
	good.Snapshot, err = e.ws.site.Store.Save(tree.Apply(changes), "", good.Snapshot, "with furrow's change to "+path)
	return good, err
}

// Without returns a last good state with some earlier changes undone, the plan and the notes aside. It
// lists the files that stay as they are, since they have changed in the same places since then. It changes
// nothing in the workspace.
func (e Editor) Without(good event.Good, spans []state.Span) (_ event.Good, conflicts []string, err error) {
	id := good.Snapshot
	for _, span := range slices.Backward(spans) {
		undoing, err := e.ws.Between(span.To, span.From)
		if err != nil {
			return good, nil, err
		}
		undoing = only(undoing, not(among(append(slices.Clone(conflicts), e.ws.PlanPath()))))
		merged, clashes, err := e.ws.site.Store.Merge(id, undoing, "without some earlier steps")
		if err == nil && len(clashes) > 0 {
			merged, _, err = e.ws.site.Store.Merge(id, only(undoing, not(among(clashes))), "without most of some earlier steps")
		}
		if err != nil {
			return good, nil, err
		}
		id, conflicts = merged, append(conflicts, clashes...)
	}
	changes, err := e.ws.Between(good.Snapshot, id)
	good.Snapshot, good.Tree = id, snapshot.Fingerprint(good.Tree, changes)
	return good, conflicts, err
}

// MergeFile returns ours with the changes from base to theirs made in it, or nil if the two clash.
func (e Editor) MergeFile(good event.Good, path string, base, ours, theirs []byte) ([]byte, error) {
	store := e.ws.site.Store
	onto, err := e.WithFile(good, path, ours)
	if err != nil {
		return nil, err
	}
	change := snapshot.Change{Path: path}
	if change.Old, err = store.Put(base, 0o644); err != nil {
		return nil, err
	}
	if change.New, err = store.Put(theirs, 0o644); err != nil {
		return nil, err
	}
	id, conflicts, err := store.Merge(onto.Snapshot, []snapshot.Change{change}, "with the person's "+path)
	if err != nil || len(conflicts) > 0 {
		return nil, err
	}
	tree, err := store.Load(id)
	if err != nil {
		return nil, err
	}
	return store.ReadFile(tree, path, tree.File(path).Size)
}

// Rewrite saves the files, and then gives one of them the content that edit returns, unless that is nil.
// edit gets the snapshot.
func (e Editor) Rewrite(good event.Good, path string, edit func(snapshot string) ([]byte, error)) error {
	work, err := e.ws.Peek(good, "before furrow's change to "+path)
	if err != nil {
		return err
	}
	content, err := edit(work.Snapshot)
	if err != nil || content == nil {
		return err
	}
	change, err := e.changeTo(work.scan.Tree, path, content)
	if err != nil {
		return err
	}
	return e.ws.restore(work, work.scan.Tree.Apply([]snapshot.Change{change}))
}

// Discard undoes what has changed since the work was saved, during a launch that was to change nothing.
// Unlike what PutBack removes, none of it comes back.
func (e Editor) Discard(work Work, why string) error {
	rules := work.laterRules()
	rules.expected, rules.afterChecks = nil, false
	now, err := e.ws.capture(rules, work.Snapshot, why)
	if err != nil || now.Snapshot == work.Snapshot {
		return err
	}
	if paths := snapshot.Paths(now.Changes); e.ws.Shared && len(paths) > 0 {
		if err := e.ws.record(event.Removed{Paths: event.Few(paths), Count: len(paths), Why: why, Snapshot: now.Snapshot}); err != nil {
			return err
		}
	}
	return e.ws.restore(now, work.scan.Tree)
}

// PersonsDir returns where the person has their own copy of the task's files, or "" if they share the workspace.
func (s *Site) PersonsDir(inPlace bool) string {
	switch {
	case !inPlace:
		return s.Task.Dir
	case s.Worktree != nil:
		return s.Worktree.Origin()
	}
	return ""
}

// PersonIsAway reports whether a worktree's checkout is on another branch than the one that it started from,
// where files differ through no edit of the person's.
func (s *Site) PersonIsAway() bool {
	if s.Worktree == nil {
		return false
	}
	repo := gitrepo.At(s.Worktree.Checkout, s.Env)
	if repo == nil {
		return true
	}
	branch, _, err := repo.Head()
	return err != nil || branch != s.Worktree.Base
}

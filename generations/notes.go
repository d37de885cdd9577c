package generations

import (
	"slices"

	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
)

// HoldNotes keeps the notes of a kept step for the commit at the run's end: in the step's own, they would
// make every step depend on the one before. Until then git clean would take them for litter, so those
// that the step deleted come back from the snapshot before.
func (b Branch) HoldNotes(good event.Good, before string, work Work) (_ event.Good, err error) {
	held := among(good.Notes)
	if slices.ContainsFunc(work.Changes, func(c snapshot.Change) bool { return c.New == nil && held(c) }) {
		tree, err := b.ws.site.Store.Load(good.Snapshot)
		if err == nil {
			tree, err = b.ws.site.overlay(tree, before, func(c snapshot.Change) bool { return c.Old == nil && held(c) })
		}
		if err == nil {
			good.Snapshot, err = b.ws.site.Store.Save(tree, "", good.Snapshot, "the last good state, with its notes")
		}
		if err != nil {
			return good, err
		}
	}
	noted := snapshot.Paths(only(work.Changes, func(c snapshot.Change) bool { return b.ws.IsNote(c.Path) }))
	good.Notes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(good.Notes, noted))))
	good.NotesKept = good.NotesKept || len(noted) > 0
	return good, nil
}

// CommitNotes returns the repository's state with the notes committed: as they are, they might keep the
// person from switching branches. Notes that only failed steps have written stay off a branch that lacks
// them. Nothing moves until RestoreGit.
func (b Branch) CommitNotes(good event.Good) (*event.Git, error) {
	if good.Git.OwnBranch() == "" || !b.ws.site.Config.Loop.Commit || !b.ws.HasRepo() {
		return good.Git, nil
	}
	tracked, err := b.ws.Repo.Tracked(b.ws.Root)
	notes := slices.DeleteFunc(slices.Clone(good.Notes), func(path string) bool { return !good.NotesKept && !slices.Contains(tracked, path) })
	if err != nil || len(notes) == 0 {
		return good.Git, err
	}
	git, err := b.ws.Repo.Commit(good.Git, gitrepo.Patch{Written: notes, Message: notesMessage}, b.ws.indexes())
	if err != nil {
		return good.Git, err
	}
	return git, b.ws.Steady()
}

const notesMessage = "Update the notes\n"

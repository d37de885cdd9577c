package generations

import (
	"slices"

	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
)

// PutBackEdits undoes the changes to the work's own files. Files that have been added stay, since one
// check may build what the next runs. It returns the files as it found them, and as it leaves them.
func (rb Rollback) PutBackEdits(work Work) (found, left Work, err error) {
	if found, err = rb.ws.capture(work.laterRules(), work.Snapshot, "what a check left"); err != nil {
		return found, found, err
	}
	edits := only(found.Changes, func(c snapshot.Change) bool { return c.Old != nil })
	if len(edits) == 0 {
		return found, found, nil
	}
	for i, c := range edits {
		edits[i].New = c.Old
	}
	if err := rb.ws.restore(found, found.scan.Tree.Apply(edits)); err != nil {
		return found, found, err
	}
	left, err = rb.ws.capture(work.laterRules(), work.Snapshot, "what a check added")
	found.Changes = edits
	return found, left, err
}

// Rebase saves the last good state with an earlier step's work on top, notes aside; see
// snapshot.Store.Merge. The workspace is not touched.
func (rb Rollback) Rebase(good event.Good, from, to string) (id string, conflicts []string, err error) {
	changes, err := rb.ws.Between(from, to)
	if err != nil {
		return "", nil, err
	}
	return rb.ws.site.Store.Merge(good.Snapshot, changes, "work that is to be judged again")
}

// Between lists the changes from one snapshot to another, notes aside.
func (w *Workspace) Between(from, to string) ([]snapshot.Change, error) {
	if from == to {
		return nil, nil
	}
	before, err := w.site.Store.Load(from)
	if err != nil {
		return nil, err
	}
	after, err := w.site.Store.Load(to)
	return slices.DeleteFunc(snapshot.Diff(before, after), func(c snapshot.Change) bool { return w.IsNote(c.Path) }), err
}

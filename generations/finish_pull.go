package generations

import (
	"path/filepath"
	"slices"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/history"
	"github.com/furrow/furrow/internal/record/state"
)

// This file has what is said about the branch for review, to the person and in a pull request.

// listOpenItems makes the items that have no work those that are open in the result's plan, if that can be read.
func (f *Finish) listOpenItems(g state.Generation, name string) {
	f.Items = slices.DeleteFunc(f.Items, func(item history.Item) bool { return item.ID != "" && item.Fate == "" && len(item.Kept) == 0 })
	if name == "" {
		return
	}
	plan := f.site.planIn(g.Good.Snapshot, filepath.Join(g.Prefix, name))
	if plan == nil {
		return
	}
	listed := map[string]bool{}
	for _, item := range f.Items {
		listed[item.ID] = true
	}
	for _, item := range plan.Items {
		if !item.Done && !listed[item.ID] {
			f.Items = append(f.Items, history.Item{Item: event.Item{ID: item.ID, Title: item.Title}})
		}
	}
}

// Unpushed lists the person's commits that the work builds on, and that a push of it would publish.
func (f *Finish) Unpushed() ([]string, error) {
	tips := []string{f.start}
	for _, d := range f.Drafts {
		tips = append(tips, d.Merges...)
	}
	return f.Repo.Unpushed(tips...)
}

// HeldNotes lists the notes that the project tracks, and whose latest changes are in no commit yet.
func (f *Finish) HeldNotes(g state.Generation) []string {
	w := f.site.workspace(f.site.repo.Root, f.site.Task.Dir)
	return slices.DeleteFunc(slices.Clone(g.Good.Notes), func(path string) bool {
		return !g.InPlace() || !w.IsNote(path) || !f.Repo.HasFile(f.start, path)
	})
}

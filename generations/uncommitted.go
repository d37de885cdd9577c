package generations

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
)

// Uncommitted lists the paths that hold work which the person has not committed.
func (w *Workspace) Uncommitted(git *event.Git) []string {
	if git == nil || git.Uncommitted == "" || !w.HasRepo() {
		return nil
	}
	return w.indexes().List(git.Uncommitted)
}

// NoteUncommitted brings a state's list up to date after the person has had the workspace. What they have
// not edited is not added to it, since that is the agent's, unless the repository is new to furrow.
func (w *Workspace) NoteUncommitted(git, earlier *event.Git, edited []string) (_ *event.Git, err error) {
	if git == nil || !w.HasRepo() {
		return git, nil
	}
	whole := earlier == nil || earlier.Goal == ""
	isTheirs := setOf(edited)
	if !whole {
		moved, _ := w.Repo.Changed(earlier.Commit, git.Commit)  // a lost commit gives none
		if edited = slices.Concat(edited, moved); !git.Behind { // or the branch has merely failed to move
			isTheirs = setOf(edited)
		}
	}
	var paths []string
	if whole || len(edited) > 0 {
		if paths, err = w.Repo.Uncommitted(git, w.indexes()); err != nil {
			return nil, err
		}
	}
	isEdited := setOf(edited)
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return !whole && !isTheirs[path] || strings.HasSuffix(path, "/") || w.IsNote(path) || !w.saves(path)
	})
	// The rest stay on the list even if they are not in the files now: a launch may have wiped them.
	paths = append(paths, slices.DeleteFunc(w.Uncommitted(earlier), func(path string) bool { return isEdited[path] })...)
	next := *git
	next.Uncommitted, err = w.indexes().SaveList(slices.Compact(slices.Sorted(slices.Values(paths))))
	return &next, err
}

// nowCommitted takes paths off a state's list.
func (w *Workspace) nowCommitted(git *event.Git, paths []string) (_ *event.Git, err error) {
	next, gone := *git, setOf(paths)
	next.Uncommitted, err = w.indexes().SaveList(slices.DeleteFunc(w.Uncommitted(git), func(path string) bool { return gone[path] }))
	return &next, err
}

// Unwipe puts back the uncommitted work that a launch has wiped out, as git checkout, reset --hard, stash
// and clean do. What the launch went on to write in such a file stays too. It is safe to repeat.
func (w *Workspace) Unwipe(git *event.Git, work Work) (changed bool, err error) {
	uncommitted := w.Uncommitted(git)
	touched := only(work.Changes, among(uncommitted))
	if len(touched) == 0 || git.Commit == "" && len(touched) < len(uncommitted) {
		return false, nil // before the first commit every file is on the list, and the agent must be able to delete one
	}
	edited, err := w.Repo.Edited(git.Commit, snapshot.Paths(touched))
	if err != nil {
		return false, err
	}
	isEdited, isRenamed := among(edited), renamed(work.Changes)
	var back []snapshot.Change
	for _, c := range touched {
		if !isEdited(c) {
			if !isRenamed(c) {
				back = append(back, snapshot.Change{Path: c.Path, New: c.Old})
			}
			continue
		}
		base := w.Repo.Content(git.Commit, c.Path)
		if lost, err := w.loses(c, base); err != nil {
			return false, err
		} else if lost && c.New != nil && w.Repo.CheckedOutAgain(git, c.Path, w.indexes()) {
			merged, err := w.merge(c, base, true)
			if err != nil {
				return false, err
			}
			back = append(back, snapshot.Change{Path: c.Path, New: cmp.Or(merged, c.Old)})
		}
	}
	if len(back) == 0 {
		return false, nil
	}
	if err := w.record(event.Unwiped{Paths: event.Few(snapshot.Paths(back)), Count: len(back)}); err != nil {
		return false, err
	}
	work.rules.expected = &work.scan.Tree
	return true, w.restore(work, work.scan.Tree.Apply(back))
}

// renamed returns a test for whether a change deletes a file whose content the others add elsewhere.
func renamed(changes []snapshot.Change) func(snapshot.Change) bool {
	added := map[[20]byte]bool{}
	for _, c := range changes {
		if c.Old == nil && c.New.Size > 0 {
			added[c.New.Blob] = true
		}
	}
	return func(c snapshot.Change) bool { return c.New == nil && added[c.Old.Blob] }
}

// Overwritten lists the files in which some work leaves nothing of what the person had not committed.
func (w *Workspace) Overwritten(git *event.Git, work Work) (paths []string, err error) {
	isRenamed := renamed(work.Changes)
	for _, c := range only(work.Changes, among(w.Uncommitted(git))) {
		lost, err := w.loses(c, w.Repo.Content(git.Commit, c.Path))
		if err != nil {
			return nil, err
		}
		if lost && !isRenamed(c) {
			paths = append(paths, c.Path)
		}
	}
	return paths, nil
}

// loses reports whether a change leaves nothing of what the person had done to the committed base.
func (w *Workspace) loses(c snapshot.Change, base []byte) (bool, error) {
	theirs, now, ok, err := w.contents(c)
	if !ok {
		return c.Old != nil, err
	}
	return undoes(base, theirs, now), nil
}

// undoes reports whether now has none of the changes that theirs made to base's lines.
func undoes(base, theirs, now []byte) bool {
	counts := map[string][3]int{}
	for i, content := range [][]byte{base, theirs, now} {
		for line := range bytes.Lines(content) {
			key := string(bytes.TrimSpace(line))
			n := counts[key]
			n[i]++
			counts[key] = n
		}
	}
	delete(counts, "")
	var added, addedStay, removed, removedStay bool
	for _, n := range counts {
		added, addedStay = added || n[1] > n[0], addedStay || n[1] > n[0] && n[2] > n[0]
		removed, removedStay = removed || n[1] < n[0], removedStay || n[1] < n[0] && n[2] < n[0]
	}
	return added && !addedStay || !added && removed && !removedStay
}

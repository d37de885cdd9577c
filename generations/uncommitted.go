package generations

import (
	"bytes"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
)

// Uncommitted lists the paths that hold work which the person has not committed. One that ends in a
// slash is an untracked repository.
func (b Branch) Uncommitted(git *event.Git) []string {
	if git == nil || git.Uncommitted == "" || !b.ws.HasRepo() {
		return nil
	}
	return b.ws.indexes().List(git.Uncommitted)
}

// NoteUncommitted brings a state's list up to date after the person has had the workspace. What they have
// not edited is not added to it, since that is the agent's, unless the repository is new to furrow.
func (b Branch) NoteUncommitted(git, earlier *event.Git, edited []string) (_ *event.Git, err error) {
	if git == nil || !b.ws.HasRepo() {
		return git, nil
	}
	whole := earlier == nil || earlier.Goal == ""
	isTheirs := setOf(edited)
	if !whole {
		moved, _ := b.ws.Repo.Changed(earlier.Commit, git.Commit) // a lost commit gives none
		if edited = slices.Concat(edited, moved); !git.Behind {   // or the branch has merely failed to move
			isTheirs = setOf(edited)
		}
	}
	var paths []string
	if whole || len(edited) > 0 {
		if paths, err = b.ws.Repo.Uncommitted(git, b.ws.indexes()); err != nil {
			return nil, err
		}
		paths = append(paths, b.ws.Repo.UncommittedInside(paths)...)
	}
	isEdited := setOf(edited)
	for _, path := range paths { // an untracked repository is theirs if they have edited a file in it
		if strings.HasSuffix(path, "/") {
			isTheirs[path] = slices.ContainsFunc(edited, func(file string) bool { return strings.HasPrefix(file, path) })
		}
	}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return !whole && !isTheirs[path] || b.ws.IsNote(path) || !b.ws.saves(strings.TrimSuffix(path, "/"))
	})
	// The rest stay on the list even if they are not in the files now: a launch may have wiped them.
	paths = append(paths, slices.DeleteFunc(b.Uncommitted(earlier), func(path string) bool { return isEdited[path] })...)
	next := *git
	next.Uncommitted, err = b.ws.indexes().SaveList(slices.Compact(slices.Sorted(slices.Values(paths))))
	return &next, err
}

// nowCommitted takes paths off a state's list.
func (b Branch) nowCommitted(git *event.Git, paths []string) (_ *event.Git, err error) {
	next, gone := *git, setOf(paths)
	next.Uncommitted, err = b.ws.indexes().SaveList(slices.DeleteFunc(b.Uncommitted(git), func(path string) bool { return gone[path] }))
	return &next, err
}

// loses reports whether a change leaves nothing of what the person had done to the committed base.
func (b Branch) loses(c snapshot.Change, base []byte) (bool, error) {
	theirs, now, ok, err := b.ws.contents(c)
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

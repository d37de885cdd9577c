package generations

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
)

// A Guardian puts back the person's uncommitted work and logs, after a launch has wiped them.
type Guardian struct{ ws *Workspace }

// Unwipe puts back the uncommitted work that a launch has wiped out, as git checkout, reset --hard, stash
// and clean do. What the launch went on to write in such a file stays too. It also puts back the files
// that git sparse-checkout has taken away. It is safe to repeat.
func (gd Guardian) Unwipe(git *event.Git, work Work) (changed bool, err error) {
	if git == nil || !gd.ws.HasRepo() {
		return false, nil
	}
	uncommitted, good := gd.ws.Branch.Uncommitted(git), work.rules.Saved[0]
	touched := only(work.Changes, among(uncommitted))
	isOwn := func(path string) bool {
		return !strings.HasSuffix(path, "/") && gitrepo.NestedIn(gd.ws.Root, path) == ""
	}
	isTouched := setOf(snapshot.Paths(touched))
	if git.Commit == "" && slices.ContainsFunc(uncommitted, func(path string) bool { return !isTouched[path] && isOwn(path) }) {
		return false, nil // before the first commit every file is on the list, and the agent must be able to delete one
	}
	var back []snapshot.Change
	for _, held := range gd.byHolder(git, touched) {
		changes, err := gd.wiped(held, work)
		if err != nil {
			return false, err
		}
		back = append(back, changes...)
	}
	repos := deletedRepos(uncommitted, work)
	var events []event.Body
	if paths := slices.Concat(repos, snapshot.Paths(back)); len(paths) > 0 {
		events = append(events, event.Unwiped{Paths: event.Few(paths), Count: len(paths)})
	}
	narrowed, err := gd.narrowed(only(work.Changes, not(among(snapshot.Paths(back)))))
	if len(narrowed) > 0 {
		events = append(events, event.Notice{Warning: true, Text: "the step changed the sparse checkout (git sparse-checkout list shows how); " +
			"what that took away is put back, and stays on the branch: " + text.List(event.Few(narrowed), len(narrowed))})
	}
	if err != nil || len(events) == 0 {
		return false, err
	}
	if err := gd.ws.record(events...); err != nil {
		return false, err
	}
	work.rules.expected = &work.scan.Tree
	return true, gd.ws.restore(work, work.scan.Tree.Apply(back).Graft(good, slices.Concat(repos, narrowed)...))
}

// narrowed lists those of some changes that are only a sparse checkout's doing.
func (gd Guardian) narrowed(changes []snapshot.Change) ([]string, error) {
	deleted := only(changes, func(c snapshot.Change) bool { return c.New == nil })
	if len(deleted) == 0 {
		return nil, nil
	}
	leftOut, err := gd.ws.Repo.LeftOut()
	return snapshot.Paths(only(deleted, among(leftOut))), err
}

// deletedRepos lists the person's untracked repositories that some work has deleted whole, and not just moved.
func deletedRepos(uncommitted []string, work Work) (dirs []string) {
	for _, path := range uncommitted {
		dir, isRepo := strings.CutSuffix(path, "/")
		if !isRepo || !work.rules.Saved[0].HasDir(dir) || work.scan.Tree.HasDir(dir) {
			continue
		}
		files := only(work.Changes, func(c snapshot.Change) bool { return strings.HasPrefix(c.Path, path) && c.Old != nil && c.Old.Size > 0 })
		if len(files) == 0 || slices.ContainsFunc(files, not(renamed(work.Changes))) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// held is some changes to the files of one repository.
type held struct {
	gitrepo.Holder
	changes []snapshot.Change
}

// own returns a change's path as the repository knows it.
func (h held) own(c snapshot.Change) string { return c.Path[len(h.Dir):] }

func (h held) paths() (paths []string) {
	for _, c := range h.changes {
		paths = append(paths, h.own(c))
	}
	return paths
}

func (gd Guardian) byHolder(git *event.Git, changes []snapshot.Change) (groups []held) {
	holders := map[string]gitrepo.Holder{} // by directory
	for _, c := range changes {
		h, known := holders[filepath.Dir(c.Path)]
		if !known {
			h = gd.ws.Repo.HolderOf(git, c.Path)
			holders[filepath.Dir(c.Path)] = h
		}
		i := slices.IndexFunc(groups, func(g held) bool { return g.Dir == h.Dir })
		if i < 0 {
			i, groups = len(groups), append(groups, held{Holder: h})
		}
		groups[i].changes = append(groups[i].changes, c)
	}
	return groups
}

// wiped returns the changes that put back what some work has wiped of the person's in one repository.
func (gd Guardian) wiped(h held, work Work) (back []snapshot.Change, err error) {
	movesHead := func(c snapshot.Change) bool {
		name, inside := strings.CutPrefix(c.Path, h.Dir+".git/")
		return inside && (name == "HEAD" || strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "reftable/"))
	}
	if h.Dir != "" && slices.ContainsFunc(snapshot.DiffAll(work.rules.Saved[0], work.scan.Tree), movesHead) {
		return nil, nil // what it has committed now may be the agent's work
	}
	edited, err := h.Edited(h.State.Commit, h.paths())
	if err != nil {
		return nil, err
	}
	staged, err := h.Staged(h.State, h.paths(), gd.ws.indexes())
	if err != nil {
		return nil, err
	}
	isEdited, isRenamed := setOf(edited), renamed(work.Changes)
	for _, c := range h.changes {
		path, file := h.own(c), c.New
		switch content, isStaged := staged[path]; {
		case !isEdited[path] && !isRenamed(c):
			file = c.Old
		case !isEdited[path] || c.New == nil:
		case isStaged: // git checkout -- writes this, and git reset --hard the commit's
			if file, err = gd.mend(h, c, "", content); err != nil || file != c.New {
				break
			}
			fallthrough
		default:
			file, err = gd.mend(h, c, h.State.Commit, h.Content(h.State.Commit, path))
		}
		if err != nil {
			return nil, err
		}
		if !snapshot.Same(file, c.New) {
			back = append(back, snapshot.Change{Path: c.Path, New: file})
		}
	}
	return back, nil
}

// mend returns a change's file with the person's work in it again, if git has checked base out over that.
// base comes from a commit or, for "", from the index.
func (gd Guardian) mend(h held, c snapshot.Change, from string, base []byte) (*snapshot.File, error) {
	if lost, err := gd.ws.Branch.loses(c, base); err != nil || !lost || !h.CheckedOutAgain(h.State, from, h.own(c), gd.ws.indexes()) {
		return c.New, err
	}
	merged, err := gd.ws.Branch.merge(c, base, true)
	return cmp.Or(merged, c.Old), err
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

// Overwritten lists the files in which some work leaves nothing of what the person had not committed, or
// of what they had not staged.
func (gd Guardian) Overwritten(git *event.Git, work Work) (paths []string, err error) {
	for _, h := range gd.byHolder(git, only(only(work.Changes, among(gd.ws.Branch.Uncommitted(git))), not(renamed(work.Changes)))) {
		staged, err := h.Staged(h.State, h.paths(), gd.ws.indexes())
		if err != nil {
			return nil, err
		}
		for _, c := range h.changes {
			lost, err := gd.ws.Branch.loses(c, h.Content(h.State.Commit, h.own(c)))
			if content, isStaged := staged[h.own(c)]; isStaged && !lost && err == nil {
				lost, err = gd.ws.Branch.loses(c, content)
			}
			if err != nil {
				return nil, err
			}
			if lost {
				paths = append(paths, c.Path)
			}
		}
	}
	return paths, nil
}

// SaveStaged saves what only the index has of the files that some work changes, since committing that
// work replaces it. It lists those files, and returns the last good state's snapshot with them as staged.
func (gd Guardian) SaveStaged(good event.Good, work Work) (paths []string, id string, err error) {
	if good.Git == nil || !gd.ws.HasRepo() || !gd.ws.site.Config.Loop.Commit {
		return nil, "", nil
	}
	staged, err := gd.ws.Repo.Staged(good.Git, snapshot.Paths(work.Changes), gd.ws.indexes())
	if err != nil {
		return nil, "", err
	}
	var changes []snapshot.Change
	for _, c := range only(work.Changes, func(c snapshot.Change) bool { return len(staged[c.Path]) > 0 }) {
		file, err := gd.ws.Branch.put(staged[c.Path], c.Old, c.New)
		if err != nil {
			return nil, "", err
		}
		change := snapshot.Change{Path: c.Path, Old: c.Old, New: file}
		theirs, _, _, err := gd.ws.contents(change)
		if err != nil {
			return nil, "", err
		}
		if !snapshot.Same(file, c.Old) && hasMore(staged[c.Path], theirs, gd.ws.Repo.Content(good.Git.Commit, c.Path)) {
			changes = append(changes, change)
		}
	}
	if len(changes) > 0 {
		id, err = gd.ws.site.Store.Save(work.rules.Saved[0].Apply(changes), "", good.Snapshot, "with what the person had staged")
	}
	return snapshot.Paths(changes), id, err
}

// hasMore reports whether some content has a line that none of the others has.
func hasMore(content []byte, others ...[]byte) bool {
	known := map[string]bool{"": true}
	for line := range bytes.Lines(bytes.Join(others, []byte("\n"))) {
		known[string(bytes.TrimSpace(line))] = true
	}
	return slices.ContainsFunc(slices.Collect(bytes.Lines(content)), func(line []byte) bool { return !known[string(bytes.TrimSpace(line))] })
}

package generations

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
)

// A watch is what furrow last knew of the refs.
type watch struct {
	on      bool       // there has been a Look
	git     *event.Git // what they should be; nil while they are the person's to move
	stamp   string     // when they were last found so
	person  string     // the person's last move
	detours []string   // their moves that have interrupted something since the last launch
}

// mostDetours bounds how often checks are begun again, in case it is one of them that moves HEAD.
const mostDetours = 3

// Look says what has become of a recorded state's refs. It runs no command if they have not moved since
// they were last found as recorded.
func (b Branch) Look(git *event.Git, unsettled bool) (m gitrepo.Moves, err error) {
	if !b.ws.HasRepo() {
		git = nil
	}
	earlier := b.ws.watch
	if b.ws.expect(git); git == nil {
		return m, nil
	}
	if earlier.git != nil && !git.Moved(earlier.git) && earlier.stamp == b.ws.watch.stamp {
		return gitrepo.Moves{Branch: git.Branch, Theirs: git.Commit}, nil
	}
	m, err = b.ws.Repo.Look(git, unsettled)
	if err != nil || m.Lost || m.ByPerson(git) {
		b.ws.watch.git = nil
	} else if m.Branch != git.Branch || m.Head != git.Commit {
		b.ws.watch.stamp = ""
	}
	return m, err
}

func (w *Workspace) expect(git *event.Git) {
	w.watch = watch{on: true, git: git, detours: w.watch.detours}
	if w.HasRepo() {
		w.watch.person = w.lastByPerson()
	}
	if git != nil {
		w.watch.stamp = w.Repo.RefStamp(git.Branch)
	}
}

// lastByPerson reads HEAD's log, which grows with every step, only if that has changed.
func (w *Workspace) lastByPerson() string {
	if stamp := w.Repo.RefStamp(""); stamp != w.headLog.stamp {
		w.headLog.stamp = stamp
		w.headLog.last, _ = w.Repo.LastByPerson()
	}
	return w.headLog.last
}

// Steady returns gitrepo.ErrMoved if the person has moved HEAD since the last Look. The files may then be
// another branch's, or have been for a while, so they must be neither judged nor changed.
func (w *Workspace) Steady() error {
	if !w.watch.on || !w.HasRepo() {
		return nil
	}
	if err := w.AwaitGit(); err != nil {
		return err
	}
	git, move := w.watch.git, w.lastByPerson()
	// Past the bound, only a comparison with the recorded state counts, if there is one.
	if move != w.watch.person && (git == nil || len(w.watch.detours) < mostDetours || slices.Contains(w.watch.detours, move)) {
		w.watch.detours = slices.Compact(append(w.watch.detours, move))
		return gitrepo.ErrMoved
	}
	if git == nil || w.watch.stamp == w.Repo.RefStamp(git.Branch) {
		return nil
	}
	m, err := w.Repo.Look(git, true)
	if err == nil && m.ByPerson(git) {
		return gitrepo.ErrMoved
	}
	return nil // a repository that cannot be read is no reason to leave the files wrong
}

// AwaitGit returns gitrepo.ErrInUse while the person is in the middle of something with git.
func (w *Workspace) AwaitGit() error {
	if w.personIsMerging() {
		return gitrepo.ErrMerging
	}
	return w.Repo.AwaitIndex()
}

func (w *Workspace) personIsMerging() bool { return w.Shared && w.Begun && w.Repo.PersonIsMerging() }

// Switched returns a function that reports whether the person has switched branch since, and that is
// safe to call beside a launch.
func (b Branch) Switched() func() bool {
	if b.ws.watch.detours = nil; !b.ws.HasRepo() {
		return func() bool { return false }
	}
	if b.ws.Shared && b.ws.watch.git != nil {
		b.ws.Repo.ForgetOrigHead(b.ws.watch.git.Commit)
	}
	repo, before, stamp := *b.ws.Repo, b.ws.watch.person, ""
	return func() bool {
		if now := repo.RefStamp(""); now != stamp {
			stamp = now
			move, switched := repo.LastByPerson()
			return switched && move != before
		}
		return false
	}
}

// Follow returns the last good state with what the person has changed by committing or switching branch,
// and lists the paths. The agent's work stays in the workspace beside it.
func (b Branch) Follow(good event.Good, m gitrepo.Moves, unsettled bool, goal Goal) (next event.Good, paths []string, err error) {
	git, from, to := *good.Git, good.Git.Commit, m.Theirs
	switch {
	case m.Away:
		to, err = m.Head, b.ws.Repo.Leave(good.Git, m)
	case unsettled && git.Parent != "" && !b.ws.Repo.Holds(to, from): // they were quicker than the step's commit
		from, git.Behind = git.Parent, true
	}
	if err == nil {
		paths, err = b.ws.Repo.Changed(from, to)
	}
	if err != nil {
		return good, nil, err
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !b.ws.saves(path) })
	if good, err = b.takeFrom(good, to, paths); err != nil {
		return good, nil, err
	}
	if m.Away || m.Head == to && !m.Strayed {
		good.Git, err = b.adoptRefs(&git, goal)
	} else { // the agent has gone on from there
		good.Git, err = b.ws.Repo.Rebase(&git, to, b.ws.indexes())
	}
	return good, paths, err
}

// takeFrom returns a last good state in which some paths are as in a commit.
func (b Branch) takeFrom(good event.Good, commit string, paths []string) (event.Good, error) {
	r, err := b.ws.personsRules(good)
	if err != nil || len(paths) == 0 {
		return good, err
	}
	now, err := b.ws.capture(r, good.Snapshot, "after the person's move")
	if err != nil {
		return good, err
	}
	edited, err := b.ws.Repo.Edited(commit, paths)
	if err != nil {
		return good, err
	}
	before, isEdited, isUncommitted := r.Saved[0], among(edited), among(b.Uncommitted(good.Git))
	changes := make([]snapshot.Change, len(paths))
	for i, path := range paths {
		c := snapshot.Change{Path: path, Old: before.File(path), New: now.scan.Tree.File(path)}
		if partly := isUncommitted(c) && snapshot.Same(c.Old, c.New); isEdited(c) && !partly { // the rest of such a file is theirs too
			if c.New, err = b.put(b.ws.Repo.Content(commit, path), c.New, c.Old); err != nil {
				return good, err
			}
		}
		changes[i] = c
	}
	good.Tree = snapshot.Fingerprint(good.Tree, only(changes, func(c snapshot.Change) bool { return !b.ws.IsNote(c.Path) }))
	good.Snapshot, err = b.ws.site.Store.Save(before.Apply(changes), "", good.Snapshot, "the last good state, with the person's commits")
	return good, err
}

// put stores content, which is nil for no file, with the mode of the first of some files that there is.
func (b Branch) put(content []byte, like ...*snapshot.File) (*snapshot.File, error) {
	if content == nil {
		return nil, nil
	}
	return b.ws.site.Store.Put(content, cmp.Or(cmp.Or(like...), &snapshot.File{Mode: fs.FileMode(0o644)}).Mode)
}

// WithStashed returns a snapshot with the files that have been stashed on the good state's branch since a
// moment. They are the agent's work, however they come back.
func (b Branch) WithStashed(id string, good event.Good, since time.Time) (string, error) {
	stashed := b.ws.Repo.Stashed(good.Git.Branch, since)
	tree, err1 := b.ws.site.Store.Load(id)
	before, err2 := b.ws.site.Store.Load(good.Snapshot)
	if err := errors.Join(err1, err2); err != nil {
		return "", err
	}
	for path, commit := range stashed {
		if !b.ws.saves(path) {
			continue
		}
		file, err := b.put(b.ws.Repo.Content(commit, path), before.File(path))
		if err != nil {
			return "", err
		}
		tree = tree.Apply([]snapshot.Change{{Path: path, New: file}})
	}
	return b.ws.site.Store.Save(tree, "", id, "with what the person stashed")
}

// Absorb returns a state whose branch keeps commits that are not known to be the agent's, but whose
// files are still to be judged. If those are rolled back, a later commit takes them out again.
func (b Branch) Absorb(git *event.Git, m gitrepo.Moves) (next *event.Git, err error) {
	if m.Lost {
		next, err = b.ws.Repo.Recover(git, m, b.ws.indexes())
	} else {
		next, err = b.ws.Repo.Rebase(git, m.Theirs, b.ws.indexes())
	}
	if err != nil {
		return nil, err
	}
	next.Behind, next.Gone = true, false
	committed, _ := b.ws.Repo.Changed(git.Commit, next.Commit) // there is no list for a commit that is lost
	if m.Lost {
		committed, next.Absorbed = nil, event.Span{}
	} else {
		next.Absorbed = event.Span{From: cmp.Or(git.Absorbed.From, git.Commit), To: next.Commit}
	}
	return b.nowCommitted(next, committed)
}

// mostFollowers bounds the agent's branches that are kept up to date.
const mostFollowers = 8

// Followers returns the state with the branches that the agent has made for itself, and lists the new ones.
func (b Branch) Followers(git *event.Git) (next *event.Git, made []string, err error) {
	made, err = b.ws.Repo.NewBranches(append([]string{git.Branch, git.Start}, git.Followers...))
	next = new(*git)
	next.Followers = slices.Concat(git.Followers, made)
	next.Followers = next.Followers[max(0, len(next.Followers)-mostFollowers):]
	return next, made, err
}

// Untangle takes out of the workspace what the agent's switch to another commit brought in, and keeps
// what the agent did there. It lists the files in which the two clash, which are as in the last good
// state again. It is safe to repeat.
func (b Branch) Untangle(good event.Good, base string) (clashes []string, err error) {
	paths, err := b.ws.Repo.Changed(good.Git.Commit, base)
	paths = slices.DeleteFunc(paths, func(path string) bool { return !b.ws.saves(path) })
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	r, err := b.ws.stepRules(good)
	if err != nil {
		return nil, err
	}
	r.Saved = append(r.Saved, snapshot.Outline(paths))
	now, err1 := b.ws.capture(r, good.Snapshot, "on another branch")
	edited, err2 := b.ws.Repo.Edited(base, paths)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	isEdited := among(edited)
	changes := only(now.Changes, among(paths))
	for i, c := range changes {
		if changes[i].New = c.Old; !isEdited(c) {
			continue
		}
		merged, err := b.merge(c, b.ws.Repo.Content(base, c.Path), false)
		if err != nil {
			return nil, fmt.Errorf("merge %s: %w", c.Path, err)
		}
		if changes[i].New = cmp.Or(merged, c.Old); merged == nil {
			clashes = append(clashes, c.Path)
		}
	}
	now.rules.expected = &now.scan.Tree
	return clashes, b.ws.restore(now, now.scan.Tree.Apply(changes))
}

// largestMerged is the size past which a file's lines are not looked at.
const largestMerged = 8 << 20

// contents reads both sides of a change, unless one is not a file of modest size.
func (w *Workspace) contents(c snapshot.Change) (before, after []byte, ok bool, err error) {
	if c.Old == nil || c.New == nil || !(c.Old.Mode | c.New.Mode).IsRegular() || max(c.Old.Size, c.New.Size) > largestMerged {
		return nil, nil, false, nil
	}
	err = w.site.Store.EachChange([]snapshot.Change{c}, largestMerged, func(_ snapshot.Change, old, now []byte) {
		before, after = slices.Clone(old), slices.Clone(now)
	})
	return before, after, err == nil, err
}

// merge returns a file that has what both sides of a change have done to base, or nil if they clash.
func (b Branch) merge(c snapshot.Change, base []byte, union bool) (*snapshot.File, error) {
	before, after, ok, err := b.ws.contents(c)
	if !ok {
		return nil, err
	}
	merged, clean, err := b.ws.Repo.Merge(before, base, after, union)
	if !clean {
		return nil, err
	}
	return b.put(append([]byte{}, merged...), c.New)
}

// committedSince lists the paths that differ between a state's commit and HEAD, as far as git can tell.
func (w *Workspace) committedSince(git *event.Git) (paths []string) {
	if git != nil && w.HasRepo() {
		head, _ := w.Repo.Resolve("HEAD")
		paths, _ = w.Repo.Changed(git.Commit, head)
	}
	return paths
}

// SwitchedSince reports whether HEAD has been pointed at another branch since a moment.
func (b Branch) SwitchedSince(moment time.Time) bool {
	info, err := os.Stat(filepath.Join(b.ws.GitDir, "HEAD"))
	return err == nil && info.ModTime().After(moment)
}

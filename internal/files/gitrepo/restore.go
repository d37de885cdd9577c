package gitrepo

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/record/event"
)

// undoneRef has, in its reflog, the commits that furrow has taken off branches.
const undoneRef = "refs/furrow/undone/latest"

// Restore undoes what the agent has done to a recorded state, and brings the branch forward to its
// commit. If the person has switched branch or moved this one, it returns ErrMoved. If the agent had
// moved the start branch, startWas is where to.
func (r *Repo) Restore(g *event.Git, indexes Indexes) (startWas string, err error) {
	if err := r.clearLocks(g); err != nil {
		return "", err
	}
	m, err := r.Look(g, true)
	switch {
	case err != nil:
		return "", err
	case m.Lost:
		return "", fmt.Errorf("the commit %s is no longer in the repository", g.Commit)
	case m.ByPerson(g):
		return "", ErrMoved
	}
	if err := r.enforce(g, m, indexes); err != nil {
		return "", err
	}
	startWas, err = r.restoreOthers(g, m)
	return startWas, errors.Join(err, r.restoreModules(g, indexes))
}

// Leave is as much of Restore as can be done once the person has taken HEAD elsewhere: it puts the
// recorded branch in order, if that is still there.
func (r *Repo) Leave(g *event.Git, m Moves) error {
	if tip := m.tips[g.Branch]; tip != "" && tip != m.Theirs && !r.checkedOut(g.Branch) {
		return r.move(g.Branch, tip, m.Theirs, g.Parent)
	}
	return nil
}

// Swap puts the branch, HEAD and the index in a recorded state for a moment, or back again, whoever
// has moved them.
func (r *Repo) Swap(g *event.Git, indexes Indexes) error {
	if err := r.clearLocks(g); err != nil {
		return err
	}
	m, err := r.locate(g)
	if err != nil {
		return err
	}
	return r.enforce(g, m, indexes)
}

// enforce returns ErrMoved if the refs are no longer as m found them.
func (r *Repo) enforce(g *event.Git, m Moves, indexes Indexes) error {
	unlock, err := r.lockIndex(g)
	if err != nil {
		return err
	}
	defer unlock()
	if r.RefStamp(g.Branch) != m.stamp {
		return ErrMoved
	}
	if err := r.restoreIndex(g, indexes); err != nil {
		return err
	}
	if m.Branch == g.Branch { // the person's git fails while the lock is held, and a branch can move safely without it
		unlock()
	}
	if g.Branch != "" {
		err = r.move(g.Branch, m.tips[g.Branch], g.Commit, g.Parent)
	}
	if err != nil && r.RefStamp(g.Branch) != m.stamp {
		return ErrMoved
	} else if err != nil {
		return err
	}
	return r.returnHead(g, m)
}

func (r *Repo) restoreIndex(g *event.Git, indexes Indexes) error {
	for _, name := range append(unfinished(), "MERGE_MSG", "MERGE_MODE", "REBASE_HEAD", "AUTO_MERGE", "logs/CHERRY_PICK_HEAD", "logs/REVERT_HEAD") {
		_ = os.RemoveAll(filepath.Join(r.GitDir, name))
	}
	return indexes.load(g.Index, filepath.Join(r.GitDir, "index"))
}

func (r *Repo) returnHead(g *event.Git, m Moves) (err error) {
	if m.Branch == g.Branch && (g.Branch != "" || m.Head == g.Commit) {
		return nil
	}
	if m.Branch == "" {
		if err := r.keepUndone(m.Head, g.Commit); err != nil {
			return err
		}
	}
	if g.Branch == "" {
		_, err = r.git(nil, "update-ref", "--no-deref", "-m", ownMessage, "HEAD", g.Commit)
	} else {
		_, err = r.git(nil, "symbolic-ref", "-m", ownMessage, "HEAD", g.Branch)
	}
	return err
}

// restoreOthers takes the agent's commits off the start branch and off the one that it strayed to, and
// brings the agent's own branches to the recorded commit, so that switching to one changes no file.
func (r *Repo) restoreOthers(g *event.Git, m Moves) (startWas string, err error) {
	if g.Start != "" && g.Branch != "" {
		moved, err := r.undoAgent(g.Start, m.tips[g.Start], g.StartCommit)
		if err != nil {
			return "", err
		}
		if moved {
			startWas = m.tips[g.Start]
		}
	}
	if m.Strayed && m.Branch != "" && m.arrived != "" && m.Branch != g.Start && !slices.Contains(g.Followers, m.Branch) {
		_, err = r.undoAgent(m.Branch, m.Head, m.arrived)
	}
	for _, branch := range g.Followers {
		if tip := m.tips[branch]; err == nil && tip != "" && tip != g.Commit && g.Commit != "" {
			var own bool
			if own, err = r.agentsOwn(branch); own && !r.checkedOut(branch) {
				err = r.move(branch, tip, g.Commit, g.Parent)
			}
		}
	}
	return startWas, err
}

func (r *Repo) undoAgent(branch, now, recorded string) (moved bool, err error) {
	if now == recorded {
		return false, nil
	}
	entries, err := r.reflog(branch)
	to := beforeAgent(entries, now, recorded).to
	if err != nil || to == now || r.checkedOut(branch) {
		return false, err
	}
	return true, r.move(branch, now, to, "")
}

// checkedOut reports whether some work tree is on a branch, which moving it would upset.
func (r *Repo) checkedOut(branch string) bool {
	worktrees, err := r.git(nil, "worktree", "list", "--porcelain")
	return err != nil || slices.Contains(strings.Split(worktrees, "\n"), "branch "+branch)
}

// move points a ref at a commit, or deletes it for "", unless someone else moves it first. parent is
// a commit that is known to be behind to.
func (r *Repo) move(ref, from, to, parent string) (err error) {
	if from == to {
		return nil
	}
	if from != parent {
		if err := r.keepUndone(from, to); err != nil {
			return err
		}
	}
	if to == "" {
		_, err = r.git(nil, "update-ref", "--no-deref", "-d", ref, from)
	} else {
		_, err = r.git(nil, "update-ref", "--no-deref", "-m", ownMessage, ref, to, from)
	}
	if err == nil {
		r.memo.moved(ref, to)
	}
	return err
}

// keepUndone keeps a commit that a ref is about to leave behind.
func (r *Repo) keepUndone(from, to string) error {
	if from == "" {
		return nil
	}
	if base, _ := r.ask(nil, "merge-base", from, cmp.Or(to, from)); base == from && to != "" {
		return nil
	}
	_, err := r.git(nil, "update-ref", "--create-reflog", "-m", "undone", undoneRef, from)
	return err
}

// Rebase returns a state whose branch is at another commit, with an index to match.
func (r *Repo) Rebase(g *event.Git, commit string, indexes Indexes) (*event.Git, error) {
	scratch, done := r.scratch()
	defer done()
	next, index := *g, scratch.Env.Get("GIT_INDEX_FILE")
	next.Commit, next.Parent = commit, ""
	_ = indexes.load(g.Index, index) // for what it knows of the files, and of a sparse checkout
	_, err := scratch.git(nil, "read-tree", "--reset", "-i", commit)
	if err != nil {
		_, err = scratch.git(nil, "read-tree", cmp.Or(commit, "--empty"))
	}
	if err == nil {
		next.Index, err = indexes.save(index)
	}
	return &next, err
}

// Recover is Rebase for a state whose commit has been pruned, or whose repository has been made anew.
// It starts again from what is left of the branch, or else from HEAD.
func (r *Repo) Recover(g *event.Git, m Moves, indexes Indexes) (*event.Git, error) {
	next, err := r.Rebase(g, cmp.Or(m.tips[g.Branch], m.Head), indexes)
	if err != nil {
		return nil, err
	}
	if known, _ := r.Resolve(g.StartCommit); known == "" {
		if m.Branch != g.Branch && g.Start != "" {
			next.Start = m.Branch
		}
		if next.StartCommit, err = r.Resolve(next.Start); err != nil {
			return nil, err
		}
	}
	next.Modules, next.Followers = nil, nil
	return next, nil
}

package gitrepo

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/event"
)

// unfinished lists what git keeps in its directory while a merge, rebase or the like is under way.
func unfinished() []string {
	return []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply", "sequencer", "BISECT_START", "BISECT_LOG"}
}

// CheckSettled refuses a repository that the person has left in the middle of something, which a
// rollback would end.
func (r *Repo) CheckSettled() error {
	for _, name := range unfinished() {
		if disk.Exists(filepath.Join(r.GitDir, name)) {
			return fmt.Errorf("a merge, rebase or the like is under way in %s: finish or abort it first (git status says how)", r.Root)
		}
	}
	return nil
}

// Capture returns an earlier state with HEAD, the index, the start branch and the submodules as they are now.
func (r *Repo) Capture(earlier *event.Git, indexes Indexes) (*event.Git, error) {
	g := *earlier
	g.Parent, g.Gone = "", false
	var errs [4]error
	g.Branch, g.Commit, errs[0] = r.head()
	g.Index, errs[1] = indexes.save(filepath.Join(r.GitDir, "index"))
	g.StartCommit, errs[2] = r.Resolve(g.Start)
	g.Modules, errs[3] = r.Modules(earlier.Modules, indexes)
	return &g, errors.Join(errs[:]...)
}

// Branch returns the state in which HEAD is on a new branch furrow/NAME at the same commit. If the
// name is taken it gets a number. Nothing moves until that state is given to Enter.
func (r *Repo) Branch(g *event.Git, name string) (*event.Git, error) {
	taken, err := r.git(nil, "for-each-ref", "--format=%(refname)", strings.TrimSuffix(event.OwnPrefix, "/"))
	if err != nil {
		return nil, err
	}
	names := strings.Split(taken, "\n")
	if slices.Contains(names, strings.TrimSuffix(event.OwnPrefix, "/")) {
		return nil, errors.New("a branch called furrow leaves no room for furrow/...: rename it, or set commit = false under [loop]")
	}
	own := *g
	own.Branch, own.Start, own.StartCommit, own.Followers, own.Nested = event.OwnPrefix+name, g.Branch, g.Commit, nil, nil
	for n := 2; slices.Contains(names, own.Branch); n++ {
		own.Branch = event.OwnPrefix + name + "-" + strconv.Itoa(n)
	}
	return &own, nil
}

// Enter makes the branch of a state from Branch and moves HEAD to it, which changes no file. It does
// nothing if the branch exists, or HEAD is not where that state started from.
func (r *Repo) Enter(g *event.Git) error {
	m, err := r.locate(g)
	if err != nil || m.Branch != g.Start || m.Head != g.Commit || m.tips[g.Branch] != "" {
		return err
	}
	unlock, err := r.lockIndex(g)
	if err != nil {
		return err
	}
	defer unlock()
	if r.RefStamp(g.Branch) != m.stamp {
		return ErrMoved
	}
	if err := r.move(g.Branch, "", g.Commit, ""); err != nil {
		return err
	}
	return r.returnHead(g, m)
}

package gitrepo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
)

// AddWorktree checks a commit out in dir, on no branch. Whatever a killed attempt has left there goes first.
func (r *Repo) AddWorktree(dir, commit string) error {
	if err := r.RemoveWorktree(dir); err != nil {
		return err
	}
	_, err := r.git(nil, "worktree", "add", "--quiet", "--force", "--force", "--detach", "--", dir, commit)
	return err
}

// RemoveWorktree deletes a worktree, and git's record of it. Unlike git worktree prune, it leaves the
// records of the person's own alone.
func (r *Repo) RemoveWorktree(dir string) error {
	err := disk.RemoveAll(dir)
	for admin, root := range r.linked() {
		if root == dir {
			err = errors.Join(err, disk.RemoveAll(admin))
		}
	}
	return err
}

// DropWorktree deletes a loop's worktree, which may be gone already, and what git and furrow note of it. Its branch stays.
func DropWorktree(w home.Worktree, env proc.Env) error {
	if checkout, _ := Find(w.Checkout, env); checkout != nil {
		if err := checkout.RemoveWorktree(w.Root); err != nil {
			return err
		}
	}
	return w.Forget()
}

// linked maps the git directory of each linked worktree to its root.
func (r *Repo) linked() map[string]string {
	roots := map[string]string{}
	entries, _ := os.ReadDir(filepath.Join(r.CommonDir, "worktrees"))
	for _, entry := range entries {
		admin := filepath.Join(r.CommonDir, "worktrees", entry.Name())
		if pointer, err := disk.ReadNoLink(filepath.Join(admin, "gitdir"), 8192); err == nil {
			if roots[admin] = filepath.Dir(strings.TrimSpace(string(pointer))); !filepath.IsAbs(roots[admin]) {
				roots[admin] = filepath.Join(admin, roots[admin])
			}
		}
	}
	return roots
}

// Trees lists the roots of all the repository's working trees. It runs no command.
func (r *Repo) Trees() (roots []string) {
	if filepath.Base(r.CommonDir) == ".git" {
		roots = append(roots, filepath.Dir(r.CommonDir))
	}
	for _, root := range r.linked() {
		roots = append(roots, root)
	}
	return roots
}

// Head returns the branch that HEAD is on, as a full ref name or "", and its commit.
func (r *Repo) Head() (branch, commit string, err error) { return r.head() }

// CheckNewBranch says why a branch of this name cannot be made, if it cannot.
func (r *Repo) CheckNewBranch(name string) error {
	if valid, err := r.git(nil, "check-ref-format", "--branch", name); err != nil || valid != name {
		return fmt.Errorf("git does not allow %q as a branch's name: choose another, such as csv-export", name)
	}
	branches, err := r.git(nil, "for-each-ref", "--format=%(refname)", "refs/heads/")
	for ref := range strings.SplitSeq(branches, "\n") {
		switch other := event.ShortBranch(ref); {
		case other == name:
			return fmt.Errorf("the branch %s exists already: choose another name", name)
		case strings.HasPrefix(other, name+"/") || strings.HasPrefix(name, other+"/"):
			return fmt.Errorf("the branch %s leaves no room for one called %s: choose another name", other, name)
		}
	}
	return err
}

// NamedBranch is Branch for a name that the person chose.
func (r *Repo) NamedBranch(g *event.Git, name string) (*event.Git, error) {
	own := *g
	own.Branch, own.Start, own.StartCommit, own.Followers, own.Nested = "refs/heads/"+name, g.Branch, g.Commit, nil, nil
	own.Named = own.Branch
	return &own, r.CheckNewBranch(name)
}

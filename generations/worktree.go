package generations

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
)

// A Worktree is where one loop works while the person keeps their checkout. It is locked until Close.
type Worktree struct {
	home.Worktree
	checkout *gitrepo.Repo
	lock     *os.File
}

// OpenWorktree finds the worktree that the same goal, plan and branch have had, or makes one at HEAD. With
// hasGoal false, nothing says what to work on, and the only worktree that there is will do.
func OpenWorktree(dir string, env proc.Env, want home.Worktree, hasGoal bool) (w *Worktree, err error) {
	repo, err := gitrepo.Find(dir, env)
	if err != nil || repo == nil {
		return nil, cmp.Or(err, fmt.Errorf("--worktree needs a git repository, and %s is in none: use furrow run, which works on a copy", dir))
	}
	if own, ok := home.WorktreeAt(repo.Root); ok { // the command was typed in one
		want, dir = own, own.Origin()
		if repo, err = gitrepo.Find(own.Checkout, env); err != nil || repo == nil {
			return nil, cmp.Or(err, fmt.Errorf("%s, which this worktree belongs to, is no longer a repository", own.Checkout))
		}
	}
	parent, err := home.WorktreesDir(env, dir)
	if err := cmp.Or(err, os.MkdirAll(parent, 0o700)); err != nil {
		return nil, err
	}
	lock, err := disk.Lock(filepath.Join(parent, "lock"), 10*time.Minute)
	if err != nil {
		return nil, err
	}
	w = &Worktree{checkout: repo, lock: lock}
	if w.Worktree, err = chooseWorktree(home.Worktrees(env, dir), want, hasGoal); err == nil && !w.Ready {
		w.Root, w.Checkout = filepath.Join(parent, worktreeName(want)), repo.Root
		w.Prefix, _ = disk.Inside(repo.Root, dir)
		err = w.make()
	}
	if err != nil {
		w.Close()
	}
	return w, err
}

// chooseWorktree returns the one that is meant, or want itself if a new one is.
func chooseWorktree(all []home.Worktree, want home.Worktree, hasGoal bool) (home.Worktree, error) {
	matches := slices.DeleteFunc(slices.Clone(all), func(w home.Worktree) bool {
		switch {
		case want.Root != "":
			return w.Root != want.Root
		case want.Branch != "":
			return w.Branch != want.Branch
		}
		return hasGoal && (w.Goal != want.Goal || w.Plan != want.Plan)
	})
	if i := slices.IndexFunc(matches, func(w home.Worktree) bool { return w.Branch == "" }); i >= 0 && hasGoal {
		return matches[i], nil
	}
	switch len(matches) {
	case 0:
		return want, nil
	case 1:
		return matches[0], nil
	}
	var dirs SeveralWorktrees
	for _, w := range matches {
		dirs = append(dirs, w.Dir())
	}
	return want, dirs
}

// SeveralWorktrees is the error for a loop that may mean any of these task directories.
type SeveralWorktrees []string

func (dirs SeveralWorktrees) Error() string {
	return "several worktrees fit; name one as the task directory: " + text.Quote(dirs...)
}

func worktreeName(w home.Worktree) string {
	_, plan := filepath.Split(strings.TrimSuffix(w.Plan, filepath.Ext(w.Plan)))
	name := fmt.Sprintf("%s-%.3x", slug(cmp.Or(w.Branch, plan, w.Goal)), sha256.Sum256(fmt.Appendf(nil, "%q %q %q", w.Goal, w.Plan, w.Branch)))
	if w.Round > 0 {
		name += fmt.Sprintf("-%d", w.Round+1)
	}
	return name
}

// Outdated reports whether the checkout has moved on from the loop's branch, and has had all its work, the
// notes and the plan aside.
func (w *Worktree) Outdated(git *event.Git, c configs.Config) bool {
	if git.OwnBranch() == "" || git.Behind || w.checkout.Ahead("HEAD", git.Branch) == 0 {
		return false
	}
	var aside []string
	for _, name := range append(slices.Clone(c.Loop.Notes), w.Plan) {
		if name != "" {
			aside = append(aside, filepath.Join(w.Prefix, name))
		}
	}
	return w.checkout.HasMerged(git.Branch, aside)
}

// Renew turns to a new worktree at HEAD, for the same command. The old one stays, with whatever is in it.
func (w *Worktree) Renew() error {
	w.Round, w.Ready, w.Carried = w.Round+1, false, nil
	w.Root = filepath.Join(filepath.Dir(w.Root), worktreeName(w.Worktree))
	return w.make()
}

// Lag counts the commits that a worktree's checkout has and the loop's branch lacks, and returns the latest.
func (s *Site) Lag(git *event.Git) (commits int, head string) {
	if s.Worktree == nil || git.OwnBranch() == "" {
		return 0, ""
	}
	repo := gitrepo.At(s.Worktree.Checkout, s.Env)
	if repo == nil {
		return 0, ""
	}
	head, _ = repo.Resolve("HEAD")
	return repo.Ahead("HEAD", git.Branch), head
}

// make leaves HEAD detached, so that the loop makes its branch as it would anywhere, and knows of none of
// the person's to put back.
func (w *Worktree) make() error {
	if old, _ := home.WorktreeAt(w.Root); disk.Exists(w.Root) && (old.Ready || old.Root == "") {
		return fmt.Errorf("%s is in the way, and may hold work: move it aside", w.Root)
	}
	branch, commit, err := w.checkout.Head()
	if err == nil && commit == "" {
		err = errors.New("--worktree starts from a commit, and this repository has none yet: make one")
	}
	if err == nil && w.Branch != "" {
		err = w.checkout.CheckNewBranch(w.Branch)
	}
	if w.Base = branch; err == nil {
		err = w.Save()
	}
	if err == nil {
		err = w.checkout.AddWorktree(w.Root, commit)
	}
	if err != nil {
		return err
	}
	return os.MkdirAll(w.Dir(), 0o755)
}

// Remove deletes a worktree in which no work was done.
func (w *Worktree) Remove() error { return errors.Join(w.checkout.RemoveWorktree(w.Root), w.Forget()) }

// Close lets another process open a worktree of the same directory.
func (w *Worktree) Close() { _ = w.lock.Close() }

// lockFiles are how a project says what to install, with the command that does so.
var lockFiles = []struct{ name, setup string }{
	{"pnpm-lock.yaml", "pnpm install --frozen-lockfile"}, {"yarn.lock", "yarn install --frozen-lockfile"},
	{"bun.lock", "bun install --frozen-lockfile"}, {"bun.lockb", "bun install --frozen-lockfile"}, {"package-lock.json", "npm ci"}, {"package.json", "npm install"},
	{"uv.lock", "uv sync"}, {"poetry.lock", "poetry install"}, {"Pipfile.lock", "pipenv sync --dev"},
	{"requirements.txt", "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt"},
	{"pyproject.toml", "python3 -m venv .venv && .venv/bin/pip install -e ."},
	{"Gemfile.lock", "bundle install"}, {"composer.lock", "composer install"}, {"mix.lock", "mix deps.get"},
	{".gitmodules", "git submodule update --init --recursive"},
}

// SuggestSetup returns the setup that a worktree's lock file suggests, if it has no setup. lacks names
// the installed packages that the checkout has and the worktree does not.
func (s *Site) SuggestSetup() (setup, lacks string) {
	if s.Worktree == nil || s.Config.Loop.Setup != "" {
		return "", ""
	}
	for _, name := range []string{"node_modules", ".venv", "venv", "vendor", "deps"} {
		if disk.Exists(filepath.Join(s.Worktree.Origin(), name)) && !disk.Exists(filepath.Join(s.Task.Dir, name)) {
			lacks = cmp.Or(lacks, name)
		}
	}
	for _, file := range lockFiles {
		if disk.Exists(filepath.Join(s.Task.Dir, file.name)) {
			return file.setup, lacks
		}
	}
	return "", lacks
}

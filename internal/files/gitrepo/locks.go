package gitrepo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
)

// ErrInUse means that a git command of the person's holds a lock, as commit does while its editor is open.
var ErrInUse = errors.New("a git command of yours is at work in the repository")

const (
	staleAfter   = time.Second
	lockPatience = 3 * time.Second
)

// clearLocks waits for a git that is at work, and removes the locks of one that was killed.
func (r *Repo) clearLocks(g *event.Git) error {
	locked := []string{filepath.Join(r.GitDir, "index"), filepath.Join(r.GitDir, "HEAD"), filepath.Join(r.GitDir, "reftable", "tables.list")}
	names := slices.Concat([]string{"reftable/tables.list", undoneRef, g.Branch, g.Start}, g.Followers)
	if r.GitDir == r.CommonDir { // from a linked worktree it is most likely another's, and no move needs it
		names = append(names, "packed-refs")
	}
	for _, name := range names {
		if name != "" {
			locked = append(locked, filepath.Join(r.CommonDir, name))
		}
	}
	return r.outlast(locked)
}

func (r *Repo) outlast(locked []string) error {
	began := time.Now()
	for _, path := range locked {
		for lock := path + ".lock"; ; time.Sleep(staleAfter / 50) {
			info, err := os.Lstat(lock)
			if err != nil {
				break
			}
			if time.Since(info.ModTime()).Abs() > staleAfter && !r.mayHold(lock) {
				_ = os.Remove(lock)
				break
			}
			if time.Since(began) > lockPatience {
				return ErrInUse
			}
		}
	}
	return nil
}

// mayHold reports whether a git is at work in a tree from which it could hold a lock.
func (r *Repo) mayHold(lock string) bool {
	trees := []string{r.Root}
	if filepath.Dir(lock) != r.GitDir {
		trees = append(trees, r.Trees()...)
	}
	return slices.ContainsFunc(trees, func(root string) bool { return slices.ContainsFunc(proc.CommandsIn(root), takesLocks) })
}

// takesLocks reports whether a command line is that of a git which may hold a lock for long.
func takesLocks(argv []string) bool {
	return filepath.Base(argv[0]) == "git" && slices.ContainsFunc(argv, func(arg string) bool {
		return slices.Contains([]string{
			"add", "am", "checkout", "cherry-pick", "commit", "gc", "merge", "mv", "pack-refs", "pull", "rebase", "reset", "restore", "revert", "rm", "stash", "switch",
		}, arg)
	})
}

// lockIndex takes git's own lock, so that nobody switches branch until unlock is called.
func (r *Repo) lockIndex(g *event.Git) (unlock func(), err error) {
	lock := filepath.Join(r.GitDir, "index.lock")
	for range 5 {
		if err := r.clearLocks(g); err != nil {
			return nil, err
		}
		file, err := os.OpenFile(lock, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err == nil {
			return sync.OnceFunc(func() { _ = os.Remove(lock) }), file.Close()
		}
		if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	return nil, ErrInUse
}

// AwaitIndex waits for a git that is writing the work tree, as one does that switches branch.
func (r *Repo) AwaitIndex() error { return r.outlast([]string{filepath.Join(r.GitDir, "index")}) }

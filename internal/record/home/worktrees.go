package home

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
)

// A Worktree is a git worktree that furrow has made for one loop. It is a task of its own. Its record
// lies beside it, where the sandbox keeps the agent from writing.
type Worktree struct {
	Root     string `json:"root"`
	Checkout string `json:"checkout"`         // the root of the person's working tree
	Prefix   string `json:"prefix,omitempty"` // the way down from either root to the task directory
	Base     string `json:"base,omitempty"`   // the person's branch at the time, as a full ref name

	// What the command that made it asked for.
	Goal   string `json:"goal,omitempty"`
	Plan   string `json:"plan,omitempty"`
	Branch string `json:"branch,omitempty"`

	Round int `json:"round,omitempty"` // how many came before it for the same command, whose work is merged

	Ready   bool              `json:"ready,omitempty"`   // it is whole, and work may have been done in it
	Carried map[string][]byte `json:"carried,omitempty"` // the checkout's files as they last came along, by path from the root
}

const worktreeSuffix = ".json"

// Dir returns the task directory in the worktree.
func (w Worktree) Dir() string { return filepath.Join(w.Root, w.Prefix) }

// Origin returns the same directory in the checkout.
func (w Worktree) Origin() string { return filepath.Join(w.Checkout, w.Prefix) }

// Save writes the record.
func (w Worktree) Save() error { return disk.ReplaceJSON(w.Root+worktreeSuffix, w) }

// Forget removes the record.
func (w Worktree) Forget() error { return os.Remove(w.Root + worktreeSuffix) }

// WorktreesDir returns where the worktrees for a directory of the person's go. That is not in the state
// directory, which no command may see.
func WorktreesDir(env proc.Env, origin string) (string, error) {
	return dataDir(env, "worktrees", origin)
}

// WorkDir returns where a worker keeps the generations that it is given.
func WorkDir(env proc.Env, h Home) (string, error) { return dataDir(env, "work", string(h)) }

func dataDir(env proc.Env, kind, origin string) (string, error) {
	data := env.Get("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		data = filepath.Join(env.Get("HOME"), ".local", "share")
	}
	if !filepath.IsAbs(data) {
		return "", errors.New("furrow has nowhere to put a working directory: set HOME or XDG_DATA_HOME")
	}
	name := fmt.Sprintf("%.40s-%.4x", filepath.Base(origin), sha256.Sum256([]byte(origin)))
	return disk.RealPath(filepath.Join(data, "furrow", kind, name)), nil
}

// WorktreeAt returns the record of a working tree, if furrow made it.
func WorktreeAt(root string) (Worktree, bool) {
	w, ok := disk.ReadJSON[Worktree](root + worktreeSuffix)
	return w, ok && w.Root == root
}

// Worktrees lists those that were made for a directory and are still there, less any that a later one replaces.
func Worktrees(env proc.Env, origin string) []Worktree {
	there := slices.DeleteFunc(WorktreeRecords(env, origin), func(w Worktree) bool { return !disk.Exists(w.Root) })
	return slices.DeleteFunc(slices.Clone(there), func(w Worktree) bool {
		return slices.ContainsFunc(there, func(later Worktree) bool {
			return later.Round > w.Round && later.Goal == w.Goal && later.Plan == w.Plan && later.Branch == w.Branch
		})
	})
}

// WorktreeRecords lists all that were made for a directory, even those that have been removed.
func WorktreeRecords(env proc.Env, origin string) (all []Worktree) {
	dir, _ := WorktreesDir(env, origin)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name, isRecord := strings.CutSuffix(entry.Name(), worktreeSuffix)
		if w, ok := WorktreeAt(filepath.Join(dir, name)); isRecord && ok && w.Ready {
			all = append(all, w)
		}
	}
	return all
}

// WorktreeAround returns the record of the worktree whose task directory is dir, even if that has been removed.
func WorktreeAround(dir string) (Worktree, bool) {
	for root := dir; root != filepath.Dir(root); root = filepath.Dir(root) {
		if w, ok := WorktreeAt(root); ok && w.Dir() == dir {
			return w, true
		}
	}
	return Worktree{}, false
}

// IsFurrows reports whether a file, by its path from the root, is the task's marker or just as it came along from the checkout.
func (w Worktree) IsFurrows(path string) bool {
	if dir, name := filepath.Split(path); filepath.Clean(dir) == filepath.Join(w.Prefix, SignalDir) {
		return name == "task" || name == ".gitignore"
	}
	carried, ok := w.Carried[path]
	now, err := disk.ReadNoLink(filepath.Join(w.Root, path), int64(len(carried)))
	return ok && err == nil && string(now) == string(carried)
}

package generations

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
)

// maxCarried bounds a file that comes along, far above any goal or plan.
const maxCarried = 16 << 20

// Carry brings the files that steer a loop into its worktree, committed or not. Later, it brings what the
// person has since changed in them, and lists the files in which that clashes with the worktree's own changes.
func (w *Worktree) Carry(c configs.Config) (clashes []string, err error) {
	if err := w.linkApart(c); err != nil {
		return nil, err
	}
	if w.Carried == nil {
		w.Carried = map[string][]byte{}
	}
	for _, path := range w.steering(c) {
		if w.Ready && path == filepath.Join(w.Prefix, c.Loop.Plan) && disk.Exists(filepath.Join(w.Root, path)) {
			continue // the loop takes in edits to the plan itself, around its ticks
		}
		ok, err := w.carry(path)
		if err != nil {
			return nil, fmt.Errorf("bring %s into the worktree: %w", path, err)
		}
		if !ok {
			clashes = append(clashes, path)
		}
	}
	w.Ready = true
	return clashes, w.Save()
}

// steering lists, from the root, the files that may say what to do and how.
func (w *Worktree) steering(c configs.Config) (paths []string) {
	names := slices.Concat(configs.GoalNames(), []string{configs.FileName, w.Goal, c.Loop.Plan, c.Loop.Prompt, c.Review.Rubric})
	for _, name := range []string{"AGENTS.md", "CLAUDE.md", "GEMINI.md"} {
		names = append(names, name, filepath.Join(w.Checkout, name))
	}
	for _, agent := range append(c.Harness.Choices(), c.Review.Agent) {
		names = append(append(names, agent.Profile), strings.Fields(agent.Command)...)
	}
	for _, name := range names {
		file := configs.Resolve(w.Origin(), name)
		info, err := os.Stat(file)
		if path, inside := disk.Inside(w.Checkout, file); inside && err == nil && info.Mode().IsRegular() && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// carry is safe to repeat. It writes through a root, since an agent may have left a link in the file's place.
func (w *Worktree) carry(path string) (ok bool, err error) {
	theirs, err1 := disk.Read(filepath.Join(w.Checkout, path), maxCarried)
	info, err2 := os.Stat(filepath.Join(w.Checkout, path))
	base, known := w.Carried[path]
	if err := errors.Join(err1, err2); err != nil || known && bytes.Equal(base, theirs) {
		return true, err
	}
	root, err := os.OpenRoot(w.Root)
	if err != nil {
		return false, err
	}
	defer root.Close()
	ours, err := disk.Read(filepath.Join(w.Root, path), maxCarried)
	merged := theirs
	if !errors.Is(err, fs.ErrNotExist) && w.Ready {
		if merged, ok, err = w.checkout.Merge(ours, base, theirs, false); !ok || err != nil {
			return false, err
		}
	}
	if w.Carried[path] = theirs; err == nil && bytes.Equal(ours, merged) {
		return true, nil
	}
	fresh := path + ".furrow-new"
	if err := errors.Join(root.MkdirAll(filepath.Dir(path), 0o755), root.WriteFile(fresh, merged, info.Mode().Perm())); err != nil {
		return false, err
	}
	return true, root.Rename(fresh, path)
}

// linkApart links what the settings name and no snapshot holds: secrets, held-out data, shared paths.
func (w *Worktree) linkApart(c configs.Config) error {
	names := slices.Concat(c.Sandbox.Hide, c.Sandbox.ChecksOnly, c.Generations.Shared, []string{c.Sandbox.EnvFile})
	for _, capability := range c.Capabilities {
		names = append(names, capability.Skill)
	}
	for _, name := range names {
		target := configs.Resolve(w.Origin(), name)
		path, inside := disk.Inside(w.Checkout, target)
		switch {
		case name == "" || target == configs.Resolve(w.Dir(), name) || !disk.Exists(target):
		case !inside:
			return fmt.Errorf("%s would lead elsewhere from a worktree: write it as %s", name, target)
		default:
			if err := link(w.Root, path, target); err != nil {
				return err
			}
		}
	}
	return nil
}

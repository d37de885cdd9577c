// Package generations makes and keeps workspaces: sibling directories, snapshots, rollback and
// branches. It serves furrow's own packages, and is not part of the API offered to other programs.
package generations

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/debuglog"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
)

// A Site is a task directory, as the place where workspaces are made.
type Site struct {
	Task     home.Task
	Config   configs.Config
	GoalFile string // "" if the goal is an argument
	GoalText string // as the run found it
	Env      proc.Env
	Store    *snapshot.Store
	Log      debuglog.Log
	// Rehearsing is set when Task is a stand-in for a dry run. It is the real state directory.
	Rehearsing home.Home

	// Prefix is the way down from a repository's root to the task directory, if furrow loop is to
	// take the whole repository for its workspace.
	Prefix string
	// Worktree is set if furrow loop is to work in one that furrow made.
	Worktree *home.Worktree

	repo     *gitrepo.Repo // the one that holds the task directory, if any
	excludes pattern.List
}

const (
	dirPrefix = "generation_"
	bestLink  = dirPrefix + "best"
)

// DirName returns the name of a generation's directory.
func DirName(number int) string { return dirPrefix + strconv.Itoa(number) }

func numberOf(name string) (int, bool) {
	n, err := strconv.Atoi(strings.TrimPrefix(name, dirPrefix))
	return n, err == nil && n >= 0 && name == DirName(n)
}

// IsSibling reports whether an entry of the task directory is a generation, or the link to the best.
func IsSibling(name string) bool {
	_, ok := numberOf(name)
	return ok || name == bestLink
}

// Survey finds the site's repository, and checks that a run could start. It changes nothing.
func (s *Site) Survey(inPlace bool) (err error) {
	dir := s.Task.Dir
	if s.repo, err = gitrepo.Find(dir, s.Env); err != nil {
		return err
	}
	tracked := s.isRepoRoot()
	if s.repo != nil && !tracked {
		files, err := s.repo.Tracked(dir)
		if err != nil {
			return err
		}
		if tracked = len(files) > 0; tracked && inPlace {
			s.Prefix, _ = disk.Inside(s.repo.Root, dir)
		}
	}
	if s.repo != nil && inPlace {
		if w, ok := home.WorktreeAt(s.repo.Root); ok {
			s.Worktree, tracked = &w, true
			if !s.isRepoRoot() {
				s.Prefix, _ = disk.Inside(s.repo.Root, dir)
			}
		}
	}
	if err := s.checkBranch(inPlace && tracked); err != nil {
		return err
	}
	if err := s.readExcludes(tracked); err != nil {
		return err
	}
	if inPlace {
		if err := s.checkTreeIsFree(); err != nil {
			return err
		}
	}
	if _, inside := disk.Inside(string(s.Task.Home), dir); inside {
		return fmt.Errorf("%s lies inside furrow's state directory: set FURROW_HOME to another place", dir)
	}
	parent := filepath.Dir(dir)
	if !inPlace && IsSibling(filepath.Base(dir)) && (disk.Exists(filepath.Join(parent, home.SignalDir)) || disk.Exists(filepath.Join(parent, "meta_loop.sh"))) {
		return fmt.Errorf("%s is itself a generation: use furrow run in %s, or furrow loop to work here in place", dir, parent)
	}
	for _, path := range s.Config.Generations.Shared {
		if !s.Config.Conventions().MakesShared && !disk.Exists(filepath.Join(dir, path)) {
			return fmt.Errorf("the shared path %s does not exist: create it, or take it out of [generations] shared", path)
		}
	}
	return s.checkHidden()
}

// checkBranch checks --branch, for a loop that has a repository or not.
func (s *Site) checkBranch(hasRepo bool) error {
	name := s.Config.Loop.Branch
	if name == "" {
		return nil
	}
	if !hasRepo || !s.Config.Loop.Commit {
		return errors.New("--branch is for furrow loop in a git repository, with commit left on under [loop]: leave it out")
	}
	if branch, _, err := s.repo.Head(); err != nil || event.ShortBranch(branch) == name {
		return err
	}
	if err := s.repo.CheckNewBranch(name); err != nil {
		return fmt.Errorf("%w, or switch to it first", err)
	}
	return nil
}

func (s *Site) checkHidden() error {
	for _, name := range slices.Concat(s.Config.Sandbox.Hide, s.Config.Sandbox.ChecksOnly) {
		path := disk.RealPath(configs.Resolve(s.Task.Dir, name))
		if _, covers := disk.Inside(path, s.Task.Dir); covers {
			return fmt.Errorf("hiding %s would hide the task itself: name a path inside it, or beside it", name)
		}
		if s.repo == nil {
			continue
		}
		known, err := s.repo.Knows(path)
		if err != nil {
			return err
		}
		if known {
			return fmt.Errorf("%s is to be hidden, but it is in the repository's history, where any git command can read it: "+
				"move it to a path that was never committed or staged (and use data that was not)", name)
		}
	}
	return nil
}

// isRepoRoot reports whether generations are clones.
func (s *Site) isRepoRoot() bool { return s.repo != nil && s.repo.Root == s.Task.Dir }

// Numbers lists those of the generation directories, in order.
func (s *Site) Numbers() (numbers []int) {
	entries, _ := os.ReadDir(s.Task.Dir)
	for _, entry := range entries {
		if n, ok := numberOf(entry.Name()); ok {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// Highest returns the highest number among the generation directories, or 0.
func (s *Site) Highest() int { return slices.Max(append(s.Numbers(), 0)) }

// Others lists the directories of the generations, other than one, and of other tasks' results.
func (s *Site) Others(own string) []string {
	others := s.Resolve(s.Config.Conventions().Experiments)
	for _, n := range s.Numbers() {
		if dir := filepath.Join(s.Task.Dir, DirName(n)); dir != own {
			others = append(others, dir)
		}
	}
	return others
}

// found lists the generation directories of a task that has no other record of them.
func (s *Site) found() (found []event.FoundGeneration) {
	if !s.Config.Conventions().ByDirectory {
		return nil
	}
	for _, n := range s.Numbers() {
		g := event.FoundGeneration{Number: n, Dir: DirName(n)}
		if s.ToldToStop(g.Dir) {
			g.Ended = event.Done
		}
		found = append(found, g)
	}
	return found
}

// LinkBest points generation_best at a generation's directory.
func (s *Site) LinkBest(dir string) error {
	link := filepath.Join(s.Task.Dir, bestLink)
	target, err := os.Readlink(link)
	if !disk.Exists(filepath.Join(s.Task.Dir, dir)) { // it has been deleted, or is not built yet
		if err == nil && !disk.Exists(filepath.Join(s.Task.Dir, target)) && IsSibling(target) {
			return os.Remove(link)
		}
		return nil
	}
	if target == dir || err != nil && disk.Exists(link) { // something of the person's has the name
		return nil
	}
	fresh := filepath.Join(s.Task.Dir, home.SignalDir, bestLink)
	s.Log.Removed(os.Remove(fresh))
	if err := errors.Join(home.MakeSignalDir(s.Task.Dir), os.Symlink(dir, fresh)); err != nil {
		return err
	}
	return os.Rename(fresh, link)
}

// Remove removes a generation in which no work was done, and the link to it.
func (s *Site) Remove(dir string) error {
	if target, _ := os.Readlink(filepath.Join(s.Task.Dir, bestLink)); target == dir && s.Rehearsing == "" {
		s.Log.Removed(os.Remove(filepath.Join(s.Task.Dir, bestLink)))
	}
	return disk.RemoveAll(filepath.Join(s.Task.Dir, dir))
}

// Hidden lists the paths that only the holdout command may see.
func (s *Site) Hidden() []string { return s.Resolve(s.Config.Sandbox.Hide) }

// Private lists the paths that no command may see.
func (s *Site) Private() []string {
	private := []string{string(s.Task.Home), string(cmp.Or(s.Rehearsing, s.Task.Home))}
	if file := s.Config.Sandbox.EnvFile; file != "" {
		private = append(private, configs.Resolve(s.Task.Dir, file))
	}
	return private
}

// Steering lists the files through which the person steers the task, whether they exist or not.
func (s *Site) Steering() []string {
	names := append([]string{configs.FileName, configs.InboxName}, s.Config.Conventions().SettingsFiles...)
	if s.GoalFile != "" {
		names = append(names, s.GoalFile)
	}
	if prompt := s.Config.Loop.Prompt; prompt != "" {
		names = append(names, prompt)
	}
	if rubric := s.Config.Review.Rubric; rubric != "" {
		names = append(names, rubric)
	}
	return s.Resolve(names)
}

// Resolve makes paths from furrow.toml absolute.
func (s *Site) Resolve(names []string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = configs.Resolve(s.Task.Dir, name)
	}
	return paths
}

// apart lists the paths in the task directory that are neither copied, saved nor rolled back.
func (s *Site) apart() []string {
	return slices.Concat(s.Hidden(), s.Resolve(s.given()), s.Private())
}

// given names what commands may read, and is in no snapshot.
func (s *Site) given() []string {
	names := slices.Concat(s.Config.Sandbox.ChecksOnly, s.Config.Generations.Shared)
	for _, c := range s.Config.Capabilities {
		if c.Skill != "" {
			names = append(names, c.Skill)
		}
	}
	return names
}

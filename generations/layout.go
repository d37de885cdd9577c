package generations

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
)

// A Layout says where a generation's workspace is, and what lies around it. It is all that is needed to
// confine commands, so it comes before the Workspace, whose git commands are confined too.
type Layout struct {
	Root   string // what is saved and rolled back
	Dir    string // where commands run: Root, or a subdirectory of a repository
	GitDir string // "" if it is not a repository
	Built  bool   // the directory has just been made, because it is new or had been deleted

	Shared     bool     // the person works in it too, so a change that no launch made may be theirs
	Nested     bool     // it is a copy inside the task directory, beside its siblings
	WritesTask bool     // it is nested, and commands may write in the task directory around it
	Throwaway  bool     // it is a dry run's replica
	BranchName string   // for furrow's branch; "" to name that for the goal
	Around     []string // what else of the task a command may read, and not write
	ImportDirs []string // see importDirs
	Fence      *Fence   // nil unless it is a worktree of furrow's

	commonDir string
	skip      skipList
}

// Own lists the directories that belong to the workspace.
func (l Layout) Own() []string {
	if l.GitDir != "" && filepath.Dir(l.commonDir) != l.Root { // a linked worktree
		return []string{l.Root, l.commonDir}
	}
	return []string{l.Root}
}

// Signals returns the directory in which the agent leaves its signals.
func (l Layout) Signals() string { return filepath.Join(l.Dir, home.SignalDir) }

// Lay lays out a generation's workspace, and builds it from the last good state if it does not exist.
func (s *Site) Lay(lane state.Lane) (Layout, error) {
	if lane.InPlace() && s.Worktree != nil {
		return s.layWorktree(lane), nil
	}
	if lane.InPlace() {
		return s.layCheckout(lane), nil
	}
	layout, err := s.layCopy(lane)
	if err != nil {
		return layout, fmt.Errorf("prepare the workspace of generation %d: %w", lane.Number, err)
	}
	return layout, nil
}

func (s *Site) layCheckout(lane state.Lane) Layout {
	l := Layout{Root: s.Task.Dir, Dir: s.Task.Dir, Shared: true, Around: s.Resolve(lane.Copies), skip: skipList{}}
	if s.isRepoRoot() || s.Prefix != "" {
		l.Root, l.GitDir, l.commonDir = s.repo.Root, s.repo.GitDir, s.repo.CommonDir
	}
	l.skip.add(l.Root, slices.Concat(s.apart(), s.Steering(), l.Around, s.Resolve([]string{bestLink}))...)
	return l
}

func (s *Site) layCopy(lane state.Lane) (Layout, error) {
	dir := filepath.Join(s.Task.Dir, lane.Dir)
	l := Layout{
		Root: dir, Dir: dir, Built: !disk.Exists(dir), Nested: true, BranchName: fmt.Sprintf("generation-%d", lane.Number),
		Around: []string{s.Task.Dir}, ImportDirs: s.importDirs(s.Task.Dir), skip: skipList{"": {s.Config.Conventions().StopFile}},
	}
	if l.Built {
		if err := s.build(dir, lane.Generation, lane.FromDir); err != nil {
			return l, err
		}
	}
	for _, path := range s.Config.Generations.Shared {
		if info, err := os.Lstat(filepath.Join(dir, path)); err == nil && info.IsDir() && s.Config.Conventions().ByDirectory {
			continue // it has one of its own
		}
		parent, name := filepath.Split(filepath.Clean(path))
		parent = strings.TrimSuffix(parent, "/")
		l.skip[parent] = append(l.skip[parent], name)
	}
	l.WritesTask = slices.Contains(s.Resolve(s.Config.Sandbox.Writable), s.Task.Dir)
	if repo := gitrepo.At(dir, s.Env); repo != nil && (s.isRepoRoot() || lane.Good.Git != nil) {
		l.GitDir, l.commonDir = repo.GitDir, repo.CommonDir
	}
	return l, nil
}

// ToldToStop reports whether a generation has the file that ends it, if the task has such a thing.
func (s *Site) ToldToStop(dir string) bool {
	name := s.Config.Conventions().StopFile
	return name != "" && disk.Exists(filepath.Join(s.Task.Dir, dir, name))
}

package generations

import (
	"path/filepath"

	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/state"
)

// Look scans a directory of the task's by the rules of a workspace, to tell its work from what is ignored. It
// passes over the generations inside it, needs no Survey, and saves nothing.
func (s *Site) Look(root string, g state.Generation) (scan snapshot.Scan, err error) {
	if err := s.findRepo(); err != nil {
		return scan, err
	}
	dir := root
	if s.repo != nil && root == s.repo.Root {
		dir = s.Task.Dir
	}
	w := s.workspace(root, dir)
	if w.Repo = gitrepo.At(root, s.Env); dir == s.Task.Dir {
		w.Repo = s.repo
	}
	w.skip.add(root, append(s.apart(), s.Others(root)...)...)
	for _, path := range s.Config.Generations.Shared {
		w.skip.add(root, filepath.Join(dir, path))
	}
	rules, err := w.personsRules(g.Good)
	if err != nil {
		return scan, err
	}
	left, err := s.Store.Load(g.AsLeft())
	if err != nil {
		return scan, err
	}
	rules.Saved = append(rules.Saved, left)
	return w.scanner.Scan(rules.Rules)
}

// findRepo finds the repository that tracks the task directory, if one does, and reads its ignore rules.
func (s *Site) findRepo() (err error) {
	if s.repo != nil {
		return nil
	}
	if s.repo, err = gitrepo.Find(s.Task.Dir, s.Env); err != nil || s.repo == nil {
		return err
	}
	files, err := s.repo.Tracked(s.Task.Dir)
	if err != nil {
		return err
	}
	return s.readExcludes(s.isRepoRoot() || len(files) > 0)
}

package generations

import (
	"path/filepath"
	"slices"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// copyOf returns a workspace that reads a directory laid out like the task's, for copying from.
func (s *Site) copyOf(dir string) *Workspace {
	w := s.workspace(dir, dir)
	w.skip.add(s.Task.Dir, s.apart()...)
	c := s.Config.Conventions()
	w.skip[""] = slices.Concat(w.skip[""], []string{configs.FileName, configs.InboxName, bestLink, c.StopFile}, c.SettingsFiles, c.Scripts, c.Experiments)
	w.copying = true
	if dir == s.Task.Dir {
		w.Repo = s.repo
	}
	return w
}

// SaveOrigin saves the task directory as a run finds it.
func (s *Site) SaveOrigin(earlier event.OriginSaved) (origin event.OriginSaved, err error) {
	w := s.copyOf(s.Task.Dir)
	rules, err := w.personsRules(event.Good{})
	if err != nil {
		return origin, err
	}
	work, err := w.capture(rules, earlier.Snapshot, "the task directory")
	origin.Snapshot = work.Snapshot
	origin.ScoreChanged = earlier.Snapshot != "" && s.Config.Score.Run != "" &&
		slices.ContainsFunc(work.Changes, func(c snapshot.Change) bool { return w.protect.Covers(c.Path, false) })
	lacking := slices.Concat(work.scan.Ignored, work.scan.Caches)
	origin.Lacks = lacking[:min(len(lacking), 20)]
	origin.Found = s.found()
	if err == nil && s.isRepoRoot() {
		origin.Commit, err = s.repo.Resolve("HEAD")
	}
	return origin, err
}

// A Lineage says what a new generation takes from earlier ones. The zero value is nothing.
type Lineage struct {
	From      state.Generation // whose work it starts from
	KeepNotes bool
	Previous  state.Generation // which hands down the inherit files; if only Dir is set, from disk
}

// Seed saves the first files of a new generation, and returns the event that opens it.
func (s *Site) Seed(number int, origin event.OriginSaved, l Lineage) (event.GenerationOpened, error) {
	opened := event.GenerationOpened{
		Generation: number, Dir: DirName(number), From: l.From.Number,
		Origin: origin.Snapshot, Snapshot: origin.Snapshot, Trusted: origin.Snapshot, Commit: origin.Commit,
	}
	if good := l.From.Good; good.Snapshot != "" {
		opened.Origin, opened.Snapshot, opened.Trusted = l.From.Origin, good.Snapshot, good.Trusted
		if good.Git != nil && origin.Commit != "" {
			opened.Commit = good.Git.Commit
		}
	} else if l.From.Found && disk.Exists(filepath.Join(s.Task.Dir, l.From.Dir)) { // it has never been saved
		var err error
		if opened.Snapshot, err = s.saveFound(l.From.Dir); err != nil {
			return opened, err
		}
		opened.Found, opened.Commit = true, s.ForkOf(l.From.Dir, origin)
	}
	tree, err := s.Store.Load(opened.Snapshot)
	if err != nil {
		return opened, err
	}
	if l.From.Number != 0 && !l.KeepNotes {
		w := s.copyOf(s.Task.Dir)
		if tree, err = s.overlay(tree, origin.Snapshot, func(c snapshot.Change) bool { return w.IsNote(c.Path) }); err != nil {
			return opened, err
		}
	}
	if tree, err = s.inherit(tree, l.Previous); err != nil {
		return opened, err
	}
	opened.Snapshot, err = s.Store.Save(tree, "", opened.Snapshot, "the start of "+opened.Dir)
	return opened, err
}

func (s *Site) inherit(tree snapshot.Tree, previous state.Generation) (snapshot.Tree, error) {
	inherit := pattern.New(s.Config.Generations.Inherit...)
	if len(inherit) == 0 || previous.Dir == "" {
		return tree, nil
	}
	source := previous.Good.Snapshot
	if source == "" {
		var err error
		if source, err = s.saveFound(previous.Dir); err != nil {
			return tree, err
		}
	}
	return s.overlay(tree, source, func(c snapshot.Change) bool { return c.New != nil && inherit.Covers(c.Path, false) })
}

// overlay returns the tree with some of its differences from a snapshot taken over.
func (s *Site) overlay(tree snapshot.Tree, from string, take func(snapshot.Change) bool) (snapshot.Tree, error) {
	other, err := s.Store.Load(from)
	return tree.Apply(only(snapshot.Diff(tree, other), take)), err
}

func only(changes []snapshot.Change, keep func(snapshot.Change) bool) []snapshot.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c snapshot.Change) bool { return !keep(c) })
}

func not(test func(snapshot.Change) bool) func(snapshot.Change) bool {
	return func(c snapshot.Change) bool { return !test(c) }
}

// among returns a test for whether a change is to one of some paths.
func among(paths []string) func(snapshot.Change) bool {
	set := setOf(paths)
	return func(c snapshot.Change) bool { return set[c.Path] }
}

func setOf(paths []string) map[string]bool {
	set := make(map[string]bool, len(paths))
	for _, path := range paths {
		set[path] = true
	}
	return set
}

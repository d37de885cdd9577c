package generations

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
)

// A Workspace is the directory in which one generation works.
type Workspace struct {
	Layout
	Prefix string        // Dir relative to Root
	Repo   *gitrepo.Repo // nil if it is not a repository
	Notes  []string      // relative to Dir
	Begun  bool          // work is under way, so a merge of the person's is waited for, not refused

	// The jobs that are done with the files. Each uses the workspace, which uses none of them.
	Branch   Branch
	Rollback Rollback
	Guardian Guardian
	Editor   Editor
	Result   Result

	site           *Site
	journal        func(...event.Body) error // nil if events are to be dropped
	number         int
	scanner        snapshot.Scanner
	protect, track pattern.List
	notes          pattern.List
	excludes       pattern.List
	copying        bool // it is only read, to make generations from

	seen    snapshot.Tree // the files as furrow last found or left them
	watch   watch
	headLog struct{ stamp, last string }
	alone   []string
	watched map[string]time.Time // when files were last watched for growth
	named   map[version]bool     // removals that the journal has already
	lifted  []lifting            // since the last SortOut
	habits  habits
}

func (w *Workspace) record(events ...event.Body) error {
	if w.journal == nil || len(events) == 0 {
		return nil
	}
	return w.journal(events...)
}

func (s *Site) workspace(root, dir string) *Workspace {
	w := &Workspace{Layout: Layout{Root: root, Dir: dir, skip: skipList{}}, site: s, scanner: snapshot.Scanner{Dir: root}}
	w.excludes, w.watched, w.named, w.habits = s.excludesFor(root), map[string]time.Time{}, map[version]bool{}, habits{}
	w.Branch, w.Rollback, w.Guardian, w.Editor, w.Result = Branch{w}, Rollback{w}, Guardian{w}, Editor{w}, Result{w}
	w.Prefix, _ = disk.Inside(root, dir)
	protect := pattern.New(s.Config.Limits.Protect...)
	w.protect = protect.Under(w.Prefix, true)
	w.track = pattern.New(s.Config.Loop.Track...).Under(w.Prefix, false)
	if result := s.Config.Result; result.File != "" && result.Run == "" { // it is the work, even if git ignores it
		w.track = append(w.track, pattern.Paths(result.File).Under(w.Prefix, false)...)
	}
	if plan := w.PlanPath(); plan != "" { // even if it is ignored
		w.track = append(w.track, pattern.Paths(plan)...)
	}
	// Notes outlive a rollback, so a protected or append-only file cannot be one.
	appendOnly := pattern.New(s.Config.Limits.AppendOnly...)
	w.Notes = slices.DeleteFunc(slices.Clone(s.Config.Loop.Notes), func(note string) bool {
		return protect.Covers(filepath.Clean(note), false) || appendOnly.Covers(filepath.Clean(note), false)
	})
	w.notes = pattern.Paths(w.Notes...).Under(w.Prefix, false)
	return w
}

// IsNote reports whether a path, relative to Root, is one of the notes.
func (w *Workspace) IsNote(path string) bool {
	return w.notes.Covers(path, false) && !w.protect.Covers(path, false)
}

// Git says how git is run on a workspace's repository. An agent can write the repository's settings,
// and with them make git run programs, so Run must confine git as it does the agent.
type Git struct {
	Run proc.Runner // nil if only the files are wanted
	Env proc.Env
}

// Open returns the workspace that Lay has laid out. record writes its events to the journal.
func (s *Site) Open(lane state.Lane, layout Layout, git Git, record func(...event.Body) error) (*Workspace, error) {
	w := s.workspace(layout.Root, layout.Dir)
	if w.number, w.Layout, w.journal = lane.Number, layout, record; w.Shared {
		w.recallLifted()
	}
	if layout.GitDir != "" && git.Run != nil {
		w.Repo = gitrepo.Open(layout.Root, layout.GitDir, layout.commonDir, git.Run, git.Env)
	}
	for _, alone := range lane.ThisRun.Alone {
		w.passOver(alone.Paths)
	}
	return w, w.Prepare()
}

// build makes the directory under another name, so that a crash leaves no half of one.
func (s *Site) build(dir string, g state.Generation, fromDir string) error {
	staging := filepath.Join(s.Task.Dir, home.SignalDir, "staging")
	if err := errors.Join(home.MakeSignalDir(s.Task.Dir), disk.RemoveAll(staging), os.Mkdir(staging, 0o755)); err != nil {
		return err
	}
	var clone *gitrepo.Repo
	var err error
	if s.isRepoRoot() {
		clone, err = s.clone(staging, g.Commit, fromDir)
	}
	if err == nil {
		err = s.populate(cmp.Or(g.AsLeft(), g.Good.Snapshot), staging)
	}
	if err == nil && clone != nil {
		err = clone.AttachSubmodules()
	}
	if err != nil {
		return err
	}
	return os.Rename(staging, dir)
}

func (s *Site) clone(dir, commit, fromDir string) (*gitrepo.Repo, error) {
	if fromDir != "" {
		fromDir = filepath.Join(s.Task.Dir, fromDir)
	}
	clone, err := s.repo.Clone(dir, commit, fromDir)
	if err != nil {
		return nil, err
	}
	if err = s.fitClone(clone); s.Rehearsing == "" {
		err = errors.Join(err, s.repo.Exclude("/"+dirPrefix+"[0-9]*/", "/"+bestLink))
	}
	return clone, err
}

// fitClone keeps git from reporting what a generation lacks, or has as a link, on purpose.
func (s *Site) fitClone(clone *gitrepo.Repo) error {
	err := clone.Overlook(s.copyOf(s.Task.Dir).skip.paths())
	for _, path := range s.Config.Generations.Shared {
		err = errors.Join(err, clone.Exclude("/"+filepath.Clean(path)))
	}
	return err
}

// Prepare makes sure of what lies outside the snapshots and that a step may have removed: the
// signal directory, and the links to shared paths.
func (w *Workspace) Prepare() error {
	if err := w.checkPresent(); err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(w.Dir, 0o755), home.MakeSignalDir(w.Dir)); err != nil {
		return err
	}
	if w.Shared && w.site.Rehearsing == "" {
		return w.site.Task.Stamp() // a rollback may have made the directory anew
	}
	if !w.Nested {
		return nil
	}
	for _, path := range w.site.Config.Generations.Shared {
		if w.site.Config.Conventions().MakesShared && !disk.Exists(filepath.Join(w.site.Task.Dir, path)) {
			w.site.Log.Dropped("make a shared path", os.MkdirAll(filepath.Join(w.site.Task.Dir, path), 0o755))
		}
		if err := link(w.Root, filepath.Clean(path), filepath.Join(strings.Repeat("../", strings.Count(filepath.Clean(path), "/")+1), path)); err != nil {
			return fmt.Errorf("link the shared path %s: %w", path, err)
		}
	}
	return nil
}

// link makes a link inside dir unless something is there already.
func link(dir, path, target string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Lstat(path); err == nil {
		return nil
	}
	return errors.Join(root.MkdirAll(filepath.Dir(path), 0o755), root.Symlink(target, path))
}

// checkPresent says what to do about a workspace that has been deleted.
func (w *Workspace) checkPresent() error {
	switch {
	case disk.Exists(w.Root):
		return nil
	case !disk.Exists(w.site.Task.Dir):
		return fmt.Errorf("%s is gone: if it was moved, start furrow again there; if not, its kept work is safe: furrow -C %[1]s restore best --to DIR", w.site.Task.Dir)
	}
	return fmt.Errorf("%s is gone: furrow run builds it again from the last good state, and carries on", w.Root)
}

// Export writes a snapshot into dir, with links to whatever of the task's a workspace lacks on
// purpose, for the holdout command.
func (w *Workspace) Export(id, dir string) error {
	s := w.site
	if err := errors.Join(disk.RemoveAll(dir), s.Store.Export(id, dir), os.MkdirAll(filepath.Join(dir, w.Prefix), 0o755)); err != nil {
		return err
	}
	return w.linkApart(dir)
}

func (w *Workspace) linkApart(dir string) error {
	s := w.site
	for _, path := range slices.Concat(s.Hidden(), s.Resolve(s.Config.Sandbox.ChecksOnly), s.Resolve(s.Config.Generations.Shared)) {
		if relative, inside := disk.Inside(s.Task.Dir, path); inside {
			// Whatever the agent has put under that name must not stand in for the real thing.
			root, err := os.OpenRoot(dir)
			if err != nil {
				return err
			}
			relative = filepath.Join(w.Prefix, relative)
			if err := errors.Join(root.RemoveAll(relative), root.Close(), link(dir, relative, path)); err != nil {
				return err
			}
		}
	}
	return nil
}

package generations

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
)

// Work is the workspace's files at one moment, saved.
type Work struct {
	Snapshot    string
	Changes     []snapshot.Change // since the last good state
	Substantial []snapshot.Change // the same, notes aside
	Oversize    []string          // where the files over the size limit are now, relative to Dir
	Strays      []string          // what could not come back from a worker

	scan      snapshot.Scan
	rules     rules
	sizeLimit int64
}

// capture scans and saves, and compares the result with the snapshot base. It fails like Steady.
func (w *Workspace) capture(r rules, base, message string) (work Work, err error) {
	before, err := w.site.Store.Load(base)
	if err := errors.Join(err, w.checkPresent()); err != nil {
		return work, err
	}
	work.rules, work.sizeLimit = r, int64(w.site.Config.Limits.MaxFileSize)
	for changes := map[string]int{}; work.Snapshot == ""; {
		if work.scan, err = w.scan(r, before); err != nil {
			return work, err
		}
		work.Snapshot, err = w.site.Store.Save(work.scan.Tree, w.Root, base, message)
		if unsteady := new(fs.PathError); errors.Is(err, snapshot.ErrUnsteady) && errors.As(err, &unsteady) {
			changes[unsteady.Path]++
			if err = nil; changes[unsteady.Path] == tries {
				err = w.leaveAlone("it keeps changing", false, unsteady.Path)
			}
		}
		if err != nil {
			return work, err
		}
	}
	if err := w.Steady(); err != nil {
		return work, err
	}
	w.seen = work.scan.Tree
	work.Changes = snapshot.Diff(before, work.scan.Tree)
	work.Substantial = only(work.Changes, func(c snapshot.Change) bool { return !w.IsNote(c.Path) })
	return work, nil
}

// Capture saves the files as they are. It changes nothing.
func (w *Workspace) Capture(good event.Good, message string) (Work, error) {
	rules, err := w.stepRules(good)
	if err != nil {
		return Work{}, err
	}
	return w.capture(rules, good.Snapshot, message)
}

// Peek is Capture for the files of a launch that may never be judged. It leaves out those that have grown
// past the size limit.
func (w *Workspace) Peek(good event.Good, message string) (Work, error) {
	r, err := w.stepRules(good)
	if err != nil {
		return Work{}, err
	}
	r.MaxSize = int64(w.site.Config.Limits.MaxFileSize)
	return w.capture(r, good.Snapshot, message)
}

// CaptureStep saves the files as a launch left them, and moves aside what no snapshot can hold.
func (w *Workspace) CaptureStep(good event.Good, step int) (Work, error) {
	message := fmt.Sprintf("step %d, in generation %d", step, w.number)
	work, err := w.Peek(good, message)
	if err == nil && len(work.scan.TooDeep) > 0 {
		if err = w.clearTooDeep(work, work.rules.Saved[0]); err == nil {
			work, err = w.Peek(good, message)
		}
	}
	for _, path := range work.scan.Oversize {
		var aside string
		if err == nil {
			aside, err = w.tryAside(path, path, overLimit)
		}
		if aside != "" {
			work.Oversize = append(work.Oversize, aside)
		}
	}
	return work, err
}

// Intact reports whether the files that some work changed are still as it has them.
func (w *Workspace) Intact(work Work) bool {
	return work.scan.Tree.Unchanged(w.Root, snapshot.Paths(work.Changes))
}

// AsOf saves the files as they would be without what was written after a moment: those are as in the
// snapshot earlier.
func (w *Workspace) AsOf(good event.Good, earlier string, moment time.Time) (string, error) {
	work, err1 := w.Peek(good, "as furrow found them")
	before, err2 := w.site.Store.Load(earlier)
	if err := errors.Join(err1, err2); err != nil {
		return "", err
	}
	later := only(snapshot.Diff(before, work.scan.Tree), func(c snapshot.Change) bool {
		info, err := os.Lstat(filepath.Join(w.Root, c.Path))
		return err == nil && info.ModTime().After(moment) && info.ModTime().Before(time.Now())
	})
	return w.site.Store.Save(work.scan.Tree.Apply(reversed(later)), "", work.Snapshot, "as the agent left them")
}

// StraySignals lists the signal directories that are not the workspace's own, as an agent makes one
// whose shell is in a subdirectory.
func (w *Workspace) StraySignals(good event.Good) (dirs []string) {
	r, err := w.stepRules(good)
	if err != nil {
		return nil
	}
	r.MaxSize = int64(w.site.Config.Limits.MaxFileSize)
	ignoredPaths, skipped, err := w.scanner.LeftOut(r.Rules)
	w.site.Log.Dropped("look for stray signals", err)
	for _, ignored := range ignoredPaths { // such as a build directory
		if path := filepath.Join(w.Root, ignored, home.SignalDir); disk.Exists(path) && disk.RealPath(path) == path {
			skipped = append(skipped, filepath.Join(ignored, home.SignalDir))
		}
	}
	for _, path := range skipped {
		// furrow gives each of its own a .gitignore; such a one is another task's.
		if dir := filepath.Join(w.Root, path); filepath.Base(dir) == home.SignalDir && dir != w.Signals() && !disk.Exists(filepath.Join(dir, ".gitignore")) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Adopt takes the files as they are for the person's, and returns the last good state that has
// them, along with what they changed. Its gates and score are still the old ones.
func (w *Workspace) Adopt(good event.Good) (event.Good, Work, error) {
	rules, err := w.personsRules(good)
	if err != nil {
		return good, Work{}, err
	}
	work, err := w.capture(rules, good.Snapshot, fmt.Sprintf("the person's files, in generation %d", w.number))
	newRules := slices.ContainsFunc(work.Changes, snapshot.IsIgnoreFile) || good.Excludes != w.excludesDigest()
	good.Excludes = w.excludesDigest()
	if err == nil && newRules && good.Snapshot != "" { // unlike a step, the person may hide what is saved
		rules.Saved, rules.Trusted = rules.Saved[1:], nil
		work, err = w.capture(rules, good.Snapshot, "under the person's new ignore rules")
	}
	if err == nil {
		err = w.leaveAlone("it lies deeper than a path can", false, work.scan.TooDeep...)
	}
	if good.Snapshot != "" {
		good.Tree = snapshot.Fingerprint(good.Tree, work.Substantial)
	}
	good.Snapshot = work.Snapshot
	if good.Trusted == "" || newRules {
		good.Trusted = work.Snapshot
	}
	return good, work, err
}

// AdoptBeside is Adopt for a workspace in which the agent left work, saved as the snapshot left. It
// takes only the changes since then, to files that the work had not touched, and lists them. It also
// returns a snapshot of all that is there.
func (w *Workspace) AdoptBeside(good event.Good, left string) (next event.Good, now string, edited []string, err error) {
	work, err := w.Peek(good, fmt.Sprintf("the person's files beside the agent's, in generation %d", w.number))
	if err != nil {
		return good, "", nil, err
	}
	theirs, err := w.site.Store.Load(left)
	if err != nil {
		return good, "", nil, err
	}
	// What the agent has committed is missing from left if the person was on another branch then.
	agents := among(slices.Concat(work.scan.Oversize, w.committedSince(good.Git)))
	edits := only(work.Changes, func(c snapshot.Change) bool { return snapshot.Same(theirs.File(c.Path), c.Old) && !agents(c) })
	good.Tree = snapshot.Fingerprint(good.Tree, only(edits, func(c snapshot.Change) bool { return !w.IsNote(c.Path) }))
	good.Snapshot, err = w.site.Store.Save(work.rules.Saved[0].Apply(edits), "", good.Snapshot, "the last good state, with the person's edits")
	return good, work.Snapshot, snapshot.Paths(edits), err
}

// Differs reports whether the work's files are other than a snapshot's.
func (w *Workspace) Differs(work Work, id string) (bool, error) {
	other, err := w.site.Store.Load(id)
	return len(snapshot.Diff(other, work.scan.Tree)) > 0, err
}

// Unmatched lists the protect patterns that no file matches, which may be misspelt.
func (w *Workspace) Unmatched(work Work) []string {
	return slices.DeleteFunc(slices.Clone(w.site.Config.Limits.Protect), func(p string) bool {
		list := pattern.New(strings.TrimPrefix(p, "!")).Under(w.Prefix, true)
		return slices.ContainsFunc(snapshot.Diff(snapshot.Tree{}, work.scan.Tree), func(c snapshot.Change) bool { return list.Covers(c.Path, false) })
	})
}

// Unguarded lists ignored paths that protect names outright, and that furrow therefore cannot watch.
func (w *Workspace) Unguarded(work Work) []string {
	return slices.DeleteFunc(slices.Clone(work.scan.Ignored), func(path string) bool {
		named, _ := w.protect.Decide(path, true)
		return !named && !w.protect.Reaches(path, false)
	})
}

// IgnoredSince lists the ignored paths, caches aside, in which something was written after a moment.
func (w *Workspace) IgnoredSince(work Work, since time.Time) []string {
	budget := 20_000                          // entries to look at: this is only a hint
	since = since.Add(-10 * time.Millisecond) // file times come from a coarser clock
	return slices.DeleteFunc(slices.Clone(work.scan.Ignored), func(path string) bool {
		written := false
		_ = filepath.WalkDir(filepath.Join(w.Root, path), func(_ string, entry fs.DirEntry, err error) error {
			if err == nil {
				info, err := entry.Info()
				written = err == nil && info.ModTime().After(since)
			}
			if budget--; written || budget < 0 {
				return filepath.SkipAll
			}
			return nil
		})
		return !written
	})
}

// IgnoredWritten is IgnoredSince for the files as they are now.
func (w *Workspace) IgnoredWritten(good event.Good, since time.Time) ([]string, error) {
	work, err := w.Capture(good, "after the checks")
	return w.IgnoredSince(work, since), err
}

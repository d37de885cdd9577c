package generations

import (
	"bytes"
	"encoding/gob"
	"os"
	"path/filepath"
	"slices"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
)

// A file that changes while the checks run in place is their output, or the person has just saved it.
// Nothing on disk says which. So the checks are run once more: what they write again is theirs.

// A lifting is what one restore took out after a check.
type lifting struct {
	Snapshot string
	Changes  []suspect
}

// A suspect is a change that may be the checks' or the person's.
type suspect struct {
	snapshot.Change
	Home string // see homeOf
}

// A habit is something that the checks may do at every step. One field is set.
type habit struct {
	writes  string // this path
	fills   string // this directory, with files whose names differ each time
	formats string // the step's files that have this extension
	extends string // this path, with all that they wrote there before and more
}

// habits counts the signs of each habit.
type habits map[habit]int

// sure is more than one sign, since someone who is typing also saves a file during two runs.
const sure = 2

// explain reports whether a change is of a kind that the checks are known to make.
func (h habits) explain(c suspect, byStep bool) bool {
	return h[habit{writes: c.Path}] >= sure || h[habit{fills: c.Home}] >= sure || byStep && h[habit{formats: filepath.Ext(c.Path)}] >= sure
}

// learn compares the changes during two runs of the checks, and lists the paths that are not their doing.
func (h habits) learn(first, second []suspect) (persons []string) {
	signs := habits{}
	for _, runs := range [][2][]suspect{{first, second}, {second, first}} {
		own, other := runs[0], runs[1]
		paths, versions, homes := map[string]bool{}, map[version]bool{}, map[string]bool{}
		for _, c := range own {
			paths[c.Path] = true
		}
		again := map[string]bool{}
		for _, c := range other {
			again[c.Path], versions[versionOf(c.Change)] = true, true
			homes[c.Home] = homes[c.Home] || c.Home != "" && !paths[c.Path]
		}
		for _, c := range own {
			switch {
			case versions[versionOf(c.Change)]:
				if signs[habit{writes: c.Path}] = sure; c.Old != nil && filepath.Ext(c.Path) != "" {
					signs[habit{formats: filepath.Ext(c.Path)}] = sure
				}
			case again[c.Path]:
				signs[habit{writes: c.Path}] = max(signs[habit{writes: c.Path}], 1)
			case homes[c.Home]:
				signs[habit{fills: c.Home}] = 1
			default:
				persons = append(persons, c.Path)
			}
		}
	}
	for habit, n := range signs {
		h[habit] += n
	}
	return persons
}

// SortOut decides whose the changes are that have been put back since it was last called, and records
// that the person's are owed to them. If it is in doubt it calls rerun, which runs the checks again on
// the work and puts the files back, or returns false. A protected file never comes back.
func (w *Workspace) SortOut(work Work, rerun func() (bool, error)) error {
	byStep := among(snapshot.Paths(work.Changes))
	isKnown := func(c suspect) bool { return w.habits.explain(c, byStep(c.Change)) || w.protect.Covers(c.Path, false) }
	doubtful := func(from int) (suspects []suspect) {
		for _, l := range w.lifted[from:] {
			suspects = append(suspects, l.Changes...)
		}
		return slices.DeleteFunc(suspects, isKnown)
	}
	var persons []string
	// A file that differs in two runs has a date in it, or was saved twice. A third run tells which.
	for earlier, runs := doubtful(0), 1; len(earlier) > 0 && runs < 3; runs++ {
		sofar := len(w.lifted)
		if ran, err := rerun(); err != nil {
			return err
		} else if !ran {
			break
		}
		later := slices.DeleteFunc(doubtful(sofar), func(c suspect) bool { return slices.Contains(persons, c.Path) })
		persons = append(persons, w.typedOn(earlier, later)...)
		isTyped := among(persons)
		typed := func(c suspect) bool { return isTyped(c.Change) }
		earlier, later = slices.DeleteFunc(earlier, typed), slices.DeleteFunc(later, typed)
		persons = append(persons, w.habits.learn(earlier, later)...)
		isPersons := among(persons)
		earlier = slices.DeleteFunc(slices.Concat(earlier, later), func(c suspect) bool { return isPersons(c.Change) || isKnown(c) })
	}
	for _, path := range persons {
		delete(w.habits, habit{writes: path})
	}
	return w.oweLifted(among(persons))
}

// mostExtensions bounds how often a file is taken for the person's because it has grown, in case it is
// a check that keeps a history there.
const mostExtensions = 5

// typedOn lists the files whose later version has all that the earlier one added, and more. Each run of
// the checks starts from the same files, so only an editor remembers the earlier one.
func (w *Workspace) typedOn(earlier, later []suspect) (paths []string) {
	last := map[string]suspect{}
	for _, c := range earlier {
		last[c.Path] = c
	}
	for _, c := range later {
		was, sign := last[c.Path], habit{extends: c.Path}
		if was.New == nil || c.New == nil || c.New.Size <= was.New.Size || w.habits[sign] >= mostExtensions {
			continue
		}
		first, second, ok, _ := w.contents(snapshot.Change{Path: c.Path, Old: was.New, New: c.New})
		base, _, _, _ := w.contents(was.Change)
		if ok && hasMore(first, base) && !hasMore(first, base, second) {
			w.habits[sign]++
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// OweUnsorted takes whatever has been put back for the person's, when there will be no chance to tell.
func (w *Workspace) OweUnsorted() error {
	return w.oweLifted(func(c snapshot.Change) bool { return !w.protect.Covers(c.Path, false) })
}

func (w *Workspace) oweLifted(isPersons func(snapshot.Change) bool) error {
	var events []event.Body
	for _, l := range w.lifted {
		var changes []snapshot.Change
		for _, c := range l.Changes {
			changes = append(changes, c.Change)
		}
		if changes = only(changes, isPersons); len(changes) > 0 {
			owed, err := w.owe(l.Snapshot, changes)
			if err != nil {
				return err
			}
			events = append(events, owed)
		}
	}
	err := w.record(events...)
	if err == nil {
		w.Unsorted()
	}
	return err
}

// Unsorted gives up on what has been put back. It stays named, and does not come back.
func (w *Workspace) Unsorted() {
	if len(w.lifted) > 0 {
		w.site.Log.Removed(os.Remove(w.liftedFile()))
	}
	w.lifted = nil
}

// liftedFile holds what has yet to be sorted out, for the next start if this one is killed.
func (w *Workspace) liftedFile() string { return w.site.Task.Path("lifted") }

func (w *Workspace) lift(l lifting) error {
	w.lifted = append(w.lifted, l)
	if !slices.ContainsFunc(l.Changes, func(c suspect) bool { return !w.habits.explain(c, true) }) {
		return nil // the checks' usual output
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(w.lifted); err != nil {
		return err
	}
	return disk.Replace(w.liftedFile(), data.Bytes(), 0o600)
}

// recallLifted passes over a file that cannot be read, since the journal names what was in it.
func (w *Workspace) recallLifted() {
	data, err := os.ReadFile(w.liftedFile())
	if err != nil {
		return
	}
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&w.lifted)
	if err != nil || slices.ContainsFunc(w.lifted, func(l lifting) bool { return w.site.Store.Lacks([]string{l.Snapshot}) }) {
		w.Unsorted()
	}
}

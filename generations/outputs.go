package generations

import (
	"path/filepath"
	"slices"

	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
)

// A file that changes while the checks run in place is their output, or the person has just saved it.
// Nothing on disk says which. So the checks are run once more: what they write again is theirs.

// A lifting is what one restore took out after a check.
type lifting struct {
	snapshot string
	changes  []suspect
}

// A suspect is a change that may be the checks' or the person's.
type suspect struct {
	snapshot.Change
	home string // see homeOf
}

// A habit is something that the checks may do at every step. One field is set.
type habit struct {
	writes  string // this path
	fills   string // this directory, with files whose names differ each time
	formats string // the step's files that have this extension
}

// habits counts the signs of each habit.
type habits map[habit]int

// sure is more than one sign, since someone who is typing also saves a file during two runs.
const sure = 2

// explain reports whether a change is of a kind that the checks are known to make.
func (h habits) explain(c suspect, byStep bool) bool {
	return h[habit{writes: c.Path}] >= sure || h[habit{fills: c.home}] >= sure || byStep && h[habit{formats: filepath.Ext(c.Path)}] >= sure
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
			homes[c.home] = homes[c.home] || c.home != "" && !paths[c.Path]
		}
		for _, c := range own {
			switch {
			case versions[versionOf(c.Change)]:
				if signs[habit{writes: c.Path}] = sure; c.Old != nil && filepath.Ext(c.Path) != "" {
					signs[habit{formats: filepath.Ext(c.Path)}] = sure
				}
			case again[c.Path]:
				signs[habit{writes: c.Path}] = max(signs[habit{writes: c.Path}], 1)
			case homes[c.home]:
				signs[habit{fills: c.home}] = 1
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
	defer w.Unsorted()
	byStep := among(snapshot.Paths(work.Changes))
	doubtful := func(from int) (suspects []suspect) {
		for _, l := range w.lifted[from:] {
			suspects = append(suspects, l.changes...)
		}
		return slices.DeleteFunc(suspects, func(c suspect) bool { return w.habits.explain(c, byStep(c.Change)) || w.protect.Covers(c.Path, false) })
	}
	first, sofar := doubtful(0), len(w.lifted)
	if len(first) == 0 {
		return nil
	}
	if ran, err := rerun(); err != nil || !ran {
		return err
	}
	isPersons := among(w.habits.learn(first, doubtful(sofar)))
	var events []event.Body
	for _, l := range w.lifted {
		var changes []snapshot.Change
		for _, c := range l.changes {
			changes = append(changes, c.Change)
		}
		if changes = only(changes, isPersons); len(changes) > 0 {
			owed, err := w.owe(l.snapshot, changes)
			if err != nil {
				return err
			}
			events = append(events, owed)
		}
	}
	return w.record(events...)
}

// Unsorted gives up on what has been put back. It stays named, and does not come back.
func (w *Workspace) Unsorted() { w.lifted = nil }

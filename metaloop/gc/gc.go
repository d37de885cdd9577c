// Package gc frees the room that a task takes: old generations, logs and snapshots, in that order. Each is
// safe to repeat, so after a kill the next call finishes the work.
package gc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/logs"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
)

// PolicyOf returns what a [keep] table lets go at some moment.
func PolicyOf(keep configs.Keep, now time.Time) (p control.GC) {
	if p.Generations = keep.Generations; keep.RolledBack > 0 {
		p.RolledBack = now.Add(-keep.RolledBack.Std())
	}
	return p
}

// A Task is one that the caller holds, unless it is for a dry run.
type Task struct {
	Site   *generations.Site // its Task, Store and Env
	State  state.State
	Events []event.Event // all of them, up to that state
	Append func(...event.Body) error

	// For a run that is at work meanwhile.
	Live bool
	Busy []int // the generations that a turn under way uses
}

// Collect frees what a policy lets go, less what always stays.
func Collect(t Task, p control.GC) (freed view.Freed, err error) {
	if t.State.Seq == 0 {
		return freed, nil // with its journal gone, nothing says what is wanted
	}
	if t.State, freed, err = t.removeGenerations(p); err != nil {
		return freed, err
	}
	choice := choose(t.State, t.Events, p)
	var size int64
	freed.Logs, size = logs.Dir(t.Site.Task.Logs()).Free(choice.logs, p.DryRun)
	if freed.Bytes += size; !disk.Exists(t.Site.Task.Snapshots()) {
		return freed, nil
	}
	prune := t.Site.Store.Prune
	if p.DryRun {
		prune = t.Site.Store.WouldPrune
	}
	pruned, err := prune(snapshot.Wanted{IDs: choice.stay, Also: choice.staysUnlisted, InUse: t.Live})
	if disk.NoRoom(err) {
		err = fmt.Errorf("to free snapshots, the disk needs room for a copy of those that stay: free some elsewhere, or with --keep-generations, and try again (%w)", err)
	}
	freed.Snapshots, freed.Bytes = pruned.Snapshots, freed.Bytes+pruned.Bytes
	return freed, err
}

// removeGenerations returns the state without them. A directory goes before the journal says so: a generation
// whose directory is missing is nothing new to a run, and the journal may need the room.
func (t Task) removeGenerations(p control.GC) (_ state.State, freed view.Freed, err error) {
	site := t.Site
	if !disk.Exists(site.Task.Dir) { // its snapshots may be all that is left
		return t.State, freed, nil
	}
	var removed event.GenerationsRemoved
	shifts := generations.ShiftsOf(t.Events)
	for _, g := range oldGenerations(t.State, t.Events, p.Generations, append(slices.Clone(t.Busy), generations.LinkedBest(site.Task.Dir))) {
		if why := site.WhyKeep(g, shifts[g.Number]); why != "" {
			freed.Spared = append(freed.Spared, view.Spared{Dir: g.Dir, Why: why})
			continue
		}
		size := disk.Use(filepath.Join(site.Task.Dir, g.Dir))
		if !p.DryRun {
			if failure := site.Discard(g); failure != nil {
				freed.Spared = append(freed.Spared, view.Spared{Dir: g.Dir, Why: "it cannot be deleted: " + failure.Error()})
				continue
			}
		}
		removed.Generations = append(removed.Generations, g.Number)
		removed.Edits = append(removed.Edits, editsIn(t.Events, g.Number)...)
		freed.Generations, freed.Bytes = append(freed.Generations, g.Dir), freed.Bytes+size
	}
	if freed.Edits = removed.Edits; !p.DryRun {
		if failure := site.FinishDiscarding(); failure != nil && !errors.Is(failure, os.ErrNotExist) {
			freed.Spared = append(freed.Spared, view.Spared{Dir: generations.DiscardDir, Why: "it cannot be deleted: " + failure.Error()})
		}
		if best, ok := t.State.Best(); ok && !best.InPlace() {
			err = site.MendBestLink(best.Dir)
		}
		if len(removed.Generations) > 0 {
			err = errors.Join(err, t.Append(removed))
		}
	}
	return t.State.Apply(event.Event{Seq: t.State.Seq + 1, Body: removed}), freed, err
}

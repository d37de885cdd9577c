package metaloop

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/state"
)

// damagedName is where something damaged is kept.
func damagedName(path string, now time.Time) string {
	return path + ".damaged-" + now.UTC().Format("20060102-150405.000")
}

// openJournal opens a task's journal, after salvaging it if it is damaged. It also returns the last
// event that is no news to a watcher.
func openJournal(task home.Task) (j *journal.Journal, seen uint64, err error) {
	j, err = journal.Open(task.Journal(), readerPatience, time.Now)
	if err == nil {
		return j, j.State().Seq, nil
	}
	if !errors.As(err, new(*journal.DamagedError)) {
		return nil, 0, err
	}
	remains, err := journal.ReadRemains(task.Journal())
	if err != nil {
		return nil, 0, err
	}
	s, err := journal.Fold(state.State{}, remains.Whole...)
	if err != nil {
		return nil, 0, err
	}
	original := damagedName(task.Journal(), time.Now())
	more := bridge(s, remains.Later, event.JournalSalvaged{Through: s.Seq, Original: original, Best: generations.LinkedBest(task.Dir)})
	if err := journal.Replace(task.Journal(), original, remains.Whole, time.Now(), more...); err != nil {
		return nil, 0, fmt.Errorf("salvage the damaged journal %s: %w", task.Journal(), err)
	}
	j, err = journal.Open(task.Journal(), readerPatience, time.Now)
	return j, s.Seq + uint64(len(more)) - 1, err
}

// bridge returns the events that take a task from s, its state at the damage, to the present. What can
// be read beyond the damage has gaps, so it gives only the last run's settings, its spending and the numbers.
func bridge(s state.State, later []event.Event, salvaged event.JournalSalvaged) (events []event.Body) {
	if n := len(s.Generations); n > 0 && salvaged.Best < s.Generations[n-1].Number {
		salvaged.Best = 0 // its record is whole
	}
	var opened *event.RunOpened
	broken := event.RunClosed{Reason: event.Errored, Detail: "its journal was damaged"}
	closed, newRun := broken, s.Run.Ended()
	for _, e := range later {
		switch b := e.Body.(type) {
		case event.RunOpened:
			if opened, closed = &b, broken; !b.Resumed {
				newRun, salvaged.Usage, salvaged.Billed = true, event.Usage{}, 0
			}
		case event.RunClosed:
			closed = event.RunClosed{Reason: b.Reason, Detail: b.Detail}
		case event.Launched:
			salvaged.Steps, salvaged.Launches = max(salvaged.Steps, b.Step), b.Launch
		case event.Decided:
			salvaged.Steps = max(salvaged.Steps, b.Step)
		case event.LaunchEnded:
			if salvaged.Usage = salvaged.Usage.Plus(b.Usage); b.Payer != event.Subscription {
				salvaged.Billed += b.Usage.Cost
			}
		}
	}
	if opened != nil {
		opened.Resumed = !newRun
		events = append(events, *opened)
	}
	if opened != nil || s.Run.Open {
		salvaged.Closed = &closed
	}
	return append(events, salvaged)
}

// openStore opens the snapshot store, and begins a new one if it lacks what the journal names.
func (r *run) openStore() (err error) {
	needed := r.journal.State().Snapshots()
	r.Site.Store, err = snapshot.Open(r.Task.Snapshots(), r.Site.Env, r.Task.ID)
	if r.Site.Store != nil && (err == nil && r.Site.Store.Lacks(needed) || err != nil && r.Site.Store.Damaged(needed)) {
		return r.resetStore()
	}
	return err
}

// mendStore returns nil if a failure comes of a damaged store, once that has been replaced.
func (r *run) mendStore(failure error) error {
	if r.storeReset || !r.Site.Store.Damaged(r.journal.State().Snapshots()) {
		return failure
	}
	return r.resetStore()
}

// resetStore sets the store aside, and saves each generation's directory in a new one.
func (r *run) resetStore() (err error) {
	r.storeReset, r.earlierOrigin = true, event.OriginSaved{}
	reset := event.SnapshotsReset{Original: damagedName(r.Task.Snapshots(), r.Now()), Saved: map[int]string{}}
	if err := os.Rename(r.Task.Snapshots(), reset.Original); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("set the damaged snapshot store aside: %w", err)
	}
	if r.Site.Store, err = snapshot.Open(r.Task.Snapshots(), r.Site.Env, r.Task.ID); err != nil {
		return err
	}
	s := r.journal.State()
	for _, g := range s.Generations {
		if reset.Saved[g.Number], err = r.Site.Resave(s.Lane(g.Number)); err != nil {
			return err
		}
	}
	return r.journal.Append(reset)
}

package worker

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/loop/job"
)

// How long a worker keeps what no pilot has asked about.
const (
	seatsStay   = 7 * 24 * time.Hour
	recordsStay = 90 * 24 * time.Hour
)

// leave deletes a seat, and returns what its launch has used if the pilot has asked for that.
func (w *worker) leave(t *task, account bool) *job.Outcome {
	t.seat.close()
	if err := errors.Join(w.spareAside(t.seat.String()), w.remove(t.seat.String())); err != nil {
		w.logf("cannot delete generation %d of %s: %v", t.id.Generation, t.id.Task, err)
	}
	if !account {
		return nil
	}
	known := w.recall(t.id)
	return &job.Outcome{Forgotten: true, Usage: known.Usage, Payer: known.Payer}
}

// remove deletes the state first: a seat that has only half its files must not be taken up again.
func (w *worker) remove(name string) error {
	return errors.Join(disk.RemoveAll(w.stateOf(name).Path()), disk.RemoveAll(filepath.Join(w.work, name)))
}

// asideDir holds, under the name of each seat that has gone, the files that were moved aside there.
const asideDir = "aside"

// spareAside takes those out of a seat, since the pilot has no copy of them.
func (w *worker) spareAside(name string) error {
	found, _ := fs.Glob(os.DirFS(filepath.Join(w.work, name)), "*/*/"+home.SignalDir+"/aside")
	if len(found) == 0 {
		return nil
	}
	spared, err := disk.MoveAside(filepath.Join(w.work, name, found[0]), filepath.Join(w.work, asideDir, name))
	if err == nil {
		w.logf("what was moved aside is in %s, for %s", spared, text.Span(seatsStay))
		_ = os.Chtimes(spared, time.Now(), time.Now())
	}
	return err
}

func (w *worker) sweepDaily() {
	for {
		w.sweep(time.Now())
		if !clock.Sleep(w.ctx, 24*time.Hour) {
			return
		}
	}
}

// sweep deletes the seats of runs that were stopped and not resumed. The pilot has all their work.
func (w *worker) sweep(now time.Time) {
	older := func(path string, stay time.Duration) bool {
		info, err := os.Stat(path)
		return err != nil || now.Sub(info.ModTime()) > stay
	}
	w.mu.Lock() // so that no seat is opened meanwhile
	defer w.mu.Unlock()
	busy := map[string]bool{}
	for id, s := range w.seats {
		select {
		case <-s.current.done:
			if older(s.state().Path(), seatsStay) {
				s.close()
			}
		default:
			busy[id.String()] = true
		}
	}
	seats, _ := os.ReadDir(w.work)
	for _, entry := range seats {
		if entry.Name() != asideDir && !busy[entry.Name()] && older(w.stateOf(entry.Name()).Path(), seatsStay) {
			_ = w.remove(entry.Name()) // it is tried again tomorrow
		}
	}
	for dir, stay := range map[string]time.Duration{path(w.Home, "launches"): recordsStay, filepath.Join(w.work, asideDir): seatsStay} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if old := filepath.Join(dir, entry.Name()); older(old, stay) {
				_ = disk.RemoveAll(old)
			}
		}
	}
}

package worker

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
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
	if err := w.remove(t.seat.String()); err != nil {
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

func (w *worker) sweepDaily() {
	for {
		w.sweep(time.Now())
		select {
		case <-w.ctx.Done():
			return
		case <-time.After(24 * time.Hour):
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
		if !busy[entry.Name()] && older(w.stateOf(entry.Name()).Path(), seatsStay) {
			_ = w.remove(entry.Name()) // it is tried again tomorrow
		}
	}
	records, _ := os.ReadDir(path(w.Home, "launches"))
	for _, entry := range records {
		if file := path(w.Home, "launches", entry.Name()); older(file, recordsStay) {
			_ = os.Remove(file)
		}
	}
}

package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/loop/job"
)

// NoPlace is the error for a generation that no worker can take now.
type NoPlace struct {
	Busy  bool // some are at work, and will have a place in time
	Unfit bool // every one of them has to be mended first
	why   []string
}

func (e *NoPlace) Error() string {
	if e.Busy {
		return "all the workers' places are taken"
	}
	why := slices.Compact(e.why)
	if len(why) > 5 {
		why = append(why[:5:5], fmt.Sprintf("and %d more", len(why)-5))
	}
	return "no worker can take it: " + cmp.Or(strings.Join(why, "; "), "none has joined")
}

// ready lists the workers that could be given a generation, by name.
func (f *Fleet) ready(ctx context.Context) (ready []*worker, none *NoPlace) {
	f.mu.Lock()
	all := slices.SortedFunc(maps.Values(f.workers), func(a, b *worker) int { return cmp.Compare(a.member.Name, b.member.Name) })
	f.mu.Unlock()
	none = &NoPlace{Unfit: len(all) > 0}
	for _, w := range all {
		if p, looked := w.now(); p.looks+p.failed == 0 {
			select {
			case <-looked:
			case <-ctx.Done():
			}
		}
		if why, unfit := w.obstacle(time.Now()); why == "" {
			ready = append(ready, w)
		} else {
			none.why, none.Unfit = append(none.why, why), none.Unfit && unfit
		}
	}
	none.Busy, none.Unfit = len(ready) > 0, none.Unfit && len(ready) == 0
	return ready, none
}

// load is the share of a worker's places that this run has.
func (w *worker) load() float64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return float64(len(w.leases)) / float64(max(w.pulse.Places, 1))
}

// isLastChoice reports whether a worker is in doubt, or among some to avoid.
func (w *worker) isLastChoice(avoid []string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Now().Before(w.doubted) || slices.Contains(avoid, w.member.Name)
}

// Doubt makes a worker the last choice for an hour.
func (f *Fleet) Doubt(name string) {
	if w := f.worker(name); w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.doubted = time.Now().Add(time.Hour)
	}
}

// HasPlace reports whether one is free on a worker that is not a last choice.
func (f *Fleet) HasPlace(ctx context.Context, avoid []string) bool {
	ready, _ := f.ready(ctx)
	return slices.ContainsFunc(ready, func(w *worker) bool {
		if w.isLastChoice(avoid) || w.load() >= 1 {
			return false
		}
		p, _ := w.now()
		holders, err := w.line.Holders(ctx, p.Places)
		return err == nil && slices.Contains(holders, "")
	})
}

// Take leases a place for a seat, on the worker where the run has least. Its error is a *NoPlace.
func (f *Fleet) Take(ctx context.Context, id job.Seat, avoid []string) (*Seat, error) {
	f.choosing.Lock()
	defer f.choosing.Unlock()
	ready, none := f.ready(ctx)
	cost := func(w *worker) float64 {
		if w.isLastChoice(avoid) {
			return w.load() + 1
		}
		return w.load()
	}
	slices.SortStableFunc(ready, func(a, b *worker) int { return cmp.Compare(cost(a), cost(b)) })
	for _, w := range ready {
		if s := (&Seat{Seat: id, Worker: w.member.Name, fleet: f, place: -1}); w.load() < 1 && s.lease(ctx, w) {
			return s, nil
		}
	}
	return nil, none
}

// Visit returns a seat that needs no place, for a moment's work: on the worker named if that is ready, or else on any.
func (f *Fleet) Visit(ctx context.Context, id job.Seat, name string) (*Seat, error) {
	ready, none := f.ready(ctx)
	if len(ready) == 0 {
		return nil, none
	}
	w := ready[max(0, slices.IndexFunc(ready, func(w *worker) bool { return w.member.Name == name }))]
	return &Seat{Seat: id, Worker: w.member.Name, fleet: f, place: -1}, nil
}

// Resume returns a seat that an earlier process had.
func (f *Fleet) Resume(ctx context.Context, id job.Seat, name string) *Seat {
	s := &Seat{Seat: id, Worker: name, fleet: f, place: -1}
	f.choosing.Lock()
	defer f.choosing.Unlock()
	_, _ = f.ready(ctx) // for the first look at it
	if w := f.worker(name); w != nil {
		s.lease(ctx, w)
	}
	return s
}

func (s *Seat) holder() string { return fmt.Sprintf("%s-%d", s.Task, s.Generation) }

// lease takes the place that the generation had, or else a free one.
func (s *Seat) lease(ctx context.Context, w *worker) bool {
	p, _ := w.now()
	holders, err := w.line.Holders(ctx, p.Places)
	place := slices.Index(holders, s.holder())
	w.mu.Lock()
	for i, holder := range holders {
		if place < 0 && holder == "" && w.leases[i] == "" {
			place = i
		}
	}
	w.mu.Unlock()
	if err != nil || place < 0 {
		return false
	}
	if held, _ := w.line.Lease(ctx, place, s.holder()); !held {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	s.place, w.leases[place] = place, s.holder()
	return true
}

// Shun keeps generations from the seat's worker for a while, and reports whether the reason is news.
func (s *Seat) Shun(why string, unfit bool) (news bool) {
	w := s.fleet.worker(s.Worker)
	if w == nil {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.shunned
	w.shunned = shunning{why: text.Line(why, 600), unfit: unfit, count: before.count + 1, boot: w.pulse.Boot}
	w.shunned.until = time.Now().Add(clock.Doubling(w.line.Grace, 15*time.Minute, w.shunned.count))
	return before.why != w.shunned.why
}

// Pardon has every worker tried again.
func (f *Fleet) Pardon() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, w := range f.workers {
		w.mu.Lock()
		w.shunned, w.doubted = shunning{}, time.Time{}
		w.mu.Unlock()
	}
}

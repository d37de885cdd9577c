package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/service/remote"
	"github.com/furrow/furrow/loop/job"
)

// ErrLost is what every error is after which a seat is of no more use. Such an error's text says why.
var ErrLost = errors.New("the worker is lost")

// ErrOutOfTouch is what such an error is if the worker may still be at work.
var ErrOutOfTouch = errors.New("the worker is out of touch")

type (
	lostError string
	stopped   string
)

func (e lostError) Error() string      { return string(e) }
func (lostError) Is(target error) bool { return target == ErrLost || target == ErrOutOfTouch }
func (e stopped) Error() string        { return string(e) }
func (stopped) Is(target error) bool   { return target == ErrLost }

// A worker is what a run knows of one.
type worker struct {
	fleet   *Fleet
	member  remote.Member
	line    *remote.Line
	orders  remote.Queue[job.Order]
	ctx     context.Context // ends when it is revoked
	dismiss context.CancelCauseFunc

	mu      sync.Mutex
	pulse   pulse
	looked  chan struct{} // closes at the next look
	leases  map[int]string
	shunned shunning
	doubted time.Time // until when it is the last choice
}

// A pulse is what the looks at a worker's presence have shown. It counts looks, and not time: while the hub is
// down or the pilot sleeps, a worker's silence is not its own.
type pulse struct {
	remote.Presence
	looks  int // that the hub has answered, running
	silent int // of those, since the worker was last heard
	failed int // looks that the hub has not answered, running
}

// after returns the pulse after one more look.
func (p pulse) after(seen remote.Presence, err error, beat time.Duration, now time.Time) pulse {
	switch {
	case err != nil:
		p.looks, p.silent, p.failed = 0, 0, p.failed+1
		return p
	case seen.At.IsZero() || seen.At.Equal(p.At):
		p.silent++
	case p.At.IsZero(): // it may have died a little before the run began
		p.Presence, p.silent = seen, min(max(0, int(now.Sub(seen.At)/beat)), quiet)
	default:
		p.Presence, p.silent = seen, 0
	}
	p.looks, p.failed = p.looks+1, 0
	return p
}

// quiet is how many beats a worker may miss and still be given a generation.
const quiet = 3

func (p pulse) present() bool { return p.looks > 0 && !p.At.IsZero() && !p.Left && p.silent < quiet }

// loss says why the worker counts as lost, or returns nil.
func (p pulse) loss(link remote.Link) error {
	switch {
	case p.Left && p.looks > 0:
		return stopped("it was stopped")
	case time.Duration(p.silent)*link.Beat() >= link.Grace:
		return lostError("it has been silent for " + text.Span(link.Grace))
	}
	return nil
}

// A shunning keeps generations from a worker that has failed them.
type shunning struct {
	why   string
	unfit bool
	count int
	until time.Time
	boot  string // to start it again is to say that it has been mended
}

func (f *Fleet) enlist(m remote.Member) (*worker, error) {
	line, err := remote.Hold(m.Link, true)
	if err != nil {
		return nil, err
	}
	w := &worker{fleet: f, member: m, line: line, looked: make(chan struct{}), leases: map[int]string{}}
	w.orders = remote.Queue[job.Order]{Line: line, Name: remote.Orders}
	w.ctx, w.dismiss = context.WithCancelCause(f.ctx)
	f.tending.Go(func() {
		defer line.Close()
		for w.look(); clock.Sleep(w.ctx, line.Beat()); {
			w.look()
		}
	})
	f.tending.Go(func() {
		reports := remote.Queue[job.Report]{Line: line, Name: remote.Reports, Dir: f.Task.Path()}
		reports.Receive(w.ctx, f.Task.ID, w.deliver, func(err error) { f.Log.Dropped("read a report of "+m.Name, err) })
	})
	return w, nil
}

// revocation returns the error for the jobs of a worker that is revoked now. One that was connected ends them at once.
func (w *worker) revocation() error {
	if p, _ := w.now(); p.present() {
		return stopped("it has been revoked")
	}
	return lostError("it has been revoked")
}

func (w *worker) deliver(r job.Report) {
	w.fleet.mu.Lock()
	defer w.fleet.mu.Unlock()
	select {
	case w.fleet.inboxes[Job{w.member.Name, r.ID}] <- r:
	default: // an outcome that is still wanted is asked for again
	}
}

// look reads the worker's presence, and renews the run's places there.
func (w *worker) look() {
	seen, err := w.line.Presence(w.ctx)
	w.mu.Lock()
	before := w.pulse
	w.pulse = before.after(seen, err, w.line.Beat(), time.Now())
	close(w.looked)
	w.looked = make(chan struct{})
	leases, failed := maps.Clone(w.leases), w.pulse.failed
	w.mu.Unlock()
	if down := time.Duration(failed)*w.line.Beat() >= w.line.Grace; w.ctx.Err() == nil && (down || failed == 0 && before.failed > 0) {
		w.fleet.noteHub(w, down)
	}
	for place, holder := range leases {
		_, _ = w.line.Lease(w.ctx, place, holder) // the worker keeps to its places whoever has the lease
	}
}

func (w *worker) now() (pulse, <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.pulse, w.looked
}

// obstacle says why a worker cannot be given a generation now, places aside, or returns "". unfit is true if
// that is for a person to mend.
func (w *worker) obstacle(now time.Time) (why string, unfit bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch p, shunned := w.pulse, w.shunned; {
	case p.failed > 0:
		return unreachable(w.member).Error(), false
	case !p.present():
		return w.member.Name + " is not connected", false
	case p.Version != remote.Version:
		return otherVersion(w.member.Name, p.Version).Error(), true
	case now.Before(shunned.until) && shunned.boot == p.Boot:
		return w.member.Name + ": " + shunned.why, shunned.unfit
	}
	return "", false
}

func otherVersion(name, version string) error {
	return fmt.Errorf("%s has furrow %s, and this is %s: install the same version on both", name, version, remote.Version)
}

func unreachable(m remote.Member) error {
	if m.OnHub() {
		return remote.ErrNoHub
	}
	return fmt.Errorf("cannot reach %s", m.URLs[0])
}

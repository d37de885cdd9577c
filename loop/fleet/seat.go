package fleet

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/service/remote"
	"github.com/furrow/furrow/loop/job"
)

// A Seat is a generation's stay on a worker. Only one goroutine may use it.
type Seat struct {
	job.Seat
	Worker string

	fleet *Fleet
	place int // -1 if it has no lease
}

// A Call is one job's dealings with a worker. All of it fails with ErrLost once the worker is lost.
type Call struct {
	Job
	worker  *worker
	asked   context.Context // the caller's; when it ends, the job is cut short
	ctx     context.Context // ends when no outcome can be hoped for
	end     context.CancelCauseFunc
	reports <-chan job.Report
}

// Call begins a job's dealings, which End must end.
func (s *Seat) Call(ctx context.Context, id job.ID) (*Call, error) {
	w := s.fleet.worker(s.Worker)
	if w == nil {
		return nil, lostError("it has been revoked, or is no longer among the run's")
	}
	c := &Call{Job: Job{s.Worker, id}, worker: w, asked: ctx}
	c.reports = s.fleet.inbox(c.Job)
	c.ctx, c.end = context.WithCancelCause(w.ctx)
	go c.watch()
	return c, nil
}

// End ends a call.
func (c *Call) End() {
	c.end(nil)
	c.worker.fleet.closeInbox(c.Job)
}

// watch gives up on the job when the worker is lost, or does not answer a cut.
func (c *Call) watch() {
	const mostAfterCut = 30 * time.Second
	var patience <-chan time.Time
	for asked := c.asked.Done(); ; {
		p, looked := c.worker.now()
		if loss := p.loss(c.worker.line.Link); loss != nil {
			c.end(loss)
		} else if patience != nil && !c.worker.line.Up() {
			c.end(lostError("the hub was down when its work was to be cut short"))
		}
		select {
		case <-c.ctx.Done():
			return
		case <-looked:
		case <-asked:
			asked, patience = nil, time.After(mostAfterCut)
		case <-patience:
			c.end(lostError("it did not answer when its work was to be cut short"))
		}
	}
}

// failure returns the loss of the worker, if that is what lies behind an error.
func (c *Call) failure(err error) error {
	if cause := context.Cause(c.ctx); err != nil && errors.Is(cause, ErrLost) {
		return cause
	}
	return err
}

// Put stores a part of the job.
func (c *Call) Put(part string, write func(io.Writer) error) (remote.Blob, error) {
	blob, err := c.worker.line.Put(c.ctx, c.String()+"-"+part, write)
	return blob, c.failure(err)
}

// Take fetches a part of the outcome.
func (c *Call) Take(blob remote.Blob) (io.ReadCloser, error) {
	content, err := c.worker.line.Take(c.ctx, blob, c.worker.fleet.Task.Path(), remote.MostBlob)
	return content, c.failure(err)
}

// Run has the worker do a job, and follows it to its outcome. With a nil job it follows the one that an earlier
// process gave.
func (c *Call) Run(j *job.Job, messages <-chan harness.Message, hear func(job.News)) (job.Outcome, error) {
	w, order, heard := c.worker, &job.Order{Job: j}, 0
	was, looked := w.now()
	// Asking again makes up for whatever a crash of the hub or the worker has lost.
	again := time.NewTicker(w.line.Grace / 2)
	defer again.Stop()
	for cut := c.asked.Done(); ; {
		if order != nil {
			order.ID = c.ID
			if err := w.orders.Send(c.ctx, c.Topic(), *order); err != nil {
				return job.Outcome{}, c.failure(err)
			}
		}
		order = nil
		select {
		case <-c.ctx.Done():
			return job.Outcome{}, context.Cause(c.ctx)
		case r := <-c.reports:
			for _, news := range r.News[min(max(0, heard-r.First), len(r.News)):] {
				hear(news)
			}
			if heard = max(heard, r.First+len(r.News)); r.Outcome != nil {
				return *r.Outcome, nil
			}
		case message := <-messages:
			order = &job.Order{Tell: &message}
		case <-cut:
			var why harness.Cap
			errors.As(context.Cause(c.asked), &why)
			cut, order = nil, &job.Order{Cut: &job.Cut{Cap: string(why)}}
		case <-again.C:
			order = &job.Order{}
		case <-looked:
			boot := was.Boot
			if was, looked = w.now(); was.Boot != boot {
				order = &job.Order{}
			}
		}
	}
}

// Vacate gives up the seat's place, and leaves its directory for a later process.
func (s *Seat) Vacate() {
	w := s.fleet.worker(s.Worker)
	if w == nil || s.place < 0 {
		return
	}
	w.mu.Lock()
	delete(w.leases, s.place)
	w.mu.Unlock()
	s.fleet.Log.Dropped("give up a place", w.line.Vacate(w.ctx, s.place, s.holder())) // it expires
	s.place = -1
}

// Leave also withdraws what the worker has not begun, and has it end the rest. If the hub is down, the worker
// keeps the directory until it finds that stale.
func (s *Seat) Leave() {
	defer s.Vacate()
	w := s.fleet.worker(s.Worker)
	if w == nil || !w.line.Up() {
		return
	}
	ctx, cancel := context.WithTimeout(w.ctx, 5*time.Second)
	defer cancel()
	s.fleet.Log.Dropped("withdraw orders", w.orders.Withdraw(ctx, s.Topic()))
	s.fleet.Log.Dropped("leave a seat", w.orders.Send(ctx, s.Topic(), job.Order{ID: job.ID{Seat: s.Seat}, Leave: true}))
}

// Account asks a worker that was lost what a launch went on to use. ok is false unless it answers soon.
func (f *Fleet) Account(ctx context.Context, launch Job) (_ job.Outcome, ok bool) {
	w := f.worker(launch.Worker)
	if w == nil {
		return job.Outcome{}, false
	}
	if p, _ := w.now(); !p.present() || !w.line.Up() {
		return job.Outcome{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	reports := f.inbox(launch)
	defer f.closeInbox(launch)
	// Leave again, since the first may never have reached the hub.
	if w.orders.Send(ctx, launch.Topic(), job.Order{ID: launch.ID, Leave: true, Account: true}) != nil {
		return job.Outcome{}, false
	}
	for {
		select {
		case <-ctx.Done():
			return job.Outcome{}, false
		case r := <-reports:
			if r.Outcome != nil {
				return *r.Outcome, true
			}
		}
	}
}

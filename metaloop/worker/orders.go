package worker

import (
	"context"
	"regexp"
	"sync"

	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/loop/job"
)

// A task is the work that one order has begun, and the reports on it. A seat's tasks run one after another.
type task struct {
	id       job.ID
	seat     *seat
	cut      context.CancelCauseFunc // ends the work
	abandon  context.CancelFunc      // ends the reports
	messages chan harness.Message
	news     *newsroom

	asked     chan struct{} // has a token if the pilot still wants the outcome
	done      chan struct{} // closes when the work has ended
	delivered chan struct{} // closes when the outcome has first been sent, or there is none
}

// work returns the outcome to send, or nil.
type work func(context.Context, *task) *job.Outcome

var taskID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w{1,40}$`) })

// obey deals with an order at once; whatever takes time goes on beside it.
func (w *worker) obey(o job.Order) {
	if !taskID().MatchString(o.Task) { // it becomes part of paths
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	var current *task
	if s := w.seats[o.Seat]; s != nil && s.current.id == o.ID && !s.leaving {
		current = s.current
		current.news.heardFromPilot()
	}
	switch {
	case o.Leave:
		w.begin(o.ID, func(_ context.Context, t *task) *job.Outcome { return w.leave(t, o.Account) }).seat.leaving = true
	case o.Tell != nil && current != nil:
		select {
		case current.messages <- *o.Tell:
		default: // the next prompt has it
		}
	case o.Cut != nil && current != nil && o.Cut.Cap != "":
		current.cut(harness.Cap(o.Cut.Cap))
	case o.Cut != nil && current != nil:
		current.cut(nil)
	case current != nil && o.Job == nil:
		select {
		case current.asked <- struct{}{}:
		default:
		}
	case current != nil: // the job has come twice
	case o.Job != nil:
		w.begin(o.ID, func(ctx context.Context, t *task) *job.Outcome { return new(w.do(ctx, t, *o.Job)) })
	default:
		w.begin(o.ID, func(context.Context, *task) *job.Outcome { return new(w.recall(o.ID)) })
	}
}

// begin starts a task in place of the seat's last, which the pilot has given up on. The caller holds mu.
func (w *worker) begin(id job.ID, do work) *task {
	s := w.seats[id.Seat]
	if s == nil {
		s = &seat{Seat: id.Seat, worker: w}
		w.seats[id.Seat] = s
	}
	t := &task{
		id: id, seat: s, messages: make(chan harness.Message, 64), news: newNewsroom(),
		asked: make(chan struct{}, 1), done: make(chan struct{}), delivered: make(chan struct{}),
	}
	var working, reporting context.Context
	working, t.cut = context.WithCancelCause(w.ctx)
	reporting, t.abandon = context.WithCancel(w.ctx)
	before := s.current
	if s.current, s.leaving = t, false; before != nil {
		before.cut(nil)
		before.abandon()
	}
	w.running.Go(func() {
		if before != nil {
			<-before.done
		}
		stopNews := w.sendNews(reporting, t)
		outcome := do(working, t)
		stopNews()
		close(t.done)
		w.deliver(reporting, t, outcome)
	})
	return t
}

// deliver sends an outcome, and again whenever the pilot asks, until the seat has another task.
func (w *worker) deliver(ctx context.Context, t *task, outcome *job.Outcome) {
	for first := true; ; first = false {
		if outcome != nil {
			w.send(ctx, t, *outcome)
		}
		if first {
			close(t.delivered)
		}
		if w.forget(t) {
			return
		}
		select { // an order that came while it was on its way
		case <-t.asked:
		default:
		}
		select {
		case <-ctx.Done():
			return
		case <-t.asked:
		}
	}
}

func (w *worker) send(ctx context.Context, t *task, outcome job.Outcome) {
	if outcome.Change.To != "" {
		var err error
		if outcome.Pack, err = t.seat.pack(ctx, outcome.Change); err != nil {
			outcome = job.Outcome{Problem: "it cannot send the files: " + err.Error(), Usage: outcome.Usage, Payer: outcome.Payer}
		}
	}
	report := t.news.unsent(t.id)
	if report.Outcome = &outcome; ctx.Err() == nil {
		_ = w.reports.Send(ctx, t.id.Task, report) // it fails only when the outcome is no longer wanted
	}
}

// forget drops a seat that a task has left, and reports whether it has.
func (w *worker) forget(t *task) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	left := t.seat.current == t && t.seat.leaving
	if left {
		delete(w.seats, t.id.Seat)
		t.abandon()
		t.cut(nil)
	}
	return left
}

package worker

import (
	"context"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/loop/job"
)

// A record is the worker's journal of a seat's latest launch. It is on disk before the harness starts, so an
// order that comes again after a crash launches nothing, and a cost is not forgotten.
type record struct {
	Launch  int
	Outcome job.Outcome // only Usage and Forgotten, until it has ended
}

func (w *worker) recordPath(seat job.Seat) string { return path(w.Home, "launches", seat.String()) }

func (w *worker) record(id job.ID, outcome job.Outcome) error {
	return disk.ReplaceJSON(w.recordPath(id.Seat), record{id.Launch, outcome})
}

func (w *worker) recorded(id job.ID) (job.Outcome, bool) {
	r, ok := disk.ReadJSON[record](w.recordPath(id.Seat))
	return r.Outcome, ok && id.Launch != 0 && r.Launch == id.Launch
}

// recall returns what is known of a job that this process has not run.
func (w *worker) recall(id job.ID) job.Outcome {
	if outcome, ok := w.recorded(id); ok {
		return outcome
	}
	return job.Outcome{Forgotten: true}
}

func (w *worker) launch(ctx context.Context, t *task, order job.Launch) (job.Outcome, error) {
	if err := w.record(t.id, job.Outcome{Forgotten: true}); err != nil {
		return job.Outcome{}, err
	}
	outcome, err := t.seat.stage.Launch(ctx, order, t.messages, &observer{worker: w, task: t, reserved: order.Reserved})
	if err != nil {
		outcome = job.Outcome{Problem: err.Error(), Usage: outcome.Usage, Payer: outcome.Payer}
	}
	if err := w.record(t.id, outcome); err != nil {
		w.logf("cannot record launch %d: %v", t.id.Launch, err)
	}
	return outcome, nil
}

// An observer passes a launch's news on, and keeps it within what the pilot has reserved for it.
type observer struct {
	worker   *worker
	task     *task
	reserved event.Usage
	recorded event.Usage
}

func (o *observer) Activity(a event.Activity) { o.task.news.add(job.News{Activity: &a}) }
func (o *observer) Delivered(id int)          { o.task.news.add(job.News{Delivered: id}) }

// Quota has nothing to do: the pilot does not go by this machine's login.
func (*observer) Quota([]event.Window) {}

func (o *observer) Progress(p harness.Progress) {
	if p.Usage != o.recorded && o.worker.record(o.task.id, job.Outcome{Forgotten: true, Usage: p.Usage}) == nil {
		o.recorded = p.Usage
	}
	o.task.news.add(job.News{Progress: &p})
	if usedUp(o.reserved, o.task.news.unwatched(o.worker.Grace, time.Now())) {
		o.task.cut(harness.Cap("it used up what was reserved for it while the pilot was away"))
	}
}

func usedUp(reserved, used event.Usage) bool {
	tokens := reserved.Tokens.Counted()
	return reserved.Cost > 0 && used.Cost >= reserved.Cost || tokens > 0 && used.Tokens.Counted() >= tokens
}

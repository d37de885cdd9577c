package daemon

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/view"
)

// take sees one process of an entry through. It returns the time of the reset if the week's quota is gone.
func (w *worker) take(ctx context.Context, e Entry, before taskState) (reset time.Time, err error) {
	task, x, gaveWay := w.task(e), exit{code: unseen}, yield{}
	over, adopted := e.endedUnwatched(before), w.runs.alive(task)
	if !over {
		if x, gaveWay, err = w.runProcess(ctx, &e, before, adopted); err != nil {
			return reset, err
		}
	}
	after, _ := w.runs.look(task)
	began := over || adopted || !after.run.Mark.Equal(before.run.Mark)
	next, said, failed := e.afterProcess(after, x, began)
	if after.steps > before.steps {
		w.deaths[e.ID], e.Tries = 0, 0
	}
	passed, again := false, time.Time{}
	switch {
	case gaveWay.why != "" && (next == passOver || next == tryAgain): // the worker stopped it, so it is not to blame
		said, failed, passed = gaveWay.why, gaveWay.stuck, gaveWay.stuck && !w.Patient
		if gaveWay.stuck && w.Patient {
			e.Tries++
			again = time.Now().Add(clock.Doubling(firstTry, rarestTry, e.Tries))
		}
	case next == nextWeek:
		reset = after.run.Deadline.Add(time.Minute) // the vendor's clock may be behind
	case next == tryAgain:
		passed = w.backOff(ctx, e)
	case next == passOver:
		passed = true
	}
	if next != finished {
		w.hear(e, after)
	}
	w.logf(e, said)
	listed := false
	err = w.update(e.ID, func(stored *Entry) {
		stored.Said, stored.Failed, stored.Ended, listed = said, failed, next == finished, true
		stored.Passed, stored.NotBefore, stored.Tries = passed, again, e.Tries
		if stored.Ended {
			stored.Faults = after.faults
		}
		if began {
			stored.claim(after)
		}
	})
	if err == nil && listed && failed && (passed || !again.IsZero()) {
		err = noteStuck(task, Remark{At: time.Now(), Text: "the queue set it aside, since " + said, Trouble: true})
	}
	return reset, err
}

// endedUnwatched reports whether the entry's run came to its end while no worker was alive.
func (e Entry) endedUnwatched(s taskState) bool {
	closed := s.run.Closed
	return e.ours(s) && !s.live && s.run.Ended() && !closed.WeekOver && closed.Reason != event.Unfit
}

// claim notes that a run is the entry's, unless that could not take its first step.
func (e *Entry) claim(s taskState) {
	if s.run.Closed.Reason != event.Unfit {
		e.Run, e.Begun = s.run.Number, true
	}
}

// backOff follows a process that died, and reports whether too many have, with no step between them.
func (w *worker) backOff(ctx context.Context, e Entry) (givenUp bool) {
	w.deaths[e.ID]++
	clock.Sleep(ctx, time.Second<<min(w.deaths[e.ID], maxErrors)/2)
	return w.deaths[e.ID] >= maxErrors
}

// runProcess starts a process or picks one up, and returns when that has ended. It says why, if it stopped it.
func (w *worker) runProcess(ctx context.Context, e *Entry, s taskState, adopted bool) (x exit, gaveWay yield, err error) {
	task, order := w.task(*e), e.order(s, w.Leftover)
	if w.Env != nil {
		order.Env = w.Env
	}
	if !adopted {
		if !e.ours(s) {
			e.Run, e.Begun = s.run.Number+1, false
		}
		err := w.update(e.ID, func(stored *Entry) {
			stored.Run, stored.Begun, stored.Leftover, stored.Said, stored.Failed = e.Run, e.Begun, w.Leftover != nil, "", false
			stored.NotBefore = time.Time{}
		})
		if err := errors.Join(err, noteStuck(task, Remark{})); err != nil {
			return x, gaveWay, err
		}
	}
	w.logf(*e, "started")
	ended := w.runs.start(task, order, adopted)
	var told time.Time // the end of the last rest that was logged
	for last, pause := uint64(0), time.Second; ; {
		select {
		case x := <-ended:
			return x, gaveWay, nil
		case <-time.After(pause):
		}
		s, _ := w.runs.look(task)
		if why := w.whyGiveWay(ctx, *e, s, s.seq == last); why.why != "" && s.live {
			gaveWay = why
			w.runs.stop(task, ctx.Err() != nil)
		}
		if s.restsLong(time.Now()) && !s.restEnds.Equal(told) {
			told = s.restEnds
			w.logf(*e, view.Waiting(*s.wait, time.Now()))
		}
		if pause = time.Second; (s.sleeps || s.restsLong(time.Now())) && s.seq == last && gaveWay.why == "" {
			pause = 5 * time.Second
		}
		last = s.seq
	}
}

// A yield says why the worker stops a live run. The zero value lets it go on.
type yield struct {
	why   string
	stuck bool // it needs the person
}

// whyGiveWay decides that. still says that the run has recorded nothing for a moment.
func (w *worker) whyGiveWay(ctx context.Context, e Entry, s taskState, still bool) yield {
	b, err := w.load()
	i := slices.IndexFunc(b.Entries, func(other Entry) bool { return other.ID == e.ID })
	switch {
	case ctx.Err() != nil || err == nil && b.Stops != w.began.Stops:
		return yield{why: "the queue was stopped"}
	case err != nil || !still && i >= 0:
	case i < 0:
		return yield{why: "it was taken out of the queue"}
	case s.needs != "":
		return yield{why: "it needs you: " + s.needs, stuck: true}
	case s.asking:
		return yield{why: "it waits for your answer"}
	case s.sleeps && w.readiest(b.Entries[:i]).readiness == ready:
		return yield{why: "it gave way to a task that comes first"}
	case s.restsLong(time.Now()) && (w.superseded(b) || w.readiest(b.Entries).readiness == ready):
		return yield{why: "it rests until " + s.restEnds.Local().Format("Mon 15:04") + ": " + s.wait.Detail}
	}
	return yield{}
}

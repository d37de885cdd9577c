package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
)

// A Pass is one go through the queue. It ends when nothing more can be worked, or the week's quota is gone.
type Pass struct {
	Home     home.Home
	Self     string
	Leftover *configs.Duration
	Env      proc.Env // for every run; nil gives each what it was added with
	Log      io.Writer
}

// ErrQueueWorked means that another process works the queue.
var ErrQueueWorked = errors.New("the queue is being worked already; furrow queue list shows it, and furrow queue stop ends that")

// A worker makes a pass. Each run is a process of its own, which outlives the worker and is picked up by the next.
type worker struct {
	Pass
	runs   runs
	stops  int          // Backlog.Stops at the start
	passed map[int]bool // by entry
	deaths map[int]int  // running, with no step between them
}

// WorkQueue makes a pass, and returns its summary and whether all went well. When the context ends it stops
// the run under way, and returns no summary.
func WorkQueue(ctx context.Context, p Pass) (summary string, well bool, err error) {
	if err := makeDirs(p.Home); err != nil {
		return "", false, err
	}
	lock, err := disk.Lock(path(p.Home, "queue.lock"), time.Second)
	if errors.Is(err, disk.ErrLocked) {
		return "", false, ErrQueueWorked
	}
	if err != nil {
		return "", false, err
	}
	defer lock.Close()
	return work(ctx, p, processes{p.Self})
}

func work(ctx context.Context, p Pass, runs runs) (summary string, well bool, err error) {
	b, err := LoadBacklog(p.Home)
	w := &worker{Pass: p, runs: runs, stops: b.Stops, passed: map[int]bool{}, deaths: map[int]int{}}
	for err == nil && ctx.Err() == nil && b.Stops == w.stops {
		e, s, found := w.choose(b)
		var reset time.Time
		if found {
			reset, err = w.take(ctx, e, s)
		}
		if err == nil && (!found || reset.After(time.Now())) {
			return w.conclude(ctx, reset)
		}
		if err == nil {
			b, err = LoadBacklog(p.Home)
		}
	}
	return "", true, err
}

func (w *worker) task(e Entry) home.Task { return home.Task{Home: w.Home, ID: e.Task, Dir: e.Dir} }

// choose returns the entry whose run is alive or else the first that can be worked.
func (w *worker) choose(b Backlog) (Entry, taskState, bool) {
	for _, e := range b.Entries {
		if e.Run != 0 && !e.Ended && !w.passed[e.ID] && w.runs.alive(w.task(e)) {
			if s, _ := w.runs.look(w.task(e)); e.ours(s) || !e.Begun {
				return e, s, true
			}
		}
	}
	return w.firstReady(b.Entries)
}

func (w *worker) firstReady(entries []Entry) (Entry, taskState, bool) {
	for _, e := range entries {
		if e.Ended || w.passed[e.ID] {
			continue
		}
		// If the task cannot be read, its start will say why.
		if s, _ := w.runs.look(w.task(e)); e.obstacle(s, time.Now()) == "" {
			return e, s, true
		}
	}
	return Entry{}, taskState{}, false
}

// update changes an entry, unless it has been removed.
func (w *worker) update(id int, change func(*Entry)) error {
	return editBacklog(w.Home, func(b *Backlog) error {
		if i := slices.IndexFunc(b.Entries, func(e Entry) bool { return e.ID == id }); i >= 0 {
			change(&b.Entries[i])
		}
		if b.Request != nil {
			b.Request.Starts = 0
		}
		return nil
	})
}

// take sees one process of an entry through. It returns the time of the reset if the week's quota is gone.
func (w *worker) take(ctx context.Context, e Entry, before taskState) (reset time.Time, err error) {
	task, x, gaveWay := w.task(e), exit{code: unseen}, ""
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
		w.deaths[e.ID] = 0
	}
	switch {
	case gaveWay != "" && (next == passOver || next == tryAgain): // the worker stopped it, so it is not to blame
		said, failed = gaveWay, w.passed[e.ID]
	case next == nextWeek:
		reset = after.run.Deadline.Add(time.Minute) // the vendor's clock may be behind
	case next == tryAgain:
		w.backOff(ctx, e)
	case next == passOver:
		w.passed[e.ID] = true
	}
	w.logf(e, said)
	return reset, w.update(e.ID, func(stored *Entry) {
		stored.Said, stored.Failed, stored.Ended = said, failed, next == finished
		if began {
			stored.claim(after)
		}
	})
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

// backOff follows a process that died. After too many with no step between them, the entry is passed over.
func (w *worker) backOff(ctx context.Context, e Entry) {
	w.deaths[e.ID]++
	w.passed[e.ID] = w.deaths[e.ID] >= maxErrors
	clock.Sleep(ctx, time.Second<<w.deaths[e.ID]/2)
}

// runProcess starts a process or picks one up, and returns when that has ended. It says why, if it stopped it.
func (w *worker) runProcess(ctx context.Context, e *Entry, s taskState, adopted bool) (x exit, gaveWay string, err error) {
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
		})
		if err != nil {
			return x, "", err
		}
	}
	w.logf(*e, "started")
	ended := w.runs.start(task, order, adopted)
	for last, pause := uint64(0), time.Second; ; {
		select {
		case x := <-ended:
			return x, gaveWay, nil
		case <-time.After(pause):
		}
		s, _ := w.runs.look(task)
		if why := w.whyGiveWay(ctx, *e, s, s.seq == last); why != "" && s.live {
			gaveWay = why
			w.runs.stop(task, ctx.Err() != nil)
		}
		if last, pause = s.seq, time.Second; s.sleeps && gaveWay == "" {
			pause = 5 * time.Second
		}
	}
}

// whyGiveWay says why a live run is to be stopped, or returns "". still says that it has recorded nothing for a moment.
func (w *worker) whyGiveWay(ctx context.Context, e Entry, s taskState, still bool) string {
	b, err := LoadBacklog(w.Home)
	i := slices.IndexFunc(b.Entries, func(other Entry) bool { return other.ID == e.ID })
	switch {
	case ctx.Err() != nil || err == nil && b.Stops != w.stops:
		return "the queue was stopped"
	case err != nil || !still && i >= 0:
	case i < 0:
		return "it was taken out of the queue"
	case s.needs != "":
		w.passed[e.ID] = true
		return "it needs you: " + s.needs
	case s.asking:
		return "it waits for your answer"
	case s.sleeps:
		if _, _, found := w.firstReady(b.Entries[:i]); found {
			return "it gave way to a task that comes first"
		}
	}
	return ""
}

func (w *worker) logf(e Entry, said string) {
	fmt.Fprintf(w.Log, "%s  %s\n", time.Now().Format(time.DateTime), text.Line(e.Name()+": "+said, 2000))
}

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
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/notify"
)

// A Pass is one go through the queue. It ends when nothing more can be worked, or the week's quota is gone.
type Pass struct {
	Home     home.Home
	Self     string
	Leftover *configs.Duration
	Env      proc.Env // for every run; nil gives each what it was added with
	Log      io.Writer
	// Patient is for the daemon's pass, which stays for the tasks that wait for an answer or for another try.
	Patient bool
}

// ErrQueueWorked means that another process works the queue.
var ErrQueueWorked = errors.New("the queue is being worked already; furrow queue list shows it, and furrow queue stop ends that")

// A worker makes a pass. Each run is a process of its own, which outlives the worker and is picked up by the next.
type worker struct {
	Pass
	runs   runs
	began  Backlog     // as it was at the start
	lastID int         // if set, entries that come after it wait for the next pass
	deaths map[int]int // by entry: running, with no step between them
	failed bool        // a summary has had bad news
	chats  notify.Switchboard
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
	w := &worker{Pass: p, runs: runs, deaths: map[int]int{}}
	defer w.chats.Close()
	for err = w.begin(); err == nil && ctx.Err() == nil; {
		var b Backlog
		if b, err = w.load(); err != nil || b.Stops != w.began.Stops {
			break
		}
		looked := time.Now()
		c := w.choose(b)
		if c.readiness == out || c.readiness == held && !w.Patient {
			return w.conclude(ctx, time.Time{}, c.readiness == held)
		}
		pause := time.Second + 20*time.Since(looked) // a long queue takes a while to look through
		if c.readiness != ready {
			if w.superseded(b) {
				break
			}
			err = w.idle(ctx, b)
		}
		var reset time.Time
		if c.readiness == held {
			clock.Sleep(ctx, pause)
		} else if err == nil {
			reset, err = w.take(ctx, c.entry, c.state)
		}
		if err == nil && reset.After(time.Now()) {
			return w.conclude(ctx, reset, false)
		}
	}
	return "", true, err
}

// begin gives every entry a new chance.
func (w *worker) begin() error {
	err := editBacklog(w.Home, func(b *Backlog) error {
		for i := range b.Entries {
			b.Entries[i].Passed, b.Entries[i].NotBefore = false, time.Time{}
		}
		w.began = *b
		return nil
	})
	for _, e := range w.began.Entries {
		if e.Begun {
			s, _ := w.runs.look(w.task(e))
			w.hear(e, s)
		}
	}
	return err
}

// load returns the queue as this pass is to see it.
func (w *worker) load() (Backlog, error) {
	b, err := LoadBacklog(w.Home)
	for i, e := range b.Entries {
		b.Entries[i].Passed = e.Passed || w.lastID != 0 && e.ID > w.lastID
	}
	return b, err
}

// superseded reports whether the daemon has a new pass to start, in place of this one.
func (w *worker) superseded(b Backlog) bool {
	return w.Patient && (b.Request == nil || w.began.Request == nil || !b.Request.Since.Equal(w.began.Request.Since))
}

// idle is for when all that is left has to wait. That may take days, so the news is told now.
func (w *worker) idle(ctx context.Context, b Backlog) error {
	if w.Patient && w.lastID == 0 && b.Request.Cron != "" {
		w.lastID = b.LastID
	}
	if !slices.ContainsFunc(b.Entries, Entry.isNews) {
		return nil
	}
	summary, err := w.sumUp(ctx, true, func(*Backlog) {})
	fmt.Fprint(w.Log, text.Plain(summary))
	return err
}

func (w *worker) task(e Entry) home.Task { return home.Task{Home: w.Home, ID: e.Task, Dir: e.Dir} }

func (w *worker) audience(e Entry, s taskState) notify.Audience {
	if w.Env != nil {
		return audienceOf(w.task(e), s, w.Env)
	}
	return audienceOf(w.task(e), s, e.Order.Env)
}

// hear keeps a task's chat answered while its run is set aside.
func (w *worker) hear(e Entry, s taskState) {
	w.chats.Hear(w.audience(e, s), func(err error) { w.logf(e, "cannot take answers from Telegram: "+err.Error()) })
}

// A choice is the entry to work next, if its readiness allows.
type choice struct {
	entry     Entry
	state     taskState
	readiness readiness
}

// choose returns the entry whose run is alive or else the readiest.
func (w *worker) choose(b Backlog) choice {
	for _, e := range b.Entries {
		if e.Run != 0 && e.inPass() && w.runs.alive(w.task(e)) {
			if s, _ := w.runs.look(w.task(e)); e.ours(s) || !e.Begun {
				return choice{e, s, ready}
			}
		}
	}
	return w.readiest(b.Entries)
}

// readiest returns the first of those that are most ready.
func (w *worker) readiest(entries []Entry) (best choice) {
	for _, e := range entries {
		if !e.inPass() || best.readiness == ready {
			continue
		}
		s, _ := w.runs.look(w.task(e)) // if the task cannot be read, its start will say why
		if r := e.readiness(entries, s, time.Now()); r > best.readiness {
			best = choice{e, s, r}
		}
	}
	return best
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

func (w *worker) logf(e Entry, said string) {
	fmt.Fprintf(w.Log, "%s  %s\n", time.Now().Format(time.DateTime), text.Line(e.Name()+": "+said, 2000))
}

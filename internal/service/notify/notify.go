// Package notify tells the person when a run ends, needs them, or starts a long wait.
//
// One goroutine follows the journal and puts messages in the task's outbox, and only then moves
// the journal's cursor past them. Each target has a goroutine of its own that works off its part
// of the outbox. So a message may be sent twice after a crash, but is not lost, and no target
// waits for another.
package notify

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/journal"
)

// pace is how soon things are tried again, and for how long.
type pace struct {
	first, longest time.Duration // between tries
	last           time.Duration // for everything, once the run is over
}

func usualPace() pace {
	return pace{first: time.Second, longest: 5 * time.Minute, last: 5 * time.Second}
}

const (
	// shelfLife is how long a message is worth sending: long enough for the next night's run to do so.
	shelfLife = 48 * time.Hour
	// lookBack is how many events before its start a process looks at. A crash leaves only the last few unseen.
	lookBack = 64
)

type notifier struct {
	journal *journal.Journal
	editor  editor
	outbox  *outbox
	pace    pace
	seen    uint64
	wake    []chan struct{} // one for each target
	closing chan struct{}   // closed once the outbox has all that it will get
}

// Start sends the task's notifications in the background. Call stop once the run has closed and
// before the journal does; it gives what is still owed a few seconds more.
func Start(j *journal.Journal, task home.Task, cfg configs.Notify, env proc.Env) (stop func()) {
	return start(j, task, targets(task, cfg, env, nil), usualPace())
}

func start(j *journal.Journal, task home.Task, targets []target, p pace) (stop func()) {
	if len(targets) == 0 {
		return func() {}
	}
	s := j.State()
	n := &notifier{
		journal: j, editor: editor{task: task}, outbox: openOutbox(task.Path("outbox.json"), targets), pace: p,
		seen: max(s.Notified, max(s.Seq, lookBack)-lookBack), closing: make(chan struct{}),
	}
	if s.Notified == 0 { // newly configured: the past is not news
		n.seen = s.Seq
		_ = j.Append(event.Notified{Through: s.Seq + 1})
	}
	if s.Run.Queued && s.Notified > 0 {
		past, _ := j.Events(max(s.Seq, lookBack)-lookBack, s.Seq) // damage is the run's to report
		n.editor.recall(past)
	}
	n.collect() // now, since the last run's end cannot be described once the next has opened

	ctx, cancel := context.WithCancel(context.Background())
	var senders sync.WaitGroup
	for _, t := range targets {
		wake := make(chan struct{}, 1)
		n.wake = append(n.wake, wake)
		senders.Go(func() { n.serve(ctx, t, wake) })
	}
	over := make(chan struct{})
	go n.follow(over)
	return sync.OnceFunc(func() {
		defer cancel()
		defer time.AfterFunc(p.last, cancel).Stop()
		close(over)
		<-n.closing
		senders.Wait()
	})
}

func (n *notifier) follow(over <-chan struct{}) {
	defer close(n.closing)
	for {
		select {
		case <-n.collect():
		case <-over:
			n.collect()
			return
		}
	}
}

// collect moves the news from the journal to the outbox. The channel closes when there may be more.
func (n *notifier) collect() <-chan struct{} {
	s, changed := n.journal.Watch()
	events, _ := n.journal.Events(n.seen, s.Seq) // damage is the run's to report
	n.seen = s.Seq
	var news []message
	for _, e := range events {
		news = append(news, n.editor.messages(e, s)...)
	}
	if len(news) == 0 {
		return changed
	}
	n.outbox.add(news)
	_ = n.journal.Append(event.Notified{Through: s.Seq})
	for _, wake := range n.wake {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
	return changed
}

// serve sends one target what it is owed, until the run is over.
func (n *notifier) serve(ctx context.Context, t target, wake <-chan struct{}) {
	var delay time.Duration
	for {
		var retry <-chan time.Time
		if err := n.drain(ctx, t); err == nil {
			delay = 0
		} else {
			if delay == 0 {
				n.warn(err, "it will be tried again")
			}
			delay = min(max(2*delay, n.pace.first), n.pace.longest)
			retry = time.After(max(delay, pauseAsked(err)))
		}
		select {
		case <-wake:
		case <-retry:
		case <-n.closing:
			n.finish(ctx, t, delay > 0)
			return
		}
	}
}

// finish makes the last tries, since nobody will make another before the next run.
func (n *notifier) finish(ctx context.Context, t target, warned bool) {
	err := n.drain(ctx, t)
	if err != nil && clock.Sleep(ctx, max(n.pace.first, pauseAsked(err))) {
		err = n.drain(ctx, t)
	}
	if err != nil && !warned {
		n.warn(err, "the next run will try again")
	}
}

// drain sends a target's messages in order, up to the first that is worth another try.
func (n *notifier) drain(ctx context.Context, t target) error {
	for {
		m, ok := n.outbox.first(t.key)
		if !ok {
			return nil
		}
		if time.Since(m.Time) < shelfLife && (m.Ask == nil || isOpen(n.journal.State(), m.Ask.ID)) {
			if err := t.send(ctx, m); errors.As(err, &refusal{}) {
				n.warn(err, "the notification is dropped")
			} else if err != nil {
				return err
			}
		}
		n.outbox.remove(t.key, m)
	}
}

func (n *notifier) warn(err error, then string) {
	_ = n.journal.Append(event.Notice{Warning: true, Text: err.Error() + "; " + then + " (furrow doctor --notify sends a test)"})
}

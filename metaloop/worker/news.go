package worker

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/loop/job"
)

// A newsroom holds what a launch has said until the hub has it.
type newsroom struct {
	mu      sync.Mutex
	first   int // how much has been sent
	waiting []job.News
	size    int // of the text among that
	stirred chan struct{}

	used     event.Usage // so far
	heard    time.Time   // when the pilot last showed that it is there
	usedThen event.Usage
}

// mostNews bounds the text that waits for a pilot that is away. A transcript holds no more.
const mostNews = 4 << 20

func newNewsroom() *newsroom { return &newsroom{stirred: make(chan struct{}, 1), heard: time.Now()} }

func (n *newsroom) add(news job.News) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if news.Progress != nil {
		n.used = news.Progress.Usage
	}
	if news.Activity != nil && n.size > mostNews {
		return
	}
	n.waiting, n.size = append(n.waiting, news), n.size+sizeOf(news)
	select {
	case n.stirred <- struct{}{}:
	default:
	}
}

func sizeOf(news job.News) int {
	const framing = 50
	if news.Activity == nil {
		return 0
	}
	return framing + len(news.Activity.Text)
}

func (n *newsroom) unsent(id job.ID) job.Report {
	n.mu.Lock()
	defer n.mu.Unlock()
	return job.Report{ID: id, First: n.first, News: slices.Clone(n.waiting)}
}

func (n *newsroom) sent(r job.Report) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, news := range r.News {
		n.size -= sizeOf(news)
	}
	n.first, n.waiting = n.first+len(r.News), slices.Delete(n.waiting, 0, len(r.News))
}

func (n *newsroom) heardFromPilot() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.heard, n.usedThen = time.Now(), n.used
}

// unwatched returns what the launch has used since the pilot was last heard, if that was longer ago than the grace.
func (n *newsroom) unwatched(grace time.Duration, now time.Time) event.Usage {
	n.mu.Lock()
	defer n.mu.Unlock()
	if now.Sub(n.heard) < grace {
		return event.Usage{}
	}
	return n.used.Beyond(n.usedThen)
}

// sendNews sends news in batches, until stop is called. What is left goes with the outcome.
func (w *worker) sendNews(ctx context.Context, t *task) (stop func()) {
	const gather = 200 * time.Millisecond // each batch is a write to the hub's disk
	ctx, cancel := context.WithCancel(ctx)
	var sending sync.WaitGroup
	sending.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-t.news.stirred:
			}
			if !clock.Sleep(ctx, gather) {
				return
			}
			if report := t.news.unsent(t.id); len(report.News) > 0 && w.reports.Send(ctx, t.id.Task, report) == nil {
				t.news.sent(report)
			}
		}
	})
	return func() {
		cancel()
		sending.Wait()
	}
}

package control

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
)

const (
	keptActivity = 1000
	longPoll     = time.Second
)

// A Hub is the Source in the process that runs a task: its journal, and what is too fleeting to go there.
type Hub struct {
	journal    *journal.Journal
	gcRequests chan GCRequest

	mu       sync.Mutex
	activity []view.Activity
	progress map[int]view.Progress // by generation
	stirred  chan struct{}
}

// NewHub returns the Hub for an open journal.
func NewHub(j *journal.Journal) *Hub {
	return &Hub{journal: j, gcRequests: make(chan GCRequest), progress: map[int]view.Progress{}, stirred: make(chan struct{})}
}

// Show passes an activity on to those who watch. The generation is 0 for one of the whole run.
func (h *Hub) Show(generation int, a event.Activity) {
	a.Text = text.Head(a.Text, 2000)
	entry := view.Activity{Activity: a, Generation: generation, At: time.Now().Round(0), After: h.journal.State().Seq}
	h.mu.Lock()
	defer h.mu.Unlock()
	if n := len(h.activity); n > 0 && !entry.At.After(h.activity[n-1].At) {
		entry.At = h.activity[n-1].At.Add(1) // cursors need times that rise
	}
	h.activity = append(h.activity[max(0, len(h.activity)+1-keptActivity):], entry)
	close(h.stirred)
	h.stirred = make(chan struct{})
}

// SetProgress records how full the context of a generation's agent is.
func (h *Hub) SetProgress(generation int, p view.Progress) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.progress[generation] = p; p == (view.Progress{}) {
		delete(h.progress, generation)
	}
}

// Look implements Source.
func (h *Hub) Look(ctx context.Context, q Query) (u view.Update, err error) {
	if u = h.await(ctx, q); q.Since != nil {
		u.Events, err = h.journal.Events(q.Since.Event, u.Next.Event)
	}
	return u, err
}

// await does any waiting that a query asks for, and returns the update without its events.
func (h *Hub) await(ctx context.Context, q Query) view.Update {
	// Activity is read before the state, so none of it is ahead of the events.
	h.mu.Lock()
	u, stirred := view.Update{Live: true, PID: os.Getpid()}, h.stirred
	for _, p := range h.progress {
		if p.Context >= u.Progress.Context {
			u.Progress = p
		}
	}
	if n := len(h.activity); n > 0 {
		u.Next.Activity = h.activity[n-1].At.UnixNano()
	}
	if q.Since != nil {
		first, _ := slices.BinarySearchFunc(h.activity, time.Unix(0, q.Since.Activity+1), func(a view.Activity, t time.Time) int { return a.At.Compare(t) })
		u.Activity = slices.Clone(h.activity[first:])
	}
	h.mu.Unlock()

	s, changed := h.journal.Watch()
	u.State, u.Next.Event = s, s.Seq
	if news := q.Since != nil && q.Since.Event < s.Seq || len(u.Activity) > 0; news || !q.Wait {
		return u
	}
	select {
	case <-changed:
	case <-stirred:
	case <-ctx.Done():
	case <-time.After(longPoll):
	}
	return h.await(ctx, Query{Since: q.Since})
}

// Send implements Source.
func (h *Hub) Send(_ context.Context, c Command) (string, error) { return send(h.journal, true, c) }

func send(j *journal.Journal, live bool, c Command) (reply string, err error) {
	err = j.Update(func(s state.State) (events []event.Body, err error) {
		if events, reply, err = decide(s, live, c); err != nil {
			return nil, Refusal{err}
		}
		return events, nil
	})
	return reply, err
}

package web

import (
	"context"
	"slices"
	"sync"

	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
)

// shownActivity is how many of the agent's latest doings a page shows.
const shownActivity = 6

// A watch remembers a task's history, so that each look reads only the events that are new.
type watch struct {
	mu       sync.Mutex
	next     view.Cursor
	history  view.History
	activity []string // of the launch under way
	launch   int
	latest   view.Latest
}

// recent is what the agents have last been seen doing.
type recent struct {
	activity []string
	latest   view.Latest
}

// task finds a task by the ID in an address, which is never used as a path until it has matched.
func (s *Server) task(id string) (home.Task, bool) {
	tasks := s.home.Tasks()
	if i := slices.IndexFunc(tasks, func(t home.Task) bool { return t.ID == id }); i >= 0 {
		return tasks[i], true
	}
	return home.Task{}, false
}

func (s *Server) watch(task home.Task) *watch {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watches[task.ID] == nil {
		s.watches[task.ID] = &watch{}
	}
	return s.watches[task.ID]
}

// Prepare reads a task's history ahead of the first request for it, which would otherwise do so.
func (s *Server) Prepare(ctx context.Context, task home.Task) {
	_, _, _, _ = s.watch(task).look(ctx, control.Client{Task: task}) // that request reports any error
}

// look returns values that later looks leave alone.
func (w *watch) look(ctx context.Context, source control.Source) (view.Update, view.History, recent, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	u, err := source.Look(ctx, control.Query{Since: &w.next})
	if err == nil && u.State.Seq < w.next.Event { // the journal was moved aside, or put back from a copy
		w.next, w.history = view.Cursor{}, view.History{}
		u, err = source.Look(ctx, control.Query{Since: &w.next})
	}
	if err != nil {
		return u, view.History{}, recent{}, err
	}
	w.next, w.history = u.Next, w.history.With(u.Events)
	w.noteActivity(u)
	u.Events, u.Activity = nil, nil
	return u, w.history, recent{slices.Clone(w.activity), w.latest}, nil
}

func (w *watch) noteActivity(u view.Update) {
	w.latest = w.latest.With(u)
	launch := u.State.Launch()
	if w.launch != u.State.Launches || !u.Live {
		w.launch, w.activity = u.State.Launches, nil
	}
	for _, a := range u.Activity {
		if line := view.ActivityLine(a.Activity); line != "" && (launch == nil || !a.At.Before(launch.At)) {
			w.activity = append(w.activity[max(0, len(w.activity)+1-shownActivity):], line)
		}
	}
}

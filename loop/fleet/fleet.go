// Package fleet is a run's side of its workers: which are there, which has a place, and the jobs under way.
package fleet

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/debuglog"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/remote"
	"github.com/furrow/furrow/loop/job"
)

// A Fleet is the workers that a run may use. Any number of goroutines may use it.
type Fleet struct {
	Options
	ctx     context.Context
	stop    context.CancelFunc
	tending sync.WaitGroup

	choosing sync.Mutex // so that generations which start together are spread out

	mu      sync.Mutex
	workers map[string]*worker
	inboxes map[Job]chan job.Report

	noting  sync.Mutex
	hubDown bool // and the person has been told
}

// Options set up a fleet.
type Options struct {
	Task  home.Task
	Names []string // or remote.Any
	Log   debuglog.Log
	// HubIs is called, one call at a time, when the hub has been away for longer than a restart takes, and with nil when it is back.
	HubIs func(problem error)
	// UnderWay are the jobs of an earlier process, whose reports are kept until they are asked for.
	UnderWay []Job
}

// A Job is one on a worker. No other can report on it.
type Job struct {
	Worker string
	job.ID
}

// Start connects to the workers, and to any that join later.
func Start(o Options) *Fleet {
	f := &Fleet{Options: o, workers: map[string]*worker{}, inboxes: map[Job]chan job.Report{}}
	f.ctx, f.stop = context.WithCancel(context.Background())
	for _, id := range o.UnderWay {
		f.inbox(id)
	}
	f.muster()
	f.tending.Go(func() {
		for clock.Sleep(f.ctx, time.Second) {
			f.muster()
		}
	})
	return f
}

// Close ends the connections. Seats that have not been left stay on their workers.
func (f *Fleet) Close() {
	f.stop()
	f.tending.Wait()
}

// named lists the members that a run may use.
func named(h home.Home, names []string) []remote.Member {
	return slices.DeleteFunc(remote.Members(h), func(m remote.Member) bool {
		return !m.Joined() || !slices.Contains(names, remote.Any) && !slices.Contains(names, m.Name)
	})
}

// muster brings the workers into line with the pilot's records.
func (f *Fleet) muster() {
	members := named(f.Task.Home, f.Names)
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, w := range f.workers {
		same := func(m remote.Member) bool {
			return m.Name == name && m.Seed == w.line.Seed && m.Pin == w.line.Pin && slices.Equal(m.URLs, w.line.URLs)
		}
		if !slices.ContainsFunc(members, same) {
			w.dismiss(w.revocation())
			delete(f.workers, name)
		}
	}
	for _, m := range members {
		if f.workers[m.Name] != nil {
			continue
		}
		if w, err := f.enlist(m); err == nil {
			f.workers[m.Name] = w
		} else {
			f.Log.Dropped("connect to "+m.Name, err)
		}
	}
}

func (f *Fleet) worker(name string) *worker {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.workers[name]
}

// inbox returns where a job's reports go. Those of any other job are dropped: that is the fence against a
// worker that wakes up after its generation has moved on.
func (f *Fleet) inbox(id Job) <-chan job.Report {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.inboxes[id] == nil {
		f.inboxes[id] = make(chan job.Report, 256)
	}
	return f.inboxes[id]
}

func (f *Fleet) closeInbox(id Job) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.inboxes, id)
}

func (f *Fleet) noteHub(w *worker, down bool) {
	f.noting.Lock()
	defer f.noting.Unlock()
	switch {
	case down && !f.hubDown:
		f.HubIs(fmt.Errorf("%w; the workers finish what they have, and wait", unreachable(w.member)))
	case !down && f.hubDown:
		f.HubIs(nil)
	}
	f.hubDown = down
}

// Package journal stores a task's events in a bbolt file, and keeps the state that they fold to.
// An event is on disk before anyone can see its effect.
package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/furrow/furrow/internal/base/crash"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// A Journal is an open journal. Its methods may be called from any goroutine.
type Journal struct {
	file *file
	now  func() time.Time

	writing sync.Mutex // held across a write, so that readers of state never wait for the disk
	mu      sync.Mutex
	state   state.State
	changed chan struct{}
}

// ErrBusy means that another process kept the file open for as long as the caller would wait.
var ErrBusy = errors.New("the journal is in use")

// Open opens the journal for writing, creating it if need be, and checks every event, so that
// nothing is ever written into a damaged file.
func Open(path string, wait time.Duration, now func() time.Time) (*Journal, error) {
	if !disk.Exists(path) {
		if err := create(path); err != nil {
			return nil, fmt.Errorf("create the journal: %w", err)
		}
	}
	return open(path, wait, false, now)
}

// OpenToRead opens the journal for reading. A run cannot start until it is closed, so close it soon.
func OpenToRead(path string, wait time.Duration) (*Journal, error) {
	return open(path, wait, true, nil)
}

// InUse reports whether another process has the journal open for writing.
func InUse(path string) bool {
	f, err := openBolt(path, &bolt.Options{Timeout: time.Millisecond, ReadOnly: true})
	if err == nil {
		_ = f.close()
	}
	return errors.Is(err, ErrBusy)
}

// OpenCopy reads a journal that a suspended process holds.
func OpenCopy(path string) (*Journal, error) {
	dir, err := os.MkdirTemp("", "furrow-journal-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) // the open file outlasts its name
	copied := filepath.Join(dir, filepath.Base(path))
	if err := disk.Copy(path, copied); err != nil {
		return nil, err
	}
	return OpenToRead(copied, 0)
}

// create makes the file under another name first: an empty journal is then always damage.
func create(path string) error {
	fresh := path + "." + rand.Text()
	defer os.Remove(fresh)
	db, err := bolt.Open(fresh, 0o600, nil)
	if err != nil {
		return err
	}
	if err := errors.Join(db.Update(createBuckets), db.Close()); err != nil {
		return err
	}
	if err := os.Link(fresh, path); err != nil && !errors.Is(err, os.ErrExist) {
		return os.Rename(fresh, path) // a file system without links
	}
	return nil
}

func open(path string, wait time.Duration, readOnly bool, now func() time.Time) (*Journal, error) {
	leave, err := queue(filepath.Dir(path), wait)
	if err != nil {
		return nil, err
	}
	if readOnly {
		leave()
	}
	f, err := openFile(path, wait, readOnly)
	leave()
	if err != nil {
		return nil, err
	}
	s, err := f.load(!readOnly)
	if err != nil {
		_ = f.close()
		return nil, err
	}
	return &Journal{file: f, now: now, state: s, changed: make(chan struct{})}, nil
}

// queue waits for a turn at the journal, which is a lock on its directory. A writer keeps its turn
// until it has the file, or readers that overlap one another could keep it out for ever.
func queue(dir string, wait time.Duration) (leave func(), err error) {
	lock, err := disk.LockExisting(dir, wait)
	switch {
	case errors.Is(err, disk.ErrLocked):
		return nil, ErrBusy
	case errors.As(err, new(*os.PathError)):
		return nil, err
	case err != nil: // NFS cannot lock a directory; the file's own lock still holds
		return func() {}, nil
	}
	return func() { _ = lock.Close() }, nil
}

// Close closes the file. State and Watch go on working.
func (j *Journal) Close() error { return j.file.close() }

// State returns the state after the last event.
func (j *Journal) State() state.State {
	s, _ := j.Watch()
	return s
}

// Watch returns the state, and a channel that closes when there is a newer one.
func (j *Journal) Watch() (state.State, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.state, j.changed
}

// Append records events, all or none.
func (j *Journal) Append(bodies ...event.Body) error {
	return j.Update(func(state.State) ([]event.Body, error) { return bodies, nil })
}

// Update records the events that decide returns, with no other write in between.
func (j *Journal) Update(decide func(state.State) ([]event.Body, error)) error {
	return j.update(0, decide)
}

func (j *Journal) update(generation int, decide func(state.State) ([]event.Body, error)) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	s := j.State()
	bodies, err := decide(s)
	if err != nil || len(bodies) == 0 {
		return err
	}
	events := make([]event.Event, len(bodies))
	for i, body := range bodies {
		// Round(0) drops the monotonic reading, which a stored time would not have either.
		events[i] = named(s, event.Event{Seq: s.Seq + 1, At: j.now().Round(0), Generation: generation, Body: body})
		s = s.Apply(events[i])
	}
	crash.Point()
	defer crash.Point()
	if err := j.file.append(events, s); err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	close(j.changed)
	j.state, j.changed = s, make(chan struct{})
	return nil
}

// named fills in the generation and the launch that an event belongs to.
func named(s state.State, e event.Event) event.Event {
	switch b := e.Body.(type) {
	case event.GenerationOpened:
		e.Generation = b.Generation
	case event.Launched:
		e.Generation, e.Launch = b.Generation, b.Launch
	default:
		if g, _ := s.Generation(e.Generation); g.Launch != nil {
			e.Launch = g.Launch.Launch
		}
	}
	return e
}

// Await returns when over holds, the wall clock passes a deadline (unless that is zero), or the context
// ends. It looks at the clock often, since a timer stands still while the machine sleeps.
func (j *Journal) Await(ctx context.Context, deadline time.Time, over func(state.State) bool) {
	for ctx.Err() == nil {
		s, changed := j.Watch()
		nap := time.Second
		if !deadline.IsZero() {
			nap = min(nap, deadline.Round(0).Sub(j.now()))
		}
		if over(s) || nap <= 0 {
			return
		}
		select {
		case <-ctx.Done():
		case <-changed:
			// Every generation has waiters and makes events, so waking all for each would cost the square of their number.
			if active := len(s.Run.Active); active > 8 {
				time.Sleep(time.Duration(active) * 2 * time.Millisecond)
			}
		case <-time.After(nap):
		}
	}
}

// Events returns the events after one sequence number, up to and including another.
func (j *Journal) Events(after, through uint64) ([]event.Event, error) {
	var events []event.Event
	err := j.file.each(after, through, func(e event.Event) error {
		events = append(events, e)
		return nil
	})
	return events, err
}

// Lines is Events as they are stored: a line of JSON for each.
func (j *Journal) Lines(after, through uint64) (lines []byte, err error) {
	err = j.file.scan(after, through, func(data []byte) error {
		lines = append(append(lines, data...), '\n')
		return nil
	})
	return lines, err
}

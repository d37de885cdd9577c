package view

import (
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// A Cursor marks how far a watcher has read. Hand Update.Next back whole, for the next look to be cheap.
type Cursor struct {
	Event    uint64
	Activity int64 // a time in nanoseconds, so that it holds across processes

	Folded *Folded // if the client had to fold the events itself
}

// An Update is one look at a task. Every view is drawn from these.
type Update struct {
	State    state.State
	Live     bool // a process is running the task
	PID      int
	Progress Progress // of the launch under way; of several, the one with the most context
	Events   []event.Event
	Activity []Activity // only the latest is remembered, and only while the run is live
	Next     Cursor
}

// Progress is how full the agent's context is. Either number is 0 if unknown.
type Progress struct{ Context, Zone int64 }

// Activity is something the agent or a check did, after the event with sequence number After.
type Activity struct {
	event.Activity
	Generation int // 0 if it is the whole run's
	At         time.Time
	After      uint64
}

// Folded is the state at a cursor. It holds only for one process: the next may have salvaged the journal.
type Folded struct {
	PID   int
	State state.State
}

// Package control is how anything outside the loop watches and steers a task: through the socket
// of the process that runs it or, if there is none, through its journal.
//
// Watchers pull. The run never writes to them, so none can slow it down.
package control

import (
	"context"
	"time"

	"github.com/furrow/furrow/internal/clock"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/state"
)

// A Source is a task that can be watched and steered: a Hub in the run's own process, a Client
// anywhere else.
type Source interface {
	Look(context.Context, Query) (Update, error)
	Send(context.Context, Command) (reply string, err error)
}

// A Query asks for the state and, optionally, what has happened since an earlier look.
type Query struct {
	Since *Cursor // nil: no events or activity. The zero Cursor: all of them
	Wait  bool    // if nothing is new, wait a second or so for something
}

// A Cursor marks how far a watcher has read. Hand Update.Next back whole, for the next look to be cheap.
type Cursor struct {
	Event    uint64
	Activity int64 // a time in nanoseconds, so that it holds across processes

	folded *folded // if the client had to fold the events itself
}

// An Update answers a Query.
type Update struct {
	State    state.State
	Live     bool // a process is running the task
	PID      int
	Progress Progress // of the launch under way
	Events   []event.Event
	Activity []Activity // only the latest is remembered, and only while the run is live
	Next     Cursor
}

// Progress is how full the agent's context is. Either number is 0 if unknown.
type Progress struct{ Context, Zone int64 }

// Activity is something the agent or a check did, after the event with sequence number After.
type Activity struct {
	event.Activity
	At    time.Time
	After uint64
}

// Follow calls show with each update from a cursor on, at most about 20 times a second and at
// least about once, until show returns false. When the context ends it looks one last time.
func Follow(ctx context.Context, source Source, from Cursor, show func(Update) bool) error {
	for {
		last := ctx.Err() != nil
		look := ctx
		if last {
			look = context.WithoutCancel(ctx)
		}
		update, err := source.Look(look, Query{Since: &from, Wait: !last})
		if err != nil && !last && ctx.Err() != nil {
			continue
		}
		if err != nil || !show(update) || last {
			return err
		}
		from = update.Next
		clock.Sleep(ctx, 50*time.Millisecond)
	}
}

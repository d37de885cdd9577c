// Package control is how anything outside the loop watches and steers a task: through the socket
// of the process that runs it or, if there is none, through its journal.
//
// Watchers pull. The run never writes to them, so none can slow it down.
package control

import (
	"context"
	"time"

	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/record/view"
)

// A Source is a task that can be watched and steered: a Hub in the run's own process, a Client
// anywhere else.
type Source interface {
	Look(context.Context, Query) (view.Update, error)
	Send(context.Context, Command) (reply string, err error)
}

// A Query asks for the state and, optionally, what has happened since an earlier look.
type Query struct {
	Since *view.Cursor // nil: no events or activity. The zero Cursor: all of them
	Wait  bool         // if nothing is new, wait a second or so for something
}

// Follow calls show with each update from a cursor on, at most about 20 times a second and at
// least about once, until show returns false. When the context ends it looks one last time.
func Follow(ctx context.Context, source Source, from view.Cursor, show func(view.Update) bool) error {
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

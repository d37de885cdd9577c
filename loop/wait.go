package loop

import (
	"context"
	"time"

	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// A waiter waits on behalf of one generation. Waits for a harness or for room are the coordinator's.
type waiter struct{ *scope }

// wait lasts until the time that it names, or until the person says to retry.
func (w *waiter) wait(ctx context.Context, waiting event.Waiting) error {
	retries := w.ledger.Lane().Run.Retries
	w.Awake.Release()
	return w.waitUntil(ctx, waiting, func(s state.Lane) bool { return s.Run.Retries > retries })
}

// waitUntil records a wait, which lasts until over holds or the time that it names has come.
func (w *waiter) waitUntil(ctx context.Context, waiting event.Waiting, over func(state.Lane) bool) error {
	if err := w.ledger.Append(waiting); err != nil {
		return err
	}
	w.pause(ctx, waiting.Until, over)
	return w.ledger.Append(event.WaitOver{})
}

// waitForMending passes any error on but a fault in the set-up. At a start that is an error too;
// later it may be a passing one, such as a setup that found no network, and is no reason to lose the night.
func (w *waiter) waitForMending(ctx context.Context, problem error) error {
	s := w.ledger.Lane()
	if !fault.IsSetup(problem) || gitWasKilled(problem) || !s.Run.Launched || s.Run.Stop != nil || w.permit.Closing.Reason != "" {
		return problem
	}
	return w.wait(ctx, roster.TryLater(problem, w.Now()).Wait)
}

// pause hands the workspace to the person until over holds, the deadline or the run's own passes, or
// they ask for a stop.
func (w *waiter) pause(ctx context.Context, deadline time.Time, over func(state.Lane) bool) {
	w.adopted = false
	undos := len(w.ledger.Lane().ToUndo)
	w.ledger.Pause(ctx, clock.Earliest(deadline, w.permit.Allowance.Until), func(s state.Lane) bool {
		return over(s) || len(s.ToUndo) > undos || s.Run.Stop != nil || w.Site.ToldToStop(s.Dir)
	})
}

// until returns a context that ends once the state is such that over holds.
func (w *waiter) until(parent context.Context, over func(state.Lane) bool) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	go func() {
		defer cancel()
		w.ledger.Await(ctx, time.Time{}, over)
	}()
	return ctx, cancel
}

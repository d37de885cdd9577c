package metaloop

import (
	"context"
	"time"

	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop"
)

// What this file does for a generation, it does in that generation's own goroutine.

// turn has the runner take a turn, and waits for whatever kept that from getting anywhere.
func (c *coordinator) turn(ctx context.Context, g grant) outcome {
	g.MayStep, g.Unattended = g.MayStep && !c.Task.DiskIsLow(), c.options.Unattended
	report, err := c.take(ctx, g.Permit)
	ready := err == nil && report.WantsStep
	if ready {
		report, err = c.clearTheWay(ctx, g)
	} else if err == nil && report.WantsReview {
		err = c.wait(ctx, g.Permit, g.reviewPace)
	}
	// Whatever failed for want of room is still due, and is tried again.
	if err != nil {
		report, err = loop.Report{}, c.room(g.Generation).waitFor(ctx, err)
	}
	return outcome{g.Generation, report, ready, err}
}

func (c *coordinator) take(ctx context.Context, permit loop.Permit) (loop.Report, error) {
	report, err := c.runner.Take(ctx, permit, c.ledger(permit))
	c.Log.Debug("turn", "generation", permit.Generation, "harness", permit.Harness, "may_step", permit.MayStep, "report", report, "error", err)
	if s := c.journal.State(); err == nil && !c.options.Unattended && report.End.Reason == "" && ctx.Err() == nil && s.Run.Stop == nil {
		err = c.Roster.FalseStart(s)
	}
	return report, err
}

// clearTheWay deals with whatever keeps a generation from the step that it wants to take.
func (c *coordinator) clearTheWay(ctx context.Context, g grant) (loop.Report, error) {
	switch s := c.journal.State(); {
	case c.Task.DiskIsLow():
		return loop.Report{}, disk.ErrFull
	case quotaDue(s, c.Config.Quota, c.Roster.First().Label):
		return loop.Report{}, c.readQuota(ctx, g.Permit)
	case g.pace.Over:
		g.Closing = weekIsOver
		return c.take(ctx, g.Permit)
	case g.pace.Wake.IsZero():
		return loop.Report{WantsStep: true}, nil // nothing does
	}
	return loop.Report{}, c.wait(ctx, g.Permit, g.pace)
}

// wait lasts until the pace allows another try, or the person says to retry or to stop.
func (c *coordinator) wait(ctx context.Context, permit loop.Permit, p roster.Pace) error {
	before, own := c.journal.State(), c.ledger(permit)
	record := c.journal.Append
	if p.Wait.Cause != event.ForLeftover {
		p.Wake = clock.Earliest(p.Wake, allowance(before, c.Config, c.Now()).Until)
		if before.Run.SideBySide { // its siblings may have other harnesses
			record = own.Append
		}
	}
	if err := record(p.Wait); err != nil {
		return err
	}
	if p.Wait.Cause != event.ForBackoff { // a short one is no reason to let the machine sleep
		c.KeepAwake.Holder(permit.Generation).Release()
	}
	undos, pause := len(own.Lane().ToUndo), own.Pause
	if permit.Closing.Reason != "" { // the last step still waits for its review
		pause = own.Await
	}
	pause(ctx, p.Wake, func(s state.Lane) bool {
		return len(s.ToUndo) > undos || s.Run.Retries > before.Run.Retries || s.Run.Stop != nil || c.Site.ToldToStop(s.Dir)
	})
	return record(event.WaitOver{})
}

func (c *coordinator) room(generation int) roomKeeper {
	return roomKeeper{c.Task, c.journal, c.Hub, func() []string { return c.runner.Reclaim(generation) }, c.Now}
}

// A ledger is a generation's view of the journal, with the coordinator's ways of waiting.
type ledger struct {
	journal.Ledger
	coordinator *coordinator
	generation  int
}

func (c *coordinator) ledger(p loop.Permit) ledger {
	return ledger{c.journal.Ledger(p.Generation), c, p.Generation}
}

func (l ledger) Insist(ctx context.Context, events ...event.Body) error {
	err := l.Append(events...)
	if err != nil && l.coordinator.room(l.generation).waitFor(ctx, err) == nil {
		err = l.Append(events...)
	}
	return err
}

func (l ledger) Pause(ctx context.Context, deadline time.Time, over func(state.Lane) bool) {
	c := l.coordinator
	c.journal.Await(ctx, deadline, func(s state.State) bool {
		closes := s.Run.SideBySide && len(s.UnderWay()) == 0 && closing(s, l.generation, c.Config, c.Now()).Reason != ""
		return closes || over(s.Lane(l.generation))
	})
}

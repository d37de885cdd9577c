package metaloop

import (
	"context"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/logs"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop"
)

// A runner takes the turns of generations. loop.Local does so on this machine.
type runner interface {
	Take(context.Context, loop.Permit, loop.Ledger) (loop.Report, error)
	ReadQuota(context.Context, loop.Permit, loop.Ledger) ([]event.Window, event.Usage, error)
	Reclaim() (deleted []string)
}

// The coordinator owns what generations share: the journal, the budget, the numbers of steps, the choice
// of harness and the person's messages. It hands these out as permits, one at a time.
type coordinator struct {
	*run
	runner runner
	room   roomKeeper
}

func newCoordinator(r *run, runner runner) *coordinator {
	return &coordinator{r, runner, roomKeeper{r.Task, r.journal, r.Hub, runner.Reclaim, r.Now}}
}

// coordinate goes on until the run is over.
func (c *coordinator) coordinate(ctx context.Context) (loop.End, error) {
	defer c.Awake.Release()
	for {
		end, err := c.advance(ctx)
		if err == nil && end.Reason != "" {
			return end, nil
		}
		// Whatever failed for want of room, or of a damaged store, is still due, and is tried again.
		if err = c.room.waitFor(ctx, err); err != nil && !fault.IsSetup(err) && ctx.Err() == nil {
			err = c.mendStore(err)
		}
		if err != nil {
			return loop.End{}, err
		}
	}
}

// advance opens a generation, or lets the current one take a turn. It returns an End if the run is over.
func (c *coordinator) advance(ctx context.Context) (loop.End, error) {
	if s := c.journal.State(); s.Run.Generation == 0 || s.Current().Ended != "" {
		if end, over := runIsOver(s, c.Config, ctx.Err() != nil, c.Now()); over {
			return end, nil
		}
		return loop.End{}, c.openGeneration(s)
	}
	if err := c.inbox.read(); err != nil {
		return loop.End{}, err
	}
	permit, pace := allot(c.journal.State(), c.Config, c.Roster.Candidates(), c.Now())
	permit.MayStep = permit.MayStep && !c.Task.DiskIsLow()
	var reviewPace roster.Pace
	if reviewer := c.Roster.Reviewer; reviewer != nil {
		permit.Review, reviewPace = allotReview(c.journal.State(), c.Config, c.Roster.Candidate(reviewer), c.Now())
	}
	report, err := c.take(ctx, permit)
	switch {
	case err == nil && report.WantsStep:
		report, err = c.clearTheWay(ctx, permit, pace)
	case err == nil && report.WantsReview:
		err = c.wait(ctx, reviewPace)
	}
	if !report.End.OfRun() {
		return loop.End{}, err
	}
	return report.End, err
}

// take has the runner take a turn, and tidies up after it.
func (c *coordinator) take(ctx context.Context, permit loop.Permit) (loop.Report, error) {
	const tidyEvery = 250 // launches
	report, err := c.runner.Take(ctx, permit, c.ledger(permit))
	c.Log.Debug("turn", "generation", permit.Generation, "harness", permit.Harness, "may_step", permit.MayStep, "report", report, "error", err)
	if err != nil {
		return report, err
	}
	s := c.journal.State()
	c.linkBest()
	backpressure.Records(c.Task.GateRecords()).Prune(s.Records())
	if s.Launches == permit.Launch && s.Launches%tidyEvery == 1 {
		logs.Dir(c.Task.Logs()).Tidy(s.Launches)
	}
	if !c.options.Unattended && report.End.Reason == "" && ctx.Err() == nil && s.Run.Stop == nil {
		err = c.Roster.FalseStart(s)
	}
	return report, err
}

// clearTheWay deals with whatever keeps a generation from the step that it wants to take.
func (c *coordinator) clearTheWay(ctx context.Context, permit loop.Permit, pace roster.Pace) (loop.Report, error) {
	switch s := c.journal.State(); {
	case c.Task.DiskIsLow():
		return loop.Report{}, disk.ErrFull
	case quotaDue(s, c.Config.Quota, c.Roster.First().Label):
		return loop.Report{}, c.readQuota(ctx, s, permit)
	case pace.Over:
		permit.Closing = weekIsOver
		return c.take(ctx, permit)
	case pace.Wake.IsZero():
		return loop.Report{}, nil // it has cleared by itself
	}
	return loop.Report{}, c.wait(ctx, pace)
}

// wait lasts until the pace allows another try, or the person says to retry or to stop.
func (c *coordinator) wait(ctx context.Context, p roster.Pace) error {
	before := c.journal.State()
	if err := c.journal.Append(p.Wait); err != nil {
		return err
	}
	if p.Wait.Cause != event.ForLeftover {
		p.Wake = clock.Earliest(p.Wake, allowance(before, c.Config, c.Now()).Until)
	}
	if p.Wait.Cause != event.ForBackoff { // a short one is no reason to let the machine sleep
		c.Awake.Release()
	}
	c.journal.Await(ctx, p.Wake, func(s state.State) bool {
		return s.Run.Retries > before.Run.Retries || s.Run.Stop != nil || c.Site.ToldToStop(s.Current().Dir)
	})
	return c.journal.Append(event.WaitOver{})
}

// A ledger is a generation's view of the journal, with the coordinator's way of waiting for room.
type ledger struct {
	journal.Ledger
	room roomKeeper
}

func (c *coordinator) ledger(p loop.Permit) ledger {
	return ledger{c.journal.Ledger(p.Generation), c.room}
}

func (l ledger) Insist(ctx context.Context, events ...event.Body) error {
	err := l.Append(events...)
	if err != nil && l.room.waitFor(ctx, err) == nil {
		err = l.Append(events...)
	}
	return err
}

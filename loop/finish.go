package loop

import (
	"context"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// finish ends the run or the generation in good order.
func (g *generation) finish(ctx context.Context, end End) error {
	if err := g.putInOrder(ctx, end); err != nil || end.OfRun() {
		return err
	}
	ended, err := g.circles.retrospect(ctx, end)
	if err != nil {
		return err
	}
	return g.ledger.Append(ended)
}

// putInOrder leaves nothing pending, every gate's state known, and the best measured on the held-out score.
func (g *generation) putInOrder(ctx context.Context, end End) error {
	if err := g.keeper.abandon(); err != nil {
		return err
	}
	if makeUpDue(g.ledger.Lane().Generation) {
		if err := g.keeper.makeUp(g.ledger.Lane()); err != nil {
			return err
		}
	}
	if s := g.ledger.Lane(); s.Unsettled != "" {
		if err := g.keeper.settle(s); err != nil {
			return err
		}
	}
	if err := g.keeper.commitNotes(); err != nil {
		return err
	}
	if end.Reason != event.Stopped { // a stopped run can still be answered
		if err := g.asker.closeAsks(func(state.Ask) bool { return true }); err != nil {
			return err
		}
	}
	if err := g.measurer.holdOut(ctx, false); err != nil {
		return err
	}
	if s := g.ledger.Lane(); unplaced(s, g.permit) {
		return g.keeper.giveAllBack()
	} else if s.Reinstall {
		if err := g.measurer.reinstall(ctx, s); err != nil {
			return err
		}
	}
	if err := g.measurer.runLastGates(ctx); err != nil {
		return err
	}
	return g.keeper.giveAllBack()
}

// halt ends at once. A run that stops so is left as it is, to be resumed; a generation is not.
func (g *generation) halt(s state.Lane, end End) error {
	if end.OfRun() {
		return nil
	}
	if s.Launch != nil {
		work, err := g.ws.Peek(s.Good, "cut off")
		if err == nil {
			err = g.keeper.setAside(s, work)
		}
		if err != nil {
			return err
		}
	}
	if err := g.ledger.Append(event.Halted{}); err != nil {
		return err
	}
	return errInterrupted // round again, to end the generation in good order
}

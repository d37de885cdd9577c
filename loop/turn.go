package loop

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
)

// take is one turn: the move that is due, and then whatever that leaves to be put in order.
func (g *generation) take(ctx context.Context) (Report, error) {
	g.permit.Away = g.away != nil
	if errand := g.permit.Errand; errand != nil {
		return g.runErrand(ctx, *errand)
	}
	for first := true; ; first = false {
		s := g.ledger.Lane()
		seen, refMoves, err := g.look(ctx, s)
		if err != nil {
			return g.recover(ctx, err)
		}
		move := Next(s, g.permit, g.Config, seen)
		switch {
		case !first && !move.Kind.followsUp():
			return Report{}, nil // the permit may be out of date by now
		case g.permit.Upkeep && !move.Kind.isUpkeep():
			return Report{AtRest: true}, g.measurer.runLastGates(ctx)
		case move.Kind == Launch || move.Kind == WaitOut:
			if moved, err := g.placer.moveOn(ctx, s, reasonToLeave(s, g.permit), s.Outage != nil); moved || err != nil {
				return Report{}, err
			}
		}
		switch {
		case move.Kind == Launch && !g.permit.MayStep:
			return Report{WantsStep: true}, nil
		case move.Kind == Review && !g.permit.Review.Ready:
			return Report{WantsReview: true}, nil
		}
		g.Log.Debug("move", "generation", s.Number, "kind", move.Kind, "end", move.End.Reason)
		if err := g.make(ctx, move, s, refMoves); err != nil {
			return g.recover(ctx, err)
		}
		if g.kills, g.interruptions = 0, 0; move.End.Reason != "" {
			return Report{End: move.End}, nil
		}
	}
}

// look finds out what Next needs to know beyond the journal.
func (g *generation) look(ctx context.Context, s state.Lane) (Seen, gitrepo.Moves, error) {
	if s.Run.Pauses != g.pauses {
		g.pauses, g.adopted = s.Run.Pauses, false
	}
	refs, moves, err := g.refs.lookAtRefs(s)
	planChanged, planErr := g.planner.changed(s)
	var nextStart time.Time
	if s.ThisRun.Rest != nil && g.NextStart != nil {
		nextStart = g.NextStart(g.Task, g.Now())
	}
	return Seen{
		Now: g.Now(), NextStart: nextStart, Cancelled: ctx.Err() != nil, Refs: refs, StopFile: g.Site.ToldToStop(s.Dir),
		Adopted: g.adopted, Probed: g.probed, MadeUp: g.madeUp, PlanChanged: planChanged,
	}, moves, errors.Join(err, planErr)
}

// make hands a move to the part that makes it.
func (g *generation) make(parent context.Context, move Move, s state.Lane, refMoves gitrepo.Moves) error {
	ctx, done := g.waiter.until(parent, state.Lane.StopsNow)
	defer done()
	switch move.Kind {
	case Rejoin:
		return g.launcher.rejoin(ctx, s)
	case Place:
		return g.placer.place(ctx, s)
	case StandBack:
		return g.refs.standBack(ctx, s, refMoves)
	case Leave:
		return g.ws.Repo.Leave(s.Good.Git, refMoves)
	case Follow:
		return g.waiter.waitForMending(ctx, g.refs.follow(s, refMoves))
	case GiveBack:
		return g.keeper.giveBack(s)
	case MakeUp:
		return g.keeper.makeUp(s)
	case Settle:
		return g.keeper.settle(s)
	case Conclude:
		return g.conclude(ctx, s, refMoves)
	case Adopt:
		return g.adopt(ctx, s)
	case Undo:
		return g.keeper.undo(s)
	case Reinstall:
		return g.measurer.reinstall(ctx, s)
	case Verify:
		return g.measurer.verify(ctx, s)
	case Probe:
		return g.measurer.probe(ctx, s)
	case WaitOut:
		g.probed = false
		return g.waiter.wait(ctx, outageWait(s.Generation, g.Now()))
	case Rest:
		return g.waiter.rest(ctx, s)
	case Recheck:
		return g.keeper.recheck(s)
	case Act:
		return g.asker.act(ctx, s)
	case Await:
		return g.asker.await(ctx, s)
	case Judge:
		return g.circles.judge(ctx, s)
	case Review:
		return g.reviewer.review(ctx, s)
	case ReadPlan:
		return g.planner.read(s)
	case AwaitPlan:
		return g.planner.awaitMending(ctx, s)
	case EndItem:
		return g.planner.end(move.Item)
	case Commit:
		return g.keeper.commitRevision(s)
	case Finish:
		return g.finish(ctx, move.End)
	case Halt:
		return g.halt(s, move.End)
	}
	return g.launch(ctx)
}

func (g *generation) adopt(ctx context.Context, s state.Lane) error {
	problem := g.adopter.adopt(ctx, s)
	if fault.IsSetup(problem) {
		if moved, err := g.placer.moveOn(ctx, s, problem.Error(), true); moved || err != nil {
			return err
		}
	}
	return g.waiter.waitForMending(ctx, problem)
}

func (g *generation) launch(parent context.Context) error {
	g.madeUp = false
	g.ws.Unsorted()
	ctx, over := g.refs.overLaunch(parent)
	defer over()
	return g.launcher.launch(ctx)
}

// recover deals with a move that failed. Where the cause will pass, the turn just ends: the move is
// still due in the next.
func (g *generation) recover(ctx context.Context, cause error) (Report, error) {
	const mostKills, mostInterruptions = 3, 20
	g.Log.Debug("the move failed", "error", cause)
	overtime := new(backpressure.Overtime)
	switch {
	case errors.As(cause, &overtime):
		if err := g.keeper.abandon(); err != nil {
			return g.recover(ctx, err)
		}
		return Report{End: End{event.Budget, overtime.Error()}}, nil
	case errors.Is(cause, gitrepo.ErrInUse):
		return g.waitUnlessEnding(ctx, g.refs.awaitGit)
	case errors.Is(cause, gitrepo.ErrMoved):
		if g.interruptions++; g.interruptions > mostInterruptions {
			return g.waitUnlessEnding(ctx, g.refs.awaitQuiet)
		}
	case gitWasKilled(cause) && g.kills < mostKills:
		g.kills++
	case errors.As(cause, new(*proc.Failure)) && errors.Is(g.ws.Steady(), gitrepo.ErrMoved): // files changed under git
		return g.recover(ctx, gitrepo.ErrMoved)
	case !errors.Is(cause, errInterrupted):
		return Report{}, cause
	}
	return Report{}, nil
}

// waitUnlessEnding waits for the person's git. If the run is to end, it ends as it stands.
func (g *generation) waitUnlessEnding(ctx context.Context, wait func(context.Context) error) (Report, error) {
	if end := endAsItStands(g.ledger.Lane(), g.permit, ctx.Err() != nil); end.Reason != "" {
		return Report{End: end}, nil
	}
	return Report{}, wait(ctx)
}

// errInterrupted means that a move was cut off, and left nothing half recorded.
var errInterrupted = errors.New("interrupted")

// gitWasKilled reports whether an error is only that someone killed git, or the shim above it.
func gitWasKilled(err error) bool {
	var failure *proc.Failure
	return errors.As(err, &failure) && (failure.Ending == proc.Lost || failure.Exit == 128+int(syscall.SIGKILL))
}

// mustRetry reports whether an error of git's says only that this was the wrong moment.
func mustRetry(task home.Task, err error) bool {
	return task.ForWantOfRoom(err) || gitWasKilled(err) || errors.Is(err, gitrepo.ErrMoved) || errors.Is(err, gitrepo.ErrInUse)
}

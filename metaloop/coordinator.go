package metaloop

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/logs"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop"
)

// A runner takes the turns of generations, any number at once. loop.Local does so, with or without workers.
type runner interface {
	Take(context.Context, loop.Permit, loop.Ledger) (loop.Report, error)
	ReadQuota(context.Context, loop.Permit, loop.Ledger) ([]event.Window, event.Usage, error)
	Reclaim(generation int) (deleted []string)
	Release(generation int)
}

// The coordinator owns what generations share: the journal, the budget, the numbers of steps, the choice
// of harness and the person's messages. It hands these out as permits, one to a generation at a time.
type coordinator struct {
	*run
	runner runner

	lanes    lanes // only the coordinator's own goroutine uses these two
	nextTidy int   // the launch after which the logs are tidied

	failedFinals int
	noFinals     bool // they have been given up

	readingQuota sync.Mutex
}

func newCoordinator(r *run, runner runner) *coordinator {
	return &coordinator{run: r, runner: runner, nextTidy: nextTidy(r.journal.State().Launches)}
}

// An outcome is how a generation's turn went.
type outcome struct {
	generation int
	loop.Report
	ready bool // for a step, whether or not something is in the way
	err   error
}

// coordinate goes on until the run is over.
func (c *coordinator) coordinate(ctx context.Context) (loop.End, error) {
	for {
		end, err := c.dispatch(ctx)
		if err == nil {
			end, err = c.wrapUp(ctx, end)
		}
		if err == nil && end.Reason == "" { // the merge has begun
			continue
		}
		if err == nil || fault.IsSetup(err) || ctx.Err() != nil {
			return end, err
		}
		if err := c.mendStore(err); err != nil { // once it is mended, whatever failed is still due
			return loop.End{}, err
		}
	}
}

// dispatch hands out permits until no generation takes one. The first failure cuts off every other turn, as
// stop --now does, and is returned when they have all ended.
func (c *coordinator) dispatch(parent context.Context) (end loop.End, failure error) {
	ctx, cutOff := context.WithCancel(parent)
	defer cutOff()
	c.lanes = lanes{}
	c.Site.Store.Share(max(c.Config.Generations.Parallel, len(c.journal.State().Run.Active)))
	outcomes := make(chan outcome)
	for turns := 0; ; turns-- {
		if failure == nil {
			failure = c.prepare(ctx)
		}
		if s := c.journal.State(); failure == nil {
			for _, next := range c.grants(ctx, s) {
				c.lanes[next.Generation] = lane{turn: &next, wasReady: c.lanes[next.Generation].wasReady}
				turns++
				go func() { outcomes <- c.turn(ctx, next) }()
			}
		} else {
			cutOff()
		}
		if turns == 0 {
			return lastWord(c.journal.State(), c.Config, c.lanes, ctx.Err() != nil, c.Now()), failure
		}
		o := c.await(outcomes)
		c.settle(o)
		failure = cmp.Or(failure, o.err)
	}
}

// grants adds to what allot gives the reviewer's next comparison.
func (c *coordinator) grants(ctx context.Context, s state.State) []grant {
	grants := allot(s, c.Config, c.lanes, c.Roster.Candidates(), c.Now())
	if g, due := comparisonNow(s, c.Config, c.lanes, c.Roster.Candidates(), c.Now()); due && ctx.Err() == nil {
		grants = append(grants, g)
	}
	return grants
}

// prepare opens a generation for each free place, and takes in what the person has written.
func (c *coordinator) prepare(ctx context.Context) error {
	for {
		s, err := c.journal.State(), error(nil)
		_, over := runIsOver(s, c.Config, ctx.Err() != nil, c.Now())
		_, ranking := comparisonNow(s, c.Config, c.lanes, c.Roster.Candidates(), c.Now()) // the next may start from its winner
		if ranking = ranking || c.lanes.onErrand(); !over && !ranking && hasFreePlace(s, c.Config, c.lanes) {
			err = c.openGeneration(s)
		} else if err = c.inbox.read(); err == nil {
			return nil
		}
		if err := c.room(0).waitFor(ctx, err); err != nil {
			return err
		}
	}
}

// settle notes how a turn went, and tidies up after it.
func (c *coordinator) settle(o outcome) {
	s, before := c.journal.State(), c.lanes[o.generation]
	after := lane{wantsStep: o.WantsStep, wasReady: before.wasReady || o.ready}
	if o.End.OfRun() {
		after.closed = o.End
	}
	if c.lanes[o.generation] = after; !s.IsActive(o.generation) {
		delete(c.lanes, o.generation)
		c.runner.Release(o.generation)
	}
	if o.err != nil {
		return
	}
	c.linkBest()
	oldestTurn, oldestLaunch := c.Now(), s.Launches
	for _, g := range s.Active() { // what a turn under way has written may not be in the journal yet
		if turn := c.lanes[g.Number].turn; turn != nil {
			oldestTurn = clock.Earliest(oldestTurn, turn.at.Add(-2*time.Second)) // file times are coarse
		}
		if g.Launch != nil {
			oldestLaunch = min(oldestLaunch, g.Launch.Launch)
		}
	}
	backpressure.Records(c.Task.GateRecords()).Prune(s.Records(), oldestTurn)
	if s.Launches >= c.nextTidy {
		c.nextTidy = nextTidy(s.Launches)
		logs.Dir(c.Task.Logs()).Tidy(oldestLaunch)
	}
}

func nextTidy(launches int) int {
	const every = 250
	return (launches+every-1)/every*every + 1
}

// lastWord says how a run has ended in which no generation takes another turn.
func lastWord(s state.State, c configs.Config, lanes lanes, cancelled bool, now time.Time) loop.End {
	end, _ := runIsOver(s, c, cancelled, now)
	if end.Reason == "" && cancelled {
		end.Reason = event.Stopped
	}
	if end.Reason == event.Done && !merging(s) {
		return end
	}
	for _, number := range s.Run.Active {
		if end = lanes[number].closed; end.Reason == event.Stopped { // so that it can be resumed
			break
		}
	}
	return end
}

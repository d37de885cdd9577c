package metaloop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop"
	"github.com/furrow/furrow/loop/fleet"
	"github.com/furrow/furrow/loop/job"
)

// This file holds what a run does differently when its commands run on workers.

// workers names those that the run's commands run on. A rehearsal has none.
func (in *inputs) workers() []string {
	if in.options.rehearsing {
		return nil
	}
	return in.opened.Flags.Workers()
}

// findWorkers checks that the run can use workers. Each checks its own harness and programs when it is given a
// generation. A run that nobody watches, or that has begun, waits for them to connect.
func (in *inputs) findWorkers(ctx context.Context) error {
	names, quota := in.workers(), in.Config.Quota
	switch {
	case len(names) == 0:
		return nil
	case in.opened.InPlace:
		return errors.New("furrow loop works in this checkout: use furrow run for workers")
	case quota.Reserve > 0 || quota.Leftover > 0:
		return errors.New("reserve and leftover go by one login, and each worker has its own: leave them out, or --on")
	case in.Config.Anima != nil:
		return errors.New("a task made for anima_sdk needs its own directory, so it cannot run on workers: leave out --on")
	}
	if err := fleet.CheckNames(in.Task.Home, names); err != nil && in.opened.Resumed {
		return fmt.Errorf("%w; to carry on without workers, give --on here", err)
	} else if err != nil {
		return err
	}
	if patient := in.opened.Resumed || in.options.Unattended; patient && in.Config.Harness.IsChosen() {
		return nil
	}
	connected, err := fleet.Connected(ctx, in.Task.Home, names)
	if err != nil || in.Config.Harness.IsChosen() {
		return err
	}
	i := slices.IndexFunc(connected, func(s fleet.Standing) bool { return s.Harness != "" })
	if i < 0 {
		return errors.New("no harness is installed on " + connected[0].Name + ": install one there and start the worker again, or give --harness")
	}
	in.Config.Harness.Name = connected[i].Harness
	return nil
}

// newRunner returns what takes the run's turns, and a function to call when the last has ended.
func (r *run) newRunner() (_ *loop.Local, done func(over bool)) {
	if len(r.workers()) == 0 {
		local := loop.NewLocal(r.Setting)
		return local, local.Close
	}
	o := fleet.Options{Task: r.Task, Names: r.workers(), Log: r.Log, HubIs: r.noteHub()}
	for _, g := range r.journal.State().Active() {
		if g.Launch != nil && g.Launch.Ended == nil {
			o.UnderWay = append(o.UnderWay, r.jobOf(g.Place.Worker, g.Number, g.Place.Epoch, g.Launch.Launch))
		}
	}
	r.Fleet = fleet.Start(o)
	local := loop.NewLocal(r.Setting)
	ctx, stop := context.WithCancel(context.Background())
	collected := make(chan struct{})
	go func() {
		defer close(collected)
		for ctx.Err() == nil {
			r.hearLate(ctx)
			r.journal.Await(ctx, r.Now().Add(time.Second), func(state.State) bool { return false })
		}
	}()
	return local, func(over bool) {
		stop()
		<-collected
		r.hearLate(context.Background())
		local.Close(over)
		r.Fleet.Close()
	}
}

// noteHub returns a function that has the run show as waiting for the person while there is a problem with the hub.
func (r *run) noteHub() func(problem error) {
	var shown *event.Waiting
	return func(problem error) {
		r.Log.Dropped("note how the hub is", r.journal.Update(func(s state.State) ([]event.Body, error) {
			switch {
			case problem != nil && s.Wait == nil:
				shown = &event.Waiting{Cause: event.ForPerson, Detail: problem.Error()}
				return []event.Body{*shown}, nil
			case problem == nil && s.Wait != nil && shown != nil && *s.Wait == *shown:
				return []event.Body{event.WaitOver{}}, nil
			}
			return nil, nil
		}))
	}
}

func (r *run) jobOf(worker string, generation, epoch, launch int) fleet.Job {
	return fleet.Job{Worker: worker, ID: job.ID{Seat: job.Seat{Task: r.Task.ID, Generation: generation, Epoch: epoch}, Launch: launch}}
}

// hearLate asks the lost workers that are back what their launches went on to use.
func (r *run) hearLate(ctx context.Context) {
	mute := map[string]bool{}
	for _, owed := range r.journal.State().Unreported {
		if mute[owed.Worker] {
			continue
		}
		outcome, ok := r.Fleet.Account(ctx, r.jobOf(owed.Worker, owed.Generation, owed.Epoch, owed.Launch))
		if mute[owed.Worker] = !ok; ok {
			r.Log.Dropped("record a late report", r.journal.Ledger(owed.Generation).Append(event.Reported{
				Worker: owed.Worker, Launch: owed.Launch, More: job.BoundedUsage(outcome.Usage).Beyond(owed.Known),
				Payer: cmp.Or(job.BoundedPayer(outcome.Payer), owed.Payer),
			}))
		}
	}
}

// onWorker returns a generation's harnesses under the names that their limits and failures have on a worker.
func onWorker(own []roster.Candidate, worker string) []roster.Candidate {
	own = slices.Clone(own)
	for i := range own {
		own[i].Label = event.Login(own[i].Label, worker)
	}
	return own
}

// stuckOn lists the workers on which a generation would wait for more than a stumble.
func stuckOn(s state.State, own []roster.Candidate, now time.Time) (workers []string) {
	for _, block := range s.Blocks {
		if block.Worker == "" || slices.Contains(workers, block.Worker) {
			continue
		}
		if pace := roster.NextPace(s, configs.Quota{}, onWorker(own, block.Worker), now); !pace.Wake.IsZero() && pace.Wait.Cause != event.ForBackoff {
			workers = append(workers, block.Worker)
		}
	}
	return workers
}

// beside lists the generations that one which is yet to be placed is told to read.
func beside(s state.State, g state.Generation, c configs.Config) (others []loop.Beside) {
	if len(s.Run.Flags.Workers()) == 0 || g.Place.Held {
		return nil
	}
	for _, other := range s.Generations {
		past := s.Run.Scheduled && c.Generations.BlindSteps >= 0 && slices.ContainsFunc(s.Past, func(p state.PastRun) bool { return p.Dir == other.Dir })
		if other.Number != g.Number && !other.InPlace() && !other.Removed && (past || slices.Contains(g.Merges, other.Number)) {
			others = append(others, loop.Beside{Dir: filepath.Clean(other.Dir), Snapshot: other.Good.Snapshot})
		}
	}
	return others
}

// finalsDue returns the permit to score the next finalist, if scores come from several machines.
func finalsDue(s state.State, c configs.Config, candidates []roster.Candidate, now time.Time) (loop.Permit, bool) {
	finalists, next := s.NextFinalist()
	if next == 0 || c.Score.Run == "" {
		return loop.Permit{}, false
	}
	final := event.Finalist{Of: finalists, Worker: s.Finals.Worker}
	if best, _ := s.Generation(finalists[0]); !slices.Equal(s.Finals.Of, finalists) {
		final.Worker = best.Place.Worker
	}
	permit := grantTo(s, next, c, candidates, now).Permit
	permit.Errand, permit.Allowance.TimeUp = &loop.Errand{Final: &final}, time.Time{} // or the wrong result would be the best
	return permit, true
}

// holdFinal scores a finalist. If that keeps failing, the finals are given up for this process.
func (c *coordinator) holdFinal(ctx context.Context, permit loop.Permit) error {
	const mostFailures = 3
	before := c.journal.State().Finals
	err := c.sendOn(ctx, permit)
	if after := c.journal.State().Finals; err == nil && (len(after.Scores) > len(before.Scores) || !slices.Equal(after.Of, before.Of)) || ctx.Err() != nil {
		return err
	}
	if err != nil && !errors.As(err, new(*fleet.NoPlace)) {
		return err
	}
	if c.failedFinals++; c.failedFinals < mostFailures && err == nil {
		return nil
	}
	c.noFinals = true
	return c.journal.Append(event.Notice{Warning: true, Text: "no worker could score the finalists"})
}

package loop

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop/fleet"
	"github.com/furrow/furrow/loop/job"
)

// A placer finds a generation a worker.
type placer struct {
	*scope
	waiter *waiter
	left   []string // the worker that it has just left
}

// place tries the workers that have a place. If none can take the generation, the turn records a wait and
// ends, so that the coordinator can give its step to a sibling; the next turn does the waiting.
func (p *placer) place(ctx context.Context, s state.Lane) error {
	const lookEvery = 500 * time.Millisecond
	for {
		none := new(fleet.NoPlace)
		if err := p.tryWorkers(ctx, s); !errors.As(err, &none) {
			return err
		}
		if p.permit.Upkeep || none.Unfit && !s.Run.Launched && !p.permit.Unattended {
			return fault.Setup(none)
		}
		waiting := event.Waiting{Cause: event.ForPerson, Detail: none.Error()}
		if none.Busy || p.Now().Sub(p.Started) < 5*time.Second && !none.Unfit { // or they are still connecting
			waiting.Cause = event.ForPlace
		}
		if s.Wait == nil || s.Wait.Cause != waiting.Cause {
			return p.ledger.Append(waiting)
		}
		retries, again := s.Run.Retries, p.Now().Add(lookEvery)
		p.Awake.Release()
		p.waiter.pause(ctx, again, func(s state.Lane) bool { return s.Run.Retries > retries })
		if s = p.ledger.Lane(); s.Run.Retries > retries {
			p.Fleet.Pardon()
		} else if p.Now().Before(again) { // the run is closing, or the person has a wish
			return p.ledger.Append(event.WaitOver{})
		}
	}
}

// reasonToLeave says why a generation that is due to launch, or to wait out an outage, may do better on another
// worker, or returns "".
func reasonToLeave(s state.Lane, p Permit) string {
	unreadable := slices.IndexFunc(s.Good.Red(), isUnreadable)
	switch {
	case slices.Contains(p.Stuck, s.Place.Worker):
		return "its harness cannot work there for now"
	case s.Outage != nil:
		return backpressure.CheckName(*s.Outage) + " fails there, on files that have passed it"
	case unreadable >= 0 && !s.Run.Launched && s.Place.Epoch == 1 && len(s.Inherited.Gates) == 0:
		// Taken for the task's own state, it would guard nothing.
		return "the gate " + text.Quote(s.Good.Red()[unreadable].Name) + " fails there and names no test, which may be the machine's fault"
	}
	return ""
}

// moveOn gives up the generation's worker, if there is a reason to and another has a place. One that is at fault
// is put in doubt, so that trouble on all the machines does not have the generation go round them for ever.
func (p *placer) moveOn(ctx context.Context, s state.Lane, why string, atFault bool) (moved bool, err error) {
	here := s.Place.Worker
	if why == "" || !p.permit.Away || p.permit.Upkeep {
		return false, nil
	}
	if atFault {
		p.Fleet.Doubt(here)
	}
	if !p.Fleet.HasPlace(ctx, append([]string{here}, p.permit.Stuck...)) {
		return false, nil
	}
	if err := p.ledger.Append(event.WorkerLost{Worker: here, Why: why, Left: true}); err != nil {
		return false, err
	}
	p.away.leave()
	p.left = []string{here}
	return true, nil
}

// tryWorkers seats the generation on the first worker that proves fit for it.
func (p *placer) tryWorkers(ctx context.Context, s state.Lane) error {
	a := p.away
	for ctx.Err() == nil {
		seat, err := p.Fleet.Take(ctx, a.nextSeat(s), slices.Concat(p.permit.Stuck, p.left))
		if err != nil {
			return err
		}
		var events []event.Body
		if s.Wait != nil {
			events = append(events, event.WaitOver{})
		}
		if opened, err := a.openNew(ctx, seat); err != nil {
			return err
		} else if opened {
			p.adopted, p.left = false, nil
			return p.ledger.Append(append(append(events, event.Placed{Worker: seat.Worker, Epoch: seat.Epoch}), p.shared.news(seat.Worker, a.opened.Notices)...)...)
		}
	}
	return errInterrupted
}

func (a *away) nextSeat(s state.Lane) job.Seat {
	return job.Seat{Task: a.Task.ID, Generation: s.Number, Epoch: s.Place.Epoch + 1}
}

// openNew has a worker check that it can do the task, and prepare a seat. If it cannot, it is passed over for a while.
func (a *away) openNew(ctx context.Context, seat *fleet.Seat) (opened bool, err error) {
	a.seat = seat
	if err = a.tryCall(ctx, job.ID{}, func(call *fleet.Call) error { return a.open(call, true) }); err == nil {
		return true, nil
	}
	a.leave()
	failure := new(workerError)
	switch {
	case ctx.Err() != nil:
		return false, errInterrupted
	case !errors.As(err, &failure) && !errors.Is(err, fleet.ErrLost):
		return false, err
	case seat.Shun(err.Error(), failure.unfit):
		return false, warn(a.ledger, fmt.Sprintf("%s cannot take a generation: %v", seat.Worker, err))
	}
	return false, nil
}

// reopen takes up the seat, unless this process has it open.
func (a *away) reopen(ctx context.Context) error {
	if a.files != nil {
		return nil
	}
	return a.call(ctx, job.ID{}, func(call *fleet.Call) error { return a.open(call, false) })
}

func (a *away) open(call *fleet.Call, fresh bool) (err error) {
	s := a.ledger.Lane()
	j := job.Job{Open: &job.Open{TaskName: filepath.Base(a.Task.Dir), Dir: s.Dir, Excludes: a.ws.Excludes(), Fresh: fresh}}
	if j.Open.Config, err = configs.Encode(a.Config.ForWorker()); err != nil {
		return err
	}
	if a.files, a.opened = a.ws.Outbound(nil), (job.Opened{}); fresh {
		if err := a.furnish(call, s, &j); err != nil {
			return err
		}
	}
	outcome, err := call.Run(&j, nil, func(job.News) {})
	switch {
	case err != nil:
		return err
	case outcome.Problem != "":
		return &workerError{text.Line(outcome.Problem, 600), outcome.Unfit, true}
	case outcome.Opened == nil:
		return &workerError{why: "it no longer has the generation's directory"}
	}
	if a.opened = outcome.Opened.Bounded(); fresh {
		a.opened.Commit = j.Commit
		return nil
	}
	if a.files = a.ws.Outbound(a.opened.Trees); a.ws.HasRepo() {
		a.opened.Commit, _ = a.ws.Repo.Resolve(a.opened.Commit) // it may be one of the agent's
	}
	return nil
}

// furnish gives the job that opens a new seat the task's own files, what the generation may read beside it,
// and its history.
func (a *away) furnish(call *fleet.Call, s state.Lane, j *job.Job) (err error) {
	var snapshots []string
	for _, beside := range append([]Beside{{".", s.Run.Origin.Snapshot}}, a.permit.Beside...) {
		j.Open.Paths, snapshots = append(j.Open.Paths, beside.Dir), append(snapshots, beside.Snapshot)
	}
	trees, shipment, err := a.files.Ship(snapshots...)
	if j.Open.Trees = trees; err == nil {
		j.Pack, err = call.Put("files", shipment.Pack)
	}
	if err != nil || !a.ws.HasRepo() {
		return err
	}
	var outline gitrepo.Outline
	if err = a.loadHistory(call, j); err == nil && j.Commit != "" {
		outline, err = gitrepo.OutlineOf(a.ws.Repo, j.Commit)
	}
	j.Open.Repo = &outline
	return err
}

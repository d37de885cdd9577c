package loop

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"path/filepath"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop/fleet"
	"github.com/furrow/furrow/loop/job"
)

// An away runs a generation's commands on a worker. Each job takes the workspace's files there, and brings
// back what it changed, so the rest of the loop goes on as if the command had run here.
type away struct {
	*scope
	seat *fleet.Seat // nil if it has none, or this process has yet to take it up

	// These are set while the seat is open.
	files  *generations.Outbound
	opened job.Opened

	last generations.Change // of the latest job
}

// A workerError is a job that a worker could not do, or a report that cannot be used.
type workerError struct {
	why   string
	unfit bool // it is for a person to mend
	blame bool // if not, the worker may be given the generation again at once
}

func (e *workerError) Error() string { return e.why }

// call is one job's dealings with the seat. If those fail, the seat is given up, and the error is errInterrupted.
func (a *away) call(ctx context.Context, id job.ID, do func(*fleet.Call) error) error {
	if a.seat == nil {
		s := a.ledger.Lane()
		if !s.Place.Held {
			return errInterrupted
		}
		a.seat = a.Fleet.Resume(ctx, job.Seat{Task: a.Task.ID, Generation: s.Number, Epoch: s.Place.Epoch}, s.Place.Worker)
	}
	err := a.tryCall(ctx, id, do)
	if errors.Is(err, fleet.ErrLost) || errors.As(err, new(*workerError)) {
		return a.lose(ctx, err)
	}
	return err
}

func (a *away) tryCall(ctx context.Context, id job.ID, do func(*fleet.Call) error) error {
	if id.Seat = a.seat.Seat; id.Launch == 0 {
		id.Random = rand.Text()[:10]
	}
	call, err := a.seat.Call(ctx, id)
	if err != nil {
		return err
	}
	defer call.End()
	if err = do(call); err != nil {
		a.files = nil // what the worker has is no longer known
	}
	return err
}

// run sends a job with the files, and takes in what comes of it. With a nil job it follows one that is under way.
func (a *away) run(call *fleet.Call, j *job.Job, messages <-chan harness.Message, hear func(job.News)) (job.Outcome, error) {
	if j != nil {
		if err := a.load(call, j); err != nil {
			return job.Outcome{}, err
		}
	}
	outcome, err := call.Run(j, messages, hear)
	switch a.last = (generations.Change{}); {
	case err != nil:
		return outcome, err
	case outcome.Problem != "":
		return outcome, &workerError{text.Line(outcome.Problem, 600), outcome.Unfit, true}
	case outcome.Forgotten:
		a.files = nil
		return outcome, nil
	}
	return outcome, a.unload(call, outcome)
}

// load gives a job the files and the commits that the worker lacks.
func (a *away) load(call *fleet.Call, j *job.Job) (err error) {
	s := a.ledger.Lane()
	var shipment generations.Shipment
	if j.Files, shipment, err = a.files.Offer(s.Good); err == nil && !shipment.Empty() {
		j.Pack, err = call.Put("files", shipment.Pack)
	}
	if err == nil {
		err = a.loadHistory(call, j)
	}
	if j.Step, j.Grants = s.NextStep, s.Grants; j.Launch != nil {
		j.Step = a.permit.Step
	}
	return err
}

func (a *away) loadHistory(call *fleet.Call, j *job.Job) (err error) {
	if !a.ws.HasRepo() {
		return nil
	}
	if git := a.ledger.Lane().Good.Git; git != nil && !a.built {
		j.Branch, j.Commit = git.Branch, git.Commit
	} else if j.Branch, j.Commit, err = a.ws.Repo.Head(); err != nil {
		return err
	}
	if j.Commit != "" && j.Commit != a.opened.Commit {
		j.History, err = call.Put("history", func(to io.Writer) error { return gitrepo.PackHistory(a.ws.Repo, j.Commit, a.opened.Commit, to) })
		a.opened.Commit = j.Commit
	}
	return err
}

// unload makes in the workspace the change that a job has made on the worker.
func (a *away) unload(call *fleet.Call, outcome job.Outcome) error {
	change, files := outcome.Change, a.files
	a.last = generations.Change{Oversize: someNames(change.Oversize), Strays: someNames(change.Strays), Ignored: someNames(change.Ignored)}
	if change.To == "" {
		return nil
	}
	if files == nil { // this process has not opened the seat
		files = a.ws.Outbound(nil)
	}
	pack, err := call.Take(outcome.Pack)
	if err == nil {
		err = errors.Join(files.Accept(change.From, change.To, pack), pack.Close())
	}
	if err != nil && !errors.Is(err, fleet.ErrLost) && !mustRetry(a.Task, err) {
		return &workerError{why: "the files that it sent are refused: " + text.Line(err.Error(), 400), blame: true}
	} else if err != nil {
		return err
	}
	return files.Apply(a.ledger.Lane().Good, change.From, change.To)
}

func someNames(paths []string) (names []string) {
	for _, path := range few(paths) {
		names = append(names, text.Line(path, 300))
	}
	return names
}

// check is confinement.check on the worker.
func (a *away) check(ctx context.Context, r role, check backpressure.Check, log io.Writer) (ran *backpressure.Ran, err error) {
	if err := a.reopen(ctx); err != nil {
		return nil, err
	}
	logStart(log, check)
	err = a.call(ctx, job.ID{}, func(call *fleet.Call) error {
		outcome, err := a.run(call, &job.Job{Check: &job.Check{Check: check, InCopy: r == asCopyCheck}}, nil, func(job.News) {})
		ran = outcome.Ran
		return err
	})
	if err == nil && ran != nil {
		ran.Wrote = false // that is for the bench to say
		_, _ = io.WriteString(log, ran.Output)
		logEnd(log, check, *ran)
	}
	return ran, err
}

// launch is confinement.runHarness on the worker, for the launch that has just been recorded. With a nil order
// it follows the one that an earlier process gave. It returns nil if the worker has not seen it to its end.
func (a *away) launch(ctx context.Context, order *job.Launch, messages <-chan harness.Message, watcher harness.Observer) (left *job.Launched, err error) {
	var j *job.Job
	if order != nil {
		j = &job.Job{Launch: order}
	}
	err = a.call(ctx, job.ID{Launch: a.ledger.Lane().Launch.Launch}, func(call *fleet.Call) error {
		outcome, err := a.run(call, j, messages, func(news job.News) { news.Bounded().Tell(watcher) })
		if outcome.Usage != (event.Usage{}) && (err != nil || outcome.Launched == nil) { // no end of its own will hold that
			watcher.Progress(harness.Progress{Usage: job.BoundedUsage(outcome.Usage)})
		}
		if err == nil && outcome.Launched != nil {
			left = new(outcome.Launched.Bounded(func(dir string) string { return filepath.Join(a.ws.Root, dir) }))
		}
		return err
	})
	return left, err
}

// lose gives the seat up, and ends the launch that was under way there.
func (a *away) lose(ctx context.Context, cause error) error {
	lost, launch := event.WorkerLost{Worker: a.seat.Worker, Why: cause.Error()}, a.ledger.Lane().Launch
	if failure := new(workerError); errors.As(cause, &failure) && failure.blame {
		a.seat.Shun(failure.why, failure.unfit)
	}
	events := []event.Body{lost}
	if launch != nil && launch.Ended == nil {
		cutOff := *launch
		if !errors.Is(cause, fleet.ErrOutOfTouch) { // it spends no more
			cutOff.Reserved = event.Usage{}
		}
		events = LostWith(cutOff, lost.Why)
	}
	if err := a.ledger.Insist(ctx, events...); err != nil {
		return err
	}
	a.leave()
	return errInterrupted
}

// LostWith returns the events that give up a launch on a worker.
func LostWith(launch state.Launch, why string) []event.Body {
	ended := Unseen(launch)
	ended.Reason = "its worker was lost"
	return []event.Body{event.WorkerLost{Worker: launch.Worker, Why: why, Launch: launch.Launch, Reserved: launch.Reserved}, ended}
}

// leave has the worker delete the seat.
func (a *away) leave() {
	if a.seat != nil {
		a.seat.Leave()
	}
	a.seat, a.files = nil, nil
}

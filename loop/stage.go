package loop

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop/job"
)

// A Stage is a generation as a worker has it: a directory in which to run the pilot's jobs, one at a time. It
// keeps no journal, and decides nothing.
type Stage struct {
	confinement *confinement
	lane        *stageLane
	ws          *generations.Workspace
	files       *generations.Inbound
	commit      string // at which the repository was last put
	hasCopy     bool
}

// A stageLane is the little of a generation's state that its commands need.
type stageLane struct{ lane state.Lane }

func (l *stageLane) Lane() state.Lane { return l.lane }

// Append drops what the workspace notes of files that it leaves alone, which the pilot sees for itself.
func (*stageLane) Append(...event.Body) error { return nil }

// A Machine is what the stages on one worker share.
type Machine struct{ shared *shared }

// NewMachine returns one with no check under way.
func NewMachine() Machine { return Machine{newShared()} }

// OpenStage opens a generation's directory, which must exist.
func (m Machine) OpenStage(s Setting, number int, dir string) (*Stage, error) {
	s.shared, s.MountInbox = m.shared, func() func() { return func() {} }
	lane := &stageLane{state.Lane{Generation: state.Generation{Number: number, Dir: dir, Good: event.Good{Git: &event.Git{}}}}}
	layout, err := s.Site.Lay(lane.lane)
	if err != nil {
		return nil, err
	}
	c, err := newConfinement(s, lane, layout)
	if err == nil {
		err = c.findCommand(s.Task.Dir) // the generation's own files have yet to come
	}
	if err != nil {
		return nil, err
	}
	ws, err := s.Site.Open(lane.lane, layout, c.git(), lane.Append)
	return &Stage{confinement: c, lane: lane, ws: ws, files: ws.Inbound()}, err
}

// Close ends the one process that a stage keeps between jobs.
func (st *Stage) Close() { st.confinement.gitServer.Close() }

// Commit returns the one that the repository is at, or "".
func (st *Stage) Commit() (commit string) {
	if st.ws.HasRepo() {
		commit, _ = st.ws.Repo.Resolve("HEAD")
	}
	return commit
}

// Prepare makes the files and the repository what a job is to find. history is nil if there are no new commits.
func (st *Stage) Prepare(j job.Job, history io.Reader) error {
	good, err := st.files.BringTo(j.Files)
	if err != nil {
		return err
	}
	lane := &st.lane.lane
	if lane.Good, lane.NextStep, lane.Grants = good, j.Step, j.Grants; j.Branch+j.Commit == "" {
		return nil
	}
	if lane.Good.Git = (&event.Git{Branch: j.Branch, Commit: j.Commit}); !st.ws.HasRepo() {
		return errors.New("the generation's git repository there is gone")
	}
	mirror, first := gitrepo.Mirror{Repo: st.ws.Repo}, st.commit == ""
	if history != nil {
		err = mirror.Receive(history)
	}
	// A step's gates see what the agent has done with git, as they do on the pilot.
	if err == nil && (j.Launch != nil || j.Commit != st.commit || j.Check.Control) {
		err, st.commit = mirror.Stand(j.Branch, j.Commit), j.Commit
	}
	if err == nil && first {
		err = st.ws.MatchClone()
	}
	return err
}

// Check runs a check. The outcome has no Ran if that was cut off.
func (st *Stage) Check(ctx context.Context, check job.Check) (o job.Outcome, err error) {
	c, r := st.confinement, asCheck
	if check.InCopy {
		r = asCopyCheck
	}
	if err := st.keepCopy(check.InCopy); err != nil {
		return o, err
	}
	done, err := c.shared.takeTurn(ctx, check.Check)
	if err != nil {
		return o, nil //nolint:nilerr // it was cut off while it waited
	}
	defer done()
	began := c.Now()
	if o.Ran, err = c.check(ctx, r, check.Check, io.Discard); err == nil {
		o.Change, err = st.files.Changed(st.lane.lane.Good, began)
	}
	return o, err
}

// keepCopy makes or removes the clean copy.
func (st *Stage) keepCopy(wanted bool) error {
	c := st.confinement
	if wanted == st.hasCopy {
		return nil
	}
	if err := disk.RemoveAll(c.copyDir); err != nil || !wanted {
		st.hasCopy = false
		return err
	}
	files, temp := c.copyDirs()
	err := os.MkdirAll(temp, 0o700)
	if err == nil {
		err = st.ws.Result.CleanCopy(st.lane.lane.Good, files, c.runner(asCopyCheck))
	}
	st.hasCopy = err == nil
	return err
}

// Launch runs a harness. The outcome has what it used, even with an error.
func (st *Stage) Launch(parent context.Context, order job.Launch, messages <-chan harness.Message, watcher harness.Observer) (o job.Outcome, err error) {
	c, r := st.confinement, asAgent
	h := c.Roster.Find(order.Harness)
	if h == nil {
		return o, errors.New("it has no harness called " + order.Harness)
	}
	if order.Adviser {
		r = asAdviser
	}
	launch, err := c.harnessLaunch(st.lane.lane, h, r, order)
	if err := errors.Join(err, st.keepCopy(false), readyFor(st.ws, order.Outputs)); err != nil {
		return o, err
	}
	ctx, cut := context.WithCancelCause(parent)
	defer cut(nil)
	if order.Time > 0 {
		defer time.AfterFunc(order.Time, func() { cut(harness.Cap(order.TimeWhy)) }).Stop()
	}
	launch.Messages, launch.Observer = messages, redacting{watcher, c.Vault.Redact}
	began := c.Now()
	left := c.runHarness(ctx, st.ws, h, launch, order.Adviser)
	for i, ask := range left.Signals.Asks {
		left.Signals.Asks[i].Dir, _ = disk.Inside(st.ws.Root, ask.Dir)
	}
	o = job.Outcome{Launched: &left, Usage: left.Usage, Payer: left.Payer}
	o.Change, err = st.files.Changed(st.lane.lane.Good, began)
	return o, err
}

// redacting keeps the worker's secrets on the worker.
type redacting struct {
	harness.Observer
	redact func(string) string
}

func (r redacting) Activity(a event.Activity) {
	a.Text = r.redact(a.Text)
	r.Observer.Activity(a)
}

// Package metaloop runs a task. It coordinates the generations: which is next, what each may spend,
// which is best, and when the run ends.
//
// The API offered to other programs is Run and Start, with their Options, Result and errors, and Running
// with its Event and Step. The other exported names, and Options.Watch, serve furrow's own commands and
// may change.
package metaloop

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/loop"
)

// The errors that a program may want to tell apart, with errors.Is.
var (
	// ErrSetup is for bad options or settings, or a missing tool: nothing will work until a person mends it.
	ErrSetup = fault.ErrSetup
	// ErrRunning is for a task, or a working tree, in which another run is alive.
	ErrRunning = home.ErrRunning
	// ErrClosed is for a message or a stop that comes after the run has closed.
	ErrClosed = errors.New("the run has closed")
)

// Options say what to run.
type Options struct {
	Dir     string // the task directory
	Goal    string // wins over the goal file, and is remembered; the goal file's own name goes back to it
	InPlace bool   // furrow loop rather than furrow run
	// Worktree has furrow loop work in a git worktree of its own, and leave Dir alone.
	Worktree bool
	Fresh    bool // begin a new run, in a new generation
	Flags    configs.Flags
	// Config, if set, is used in place of the task's furrow.toml. Start from what configs.Load returns.
	Config *configs.Config
	// Env, if set, is used in place of the process's environment: to find programs and the state
	// directory, and for the harness and the checks.
	Env []string
	// Unattended makes the run wait for a bad login or set-up to be mended, even at its first launch.
	Unattended bool
	// Queued is for furrow queue: a run that the week's reset has ended is resumed, and its end is not notified.
	Queued bool
	// Scheduled is for furrow schedule: the run's result is its own, and its prompt lists the runs before it.
	Scheduled bool
	// NextStart, if set, returns when the task's schedule next starts it, or zero. A scheduled run ends rather
	// than rest until then.
	NextStart func(task home.Task, now time.Time) time.Time

	// Watch is called as the run starts, and its result when the run has closed.
	Watch func(source control.Source, from view.Cursor) (stop func())

	rehearsing bool
	clashes    []string // edits in the checkout that could not come along into the worktree
}

func (o Options) env() proc.Env {
	if o.Env == nil {
		return os.Environ()
	}
	return o.Env
}

// sources returns the settings that are asked for, as text, which is how a run stores them.
func (o Options) sources(dir string) (s configs.Sources, err error) {
	if o.Config == nil {
		return configs.ReadSources(dir, o.env())
	}
	s.Task, err = configs.Encode(*o.Config)
	return s, err
}

// Result is how a run closed.
type Result struct {
	Reason  string // as in furrow status --json
	Success bool   // the goal is done, or the run ended as planned with every gate green
	BestDir string // the workspace that holds the best result, if there is one
}

// Run starts a run, or resumes the one that was stopped or killed, and returns when it has closed.
// Cancelling the context stops it at once, and it can be resumed.
func Run(ctx context.Context, o Options) (Result, error) {
	r, err := open(ctx, o)
	if err != nil {
		return Result{}, err
	}
	defer r.release()
	return r.toTheEnd(ctx)
}

// toTheEnd works until the run is over, and closes it.
func (r *run) toTheEnd(ctx context.Context) (Result, error) {
	end, err := r.work(ctx)
	err = errors.Join(err, r.close(end, err))

	s := r.journal.State()
	if r.keeps() && err == nil && s.Run.Ended() {
		r.applyKeep(nil)
	}
	result := Result{Reason: string(s.Run.Closed.Reason), Success: err == nil && s.Succeeded()}
	if best, ok := s.Best(); ok {
		result.BestDir = filepath.Join(r.Task.Dir, best.Dir)
	}
	return result, err
}

// work claims its place, and coordinates until the run is over.
func (r *run) work(ctx context.Context) (loop.End, error) {
	r.noteGoal()
	r.housekeeper.last = r.Now()
	release, err := placeOf(r.opened).claim(r.Site)
	if r.hold(release); err != nil {
		return loop.End{}, fault.Setup(err) // so that the run leaves nothing to resume
	}
	local, done := r.newRunner()
	end, err := newCoordinator(r, local).coordinate(ctx)
	done(err == nil && !end.Reason.Resumable() || fault.IsSetup(err))
	return end, err
}

// noteGoal lets the workspaces see which documents the goal names.
func (r *run) noteGoal() {
	if r.Site.GoalText = r.opened.Goal; r.Site.GoalFile != "" {
		r.Site.GoalText, _ = configs.ReadGoal(r.Site.GoalFile) // the loop reports a failure
	}
}

func (r *run) close(end loop.End, failure error) (err error) {
	closed := event.RunClosed{Reason: end.Reason, Detail: end.Detail, WeekOver: end == weekIsOver}
	if failure != nil {
		closed = event.RunClosed{Reason: event.Errored, Detail: r.Vault.Redact(failure.Error())}
		// There is nothing to resume, and the next command should not inherit this one's flags.
		if s := r.journal.State(); fault.IsSetup(failure) && s.Run.Steps == 0 && s.Run.Usage == (event.Usage{}) {
			closed.Reason = event.Unfit
			for _, g := range s.Active() {
				if !slices.Contains(r.made, g.Number) || g.Steps > 0 || g.Unchecked {
					continue
				}
				if closed.Dropped == 0 {
					closed.Dropped = g.Number
				} else {
					closed.AlsoDropped = append(closed.AlsoDropped, g.Number)
				}
				defer func() { err = errors.Join(err, r.Site.Remove(g.Dir)) }()
			}
		}
	}
	if r.opened.InPlace {
		closed.Hooks = r.Site.HooksDigest(r.Vault.Env(r.Config.Sandbox.Secrets...))
	}
	defer r.linkBest()
	return r.journal.Append(closed)
}

// linkBest is a convenience for the person, so failing at it does not end the run.
func (r *run) linkBest() {
	s := r.journal.State()
	if best, ok := s.Best(); ok && !best.InPlace() && !holdsLink(s, r.Config, generations.LinkedBest(r.Task.Dir), best) {
		r.Log.Dropped("link the best generation", r.Site.LinkBest(best.Dir))
	}
}

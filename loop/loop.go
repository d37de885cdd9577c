// Package loop is the Ralph loop of one generation: prompt, launch, judge, keep or roll back, wait.
// It serves furrow's own packages, and is not part of the API offered to other programs.
//
// The loop keeps no plan in memory. Each time round it looks at the journal's state and does the
// one thing that is due, so carrying on after a crash is the same code as carrying on.
package loop

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/collapse"
	"github.com/furrow/furrow/internal/control"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/gitrepo"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/journal"
	"github.com/furrow/furrow/internal/proc"
	"github.com/furrow/furrow/internal/sandbox"
	"github.com/furrow/furrow/internal/secrets"
	"github.com/furrow/furrow/internal/state"
)

// Setting is what all the generations of a run share.
type Setting struct {
	*generations.Site
	Journal *journal.Journal
	Hub     *control.Hub
	Agents  []Agent          // the harness, then its fallbacks
	Vault   *secrets.Vault   // the person's environment
	Sandbox *sandbox.Sandbox // nil if commands run unconfined
	Inbox   *Inbox
	Bin     string // this program, under a name that outlasts an upgrade
	// Attended is true if someone has just started the run, and would rather hear of a bad login
	// now than have the run wait for it to be mended.
	Attended bool
	Now      func() time.Time

	// underWay is false until the refs are first found as recorded, and again when the person says to go
	// on. Until then furrow takes the checkout as it is, whatever branch that is on.
	underWay bool
	reclaim  func() (deleted []string) // see Workspace.Reclaim
}

// Agent is a harness, and who pays for it as far as is known.
type Agent struct {
	*harness.Agent
	Payer event.Payer
}

// A Loop runs the generation that the journal says is current.
type Loop struct {
	*Setting
	ws       *generations.Workspace
	detector *collapse.Detector // nil until it has been rebuilt from the journal
	asleep   func()             // lets the machine sleep again; nil while it may

	lastGoal, goalProblem string

	built   bool // the workspace has just been made
	adopted bool // the person has had no chance to edit since the files were last looked at
	gauged  bool // the quota has been read since the last wait
	probed  bool // the check that is down has been tried since the last wait
	madeUp  bool // missing commits have been tried since the last launch

	usual    map[string]time.Duration // the longest that each check's command has taken
	standIns []sandbox.StandIn
	caches   sandbox.Caches
	editable []string // see Workspace.EditableDirs
}

// End is why a Loop has returned: its generation is over, or the whole run.
type End struct {
	Reason event.Reason
	Detail string
}

// OfRun reports whether the run closes, leaving the generation as it is.
func (e End) OfRun() bool { return e.Reason == event.Budget || e.Reason == event.Stopped }

// Open prepares the current generation's workspace.
func Open(s *Setting) (*Loop, error) {
	l := &Loop{Setting: s, usual: map[string]time.Duration{}}
	st := s.Journal.State()
	var err error
	if l.ws, l.built, err = s.Open(st, st.Current()); err != nil {
		return nil, err
	}
	l.editable = l.ws.EditableDirs()
	if s.Rehearsing == "" {
		l.ws.Record = s.Journal.Append
		s.reclaim = func() []string {
			now := s.Journal.State()
			return l.ws.Reclaim(now.Current().Good, now.Launch != nil)
		}
	}
	if err := l.confine(); err != nil {
		return nil, err
	}
	return l, gitrepo.WriteMark(l.guardDir())
}

// Run works until the generation or the run is over. Cancelling the context is stop --now.
func (l *Loop) Run(ctx context.Context) (End, error) {
	defer l.letSleep()
	for kills, moves := 0, 0; ; {
		end, err := l.advance(ctx)
		if overtime := new(backpressure.Overtime); errors.As(err, &overtime) {
			end, err = End{event.Budget, overtime.Error()}, l.abandon()
		}
		if moves++; !errors.Is(err, gitrepo.ErrMoved) {
			moves = 0
		}
		if errors.Is(err, gitrepo.ErrInUse) {
			end, err = l.awaitGit(ctx)
		} else if moves > mostMoves {
			end, err = l.awaitQuiet(ctx)
		}
		switch {
		case err == nil && end.Reason != "":
			return end, nil
		case err == nil || errors.Is(err, errInterrupted) || errors.Is(err, gitrepo.ErrMoved):
			kills = 0
		case gitWasKilled(err) && kills < 3:
			kills++
		default:
			return End{}, err
		}
	}
}

// advance does the one thing that is due.
func (l *Loop) advance(parent context.Context) (End, error) {
	s := l.Journal.State()
	refs, moves, err := l.lookAtRefs(s)
	if err != nil {
		return End{}, err
	}
	move, end := next(s, l.Config, sight{
		Now: l.Now(), Cancelled: parent.Err() != nil, Refs: refs, Adopted: l.adopted, Probed: l.probed, MadeUp: l.madeUp, StopFile: l.stopFile(),
	})
	ctx, done := l.until(parent, stopsNow)
	defer done()

	switch move {
	case standBack:
		return End{}, l.standBack(ctx, s, moves)
	case leave:
		return end, l.ws.Repo.Leave(s.Current().Good.Git, moves)
	case follow:
		return End{}, l.waitForMending(ctx, l.follow(s, moves))
	case giveBack:
		return End{}, l.giveBack(s)
	case makeUp:
		return End{}, l.makeUp(s)
	case settle:
		return End{}, l.settle(s)
	case conclude:
		return End{}, l.conclude(ctx, s, moves)
	case adopt:
		return End{}, l.waitForMending(ctx, l.adopt(ctx, s))
	case reinstall:
		return End{}, l.reinstall(ctx, s)
	case verify:
		return End{}, l.verify(ctx, s)
	case probe:
		return End{}, l.probe(ctx, s)
	case waitOut:
		l.probed = false
		return End{}, l.wait(ctx, s, outageWait(s.Current(), l.Now()))
	case rejudge:
		return End{}, l.rejudge(s)
	case act:
		return End{}, l.act(ctx, s)
	case await:
		err := l.await(ctx, s)
		l.underWay = l.underWay && !replied(s, l.Journal.State())
		return End{}, err
	case review:
		return End{}, l.review(ctx, s)
	case finish:
		return end, l.finish(ctx, end)
	case halt:
		return end, l.halt(s, end)
	}
	l.madeUp = false
	l.ws.Unsorted()
	ctx, over := l.overLaunch(ctx)
	defer over()
	return l.launchOrWait(ctx, s)
}

// errInterrupted means that something was cut off by stop --now, and left nothing half recorded.
var errInterrupted = errors.New("interrupted")

// gitWasKilled reports whether an error is only that someone killed git, or the shim above it.
func gitWasKilled(err error) bool {
	var failure *proc.Failure
	return errors.As(err, &failure) && (failure.Ending == proc.Lost || failure.Exit == 128+int(syscall.SIGKILL))
}

func stopsNow(s state.State) bool { return s.Run.Stop != nil && s.Run.Stop.Now }

// until returns a context that ends once the state is such that over holds.
func (l *Loop) until(parent context.Context, over func(state.State) bool) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	go func() {
		defer cancel()
		l.watch(ctx, time.Time{}, over)
	}()
	return ctx, cancel
}

// watch returns when over holds, the wall clock passes a deadline (unless that is zero), or the
// context ends. It looks at the clock often, since a timer stands still while the machine sleeps.
func (s *Setting) watch(ctx context.Context, deadline time.Time, over func(state.State) bool) {
	for ctx.Err() == nil {
		now, changed := s.Journal.Watch()
		nap := time.Second
		if !deadline.IsZero() {
			nap = min(nap, deadline.Round(0).Sub(s.Now()))
		}
		if over(now) || nap <= 0 {
			return
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(nap):
		}
	}
}

func (l *Loop) warn(message string) error {
	return l.Journal.Append(event.Notice{Text: message, Warning: true})
}

// Package loop takes the turns of one generation: launch, judge, keep or roll back. It serves furrow's
// own packages, and is not part of the API offered to other programs.
//
// A turn starts from two plain values: the generation's state, and a permit from the coordinator. Next
// picks each move from those, so carrying on after a crash is the same code as carrying on.
package loop

import (
	"context"
	"time"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/awake"
	"github.com/furrow/furrow/internal/base/debuglog"
	"github.com/furrow/furrow/internal/confine/sandbox"
	"github.com/furrow/furrow/internal/confine/secrets"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/loop/fleet"
	"github.com/furrow/furrow/loop/prompt"
)

// A Permit lets a generation take one turn.
type Permit struct {
	Generation   int
	Step, Launch int        // the numbers for its launch, if it makes one; see journal.Ledger.Append
	Harness      string     // the label of the one to launch; "" if none can be now
	MayStep      bool       // if not, the launch is only for a second opinion
	Item         event.Item // of the plan, that its launch is about
	Review       ReviewPermit
	Upkeep       bool // no run is open: the turn may only put the files and their results in order
	Unattended   bool // it is to wait for what a person has to mend, even at the start
	Away         bool // its commands run on a worker; the runner fills this in
	Beside       []Beside
	Stuck        []string // the workers on which none of its harnesses can work for now
	Errand       *Errand
	Allowance    Allowance
	Briefing     prompt.Briefing
	Closing      End // why the run is to close, if it is
}

// Beside is another generation that one on a worker may read: a source of its merge, or an earlier night's.
type Beside struct{ Dir, Snapshot string }

// A ReviewPermit says whether the reviewer may be launched.
type ReviewPermit struct {
	Affordable bool // the run has money and time left for it
	Ready      bool // and it has no limit to wait out
}

// An Allowance is the share of the budget that a turn may use. A zero time is no limit.
type Allowance struct {
	Billed, Subscribed backpressure.Left // by who turns out to pay for the launch

	TimeBudget time.Duration // the whole of it
	TimeUp     time.Time     // when that is used up
	Until      time.Time     // when the run must end: no wait lasts longer
	CutOff     time.Time     // when a step's launch is cut off
	CutOffWhy  string
	Shares     int // how many launches may draw on it at once
}

// A Report is how a turn ended.
type Report struct {
	AtRest      bool // no upkeep is due
	End         End  // of the generation or the run, if either has ended
	WantsStep   bool // a step is due, and the permit allowed none
	WantsReview bool // likewise
}

// End is why a generation or a run has ended.
type End struct {
	Reason event.Reason
	Detail string
}

// OfRun reports whether the run closes, leaving the generation as it is.
func (e End) OfRun() bool { return e.Reason == event.Budget || e.Reason == event.Stopped }

// A Ledger is the journal, as one generation sees it. The methods are those of journal.Ledger.
type Ledger interface {
	Lane() state.Lane
	Append(...event.Body) error
	Update(decide func(state.Lane) []event.Body) error
	Await(ctx context.Context, deadline time.Time, over func(state.Lane) bool)
	Events() ([]event.Event, error)
	// Pause is Await for a generation with nothing to do. It also ends if a sibling brings the run to its end.
	Pause(ctx context.Context, deadline time.Time, over func(state.Lane) bool)
	History() ([]event.Event, error)
	// Insist is Append for what must not be forgotten: on a full disk it waits for room.
	Insist(context.Context, ...event.Body) error
}

// Setting is what all the generations on this machine share.
type Setting struct {
	Site        *generations.Site
	Config      configs.Config
	Instruction configs.Instruction
	Rubric      string // for the reviewer, as the run found it
	Task        home.Task
	Hub         *control.Hub
	Roster      *roster.Roster
	Vault       *secrets.Vault   // the person's environment
	Sandbox     *sandbox.Sandbox // nil if commands run unconfined
	Fleet       *fleet.Fleet     // nil if they run on this machine
	KeepAwake   *awake.Keeper
	Bin         string // this program, under a name that outlasts an upgrade
	Furrow      string // the furrow command: Bin, unless this is another program
	Log         debuglog.Log
	Now         func() time.Time
	Started     time.Time // when this process took the run up

	// NextStart returns when the task's schedule next starts it, or zero. It is nil unless the run is to end by then.
	NextStart func(task home.Task, now time.Time) time.Time

	// MountInbox is called before a sandboxed command starts, and its result when that has ended.
	MountInbox func() (unmount func())

	shared *shared // set by NewLocal
}

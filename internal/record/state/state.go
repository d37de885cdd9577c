// Package state folds a task's events into what is true now. It is pure, and its size does not
// grow with the number of steps.
package state

import (
	"slices"
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

// Version names the shape and meaning of State. The journal stores a folded state to save time,
// and folds again from the start if it was stored under another version; raise this whenever
// State or Apply changes.
const Version = 24

// State is a value: Apply never changes what an earlier copy can see.
type State struct {
	Seq uint64 // of the last event

	Run         Run
	Generations []Generation // oldest first
	Steps       int          // the highest number that a step of the task has
	Launches    int
	Total       event.Usage // of the whole task
	Past        []PastRun   // oldest first
	Recent      []Step      // the last few, oldest first

	Wait   *event.Waiting // of the whole run; see Waiting
	Blocks []Block
	Quota  []event.Window

	Unreported []Unreported
	Finals     Finals

	Messages    []Message // those that stand, oldest first
	LastMessage int
	Inbox       []uint32
	Asks        Asks // those still open or owed, and the last few others
	LastAsk     int
	Grants      Grants

	TaskFiles []event.TaskFile
	Notified  uint64
	Awaited   []string // see event.Imported; until a run has started
	Rescue    int      // the generation to go on in, after a salvage: it was the best, and has to be measured again
}

const (
	recentSteps    = 40
	ownRecentSteps = 15
	closedAsks     = 10
)

// Run is the current or last run. Number is 0 if there has been none.
type Run struct {
	event.RunOpened
	Number  int
	Started time.Time
	Open    bool // no RunClosed yet: it is alive, or it was killed
	Closed  event.RunClosed
	Mark    time.Time     // of the last event that the run itself wrote
	Elapsed time.Duration // up to Mark

	Origin   event.OriginSaved
	Deadline time.Time // the weekly reset, in a leftover run
	Baseline *event.HeldOut

	Generation  int   // the number of the last that it turned to; 0 before the first
	Active      []int // see State.Active
	LastEnded   int   // the generation that ended last
	SideBySide  bool  // it has been asked to keep several going
	Generations int   // how many it has worked in
	Barren      int   // generations running that ended with no kept step
	Steps       int
	Verdicts    Verdicts
	Harnesses   []HarnessSteps // in the order of their first steps
	Usage       event.Usage
	Billed      float64  // the part of the cost that no subscription is known to have paid
	Launched    bool     // since the process started
	Unanswered  []string // the last few asks that got no reply
	Stop        *event.StopAsked
	Halted      []int // the generations that have been cut off for Stop
	Retries     int   // how often retry has been asked for
	Impatient   bool  // retry was asked for since the last launch
	Pauses      int   // how many waits of the whole run have ended; the person had the files during each
	QuotaStale  bool  // the person may have used some since it was last read

	Reviewer  string          // its label, if there is one
	Comparing *event.Compared // the first of a comparison's two verdicts
	Merging   *event.MergeBegun
	Made      *event.ResultMade

	Removed   []event.Removed // the last few that have not come back
	Rollbacks []Rollback      // the last few

	FailedActions []Ask // the last few, less those whose command has succeeded since
}

// Verdicts counts steps by verdict.
type Verdicts struct{ Kept, Pending, RolledBack, Idle int }

// Ended reports whether the next start begins a new run rather than resuming this one.
func (r Run) Ended() bool { return r.Number == 0 || !r.Open && !r.Closed.Reason.Resumable() }

// Step is a step in brief.
type Step struct {
	Number, Generation int
	Verdict            event.Verdict
	Fate               event.PendingFate // if that is pending
	Reason, Summary    string
	Score              *float64
}

// Message is standing guidance from the person.
type Message struct {
	event.Told
	Seen int // the step that first saw it; 0 if none has
}

// Ask is an ask and what has become of it.
type Ask struct {
	event.Ask
	Step, Generation int
	Good             event.Good  // the files as they were when it was asked
	Reply            event.Reply // "" while it is open
	Answer           string
	Deferred         bool // its item waits for the reply while others go on
	Started          bool // an approved action
	Ended            *event.ActionEnded
}

// Owed reports whether this is an approved action with no result yet.
func (a Ask) Owed() bool {
	return a.Kind == event.Action && a.Reply == event.Approved && a.Ended == nil
}

// Grant is the person's lasting decision on a capability.
type Grant struct {
	Name    string
	Granted bool
	Reason  string
}

// Asks are oldest first.
type Asks []Ask

// Find returns the ask with this ID, if it is still remembered.
func (asks Asks) Find(id string) (Ask, bool) {
	return find(asks, func(a Ask) bool { return a.ID == id })
}

// Open lists the asks that wait for the person.
func (asks Asks) Open() Asks { return without(asks, func(a Ask) bool { return a.Reply != "" }) }

// Grants are the person's decisions so far.
type Grants []Grant

// Find returns the decision on a capability, if there is one.
func (grants Grants) Find(name string) (Grant, bool) {
	return find(grants, func(g Grant) bool { return g.Name == name })
}

// Launch returns the current generation's open launch, or nil.
func (s State) Launch() *Launch { return s.Current().Launch }

// Block returns what is wrong with a harness, if anything.
func (s State) Block(harness string) (Block, bool) {
	return find(s.Blocks, func(b Block) bool { return b.Harness == harness })
}

// Elapsed returns how long a live run has lasted. The sleep before a leftover run's stretch does
// not count, nor does time when no process ran it.
func (s State) Elapsed(now time.Time) time.Duration {
	if !s.Run.Open || s.Wait != nil && s.Wait.Cause == event.ForLeftover {
		return s.Run.Elapsed
	}
	return s.Run.Elapsed + max(0, now.Sub(s.Run.Mark))
}

// Phase is the one word that status gives for a task.
type Phase string

// The phases.
const (
	Running Phase = "running"
	Waiting Phase = "waiting"
	Asking  Phase = "asking"
	Stopped Phase = "stopped"
	Ended   Phase = "ended"
)

// Phase returns the task's phase, given whether a process is running it.
func (s State) Phase(live bool) Phase {
	switch {
	case s.Run.Number > 0 && s.Run.Ended() && !live:
		return Ended
	case !live:
		return Stopped
	case s.Run.Open && s.Asking() != 0:
		return Asking
	case s.Run.Open && s.Waiting() != nil:
		return Waiting
	}
	return Running
}

func find[T any](items []T, match func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i], true
	}
	return found, false
}

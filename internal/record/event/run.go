package event

import (
	"time"
)

// RunOpened: a process has begun a run, or resumed one.
type RunOpened struct {
	body
	Resumed bool `json:"resumed,omitempty"`

	// What the run was asked for; a resumed run starts from these.
	InPlace   bool   `json:"in_place,omitempty"`  // furrow loop
	Goal      string `json:"goal,omitempty"`      // the argument; "" for the goal file
	GoalFile  string `json:"goal_file,omitempty"` // the argument, if that was a path
	Source    string `json:"source,omitempty"`    // furrow.toml
	Personal  string `json:"personal,omitempty"`  // the person's own defaults
	Flags     Flags  `json:"flags,omitzero"`
	Fresh     bool   `json:"fresh,omitempty"`
	Queued    bool   `json:"queued,omitempty"`    // furrow queue started it
	Scheduled bool   `json:"scheduled,omitempty"` // furrow schedule did

	// What that came to, for those who watch.
	Title      string    `json:"title"`          // the start of the goal
	Plan       string    `json:"plan,omitempty"` // its path, relative to the task directory
	Harness    string    `json:"harness"`
	Payer      Payer     `json:"payer,omitempty"`
	Budget     RunBudget `json:"budget,omitzero"`
	Gates      int       `json:"gates,omitempty"`  // how many there are
	Better     Better    `json:"better,omitempty"` // "" if there is no score
	Sandbox    Sandbox   `json:"sandbox"`
	Result     string    `json:"result,omitempty"`     // the file that the person came for
	Builds     bool      `json:"builds,omitempty"`     // a command builds that at the end
	Merge      bool      `json:"merge,omitempty"`      // its last generation is to merge the others
	MergeOnly  bool      `json:"merge_only,omitempty"` // and it has no other
	Opening    string    `json:"opening,omitempty"`    // a digest of a goal file's headings and first words, if it has the former
	GoalDigest string    `json:"aim"`                  // generations are compared only if this is the same
}

// Sandbox is the confinement that a run really has.
type Sandbox string

// The kinds of confinement. Unconfined is guard on a machine that cannot provide it.
const (
	SandboxOff Sandbox = "off"
	Guard      Sandbox = "guard"
	Strict     Sandbox = "strict"
	Unconfined Sandbox = "unconfined"
)

// OriginSaved: the task directory as the run found it, from which fresh generations are copied.
type OriginSaved struct {
	body
	Snapshot     string            `json:"snapshot"`
	Commit       string            `json:"commit,omitempty"`        // HEAD, if the task is a repository's root
	ScoreChanged bool              `json:"new_yardstick,omitempty"` // a protected file has changed, so earlier scores do not compare
	Lacks        []string          `json:"lacks,omitempty"`         // the first few ignored paths, which copies go without
	Found        []FoundGeneration `json:"found,omitempty"`         // in a task whose directories are its record
}

// A FoundGeneration is a directory that another tool may have made.
type FoundGeneration struct {
	Number int    `json:"number"`
	Dir    string `json:"dir"`
	Ended  Reason `json:"ended,omitempty"`
}

// DeadlineSet: a leftover run has learnt when the week's quota resets.
type DeadlineSet struct {
	body
	Reset time.Time `json:"reset"`
}

// TaskFilesSaved: the goal and settings files as the person last left them.
type TaskFilesSaved struct {
	body
	Files []TaskFile `json:"files"`
}

// TaskFile is one of the files that steer a task.
type TaskFile struct {
	Name    string `json:"name"`              // relative to the task directory
	Digest  string `json:"digest,omitempty"`  // names the saved copy; "" if there is no such file
	Exposed bool   `json:"exposed,omitempty"` // the agent could change it
}

// RunClosed: the run has ended, or has stopped and can be resumed.
type RunClosed struct {
	body
	Reason      Reason `json:"reason"`
	Detail      string `json:"detail,omitempty"`
	Dropped     int    `json:"dropped,omitempty"`      // a generation that was made for nothing, and is removed
	WeekOver    bool   `json:"week_over,omitempty"`    // its own budget is not used up, but the week's leftovers are
	AlsoDropped []int  `json:"also_dropped,omitempty"` // those beside it
	Hooks       string `json:"hooks,omitempty"`        // as in Measured, for furrow loop
}

// Reason is why a run closed or a generation ended.
type Reason string

// The reasons.
const (
	Done      Reason = "done"
	GaveUp    Reason = "gave_up"
	Collapse  Reason = "collapse"
	StepLimit Reason = "step_limit" // of a generation
	Budget    Reason = "budget"     // of a run
	Exhausted Reason = "exhausted"  // of a run
	Blocked   Reason = "blocked"    // what is left of the plan, or the work, by the reviewer
	Stopped   Reason = "stopped"    // by the person
	Errored   Reason = "error"      // of a run
	Unfit     Reason = "setup"      // of a run that could not take its first step
)

// Resumable reports whether the same command carries on a run that closed for this reason.
func (r Reason) Resumable() bool { return r == Stopped || r == Errored }

// SideBySide: the run keeps several generations going. It also keeps an older furrow, which would mix up
// their events, from opening the task.
type SideBySide struct {
	body
	Parallel int `json:"parallel"`
}

// GenerationOpened: the run turns to a generation, a new one or one from an earlier run. The
// directory is made after this is recorded.
type GenerationOpened struct {
	body
	Generation int    `json:"generation"`
	Harness    string `json:"harness,omitempty"` // that it is dealt, if the run deals out several

	// For a new one.
	Dir      string `json:"dir,omitempty"`      // relative to the task directory; "." for furrow loop
	Prefix   string `json:"prefix,omitempty"`   // for furrow loop in a subdirectory of a repository, the way down to it
	From     int    `json:"from,omitempty"`     // the generation whose work it starts from
	Snapshot string `json:"snapshot,omitempty"` // its first files; "" to take the directory as it is
	Trusted  string `json:"trusted,omitempty"`  // see Good
	Origin   string `json:"origin,omitempty"`   // the task directory that they go back to
	Commit   string `json:"commit,omitempty"`   // where its clone starts
	Found    bool   `json:"found,omitempty"`    // its files are those of a generation with no record
}

// GenerationEnded: a generation is over.
type GenerationEnded struct {
	body
	Generation int      `json:"generation"`
	Reason     Reason   `json:"reason"`
	Detail     string   `json:"detail,omitempty"`
	Tried      string   `json:"tried,omitempty"`   // its approach, in a few lines
	Sketch     []uint32 `json:"sketch,omitempty"`  // of the files that it made
	Repeats    int      `json:"repeats,omitempty"` // an earlier generation that did much the same
}

// HeldOut: the held-out score of a generation's last good state, or of the starting state.
type HeldOut struct {
	body
	Generation int      `json:"generation"`
	Start      bool     `json:"start,omitempty"`
	Score      *float64 `json:"score,omitempty"` // the tuned score of the same files
	Holdout    *float64 `json:"holdout,omitempty"`
	Unit       string   `json:"unit,omitempty"` // of Holdout
	Problem    string   `json:"problem,omitempty"`
}

// Waiting: the run spends nothing until the cause has passed.
type Waiting struct {
	body
	Cause  WaitCause `json:"cause"`
	Until  time.Time `json:"until,omitzero"` // when it is expected to pass
	Detail string    `json:"detail"`         // a sentence
}

// WaitCause is what a run waits for.
type WaitCause string

// The causes of a wait.
const (
	ForBackoff  WaitCause = "backoff"
	ForLimit    WaitCause = "rate_limited"
	ForPerson   WaitCause = "needs_person" // a login, credit or the set-up
	ForReserve  WaitCause = "reserve"
	ForLeftover WaitCause = "leftover"
	ForRest     WaitCause = "rest" // between steps, as the agent or [loop] pause has asked
	ForDisk     WaitCause = "disk"
	ForPlace    WaitCause = "place" // on a worker
)

// WaitOver: the run is at work again.
type WaitOver struct{ body }

// QuotaRead: a reading of a subscription's windows, and what it cost if it took a call.
type QuotaRead struct {
	body
	Windows []Window `json:"windows"`
	Usage   Usage    `json:"usage,omitzero"`
}

// Notice: something that the person should know.
type Notice struct {
	body
	Text    string `json:"text"`
	Warning bool   `json:"warning,omitempty"`

	Deleted []string `json:"deleted,omitempty"` // the files that it says were deleted to make room
}

// Notified: notifications for the events up to Through have been dealt with.
type Notified struct {
	body
	Through uint64 `json:"through"`
}

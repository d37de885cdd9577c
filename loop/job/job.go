// Package job holds what a pilot and a worker say to each other. The pilot keeps the journal and takes every
// decision; a worker runs the harness and the checks, and says what came of them.
//
// Every order may arrive twice, and asking again for a job's outcome never runs it again.
package job

import (
	"fmt"
	"time"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/service/remote"
)

// A Seat is one stay of a generation on a worker. Each has its own directory there, and its own epoch.
type Seat struct {
	Task              string
	Generation, Epoch int
}

// String is part of file names, and of the name of an environment variable.
func (s Seat) String() string { return fmt.Sprintf("%s_%d_%d", s.Task, s.Generation, s.Epoch) }

// Topic is where the seat's orders go.
func (s Seat) Topic() string { return s.Task + "." + s.String() }

// An ID names a job.
type ID struct {
	Seat
	Launch int    `json:",omitempty"`
	Random string `json:",omitempty"` // for any other job
}

// An Order is a message to a worker. With no other field set, it asks for the job's outcome, and tells the
// worker that the pilot is there.
type Order struct {
	ID
	Job     *Job             `json:",omitempty"`
	Tell    *harness.Message `json:",omitempty"`
	Cut     *Cut             `json:",omitempty"`
	Account bool             `json:",omitempty"` // asks only what a launch has used
	Leave   bool             `json:",omitempty"` // ends the seat's job, and deletes its directory
}

// A Cut ends a job early.
type Cut struct {
	Cap string `json:",omitempty"` // see harness.Cap
}

// A Job is one of Open, Launch and Check.
type Job struct {
	Open   *Open   `json:",omitempty"`
	Launch *Launch `json:",omitempty"`
	Check  *Check  `json:",omitempty"`

	Files   generations.Files `json:",omitzero"`
	Pack    remote.Blob       `json:",omitzero"` // the trees that the worker lacks
	Branch  string            `json:",omitempty"`
	Commit  string            `json:",omitempty"`
	History remote.Blob       `json:",omitzero"` // the commits that it lacks
	Step    int
	Grants  state.Grants `json:",omitempty"`
}

// Open has the worker check that it can do the task, and prepare a seat. Each process of a run begins with one.
type Open struct {
	Config   string // as a furrow.toml
	TaskName string
	Dir      string // the generation's
	Excludes pattern.List

	// For a new seat. Without Fresh the worker carries on in the one that it has.
	Fresh        bool
	Paths, Trees []string // see generations.Site.Furnish
	Repo         *gitrepo.Outline
}

// Launch is one start of a harness.
type Launch struct {
	Harness string
	Prompt  string
	Env     []string `json:",omitempty"` // as NAME=value
	Adviser bool     `json:",omitempty"`
	Outputs []Output `json:",omitempty"`

	Billed, Subscribed backpressure.Left
	Reserved           event.Usage   // what it may use after it has last heard from the pilot
	Time               time.Duration // until it is cut off, since the clocks may differ; 0 is no limit
	TimeWhy            string
}

// Left returns what the launch may use if a payer pays for it.
func (l Launch) Left(payer event.Payer) backpressure.Left {
	if payer == event.Subscription {
		return l.Subscribed
	}
	return l.Billed
}

// An Output is all that a gate printed, for the agent to read.
type Output struct{ Name, Text string }

// Check is one run of a gate, the score or the setup.
type Check struct {
	backpressure.Check
	InCopy bool `json:",omitempty"` // on a clean copy, which lasts until a job that is not
}

// A Report is a message to the pilot.
type Report struct {
	ID
	First   int      // how much news has gone before
	News    []News   `json:",omitempty"`
	Outcome *Outcome `json:",omitempty"`
}

// News is one call of a harness.Observer.
type News struct {
	Activity  *event.Activity   `json:",omitempty"`
	Progress  *harness.Progress `json:",omitempty"`
	Delivered int               `json:",omitempty"`
}

// An Outcome is how a job ended.
type Outcome struct {
	// Forgotten: the worker has been started again, and lost the job or never had it. Usage still holds.
	Forgotten bool   `json:",omitempty"`
	Problem   string `json:",omitempty"` // why the seat is of no more use
	Unfit     bool   `json:",omitempty"` // the problem is one for a person to mend

	Opened   *Opened           `json:",omitempty"`
	Launched *Launched         `json:",omitempty"`
	Ran      *backpressure.Ran `json:",omitempty"` // nil if the check was cut off
	Usage    event.Usage       `json:",omitzero"`
	Payer    event.Payer       `json:",omitempty"`

	Change generations.Change `json:",omitzero"`
	Pack   remote.Blob        `json:",omitzero"`
}

// Opened describes a seat that is ready.
type Opened struct {
	TaskDir string
	Trees   []string // that it has
	Commit  string
	Payers  map[string]event.Payer // by harness
	Notices []event.Notice         // what a local run would say as it starts
}

// Launched is what a launch has left, beside its files.
type Launched struct {
	harness.Result
	Signals   event.Signals // an action's Dir is relative to the workspace
	Committed string
}

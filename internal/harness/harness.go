// Package harness launches coding agents and reads what they report. Each harness has its own files
// behind one small interface; everything that the loop needs is on Harness.
package harness

import (
	"sync/atomic"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
)

// A Harness is one that was found on this machine, with its settings.
type Harness struct {
	Name   string // "claude", ..., or "command"
	Label  string // Name, with the model if one is set; it tells fallbacks apart
	Traits Traits

	Credentials []string // variables that the harness needs, although they look like secrets
	StateDirs   []string // files and directories of its own that it must be able to write

	kind        kind
	path        string // of the executable
	projectDirs []string
	adapter     adapter
	settings    configs.Harness
	profile     configs.Profile
	onPlan      atomic.Bool // Payer has found a subscription, and no launch has shown a key since
	now         func() time.Time
}

// Traits say what furrow can see and do with a harness.
type Traits struct {
	Tokens  bool // it reports tokens
	Cost    bool // it reports a cost
	Context bool // it shows its context size as it goes
	MidStep bool // it takes messages in mid-step
	Quota   bool // it shows a subscription's windows
	MCP     bool // it can be given MCP servers

	Optional bool // whether it does report tokens, cost and context depends on the agent behind it
}

// Launch is one start of the harness.
type Launch struct {
	Prompt    string
	Dir       string      // where it runs
	Workspace string      // Dir or a directory above; instruction files above this are not read
	Scratch   string      // an empty directory that the harness can see and write, outside the workspace
	Temp      string      // a writable directory for temporary files, if /tmp is read-only; else ""
	Env       proc.Env    // what the agent may see, Credentials included
	Run       proc.Runner // starts every process of the launch

	MaxCost   float64 // what is left of the run's budgets; 0 is no limit
	MaxTokens int64
	Overage   bool // paid overage is allowed; if not, its start ends the launch as rate_limited
	MCP       []MCPServer

	Messages <-chan Message // to deliver in mid-step; left unread by a harness that cannot
	Observer Observer
}

// MCPServer is a server that the task has bound. Exactly one of Command and URL is set.
type MCPServer struct {
	Name    string
	Command string // for sh -c
	URL     string
}

// Message is something the person said.
type Message struct {
	ID   int
	Text string
}

// An Observer follows a launch. Its methods are never called at the same time, nor after Run returns.
type Observer interface {
	Activity(event.Activity) // the text is bounded, but not yet made safe for a terminal
	Progress(Progress)       // after each model call
	Quota([]event.Window)
	Delivered(messageID int) // the model has been shown this message
}

// Progress is the state of a launch so far.
type Progress struct {
	Usage   event.Usage
	Context int64 // tokens in the window now; 0 if unknown
	Zone    int64 // the smart zone in tokens; 0 if unknown or off
}

// Result is how a launch ended.
type Result struct {
	Outcome     event.Outcome
	Reason      string // one sentence, for any outcome but ok
	Summary     string // the agent's last words, at most 2,000 bytes
	Usage       event.Usage
	ResetsAt    time.Time // for rate_limited, if known; it may have just passed
	Overage     bool      // for rate_limited: further calls would succeed, and be paid for
	PeakContext int64
	Payer       event.Payer // if the output showed it
	Stall       Stall       // for ok
}

// A Cap, given as the cause when the context is cancelled, ends a launch as capped with this
// reason. Any other cause ends it as killed.
type Cap string

func (c Cap) Error() string { return string(c) }

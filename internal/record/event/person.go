package event

import (
	"strconv"
	"time"

	"github.com/furrow/furrow/internal/base/text"
)

// Told: the person has a message for the agent.
type Told struct {
	body
	ID   int    `json:"id"`
	Text string `json:"text"`
	Now  bool   `json:"now,omitempty"` // cut the step short to deliver it
}

// InboxRead: the lines of INBOX.md that have been dealt with, as hashes.
type InboxRead struct {
	body
	Lines []uint32 `json:"lines"`
}

// Delivered: a message reached the agent in mid-step.
type Delivered struct {
	body
	ID   int `json:"id"`
	Step int `json:"step"`
}

// Withdrawn: a message no longer stands.
type Withdrawn struct {
	body
	ID int `json:"id"`
}

// An Ask is a question or a request from the agent.
type Ask struct {
	ID       string    `json:"id,omitempty"`
	Kind     AskKind   `json:"kind"`
	Text     string    `json:"text,omitempty"` // the question, or the reason for a request
	Options  []string  `json:"options,omitempty"`
	Argv     []string  `json:"argv,omitempty"`
	Dir      string    `json:"dir,omitempty"`  // where Argv would run
	Name     string    `json:"name,omitempty"` // of a capability
	Warning  string    `json:"warning,omitempty"`
	Void     bool      `json:"void,omitempty"` // furrow has replied itself
	Deadline time.Time `json:"deadline,omitzero"`
}

// Subject says what is asked for: the question, the quoted command, or the capability.
func (a Ask) Subject() string {
	switch a.Kind {
	case Action:
		return text.Quote(a.Argv...)
	case Capability:
		return "the capability " + text.Quote(a.Name)
	}
	return a.Text
}

// AskKind sorts asks.
type AskKind string

// The kinds of ask.
const (
	Question   AskKind = "question"
	Action     AskKind = "action"
	Capability AskKind = "capability"
)

// Replied: an ask is no longer open.
type Replied struct {
	body
	ID    string `json:"id"`
	Reply Reply  `json:"reply"`
	Text  string `json:"text,omitempty"` // the answer, or the reason
}

// Reply is how an ask was closed.
type Reply string

// The replies.
const (
	Answered   Reply = "answered"
	Approved   Reply = "approved"
	Denied     Reply = "denied"
	Unanswered Reply = "unanswered" // the time ran out, or the run ended
	Void       Reply = "void"       // furrow did not put it to the person
)

// ActionStarted: an approved action is about to run, and will never be started again.
type ActionStarted struct {
	body
	ID string `json:"id"`
}

// ActionEnded: how an approved action went.
type ActionEnded struct {
	body
	ID     string `json:"id"`
	Result string `json:"result"` // a phrase, such as one from Exited
	Output string `json:"output,omitempty"`
}

// Exited is the Result of an action that came to its own end. Its wording is part of the stored format.
func Exited(code int) string { return "ran and exited " + strconv.Itoa(code) }

// Failed reports whether the action is not known to have succeeded.
func (a ActionEnded) Failed() bool { return a.Result != Exited(0) }

// StopAsked: the person wants the run, or just the generation, to stop.
type StopAsked struct {
	body
	Now        bool `json:"now,omitempty"` // without finishing the step
	Generation bool `json:"generation,omitempty"`
}

// Halted: what StopAsked wanted cut off has been, and the rest can go at the usual pace.
type Halted struct{ body }

// RetryAsked: the person wants the present wait to end.
type RetryAsked struct{ body }

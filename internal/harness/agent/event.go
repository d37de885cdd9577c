package agent

import (
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

// An Event is one line of `furrow agent --json`.
type Event struct {
	Type EventType `json:"type"`
	Text string    `json:"text,omitempty"`

	Model   string `json:"model,omitempty"`
	Profile string `json:"profile,omitempty"`

	Tool   string `json:"tool,omitempty"`
	Failed bool   `json:"failed,omitempty"`

	event.Usage
	Estimated bool  `json:"estimated,omitempty"` // the server sent no counts
	Context   int64 `json:"context,omitempty"`   // tokens in the window now
	Window    int64 `json:"window,omitempty"`

	Outcome  event.Outcome `json:"outcome,omitempty"`
	Reason   string        `json:"reason,omitempty"`
	ResetsAt time.Time     `json:"resets_at,omitzero"`
}

// EventType says what happened, and so which fields are set.
type EventType string

// The types of event.
const (
	Start     EventType = "start"     // Model, Profile, Window
	Said      EventType = "said"      // Text
	Call      EventType = "call"      // Tool, Text
	Output    EventType = "output"    // Tool, Text, Failed
	Used      EventType = "usage"     // of one model call: Usage, Estimated, Context, Window
	Heard     EventType = "heard"     // Text: a message that came in mid-session
	Note      EventType = "note"      // Text: a retry or a warning
	Streaming EventType = "streaming" // a slow reply is still arriving
	End       EventType = "end"       // Outcome, Reason, ResetsAt; Text is the model's last words
)

package view

import (
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

// What furrow prints has types of its own, so that a field added to an event does not become a
// promise to scripts by accident.

// Used is what a run or a launch used up.
type Used struct {
	Tokens        Tokens  `json:"tokens,omitzero"`
	Cost          float64 `json:"cost_usd,omitempty"`
	CostEstimated bool    `json:"cost_estimated,omitempty"`
}

// Tokens is Used.Tokens.
type Tokens struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
}

// Counted is what the token budget counts.
func (t Tokens) Counted() int64 { return Used{Tokens: t}.Usage().Tokens.Counted() }

func usedOf(u event.Usage) Used {
	t := u.Tokens
	return Used{Tokens{t.Input, t.Output, t.CacheRead, t.CacheWrite}, u.Cost, u.CostEstimated}
}

// Usage returns the same figures, to reckon with.
func (u Used) Usage() event.Usage {
	t := u.Tokens
	return event.Usage{
		Tokens: event.Tokens{Input: t.Input, Output: t.Output, CacheRead: t.CacheRead, CacheWrite: t.CacheWrite},
		Cost:   u.Cost, CostEstimated: u.CostEstimated,
	}
}

// Ask is an open question or request.
type Ask struct {
	ID       string        `json:"id,omitempty"`
	Kind     event.AskKind `json:"kind"`
	Text     string        `json:"text,omitempty"`
	Options  []string      `json:"options,omitempty"`
	Argv     []string      `json:"argv,omitempty"`
	Dir      string        `json:"dir,omitempty"`
	Name     string        `json:"name,omitempty"`
	Warning  string        `json:"warning,omitempty"`
	Deadline time.Time     `json:"deadline,omitzero"`
}

// AskOf describes an open ask.
func AskOf(a event.Ask) Ask {
	return Ask{a.ID, a.Kind, a.Text, a.Options, a.Argv, a.Dir, a.Name, a.Warning, a.Deadline}
}

// Subject is event.Ask.Subject.
func (a Ask) Subject() string {
	return event.Ask{Kind: a.Kind, Text: a.Text, Argv: a.Argv, Name: a.Name}.Subject()
}

// Window is one entry of Status.Quota.
type Window struct {
	Name     string    `json:"name"`
	Used     float64   `json:"used"`
	ResetsAt time.Time `json:"resets_at"`
}

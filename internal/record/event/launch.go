package event

import "time"

// Launched: the harness is about to start.
type Launched struct {
	body
	Launch     int    `json:"launch"` // counts every launch of the task, and names its logs
	Step       int    `json:"step"`
	Generation int    `json:"generation"`
	Harness    string `json:"harness"`
	Choices    int    `json:"choices,omitempty"`  // how many harnesses the run has, with its fallbacks
	Payer      Payer  `json:"payer,omitempty"`    // as far as is known beforehand
	Judge      bool   `json:"judge,omitempty"`    // it gives an opinion, and is never a step
	Review     bool   `json:"review,omitempty"`   // with Judge: the opinion is a review of the work
	Rank       *Pair  `json:"rank,omitempty"`     // with Review: it compares these two instead
	Item       Item   `json:"item,omitzero"`      // of the plan, that it is about
	Again      bool   `json:"again,omitempty"`    // no harness runs: the work of Step is judged again
	Messages   []int  `json:"messages,omitempty"` // the person's messages that are new in its prompt

	Worker   string `json:"worker,omitempty"`  // where it runs; "" for this machine
	Reserved Usage  `json:"reserved,omitzero"` // what it may use there once it is out of touch
}

// Spent: what the launch under way has used so far, in case it never ends.
type Spent struct {
	body
	Usage Usage `json:"usage"`
}

// LaunchEnded: the harness has exited, and its descendants are gone.
type LaunchEnded struct {
	body
	Outcome     Outcome   `json:"outcome"`
	Reason      string    `json:"reason,omitempty"`
	Summary     string    `json:"summary,omitempty"`
	Committed   string    `json:"committed,omitempty"` // the messages of the agent's own commits
	Usage       Usage     `json:"usage,omitzero"`
	ResetsAt    time.Time `json:"resets_at,omitzero"`
	Overage     bool      `json:"overage,omitempty"` // the limit is that further calls would be paid for
	PeakContext int64     `json:"peak_context,omitempty"`
	Payer       Payer     `json:"payer,omitempty"`
	CutOff      bool      `json:"cut_off,omitempty"` // furrow ended it at the person's word
	Unseen      bool      `json:"unseen,omitempty"`  // furrow died first, and this was written at its next start
	Signals     Signals   `json:"signals,omitzero"`
}

// Signals are what the agent left in .furrow.
type Signals struct {
	Done   bool        `json:"done,omitempty"`
	Ticked bool        `json:"ticked,omitempty"` // it ticked its item of the plan, which sets Done too
	Stop   bool        `json:"stop,omitempty"`
	Why    string      `json:"why,omitempty"` // the text of those two files
	Asks   []Ask       `json:"asks,omitempty"`
	Wait   *WaitSignal `json:"wait,omitempty"`
}

// A WaitSignal says that there is nothing to do until later.
type WaitSignal struct {
	For time.Duration `json:"for"`
	Why string        `json:"why,omitempty"`
}

package view

import (
	"cmp"
	"time"

	"github.com/furrow/furrow/internal/event"
)

// Launch is one line of furrow log --json. docs/json.md describes the fields, which scripts rely on.
type Launch struct {
	Step       int           `json:"step"`
	Generation int           `json:"generation"`
	Launch     int           `json:"launch"`
	Judge      bool          `json:"judge,omitempty"`
	Again      bool          `json:"again,omitempty"`
	Harness    string        `json:"harness"`
	Started    time.Time     `json:"started"`
	Seconds    float64       `json:"seconds,omitempty"`
	Outcome    event.Outcome `json:"outcome,omitempty"` // none while it runs
	Verdict    event.Verdict `json:"verdict,omitempty"`
	Reason     string        `json:"reason,omitempty"`
	Summary    string        `json:"summary,omitempty"`
	Score      *float64      `json:"score,omitempty"`
	event.Usage
	ResetsAt    time.Time   `json:"resets_at,omitzero"`
	PeakContext int64       `json:"peak_context,omitempty"`
	Changed     int         `json:"changed,omitempty"`
	Paths       []string    `json:"paths,omitempty"`
	Done        event.Claim `json:"done,omitempty"`
	Refusal     string      `json:"refusal,omitempty"`
	Nudge       string      `json:"nudge,omitempty"`
	Flaky       []string    `json:"flaky,omitempty"`
	Messages    []int       `json:"messages,omitempty"`
	Commit      string      `json:"commit,omitempty"`
	Snapshot    string      `json:"snapshot,omitempty"`

	Judged  *event.Judged `json:"-"`
	Choices int           `json:"-"` // how many harnesses its run had
}

// Launches folds events into launches, oldest first.
type Launches []Launch

// LaunchesOf lists every launch in a journal. If the run is not live, a launch that never ended was killed.
func LaunchesOf(events []event.Event, live bool) Launches {
	var launches Launches
	for _, e := range events {
		launches.Add(e)
	}
	if n := len(launches); n > 0 && !live {
		launches[n-1].Outcome = cmp.Or(launches[n-1].Outcome, event.Killed)
	}
	return launches
}

// Add takes in the next event, and reports whether it completed the last launch.
func (ls *Launches) Add(e event.Event) (complete bool) {
	if b, ok := e.Body.(event.Launched); ok {
		*ls = append(*ls, Launch{
			Step: b.Step, Generation: b.Generation, Launch: b.Launch, Judge: b.Judge, Again: b.Again,
			Harness: b.Harness, Choices: b.Choices, Started: e.At.Truncate(time.Millisecond), Messages: b.Messages,
		})
	}
	if b, ok := e.Body.(event.Judged); ok && len(*ls) == 0 { // the reader came in after the launch
		*ls = append(*ls, Launch{Generation: b.Generation, Outcome: event.OK})
	}
	if len(*ls) == 0 {
		return false
	}
	l := &(*ls)[len(*ls)-1]
	switch b := e.Body.(type) {
	case event.Delivered:
		l.Messages = append(l.Messages, b.ID)
	case event.Spent:
		l.Usage = b.Usage
	case event.LaunchEnded:
		l.Outcome, l.Reason, l.Summary, l.Usage = b.Outcome, b.Reason, b.Summary, b.Usage
		l.ResetsAt, l.PeakContext = seconds(b.ResetsAt), b.PeakContext
		if !b.Unseen {
			l.Seconds = e.At.Sub(l.Started).Round(time.Millisecond).Seconds()
		}
	case event.Verified:
		if b.Refused {
			l.Done, l.Refusal = event.Refused, b.Problem
		}
	case event.SetAside:
		l.Snapshot = b.Snapshot
		return true
	case event.Judged:
		l.judge(b)
		return true
	}
	return false
}

func (l *Launch) judge(b event.Judged) {
	if l.Reason != "" && b.Reason != "" {
		l.Reason = b.Reason + " (" + l.Reason + ")"
	}
	l.Judged, l.Step, l.Verdict, l.Reason, l.Score = &b, b.Step, b.Verdict, cmp.Or(l.Reason, b.Reason), b.Score
	l.Changed, l.Paths, l.Snapshot, l.Done, l.Refusal = b.Changed, b.Paths, b.Snapshot, b.Claim, b.Refusal
	if l.Flaky = b.Flaky; !b.Finding.Collapsed {
		l.Nudge = b.Finding.Evidence
	}
	if b.Verdict == event.Kept && b.Good.Git != nil {
		l.Commit = b.Good.Git.Commit
	}
}

// Step returns the launch that became a step or, if none has yet, the last one with that number.
func (ls Launches) Step(number int) (found Launch, ok bool) {
	for _, l := range ls {
		if l.Step == number && !l.Judge && (found.Verdict == "" || l.Again && l.Verdict != "") {
			found, ok = l, true
		}
	}
	return found, ok
}

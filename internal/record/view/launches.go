package view

import (
	"cmp"
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/history"
	"github.com/furrow/furrow/internal/record/state"
)

// Launch is one line of furrow log --json. docs/json.md describes the fields, which scripts rely on.
type Launch struct {
	Step       int               `json:"step"`
	Generation int               `json:"generation"`
	Launch     int               `json:"launch"`
	Judge      bool              `json:"judge,omitempty"`
	Review     bool              `json:"review,omitempty"`
	Item       string            `json:"item,omitempty"`
	Again      bool              `json:"again,omitempty"`
	Harness    string            `json:"harness"`
	Worker     string            `json:"worker,omitempty"`
	Started    time.Time         `json:"started"`
	Seconds    float64           `json:"seconds,omitempty"`
	Outcome    event.Outcome     `json:"outcome,omitempty"` // none while it runs
	Verdict    event.Verdict     `json:"verdict,omitempty"`
	Fate       event.PendingFate `json:"fate,omitempty"`
	FateStep   int               `json:"fate_step,omitempty"`
	Reason     string            `json:"reason,omitempty"`
	Summary    string            `json:"summary,omitempty"`
	Score      *float64          `json:"score,omitempty"`
	Used
	ResetsAt    time.Time     `json:"resets_at,omitzero"`
	PeakContext int64         `json:"peak_context,omitempty"`
	Changed     int           `json:"changed,omitempty"`
	Paths       []string      `json:"paths,omitempty"`
	Done        event.Claim   `json:"done,omitempty"`
	Refusal     string        `json:"refusal,omitempty"`
	Nudge       string        `json:"nudge,omitempty"`
	Opinion     event.Opinion `json:"opinion,omitempty"`
	Findings    string        `json:"findings,omitempty"`
	Flaky       []string      `json:"flaky,omitempty"`
	Messages    []int         `json:"messages,omitempty"`
	Commit      string        `json:"commit,omitempty"`
	Snapshot    string        `json:"snapshot,omitempty"`

	Decided *event.Decided `json:"-"`
	Choices int            `json:"-"` // how many harnesses its run had
	Carries []int          `json:"-"` // see history.Launch
	Base    string         `json:"-"`
}

// Launches are oldest first.
type Launches []Launch

// LaunchesOf lists every launch in a journal. If the run is not live, a launch that never ended was killed.
func LaunchesOf(events []event.Event, live bool) (launches Launches) {
	for _, record := range history.Of(events) {
		launch := LaunchOf(record)
		if !live {
			launch.Outcome = cmp.Or(launch.Outcome, event.Killed)
		}
		launches = append(launches, launch)
	}
	return launches
}

// LaunchOf describes a launch as it stands.
func LaunchOf(r history.Launch) Launch {
	l := Launch{
		Step: r.Step, Generation: r.Generation, Launch: r.Launch, Judge: r.Judge, Again: r.Again, Review: r.Review, Item: r.Item.Title,
		Harness: r.Harness, Worker: r.Worker, Choices: r.Choices, Started: r.At.Truncate(time.Millisecond), Messages: r.Messages,
		Outcome: r.Ended.Outcome, Reason: r.Ended.Reason, Summary: r.Ended.Summary, Used: usedOf(r.Usage),
		ResetsAt: seconds(r.Ended.ResetsAt), PeakContext: r.Ended.PeakContext,
		Fate: r.Fate, FateStep: r.FateStep, Carries: r.Carries, Base: r.Base,
	}
	if !r.EndedAt.IsZero() && !r.Ended.Unseen {
		l.Seconds = r.EndedAt.Sub(l.Started).Round(time.Millisecond).Seconds()
	}
	if r.SetAside != nil {
		l.Snapshot = r.SetAside.Snapshot
	}
	if r.Decided != nil {
		l.setVerdict(*r.Decided)
	}
	if r.Verified != nil && r.Verified.Refused {
		l.Done, l.Refusal = event.Refused, r.Verified.Problem
	}
	if review := r.Reviewed; review != nil {
		l.Opinion, l.Findings = review.Opinion, review.Findings
		if review.OfClaim && review.Opinion == event.Reject {
			l.Done, l.Refusal = event.Refused, state.RejectedClaim
		}
	}
	return l
}

func (l *Launch) setVerdict(b event.Decided) {
	if l.Reason != "" && b.Reason != "" {
		l.Reason = b.Reason + " (" + l.Reason + ")"
	}
	l.Decided, l.Step, l.Verdict, l.Reason, l.Score = &b, b.Step, b.Verdict, cmp.Or(l.Reason, b.Reason), b.Score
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

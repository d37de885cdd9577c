package event

import "time"

// Outcome is how a launch of the harness ended.
type Outcome string

// The outcomes.
const (
	OK          Outcome = "ok"
	Timeout     Outcome = "timeout"
	Context     Outcome = "context" // the model's window overflowed
	Capped      Outcome = "capped"  // cut short by a budget or the smart zone
	Failed      Outcome = "failed"  // for a cause that furrow does not know
	Transient   Outcome = "transient"
	RateLimited Outcome = "rate_limited"
	Auth        Outcome = "auth"
	Billing     Outcome = "billing"
	Setup       Outcome = "setup"
	Killed      Outcome = "killed"
)

// Decided reports whether a launch that ends so becomes a step.
func (o Outcome) MakesStep(filesChanged bool) bool {
	return o == OK || o == Timeout || o == Context || o == Capped || o == Failed && filesChanged
}

// NeedsPerson reports whether waiting alone is unlikely to cure the outcome.
func (o Outcome) NeedsPerson() bool { return o == Auth || o == Billing || o == Setup }

// Verdict is what became of a step's work.
type Verdict string

// The verdicts.
const (
	Kept      Verdict = "kept"
	Pending   Verdict = "pending"
	Rejected  Verdict = "rejected"
	Discarded Verdict = "discarded"
	Idle      Verdict = "idle"
)

// RolledBack reports whether the verdict undoes the step.
func (v Verdict) RolledBack() bool { return v == Rejected || v == Discarded }

// PendingFate is what became of a pending step's work in the end.
type PendingFate string

// The fates. The zero value means that the work is still pending, or never was.
const (
	KeptLater       PendingFate = "kept"
	RolledBackLater PendingFate = "rolled_back"
)

// FateOfPending returns what a step's verdict means for the pending steps before it. After those, a
// step is idle only if it has taken their work out itself.
func (v Verdict) FateOfPending() PendingFate {
	switch v {
	case Pending:
		return ""
	case Kept:
		return KeptLater
	}
	return RolledBackLater
}

// Tokens counts what a model read and wrote. Input excludes the cache.
type Tokens struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
}

// Plus returns the sum of two counts.
func (t Tokens) Plus(u Tokens) Tokens {
	return Tokens{t.Input + u.Input, t.Output + u.Output, t.CacheRead + u.CacheRead, t.CacheWrite + u.CacheWrite}
}

// Counted is what the token budget counts: everything but cache reads.
func (t Tokens) Counted() int64 { return t.Input + t.Output + t.CacheWrite }

// Usage is what one launch, or many, used up. A Cost of zero means that none was reported, and
// is never shown.
type Usage struct {
	Tokens Tokens  `json:"tokens,omitzero"`
	Cost   float64 `json:"cost_usd,omitempty"`
	// CostEstimated is true if some of the cost is furrow's own figure, for calls that the harness
	// did not live to price.
	CostEstimated bool `json:"cost_estimated,omitempty"`
}

// Plus returns the sum of two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Tokens.Plus(v.Tokens), u.Cost + v.Cost, u.CostEstimated || v.CostEstimated}
}

// Window is one of a subscription's quota windows.
type Window struct {
	Name     string    `json:"name"` // FiveHour, Weekly, or the harness's own name for another
	Used     float64   `json:"used"` // a share, 0 to 1
	ResetsAt time.Time `json:"resets_at"`
}

// The windows that furrow knows by name.
const (
	FiveHour = "five_hour"
	Weekly   = "weekly"
)

// Payer says who is billed for a harness's calls.
type Payer string

// The payers. The zero value means that furrow cannot tell.
const (
	Subscription Payer = "subscription"
	APIKey       Payer = "api_key"
)

// Activity is one thing that the agent said or did. It goes to the launch's transcript and to
// live views, not into the journal.
type Activity struct {
	Kind ActivityKind `json:"kind"`
	Text string       `json:"text"`
}

// ActivityKind sorts activities.
type ActivityKind string

// The kinds of activity.
const (
	Said    ActivityKind = "said"  // the agent's prose, or a line that a command harness printed
	Did     ActivityKind = "did"   // a tool call, on one line if it fits
	Got     ActivityKind = "got"   // a tool's output
	Stumble ActivityKind = "note"  // a retry, a warning, a line on stderr
	Check   ActivityKind = "check" // furrow runs a gate, a score or the setup
)

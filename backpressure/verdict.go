// Package backpressure decides what becomes of a step: facts in, a verdict out. It asks for the
// checks that it needs through a function, and does nothing else to the workspace. It serves furrow's
// own packages, and is not part of the API offered to other programs.
package backpressure

import (
	"context"
	"errors"
	"slices"

	"github.com/furrow/furrow/backpressure/suite"
	"github.com/furrow/furrow/backpressure/weaken"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// Checks apply a task's limits, gates and score.
type Checks struct {
	Config configs.Config
	Prefix string // the task directory within the workspace, to which patterns are relative
	// Run runs a command. It returns a Tampered error if the command changed a protected path, and an
	// Overtime error if the run's time was up.
	Run     func(context.Context, Check) (Ran, error)
	Records Records
	Sources suite.Sources // search the last good state and the step's files
}

// Facts are what is known of a step before any check has run.
type Facts struct {
	Paths    []string         // that differ from the last good state, notes aside
	Notes    bool             // the notes differ too
	Lines    int              // added and removed in Paths
	Oversize []string         // where files over the size limit were moved to
	Strays   []string         // what could not come back from a worker
	Shrunk   []string         // append-only files that have lost lines, or are gone
	Weakened []weaken.Finding // in the tests, since the run began
	Plan     PlanFacts

	Good              event.Good
	Noise             event.Noise
	Outage            *event.Outage
	Flaky             []string
	Repairs, Explored int // pending steps so far

	Signals      event.Signals
	Lacks        string      // the result file, if the agent has yet to write it
	LastClaim    event.Claim // of the step before
	TestsQueried bool
}

// PlanFacts are what is known of a step's plan. The zero value is for a run with none.
type PlanFacts struct {
	Item    bool   // the step is for one of its items
	Bare    bool   // it claims that item, for which no step has changed more than the plan and the notes
	Others  int    // open items besides that one
	Failing int    // tests that failed when the item was begun
	Added   int    // items
	Harm    string // what the step has done to the plan that it may not
}

// A Ruling is a verdict and what goes with it.
type Ruling struct {
	Verdict   event.Verdict
	Reason    string
	Failure   string            // the output that explains it
	Broke     *event.GateResult // the gate that the step made worse
	Exploring bool
	Progress  bool
	Blameless bool // the checks could not tell, so the work is to be judged again
	Flaky     []string

	Reading *float64 // this step's score
	Noise   event.Noise
	Gates   []event.GateResult // of the last good state from now on
	Score   *event.Score       // likewise
	Outage  *event.Outage      // likewise

	Claim   event.Claim
	Refusal string
}

// Step judges a step's work and, if it claims to be done, that claim.
func (cs Checks) Step(ctx context.Context, f Facts) (Ruling, error) {
	r := Ruling{Gates: f.Good.Gates, Score: f.Good.Score, Noise: f.Noise, Outage: f.Outage}
	err := cs.weigh(ctx, f, &r)
	if err == nil {
		err = cs.hearClaim(ctx, f, &r)
	}
	if err != nil {
		return cs.Cut(ctx, f, err)
	}
	return r, nil
}

// Cut rules on a step whose checks ended in an error, if that error is a verdict.
func (cs Checks) Cut(ctx context.Context, f Facts, cause error) (Ruling, error) {
	r := Ruling{Verdict: event.Rejected, Reason: cause.Error(), Gates: f.Good.Gates, Score: f.Good.Score, Noise: f.Noise, Outage: f.Outage}
	tampered, overtime := new(Tampered), new(Overtime)
	switch {
	case errors.As(cause, &tampered):
	case errors.As(cause, &overtime) && len(f.Paths) == 0:
		r.Verdict = event.Idle
		if f.Signals.Done {
			r.Claim, r.Refusal = event.Refused, r.Reason
		}
		return r, nil
	case errors.As(cause, &overtime):
		r.Blameless = true
	default:
		return Ruling{}, cause
	}
	return r, cs.hearClaim(ctx, f, &r)
}

func (cs Checks) weigh(ctx context.Context, f Facts, r *Ruling) (err error) {
	if r.Verdict, r.Reason = cs.Limits(f); r.Verdict != "" {
		return nil
	}
	if len(f.Paths) == 0 && (!f.Notes || cs.Config.Checked()) {
		r.Verdict = event.Idle
		return cs.afterIdle(ctx, f, r)
	}

	gates, gain, err := cs.weighGates(ctx, f, r)
	if err != nil || r.Verdict != "" {
		return err
	}
	if cs.Config.Score.Run != "" {
		if err := cs.weighScore(ctx, f, r, gain != ""); err != nil || r.Verdict != "" {
			return err
		}
	}
	if gain != "" {
		r.Reason, r.Progress = gain, true
	}
	r.Verdict, r.Gates, r.Outage = event.Kept, gates, nil
	return nil
}

// afterIdle measures the last good state again if something is down or red, or the goal may be done:
// a step that changed no files may still have changed what is installed.
func (cs Checks) afterIdle(ctx context.Context, f Facts, r *Ruling) (err error) {
	if f.Outage != nil {
		if r.Outage, err = cs.Probe(ctx, f.Good, *f.Outage); err != nil || r.Outage != nil {
			return err
		}
	}
	red := slices.ContainsFunc(f.Good.Red(), func(result event.GateResult) bool {
		return !result.TimedOut && slices.ContainsFunc(cs.Config.Gates, func(gate configs.Gate) bool { return gate.Name == result.Name && EveryStep(gate) })
	})
	if !red && !f.Signals.Done && !cs.reached(r.Score) {
		return nil
	}
	b, err := cs.Baseline(ctx, r.Gates, EveryStep)
	for i, result := range b.Gates {
		b.Gates[i] = CountingFrom(cs.recall(r.Gates, result.Name).GateResult, result)
	}
	r.Gates, r.Outage, r.Flaky = Merge(r.Gates, b.Gates), b.Outage, b.Flaky
	return err
}

// excuse rolls back a step that cannot be judged during an outage.
func (r *Ruling) excuse(down event.Outage) {
	r.Verdict, r.Blameless, r.Outage = event.Rejected, true, &down
	r.Reason = CheckName(down) + " fails on the last good state too, so the fault is outside the step"
}

// CheckName names the check that is down.
func CheckName(down event.Outage) string {
	if down.Gate == "" {
		return "the score"
	}
	return "the gate " + text.Quote(down.Gate)
}

func (cs Checks) repairOrReject(f Facts) event.Verdict {
	if f.Repairs < cs.Config.Loop.Repairs {
		return event.Pending
	}
	return event.Rejected
}

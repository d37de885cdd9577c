package backpressure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/furrow/furrow/backpressure/weaken"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// hearClaim rules on a claim of done. Reaching the target is such a claim, except on an item of a plan.
// The target, and the gates that wait for done, are about the whole result, and so only about the last item.
func (cs Checks) hearClaim(ctx context.Context, f Facts, r *Ruling) error {
	score := cs.Config.Score
	good := r.Verdict == event.Kept || r.Verdict == event.Idle
	reached, whole := cs.reached(r.Score), !f.Plan.Item || f.Plan.Others <= 0
	refuse := func(claim event.Claim, format string, args ...any) error {
		r.Claim, r.Refusal = claim, fmt.Sprintf(format, args...)
		return nil
	}
	switch {
	case !f.Signals.Done && (!reached || !good || f.Plan.Item):
		return nil
	case !good:
		return refuse(event.Refused, "the step was %s", r.Verdict)
	case len(f.Signals.Asks) > 0:
		return refuse(event.Refused, "the step also asked the person something; claim it again once you have the reply")
	case f.Lacks != "" && whole:
		return refuse(event.Refused, "the result, %s, is missing or empty", text.Quote(f.Lacks))
	case score.Target != nil && !reached && whole:
		return refuse(event.Refused, "the score has not reached its target of %s", text.Number(*score.Target))
	}

	red := cs.redForItem(r.Gates, f.Plan)
	if whole {
		if err := cs.lastGates(ctx, r); err != nil {
			return err
		}
		red = event.Good{Gates: r.Gates}.Red()
	}
	switch {
	case r.Outage != nil:
		return refuse(event.Refused, "%s is red", CheckName(*r.Outage))
	case len(red) > 0:
		return refuse(event.Refused, "the gate %s is red", text.Quote(red[0].Name))
	case len(f.Weakened) > 0 && (!f.TestsQueried || f.Signals.Why == ""):
		return refuse(event.Contested, "tests were removed, skipped or weakened (%s); put them back, "+
			"or claim done again with the reason why that was right written in .furrow/done", listFindings(f.Weakened))
	case f.Plan.Bare && (f.LastClaim != event.Unproven || !f.Signals.Ticked && cs.mayTick()):
		// Green gates say nothing here, and an agent may write done at every step, whatever it was asked.
		how := "tick it in the plan"
		if !cs.mayTick() {
			how = "claim it again"
		}
		return refuse(event.Unproven, "nothing was changed for this item; if the files meet it already, check each of its criteria and then %s", how)
	case len(cs.Config.Gates) == 0 && !reached && f.LastClaim != event.Unproven && f.LastClaim != event.Contested:
		return refuse(event.Unproven, "no gate can confirm it, so the next step must check the result against the goal and claim it again")
	}
	r.Claim = event.Accepted
	return nil
}

// mayTick reports whether the limits let a step tick the plan.
func (cs Checks) mayTick() bool {
	return !pattern.New(cs.Config.Limits.Protect...).Covers(cs.Config.Loop.Plan, false)
}

// redForItem lists the gates that stand against an item that is not the last. Where the tests for a whole
// plan are written first, they cannot all pass before its end: it is enough that the item has mended some.
func (cs Checks) redForItem(gates []event.GateResult, plan PlanFacts) []event.GateResult {
	now := event.Good{Gates: slices.DeleteFunc(slices.Clone(gates), func(result event.GateResult) bool {
		return slices.ContainsFunc(cs.Config.Gates, func(gate configs.Gate) bool { return gate.Name == result.Name && gate.AtDone() })
	})}
	if now.Unbuilt() == 0 && now.Failing() < plan.Failing {
		return nil
	}
	return now.Red()
}

func (cs Checks) reached(best *event.Score) bool {
	score := cs.Config.Score
	return score.Target != nil && best != nil && score.Better.Gain(best.Mean, *score.Target) >= 0
}

// lastGates runs the gates that wait for a claim. The others have just run.
func (cs Checks) lastGates(ctx context.Context, r *Ruling) error {
	if r.Outage != nil {
		return nil
	}
	results, flaky, err := cs.Final(ctx, configs.Gate.AtDone)
	r.Gates, r.Flaky = Merge(r.Gates, results), union(r.Flaky, flaky)
	return err
}

// Final runs the wanted gates on the files as they are, with nothing to compare them to.
func (cs Checks) Final(ctx context.Context, wanted func(configs.Gate) bool) (results []event.GateResult, flaky []string, err error) {
	for _, gate := range cs.Config.Gates {
		if !wanted(gate) {
			continue
		}
		run := &gateRun{Checks: cs, gate: gate}
		now, err := run.first(ctx, false)
		if err != nil {
			return nil, nil, err
		}
		result, err := cs.store(now, event.GateResult{})
		if err != nil {
			return nil, nil, err
		}
		results, flaky = append(results, result), union(flaky, run.flaky)
	}
	return results, flaky, nil
}

func listFindings(findings []weaken.Finding) string {
	var items []string
	for _, finding := range findings {
		items = append(items, finding.Path+": "+finding.What)
	}
	const shown = 8
	if len(items) > shown {
		items = append(items[:shown], fmt.Sprintf("and %d more", len(items)-shown))
	}
	return text.Line(strings.Join(items, "; "), 1500)
}

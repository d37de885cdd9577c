package backpressure

import (
	"cmp"
	"context"
	"slices"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/record/event"
)

// A Baseline is how the gates go on the last good state.
type Baseline struct {
	Gates  []event.GateResult
	Outage *event.Outage // the first gate that does worse than it did; Gates has its earlier result
	Flaky  []string
}

// EveryStep picks the gates that run at every step.
func EveryStep(gate configs.Gate) bool { return !gate.AtDone() }

// Baseline runs the wanted gates on the last good state. earlier holds what is known of these very
// files, which stays binding.
func (cs Checks) Baseline(ctx context.Context, earlier []event.GateResult, wanted func(configs.Gate) bool) (b Baseline, err error) {
	for _, gate := range cs.Config.Gates {
		if !wanted(gate) {
			continue
		}
		run, before := &gateRun{Checks: cs, gate: gate}, cs.recall(earlier, gate.Name)
		binds := !gate.AtDone() && cmp.Or(before.Run, before.Name) == gate.Run && (before.Passed || before.tests != nil)
		var now outcome
		var behind harm
		if binds {
			now, behind, err = run.control(ctx, before)
		} else {
			now, err = run.first(ctx, true)
		}
		if err != nil {
			return b, err
		}
		result, err := cs.store(now, event.GateResult{})
		if err != nil {
			return b, err
		}
		if behind.what != "" {
			b.Outage = cmp.Or(b.Outage, &event.Outage{Gate: gate.Name, Output: result.Output, Record: result.Record})
			result = before.GateResult
		}
		b.Gates, b.Flaky = append(b.Gates, result), union(b.Flaky, run.flaky)
	}
	return b, nil
}

// first measures a gate of which nothing is known. A failure gets a second try, since a gate or a test
// that is taken for red would guard nothing.
func (g *gateRun) first(ctx context.Context, control bool) (outcome, error) {
	first, err := g.try(ctx, control, false)
	if err != nil || first.Passed {
		return first, err
	}
	second, err := g.try(ctx, control, true)
	if g.flaky = flipped(first, second); second.tests != nil {
		second = second.with(second.tests.Without(g.flaky))
	}
	return second, err
}

// Probe finds out whether an outage is over. It runs the gates before the one that is down too, since
// that may need what they build. It returns the outage as it now shows, or nil.
func (cs Checks) Probe(ctx context.Context, good event.Good, down event.Outage) (*event.Outage, error) {
	last := slices.IndexFunc(cs.Config.Gates, func(gate configs.Gate) bool { return gate.Name == down.Gate })
	b, err := cs.Baseline(ctx, good.Gates, func(gate configs.Gate) bool {
		return !gate.AtDone() && (last < 0 || slices.Index(cs.Config.Gates, gate) <= last)
	})
	if err != nil || b.Outage != nil || down.Gate != "" || cs.Config.Score.Run == "" {
		return b.Outage, err
	}
	return cs.scoreOutage(ctx, good.Score)
}

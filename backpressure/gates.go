package backpressure

import (
	"context"
	"fmt"
	"slices"

	"github.com/furrow/furrow/backpressure/suite"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// mostTries bounds the tries of a gate whose failures look like flakes.
const mostTries = 4

// A gateRun is the tries of one gate, on the step's files and on the last good state.
type gateRun struct {
	Checks
	gate  configs.Gate
	known []string // tests that may be flaky, going by earlier results
	flaky []string // tests that have flipped in these tries
}

func gateCheck(gate configs.Gate) Check {
	return Check{Label: "the gate " + text.Quote(gate.Name), Command: gate.Run, Timeout: gate.Timeout.Std(), Gate: true, Report: gate.Report}
}

func (g *gateRun) try(ctx context.Context, control, retry bool) (outcome, error) {
	check := gateCheck(g.gate)
	check.Control, check.Retry = control, retry
	ran, err := g.Run(ctx, check)
	return outcomeOf(g.gate, ran), err
}

// sources are for comparing with the last good state, whose own tests cannot be new.
func (g *gateRun) sources(control bool) suite.Sources {
	if control {
		return suite.Sources{Before: g.Sources.Before, After: g.Sources.Before}
	}
	return g.Sources
}

// against runs the gate until it is clear whether these files do worse than before. Harm must show in
// two tries.
func (g *gateRun) against(ctx context.Context, before outcome, control bool) (outcome, harm, error) {
	return g.confirm(ctx, before, control, 2)
}

// confirm tries the gate until it shows no harm, or has shown some in the least number of tries. A test
// that may be flaky gets more tries, but only a pass on these very files excuses it.
func (g *gateRun) confirm(ctx context.Context, before outcome, control bool, least int) (last outcome, done harm, err error) {
	var flips []string
	for tries := 1; tries <= mostTries; tries++ {
		next, err := g.try(ctx, control, tries > 1)
		if err != nil {
			return next, harm{}, err
		}
		flips = union(flips, flipped(last, next))
		g.flaky = union(g.flaky, flips)
		last, done = next, harmDone(before, next, g.sources(control))
		if done.what == "" || tries >= least && !done.onlyIn(union(g.known, g.flaky)) {
			return last, done, nil
		}
	}
	if !before.Passed && done.onlyIn(flips) { // a green gate stays green only by passing
		return last.with(last.tests.Without(done.tests)), harm{}, nil
	}
	return last, done, nil
}

// control measures the last good state again. If that does worse than it did, the setup gets a chance
// to mend it. Harm that remains is an outage.
func (g *gateRun) control(ctx context.Context, before outcome) (outcome, harm, error) {
	now, done, err := g.against(ctx, before, true)
	if err != nil || done.what == "" || g.Config.Loop.Setup == "" {
		return now, done, err
	}
	setup := SetupCheck(g.Config)
	setup.Control = true
	if _, err := g.Run(ctx, setup); err != nil {
		return now, done, err
	}
	return g.against(ctx, before, true)
}

// A gateFinding is what one gate says of a step.
type gateFinding struct {
	step, good outcome // good is the last good state, as it now measures
	harm       harm
	gain       string
	outage     bool // the harm shows on the last good state too
}

// weigh runs the gate on a step. It neither blames nor credits the step without a control. down is
// true if the gate is in an outage.
func (g *gateRun) weigh(ctx context.Context, before outcome, down bool) (f gateFinding, err error) {
	f.good = before
	if f.step, f.harm, err = g.against(ctx, before, false); err != nil {
		return f, err
	}
	if f.harm.what != "" {
		return g.blame(ctx, f)
	}
	// Tests that fail in another way than before may pass on the last good state by now.
	if !down && gainMade(before, f.step, g.known, g.Sources) == "" && failsAlike(before, f.step) {
		return f, nil
	}
	// Would the last good state do as well? It gets the retries of one that is expected to.
	now, behind, err := g.against(ctx, f.step, true)
	switch {
	case err != nil:
		return f, err
	case down && behind.what != "":
		f.gain = "works again"
		return f, nil
	case harmDone(before, now, g.sources(true)).what == "":
		g.refresh(&f, now)
	}
	if f.harm = harmDone(f.good, f.step, g.Sources); f.harm.what != "" {
		f.step, f.harm, err = g.against(ctx, f.good, false)
	}
	if f.harm.what == "" {
		f.gain = gainMade(f.good, f.step, union(g.known, g.flaky), g.Sources)
	}
	return f, err
}

// refresh takes a new outcome of the last good state. A test that has changed since the stored one is
// flaky, or has what it needs at last.
func (g *gateRun) refresh(f *gateFinding, now outcome) {
	g.known, f.good = union(g.known, flipped(f.good, now)), now
}

// blame finds out whether harm that a step shows is the step's.
func (g *gateRun) blame(ctx context.Context, f gateFinding) (gateFinding, error) {
	now, behind, err := g.control(ctx, f.good)
	if f.outage = behind.what != ""; err != nil || f.outage {
		f.step = now
		return f, err
	}
	if f.step.TimedOut {
		return f, nil // a third wait would cost more than it could tell
	}
	// An outage may have ended just before the control, or the setup may have mended the step too.
	g.refresh(&f, now)
	f.step, f.harm, err = g.confirm(ctx, f.good, false, 1)
	return f, err
}

// recall returns a stored result with its tests. A gate that has none is red, and guards nothing.
func (cs Checks) recall(results []event.GateResult, gate string) outcome {
	o := outcome{GateResult: event.GateResult{Name: gate}}
	if i := slices.IndexFunc(results, func(r event.GateResult) bool { return r.Name == gate }); i >= 0 {
		o.GateResult = results[i]
	}
	if record, ok := cs.Records.Load(o.Record); ok {
		o.whole, o.tests = record.Output, record.Tests
	}
	return o
}

// store saves the bulk of a failure, and returns the part for the journal.
func (cs Checks) store(o outcome, earlier event.GateResult) (result event.GateResult, err error) {
	if !o.Passed {
		o.Record, err = cs.Records.Save(Record{Output: o.whole, Tests: o.tests})
	}
	return CountingFrom(earlier, o.GateResult), err
}

// weighGates runs the gates of every step, up to the first that the step has harmed. It returns their
// results if there is none, and says what the step has gained. Otherwise the step has its verdict.
func (cs Checks) weighGates(ctx context.Context, f Facts, r *Ruling) (results []event.GateResult, gain string, err error) {
	for _, gate := range cs.Config.Gates {
		if gate.AtDone() {
			continue
		}
		run, before := &gateRun{Checks: cs, gate: gate, known: f.Flaky}, cs.recall(f.Good.Gates, gate.Name)
		found, err := run.weigh(ctx, before, r.Outage != nil && r.Outage.Gate == gate.Name)
		if err != nil {
			return nil, "", err
		}
		good, err := cs.store(found.good, before.GateResult)
		if err != nil {
			return nil, "", err
		}
		step, err := cs.store(found.step, before.GateResult)
		if err != nil {
			return nil, "", err
		}
		r.Gates, r.Flaky = Merge(r.Gates, []event.GateResult{good}), union(r.Flaky, except(run.flaky, found.harm.tests))
		if found.outage {
			r.excuse(event.Outage{Gate: gate.Name, Output: step.Output, Record: step.Record})
			return nil, "", nil
		}
		if r.Outage != nil && r.Outage.Gate == gate.Name && found.gain == "" {
			r.Outage = nil // the control has passed
		}
		if found.harm.what != "" {
			r.Verdict, r.Broke, r.Failure = cs.repairOrReject(f), &step, step.Output
			r.Reason = fmt.Sprintf("the gate %s %s", text.Quote(gate.Name), found.harm.what)
			return nil, "", nil
		}
		if results = append(results, step); gain == "" && found.gain != "" {
			gain = fmt.Sprintf("the gate %s %s", text.Quote(gate.Name), found.gain)
		}
	}
	return results, gain, nil
}

// Fix runs the gates whose writes are kept, and reports whether they changed the files. Many fail to
// say that they have, and some need a second pass. Whether they pass is found out afterwards, along
// with the other gates, on the files as they will be delivered.
func (cs Checks) Fix(ctx context.Context) (changed bool, err error) {
	const passes = 3
	for _, gate := range cs.Config.Gates {
		check := gateCheck(gate)
		check.Keep = true
		for pass := 0; gate.Fixes && pass < passes; pass++ {
			ran, err := cs.Run(ctx, check)
			if changed = changed || ran.Wrote; err != nil {
				return changed, err
			}
			if ran.OK() || !ran.Wrote {
				break
			}
		}
	}
	return changed, nil
}

// Merge returns the earlier results, with the later ones in their place or after them.
func Merge(earlier, later []event.GateResult) []event.GateResult {
	merged := slices.Clone(earlier)
	for _, result := range later {
		if i := slices.IndexFunc(merged, func(r event.GateResult) bool { return r.Name == result.Name }); i >= 0 {
			merged[i] = result
		} else {
			merged = append(merged, result)
		}
	}
	return merged
}

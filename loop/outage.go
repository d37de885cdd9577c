package loop

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// mendingSteps is how many steps the agent gets to mend an outage, before furrow waits for it to end.
const mendingSteps = 2

// outOfMendingSteps reports whether an outage is to be waited out. An agent that gives up in one has
// given up on the outage, not on the goal.
func outOfMendingSteps(g state.Generation) bool {
	return g.Outage != nil && (g.ThisRun.Mending >= mendingSteps || g.ThisRun.Last != nil && g.ThisRun.Last.Stop)
}

// outageWait says how long to leave a check that is down.
func outageWait(g state.Generation, now time.Time) event.Waiting {
	again := now.Add(clock.Doubling(2*time.Second, 15*time.Minute, g.ThisRun.Probes+1))
	return event.Waiting{Cause: event.ForPerson, Until: again, Detail: fmt.Sprintf(
		"%s used to pass, and now fails%s on the same files; mend what it needs (then: furrow retry), or change it or the goal to go on without. It said: %s",
		backpressure.CheckName(*g.Outage), onWorker(g), backpressure.Gist(g.Outage.Output))}
}

// probe finds out whether an outage is over.
func (ms *measurer) probe(ctx context.Context, s state.Lane) error {
	err := ms.remeasure(s, func(checks backpressure.Checks, m *event.Measured) (err error) {
		m.Outage, err = checks.Probe(ctx, m.Good, *m.Outage)
		m.Quiet, m.Probe = m.Outage != nil, true
		return err
	})
	ms.probed = err == nil
	return err
}

// turnedRed names a gate that passes in one state and fails in a later one, or returns "".
func turnedRed(before, after event.Good) string {
	for _, now := range after.Red() {
		if slices.ContainsFunc(before.Gates, func(was event.GateResult) bool { return was.Passed && was.Name == now.Name && was.Run == now.Run }) {
			return now.Name
		}
	}
	return ""
}

// controlEdits is the control for edits by the person after which a gate is red. If that gate fails on
// the files from before the edits too, it is in an outage, and stays binding.
func (a *adopter) controlEdits(ctx context.Context, before event.Good, m *event.Measured) error {
	gate := turnedRed(before, m.Good)
	if gate == "" || m.Outage != nil {
		return nil
	}
	work, err := a.ws.Capture(before, "the person's edits")
	if err != nil {
		return err
	}
	err = a.checker.checking(&bench{good: before, work: work}, func(checks backpressure.Checks) (err error) {
		checks.Config.Loop.Setup = "" // it would install for files that are out of date
		m.Outage, err = checks.Probe(ctx, before, event.Outage{Gate: gate})
		return err
	})
	if m.Outage != nil {
		m.Good.Gates = backpressure.Merge(m.Good.Gates, before.Gates)
	}
	return err
}

// measureBeside measures the last good state after the person's edits, in a workspace that still holds the
// agent's work. A gate that was green in earlier is recorded as red only after the control of controlEdits.
func (a *adopter) measureBeside(ctx context.Context, earlier state.Generation, all measurement) error {
	m, before := measured(a.ledger.Lane(), a.Config), earlier.AsMeasured()
	err := a.measurer.measureOn(m.Good, &m, all)
	// Two controls, with a try between them: one outage may end, and another begin, within a single round.
	for round := range 2 {
		gate := turnedRed(before, m.Good)
		if err != nil || gate == "" || m.Outage != nil || earlier.ThisRun.Start == "" {
			break
		}
		before.Git = m.Good.Git
		err = a.measurer.measureOn(before, &m, func(checks backpressure.Checks, m *event.Measured) (err error) {
			checks.Config.Loop.Setup = "" // it would install for files that are out of date
			m.Outage, err = checks.Probe(ctx, before, event.Outage{Gate: gate})
			return err
		})
		if m.Outage != nil {
			m.Good.Gates = backpressure.Merge(m.Good.Gates, before.Gates)
		} else if err == nil && round == 0 {
			err = a.measurer.measureOn(m.Good, &m, all)
		}
	}
	if err != nil {
		return err
	}
	return a.ledger.Append(m)
}

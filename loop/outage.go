package loop

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/state"
)

// mendingSteps is how many steps the agent gets to mend an outage, before furrow waits for it to end.
const mendingSteps = 2

// outOfMendingSteps reports whether an outage is to be waited out. An agent that gives up in one has
// given up on the outage, not on the goal.
func outOfMendingSteps(g state.Generation) bool {
	return g.Outage != nil && (g.Stint.Mending >= mendingSteps || g.Stint.Last != nil && g.Stint.Last.Stop)
}

// outageWait says how long to leave a check that is down.
func outageWait(g state.Generation, now time.Time) pace {
	again := now.Add(doubling(2*time.Second, longestBackoff, g.Stint.Probes+1))
	return pace{Wake: again, Wait: event.Waiting{Cause: event.ForPerson, Until: again, Detail: fmt.Sprintf(
		"%s used to pass, and now fails on the same files; mend what it needs (then: furrow retry), or change it or the goal to go on without. It said: %s",
		backpressure.CheckName(*g.Outage), backpressure.Gist(g.Outage.Output))}}
}

// probe finds out whether an outage is over.
func (l *Loop) probe(ctx context.Context, s state.State) error {
	err := l.remeasure(s, func(j backpressure.Judge, m *event.Measured) (err error) {
		m.Outage, err = j.Probe(ctx, m.Good, *m.Outage)
		m.Quiet, m.Probe = m.Outage != nil, true
		return err
	})
	l.probed = err == nil
	return err
}

// rejudge brings back the oldest work that was rolled back through no fault of its own, as a launch
// that has already ended. It is then judged like any other.
func (l *Loop) rejudge(s state.State) error {
	g := s.Current()
	held := g.Held[0]
	merged, conflicts, err := l.ws.Rebase(g.Good, held.Base, held.Snapshot)
	if err != nil {
		return err
	}
	applies := len(conflicts) == 0 && merged != g.Good.Snapshot // a later step may have done the same
	events := []event.Body{event.Rejudging{Step: held.Step, Applies: applies, Conflicts: few(conflicts)}}
	if applies {
		events = append(events,
			event.Launched{Launch: s.Launches + 1, Step: held.Step, Generation: g.Number, Harness: held.Harness, Again: true},
			event.LaunchEnded{Outcome: event.OK, Summary: held.Summary, Signals: held.Signals},
			event.Parked{Base: g.Good.Snapshot, Snapshot: merged})
	}
	return l.Journal.Append(events...)
}

// reinstall runs the setup on the files as they are, after their manifests have changed.
func (l *Loop) reinstall(ctx context.Context, s state.State) error {
	events := []event.Body{event.Reinstalled{}}
	if l.Config.Loop.Setup == "" { // it has been taken out since
		return l.Journal.Append(events...)
	}
	work, err := l.ws.Capture(s.Current().Good, "before the setup")
	if err != nil {
		return err
	}
	err = l.measure(work, nil, func(j backpressure.Judge, _ *event.Measured) error {
		ran, err := j.Run(ctx, backpressure.SetupCheck(l.Config))
		if err == nil && !ran.OK() {
			events = append(events, event.Notice{Warning: true, Text: "the setup failed, so what is installed may not match the files: " + backpressure.Gist(ran.Output)})
		}
		return err
	})
	if err != nil {
		return err
	}
	return l.Journal.Append(events...)
}

// controlEdits is the control for edits by the person after which a gate is red. If that gate fails on
// the files from before the edits too, it is in an outage, and stays binding.
func (l *Loop) controlEdits(ctx context.Context, before event.Good, m *event.Measured) error {
	i := slices.IndexFunc(m.Good.Gates, func(now event.GateResult) bool {
		return !now.Passed && slices.ContainsFunc(before.Gates, func(was event.GateResult) bool { return was.Passed && was.Name == now.Name && was.Run == now.Run })
	})
	if i < 0 || m.Outage != nil {
		return nil
	}
	work, err := l.ws.Capture(before, "the person's edits")
	if err != nil {
		return err
	}
	err = l.checking(&bench{good: before, work: work}, func(j backpressure.Judge) (err error) {
		j.Config.Loop.Setup = "" // it would install for files that are out of date
		m.Outage, err = j.Probe(ctx, before, event.Outage{Gate: m.Good.Gates[i].Name})
		return err
	})
	if m.Outage != nil {
		m.Good.Gates = backpressure.Merge(m.Good.Gates, before.Gates)
	}
	return err
}

package state

import (
	"maps"
	"slices"
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

// These keep the state from growing with the run.
const (
	mostHeld      = 6
	mostHeldAgain = 2
	mostFlaky     = 50
	mostEdited    = 500
)

// applyCheck folds what follows from the checks, outside a step's verdict.
func (s *State) applyCheck(e event.Event) {
	switch b := e.Body.(type) {
	case event.Reinstalled:
		s.edit(e.Generation).Reinstall = false
	case event.Rechecking:
		g := s.edit(e.Generation)
		if held, _ := find(g.Held, func(h Held) bool { return h.Step == b.Step }); b.Applies && held.Run == s.Run.Number {
			s.Run.Verdicts.RolledBack-- // it is about to get another verdict
		}
		g.Held = without(g.Held, func(h Held) bool { return h.Step == b.Step })
	case event.Verified:
		s.edit(e.Generation).verified(b)
	case event.WentBack:
		g := s.edit(e.Generation)
		g.Parked, g.Unsettled, g.Reinstall = nil, b.Good.Snapshot, g.Reinstall || b.Reinstall
		g.Good, g.Left, g.Holdout, g.WentBack = b.Good, b.Good.Snapshot, &b.Holdout, &b
	}
}

func (g *Generation) verified(b event.Verified) {
	g.Verified, g.ThisRun.Verified, g.Reinstall = b, true, g.Reinstall || b.Reinstall
	if b.Refused {
		last := *g.ThisRun.Last
		last.Claim, last.Refusal, last.Failure = event.Refused, b.Problem, b.Output
		g.ThisRun.Last = &last
		g.ThisRun.Unclean++
	}
}

func (g *Generation) countStep(at time.Time) {
	g.Steps, g.LastStep = g.Steps+1, at
	if g.ThisRun.Steps++; g.Outage != nil {
		g.ThisRun.Mending++
	}
}

func (g *Generation) noteChecks(outage *event.Outage, flaky []string) {
	if last := g.ThisRun.Last; g.Outage != nil && outage == nil && last != nil && last.Stop {
		calmer := *last // it gave up on the outage, which is over
		calmer.Stop = false
		g.ThisRun.Last = &calmer
	}
	if g.Outage = outage; outage == nil {
		g.ThisRun.Mending, g.ThisRun.Probes = 0, 0
	}
	for _, test := range flaky {
		if !slices.Contains(g.Flaky, test) {
			g.Flaky = with(g.Flaky, test, mostFlaky)
		}
	}
}

// hold keeps work that the checks could not judge. It does so only a few times running for the same
// work, which may itself be what brings the outage about.
func (g *Generation) hold(launch Launch, b event.Decided, run int) {
	if launch.Again {
		if g.ThisRun.HeldAgain++; !b.Blameless || g.ThisRun.HeldAgain > mostHeldAgain {
			g.ThisRun.HeldAgain = 0
			return
		}
	}
	if !b.Blameless {
		return
	}
	held := Held{Step: b.Step, Run: run, Base: g.Good.Snapshot, Snapshot: b.Snapshot, Harness: launch.Harness, Summary: launch.Ended.Summary}
	if signals := launch.Ended.Signals; signals.Done && len(signals.Asks) == 0 {
		held.Signals = event.Signals{Done: true, Why: signals.Why}
	}
	g.Held = with(g.Held, held, mostHeld)
	slices.SortFunc(g.Held, func(a, b Held) int { return a.Step - b.Step })
}

func (t *ThisRun) noteEdits(b event.Measured) {
	if len(b.Edited) == 0 || t.Start == "" || len(t.Edited) >= mostEdited {
		return
	}
	edited := map[string]string{}
	maps.Copy(edited, t.Edited)
	for _, path := range b.Edited {
		edited[path] = b.Good.Snapshot
	}
	t.Edited = edited
}

// Records lists the records of red gates that the state still names.
func (s State) Records() (names []string) {
	for _, g := range s.Generations {
		names = append(names, g.Records()...)
		for _, gate := range g.First.Red() {
			names = append(names, gate.Record)
		}
	}
	return names
}

// Records lists the records of the failures that the generation's next step is told of.
func (g Generation) Records() (names []string) {
	for _, gate := range g.Good.Red() {
		names = append(names, gate.Record)
	}
	if g.Outage != nil {
		names = append(names, g.Outage.Record)
	}
	if g.ThisRun.Last != nil {
		names = append(names, g.ThisRun.Last.Record)
	}
	return names
}

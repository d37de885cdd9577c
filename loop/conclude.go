package loop

import (
	"context"
	"slices"

	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// conclude makes a step of the launch that has ended: save its work, judge it, record the verdict.
// The rollback or commit that the verdict calls for is settle's, after the record.
func (g *generation) conclude(ctx context.Context, s state.Lane, moves gitrepo.Moves) error {
	if s.Launch.Ended == nil {
		return g.ledger.Append(Unseen(*s.Launch))
	}
	if s.Launch.Rank != nil {
		return g.reviewer.concludeComparison(s)
	}
	if s.Launch.Review {
		return g.reviewer.conclude(s)
	}
	if err := g.refs.retrieveHead(s, moves); err != nil {
		return err
	}
	s = g.ledger.Lane()
	gen := s.Generation
	if err := g.planner.reopen(s); err != nil {
		return err
	}
	work, isStep, err := g.keeper.saveWork(s)
	if err != nil {
		return err
	}
	if !isStep {
		return g.keeper.setAside(s, work)
	}
	h, err := g.checker.hear(ctx, s, work)
	if err != nil {
		return err
	}
	decided := decision(s, h)
	g.probed = true
	if wait := s.Launch.Ended.Signals.Wait; !s.Launch.Again {
		decided.Excused = decided.Excused || wait != nil && decided.Verdict != event.Pending && len(h.work.Substantial) == 0
		decided.Rest = restAfter(wait, s.ThisRun.IdleRests, g.Config.Loop.Pause.Std(), g.Now())
	}
	warnings, err := g.keeper.nextGood(s, h.work, &decided)
	if err != nil {
		return err
	}
	if err := g.planner.outlive(s, h, &decided); err != nil {
		return err
	}
	if decided.Finding, err = g.circles.suspect(s, decided, h.made); err != nil {
		return err
	}
	if err := g.ws.Steady(); err != nil {
		return err
	}
	if decided.Verdict == event.Kept && !g.ws.Intact(h.work) {
		return errInterrupted // the commit may hold an edit of the person's that no check has seen
	}
	return g.ledger.Update(func(now state.Lane) []event.Body { // a sibling may have asked meanwhile, and taken an ID
		replies := g.asker.fileAsks(now, gen, &decided)
		return slices.Concat([]event.Body{decided}, replies, warnings)
	})
}

// Unseen closes a launch whose end furrow did not live to record.
func Unseen(launch state.Launch) event.LaunchEnded {
	return event.LaunchEnded{Outcome: event.Killed, Reason: "furrow was killed while it ran", Usage: launch.Usage, Payer: launch.Payer, Unseen: true}
}

func decision(s state.Lane, h hearing) event.Decided {
	g, signals, r, paths := s.Generation, s.Launch.Ended.Signals, h.ruling, snapshot.Paths(h.work.Changes)
	good := g.Good
	good.Gates, good.Score = r.Gates, r.Score
	j := event.Decided{
		Step: s.Launch.Step, Generation: g.Number, Verdict: r.Verdict,
		Reason: r.Reason, Failure: r.Failure, Exploring: r.Exploring, Progress: r.Progress,
		Flaky: few(r.Flaky), Outage: r.Outage, Blameless: r.Blameless,
		Excused: r.Blameless || r.Verdict != event.Kept && (g.Outage != nil || r.Outage != nil),
		Before:  g.Left, Snapshot: h.work.Snapshot, Tree: snapshot.Fingerprint(g.Good.Tree, h.work.Substantial),
		Paths: few(paths), Changed: len(paths), Tests: pathsOf(h.facts.Weakened),
		Score: r.Reading, Noise: r.Noise, Good: good, Reinstall: h.reinstall,
		Claim: r.Claim, Refusal: r.Refusal, Stop: signals.Stop, Why: signals.Why,
	}
	if r.Broke != nil {
		j.Broke, j.Record = r.Broke.Name, r.Broke.Record
	}
	return j
}

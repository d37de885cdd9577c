package state

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

func (s *State) applyStep(e event.Event) {
	switch b := e.Body.(type) {
	case event.Measured:
		s.measured(b, e.At)
	case event.Checking:
		s.edit(e.Generation).editLaunch().Work = b.Snapshot
	case event.SetAside:
		s.setAside(s.edit(e.Generation), b, e.At)
	case event.Decided:
		s.decided(b, e.At)
	case event.Abandoned:
		g := s.edit(e.Generation)
		s.settlePending(*g, event.RolledBackLater)
		g.Good, g.Left, g.Unsettled = b.Good, b.Good.Snapshot, b.Snapshot
		g.Repairs, g.Explored, g.Unchecked, g.Reinstall = 0, 0, false, g.Reinstall || b.Reinstall
	case event.Parked:
		s.edit(e.Generation).Parked = &b
	case event.Settled:
		g := s.edit(e.Generation)
		g.Unsettled, g.Parked = "", nil
	case event.Reviewed:
		g := s.edit(e.Generation)
		g.ThisRun.Finding, g.ThisRun.Reviewed, g.ThisRun.Doubted = b.Finding, g.ThisRun.Steps, b.Finding.Kind != ""
	}
}

func (s *State) measured(b event.Measured, at time.Time) {
	g := s.edit(b.Generation)
	if g.Handed = (event.Good{}); g.Good.Snapshot != b.Good.Snapshot {
		g.Holdout = nil
	}
	if g.Steps == 0 {
		g.Start, g.First = cmp.Or(g.Start, b.Good.Snapshot), b.Good
	}
	if !g.Pending() {
		g.Left = b.Good.Snapshot
	}
	if b.Left != "" && g.Unchecked {
		g.Aside = b.Left
	} else if b.Left != "" {
		g.Left = b.Left
	}
	g.Good, g.Noise, g.ScoreProblem, g.Checks, g.Detailed = b.Good, b.Noise, b.ScoreProblem, b.Checks, b.Detailed
	g.Imported = false
	g.noteChecks(b.Outage, b.Flaky)
	g.ThisRun.noteEdits(b)
	if b.Probe && b.Outage != nil {
		g.ThisRun.Probes++
	}
	g.Origin, g.ThisRun.Began = cmp.Or(b.Origin, g.Origin), cmp.Or(g.ThisRun.Began, at)
	g.Hooks, g.ThisRun.Start = cmp.Or(g.Hooks, b.Hooks), cmp.Or(g.ThisRun.Start, b.Good.Snapshot)
}

func (s *State) setAside(g *Generation, b event.SetAside, at time.Time) {
	launch := g.Launch
	if launch != nil && launch.Review {
		s.noteReviewer(g, *launch, at)
	}
	if g.Launch = nil; launch == nil || launch.Judge { // it has none if its generation was dropped
		return
	}
	g.Unchecked, g.Aside, g.CutOff = b.Changed, cmp.Or(b.Snapshot, launch.Work), cmp.Or(b.Why, string(launch.Ended.Outcome))
	s.block(*launch, at)
}

func (s *State) decided(b event.Decided, at time.Time) {
	g := s.edit(b.Generation)
	launch, ended := *g.Launch, g.Launch.Ended
	if !launch.Again {
		s.countFailure(launch, b, at)
		s.Run.credit(launch.Harness, b.Step)
		s.Steps, s.Run.Launched = max(s.Steps, b.Step), true
		s.Run.Steps++
	}
	s.settlePending(*g, b.Verdict.FateOfPending())
	s.remember(Step{
		Number: b.Step, Generation: b.Generation, Verdict: b.Verdict, Score: b.Score,
		Reason: text.Line(strings.Trim(b.Reason+"; "+ended.Reason, "; "), 300), Summary: text.Line(ended.Summary, 240),
	})
	g.Launch = nil
	s.addAsks(b)

	if !launch.Again {
		g.countStep(at)
		g.LastNumber, g.ThisRun.Claimed = b.Step, 0
	}
	g.countVerdict(launch, b.Verdict)
	g.ThisRun.noteRest(b)
	g.hold(launch, b, s.Run.Number)
	g.noteChecks(b.Outage, b.Flaky)
	g.Reinstall = g.Reinstall || b.Reinstall
	g.Good, g.Noise, g.Left, g.Unchecked, g.CutOff = b.Good, b.Noise, b.Good.Snapshot, false, ""
	g.ThisRun.record(b, s.Run.Better != "" && b.Counts(*ended))
	if b.Settle {
		g.Unsettled = b.Snapshot
	}
	switch b.Verdict {
	case event.Pending:
		s.Run.Verdicts.Pending++
		g.Left = b.Snapshot
		if b.Exploring {
			g.Explored++
		} else {
			g.Repairs++
		}
		return
	case event.Kept:
		s.Run.Verdicts.Kept++
		g.Kept++
		g.CutShort = ended.Outcome != event.OK
		g.Holdout, g.WentBack, g.ScoreProblem, g.Tests = nil, nil, "", b.Tests
	case event.Idle:
		s.Run.Verdicts.Idle++
	default:
		s.Run.Verdicts.RolledBack++
	}
	g.Repairs, g.Explored = 0, 0
}

// settlePending notes what has become of a generation's pending steps.
func (s *State) settlePending(g Generation, fate event.PendingFate) {
	if !g.Pending() {
		return
	}
	s.Recent = slices.Clone(s.Recent)
	for i, step := range s.Recent {
		if step.Generation == g.Number && step.Verdict == event.Pending && step.Fate == "" {
			s.Recent[i].Fate = fate
		}
	}
}

func (t *ThisRun) record(b event.Decided, scored bool) {
	t.Last, t.Finding, t.Verified = &b, b.Finding, false
	t.TestsQueried = t.TestsQueried || b.Claim == event.Contested
	t.Doubted = t.Doubted && !b.Progress
	if b.Verdict == event.Kept {
		t.Kept++
	}
	if b.Progress {
		t.SinceBest = 0
	} else if scored {
		t.SinceBest++
	}
}

func (t *ThisRun) noteRest(b event.Decided) {
	if t.Rest, t.IdleRests = b.Rest, t.IdleRests+1; b.Rest == nil || !b.Excused {
		t.IdleRests = 0
	}
}

package state

import (
	"fmt"
	"slices"
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

// These keep the state from growing with the run.
const (
	mostSpans       = 100
	mostDeferred    = 20
	mostNotReviewed = 20
)

// Work is what a generation has done towards one item or, if Item has no ID, towards the goal.
type Work struct {
	Item      event.Item
	FirstStep int      // the number that the next step had when it was last taken up
	Spans     []Span   // its changes to the last good state, oldest first; the person's lie between them
	LastKept  Span     // those of its last kept step
	Green     []string // the gates that passed when it was begun
	Failing   int      // and how many tests failed
	Asks      []string // that it was deferred for

	Findings  string // of a rejection that no acceptance has followed
	Rejection Rejections
}

// A Span leads from one snapshot to another.
type Span struct{ From, To string }

// Rejections counts the reviewer's rejections of some work in this run.
type Rejections struct {
	Claims, Running int
	// Of the last claim that was rejected: the files, and what the agent said with it.
	Tree uint64
	Why  string
}

// Plan is how a generation's plan stands in this run. File is "" until it has been read.
type Plan struct {
	event.PlanRead
	Stale          bool // the item is to be chosen again
	GivenUp        []event.ItemEnded
	BlockedRunning int
	First, Added   int // how many items it had when the run first read it, and how many steps have added
}

// Complete reports whether every item is done.
func (p Plan) Complete() bool { return p.Problem == "" && p.Items > 0 && p.Done == p.Items }

// Reviewing is how far the review of the last step has got.
type Reviewing struct {
	Tried    bool   // once, with no verdict
	Over     bool   // nothing more is to be asked about that step
	Stumbles int    // launches that met a passing failure
	Remarks  string // that came with an acceptance
}

// A Revision is a change of furrow's own that the branch still lacks.
type Revision struct {
	Span
	Message string
}

// applyPlan folds the plan and the reviews. It goes before applyStep, since it needs the last good state
// as it was before a step.
func (s *State) applyPlan(e event.Event) {
	switch b := e.Body.(type) {
	case event.Decided:
		s.edit(b.Generation).noteStep(b)
	case event.PlanRead:
		s.edit(e.Generation).planRead(b, s.lowestNextStep(e.Generation))
	case event.PlanCopied:
		s.edit(e.Generation).PlanCopy = b.In
	case event.ItemEnded:
		s.endItem(s.edit(e.Generation), b)
	case event.Revised:
		s.edit(e.Generation).revised(b)
	case event.RevisionCommitted:
		g := s.edit(e.Generation)
		g.Good.Git, g.Unsettled, g.Revision = b.Git, g.Good.Snapshot, nil
	case event.Review:
		s.edit(e.Generation).reviewed(b)
	}
}

func (g *Generation) noteStep(b event.Decided) {
	g.ThisRun.Reviewing = Reviewing{}
	g.ThisRun.Plan.Added += b.Added
	w, span := &g.Work, Span{g.Good.Snapshot, b.Good.Snapshot}
	if last := len(w.Spans) - 1; last >= 0 && w.Spans[last].To == span.From {
		w.Spans = append(w.Spans[:last:last], Span{w.Spans[last].From, span.To})
	} else if b.Verdict == event.Kept {
		w.Spans = with(w.Spans, span, mostSpans)
	}
	if b.Verdict == event.Kept {
		w.LastKept = span
	}
}

func (g *Generation) planRead(b event.PlanRead, nextStep int) {
	p := &g.ThisRun.Plan
	if p.PlanRead, p.Stale = b, false; b.Problem != "" {
		return
	}
	if p.First == 0 {
		p.First = b.Items
	}
	rename := func(item *event.Item) {
		if renamed, ok := b.Renamed[item.ID]; ok {
			*item = renamed
		}
	}
	p.GivenUp, g.Deferred = slices.Clone(p.GivenUp), slices.Clone(g.Deferred)
	for i := range p.GivenUp {
		rename(&p.GivenUp[i].Item)
	}
	for i := range g.Deferred {
		rename(&g.Deferred[i].Item)
	}
	if rename(&g.Work.Item); g.Work.Item.ID != b.Current.ID {
		g.takeUp(b.Current, nextStep)
	}
	g.Work.Item, g.PlanIn = b.Current, b.In
}

// takeUp turns to other work. What the last step claimed, gave up on or was suspected of is not about that.
func (g *Generation) takeUp(item event.Item, nextStep int) {
	isItem := func(w Work) bool { return w.Item.ID == item.ID }
	work, begun := find(g.Deferred, isItem)
	if !begun {
		work.Failing = g.Good.Failing()
		for _, gate := range g.Good.Gates {
			if gate.Passed {
				work.Green = append(work.Green, gate.Name)
			}
		}
	}
	work.Item, work.FirstStep = item, nextStep
	g.Work, g.Deferred = work, without(g.Deferred, isItem)

	t := &g.ThisRun
	t.Finding, t.Doubted, t.Reviewed, t.SinceBest, t.Reviewing.Over = event.Finding{}, false, t.Steps, 0, true
	if t.Last != nil {
		last := *t.Last
		last.Claim, last.Refusal, last.Stop = "", "", false
		t.Last = &last
	}
}

func (s *State) endItem(g *Generation, b event.ItemEnded) {
	p := &g.ThisRun.Plan
	switch p.Stale = true; b.Fate {
	case event.ItemDeferred:
		for _, ask := range s.AsksOf(g.Number).Holding() {
			s.editAsk(ask.ID).Deferred, g.Work.Asks = true, append(slices.Clone(g.Work.Asks), ask.ID)
		}
		g.Deferred, g.Work.Asks = with(g.Deferred, g.Work, mostDeferred), nil
	case event.ItemBlocked:
		p.GivenUp = append(slices.Clone(p.GivenUp), b)
		p.BlockedRunning++
	case event.ItemDone:
		p.BlockedRunning = 0
	}
	for _, id := range g.Work.Asks {
		s.editAsk(id).Deferred = false // its reply has served its turn
	}
	g.takeUp(event.Item{}, s.lowestNextStep(g.Number))
}

func (g *Generation) revised(b event.Revised) {
	span := Span{g.Good.Snapshot, b.Good.Snapshot}
	g.Parked = &event.Parked{Base: span.From, Snapshot: span.To}
	if b.Good.Git != nil {
		g.Revision = &Revision{span, b.Message}
	}
	g.Good, g.Left, g.Reinstall = b.Good, b.Good.Snapshot, g.Reinstall || b.Reinstall
	if b.Remeasure {
		g.Checks, g.Holdout = "", nil
	}
}

func (g *Generation) reviewed(b event.Review) {
	t, w := &g.ThisRun, &g.Work
	t.Reviewing.Tried, t.Reviewing.Over = true, b.Opinion != event.NoVerdict
	switch b.Opinion {
	case event.Accept:
		if w.Findings, w.Rejection.Running, t.Reviewing.Remarks = "", 0, b.Findings; b.OfClaim {
			w.Rejection = Rejections{}
		}
		g.NotReviewed = without(g.NotReviewed, func(r event.Review) bool { return b.OfClaim && r.Item.ID == b.Item.ID })
	case event.NotReviewed:
		g.NotReviewed = with(g.NotReviewed, b, mostNotReviewed)
	case event.Reject:
		w.Findings = b.Findings
		w.Rejection.Running++
	}
	if b.Opinion == event.Reject && b.OfClaim && t.Last != nil {
		last := *t.Last
		last.Claim, last.Refusal = event.Refused, RejectedClaim
		t.Last, w.Rejection.Tree, w.Rejection.Why = &last, g.Good.Tree, last.Why
		w.Rejection.Claims++
	}
}

// mostStumbles is how often an overloaded reviewer is backed off from, which takes a minute in all.
const mostStumbles = 6

// WaitsOut reports whether a launch of the reviewer that ends so is waited out, and is not a try with no verdict.
func (r Reviewing) WaitsOut(outcome event.Outcome) bool {
	return outcome == event.RateLimited || outcome == event.Transient && r.Stumbles < mostStumbles
}

func (s *State) noteReviewer(g *Generation, launch Launch, at time.Time) {
	if launch.Ended == nil || !g.ThisRun.Reviewing.WaitsOut(launch.Ended.Outcome) {
		if block, _ := s.Block(launch.Harness); !block.overlaps(launch) {
			s.unblock(launch.Harness)
		}
		return
	}
	if launch.Ended.Outcome == event.Transient {
		g.ThisRun.Reviewing.Stumbles++
	}
	launch.Step = 0 // it hands nothing over to a step
	s.block(launch, at)
}

// RejectedClaim is the refusal of a claim of done that the reviewer has rejected.
const RejectedClaim = "the reviewer rejected it"

// carryWorkOn is for a generation that a new run turns to. Unfinished work goes on, with a clean record.
func (g *Generation) carryWorkOn(sameGoal bool) {
	if !sameGoal {
		g.NotReviewed, g.PlanIn = nil, ""
	}
	if !sameGoal || g.Ended == event.Done {
		g.Work, g.Deferred = Work{}, nil
	}
	g.Work.Rejection, g.Deferred = Rejections{}, slices.Clone(g.Deferred)
	for i := range g.Deferred {
		g.Deferred[i].Rejection = Rejections{}
	}
}

// forgetSnapshots is for a generation whose store is lost. What its items did can no longer be taken out.
func (g *Generation) forgetSnapshots() {
	g.Work.Spans, g.Work.LastKept, g.Deferred, g.PlanIn, g.PlanCopy = nil, Span{}, nil, "", ""
}

// Holding lists the open asks that the run does not go on without.
func (asks Asks) Holding() []Ask { return without(asks.Open(), func(a Ask) bool { return a.Deferred }) }

// Asking reports whether the generation can do nothing until the person replies.
func (l Lane) Asking() bool {
	return len(l.Asks.Holding()) > 0 || len(l.Asks.Open()) > 0 && l.Work.Item.ID == "" && l.ThisRun.Plan.Waiting > 0
}

// Waits reports whether some work was deferred for an ask that is still open.
func (asks Asks) Waits(w Work) bool {
	return slices.ContainsFunc(asks.Open(), func(a Ask) bool { return slices.Contains(w.Asks, a.ID) })
}

// Tally is a plan's progress, as in "2 of 6".
func (p Plan) Tally() string { return fmt.Sprintf("%d of %d", p.Done, p.Items) }

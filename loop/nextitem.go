package loop

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// This file is the part of Next that is about plans and reviews.

const (
	mostRejections = 3
	// mostBlockedRunning ends a run whose trouble is not with any one item. A long plan would otherwise pay
	// for a collapse on each.
	mostBlockedRunning = 5
	mostWaiting        = 5 // items deferred at one time
)

func planDue(s state.Lane, c configs.Config, seen Seen) bool {
	plan := s.ThisRun.Plan
	return c.Loop.Plan != "" && (plan.File == "" || plan.Stale || seen.PlanChanged)
}

// verifyDue leaves out the claims on all items but the last, whose result is not what the person will get.
func verifyDue(g state.Generation) bool {
	return claimAccepted(g) && !g.ThisRun.Verified && g.ThisRun.Plan.Items-g.ThisRun.Plan.Done <= 1
}

// reviewDue reports whether the reviewer has yet to have its say on the last step.
func reviewDue(g state.Generation, c configs.Config) bool {
	t := g.ThisRun
	if _, set := c.Reviewer(); !set || t.Last == nil || t.Reviewing.Over || t.Plan.Problem != "" {
		return false
	}
	return claimAccepted(g) || c.Review.EveryStep() && t.Last.Verdict == event.Kept && !t.Last.Stop
}

// rejectedTooOften says so if the reviewer and the agent are not going to agree.
func rejectedTooOften(w state.Work) string {
	if max(w.Rejection.Claims, w.Rejection.Running) < mostRejections {
		return ""
	}
	return fmt.Sprintf("the reviewer rejected it %d times: %s", mostRejections, text.Line(w.Findings, 300))
}

// mustAwait reports whether the run is to wait for a reply, or to close an ask whose time has run out.
func mustAwait(s state.Lane, now time.Time) bool {
	overdue := func(a state.Ask) bool { return !a.Deadline.IsZero() && !now.Before(a.Deadline) }
	return s.Asking() || slices.ContainsFunc(s.Asks.Open(), overdue)
}

// deferDue reports whether the item under way is to wait for its replies while others go on. An action
// cannot: it is approved for the files as they are.
func deferDue(s state.Lane, c configs.Config) bool {
	plan, asks := s.ThisRun.Plan, s.Asks.Holding()
	return c.Ask.Defer && s.Work.Item.ID != "" && plan.Problem == "" && plan.Others > 0 && plan.Waiting < mostWaiting && !s.Unchecked &&
		len(asks) > 0 && !slices.ContainsFunc(asks, func(a state.Ask) bool { return a.Kind == event.Action })
}

func ending(s state.Lane, fate event.Fate, why string) event.ItemEnded {
	ended := event.ItemEnded{Item: s.Work.Item, Fate: fate, Why: why}
	if last := s.ThisRun.Last; last != nil {
		ended.Step = last.Step
	}
	return ended
}

// endOfItem returns how the item under way ends, if it does. What would end a generation with no plan ends
// only the item.
func endOfItem(s state.Lane, c configs.Config) event.ItemEnded {
	t := s.ThisRun
	switch {
	case s.Work.Item.ID == "" || t.Last == nil || t.Plan.Problem != "" || s.Unchecked:
	case claimAccepted(s.Generation):
		if !reviewDue(s.Generation, c) {
			return ending(s, event.ItemDone, "")
		}
	case t.Last.Stop && s.Outage == nil:
		return ending(s, event.ItemBlocked, "the agent gave up: "+cmp.Or(text.Line(t.Last.Why, 300), "it did not say why"))
	case rejectedTooOften(s.Work) != "":
		return ending(s, event.ItemBlocked, rejectedTooOften(s.Work))
	case t.Finding.Collapsed && !judgeDue(t, c):
		return ending(s, event.ItemBlocked, "it went round in circles: "+text.Line(t.Finding.Evidence, 300))
	}
	return event.ItemEnded{}
}

// endOfPlan returns how the plan ends the generation, if it does. goalLeft is true if the plan has no more to
// say: there is none, or every item is ticked and the checks have yet to agree.
func endOfPlan(s state.Lane, c configs.Config) (end End, goalLeft bool) {
	plan := s.ThisRun.Plan
	blocked := func(why string) (End, bool) {
		return End{event.Blocked, fmt.Sprintf("%s items done, %d blocked%s", plan.Tally(), plan.Blocked, why)}, false
	}
	switch {
	case c.Loop.Plan == "":
		return End{}, true
	case plan.Complete() && len(s.Work.Spans) == 0 && !s.HoldsWork() && meetsChecks(s.Generation, c):
		return End{event.Done, "the plan is done: " + plan.Tally()}, false
	case plan.Problem != "" || plan.Complete():
		return End{}, plan.Complete()
	case s.Work.Item.ID == "" && plan.Waiting == 0 && plan.Done+plan.Blocked < plan.Items:
		return blocked("; the rest depend on those")
	case s.Work.Item.ID == "" && plan.Waiting == 0:
		return blocked("")
	case plan.BlockedRunning >= mostBlockedRunning:
		return blocked(fmt.Sprintf("; the last %d running, so the rest were not tried", mostBlockedRunning))
	}
	return End{}, false
}

// meetsChecks reports whether the last good state is known to pass every gate, and to reach any target.
func meetsChecks(g state.Generation, c configs.Config) bool {
	target, score := c.Score.Target, g.Good.Score
	return g.Outage == nil && len(g.Good.Red()) == 0 && len(g.Good.Gates) >= len(c.Gates) &&
		(target == nil || score != nil && c.Score.Better.Gain(score.Mean, *target) >= 0)
}

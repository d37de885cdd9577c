package metaloop

import (
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop"
	"github.com/furrow/furrow/loop/prompt"
)

// allot decides what the current generation may do in its next turn. If that allows no step, the pace
// says what to wait for.
func allot(s state.State, c configs.Config, candidates []roster.Candidate, now time.Time) (loop.Permit, roster.Pace) {
	permit := loop.Permit{
		Generation: s.Run.Generation, Step: s.Steps + 1, Launch: s.Launches + 1, Item: s.Current().Work.Item,
		Allowance: allowance(s, c, now), Briefing: brief(s, now), Closing: endOfRun(s, now),
	}
	pace := roster.NextPace(s, c.Quota, candidates, now)
	if pace.Wake.IsZero() && !pace.Over && backpressure.Spent(s) == "" && backpressure.OutOfTime(s, now) == "" {
		permit.Harness, permit.MayStep = candidates[pace.Agent].Label, !quotaDue(s, c.Quota, candidates[0].Label)
	}
	return permit, pace
}

func allowance(s state.State, c configs.Config, now time.Time) loop.Allowance {
	a := loop.Allowance{
		Billed: backpressure.Remaining(s, event.APIKey), Subscribed: backpressure.Remaining(s, event.Subscription),
		TimeBudget: s.Run.Budget.Time.Std(), CutOffWhy: "the time budget was used up",
	}
	if a.TimeBudget > 0 {
		a.TimeUp = now.Add(a.TimeBudget - s.Elapsed(now))
	}
	a.Until = clock.Earliest(a.TimeUp, s.Run.Deadline)
	a.CutOff = a.Until
	if end := roster.Cutoff(s.Run.Deadline, c.Quota.Leftover); !s.Run.Deadline.IsZero() && end.Before(a.CutOff) {
		a.CutOff, a.CutOffWhy = end, "the week's quota was about to reset"
	}
	return a
}

var weekIsOver = loop.End{Reason: event.Budget, Detail: "nothing more of this week's quota can be used before it resets"}

// endOfRun returns why the run is to close, or the zero End.
func endOfRun(s state.State, now time.Time) loop.End {
	if s.Run.Stop != nil && !s.Run.Stop.Generation {
		return loop.End{Reason: event.Stopped}
	}
	if why := backpressure.OutOfTime(s, now); why != "" {
		return loop.End{Reason: event.Budget, Detail: why}
	}
	if !s.Run.Deadline.IsZero() && !now.Before(s.Run.Deadline) {
		return weekIsOver
	}
	// An action needs no budget, so the last step's request is still put to the person.
	requested := slices.ContainsFunc(s.Asks.Open(), func(a state.Ask) bool { return a.Kind == event.Action })
	if why := backpressure.Spent(s); why != "" && !requested {
		return loop.End{Reason: event.Budget, Detail: why}
	}
	return loop.End{}
}

// brief gathers what a generation is told of the rest of the run. Of other generations that is only
// their approaches: never their work, nor a held-out score.
func brief(s state.State, now time.Time) prompt.Briefing {
	b := prompt.Briefing{Budget: budgetLeft(s, now)}
	for _, block := range s.Blocks {
		if block.Step == s.Steps+1 && block.Generation == s.Run.Generation && block.LastWords != "" {
			b.Handovers = append(b.Handovers, block)
		}
	}
	for _, g := range s.Generations {
		if g.GoalDigest == s.Run.GoalDigest && g.Number != s.Run.Generation {
			b.Earlier = append(b.Earlier, prompt.Approach{Number: g.Number, Tried: g.Tried, Sketch: g.Sketch, Repeats: g.Repeats != 0})
		}
	}
	return b
}

// budgetLeft says what remains of each of a run's budgets.
func budgetLeft(s state.State, now time.Time) string {
	var parts []string
	budget, left := s.Run.Budget, backpressure.Remaining(s, s.Run.Payer)
	if budget.Steps > 0 {
		parts = append(parts, text.Count(budget.Steps-s.Run.Steps, "step")+" (this one included)")
	}
	if budget.Time > 0 {
		parts = append(parts, text.Span(max(time.Second, budget.Time.Std()-s.Elapsed(now)).Round(time.Second)))
	}
	if left.Cost > 0 && (s.Run.Payer == event.APIKey || s.Used().Cost > 0) { // otherwise nothing may ever be counted
		parts = append(parts, text.Dollars(left.Cost))
	}
	if left.Tokens > 0 {
		parts = append(parts, text.Tokens(left.Tokens)+" tokens")
	}
	return strings.Join(parts, ", ")
}

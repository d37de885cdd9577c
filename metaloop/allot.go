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

// A lane is what the coordinator knows of an active generation, and the journal does not.
type lane struct {
	turn      *grant   // nil between turns
	wantsStep bool     // its last turn found a step due, and nothing in the way
	wasReady  bool     // for a step, at some time
	closed    loop.End // why it takes no more turns, though it has not ended
}

// lanes are by generation.
type lanes map[int]lane

// A grant is a permit, and what to wait for if that allows no step, or no review.
type grant struct {
	loop.Permit
	pace, reviewPace roster.Pace
	at               time.Time
}

// allot decides which generations take a turn now, and what each may do in it.
//
// Side by side, a generation gets a step only once it has asked for one. Otherwise a turn that waits for the
// person would sit on a step's number, and on its share of the budget.
func allot(s state.State, c configs.Config, lanes lanes, candidates []roster.Candidate, now time.Time) (grants []grant) {
	numbers, steps := promised(s, lanes)
	active := s.Active()
	// A step that was begun and cut off goes first: its work is in the workspace, unchecked.
	begun := func(g state.Generation) int { return min(g.ThisRun.Claimed, 1) }
	slices.SortStableFunc(active, func(a, b state.Generation) int { return begun(b) - begun(a) })
	for _, g := range active {
		lane := lanes[g.Number]
		if lane.closed.Reason != "" || lane.turn != nil && (lane.turn.MayStep || begun(g) == 0 || g.Stepping()) {
			continue
		}
		next := grantTo(s, g.Number, c, candidates, now)
		homeless := g.Wait != nil && g.Place.Worker != "" && !g.Place.Held // its siblings may have all the places
		resumes := begun(g) > 0 && !g.Stepping() && next.MayStep && !homeless
		next.Step, next.MayStep = s.NextStep(g.Number, numbers...), next.MayStep && (lane.wantsStep || !s.Run.SideBySide)
		switch limit := s.Budget().Steps; {
		case lane.turn != nil: // it is on its way to asking
			next.MayStep = false
		case next.MayStep && next.Closing.Reason == "" && g.Launch == nil && limit > 0 && s.Run.Steps+steps >= limit:
			continue // its siblings have the last steps, unless one of them fails to make its own
		case next.Closing.Reason == event.Budget && g.Launch == nil && len(s.UnderWay()) > 0:
			continue // their cost is an estimate until they end, and may leave something over
		default:
			grants = append(grants, next)
		}
		if next.MayStep {
			numbers = append(numbers, next.Step)
		}
		if next.MayStep || resumes {
			steps++
		}
	}
	return grants
}

// promised returns the numbers in the permits that are out, and counts the steps that may yet come of those
// permits and of open launches.
func promised(s state.State, lanes lanes) (numbers []int, steps int) {
	for _, g := range s.Active() {
		switch turn := lanes[g.Number].turn; {
		case turn != nil && turn.MayStep && turn.Step != g.LastNumber:
			numbers, steps = append(numbers, turn.Step), steps+1
		case g.Stepping():
			steps++
		}
	}
	return numbers, steps
}

// grantTo decides what a generation could do in its next turn, if it had no siblings to share the steps with.
func grantTo(s state.State, number int, c configs.Config, candidates []roster.Candidate, now time.Time) grant {
	g, _ := s.Generation(number)
	permit := loop.Permit{
		Generation: number, Step: s.NextStep(number), Launch: s.Launches + 1, Item: g.Work.Item,
		Allowance: allowance(s, c, now), Briefing: brief(s, number, now), Closing: closing(s, number, c, now), Beside: beside(s, g, c),
	}
	own := roster.For(candidates, g.Dealt)
	pace := roster.NextPace(s, c.Quota, onWorker(own, g.Place.Worker), now)
	permit.Stuck = stuckOn(s, own, now)
	if pace.Wake.IsZero() && !pace.Over && backpressure.Spent(s) == "" && backpressure.OutOfTime(s, now) == "" {
		permit.Harness, permit.MayStep = own[pace.Harness].Label, !quotaDue(s, c.Quota, candidates[0].Label)
	}
	var reviewPace roster.Pace
	if last := candidates[len(candidates)-1]; last.Reviewer {
		permit.Review, reviewPace = allotReview(s, c, last, now)
	}
	return grant{permit, pace, reviewPace, now}
}

// closing returns why a generation is to take no more steps in this run, or the zero End.
func closing(s state.State, number int, c configs.Config, now time.Time) loop.End {
	if s.IsActive(number) && !merging(s) && endAfterAny(s, c).Reason == event.Done {
		return loop.End{Reason: event.Budget, Detail: "another generation is done"} // like a budget, it leaves this one as it is
	}
	return endOfRun(s, number, now)
}

func allowance(s state.State, c configs.Config, now time.Time) loop.Allowance {
	a := loop.Allowance{
		Billed: backpressure.Remaining(s, event.APIKey), Subscribed: backpressure.Remaining(s, event.Subscription),
		TimeBudget: s.Budget().Time.Std(), CutOffWhy: "the time budget was used up", Shares: c.Generations.Parallel,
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

// endOfRun returns why the run is to close as far as a generation is concerned, or the zero End.
func endOfRun(s state.State, generation int, now time.Time) loop.End {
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
	requested := slices.ContainsFunc(s.AsksOf(generation).Open(), func(a state.Ask) bool { return a.Kind == event.Action })
	if why := backpressure.Spent(s); why != "" && !requested {
		return loop.End{Reason: event.Budget, Detail: why}
	}
	return loop.End{}
}

// brief gathers what a generation is told of the rest of the run. Of other generations that is only
// their approaches: never their work, nor a held-out score.
func brief(s state.State, number int, now time.Time) prompt.Briefing {
	b := prompt.Briefing{Budget: budgetLeft(s, now)}
	for _, block := range s.Blocks {
		if block.Step == s.NextStep(number) && block.Generation == number && block.LastWords != "" {
			b.Handovers = append(b.Handovers, block)
		}
	}
	if merging(s) {
		for _, other := range s.Run.Merging.Of {
			g, _ := s.Generation(other)
			b.Merge = append(b.Merge, prompt.Attempt{Number: g.Number, Dir: g.Dir, Reasons: g.Ranking.Reasons})
		}
		return b
	}
	for _, g := range s.Generations {
		if g.GoalDigest == s.Run.GoalDigest && g.Number != number {
			b.Earlier = append(b.Earlier, prompt.Approach{Number: g.Number, Tried: g.Tried, Sketch: g.Sketch, Repeats: g.Repeats != 0})
		}
	}
	return b
}

// budgetLeft says what remains of each of a run's budgets.
func budgetLeft(s state.State, now time.Time) string {
	var parts []string
	budget, left := s.Budget(), backpressure.Remaining(s, s.Run.Payer)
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

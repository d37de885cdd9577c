package metaloop

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop"
)

// mostMerged is how many generations a merge is asked to read.
const mostMerged = 16

// allotComparison returns the permit for the reviewer's next comparison, if one is due and can be paid for.
func allotComparison(s state.State, c configs.Config, candidates []roster.Candidate, closing bool, now time.Time) (grant, bool) {
	if s.Run.Reviewer == "" || s.Run.InPlace || s.Run.Stop != nil {
		return grant{}, false
	}
	pair, challenger, due := s.NextPair(closing)
	if !due {
		return grant{}, false
	}
	s.Run.Merge = false // choosing what to merge from may use what is held back
	g := grantTo(s, challenger, c, candidates, now)
	a, _ := s.Generation(pair.A)
	b, _ := s.Generation(pair.B)
	g.MayStep, g.Errand = false, &loop.Errand{Compare: &pair, Snapshots: [2]string{a.Good.Snapshot, b.Good.Snapshot}}
	return g, g.Review.Affordable
}

// comparisonNow is allotComparison while the run goes on. Nothing is waited for then, and only one is under way.
func comparisonNow(s state.State, c configs.Config, lanes lanes, candidates []roster.Candidate, now time.Time) (grant, bool) {
	if lanes.onErrand() || !s.Run.SideBySide && len(s.Run.Active) > 0 {
		return grant{}, false
	}
	g, due := allotComparison(s, c, candidates, false, now)
	return g, due && g.Review.Ready && !s.IsActive(g.Generation) && lanes[g.Generation].turn == nil // its last turn may not be back yet
}

func (l lanes) onErrand() bool {
	for _, lane := range l {
		if lane.turn != nil && lane.turn.Errand != nil {
			return true
		}
	}
	return false
}

// wrapUp follows the generations' work: it scores the finalists, ranks, merges and makes the result. It returns the zero End if there
// is more work to hand out.
func (c *coordinator) wrapUp(ctx context.Context, end loop.End) (loop.End, error) {
	for {
		s := c.journal.State()
		g, due := allotComparison(s, c.Config, c.Roster.Candidates(), true, c.Now())
		final, scores := finalsDue(s, c.Config, c.Roster.Candidates(), c.Now())
		var err error
		switch {
		case end.Reason == event.Stopped || end == weekIsOver && s.Run.Queued:
			return end, nil
		case end.Reason == "":
			return end, errors.New("no generation takes a turn, yet the run is not over; this is a bug in furrow")
		case scores && !c.noFinals && ctx.Err() == nil && s.Run.Stop == nil:
			err = c.holdFinal(ctx, final)
		case due && end != weekIsOver && ctx.Err() == nil && g.Review.Ready:
			err = c.sendOn(ctx, g.Permit)
		case due && end != weekIsOver && ctx.Err() == nil:
			err = c.wait(ctx, g.Permit, g.reviewPace)
		case !mergeDue(s, end) && !resultDue(s, c.Config, c.onDisk()):
			return end, nil
		case ctx.Err() != nil || s.Run.Stop != nil:
			return loop.End{Reason: event.Stopped}, nil
		case mergeDue(s, end):
			return loop.End{}, c.journal.Append(event.MergeBegun{Of: toMerge(s, c.onDisk())})
		default:
			best, _ := s.Best()
			permit := grantTo(s, best.Number, c.Config, c.Roster.Candidates(), c.Now()).Permit
			permit.Errand, permit.Allowance.TimeUp = &loop.Errand{MakeResult: true}, time.Time{} // a book is worth joining, even late
			err = c.sendOn(ctx, permit)
		}
		if err = c.room(0).waitFor(ctx, err); err != nil {
			return loop.End{}, err
		}
	}
}

// sendOn has a generation run an errand, while no other has a turn.
func (c *coordinator) sendOn(ctx context.Context, permit loop.Permit) error {
	_, err := c.runner.Take(ctx, permit, c.ledger(permit))
	if !c.journal.State().IsActive(permit.Generation) {
		c.runner.Release(permit.Generation)
	}
	return err
}

func mergeDue(s state.State, end loop.End) bool {
	return s.Run.Merge && s.Run.Merging == nil && end != weekIsOver
}

// resultDue also holds for a best generation whose directory has been deleted: the errand builds that again.
func resultDue(s state.State, c configs.Config, dir onDisk) bool {
	best, ok := s.Best()
	made := s.Run.Made != nil && s.Run.Made.From == best.Good.Snapshot
	return ok && !made && (c.Result.File != "" || c.Result.Run != "" || !dir.exists(best.Dir))
}

// toMerge lists the generations with work of their own, the best first, if there are two or more.
func toMerge(s state.State, dir onDisk) (numbers []int) {
	for _, g := range s.InOrder() {
		if g.Kept > 0 && !g.InPlace() && dir.exists(g.Dir) && len(numbers) < mostMerged {
			numbers = append(numbers, g.Number)
		}
	}
	if len(numbers) < 2 {
		return nil
	}
	return numbers
}

func merging(s state.State) bool { return s.Run.Merging != nil && len(s.Run.Merging.Of) > 0 }

// endOfMerge is runIsOver for a run that has begun its merge.
func endOfMerge(s state.State) (loop.End, bool) {
	g := s.Current()
	if len(g.Merges) == 0 || g.Run != s.Run.Number {
		return loop.End{}, false
	}
	if best, _ := s.Best(); best.Ended == event.Done {
		return loop.End{Reason: event.Done}, true
	}
	return loop.End{Reason: event.Budget, Detail: "the merge was its last generation"}, true
}

// withMerge fits the settings to a run that ends in a merge, and so needs its other generations to come to an end.
func withMerge(c configs.Config) (configs.Config, error) {
	if !c.Result.Merge {
		return c, nil
	}
	if c.Loop.Plan != "" {
		return c, errors.New("a plan leaves nothing to merge, since its items are done once: leave out --merge or the plan")
	}
	c.Loop.OnDone = cmp.Or(c.Loop.OnDone, "next")
	if b := &c.Budget; b.Generations == 0 && b.Steps == 0 && b.Time == 0 && b.Tokens == 0 && b.Dollars() == 0 {
		b.Generations = max(c.Generations.Parallel, 2)
	}
	return c, nil
}

// mergesOnly reports whether a new run is to merge what earlier ones have made, and begin nothing else.
// onDisk is how many generation directories there are.
func mergesOnly(s state.State, opened event.RunOpened, onDisk int) (bool, error) {
	if f := opened.Flags; opened.Resumed || !f.Merge || opened.Fresh || opened.Scheduled || f.MaxGenerations != nil || f.Parallel != nil {
		return opened.Resumed && s.Run.MergeOnly, nil
	}
	worked := 0
	for _, g := range s.Generations {
		if g.GoalDigest == opened.GoalDigest && g.Kept > 0 && !g.InPlace() && !g.Removed {
			worked++
		}
	}
	if worked < 2 && onDisk-len(s.Generations) >= 2 {
		return false, errors.New("furrow did not make the generations here, and cannot merge them: give --max-generations 2 to make and merge new ones")
	}
	return worked >= 2, nil
}

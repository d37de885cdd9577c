package metaloop

import (
	"errors"
	"fmt"
	"time"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop"
)

// findReviewer adds the reviewer to the roster, if the task has one.
func (in *inputs) findReviewer(env proc.Env) (err error) {
	choice, set := in.Config.Reviewer()
	if review := in.Config.Review; !set && (review.Rubric != "" || review.EveryStep()) {
		return errors.New("[review] names no reviewer: give it a name, a command or a model, or use --review")
	}
	if !set {
		return nil
	}
	reviewer, err := harness.Open(choice, in.Config.Harness, in.Task.Dir, env)
	if err != nil && len(in.workers()) > 0 {
		return fmt.Errorf("the reviewer runs on this machine, and not on the workers: %w", err)
	} else if err != nil {
		return err
	}
	in.Roster.SetReviewer(reviewer)
	in.Rubric, err = in.Config.Review.ReadRubric(in.Task.Dir)
	return err
}

// allotReview decides whether the reviewer may be launched in the next turn. If it has to wait, the pace says
// for what. A review is no step, so the last step of a budget still gets one.
func allotReview(s state.State, c configs.Config, reviewer roster.Candidate, now time.Time) (loop.ReviewPermit, roster.Pace) {
	s.Run.Budget.Steps = 0
	if cutOff := allowance(s, c, now).CutOff; backpressure.Spent(s) != "" || !cutOff.IsZero() && !now.Before(cutOff) {
		return loop.ReviewPermit{}, roster.Pace{}
	}
	pace := roster.PaceOf(s, c.Quota, reviewer, now)
	return loop.ReviewPermit{Affordable: true, Ready: pace.Wake.IsZero()}, pace
}

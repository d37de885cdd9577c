package loop

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/collapse"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop/prompt"
)

const (
	reviewEvery = 10  // steps between opinions when nothing is suspected
	nudgeLasts  = 3   // steps that the agent has to answer the judge's doubt
	weighShare  = 1.0 // the most, in US dollars, that one opinion may cost
)

// reviewDue reports whether the judge is to be asked before the next step. A plateau is a
// measurement, on which no opinion is needed.
func reviewDue(t state.ThisRun, c configs.Config) bool {
	since := t.Steps - t.Reviewed
	switch {
	case !c.Collapse.Enabled || !c.Collapse.Judge || since == 0 || t.Last == nil || t.Last.Progress || t.Finding.Kind == string(collapse.Plateau):
		return false
	case t.Doubted:
		return t.Finding.Collapsed || since >= nudgeLasts
	}
	return t.Finding.Kind != "" || since >= reviewEvery
}

// review asks the judge whether the recent steps go round in circles.
func (c *circles) review(ctx context.Context, s state.Lane) error {
	thisRun := s.ThisRun
	data, err := c.recentSteps(s)
	if err != nil {
		return err
	}
	data.Suspicion = thisRun.Finding.Evidence
	opinion, err := c.consult(ctx, data.Question)
	if err != nil {
		return err
	}
	reviewed := weighOpinion(thisRun, opinion)
	if err := c.ledger.Append(reviewed); err != nil {
		return err
	}
	if reviewed.Dismissed && c.detector != nil {
		c.detector.Dismiss()
	}
	return nil
}

func (c *circles) recentSteps(s state.Lane) (data prompt.Review, err error) {
	goal, err1 := c.launcher.goal(s)
	steps, err2 := c.pastSteps(15)
	data.Goal = text.Head(goal, 4000)
	for _, past := range steps {
		j := past.decided
		data.Steps = append(data.Steps, prompt.ReviewedStep{
			Number: j.Step, Verdict: j.Verdict, Summary: text.Line(past.ended.Summary, 500), Reason: text.Line(j.Reason, 200), Paths: text.List(j.Paths, j.Changed),
		})
	}
	return data, errors.Join(err1, err2)
}

// weighOpinion combines the judge's reply with the detector's finding. With no clear verdict in the
// reply, the detector decides alone.
func weighOpinion(t state.ThisRun, opinion string) event.Reviewed {
	verdicts := regexp.MustCompile(`(?im)^\W*verdict\W*(collapsed|healthy)\b`).FindAllStringSubmatchIndex(opinion, -1)
	if len(verdicts) == 0 {
		return event.Reviewed{Finding: t.Finding}
	}
	last := verdicts[len(verdicts)-1]
	reason := text.Line(opinion[:last[0]]+opinion[last[1]:], 300)
	reviewed := event.Reviewed{Finding: t.Finding, Opinion: strings.TrimSuffix(strings.ToLower(opinion[last[2]:last[3]])+": "+reason, ": ")}
	switch {
	case strings.EqualFold(opinion[last[2]:last[3]], "healthy"):
		reviewed.Finding, reviewed.Dismissed = event.Finding{}, t.Finding.Kind != ""
	case t.Finding.Kind == "":
		reviewed.Finding = event.Finding{Kind: "judge", Evidence: "A second opinion finds that the recent steps go round in circles. " + reason, Collapsed: t.Doubted}
	default:
		reviewed.Finding.Collapsed = t.Finding.Collapsed || t.Doubted
	}
	return reviewed
}

// consult launches the harness for an opinion, which is "" if that fails. The workspace is
// read-only in the sandbox, and put back in any case.
func (c *circles) consult(ctx context.Context, question func() (string, error)) (string, error) {
	s, agent := c.ledger.Lane(), c.Roster.Find(c.permit.Harness)
	if agent == nil || c.permit.Allowance.outOfTime(c.Now()) {
		return "", nil
	}
	launch, err := c.launcher.harnessLaunch(s, agent, asAdviser)
	if err != nil {
		return "", err
	}
	if launch.MaxCost == 0 || launch.MaxCost > weighShare {
		launch.MaxCost = weighShare
	}
	launch.Env = launch.Env.With("FURROW_JUDGE", "1")
	if launch.Prompt, err = question(); err != nil {
		return "", err
	}
	work, err := c.ws.Capture(s.Good, "before the judge")
	if err != nil {
		return "", err
	}
	var ended event.LaunchEnded
	err = c.confinement.guarded(func() (err error) {
		ended, err = c.launcher.start(ctx, agent, launch, event.Launched{Judge: true}, 0)
		return err
	})
	if err != nil {
		return "", err
	}
	if _, err = c.ws.PutBack(work); err == nil && !s.Pending() && !s.Unchecked {
		_, err = c.ws.RestoreGit(s.Good.Git)
	}
	if err := errors.Join(err, c.ledger.Append(event.SetAside{})); err != nil || ended.Outcome != event.OK {
		if err == nil && ctx.Err() != nil {
			err = errInterrupted
		}
		return "", err
	}
	return ended.Summary, nil
}

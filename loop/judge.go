package loop

import (
	"cmp"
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
	judgeEvery = 10  // steps between opinions when nothing is suspected
	nudgeLasts = 3   // steps that the agent has to answer the judge's doubt
	weighShare = 1.0 // the most, in US dollars, that one opinion may cost
)

// judgeDue reports whether the judge is to be asked before the next step. A plateau is a
// measurement, on which no opinion is needed.
func judgeDue(t state.ThisRun, c configs.Config) bool {
	since := t.Steps - t.Reviewed
	switch {
	case !c.Collapse.Enabled || !c.Collapse.Judge || since == 0 || t.Last == nil || t.Last.Progress || t.Finding.Kind == string(collapse.Plateau):
		return false
	case t.Doubted:
		return t.Finding.Collapsed || since >= nudgeLasts
	}
	return t.Finding.Kind != "" || since >= judgeEvery
}

// judge asks the judge whether the recent steps go round in circles.
func (c *circles) judge(ctx context.Context, s state.Lane) error {
	thisRun := s.ThisRun
	data, err := c.recentSteps(s, s.Work.FirstStep)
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

func (c *circles) recentSteps(s state.Lane, since int) (data prompt.Review, err error) {
	goal, err1 := c.launcher.goal(s)
	steps, err2 := c.pastSteps(15, since)
	if data.Goal = text.Head(goal, 4000); since > 0 && s.Work.Item.ID != "" {
		data.Goal += "\n\nThese steps are for one item of its plan: " + s.Work.Item.Title
	}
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

// consult asks the judge, who is the reviewer if there is one. The opinion is "" if that fails.
func (c *circles) consult(ctx context.Context, write func() (string, error)) (_ string, err error) {
	q := question{to: c.Roster.Find(c.permit.Harness), env: []string{"FURROW_JUDGE=1"}, maxCost: weighShare}
	if q.to == nil || c.permit.Allowance.outOfTime(c.Now()) || c.Roster.Reviewer != nil && !c.permit.Review.Ready {
		return "", nil
	}
	q.to = cmp.Or(c.Roster.Reviewer, q.to)
	if q.prompt, err = write(); err != nil {
		return "", err
	}
	ended, err := c.launcher.ask(ctx, q)
	if ended.Outcome != "" {
		err = errors.Join(err, c.ledger.Append(event.SetAside{}))
	}
	if err != nil || ended.Outcome != event.OK {
		if err == nil && ctx.Err() != nil {
			err = errInterrupted
		}
		return "", err
	}
	return ended.Summary, nil
}

package loop

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop/prompt"
)

// compare has the reviewer look at two generations, under names that say nothing of either.
func (r *reviewer) compare(ctx context.Context, s state.Lane, errand Errand) (err error) {
	if s.Launch != nil && s.Launch.Rank != nil { // furrow was killed before it had read the reply
		return r.concludeComparison(s)
	}
	dir := r.launcher.confinement.copyDir
	defer func() { r.Log.Removed(disk.RemoveAll(dir)) }()
	q := question{to: r.Roster.Reviewer, ranks: true, launched: event.Launched{Review: true, Rank: errand.Compare}}
	c := prompt.Comparison{Rubric: r.Rubric, Result: r.Config.Result.File, Messages: s.Messages}
	if r.Config.Result.Run != "" {
		c.Result = "" // it has not been built yet
	}
	for i, side := range []string{"A", "B"} {
		if err := r.ws.Result.ExportWork(errand.Snapshots[i], filepath.Join(dir, side)); err != nil {
			return fmt.Errorf("copy a generation for the reviewer: %w", err)
		}
		q.env = append(q.env, "FURROW_RANK_"+side+"="+filepath.Join(dir, side))
	}
	if c.Goal, err = r.launcher.goal(s); err == nil {
		q.prompt, err = c.Question()
	}
	if err == nil {
		_, err = r.launcher.ask(ctx, q)
	}
	if err != nil {
		return err
	}
	return r.concludeComparison(r.ledger.Lane())
}

func (r *reviewer) concludeComparison(s state.Lane) error {
	if s.Launch.Ended == nil {
		return r.ledger.Append(Unseen(*s.Launch))
	}
	events := []event.Body{event.SetAside{}}
	if compared, ok := choiceOf(*s.Launch.Rank, *s.Launch.Ended, s.ThisRun.Reviewing); ok {
		events = append(events, compared)
	}
	return r.ledger.Append(events...)
}

// choiceOf reads the reviewer's choice out of its launch. ok is false if that is to be tried again.
func choiceOf(pair event.Pair, ended event.LaunchEnded, reviewing state.Reviewing) (c event.Compared, ok bool) {
	word, reasons, _ := splitVerdict(ended.Summary)
	c = event.Compared{Pair: pair, Reasons: cmp.Or(text.Line(reasons, 600), "(It gave no reason.)")}
	switch {
	case ended.Outcome == event.OK && word == "a":
		c.Better = pair.A
	case ended.Outcome == event.OK && word == "b":
		c.Better = pair.B
	case ended.CutOff || ended.Unseen || reviewing.WaitsOut(ended.Outcome):
		return c, false
	default:
		c.Reasons = "No verdict: " + cmp.Or(text.Line(ended.Reason, 300), c.Reasons)
	}
	return c, true
}

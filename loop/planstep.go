package loop

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/agenda"
	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// This file deals with what a step has done to the plan.

// extraItems is how many items a run's steps may add, beyond doubling the plan. With no such limit an agent
// that finds one more thing at every step would never finish.
const extraItems = 20

// ticksOnDisk compares the workspace's plan with the last good one. ok is false unless an item has been ticked.
func (f *planFile) ticksOnDisk(s state.Lane) (c agenda.Comparison, now *agenda.Plan, ok bool) {
	if f.Config.Loop.Plan == "" {
		return c, nil, false
	}
	good, err1 := f.in(s.Good.Snapshot)
	now, err2 := f.at(f.ws.Dir)
	if err1 != nil || err2 != nil || now == good { // the check of the step meets the same faults
		return c, nil, false
	}
	c = agenda.Compare(good, now)
	return c, now, len(c.Ticked) > 0
}

// claimed reports whether the launch has ticked the item under way.
func (f *planFile) claimed(s state.Lane) bool {
	c, _, ok := f.ticksOnDisk(s)
	return ok && slices.Contains(c.Ticked, c.Follow(s.Work.Item.ID))
}

// reopen unticks the items that a launch has ticked. It is safe to repeat.
func (f *planFile) reopen(s state.Lane) error {
	if launch := s.Launch; launch.Judge || launch.Ended.Unseen || launch.Work != "" { // after a kill, a tick may be the person's
		return nil
	}
	c, now, ok := f.ticksOnDisk(s)
	if !ok {
		return nil
	}
	var others []string
	for _, i := range c.Ticked {
		if i != c.Follow(s.Work.Item.ID) {
			others = append(others, text.Line(f.Vault.Redact(now.Items[i].Title), 60))
		}
	}
	err := f.ws.Editor.Rewrite(s.Good, f.ws.PlanPath(), func(saved string) ([]byte, error) {
		if plan, err := f.in(saved); err != nil || !bytes.Equal(plan.Bytes(), now.Bytes()) {
			return nil, nil // it has been saved again this moment, which the check of the step will see
		}
		return c.Reopened(), nil
	})
	if err != nil || len(others) == 0 {
		return err
	}
	return f.ledger.Append(event.Notice{Text: fmt.Sprintf("ticked during step %d, and open again until a step of its own is accepted: %s",
		s.Launch.Step, text.List(others, len(others)))})
}

// facts finds what the checks need to know of the plan in a step's work.
func (f *planFile) facts(s state.Lane, work generations.Work) (facts backpressure.PlanFacts, err error) {
	if f.Config.Loop.Plan == "" {
		return facts, nil
	}
	facts = backpressure.PlanFacts{Item: s.Work.Item.ID != "", Failing: s.Work.Failing}
	if facts.Item && s.Launch.Ended.Signals.Done {
		if facts.Bare, err = f.bare(append(slices.Clone(s.Work.Spans), state.Span{From: s.Good.Snapshot, To: work.Snapshot})); err != nil {
			return facts, err
		}
	}
	good, err := f.in(s.Good.Snapshot)
	if isBadPlan(err) { // the person's commit has broken it, which is no fault of the step's
		return facts, nil
	} else if err != nil {
		return facts, err
	}
	now, err := f.in(work.Snapshot)
	if isBadPlan(err) {
		facts.Harm = fmt.Sprintf("it left the plan %s unreadable (%v); put it back as it was", f.Config.Loop.Plan, err)
		return facts, nil
	} else if err != nil {
		return facts, err
	}
	facts.Others = len(now.Items) - now.Done() - 1
	if bytes.Equal(good.Bytes(), now.Bytes()) {
		return facts, nil
	}
	c := agenda.Compare(good, now)
	facts.Added, facts.Harm = c.Added, f.Vault.Redact(harm(c, good, s.ThisRun.Plan))
	return facts, nil
}

// bare reports whether some changes are to nothing but the plan and the notes.
func (f *planFile) bare(spans []state.Span) (bool, error) {
	for _, span := range slices.Backward(spans) {
		changes, err := f.ws.Between(span.From, span.To)
		if err != nil || slices.ContainsFunc(changes, func(c snapshot.Change) bool { return c.Path != f.ws.PlanPath() }) {
			return false, err
		}
	}
	return true, nil
}

// harm says what is wrong with a step's changes to the plan, or returns "".
func harm(c agenda.Comparison, before *agenda.Plan, plan state.Plan) string {
	var dropped []string
	for _, i := range c.Dropped {
		dropped = append(dropped, text.Line(before.Items[i].Title, 60))
	}
	switch {
	case len(dropped) > 0:
		return fmt.Sprintf("it removed or reworded %s in the plan, or took criteria away; only the person may, between steps", text.List(dropped, len(dropped)))
	case len(c.Ticked) > 0:
		return "it left items of the plan ticked that have not been accepted"
	case c.Added > 0 && plan.Added+c.Added > plan.First+extraItems:
		return fmt.Sprintf("it added items to the plan, and a run may add %d in all", plan.First+extraItems)
	}
	return ""
}

// outlive lets edits to the plan outlive a step's rollback, since in place they may well be the person's. The
// ticks go with the work that they were for.
func (f *planFile) outlive(s state.Lane, h hearing, j *event.Decided) error {
	path := f.ws.PlanPath()
	if j.Verdict == event.Kept {
		j.Added = h.facts.Plan.Added
	}
	if !j.Verdict.RolledBack() || !slices.Contains(h.facts.Paths, path) || h.facts.Plan.Harm != "" ||
		pattern.New(f.Config.Limits.Protect...).Covers(f.Config.Loop.Plan, false) {
		return nil
	}
	good, err1 := f.in(s.Good.Snapshot)
	now, err2 := f.in(h.work.Snapshot)
	if err1 != nil || err2 != nil {
		return nil // facts has read both, unless the last good one is no plan
	}
	edited := agenda.Compare(good, now).Unticked()
	if bytes.Equal(edited, good.Bytes()) {
		return nil
	}
	var err error
	j.Good, err = f.ws.Editor.WithFile(j.Good, path, edited)
	j.Good.Notes, j.Added, j.Settle = union(j.Good.Notes, []string{path}), h.facts.Plan.Added, true
	return err
}

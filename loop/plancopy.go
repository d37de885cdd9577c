package loop

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/furrow/furrow/internal/agenda"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// A workspace that is a copy or a worktree has its own plan, with its own ticks. The person goes on editing
// theirs, and those edits are brought in between steps.

func (p *planner) copyDue(s state.Lane) bool {
	dir := p.Site.PersonsDir(s.InPlace())
	return dir != "" && !s.HoldsWork() && p.stamp(dir) != p.copied
}

// copyIn takes in what the person has changed in their plan since it was last looked at.
func (p *planner) copyIn(s state.Lane) error {
	dir := p.Site.PersonsDir(s.InPlace())
	stamp := p.stamp(dir)
	events, err := p.copyEvents(s, dir)
	if err == nil {
		err = p.ledger.Append(events...)
	}
	if err == nil {
		p.copied = stamp
	}
	return err
}

func (p *planner) copyEvents(s state.Lane, dir string) ([]event.Body, error) {
	theirs, err := p.at(dir)
	if p.Site.PersonIsAway() || err != nil && s.PlanCopy == "" {
		return nil, nil
	}
	if err != nil {
		return []event.Body{event.Notice{Warning: true, Text: fmt.Sprintf("cannot read your plan %s (%v); going on with it as it was", p.Config.Loop.Plan, err)}}, nil
	}
	base, baseErr := p.in(s.PlanCopy)
	ours, ourErr := p.in(s.Good.Snapshot)
	for _, err := range []error{baseErr, ourErr} {
		if err != nil && !isBadPlan(err) {
			return nil, err
		}
	}
	if ours != nil && base != nil && bytes.Equal(base.Bytes(), theirs.Bytes()) {
		return nil, nil
	}
	asWritten, err := p.ws.Editor.WithFile(s.Good, p.ws.PlanPath(), theirs.Bytes())
	if err != nil {
		return nil, err
	}
	events := []event.Body{event.PlanCopied{In: asWritten.Snapshot}}
	good := asWritten
	if ours != nil {
		merged, lost, err := p.merge(s, base, ours, theirs)
		if err != nil {
			return nil, err
		}
		if lost {
			events = append(events, event.Notice{Warning: true, Text: fmt.Sprintf("your plan clashes with what steps wrote in theirs, and wins; "+
				"for theirs: furrow restore %.12s --to DIR", s.Good.Snapshot)})
		}
		if good, err = p.ws.Editor.WithFile(s.Good, p.ws.PlanPath(), merged); err != nil {
			return nil, err
		}
	}
	if good.Snapshot != s.Good.Snapshot {
		events = append(events, event.Revised{Good: good, Message: "Update the plan\n"}, event.Notice{Text: "your edits to the plan are taken in"})
	}
	return events, nil
}

// merge returns the person's plan with the workspace's ticks and, unless those are lost in a clash, its other
// edits. Ticks are kept out of the merge, which would take one for a clash with an edit of the next line.
func (p *planner) merge(s state.Lane, base, ours, theirs *agenda.Plan) (merged []byte, lost bool, err error) {
	result := theirs
	if base != nil {
		if unticked := agenda.Compare(base, ours).Unticked(); !bytes.Equal(unticked, base.Bytes()) {
			content, err := p.ws.Editor.MergeFile(s.Good, p.ws.PlanPath(), base.Bytes(), unticked, theirs.Bytes())
			if err != nil {
				return nil, false, err
			}
			both, _ := p.parse(content)
			result, lost = cmp.Or(both, theirs), both == nil
		}
	}
	return agenda.CarryTicks(cmp.Or(base, theirs), ours, result), lost, nil
}

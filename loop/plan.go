package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/furrow/furrow/internal/agenda"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// A planner chooses each item of the plan, and ends it.
//
// The plan is one of the workspace's files, and the last good state's version is the only record of what
// is done. So no step may leave an item ticked: that is taken as a claim, and undone before the step is saved.
type planner struct {
	*planFile
	keeper *keeper
	waiter *waiter

	copied string // the stamp of the person's own plan, when a workspace that is a copy last looked at that
}

// changed reports whether the plan may be other than it was when it was last read.
func (p *planner) changed(s state.Lane) (bool, error) {
	if p.Config.Loop.Plan == "" || s.Good.Snapshot == "" {
		return false, nil
	}
	blob, err := p.blobIn(s.Good.Snapshot)
	return blob != s.ThisRun.Plan.Blob || p.copyDue(s), err
}

// read records how the plan stands, and with that the item for the next steps.
func (p *planner) read(s state.Lane) error {
	if p.copyDue(s) {
		return p.copyIn(s)
	}
	blob, err := p.blobIn(s.Good.Snapshot)
	if err != nil {
		return err
	}
	read := s.ThisRun.Plan.PlanRead
	plan, err := p.in(s.Good.Snapshot)
	switch {
	case isBadPlan(err) && read.File == "" && s.Steps == 0:
		return fault.Setupf("cannot read the plan %s: %w", p.Config.Loop.Plan, err)
	case isBadPlan(err):
		read.Problem, read.Renamed = err.Error(), nil
	case err != nil:
		return err
	default:
		earlier := plan
		if s.PlanIn != "" {
			if earlier, err = p.in(s.PlanIn); err != nil {
				return err
			}
		}
		read = choose(s, earlier, plan, p.Vault.Redact)
	}
	read.File, read.Blob, read.In = p.Config.Loop.Plan, blob, s.Good.Snapshot
	return p.ledger.Append(read)
}

// choose counts a plan's items, and picks the one to work on: the one under way, or else the first that is
// ready. earlier is the version from which the state has its items.
func choose(s state.Lane, earlier, plan *agenda.Plan, redact func(string) string) event.PlanRead {
	read := event.PlanRead{Items: len(plan.Items), Done: plan.Done(), Renamed: map[string]event.Item{}}
	named := func(i int) event.Item {
		return event.Item{ID: plan.Items[i].ID, Title: text.Line(redact(plan.Items[i].Title), 200)}
	}
	versions := agenda.Compare(earlier, plan)
	stillOpen := func(item event.Item) (int, bool) {
		i := versions.Follow(item.ID)
		if i < 0 { // it may have been gone for a while
			i = plan.Find(item.ID)
		}
		if i >= 0 && named(i) != item {
			read.Renamed[item.ID] = named(i)
		}
		return i, i >= 0 && !plan.Items[i].Done
	}
	aside := map[int]bool{}
	for _, ended := range s.ThisRun.Plan.GivenUp {
		if i, open := stillOpen(ended.Item); open {
			aside[i], read.Blocked = true, read.Blocked+1
		}
	}
	for _, work := range s.Deferred {
		if i, open := stillOpen(work.Item); open && s.Asks.Waits(work) {
			aside[i], read.Waiting = true, read.Waiting+1
		}
	}
	ready := slices.DeleteFunc(plan.Ready(), func(i int) bool { return aside[i] })
	if i, _ := stillOpen(s.Work.Item); slices.Contains(ready, i) {
		read.Current, read.Others = named(i), len(ready)-1
	} else if len(ready) > 0 {
		read.Current, read.Others = named(ready[0]), len(ready)-1
	}
	return read
}

// current returns the plan in the last good state, and the index in it of the item under way.
func (p *planner) current(s state.Lane) (*agenda.Plan, int, error) {
	plan, err := p.in(s.Good.Snapshot)
	if err != nil {
		return nil, 0, err
	}
	i := plan.Find(s.Work.Item.ID)
	if i < 0 {
		return nil, 0, fmt.Errorf("the plan %s has no item %s", p.Config.Loop.Plan, text.Quote(s.Work.Item.Title))
	}
	return plan, i, nil
}

// brief describes the item under way, if there is one.
func (p *planner) brief(s state.Lane) (agenda.Brief, error) {
	if s.Work.Item.ID == "" || s.ThisRun.Plan.Problem != "" {
		return agenda.Brief{}, nil
	}
	plan, i, err := p.current(s)
	if err != nil {
		return agenda.Brief{}, err
	}
	return plan.Brief(i), nil
}

// awaitMending waits for the person to save a plan that can be read.
func (p *planner) awaitMending(ctx context.Context, s state.Lane) error {
	stamps := func() string { return p.stamp(p.ws.Dir) + p.stamp(cmp.Or(p.Site.PersonsDir(s.InPlace()), p.ws.Dir)) }
	before, retries := stamps(), s.Run.Retries
	problem := fmt.Errorf("the plan %s cannot be read, and the run goes on once it can: %s", p.Config.Loop.Plan, s.ThisRun.Plan.Problem)
	p.Awake.Release()
	return p.waiter.waitUntil(ctx, roster.TryLater(problem, p.Now()).Wait, func(s state.Lane) bool { return stamps() != before || s.Run.Retries > retries })
}

// end ends the item under way.
func (p *planner) end(ended event.ItemEnded) error {
	if err := p.keeper.abandon(); err != nil {
		return err
	}
	s := p.ledger.Lane()
	plan, i, err := p.current(s)
	if err != nil {
		return err
	}
	var more []event.Body
	switch ended.Fate {
	case event.ItemDone:
		more, err = p.tick(s, plan, i)
	case event.ItemBlocked:
		more, err = p.takeOut(s, plan)
	}
	if err != nil {
		return err
	}
	return p.ledger.Append(append([]event.Body{ended}, more...)...)
}

func (p *planner) tick(s state.Lane, plan *agenda.Plan, i int) ([]event.Body, error) {
	ticked := plan.Tick(i)
	if _, err := p.parse(ticked); err != nil { // which also saves reading it back
		return nil, err
	}
	good, err := p.ws.Editor.WithFile(s.Good, p.ws.PlanPath(), ticked)
	return []event.Body{event.Revised{Good: good, Message: text.Line("Tick "+s.Work.Item.Title, 72) + "\n"}}, err
}

// takeOut undoes the kept steps of the item under way, with the boxes that they ticked.
func (p *planner) takeOut(s state.Lane, plan *agenda.Plan) (events []event.Body, err error) {
	work := s.Work
	if len(work.Spans) == 0 {
		return nil, nil
	}
	good, conflicts, err := p.ws.Editor.Without(s.Good, work.Spans)
	if err != nil {
		return nil, err
	}
	if begun, err := p.in(work.Spans[0].From); err == nil {
		if good, err = p.ws.Editor.WithFile(good, p.ws.PlanPath(), agenda.Compare(begun, plan).UntickedIn(work.Item.ID)); err != nil {
			return nil, err
		}
	}
	if len(conflicts) > 0 {
		events = append(events, event.Notice{Warning: true, Text: fmt.Sprintf("the blocked work stays in %s, where later changes build on it",
			text.List(few(conflicts), len(conflicts)))})
	}
	changes, err := p.ws.Between(s.Good.Snapshot, good.Snapshot)
	if err != nil || len(changes) == 0 {
		return events, err
	}
	// Only a gate that passed both with the work and without it is sure to pass now, and so stays binding.
	good.Score, good.Gates = nil, slices.DeleteFunc(slices.Clone(good.Gates), func(gate event.GateResult) bool {
		return !gate.Passed || !slices.Contains(work.Green, gate.Name)
	})
	p.adopted = false // which has it measured
	message := text.Line("Take out the blocked work on "+work.Item.Title, 72) + "\n"
	return append(events, event.Revised{Good: good, Message: message, Remeasure: true, Reinstall: p.ws.NeedSetup(changes)}), nil
}

// commitRevision commits a change of furrow's own, which is in the files by now.
func (k *keeper) commitRevision(s state.Lane) error {
	changes, err := k.ws.Between(s.Revision.From, s.Revision.To)
	if err != nil {
		return err
	}
	var warnings []event.Body
	git, err := k.ws.Branch.Commit(s.Good.Git, changes, s.Revision.Message)
	if err != nil && !mustRetry(k.Task, err) {
		warnings = append(warnings, event.Notice{Warning: true, Text: "furrow's own change could not be committed yet: " + err.Error()})
		git, err = k.ws.Branch.Owing(s.Good.Git, changes)
	}
	if err == nil {
		err = k.ws.Steady()
	}
	if err != nil {
		return err
	}
	return k.ledger.Append(append(warnings, event.RevisionCommitted{Git: git})...)
}

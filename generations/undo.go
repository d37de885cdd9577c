package generations

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/furrow/furrow/internal/agenda"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/history"
	"github.com/furrow/furrow/internal/record/state"
)

// ErrUndone is for a step that has been taken out already.
var ErrUndone = errors.New("has been taken out already")

// An Undoing is a last good state without one of its steps.
type Undoing struct {
	Good    event.Good
	Changes []snapshot.Change
	Subject string // of the step's commit

	Plan *agenda.Plan // with the step's item open again; nil if the plan is as it was
}

// A keptStep is a step that a generation's files stem from.
type keptStep struct {
	history.Change
	subject string
	item    string // its ID
	begunIn string // the snapshot from before the item's first step
}

// keptSteps lists those of a generation, after those that it started with.
func keptSteps(events []event.Event, generation int) (steps []keptStep) {
	for i, e := range events {
		if opened, ok := e.Body.(event.GenerationOpened); ok && opened.Generation == generation && opened.From != 0 {
			steps = keptSteps(events[:i], opened.From)
			break
		}
	}
	for _, item := range history.Items(events, generation) {
		for _, launch := range item.Kept {
			i := slices.IndexFunc(item.Changes, func(c history.Change) bool { return c.Step == launch.Step })
			steps = append(steps, keptStep{item.Changes[i], subjectOf(MessageOf(*launch.Decided, launch.Ended.Summary)), item.ID, item.Changes[0].From})
		}
	}
	slices.SortStableFunc(steps, func(a, b keptStep) int { return cmp.Compare(a.Step, b.Step) })
	return steps
}

// HasStep reports whether a generation's files stem from a kept step.
func HasStep(events []event.Event, generation, step int) bool {
	return slices.ContainsFunc(keptSteps(events, generation), func(k keptStep) bool { return k.Step == step })
}

// Undo works out a generation's last good state without a step, and changes nothing. What the person can do
// something about is a fault in the set-up. The notes stay as they are, and the step's item is open again.
func (e Editor) Undo(g state.Generation, events []event.Event, step int) (u Undoing, err error) {
	steps := keptSteps(events, g.Number)
	at := slices.IndexFunc(steps, func(k keptStep) bool { return k.Step == step })
	if at < 0 {
		return u, fault.Setupf("step %d was not kept; furrow log shows the steps that were", step)
	}
	span := []state.Span{{From: steps[at].From, To: steps[at].To}}
	good, conflicts, err := e.Without(g.Good, span)
	if errors.Is(err, snapshot.ErrFreed) {
		return u, fault.Setupf("step %d cannot be undone: %w; revert its commit with git, or have the agent do it with furrow tell", step, snapshot.ErrFreed)
	}
	if err != nil {
		return u, err
	}
	if len(conflicts) > 0 {
		return u, e.blame(step, span, steps[at+1:], conflicts)
	}
	if u.Changes, err = e.ws.Between(g.Good.Snapshot, good.Snapshot); err == nil && len(u.Changes) == 0 {
		err = fault.Setupf("the work of step %d %w", step, ErrUndone)
	}
	if err == nil {
		u.Plan = e.reopened(good.Snapshot, steps[at])
	}
	if u.Plan != nil {
		good, err = e.WithFile(good, e.ws.PlanPath(), u.Plan.Bytes())
	}
	good.Gates, good.Score = nil, nil // a gate that fails now is the person's choice, and no outage
	u.Good, u.Subject = good, steps[at].subject
	return u, err
}

// reopened returns the plan in a snapshot with a step's item unticked, or nil if it has no such item that is done.
func (e Editor) reopened(id string, step keptStep) *agenda.Plan {
	path := e.ws.PlanPath()
	begun, now := e.ws.site.planIn(step.begunIn, path), e.ws.site.planIn(id, path)
	if begun == nil || now == nil {
		return nil
	}
	if i := now.Find(step.item); i < 0 || !now.Items[i].Done {
		return nil
	}
	plan, _ := agenda.Parse(path, agenda.Compare(begun, now).UntickedIn(step.item))
	return plan
}

// planIn returns the plan at a path in a snapshot, or nil if none can be read there.
func (s *Site) planIn(id, path string) *agenda.Plan {
	tree, err := s.Store.Load(id)
	if err != nil || path == "" || tree.File(path) == nil {
		return nil
	}
	content, _ := s.Store.ReadFile(tree, path, agenda.MaxSize+1)
	plan, _ := agenda.Parse(path, content)
	return plan
}

// blame names the later step that stands in the way of an undo: the latest, since that has to go first.
func (e Editor) blame(step int, span []state.Span, later []keptStep, conflicts []string) error {
	files := text.List(event.Few(conflicts), len(conflicts))
	clashes := func(id string) bool {
		_, paths, err := e.Without(event.Good{Snapshot: id}, span)
		return err == nil && len(paths) > 0
	}
	for _, k := range slices.Backward(later) {
		changes, err := e.ws.Between(k.From, k.To)
		if err == nil && slices.ContainsFunc(changes, among(conflicts)) && clashes(k.To) && !clashes(k.From) {
			return fault.Setupf("step %d conflicts with step %d in %s, so nothing was changed: undo step %[2]d first, or have the agent do it with furrow tell", step, k.Step, files)
		}
	}
	return fault.Setupf("step %d conflicts with later edits to %s, so nothing was changed: edit that by hand, or have the agent do it with furrow tell", step, files)
}

// TryUndo says what keeps a step from being taken out, for a process that does not hold the workspace.
func (s *Site) TryUndo(g state.Generation, events []event.Event, step int, live bool) error {
	w := s.workspace(s.Task.Dir, s.Task.Dir)
	if git := g.Good.Git; g.InPlace() && git != nil && !git.Gone {
		repo, err := gitrepo.Find(s.Task.Dir, s.Env)
		if err != nil || repo == nil {
			return cmp.Or(err, fault.Setupf("the repository of %s is gone: start furrow loop first", s.Task.Dir))
		}
		if branch, _, _ := repo.Head(); branch != git.Branch && !live {
			return fault.Setupf("the steps are on another branch: first %s", text.Quote("git", "-C", repo.Root, "switch", event.ShortBranch(git.Branch)))
		}
		w = s.workspace(repo.Root, s.Task.Dir)
	}
	_, err := w.Editor.Undo(g, events, step)
	return err
}

// Message describes the commit that takes the step out.
func (u Undoing) Message(step int, why string) string {
	subject := text.Line(`Revert "`+u.Subject+`"`, subjectWidth)
	return withTrailers(Paragraphs(subject, why), fmt.Sprintf("%s: %d\n", undoTrailer, step))
}

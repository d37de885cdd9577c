package loop

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// An adopter takes the person's edits into the last good state.
type adopter struct {
	*scope
	keeper   *keeper
	refs     *refWatch
	checker  *checker
	measurer *measurer
}

// adopt follows every stretch in which the person had the workspace to themselves. Their edits join
// the last good state, which is then measured again.
func (a *adopter) adopt(ctx context.Context, s state.Lane) error {
	g := s.Generation
	fresh := g.Left == ""
	if a.built && !fresh {
		if err := warn(a.ledger, a.ws.Root+" was missing, and has been built again from its snapshot"); err != nil {
			return err
		}
	}
	if err := a.catchUp(s); err != nil {
		return err
	}
	if fresh || a.built || g.Imported || g.Place.New {
		if err := a.measurer.setUp(ctx); err != nil {
			return err
		}
	}
	var err error
	if g.Unchecked || g.Pending() {
		err = a.adoptBeside(ctx, s)
	} else {
		err = a.adoptEdits(ctx, s)
	}
	if err == nil {
		a.Log.Removed(os.Remove(a.refs.beatFile()))
	}
	if err == nil && g.ThisRun.Start == "" && a.Site.GoalFile != "" && !a.ws.MayChangeGoal() && checkbox.MatchString(a.Site.GoalText) {
		err = warn(a.ledger, a.goalIsReadOnly())
	}
	if err == nil && g.ThisRun.Steps == 0 {
		err = a.keeper.abandon() // what an earlier run left pending
	}
	if err == nil && s.Run.Baseline == nil {
		err = a.measurer.holdOut(ctx, true)
	}
	a.adopted, a.built = err == nil, a.built && err != nil
	return err
}

// adoptBeside is adoptEdits for a workspace that still holds the agent's work. What has changed since
// the agent left it is the person's, except in the files that the agent had changed too.
func (a *adopter) adoptBeside(ctx context.Context, s state.Lane) (err error) {
	g, m := s.Generation, measured(s, a.Config)
	left := g.AsLeft()
	if gone, known := a.refs.agentGone(); known && g.Unchecked {
		if left, err = a.ws.AsOf(g.Good, g.Left, gone); err != nil {
			return err
		}
	}
	if left != "" {
		if m.Good, m.Left, m.Edited, err = a.ws.AdoptBeside(g.Good, left); err != nil {
			return err
		}
	}
	m.Edited = union(g.Followed, m.Edited)
	var notices []event.Body
	if git := g.Good.Git; a.built || git != nil && git.Goal != goalOf(s).ID {
		if !a.built { // or a new branch would start from commits that were never judged
			if notices, err = a.keeper.restoreGit(git); err != nil {
				return err
			}
		}
		m.Good.Git, err = a.adoptGit(s, m.Edited)
	} else {
		m.Good.Git, err = a.ws.Branch.NoteUncommitted(git, git, m.Edited)
	}
	if err != nil {
		return err
	}
	stale := len(m.Edited) > 0 || outdated(g, a.Config)
	if m.Edited, m.Quiet = few(m.Edited), true; stale {
		m.Checks = "" // until they have been run
	}
	if err := a.recordAdoption(m, append(notices, a.keeper.branchNews(g, m.Good.Git)...)...); err != nil || !stale {
		return err
	}
	s = a.ledger.Lane()
	return a.measureBeside(ctx, g, a.measurer.measureAll(ctx, s, len(m.Edited) > 0))
}

func catchUpDue(s state.Lane) bool {
	return s.Origin != "" && s.Run.Origin.Snapshot != "" && s.Origin != s.Run.Origin.Snapshot
}

// catchUp brings the person's edits to the task directory into a generation that began before them.
func (a *adopter) catchUp(s state.Lane) error {
	if !catchUpDue(s) {
		return nil
	}
	conflicts, err := a.ws.Rollback.CatchUp(s.Good, s.Origin, s.Run.Origin.Snapshot)
	conflicts = slices.DeleteFunc(conflicts, func(path string) bool { return path == a.ws.PlanPath() }) // the planner merges that
	if err != nil || len(conflicts) == 0 {
		return err
	}
	return warn(a.ledger, fmt.Sprintf("%s keeps its own %s, which you have changed too; copy yours in if it should win", s.Dir, text.List(conflicts, len(conflicts))))
}

func (a *adopter) adoptEdits(ctx context.Context, s state.Lane) error {
	g, m := s.Generation, measured(s, a.Config)
	good, work, err := a.ws.Adopt(g.Good)
	if err != nil {
		return err
	}
	m.Good = good
	if paths := snapshot.Paths(work.Changes); g.Left != "" {
		m.Edited = few(union(g.Followed, paths))
	}
	var notices []event.Body
	edited := len(work.Substantial)+len(g.Followed) > 0
	stale := edited || outdated(g, a.Config)
	if stale {
		if err := a.measurer.measure(work, &m, a.measurer.measureAll(ctx, s, edited)); err != nil {
			return err
		}
		measuredInRun := g.ThisRun.Start != ""
		if edited && measuredInRun {
			err = a.controlEdits(ctx, g.AsMeasured(), &m)
		}
		if err == nil && measuredInRun && m.Outage == nil && turnedRed(g.Good, m.Good) != "" { // an outage may have ended before the control
			err = a.measurer.measure(work, &m, a.measurer.measureAll(ctx, s, edited))
			if err == nil && edited { // and another may have begun since
				err = a.controlEdits(ctx, g.AsMeasured(), &m)
			}
		}
		if err != nil {
			return err
		}
		notices = a.measurer.doubts(s, work, m)
	}
	// The branch comes last, so that a gate that cannot run leaves the repository as it was.
	if m.Good.Git, err = a.adoptGit(s, union(g.Followed, snapshot.Paths(work.Changes))); err != nil {
		return err
	}
	notices = append(notices, a.keeper.branchNews(g, m.Good.Git)...)
	if !stale && m.Good.Snapshot == g.Good.Snapshot && m.Good.Git == nil && g.Good.Git == nil {
		return nil
	}
	m.Quiet = !stale
	return a.recordAdoption(m, notices...)
}

func (a *adopter) adoptGit(s state.Lane, edited []string) (*event.Git, error) {
	earlier := s.Good.Git
	git, err := a.ws.Branch.AdoptGit(earlier, goalOf(s), edited)
	if err == nil && git != nil && earlier != nil && a.built {
		git.Behind = true // the commits of the kept steps went with the old clone
	}
	return git, err
}

var checkbox = regexp.MustCompile(`(?m)^\s*(?:[-*+]|\d+[.)]) \[ \]`)

func (a *adopter) goalIsReadOnly() string {
	return filepath.Base(a.Site.GoalFile) + " is read-only to the agent, which cannot tick its boxes: to work through them one at a time, give the file as --plan"
}

// recordAdoption also notes git's hooks as a run first finds them. It makes a new branch only once the
// journal knows which one that started from.
func (a *adopter) recordAdoption(m event.Measured, notices ...event.Body) error {
	if err := a.ws.Steady(); err != nil {
		return err
	}
	if a.ledger.Lane().Hooks == "" && a.ws.HasRepo() {
		m.Hooks = a.ws.Repo.HooksDigest()
	}
	if err := a.ledger.Append(append([]event.Body{m}, notices...)...); err != nil || m.Good.Git.OwnBranch() == "" {
		return err
	}
	return a.ws.Branch.EnterBranch(m.Good.Git)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

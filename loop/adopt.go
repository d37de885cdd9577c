package loop

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/snapshot"
	"github.com/furrow/furrow/internal/state"
	"github.com/furrow/furrow/internal/text"
)

// adopt follows every stretch in which the person had the workspace to themselves. Their edits join
// the last good state, which is then measured again.
func (l *Loop) adopt(ctx context.Context, s state.State) error {
	g := s.Current()
	fresh := g.Left == ""
	if l.built && !fresh {
		if err := l.warn(l.ws.Root + " was missing, and has been built again from its snapshot"); err != nil {
			return err
		}
	}
	if err := l.catchUp(s); err != nil {
		return err
	}
	if fresh || l.built {
		if err := l.setUp(ctx); err != nil {
			return err
		}
	}
	var err error
	if g.Unjudged || g.Pending() {
		err = l.adoptBeside(ctx, s)
	} else {
		err = l.adoptEdits(ctx, s)
	}
	if err == nil {
		_ = os.Remove(l.Task.Path(beatFile))
	}
	if err == nil && g.Stint.Start == "" && l.GoalFile != "" && checkbox.MatchString(l.GoalText) {
		err = l.warn(l.goalIsReadOnly())
	}
	if err == nil && g.Stint.Steps == 0 {
		err = l.abandon() // what an earlier run left pending
	}
	if err == nil && s.Run.Baseline == nil {
		err = l.holdOut(ctx, true)
	}
	l.adopted, l.built = err == nil, l.built && err != nil
	return err
}

// adoptBeside is adoptEdits for a workspace that still holds the agent's work. What has changed since
// the agent left it is the person's, except in the files that the agent had changed too.
func (l *Loop) adoptBeside(ctx context.Context, s state.State) (err error) {
	g, m := s.Current(), l.measured(s)
	left := g.AsLeft()
	if gone, known := l.agentGone(); known && g.Unjudged {
		if left, err = l.ws.AsOf(g.Good, g.Left, gone); err != nil {
			return err
		}
	}
	if left != "" {
		if m.Good, m.Left, m.Edited, err = l.ws.AdoptBeside(g.Good, left); err != nil {
			return err
		}
	}
	m.Edited = union(g.Followed, m.Edited)
	var notices []event.Body
	if git := g.Good.Git; l.built || git != nil && git.Goal != goalOf(s).ID {
		if !l.built { // or a new branch would start from commits that were never judged
			if notices, err = l.restoreGit(git); err != nil {
				return err
			}
		}
		m.Good.Git, err = l.adoptGit(s, m.Edited)
	} else {
		m.Good.Git, err = l.ws.NoteUncommitted(git, git, m.Edited)
	}
	if err != nil {
		return err
	}
	stale := len(m.Edited) > 0 || outdated(g, l.Config)
	if m.Edited, m.Quiet = few(m.Edited), true; stale {
		m.Checks = "" // until they have been run
	}
	if err := l.recordAdoption(m, append(notices, l.branchNews(g, m.Good.Git)...)...); err != nil || !stale {
		return err
	}
	s = l.Journal.State()
	measure := l.measureAll(ctx, s, len(m.Edited) > 0)
	if err := l.remeasure(s, measure); err != nil || g.Stint.Steps == 0 {
		return err
	}
	return l.controlBeside(ctx, g.AsMeasured(), measure)
}

// turnedRed names a gate that passes in one state and fails in a later one, or returns "".
func turnedRed(before, after event.Good) string {
	for _, now := range after.Red() {
		if slices.ContainsFunc(before.Gates, func(was event.GateResult) bool { return was.Passed && was.Name == now.Name && was.Run == now.Run }) {
			return now.Name
		}
	}
	return ""
}

// controlBeside is controlEdits for a workspace that still holds the agent's work.
func (l *Loop) controlBeside(ctx context.Context, before event.Good, measure measurement) error {
	s := l.Journal.State()
	m := l.measured(s)
	gate := turnedRed(before, m.Good)
	if gate == "" || m.Outage != nil {
		return nil
	}
	before.Git = m.Good.Git
	err := l.onGood(before, func() error {
		work, err := l.ws.Capture(before, "before the person's edits")
		if err != nil {
			return err
		}
		return l.measure(work, &m, func(j backpressure.Judge, m *event.Measured) (err error) {
			j.Config.Loop.Setup = "" // it would install for files that are out of date
			m.Outage, err = j.Probe(ctx, before, event.Outage{Gate: gate})
			return err
		})
	})
	switch {
	case err != nil:
		return err
	case m.Outage == nil: // one may have ended before the control
		return l.remeasure(l.Journal.State(), measure)
	}
	m.Good.Gates = backpressure.Merge(m.Good.Gates, before.Gates)
	return l.Journal.Append(m)
}

// catchUp brings the person's edits to the task directory into a generation that began before them.
func (l *Loop) catchUp(s state.State) error {
	g, origin := s.Current(), s.Run.Origin.Snapshot
	if g.Origin == "" || origin == "" || g.Origin == origin {
		return nil
	}
	conflicts, err := l.ws.CatchUp(g.Good, g.Origin, origin)
	if err != nil || len(conflicts) == 0 {
		return err
	}
	return l.warn(fmt.Sprintf("%s keeps its own %s, which you have changed too; copy yours in if it should win", g.Dir, text.List(conflicts, len(conflicts))))
}

func (l *Loop) adoptEdits(ctx context.Context, s state.State) error {
	g, m := s.Current(), l.measured(s)
	good, work, err := l.ws.Adopt(g.Good)
	if err != nil {
		return err
	}
	m.Good = good
	if paths := snapshot.Paths(work.Changes); g.Left != "" {
		m.Edited = few(union(g.Followed, paths))
	}
	var notices []event.Body
	edited := len(work.Substantial)+len(g.Followed) > 0
	stale := edited || outdated(g, l.Config)
	if stale {
		if err := l.measure(work, &m, l.measureAll(ctx, s, edited)); err != nil {
			return err
		}
		if edited && g.Stint.Steps > 0 {
			err = l.controlEdits(ctx, g.AsMeasured(), &m)
		}
		if err == nil && g.Stint.Steps > 0 && m.Outage == nil && turnedRed(g.Good, m.Good) != "" { // an outage may have ended before the control
			err = l.measure(work, &m, l.measureAll(ctx, s, edited))
		}
		if err != nil {
			return err
		}
		notices = l.doubts(s, work, m)
	}
	// The branch comes last, so that a gate that cannot run leaves the repository as it was.
	if m.Good.Git, err = l.adoptGit(s, union(g.Followed, snapshot.Paths(work.Changes))); err != nil {
		return err
	}
	notices = append(notices, l.branchNews(g, m.Good.Git)...)
	if !stale && m.Good.Snapshot == g.Good.Snapshot && m.Good.Git == nil && g.Good.Git == nil {
		return nil
	}
	m.Quiet = !stale
	return l.recordAdoption(m, notices...)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (l *Loop) adoptGit(s state.State, edited []string) (*event.Git, error) {
	earlier := s.Current().Good.Git
	git, err := l.ws.AdoptGit(earlier, goalOf(s), edited)
	if err == nil && git != nil && earlier != nil && l.built {
		git.Behind = true // the commits of the kept steps went with the old clone
	}
	return git, err
}

var checkbox = regexp.MustCompile(`(?m)^\s*(?:[-*+]|\d+[.)]) \[ \]`)

func (l *Loop) goalIsReadOnly() string {
	return filepath.Base(l.GoalFile) + " is read-only to the agent, which cannot tick its boxes: put the list in a file of its own, and name that in the goal"
}

// recordAdoption also notes git's hooks as a run first finds them. It makes a new branch only once the
// journal knows which one that started from.
func (l *Loop) recordAdoption(m event.Measured, notices ...event.Body) error {
	if err := l.ws.Steady(); err != nil {
		return err
	}
	if l.Journal.State().Current().Hooks == "" && l.ws.HasRepo() {
		m.Hooks = l.ws.Repo.HooksDigest()
	}
	if err := l.Journal.Append(append([]event.Body{m}, notices...)...); err != nil || m.Good.Git.OwnBranch() == "" {
		return err
	}
	return l.ws.EnterBranch(m.Good.Git)
}

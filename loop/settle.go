package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/gitrepo"
	"github.com/furrow/furrow/internal/snapshot"
	"github.com/furrow/furrow/internal/state"
)

// settle makes the workspace and its repository what the journal says they are. It is safe to repeat.
func (l *Loop) settle(s state.State) error {
	g := s.Current()
	var settled event.Settled
	git := g.Good.Git
	switch {
	case g.Parked != nil:
		git = g.Parked.Git
		if err := l.ws.Reapply(g.Good, g.Parked.Base, g.Parked.Snapshot); err != nil {
			return err
		}
	case g.Unsettled != g.Good.Snapshot:
		undone, err := l.ws.RollBackFrom(g.Good, g.Unsettled)
		if err != nil {
			return fmt.Errorf("roll back: %w", err)
		}
		paths := snapshot.Paths(undone.Changes)
		settled = event.Settled{Reverted: few(paths), Count: len(paths), Restore: undone.Snapshot[:snapshot.ShortID]}
		if last := g.Stint.Last; last != nil {
			if differs, err := l.ws.Differs(undone, last.Snapshot); err == nil && !differs {
				settled.Restore = strconv.Itoa(last.Step)
			}
		}
	}
	notices, err := l.restoreGit(git)
	if errors.Is(err, gitrepo.ErrMoved) && g.Parked != nil { // the person's later moves win over what was parked
		err = l.ws.Steady()
	}
	if err != nil {
		return err
	}
	if err := l.Journal.Append(append([]event.Body{settled}, notices...)...); err != nil {
		return err
	}
	l.ws.Tidy(g.Good.Git)
	return nil
}

// onGood runs do with the workspace in a good state. Whatever else was there is lifted out first and
// put back afterwards, by the next start if this one is killed.
func (l *Loop) onGood(good event.Good, do func() error) error {
	work, err := l.ws.Capture(good, "lifted out for a moment")
	if err != nil {
		return err
	}
	parked := event.Parked{Base: good.Snapshot, Snapshot: work.Snapshot}
	if git := l.gitNow(good); git != nil && good.Git != nil && (git.Branch != good.Git.Branch || git.Commit != good.Git.Commit) {
		parked.Git = git
	}
	if len(work.Changes) == 0 && parked.Git == nil {
		return do()
	}
	if err := l.Journal.Append(parked); err != nil {
		return err
	}
	if _, err := l.ws.RollBack(good); err != nil {
		return err
	}
	if parked.Git == nil {
		return errors.Join(do(), l.settle(l.Journal.State()))
	}
	refs := *good.Git
	refs.Index = parked.Git.Index // an earlier one may no longer be saved
	// Only for an action that they have approved are the person's own commits lifted out.
	if slices.ContainsFunc(l.Journal.State().Asks, state.Ask.Owed) {
		if err = l.ws.SwapGit(&refs); err == nil {
			err = errors.Join(do(), l.ws.SwapGit(parked.Git))
		}
	} else if _, err = l.ws.RestoreGit(&refs); err == nil {
		err = do()
	}
	return errors.Join(err, l.settle(l.Journal.State()))
}

// giveBack puts edits of the person's back in the workspace, the latest first: of two that clash, that one wins.
func (l *Loop) giveBack(s state.State) error {
	g := s.Current()
	returned, err := l.ws.GiveBack(g.Good, g.Owed[len(g.Owed)-1])
	if err != nil {
		return err
	}
	l.adopted = false
	return l.Journal.Append(returned)
}

// finish leaves the generation in good order: nothing pending, every gate's state known, and its
// best measured on the held-out score.
func (l *Loop) finish(ctx context.Context, end End) error {
	if err := l.abandon(); err != nil {
		return err
	}
	if makeUpDue(l.Journal.State().Current()) {
		if err := l.makeUp(l.Journal.State()); err != nil {
			return err
		}
	}
	if s := l.Journal.State(); s.Current().Unsettled != "" {
		if err := l.settle(s); err != nil {
			return err
		}
	}
	if err := l.commitNotes(); err != nil {
		return err
	}
	if end.Reason != event.Stopped { // a stopped run can still be answered
		if err := l.closeAsks(func(state.Ask) bool { return true }); err != nil {
			return err
		}
	}
	if err := l.holdOut(ctx, false); err != nil {
		return err
	}
	if s := l.Journal.State(); s.Current().Reinstall {
		if err := l.reinstall(ctx, s); err != nil {
			return err
		}
	}
	err := l.runLastGates(ctx)
	for err == nil && len(l.Journal.State().Current().Owed) > 0 {
		err = l.giveBack(l.Journal.State())
	}
	return err
}

// runLastGates runs the gates whose result on the last good state is not known.
func (l *Loop) runLastGates(ctx context.Context) error {
	s := l.Journal.State()
	g := s.Current()
	if len(g.Good.Gates) >= len(l.Config.Gates) {
		return nil
	}
	return l.remeasure(s, func(j backpressure.Judge, m *event.Measured) error {
		gates, flaky, err := j.Final(ctx, func(gate configs.Gate) bool { return !g.Good.Knows(gate.Name) })
		m.Good.Gates, m.Flaky = backpressure.Merge(m.Good.Gates, gates), few(flaky)
		return err
	})
}

// abandon rolls back work that is still pending.
func (l *Loop) abandon() error {
	g := l.Journal.State().Current()
	if !g.Pending() {
		return nil
	}
	work, err := l.ws.Capture(g.Good, "pending at the end")
	if err != nil {
		return err
	}
	good, err := l.ws.KeepNotes(g.Good, g.Left, work)
	if err != nil {
		return err
	}
	if err := l.Journal.Append(event.Abandoned{Snapshot: work.Snapshot, Good: good, Reinstall: l.ws.NeedSetup(work.Substantial)}); err != nil {
		return err
	}
	return l.settle(l.Journal.State())
}

func (l *Loop) commitNotes() (err error) {
	s := l.Journal.State()
	if g := s.Current(); len(g.Good.Notes) == 0 || g.Good.Step == 0 || g.Unjudged {
		return nil
	}
	m := l.measured(s)
	if m.Good.Git, err = l.ws.CommitNotes(m.Good); errors.Is(err, gitrepo.ErrMoved) || errors.Is(err, gitrepo.ErrInUse) {
		return err
	} else if err != nil {
		return l.warn("the latest notes could not be committed: " + err.Error())
	}
	m.Good.Notes, m.Quiet = nil, true
	return l.Journal.Append(m)
}

// halt ends at once. A run that stops so is left as it is, to be resumed; a generation is not.
func (l *Loop) halt(s state.State, end End) error {
	if end.OfRun() {
		return nil
	}
	if s.Launch != nil {
		work, err := l.ws.Peek(s.Current().Good, "cut off")
		if err == nil {
			err = l.setAside(s, work)
		}
		if err != nil {
			return err
		}
	}
	if err := l.Journal.Append(event.Halted{}); err != nil {
		return err
	}
	return errInterrupted // round again, to end the generation in good order
}

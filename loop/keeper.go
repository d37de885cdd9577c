package loop

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// A keeper makes the workspace and its repository what the journal says that they are.
type keeper struct{ *scope }

// settle makes the workspace and its repository what the journal says they are. It is safe to repeat.
func (k *keeper) settle(s state.Lane) error {
	g := s.Generation
	var settled event.Settled
	git := g.Good.Git
	switch {
	case g.Parked != nil:
		git = g.Parked.Git
		if err := k.ws.Rollback.Reapply(g.Good, g.Parked.Base, g.Parked.Snapshot); err != nil {
			return err
		}
	case g.Unsettled != g.Good.Snapshot:
		undone, err := k.ws.Rollback.RollBackFrom(g.Good, g.Unsettled)
		if err != nil {
			return fmt.Errorf("roll back: %w", err)
		}
		paths := snapshot.Paths(undone.Changes)
		settled = event.Settled{Reverted: few(paths), Count: len(paths), Restore: undone.Snapshot[:snapshot.ShortID]}
		if last := g.ThisRun.Last; last != nil {
			if differs, err := k.ws.Differs(undone, last.Snapshot); err == nil && !differs {
				settled.Restore = strconv.Itoa(last.Step)
			}
		}
	}
	notices, err := k.restoreGit(git)
	if errors.Is(err, gitrepo.ErrMoved) && g.Parked != nil { // the person's later moves win over what was parked
		err = k.ws.Steady()
	}
	if err != nil {
		return err
	}
	if err := k.ledger.Append(append([]event.Body{settled}, notices...)...); err != nil {
		return err
	}
	k.ws.Branch.Tidy(g.Good.Git)
	return nil
}

// onGood runs do with the workspace in a good state. Whatever else was there is lifted out first and
// put back afterwards, by the next start if this one is killed.
func (k *keeper) onGood(good event.Good, do func() error) error {
	work, err := k.ws.Capture(good, "lifted out for a moment")
	if err != nil {
		return err
	}
	parked := event.Parked{Base: good.Snapshot, Snapshot: work.Snapshot}
	if git := k.gitNow(good); git != nil && good.Git != nil && (git.Branch != good.Git.Branch || git.Commit != good.Git.Commit) {
		parked.Git = git
	}
	if len(work.Changes) == 0 && parked.Git == nil {
		return do()
	}
	if err := k.ledger.Append(parked); err != nil {
		return err
	}
	if _, err := k.ws.Rollback.RollBack(good); err != nil {
		return err
	}
	if parked.Git == nil {
		return errors.Join(do(), k.settle(k.ledger.Lane()))
	}
	refs := *good.Git
	refs.Index = parked.Git.Index // an earlier one may no longer be saved
	// Only for an action that they have approved are the person's own commits lifted out.
	if slices.ContainsFunc(k.ledger.Lane().Asks, state.Ask.Owed) {
		if err = k.ws.Branch.SwapGit(&refs); err == nil {
			err = errors.Join(do(), k.ws.Branch.SwapGit(parked.Git))
		}
	} else if _, err = k.ws.Branch.RestoreGit(&refs); err == nil {
		err = do()
	}
	return errors.Join(err, k.settle(k.ledger.Lane()))
}

// giveBack puts edits of the person's back in the workspace, the latest first: of two that clash, that one wins.
func (k *keeper) giveBack(s state.Lane) error {
	g := s.Generation
	returned, err := k.ws.GiveBack(g.Good, g.Owed[len(g.Owed)-1])
	if err != nil {
		return err
	}
	k.adopted = false
	return k.ledger.Append(returned)
}

func (k *keeper) giveAllBack() (err error) {
	for err == nil && len(k.ledger.Lane().Owed) > 0 {
		err = k.giveBack(k.ledger.Lane())
	}
	return err
}

// abandon rolls back work that is still pending.
func (k *keeper) abandon() error {
	g := k.ledger.Lane()
	if !g.Pending() {
		return nil
	}
	work, err := k.ws.Capture(g.Good, "pending at the end")
	if err != nil {
		return err
	}
	good, err := k.ws.Rollback.KeepNotes(g.Good, g.Left, work)
	if err != nil {
		return err
	}
	if err := k.ledger.Append(event.Abandoned{Snapshot: work.Snapshot, Good: good, Reinstall: k.ws.NeedSetup(work.Substantial)}); err != nil {
		return err
	}
	return k.settle(k.ledger.Lane())
}

// recheck brings back the oldest work that was rolled back through no fault of its own, as a launch
// that has already ended. It is then judged like any other.
func (k *keeper) recheck(s state.Lane) error {
	g := s.Generation
	held := g.Held[0]
	if claimAccepted(g) { // the agent counted on this work when it claimed done, so the claim is heard again with it
		held.Signals = event.Signals{Done: true, Why: g.ThisRun.Last.Why}
	}
	merged, conflicts, err := k.ws.Rollback.Rebase(g.Good, held.Base, held.Snapshot)
	if err != nil {
		return err
	}
	applies := len(conflicts) == 0 && merged != g.Good.Snapshot // a later step may have done the same
	events := []event.Body{event.Rechecking{Step: held.Step, Applies: applies, Conflicts: few(conflicts)}}
	if applies {
		events = append(events,
			event.Launched{Launch: k.permit.Launch, Step: held.Step, Generation: g.Number, Harness: held.Harness, Again: true},
			event.LaunchEnded{Outcome: event.OK, Summary: held.Summary, Signals: held.Signals},
			event.Parked{Base: g.Good.Snapshot, Snapshot: merged})
	}
	return k.ledger.Append(events...)
}

// gitNow returns the repository's state, or nil if there is none that can be read, or the person has just changed it.
func (k *keeper) gitNow(good event.Good) *event.Git {
	git, err := k.ws.Branch.GitNow(good.Git)
	if err != nil || k.ws.Steady() != nil {
		return nil
	}
	return git
}

// restoreGit puts the repository in a recorded state, and returns the events that follow from that.
func (k *keeper) restoreGit(git *event.Git) (notices []event.Body, err error) {
	switch startWas, err := k.ws.Branch.RestoreGit(git); {
	case mustRetry(k.Task, err):
		return nil, err
	case err != nil:
		notices = append(notices, event.Notice{Text: "the files are right, but the repository could not be put in order: " + err.Error(), Warning: true})
		if own := k.ledger.Lane().Good.Git; own.OwnBranch() != "" {
			behind := *own
			behind.Behind = true
			notices = append(notices, event.RepoChanged{Git: &behind})
		}
	case startWas != "":
		notices = append(notices, event.Notice{Warning: true, Text: fmt.Sprintf("%s moved during the step, and is put back; it was at %s",
			git.StartBranch(), startWas[:snapshot.ShortID])})
	}
	return notices, nil
}

// reportPutBack says where to find what changed while the checks ran. In place, the workspace has told
// the person already. In a copy that they have had to themselves it may be theirs too.
func (k *keeper) reportPutBack(left generations.Work, launch int, log io.Writer) error {
	paths := snapshot.Paths(left.Changes)
	where := "furrow restore " + left.Snapshot[:snapshot.ShortID] + " --to DIR"
	theirs := launch == 0 && !k.built && (k.ws.Nested || k.Site.Rehearsing != "") && !k.ws.Throwaway
	if theirs && k.Site.Rehearsing != "" { // whose snapshots are about to be thrown away
		var err error
		if where, err = k.ws.Rollback.Rescue(left); err != nil {
			return err
		}
	}
	report := fmt.Sprintf("put back %s, which changed while the checks ran; for those changes: %s", text.List(paths, len(paths)), where)
	if fmt.Fprintln(log, "==", report); theirs {
		return k.ledger.Append(event.Notice{Text: report})
	}
	return nil
}

package loop

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// nextGood works out the last good state that follows from a verdict. It changes nothing in the workspace.
func (k *keeper) nextGood(s state.Lane, work generations.Work, j *event.Decided) (warnings []event.Body, err error) {
	var commit []snapshot.Change
	switch j.Verdict {
	case event.Pending:
		j.Message = messageOf(s)
		return nil, nil
	case event.Kept:
		j.Good.Step, commit = max(j.Good.Step, j.Step), work.Substantial // it may be an earlier one, judged again
		j.Message, j.Products = cmp.Or(messageOf(s), text.Line(s.Work.Item.Title, 72)), k.ws.Result.Products(commit)
		if j.Good, err = k.ws.Rollback.Keep(j.Good, work); err == nil {
			j.Good, err = k.ws.Branch.HoldNotes(j.Good, j.Before, work)
		}
	default:
		j.Good, err = k.ws.Rollback.KeepNotes(j.Good, j.Before, work)
	}
	if err != nil {
		return nil, err
	}
	if !j.Verdict.RolledBack() {
		if warnings, err = k.commit(s, work, commit, j); err != nil {
			return nil, err
		}
	}
	j.Settle = j.Good.Git != nil || j.Good.Snapshot != j.Snapshot
	return warnings, nil
}

// commit gives a verdict's good state the commit of some changes or, if that fails, notes that it is owed.
func (k *keeper) commit(s state.Lane, work generations.Work, changes []snapshot.Change, j *event.Decided) (warnings []event.Body, err error) {
	g := s.Generation
	if len(changes) > 0 && k.ws.Shared {
		if warnings, err = k.overwritten(g.Good, work, j.Step); err != nil {
			return nil, err
		}
	}
	git, err := k.ws.Branch.Commit(j.Good.Git, changes, generations.CommitMessage(j.Step, j.Message, snapshot.Paths(changes), j.Score))
	if err != nil && !mustRetry(k.Task, err) {
		warnings = append(warnings, event.Notice{Text: fmt.Sprintf("step %d is kept, but could not be committed yet: %v", j.Step, err), Warning: true})
		git, err = k.ws.Branch.Owing(j.Good.Git, changes)
	}
	if j.Good.Git = git; git != nil && git.Gone {
		warnings = append(warnings, k.branchNews(g, git)...)
	}
	return warnings, err
}

// overwritten names the work of the person's that keeping a step takes away.
func (k *keeper) overwritten(good event.Good, work generations.Work, step int) (events []event.Body, err error) {
	name := func(paths []string, kind, id string) {
		if len(paths) > 0 {
			events = append(events, event.Removed{Paths: few(paths), Count: len(paths), Why: fmt.Sprintf("%s work that step %d overwrote", kind, step), Snapshot: id})
		}
	}
	lost, err1 := k.ws.Guardian.Overwritten(good.Git, work)
	staged, id, err2 := k.ws.Guardian.SaveStaged(good, work)
	name(lost, "uncommitted", good.Snapshot)
	name(staged, "staged", id)
	if err = errors.Join(err1, err2); err != nil && !mustRetry(k.Task, err) { // the commit will meet the same fault, and be owed
		k.Log.Dropped("compare a step with the person's work", err)
		err = nil
	}
	return events, err
}

func (k *keeper) commitNotes() (err error) {
	s := k.ledger.Lane()
	if g := s.Generation; len(g.Good.Notes) == 0 || g.Good.Step == 0 || g.Unchecked {
		return nil
	}
	m := measured(s, k.Config)
	if m.Good.Git, err = k.ws.Branch.CommitNotes(m.Good); errors.Is(err, gitrepo.ErrMoved) || errors.Is(err, gitrepo.ErrInUse) {
		return err
	} else if err != nil {
		return warn(k.ledger, "the latest notes could not be committed: "+err.Error())
	}
	if m.Good.Notes, m.Good.NotesKept, m.Quiet = nil, false, true; !m.Good.Git.Moved(s.Good.Git) {
		return k.ledger.Append(m)
	}
	if err := k.ledger.Append(m, event.RepoChanged{Git: m.Good.Git, Settle: true}); err != nil {
		return err
	}
	return k.settle(k.ledger.Lane())
}

// makeUpDue reports whether the branch may lack kept work that could be committed now.
func makeUpDue(g state.Generation) bool {
	return g.Good.Git != nil && g.Good.Git.Behind && !g.Pending() && !g.Unchecked
}

// makeUp commits what the branch lacks. If that fails, it is tried again after the next step.
func (k *keeper) makeUp(s state.Lane) error {
	good := s.Good
	if !k.ws.HasRepo() {
		k.madeUp = true
		return nil
	}
	git, reverted, err := k.ws.Branch.MakeUp(good)
	if err == nil {
		err = k.ws.Steady()
	}
	if k.madeUp = !mustRetry(k.Task, err); !k.madeUp {
		return err
	}
	if err != nil {
		return nil // the step's own warning has given the cause, and the card says that work is missing
	}
	events := []event.Body{event.RepoChanged{Git: git, Settle: true}}
	if len(reverted) > 0 && git.Commit != good.Git.Commit {
		why := fmt.Sprintf("your commit %.12s, reverted since the step that you made it in was rolled back", good.Git.Absorbed.To)
		events = append(events, event.Removed{Paths: few(reverted), Count: len(reverted), Why: why, RevertedBy: git.Commit})
	}
	return k.ledger.Append(events...)
}

// branchNews says what is new about the branch.
func (k *keeper) branchNews(g state.Generation, now *event.Git) []event.Body {
	was := g.Good.Git
	switch {
	case now != nil && now.Gone && !was.Gone:
		return []event.Body{event.Notice{Warning: true, Text: "the git repository in " + k.ws.Root + " is gone; furrow goes on with its snapshots alone, " +
			"and commits the kept work if there is one again. furrow restore brings back the files of any step"}}
	case k.ws.Nested || now.OwnBranch() == "" || now.OwnBranch() == was.OwnBranch():
		return nil
	case was.OwnBranch() != "" && g.ThisRun.Kept > 0:
		return []event.Body{event.Notice{Warning: true, Text: fmt.Sprintf("HEAD has left %s, which holds the steps so far; "+
			"kept steps are committed on the branch %s", was.OwnBranch(), now.OwnBranch())}}
	}
	return []event.Body{event.Notice{Text: "kept steps are committed on the branch " + now.OwnBranch() +
		", without your hooks or signing; furrow finish makes a branch with both"}}
}

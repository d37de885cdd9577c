package loop

import (
	"slices"

	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// undoDue waits for work that is not good yet to be kept or rolled back, since that builds on the step.
func undoDue(g state.Generation) bool { return len(g.ToUndo) > 0 && !g.HoldsWork() }

// undo takes out the step that the person has named. The checks are run next, as after an edit of theirs.
func (k *keeper) undo(s state.Lane) error {
	asked := s.ToUndo[0]
	events, err := k.ledger.History()
	if err != nil {
		return err
	}
	u, err := k.ws.Editor.Undo(s.Generation, events, asked.Step)
	if fault.IsSetup(err) {
		return k.ledger.Append(event.Undone{Step: asked.Step, Problem: err.Error()})
	} else if err != nil {
		return err
	}
	k.adopted = false
	why := k.Vault.Redact(asked.Why)
	done := []event.Body{
		event.Undone{Step: asked.Step, Subject: u.Subject, Why: why},
		event.Revised{Good: u.Good, Message: u.Message(asked.Step, why), Remeasure: true, Reinstall: k.ws.NeedSetup(u.Changes)},
	}
	// After a run nothing else would correct the count. With no blob, a run reads the plan again.
	if read := s.ThisRun.Plan.PlanRead; u.Plan != nil && read.File != "" {
		read.Items, read.Done, read.Current, read.Renamed, read.Blob = len(u.Plan.Items), u.Plan.Done(), s.Work.Item, nil, ""
		done = append(done, read)
	}
	return k.ledger.Append(done...)
}

// isUpkeep reports whether a move only keeps the files and their results in order, and so can be made between runs.
func (k Kind) isUpkeep() bool {
	return slices.Contains([]Kind{Rejoin, Place, Follow, Settle, Commit, GiveBack, Adopt, MakeUp, Reinstall, Undo}, k)
}

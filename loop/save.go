package loop

import (
	"fmt"
	"io"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// saveWork saves the files as the launch left them, and says whether they are to be judged.
func (k *keeper) saveWork(s state.Lane) (work generations.Work, isStep bool, err error) {
	g, outcome := s.Generation, s.Launch.Ended.Outcome
	if s.Launch.Judge || !outcome.MakesStep(false) {
		work, err = k.unwiped(s, func() (generations.Work, error) {
			return k.ws.Peek(g.Good, fmt.Sprintf("launch %d, which was not judged", s.Launch.Launch))
		})
		if err != nil || s.Launch.Judge || !outcome.MakesStep(true) {
			return work, false, err
		}
		if changed, err := k.ws.Differs(work, g.AsLeft()); err != nil || !changed {
			return work, false, err
		}
	}
	if err := k.undoChecks(s); err != nil {
		return work, false, err
	}
	work, err = k.unwiped(s, func() (generations.Work, error) { return k.ws.CaptureStep(g.Good, s.Launch.Step) })
	if k.away != nil && s.Launch.Work == "" {
		work.Oversize, work.Strays = append(work.Oversize, k.away.last.Oversize...), k.away.last.Strays
	}
	if err == nil && k.hasMoved(s) { // another machine's checks say nothing until they have met the last good state
		return work, false, nil
	}
	if err == nil && k.Config.Checked() {
		err = k.ledger.Append(event.Checking{Snapshot: work.Snapshot})
	}
	return work, true, err
}

// hasMoved reports whether the open launch was made on another machine than the next check would be.
func (k *keeper) hasMoved(s state.Lane) bool { return unplaced(s, k.permit) || s.Place.New }

// unwiped captures a launch's work, with whatever it wiped out of the person's uncommitted work put back.
// After a kill that is left for later, since the person may have discarded it themselves.
func (k *keeper) unwiped(s state.Lane, capture func() (generations.Work, error)) (generations.Work, error) {
	work, err := capture()
	if err != nil || s.Launch.Ended.Unseen {
		return work, err
	}
	if changed, err := k.ws.Guardian.Unwipe(s.Good.Git, work); err != nil || !changed {
		return work, err
	}
	mended, err := capture()
	mended.Oversize = append(mended.Oversize, work.Oversize...)
	return mended, err
}

// undoChecks removes what has changed since checks began that furrow did not see to their end. What is
// the person's comes back after the step, like any edit during a check.
func (k *keeper) undoChecks(s state.Lane) error {
	if s.Launch.Work == "" {
		return nil
	}
	left, err := k.ws.Rollback.BackTo(s.Good, s.Launch.Work)
	if err != nil || len(left.Changes) == 0 {
		return err
	}
	return k.reportPutBack(left, 0, io.Discard)
}

// setAside leaves the files of a launch that is not a step for the next one.
func (k *keeper) setAside(s state.Lane, work generations.Work) error {
	g := s.Generation
	changed, err := k.ws.Differs(work, g.Left)
	if err != nil {
		return err
	}
	aside := event.SetAside{Changed: changed || k.gitNow(g.Good).Moved(g.Good.Git), Snapshot: work.Snapshot}
	if k.hasMoved(s) && !s.Launch.Judge && s.Launch.Ended.Outcome.MakesStep(true) {
		aside.Why = "its generation moved to another machine"
	}
	return k.ledger.Append(aside)
}

package history

import (
	"cmp"

	"github.com/furrow/furrow/internal/record/event"
)

// A Branch is the part of a generation's history that its present branch holds, over any number of runs.
type Branch struct {
	Start     event.Good // as it was first measured
	Base      string     // the person's branch that it started from, as a full ref name
	FirstStep int
	Usage     event.Usage

	HooksChanged bool   // git's settings or hooks changed during a run
	OpenHooks    string // their digest at the start of a run that has not closed
}

// BranchOf folds the events of a generation. With ref "", it is all of them.
func BranchOf(events []event.Event, generation int, ref string) (b Branch) {
	var launches Follower
	began := false
	for _, e := range events {
		launch, complete := launches.Add(e)
		if complete && began && launch.Generation == generation {
			b.Usage, b.FirstStep = b.Usage.Plus(launch.Usage), cmp.Or(b.FirstStep, launch.Step)
		}
		var good event.Good
		switch body := e.Body.(type) {
		case event.Measured:
			if body.Generation == generation {
				good, b.OpenHooks = body.Good, cmp.Or(b.OpenHooks, body.Hooks)
			}
		case event.Followed:
			good = body.Good
		case event.Imported:
			b.OpenHooks = ""
		case event.RunClosed:
			b.HooksChanged = b.HooksChanged || began && body.Hooks != "" && b.OpenHooks != "" && body.Hooks != b.OpenHooks
			if body.Hooks != "" && !body.Reason.Resumable() {
				b.OpenHooks = ""
			}
		}
		if !began && good.Snapshot != "" && (ref == "" || good.Git != nil && good.Git.Branch == ref) {
			if began, b.Start = true, good; good.Git != nil {
				b.Base = good.Git.Start
			}
		}
	}
	return b
}

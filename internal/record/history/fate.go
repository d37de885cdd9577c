package history

import (
	"slices"

	"github.com/furrow/furrow/internal/record/event"
)

// settleFates gives pending steps the fate that an event decides, and returns their indexes. own is
// the index of the launch that the event is about.
func (ls Launches) settleFates(e event.Event, own int) (changed []int) {
	settle := func(carried []int, fate event.PendingFate, with int) {
		for _, launch := range carried {
			if i := ls.last(func(l *Launch) bool { return l.Launch == launch }); i >= 0 {
				ls[i].Fate, ls[i].FateStep, changed = fate, with, append(changed, i)
			}
		}
	}
	// An event that names no generation is from the first release, or about them all.
	settleOpen := func(fate event.PendingFate) {
		for i := range ls {
			if l := &ls[i]; l.undecided() && (e.Generation == 0 || l.Generation == e.Generation) {
				l.Fate, changed = fate, append(changed, i)
			}
		}
	}
	switch b := e.Body.(type) {
	case event.Decided:
		ls.carry(own)
		if fate := b.Verdict.FateOfPending(); fate != "" {
			settle(ls[own].carries, fate, b.Step)
		} else if ls[own].Again { // they were rolled back with it, and are back with it
			settle(ls[own].carries, "", 0)
		}
	case event.Abandoned:
		settleOpen(event.RolledBackLater)
	case event.JournalSalvaged, event.SnapshotsReset: // the run goes on from the files as they are
		settleOpen(event.KeptLater)
	}
	return changed
}

func (l *Launch) undecided() bool {
	return l.Decided != nil && l.Decided.Verdict == event.Pending && l.Fate == ""
}

// carry notes which pending steps' work was in the files of a launch that has just become a step.
func (ls Launches) carry(own int) {
	step := &ls[own]
	i := ls[:own].last(func(l *Launch) bool {
		return l.Decided != nil && l.Generation == step.Generation && (!step.Again || l.Step == step.Step)
	})
	switch {
	case i < 0:
	case step.Again:
		step.carries = ls[i].carries
	case ls[i].undecided():
		before := &ls[i]
		step.carries, step.Carries = append(slices.Clip(before.carries), before.Launch), append(slices.Clip(before.Carries), before.Step)
		step.Base = before.Decided.Good.Snapshot
	}
}

// last returns the index of the last launch that matches, or -1.
func (ls Launches) last(matches func(*Launch) bool) int {
	for i := len(ls) - 1; i >= 0; i-- {
		if matches(&ls[i]) {
			return i
		}
	}
	return -1
}

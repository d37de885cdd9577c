// Package history is the one fold from events to launches. Whatever needs to know what became of each
// launch builds on it.
package history

import (
	"slices"
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

// A Launch gathers the events of one launch.
type Launch struct {
	event.Launched
	At      time.Time
	Usage   event.Usage // so far
	Ended   event.LaunchEnded
	EndedAt time.Time // zero while it runs

	// At most one of these is set, and then the launch is complete.
	Decided  *event.Decided
	SetAside *event.SetAside

	// What followed a step.
	Verified  *event.Verified
	Reviewed  *event.Review     // the last word of the reviewer
	Dismissed bool              // a second opinion dismissed a suspicion of collapse
	Fate      event.PendingFate // of a pending step
	FateStep  int               // the step whose verdict decided that; 0 if none did

	// For a step that follows pending ones.
	Carries []int  // their numbers
	Base    string // the snapshot of the last good state, which lacks their work
	carries []int  // their launches
}

// Complete reports whether the launch has become a step, or has been set aside.
func (l Launch) Complete() bool { return l.Decided != nil || l.SetAside != nil }

// Launches are oldest first.
type Launches []Launch

// Of folds some events.
func Of(events []event.Event) (launches Launches) {
	for _, e := range events {
		launches.Add(e)
	}
	return launches
}

// Add takes in the next event, and returns the indexes of the launches that it changed.
func (ls *Launches) Add(e event.Event) (changed []int) {
	own := ls.add(e)
	if changed = ls.settleFates(e, own); own >= 0 {
		changed = append(changed, own)
	}
	return changed
}

// add returns the index of the launch that an event is about, or -1.
func (ls *Launches) add(e event.Event) int {
	if b, ok := e.Body.(event.Launched); ok {
		*ls = append(*ls, Launch{Launched: b, At: e.At})
		return len(*ls) - 1
	}
	i := ls.find(e)
	if b, ok := e.Body.(event.Decided); ok && i < 0 { // the reader came in after the launch had ended
		late := Launch{Launched: event.Launched{Launch: e.Launch, Generation: b.Generation}, Ended: event.LaunchEnded{Outcome: event.OK}}
		i, *ls = len(*ls), append(*ls, late)
	}
	if i < 0 || !(*ls)[i].apply(e) {
		return -1
	}
	return i
}

// find returns the launch that an event is about. Events from the first release name none, and mean the last.
func (ls Launches) find(e event.Event) int {
	concerns := func(l Launch) bool { return e.Launch == 0 || l.Launch == e.Launch }
	switch e.Body.(type) {
	case event.Verified, event.Reviewed, event.Review:
		concerns = func(l Launch) bool { return l.Decided != nil && (e.Generation == 0 || l.Generation == e.Generation) }
	}
	for i, l := range slices.Backward(ls) {
		if concerns(l) {
			return i
		}
	}
	return -1
}

func (l *Launch) apply(e event.Event) (changed bool) {
	switch b := e.Body.(type) {
	case event.Delivered:
		l.Messages = append(slices.Clip(l.Messages), b.ID)
	case event.Spent:
		l.Usage = b.Usage
	case event.LaunchEnded:
		l.Ended, l.EndedAt, l.Usage = b, e.At, b.Usage
	case event.SetAside:
		l.SetAside = &b
	case event.Decided:
		l.Decided, l.Step = &b, b.Step
	case event.Verified:
		l.Verified = &b
	case event.Review:
		l.Reviewed = &b
	case event.Reviewed:
		l.Dismissed = l.Dismissed || b.Dismissed
	default:
		return false
	}
	return true
}

// A Follower folds events as they come, and holds on to no launch that is complete.
type Follower struct{ open Launches }

// Add takes in the next event, and returns the launch that it completed, if any.
func (f *Follower) Add(e event.Event) (Launch, bool) {
	i := f.open.add(e)
	if i < 0 || !f.open[i].Complete() {
		return Launch{}, false
	}
	launch := f.open[i]
	f.open = slices.Delete(f.open, i, i+1)
	return launch, true
}

// WithGenerations returns the events with a generation each. One of the whole task, or from the first release,
// gets the last that was opened.
func WithGenerations(events []event.Event) []event.Event {
	events = slices.Clone(events)
	current := 0
	for i, e := range events {
		if b, ok := e.Body.(event.GenerationOpened); ok {
			current = b.Generation
		}
		if e.Generation == 0 {
			events[i].Generation = current
		}
	}
	return events
}

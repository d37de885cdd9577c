package state

import (
	"slices"
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

// This file holds what follows from a run having several generations at once.

// Active lists the generations that the run has turned to and that have not ended, in that order.
func (s State) Active() []Generation {
	active := make([]Generation, 0, len(s.Run.Active))
	for _, number := range s.Run.Active {
		g, _ := s.Generation(number)
		active = append(active, g)
	}
	return active
}

// IsActive reports whether a generation is one of Active.
func (s State) IsActive(number int) bool { return slices.Contains(s.Run.Active, number) }

// NextStep returns the number of a generation's next step. Once a launch has had a number, its generation
// keeps that until it has made the step. taken are numbers that are promised to others.
func (s State) NextStep(generation int, taken ...int) int {
	taken = slices.Clip(taken)
	for i := range s.Generations {
		switch g := &s.Generations[i]; {
		case g.ThisRun.Claimed == 0 || !s.IsActive(g.Number):
		case g.Number == generation:
			return g.ThisRun.Claimed
		default:
			taken = append(taken, g.ThisRun.Claimed)
		}
	}
	next := s.Steps + 1
	for slices.Contains(taken, next) {
		next++
	}
	return next
}

// lowestNextStep is the least that the number of a generation's next step can be, whatever its siblings do.
func (s State) lowestNextStep(generation int) int { return min(s.Steps+1, s.NextStep(generation)) }

// Asking returns the first active generation that can do nothing until the person replies, or 0.
func (s State) Asking() int {
	g, _ := find(s.Active(), s.asks)
	return g.Number
}

func (s State) asks(g Generation) bool { return Lane{Generation: g, Asks: s.AsksOf(g.Number)}.Asking() }

// Stepping reports whether the generation has an open launch that may become a new step.
func (g Generation) Stepping() bool { return g.Launch != nil && !g.Launch.Judge && !g.Launch.Again }

// Waiting returns what the run waits for, or nil if any generation is at work. Of several waits, it is the
// first that needs the person, or else the first.
func (s State) Waiting() (wait *event.Waiting) {
	if s.Wait != nil {
		return s.Wait
	}
	for _, g := range s.Active() {
		switch {
		case g.Wait == nil:
			return nil
		case wait == nil || g.Wait.Cause == event.ForPerson && wait.Cause != event.ForPerson:
			wait = g.Wait
		}
	}
	return wait
}

// RestEnds returns when the first of the run's generations will have rested, or zero if one owes no rest.
func (s State) RestEnds() (end time.Time) {
	if s.Run.Ended() || slices.ContainsFunc(s.Messages, func(m Message) bool { return m.Seen == 0 }) {
		return end
	}
	for _, g := range s.Active() {
		if g.ThisRun.Rest == nil {
			return time.Time{}
		}
		if until := g.ThisRun.Rest.Until; end.IsZero() || until.Before(end) {
			end = until
		}
	}
	return end
}

// AnyWaits reports whether the run or any of its generations waits.
func (s State) AnyWaits() bool {
	return s.Wait != nil || slices.ContainsFunc(s.Active(), func(g Generation) bool { return g.Wait != nil })
}

// PhaseOf returns the phase of one generation, given whether a process is running the task.
func (s State) PhaseOf(g Generation, live bool) Phase {
	switch {
	case !s.IsActive(g.Number) || s.Run.Ended():
		return Ended
	case !live || !s.Run.Open:
		return Stopped
	case s.asks(g):
		return Asking
	case s.Wait != nil || g.Wait != nil:
		return Waiting
	}
	return Running
}

// AsksOf leaves out the asks that another generation has yet to deal with, so that those pause only that one.
func (s State) AsksOf(generation int) Asks {
	return without(s.Asks, func(a Ask) bool {
		return a.Generation != generation && s.IsActive(a.Generation) && (a.Reply == "" || a.Owed())
	})
}

// isNews reports whether an ask is from the last step of a generation that goes on, whose next prompt needs it.
func (s State) isNews(a Ask) bool {
	g, _ := s.Generation(a.Generation)
	return s.IsActive(g.Number) && a.Step == g.LastNumber
}

// remember adds a step to Recent. However busy its siblings, an active generation keeps what its prompt shows.
func (s *State) remember(step Step) {
	all, own := append(slices.Clone(s.Recent), step), map[int]int{}
	s.Recent = make([]Step, 0, len(all))
	for _, step := range slices.Backward(all) {
		if own[step.Generation]++; len(s.Recent) < recentSteps || s.IsActive(step.Generation) && own[step.Generation] <= ownRecentSteps {
			s.Recent = append(s.Recent, step)
		}
	}
	slices.Reverse(s.Recent)
}

// halted notes that a generation has cut off what the person wanted cut off.
func (s *State) halted(generation int) {
	if s.Run.Stop == nil || !s.Run.Stop.Generation {
		return
	}
	s.Run.Halted = append(slices.Clone(s.Run.Halted), generation)
	if !slices.ContainsFunc(s.Run.Active, func(other int) bool { return !slices.Contains(s.Run.Halted, other) }) {
		s.Run.Stop = &event.StopAsked{Generation: true}
	}
}

// stopFor returns the person's request to stop, as it stands for one generation.
func (s State) stopFor(generation int) *event.StopAsked {
	if stop := s.Run.Stop; stop != nil && stop.Generation && slices.Contains(s.Run.Halted, generation) {
		return &event.StopAsked{Generation: true}
	}
	return s.Run.Stop
}

// overlaps reports whether a launch was under way already when a sibling's met this trouble. It then says
// nothing new of the harness.
func (b Block) overlaps(launch Launch) bool {
	return b.Generation != 0 && b.Generation != launch.Generation && launch.At.Before(b.At)
}

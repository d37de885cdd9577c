package state

import (
	"cmp"
	"time"

	"github.com/furrow/furrow/internal/event"
)

// Launch is a launch that has not been judged or set aside.
type Launch struct {
	event.Launched
	At    time.Time
	Usage event.Usage
	Ended *event.LaunchEnded
	Work  string // its snapshot, once checks have begun on it
}

// A Block is a harness whose last launch failed.
type Block struct {
	Harness  string
	Outcome  event.Outcome
	Reason   string
	At       time.Time
	ResetsAt time.Time
	Overage  bool
	Count    int // launches running that ended this way
}

func (s *State) applyLaunch(e event.Event) {
	switch b := e.Body.(type) {
	case event.Launched:
		s.Launches, s.Launch, s.Wait = b.Launch, &Launch{Launched: b, At: e.At}, nil
		s.Run.Impatient = false
		s.markSeen(b.Step, b.Messages...)
	case event.Spent:
		launch := *s.Launch
		launch.Usage, s.Launch = b.Usage, &launch
	case event.LaunchEnded:
		launch := *s.Launch
		launch.Usage, launch.Ended, s.Launch = b.Usage, &b, &launch
		s.spend(b.Usage)
		s.Run.Payer = cmp.Or(b.Payer, s.Run.Payer)
		if b.Payer == event.APIKey {
			s.Run.Billed += b.Usage.Cost
		}
	}
}

// block notes what is wrong with the harness of a launch that did not become a step.
func (s *State) block(launch Launch, at time.Time) {
	ended := launch.Ended
	if ended.CutOff || ended.Unseen || ended.Outcome.Judged(false) {
		return // the harness is not at fault
	}
	s.Run.Launched = true
	block := Block{Harness: launch.Harness, Outcome: ended.Outcome, Reason: ended.Reason, At: at, ResetsAt: ended.ResetsAt, Overage: ended.Overage, Count: 1}
	if earlier, ok := s.Block(launch.Harness); ok && (earlier.Outcome == event.RateLimited) == (block.Outcome == event.RateLimited) {
		block.Count += earlier.Count
	}
	s.unblock(launch.Harness)
	s.Blocks = append(s.Blocks, block)
}

func (s *State) unblock(harness string) {
	s.Blocks = without(s.Blocks, func(b Block) bool { return b.Harness == harness })
}

// failuresAllowed is how many steps running a harness may fail, yet change files, before it is
// backed off like one that fails and changes none. All that it changes may be a log of its own.
const failuresAllowed = 10

// countFailure notes how the harness fared in a launch that became a step.
func (s *State) countFailure(b event.Judged, at time.Time) {
	ended := s.Launch.Ended
	s.unblock(s.Launch.Harness)
	if s.Failing++; ended.Outcome != event.Failed || b.Progress {
		s.Failing = 0
	}
	if s.Failing > failuresAllowed {
		s.Blocks = append(s.Blocks, Block{Harness: s.Launch.Harness, Outcome: ended.Outcome, Reason: ended.Reason, At: at, Count: s.Failing - failuresAllowed})
	}
}

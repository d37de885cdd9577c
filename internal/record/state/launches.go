package state

import (
	"cmp"
	"strings"
	"time"
	"unicode"

	"github.com/furrow/furrow/internal/record/event"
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
	Harness  string // see event.Login
	Worker   string
	Outcome  event.Outcome
	Reason   string
	At       time.Time
	ResetsAt time.Time
	Overage  bool

	Count    int  // how often running it has had to wait, for limits or else for failures; 0 if it need not
	Failures int  // launches running that failed, whether or not they became steps
	Alike    int  // launches running that ended for this very reason
	First    bool // it was the first launch since the process started

	// Of a launch that did not become a step: which step it was to be, and what the agent last said.
	Step, Generation int
	LastWords        string
}

func (s *State) applyLaunch(e event.Event) {
	switch b := e.Body.(type) {
	case event.Launched:
		s.Launches, s.Run.Impatient = b.Launch, false
		g := s.edit(b.Generation)
		if g.Launch, g.LastLaunch = (&Launch{Launched: b, At: e.At}), b.Launch; g.Stepping() {
			g.ThisRun.Claimed, g.Harness = b.Step, b.Harness
		}
		s.markSeen(b.Step, b.Messages...)
	case event.Spent:
		s.edit(e.Generation).editLaunch().Usage = b.Usage
	case event.LaunchEnded:
		g := s.edit(e.Generation)
		launch := g.editLaunch()
		launch.Usage, launch.Ended = b.Usage, &b
		g.countLaunch(*launch, e.At)
		s.spend(e.Generation, b.Usage)
		if !launch.Review && (b.Payer != "" || b.Usage.Cost > 0) {
			s.Run.Payer = b.Payer
		}
		if b.Payer != event.Subscription {
			s.Run.Billed += b.Usage.Cost
		}
	}
}

// editLaunch returns the open launch to change, as a copy that no earlier state shares.
func (g *Generation) editLaunch() *Launch {
	g.Launch = new(*g.Launch)
	return g.Launch
}

// UnderWay lists the launches that have not ended.
func (s State) UnderWay() (launches []*Launch) {
	for i := range s.Generations {
		if launch := s.Generations[i].Launch; launch != nil && launch.Ended == nil {
			launches = append(launches, launch)
		}
	}
	return launches
}

// Billed returns the part of the run's cost that no subscription is known to pay, launches under way included.
func (s State) Billed() float64 {
	_, billed := s.Reserved()
	billed += s.Run.Billed
	for _, launch := range s.UnderWay() {
		if launch.Payer != event.Subscription {
			billed += launch.Usage.Cost
		}
	}
	return billed
}

// Spending is a run's budget, and what has gone of it, launches under way included.
type Spending struct {
	Budget event.RunBudget
	Used   event.Usage
	Billed float64

	DefaultCost float64
}

// Spending returns the run's.
func (s State) Spending() Spending {
	return Spending{s.Budget(), s.Used(), s.Billed(), s.DefaultCost()}
}

// block notes what is wrong with the harness of a launch that did not become a step.
func (s *State) block(launch Launch, at time.Time) {
	ended := launch.Ended
	if ended.CutOff || ended.Unseen || ended.Outcome.MakesStep(false) {
		return // the harness is not at fault
	}
	block := Block{
		Harness: launch.Login(), Worker: launch.Worker, Outcome: ended.Outcome, Reason: ended.Reason, At: at, ResetsAt: ended.ResetsAt, Overage: ended.Overage,
		Count: 1, Alike: 1, First: !s.Run.Launched, Step: launch.Step, Generation: launch.Generation, LastWords: ended.Summary,
	}
	earlier, _ := s.Block(launch.Login())
	if (earlier.Outcome == event.RateLimited) == (block.Outcome == event.RateLimited) {
		block.Count += earlier.Count
	}
	if earlier.Outcome == block.Outcome && withoutDigits(earlier.Reason) == withoutDigits(block.Reason) {
		block.Alike += earlier.Alike
	}
	if block.Outcome != event.RateLimited {
		block.Failures = earlier.Failures + 1
	}
	if earlier.overlaps(launch) && earlier.Count > 0 {
		if earlier.Outcome != block.Outcome && block.Outcome != event.RateLimited {
			return
		}
		block.Count, block.Alike, block.Failures = earlier.Count, earlier.Alike, earlier.Failures
	}
	block.First = block.First || earlier.First && s.Run.SideBySide && earlier.Generation != launch.Generation
	if earlier.Step == block.Step && earlier.Generation == block.Generation {
		block.LastWords = cmp.Or(block.LastWords, earlier.LastWords)
	}
	s.unblock(launch.Login())
	s.Blocks, s.Run.Launched = append(s.Blocks, block), true
}

// withoutDigits leaves out of an error the times and process ids that make it look new.
func withoutDigits(reason string) string {
	return strings.Join(strings.FieldsFunc(reason, unicode.IsDigit), "")
}

func (s *State) unblock(harness string) {
	s.Blocks = without(s.Blocks, func(b Block) bool { return b.Harness == harness })
}

// failuresAllowed is how many steps running a harness may fail, yet change files, before it is
// backed off like one that fails and changes none. All that it changes may be a log of its own.
const failuresAllowed = 10

// countFailure notes how the harness fared in a launch that became a step.
func (s *State) countFailure(launch Launch, b event.Decided, at time.Time) {
	ended := launch.Ended
	earlier, _ := s.Block(launch.Login())
	if earlier.overlaps(launch) {
		return
	}
	s.unblock(launch.Login())
	ranOut := ended.Outcome == event.Timeout || ended.Outcome == event.Context
	if ended.Outcome == event.Failed && !b.Progress || ranOut && b.Verdict == event.Idle {
		s.Blocks = append(s.Blocks, Block{
			Harness: launch.Login(), Worker: launch.Worker, Outcome: ended.Outcome, Reason: ended.Reason, At: at,
			Failures: earlier.Failures + 1, Count: max(0, earlier.Failures+1-failuresAllowed),
		})
	}
}

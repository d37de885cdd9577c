package state

import (
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

// pastRuns is how many are remembered, for a scheduled run to build on.
const pastRuns = 5

// A PastRun is a run that has ended, in brief.
type PastRun struct {
	Number  int
	Started time.Time
	Reason  event.Reason
	Kept    int
	Dir     string // of its best generation, relative to the task directory
	Result  string // the result file in that, if it has one
	Summary string // of that generation's last kept step
}

// notePast remembers the run that has just closed.
func (s *State) notePast() {
	own := *s
	own.Generations = without(s.Generations, func(g Generation) bool { return g.Run != s.Run.Number })
	best, ok := own.Best()
	if !ok || !s.Run.Ended() {
		return
	}
	past := PastRun{Number: s.Run.Number, Started: s.Run.Started, Reason: s.Run.Closed.Reason, Kept: s.Run.Verdicts.Kept, Dir: best.Dir}
	if made := s.Run.Made; made != nil && made.Problem == "" {
		past.Result = s.Run.Result
	}
	if step, ok := find(s.Recent, func(step Step) bool { return step.Number == best.Good.Step }); ok && past.Kept > 0 {
		past.Summary = step.Summary
	}
	s.Past = with(without(s.Past, func(p PastRun) bool { return p.Number == past.Number }), past, pastRuns)
}

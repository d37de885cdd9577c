package loop

import (
	"fmt"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/fault"
	"github.com/furrow/furrow/internal/state"
)

// handovers lists the harnesses that began the next step, and said something before they failed.
func handovers(s state.State) []state.Block {
	return slices.DeleteFunc(slices.Clone(s.Blocks), func(b state.Block) bool {
		return b.Step != s.Steps+1 || b.Generation != s.Run.Generation || b.LastWords == ""
	})
}

// falseStart is the error for a run that someone has just started, and whose every harness needs
// them at its first launch. They would rather hear that now than have the run wait.
func (l *Loop) falseStart() error {
	s, agents := l.Journal.State(), l.Agents
	if !s.Run.Deadline.IsZero() {
		agents = agents[:1] // a leftover run uses no fallback
	}
	var problems []string
	first := false
	for _, agent := range agents {
		b, _ := s.Block(agent.Label)
		if !l.Attended || !b.Outcome.NeedsPerson() || b.Step != s.Steps+1 {
			return nil
		}
		first, problems = first || b.First, append(problems, fmt.Sprintf("%s cannot work (%s): %s", b.Harness, b.Outcome, b.Reason))
	}
	if !first {
		return nil
	}
	return fault.Setupf("%s", strings.Join(problems, "; "))
}

package state_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/furrow/furrow/internal/testkit/scenario"
)

func TestFold(t *testing.T) {
	scenario.Run(t, "testdata", func(w scenario.World, _ *datadriven.TestData) string {
		var b strings.Builder
		s := w.State
		best, _ := s.Best()
		fmt.Fprintf(&b, "run %d, %s: %+v, $%g used, $%g billed, %s; best %d\n",
			s.Run.Number, s.Phase(s.Run.Open), s.Run.Verdicts, s.Used().Cost, s.Billed(), s.Elapsed(w.Now), best.Number)
		for _, g := range s.Generations {
			fmt.Fprintf(&b, "generation %d: %d of %d kept, $%g; good %q, left %q, to roll back %q, pending %v\n",
				g.Number, g.Kept, g.Steps, g.Usage.Cost, g.Good.Snapshot, g.AsLeft(), g.Unsettled, g.Pending())
		}
		for _, block := range s.Blocks {
			fmt.Fprintf(&b, "blocked: %s, for %s\n", block.Harness, block.Outcome)
		}
		return b.String()
	})
}

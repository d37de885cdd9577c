package metaloop

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/testkit/scenario"
	"github.com/furrow/furrow/loop"
)

// The scenarios ask what a generation does next, given the permit that the coordinator would give it.
func TestNextMove(t *testing.T) {
	scenario.Run(t, "testdata/turn", func(w scenario.World, d *datadriven.TestData) string {
		seen := loop.Seen{
			Now: w.Now, Cancelled: d.HasArg("cancelled"), StopFile: d.HasArg("stop-file"),
			Adopted: !d.HasArg("unadopted"), Probed: !d.HasArg("unprobed"), MadeUp: d.HasArg("made-up"),
		}
		if d.HasArg("moved") {
			seen.Refs = loop.Moved
		} else if d.HasArg("away") {
			seen.Refs = loop.Away
		}
		permit := grantTo(w.State, w.State.Run.Generation, w.Config, []roster.Candidate{{Label: "a"}}, w.Now).Permit
		move := loop.Next(w.State.Lane(permit.Generation), permit, w.Config, seen)
		return strings.TrimSpace(fmt.Sprintln(move.Kind, move.End.Reason, move.End.Detail))
	})
}

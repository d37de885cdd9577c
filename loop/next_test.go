package loop

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/furrow/furrow/internal/scenario"
)

func TestNext(t *testing.T) {
	names := strings.Fields("launch standBack leave follow giveBack makeUp settle conclude adopt reinstall verify probe waitOut rejudge act await review finish halt")
	scenario.Run(t, "testdata/turn", func(w scenario.World, d *datadriven.TestData) string {
		at := sight{Now: w.Now, Cancelled: d.HasArg("cancelled"), MadeUp: d.HasArg("made-up"), Adopted: !d.HasArg("unadopted"), Probed: !d.HasArg("unprobed"), StopFile: d.HasArg("stop-file")}
		if d.HasArg("moved") {
			at.Refs = moved
		} else if d.HasArg("away") {
			at.Refs = away
		}
		move, end := next(w.State, w.Config, at)
		return strings.TrimSpace(fmt.Sprintln(names[move], end.Reason, end.Detail))
	})
}

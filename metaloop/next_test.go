package metaloop

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/testkit/scenario"
)

func TestGenerations(t *testing.T) {
	scenario.Run(t, "testdata/generations", func(w scenario.World, d *datadriven.TestData) string {
		if d.Cmd == "over" {
			if end, over := runIsOver(w.State, w.Config, d.HasArg("cancelled"), w.Now); over {
				return strings.TrimSpace(fmt.Sprintln(end.Reason, end.Detail))
			}
			return "no"
		}
		var dir onDisk // which holds generations 1 to highest
		d.MaybeScanArgs(t, "highest", &dir.highest)
		dir.exists = func(path string) bool {
			return path <= generations.DirName(dir.highest) && !strings.Contains(path, "/")
		}
		opened, lineage, isNew := placeOf(w.State.Run.RunOpened).choose(w.State, w.Config, dir)
		if isNew {
			return fmt.Sprintf("make %d, from %d, with notes: %v", opened.Generation, lineage.From.Number, lineage.KeepNotes)
		}
		return strings.TrimSpace(fmt.Sprintln("go on in", opened.Generation, opened.Dir))
	})
}

package view

import (
	"fmt"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// HarnessSteps is one entry of Status.Harnesses.
type HarnessSteps struct {
	Harness string `json:"harness"`
	Steps   int    `json:"steps"`
	Last    int    `json:"last"`
}

// harnessSteps says who did a run's steps, unless its own harness did them all.
func harnessSteps(run state.Run) (all []HarnessSteps) {
	for _, h := range run.Harnesses {
		if len(run.Harnesses) > 1 || h.Harness != run.Harness {
			all = append(all, HarnessSteps{h.Harness, h.Steps, h.Last})
		}
	}
	return all
}

func harnessLines(all []HarnessSteps) (lines []string) {
	for _, h := range all {
		lines = append(lines, fmt.Sprintf("%s: %s, last step %d", text.Line(h.Harness, 60), text.Count(h.Steps, "step"), h.Last))
	}
	return lines
}

// by names the harness of a launch, if its run has more than one.
func by(l event.Launched) string {
	if l.Choices < 2 {
		return ""
	}
	return ", by " + text.Line(l.Harness, 60)
}

// blockWarnings names the harnesses whose last launch failed. While a run is open, that is news
// only if a fallback hides that the person is needed.
func blockWarnings(s state.State) (warnings []string) {
	for _, b := range s.Blocks {
		if !s.Run.Open || s.Waiting() == nil && b.Outcome.NeedsPerson() {
			warnings = append(warnings, fmt.Sprintf("the last launch of %s failed (%s): %s", b.Harness, b.Outcome, text.Line(b.Reason, 200)))
		}
	}
	return warnings
}

package view

import (
	"fmt"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// RedGate is one entry of Status.Failing: a red gate whose tests can be read.
type RedGate struct {
	Gate    string   `json:"gate"`
	Failing int      `json:"failing"`
	From    int      `json:"from"`
	Tests   []string `json:"tests,omitempty"`
	Unbuilt []string `json:"unbuilt,omitempty"`
}

// GateLine says whether a gate is green or red.
func GateLine(gate event.GateResult) string {
	if gate.Passed {
		return fmt.Sprintf("gate %s is green", text.Quote(gate.Name))
	}
	return joined(": ", fmt.Sprintf("gate %s is red", text.Quote(gate.Name)), gate.Tests.String())
}

// RedGateLines has a line for each gate that is red in a generation.
func RedGateLines(g state.Generation) (lines []string) {
	for _, gate := range g.Good.Gates {
		switch name := text.Quote(gate.Name); {
		case g.Outage != nil && g.Outage.Gate == gate.Name:
			lines = append(lines, name+": it fails on files that used to pass")
		case !gate.Passed:
			lines = append(lines, joined(": ", name, gate.Tests.String()))
		}
	}
	return lines
}

// resultWarnings lists what is wrong with a generation's result as the person would get it.
func resultWarnings(g state.Generation) (warnings []string) {
	if problem := g.Verified.Problem; problem != "" {
		warnings = append(warnings, "when done was claimed, "+problem+": "+text.Line(text.Tail(g.Verified.Output, 200), 200))
	}
	if missing := g.Verified.Missing; len(missing) > 0 {
		warnings = append(warnings, "made in this run, but not in the result (ignored, or in a nested repository): "+text.Quote(missing...))
	}
	return warnings
}

// checkWarnings lists what the checks could not settle in a generation.
func checkWarnings(g state.Generation) (warnings []string) {
	if len(g.Tests) > 0 {
		warnings = append(warnings, "tests were removed, skipped or weakened in: "+text.Quote(g.Tests...))
	}
	if g.Outage != nil && g.Outage.Gate == "" {
		warnings = append(warnings, "the score can no longer be measured: "+text.Line(text.Tail(g.Outage.Output, 200), 200))
	}
	if len(g.Flaky) > 0 {
		warnings = append(warnings, "flaky tests: "+text.List(g.Flaky, len(g.Flaky)))
	}
	if g.WentBack != nil {
		warnings = append(warnings, wentBack(*g.WentBack))
	}
	for _, held := range g.Held {
		warnings = append(warnings, fmt.Sprintf("step %d was rolled back because the checks could not judge it; it is judged again when they can", held.Step))
	}
	return warnings
}

func wentBack(b event.WentBack) string {
	return fmt.Sprintf("went back to step %d, whose held-out score of %s beats step %d's %s; that figure chose it among %d steps, and so flatters it",
		b.Good.Step, text.Score(b.Holdout.Holdout), b.From, text.Score(b.FromHoldout), b.Tried)
}

// checkLine tells of the events that follow from the checks.
func (n *Narrator) checkLine(e event.Event) (Tone, string) {
	switch b := e.Body.(type) {
	case event.Rechecking:
		switch {
		case len(b.Conflicts) > 0:
			return Alert, fmt.Sprintf("step %d cannot be judged again, since later steps changed the same lines of %s; to get it back: %s",
				b.Step, text.List(b.Conflicts, len(b.Conflicts)), n.Furrow.Line("restore", fmt.Sprint(b.Step), "--to", "DIR"))
		case !b.Applies:
			return Normal, fmt.Sprintf("the work of step %d is in the files already", b.Step)
		}
	case event.Verified:
		if b.Refused {
			return Alert, "done not accepted: " + b.Problem
		}
		return Alert, strings.Join(resultWarnings(state.Generation{Verified: b}), "\n")
	case event.WentBack:
		return Alert, wentBack(b)
	}
	return Normal, personLine(e)
}

func flakyLine(tests []string) string {
	if len(tests) == 0 {
		return ""
	}
	return "flaky, and held against nobody: " + text.List(tests, len(tests))
}

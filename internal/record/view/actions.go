package view

import (
	"strings"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// FailedAction is one entry of Status.FailedActions: a command that the person approved, and that did not succeed.
type FailedAction struct {
	ID     string   `json:"id"`
	Step   int      `json:"step"`
	Argv   []string `json:"argv"`
	Result string   `json:"result"`
	Output string   `json:"output,omitempty"`
}

func failedActionsOf(run state.Run) (failed []FailedAction) {
	for _, a := range run.FailedActions {
		failed = append(failed, FailedAction{a.ID, a.Step, a.Argv, a.Ended.Result, a.Ended.Output})
	}
	return failed
}

// failedLines are the card's.
func failedLines(failed []FailedAction) (lines []string) {
	for _, a := range failed {
		lines = append(lines, "the approved "+text.Line(text.Quote(a.Argv...), 200)+" "+text.Line(a.Result, 300))
		lines = append(lines, lastLines(a.Output)...)
	}
	return lines
}

func actionEnd(b event.ActionEnded) (Tone, string) {
	line := "the action of ask " + b.ID + " " + b.Result
	if !b.Failed() {
		return Normal, line
	}
	return Bad, strings.Join(append([]string{line}, lastLines(b.Output)...), "\n")
}

// lastLines returns the end of a command's output, marked so that it cannot pass for furrow's words.
func lastLines(output string) (lines []string) {
	const most = 5
	for line := range strings.Lines(output) {
		if line = text.Line(line, 200); line != "" {
			lines = append(lines, "> "+line)
		}
	}
	return lines[max(0, len(lines)-most):]
}

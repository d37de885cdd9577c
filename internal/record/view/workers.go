package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// on names a worker at the end of a phrase.
func on(worker string) string {
	if worker == "" {
		return ""
	}
	return ", on " + worker
}

func workerLine(e event.Event) (Tone, string) {
	switch b := e.Body.(type) {
	case event.Placed:
		return Normal, fmt.Sprintf("generation %d is on %s", e.Generation, b.Worker)
	case event.WorkerLost:
		if b.Left {
			return Normal, fmt.Sprintf("generation %d leaves %s: %s", e.Generation, b.Worker, text.Line(b.Why, 600))
		}
		line := fmt.Sprintf("generation %d has lost %s: %s", e.Generation, b.Worker, text.Line(b.Why, 600))
		if reserved := reservedWords(b.Reserved); reserved != "" {
			line += fmt.Sprintf("; the %s that it had reserved counts as spent until it reports", reserved)
		}
		return Alert, line
	case event.Reported:
		if b.More != (event.Usage{}) {
			return Normal, fmt.Sprintf("%s is back, and reports that its lost launch went on to use %s", b.Worker, Usage(b.More))
		}
	case event.Finalist:
		return Normal, fmt.Sprintf("in the finals%s, generation %d scores %s", on(b.Worker), e.Generation, cmp.Or(text.Score(b.Score), "nothing"))
	}
	return Normal, ""
}

func reservedWords(reserved event.Usage) string {
	var parts []string
	if reserved.Cost > 0 {
		parts = append(parts, text.Dollars(reserved.Cost))
	}
	if tokens := reserved.Tokens.Counted(); tokens > 0 {
		parts = append(parts, text.Tokens(tokens)+" tokens")
	}
	return strings.Join(parts, " and ")
}

func workerWarnings(s state.State) (warnings []string) {
	if _, unscored := s.NextFinalist(); unscored != 0 && !s.Run.Open {
		warnings = append(warnings, "the scores come from different machines, and no finals were held on one, so the best is an estimate")
	}
	reserved, _ := s.Reserved()
	if reservedWords(reserved) == "" {
		return warnings
	}
	var workers []string
	for _, owed := range s.Unreported {
		if owed.Run == s.Run.Number && !slices.Contains(workers, owed.Worker) {
			workers = append(workers, owed.Worker)
		}
	}
	return append(warnings, fmt.Sprintf("what is used includes %s that lost launches had reserved and may have spent, since there is no report from %s",
		reservedWords(reserved), text.List(workers, len(workers))))
}

package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

func tokens(t event.Tokens, budget int64) string {
	if t == (event.Tokens{}) {
		return "not reported"
	}
	return fmt.Sprintf("%s (%s in, %s out), and %s read from cache", outOf(text.Tokens(t.Counted()), text.Tokens(budget), budget > 0),
		text.Tokens(t.Input+t.CacheWrite), text.Tokens(t.Output), text.Tokens(t.CacheRead))
}

func cost(status Status, billed, budget float64) string {
	if status.Cost == 0 {
		return "not reported"
	}
	line := outOf(Cost(status.Usage()), text.Dollars(budget), budget > 0)
	if status.CostEstimated {
		line += " (partly an estimate)"
	}
	if status.Payer == event.Subscription && billed > 0 {
		line += " at API prices; " + text.Dollars(billed) + " of it billed, the rest on a subscription"
	} else if status.Payer == event.Subscription {
		line += " at API prices; a subscription is paying"
	}
	return line
}

func quota(windows []Window, now time.Time) (lines []string) {
	for _, w := range windows {
		lines = append(lines, windowName(w.Name)+": "+windowUse(w.Used, w.ResetsAt, now))
	}
	return lines
}

func windowUse(used float64, reset, now time.Time) string {
	return fmt.Sprintf("%.0f%% used, resets %s", 100*used, text.When(reset, now))
}

func windowName(name string) string { return text.Line(strings.ReplaceAll(name, "_", "-"), 30) }

package view

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// Headline sums up a step on one line.
func Headline(l Launch) string {
	var facts []string
	if l.Score != nil {
		facts = append(facts, "score "+text.Number(*l.Score))
	}
	if l.Outcome != event.OK && l.Verdict != "" {
		facts = append(facts, string(l.Outcome))
	}
	if usage := Usage(l.Usage()); usage != "" {
		facts = append(facts, usage)
	}
	if l.Choices > 1 {
		facts = append(facts, "by "+text.Line(l.Harness, 60))
	}
	head := fmt.Sprintf("step %d %s", l.Step, cmp.Or(string(l.Verdict), string(l.Outcome), "running"))
	if head = joined(", ", head, FateOf(l)); len(facts) > 0 {
		head += " (" + strings.Join(facts, ", ") + ")"
	}
	return joined(": ", head, joined(" | ", text.Line(l.Reason, 300), text.Line(strings.Replace(strings.TrimSpace(l.Summary), "\n\n", " — ", 1), 120)))
}

// FateOf says what became of a pending step, or returns "".
func FateOf(l Launch) string {
	fate := map[event.PendingFate]string{event.KeptLater: "then kept", event.RolledBackLater: "then rolled back"}[l.Fate]
	if l.FateStep != 0 {
		return fmt.Sprintf("%s with step %d", fate, l.FateStep)
	}
	return fate
}

// InTheEnd returns the verdict that a step's work came to, which for a pending step is a later one's.
func InTheEnd(v event.Verdict, fate event.PendingFate) event.Verdict {
	return cmp.Or(map[event.PendingFate]event.Verdict{event.KeptLater: event.Kept, event.RolledBackLater: event.Rejected}[fate], v)
}

// Carried names the pending steps whose work a step's files held too, or returns "".
func Carried(l Launch) string {
	switch len(l.Carries) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("pending step %d", l.Carries[0])
	}
	var numbers []string
	for _, step := range l.Carries {
		numbers = append(numbers, strconv.Itoa(step))
	}
	return "pending steps " + strings.Join(numbers, ", ")
}

// Usage writes tokens and cost, leaving out whatever was not reported.
func Usage(u event.Usage) string {
	var tokens, cost string
	if n := u.Tokens.Counted(); n > 0 {
		tokens = text.Tokens(n) + " tokens"
	}
	if u.Cost > 0 {
		cost = Cost(u)
	}
	return joined(", ", tokens, cost)
}

// Cost writes a cost, and marks one that is partly furrow's estimate.
func Cost(u event.Usage) string {
	if u.CostEstimated {
		return "about " + text.Dollars(u.Cost)
	}
	return text.Dollars(u.Cost)
}

// Waiting says what a run waits for.
func Waiting(w event.Waiting, now time.Time) string {
	if w.Until.IsZero() {
		return "waiting: " + text.Line(w.Detail, 400)
	}
	return fmt.Sprintf("waiting until %s: %s", text.When(w.Until, now), text.Line(w.Detail, 400))
}

// Closing says why a run is over.
func Closing(c event.RunClosed) string {
	head := "run ended (" + string(c.Reason) + ")"
	if c.Reason == event.Stopped {
		head = "run stopped"
	}
	return joined(": ", head, text.Line(c.Detail, 600))
}

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	var present []string
	for _, part := range parts {
		if part != "" {
			present = append(present, part)
		}
	}
	return strings.Join(present, separator)
}

package loop

import (
	"slices"

	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// unpriced warns of a harness whose first step has cost nothing, although it should report a cost.
// That is how it treats a model that it does not know.
func unpriced(s state.Lane, h *roster.Entry, ended event.LaunchEnded) []event.Body {
	worked := ended.Outcome == event.OK && (ended.Usage.Tokens.Counted() > 0 || h.Traits.Optional)
	first := !slices.ContainsFunc(s.Run.Harnesses, func(steps state.HarnessSteps) bool { return steps.Harness == h.Label })
	if !h.Traits.Cost || ended.Usage.Cost > 0 || !worked || !first {
		return nil
	}
	return []event.Body{event.Notice{Warning: true, Text: h.Label + " puts no price on this model's tokens, so the cost budget cannot bind; " +
		"unless the model is free, use --max-steps or --max-time"}}
}

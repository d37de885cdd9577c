package loop

import (
	"fmt"
	"slices"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/state"
	"github.com/furrow/furrow/internal/text"
)

// payerOf says who will pay for a launch. The harness's settings are read anew, since the person or
// the agent may have put a key there; key says where one is.
func (a Agent) payerOf(launch harness.Launch) (payer event.Payer, key string) {
	if key = a.Billed(launch); key != "" {
		return event.APIKey, key
	}
	return a.Payer, ""
}

// learnPayer notes who pays for a harness now, and returns a notice if that is news.
func (l *Loop) learnPayer(agent Agent, payer event.Payer, why string) []event.Body {
	known := &l.Agents[slices.IndexFunc(l.Agents, func(a Agent) bool { return a.Agent == agent.Agent })].Payer
	if *known == payer {
		return nil
	}
	*known = payer
	paying, budget := "an API key", "the cost budget is "+text.Dollars(configs.DefaultCost)+", the default"
	if payer == event.Subscription {
		paying, budget = "a subscription", "the default cost budget does not count it"
	}
	news := fmt.Sprintf("%s: %s is paying (%s)", agent.Label, paying, why)
	if l.Config.Budget.Cost == nil && agent.Traits.Cost {
		news += ", so " + budget
	}
	return []event.Body{event.Notice{Text: news, Warning: payer == event.APIKey}}
}

// unpriced warns of a harness whose first step has cost nothing, although it should report a cost.
// That is how it treats a model that it does not know.
func unpriced(s state.State, agent Agent, ended event.LaunchEnded) []event.Body {
	worked := ended.Outcome == event.OK && (ended.Usage.Tokens.Counted() > 0 || agent.Traits.Optional)
	first := !slices.ContainsFunc(s.Run.Harnesses, func(h state.HarnessSteps) bool { return h.Harness == agent.Label })
	if !agent.Traits.Cost || ended.Usage.Cost > 0 || !worked || !first {
		return nil
	}
	return []event.Body{event.Notice{Warning: true, Text: agent.Label + " puts no price on this model's tokens, so the cost budget cannot bind; " +
		"unless the model is free, use --max-steps or --max-time"}}
}

package roster

import (
	"context"
	"fmt"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/record/event"
)

// FindPayer asks the harness who pays, and remembers that.
func (e *Entry) FindPayer(ctx context.Context, launch harness.Launch) (payer event.Payer, why string) {
	payer, why = e.Payer(ctx, launch)
	e.payer.Store(payer)
	return payer, why
}

// Paying returns who pays for the harness, as far as is known.
func (e *Entry) Paying() event.Payer {
	payer, _ := e.payer.Load().(event.Payer)
	return payer
}

// PayerOf says who will pay for a launch. The harness's settings are read anew, since the person or
// the agent may have put a key there; key says where one is.
func (e *Entry) PayerOf(launch harness.Launch) (payer event.Payer, key string) {
	if key = e.Billed(launch); key != "" {
		return event.APIKey, key
	}
	return e.Paying(), ""
}

// LearnPayer notes who pays for a harness now, and returns a notice if that is news.
func (r *Roster) LearnPayer(h *Entry, payer event.Payer, why string) []event.Body {
	if before, _ := h.payer.Swap(payer).(event.Payer); before == payer {
		return nil
	}
	paying, budget := "an API key", "the cost budget is "+text.Dollars(configs.DefaultCost)+", the default"
	if payer == event.Subscription {
		paying, budget = "a subscription", "the default cost budget does not count it"
	}
	news := fmt.Sprintf("%s: %s is paying (%s)", h.Label, paying, why)
	if r.config.Budget.Cost == nil && h.Traits.Cost {
		news += ", so " + budget
	}
	return []event.Body{event.Notice{Text: news, Warning: payer == event.APIKey}}
}

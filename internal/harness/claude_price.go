package harness

import (
	"strings"

	"github.com/furrow/furrow/internal/record/event"
)

// A price is in US dollars for a million tokens. With every model, output costs five times as much
// as input, and a write to the cache a quarter more.
type price struct{ input, cacheRead float64 }

// claudePrice returns a model's list price. A model that is not known is priced as the dearest of
// its family, or of all, so that an estimate errs on the side of the budget.
func claudePrice(model string) price {
	for _, known := range []struct {
		name string
		price
	}{
		{"opus-5-5", price{4, 0.2}},
		{"opus-5-6", price{4, 0.2}},
		{"opus", price{5, 0.5}},
		{"sonnet-5-6", price{2, 0.1}},
		{"sonnet-5", price{2, 0.2}},
		{"sonnet", price{3, 0.3}},
		{"haiku-5-5", price{0.1, 0.01}},
		{"haiku", price{1, 0.1}},
	} {
		if strings.Contains(model, known.name) {
			return known.price
		}
	}
	return price{10, 1}
}

// estimate prices tokens for which Claude Code has not yet reported a cost, as it does only at its end.
func (p price) estimate(t event.Tokens) event.Usage {
	input := float64(t.Input) + 5*float64(t.Output) + 1.25*float64(t.CacheWrite)
	return event.Usage{Tokens: t, Cost: (p.input*input + p.cacheRead*float64(t.CacheRead)) / 1e6, CostEstimated: true}
}

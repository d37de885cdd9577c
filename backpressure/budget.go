package backpressure

import (
	"fmt"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// Left is what remains of a run's budget. Zero is no limit.
type Left struct {
	Cost   float64
	Tokens int64
}

// Remaining returns what the next launch may use, if this payer is billed for it.
func Remaining(s state.State, payer event.Payer) (left Left) {
	switch budget := s.Budget(); {
	case budget.Dollars() > 0:
		left.Cost = budget.Dollars() - s.Used().Cost
	case budget.Cost == nil && payer != event.Subscription:
		left.Cost = s.DefaultCost() - s.Billed()
	}
	if limit := s.Budget().Tokens; limit > 0 {
		left.Tokens = limit - s.Used().Tokens.Counted()
	}
	return left
}

// Overspent says why a launch must be cut off, if it and its siblings have used up the budget between them.
func Overspent(s state.Spending, payer event.Payer) string {
	switch budget := s.Budget; {
	case budget.Tokens > 0 && s.Used.Tokens.Counted() >= budget.Tokens:
		return "the token budget is spent"
	case budget.Dollars() > 0 && s.Used.Cost >= budget.Dollars(),
		budget.Cost == nil && payer != event.Subscription && s.Billed >= s.DefaultCost:
		return "the cost budget is spent"
	}
	return ""
}

// OutOfTime says so if the run's time is up.
func OutOfTime(s state.State, now time.Time) string {
	if limit := s.Budget().Time.Std(); limit > 0 && s.Elapsed(now) >= limit {
		return fmt.Sprintf("the time budget of %s is used up", text.Span(limit))
	}
	return ""
}

// Spent names a budget of steps, tokens or cost that is used up, if there is one.
func Spent(s state.State) string {
	switch budget, used := s.Budget(), s.Used(); {
	case budget.Steps > 0 && s.Run.Steps >= budget.Steps:
		return fmt.Sprintf("the budget of %s is used up", text.Count(budget.Steps, "step"))
	case budget.Tokens > 0 && used.Tokens.Counted() >= budget.Tokens:
		return fmt.Sprintf("the budget of %s tokens is used up", text.Tokens(budget.Tokens))
	case budget.Dollars() > 0 && used.Cost >= budget.Dollars():
		return fmt.Sprintf("the cost budget of %s is used up", text.Dollars(budget.Dollars()))
	case budget.Cost == nil && s.Billed() >= s.DefaultCost() && s.Run.Payer != event.APIKey:
		return fmt.Sprintf("the default budget of %s is used up, and furrow cannot show that a subscription pays; --max-cost sets another", text.Dollars(configs.DefaultCost))
	case budget.Cost == nil && s.Billed() >= s.DefaultCost():
		return fmt.Sprintf("the default budget of %s for an API key is used up; --max-cost sets another", text.Dollars(configs.DefaultCost))
	}
	return ""
}

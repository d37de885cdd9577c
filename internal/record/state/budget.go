package state

import (
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/record/event"
)

// mergeShare is the part of a budget that is held back for the merge.
const mergeShare = 5

func (s State) holdsBack() bool { return s.Run.Merge && s.Run.Merging == nil }

// Budget returns what the run may use for now, which is less than all until its merge begins.
func (s State) Budget() event.RunBudget {
	b := s.Run.Budget
	if !s.holdsBack() {
		return b
	}
	// With no gate, done takes two steps.
	b.Steps -= min(max(b.Steps/mergeShare, 2), b.Steps/2)
	b.Time, b.Tokens = b.Time-b.Time/mergeShare, b.Tokens-b.Tokens/mergeShare
	if b.Cost != nil {
		b.Cost = new(*b.Cost - *b.Cost/mergeShare)
	}
	return b
}

// DefaultCost is Budget for the cost budget that holds when none is set.
func (s State) DefaultCost() float64 {
	if s.holdsBack() {
		return configs.DefaultCost - configs.DefaultCost/mergeShare
	}
	return configs.DefaultCost
}

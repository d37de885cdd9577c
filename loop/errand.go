package loop

import (
	"context"
	"errors"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// An Errand is a turn that is none of the generation's own work. It may come after the generation has ended.
type Errand struct {
	Compare    *event.Pair // have the reviewer say which is better
	Snapshots  [2]string   // of those two
	MakeResult bool
	Final      *event.Finalist // score it on that machine
}

// runErrand is take for a permit with an errand.
func (g *generation) runErrand(parent context.Context, errand Errand) (Report, error) {
	ctx, done := g.waiter.until(parent, state.Lane.StopsNow)
	defer done()
	var err error
	switch s := g.ledger.Lane(); {
	case errand.MakeResult:
		err = g.checker.makeResult(ctx, s)
	case errand.Final != nil:
		err = g.measurer.scoreFinalist(ctx, s, *errand.Final)
	default:
		err = g.reviewer.compare(ctx, s, errand)
	}
	if errors.Is(err, errInterrupted) {
		err = nil // it is still due
	}
	return Report{}, err
}

package loop

import (
	"context"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// scoreFinalist scores the last good state on the machine of the finals, or on another if that one has gone.
// Its error is a *fleet.NoPlace if there is none.
func (ms *measurer) scoreFinalist(ctx context.Context, s state.Lane, final event.Finalist) error {
	if a := ms.away; a == nil {
		final.Worker = ""
	} else {
		a.leave()
		seat, err := ms.Fleet.Visit(ctx, a.nextSeat(s), final.Worker)
		if err != nil {
			return err
		}
		if opened, err := a.openNew(ctx, seat); !opened {
			return err
		}
		defer a.leave()
		final.Worker = seat.Worker
	}
	err := ms.measureOn(s.Good, nil, func(checks backpressure.Checks, _ *event.Measured) error {
		if ms.Config.Loop.Setup != "" {
			if _, err := checks.Run(ctx, backpressure.SetupCheck(ms.Config)); err != nil {
				return err
			}
		}
		if _, err := checks.Baseline(ctx, nil, backpressure.EveryStep); err != nil { // a gate may build what is scored
			return err
		}
		trial, err := checks.Measure(ctx, s.ScoreUnit)
		final.Score = trial.Score.Value()
		return err
	})
	if err != nil {
		return err
	}
	return ms.ledger.Append(final)
}

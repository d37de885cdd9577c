package loop

import (
	"context"
	"errors"
	"time"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

var errTold = errors.New("it was cut short to deliver a message")

// attend watches over a launch: it passes on new messages, and cuts the launch short for an urgent
// one, or when time is up.
func (l *launcher) attend(ctx context.Context, cut context.CancelCauseFunc, told int) <-chan harness.Message {
	allowance := l.permit.Allowance
	messages := make(chan harness.Message, 64)
	go func() {
		l.ledger.Await(ctx, allowance.CutOff, func(s state.Lane) bool {
			if l.Now().Sub(s.Run.Mark) >= markEvery { // or every event would have each launch queue for the journal
				l.markTime()
			}
			for _, m := range s.Messages {
				if m.ID <= told {
					continue
				}
				if told = m.ID; m.Now {
					cut(errTold)
					return true
				}
				select {
				case messages <- harness.Message{ID: m.ID, Text: m.Text}:
				default: // the next prompt has it
				}
			}
			return false
		})
		cut(harness.Cap(allowance.CutOffWhy))
	}()
	return messages
}

// watchBudget cuts a launch short once it and its siblings have spent the budget between them. Each was
// offered all that was left, so that no step is cut short while there is money for it.
func (l *launcher) watchBudget(ctx context.Context, cut context.CancelCauseFunc, payer event.Payer) {
	var why string
	l.ledger.Await(ctx, time.Time{}, func(s state.Lane) bool {
		why = backpressure.Overspent(s.Run.Spending, payer)
		return why != ""
	})
	cut(harness.Cap(why))
}

const markEvery = time.Minute

// markTime records now and then that a silent launch is still going, so that a kill forgets little
// of the time that it took.
func (l *launcher) markTime() {
	err := l.ledger.Update(func(s state.Lane) []event.Body {
		if s.Launch == nil || s.Launch.Ended != nil || l.Now().Sub(s.Run.Mark) < markEvery {
			return nil
		}
		return []event.Body{event.Spent{Usage: s.Launch.Usage}}
	})
	l.Log.Dropped("mark the time", err)
}

package loop

import (
	"context"
	"errors"
	"slices"

	"github.com/furrow/furrow/backpressure"
)

// A trail is the checks that have run on a bench, each once.
type trail struct {
	runs     []func(runCheck) (backpressure.Ran, error)
	checks   []backpressure.Check
	cutShort bool // one has timed out, or failed to run
}

func (t *trail) record(run runCheck) runCheck {
	return func(ctx context.Context, check backpressure.Check) (backpressure.Ran, error) {
		same := func(other backpressure.Check) bool {
			return other.Label == check.Label && other.Control == check.Control
		}
		if !check.Keep && !slices.ContainsFunc(t.checks, same) {
			t.checks = append(t.checks, check)
			t.runs = append(t.runs, func(run runCheck) (backpressure.Ran, error) { return run(ctx, check) })
		}
		ran, err := run(ctx, check)
		t.cutShort = t.cutShort || ran.TimedOut || err != nil
		return ran, err
	}
}

// repeat runs the checks again, and reports whether each came to its end both times.
func (t *trail) repeat(run runCheck) (whole bool, err error) {
	if t.cutShort {
		return false, nil
	}
	for _, again := range t.runs {
		switch ran, err := again(run); {
		case ran.TimedOut || errors.Is(err, errInterrupted) || errors.As(err, new(*backpressure.Overtime)) || errors.As(err, new(*backpressure.Tampered)):
			return false, nil
		case err != nil:
			return false, err
		}
	}
	return true, nil
}

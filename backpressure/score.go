package backpressure

import (
	"context"
	"errors"
	"fmt"

	"github.com/furrow/furrow/backpressure/metric"
	"github.com/furrow/furrow/internal/event"
)

// A Trial is what measuring one state has shown.
type Trial struct {
	Score  *event.Score // nil if it has none
	better bool         // than the best, by more than the noise
	Noise  event.Noise
	Reason string // why it is not better, or has no score
	Output string // of a score command that failed
	Exit   int    // likewise
}

// unscored is the error for a reading that gave no number.
type unscored struct {
	reason, output string
	exit           int
}

func (u *unscored) Error() string { return u.reason }

// A reader takes readings, all in one unit: that of an earlier score, or else of its own first reading.
type reader struct {
	Judge
	unit    string
	hasUnit bool
}

func (j Judge) readerLike(earlier *event.Score) *reader {
	if earlier == nil {
		return &reader{Judge: j}
	}
	return &reader{Judge: j, unit: earlier.Unit, hasUnit: true}
}

func (r *reader) read(ctx context.Context, control bool) (float64, error) {
	score := r.Config.Score
	ran, err := r.Run(ctx, Check{Label: "the score", Command: score.Run, Timeout: score.Timeout.Std(), Control: control})
	if err != nil {
		return 0, err
	}
	if !ran.OK() {
		return 0, &unscored{"the score command failed (" + ran.Ending(score.Timeout) + ")", Excerpt(ran.Output), ran.Exit}
	}
	reading, err := metric.Read(ran.Stdout, ran.Stderr, metric.Query{Pattern: score.Pattern, Metric: score.Metric})
	if err == nil && !r.hasUnit {
		if _, unlike := reading.In(r.unit); unlike != nil {
			r.unit = reading.Unit
		}
		r.hasUnit = true
	}
	var value float64
	if err == nil {
		value, err = reading.In(r.unit)
	}
	if err != nil {
		return 0, &unscored{reason: err.Error(), output: Excerpt(ran.Output)}
	}
	return value, nil
}

// trial lets use take readings. One that fails is a trial with no score.
func (r *reader) trial(ctx context.Context, prior event.Noise, use func(*meter) (Trial, error)) (Trial, error) {
	trial, err := use(&meter{Score: r.Config.Score, prior: prior, read: func(control bool) (float64, error) { return r.read(ctx, control) }})
	if failed := new(unscored); errors.As(err, &failed) {
		return Trial{Noise: prior, Reason: failed.reason, Output: failed.output, Exit: failed.exit}, nil
	}
	if trial.Score != nil {
		trial.Score.Unit = r.unit
	}
	return trial, err
}

// Measure scores the files as they are, in the unit of an earlier score if they can be converted to that.
func (j Judge) Measure(ctx context.Context, unitOf *event.Score) (Trial, error) {
	r := j.readerLike(unitOf)
	r.hasUnit = false
	return r.trial(ctx, event.Noise{}, (*meter).measure)
}

// weighScore gives a step that does not beat the best its verdict. One that has mended a gate needs
// only to be measured.
func (j Judge) weighScore(ctx context.Context, f Facts, r *Ruling, mended bool) error {
	best := f.Good.Score
	trial, err := j.readerLike(best).trial(ctx, f.Noise, func(m *meter) (Trial, error) {
		if best == nil || mended {
			return m.measure()
		}
		return m.compare(*best)
	})
	if err != nil {
		return err
	}
	r.Noise, r.Reading = trial.Noise, trial.Score.Value()
	wasDown := r.Outage != nil && r.Outage.Gate == ""
	if best != nil && !mended && (trial.Score == nil || wasDown) {
		if r.Outage, err = j.scoreOutage(ctx, best); err != nil {
			return err
		}
		if r.Outage != nil && trial.Score == nil {
			r.excuse(*r.Outage)
			return nil
		}
		mended = r.Outage != nil // only the step can be measured
	}
	if trial.better || mended {
		r.Score, r.Progress = trial.Score, true
		return nil
	}
	r.Verdict, r.Reason, r.Failure = event.Discarded, trial.Reason, trial.Output
	if f.Explored < j.Config.Score.Explore {
		r.Verdict, r.Exploring = event.Pending, true
	}
	return nil
}

// scoreOutage reads the last good state's score, again after the setup if there is none, and returns
// the outage if there is still none.
func (j Judge) scoreOutage(ctx context.Context, best *event.Score) (*event.Outage, error) {
	failed := new(unscored)
	_, err := j.readerLike(best).read(ctx, true)
	if errors.As(err, &failed) && j.Config.Loop.Setup != "" {
		setup := SetupCheck(j.Config)
		setup.Control = true
		_, err = j.Run(ctx, setup)
		if err == nil {
			err = failed
		}
	}
	if errors.As(err, &failed) {
		_, err = j.readerLike(best).read(ctx, true)
	}
	if errors.As(err, &failed) {
		return &event.Outage{Output: fmt.Sprintf("%s\n(%s)", failed.output, failed.reason)}, nil
	}
	return nil, err
}

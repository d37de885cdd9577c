package backpressure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/furrow/furrow/backpressure/metric"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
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

// A reader takes readings of one figure in one unit: those of an earlier score, or else of its own
// first reading.
type reader struct {
	Checks
	name    string
	unit    string
	hasUnit bool
	down    bool // the last good state is known to give no reading
}

func (cs Checks) readerLike(earlier *event.Score) *reader {
	if earlier == nil {
		return &reader{Checks: cs}
	}
	return &reader{Checks: cs, name: earlier.Name, unit: earlier.Unit, hasUnit: true}
}

func (r *reader) read(ctx context.Context, control bool) (float64, error) {
	if control && r.down {
		return 0, &unscored{}
	}
	score := r.Config.Score
	ran, err := r.Run(ctx, Check{Label: "the score", Command: score.Run, Timeout: score.Timeout.Std(), Control: control, Alone: true})
	if err != nil {
		return 0, err
	}
	if !ran.OK() {
		return 0, &unscored{"the score command failed (" + ran.Ending(score.Timeout) + ")", Excerpt(ran.Output), ran.Exit}
	}
	reading, err := metric.Read(ran.Stdout, ran.Stderr, metric.Query{Pattern: score.Pattern, Metric: score.Metric})
	if err == nil && score.Pattern == "" {
		err = r.sameFigure(cmp.Or(reading.Name, "score")) // a bare number is "score: N"
	}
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

func (r *reader) sameFigure(name string) error {
	if r.name = cmp.Or(r.name, name); strings.EqualFold(r.name, name) {
		return nil
	}
	return fmt.Errorf("the score is the figure called %q, but the output now gives %q in its place; print it as before, or set metric or pattern under [score]",
		text.Line(r.name, 80), text.Line(name, 80))
}

// trial lets use take readings. One that fails is a trial with no score.
func (r *reader) trial(ctx context.Context, prior event.Noise, use func(*meter) (Trial, error)) (Trial, error) {
	trial, err := use(&meter{Score: r.Config.Score, prior: prior, read: func(control bool) (float64, error) { return r.read(ctx, control) }})
	if failed := new(unscored); errors.As(err, &failed) {
		return Trial{Noise: prior, Reason: failed.reason, Output: failed.output, Exit: failed.exit}, nil
	}
	if trial.Score != nil {
		trial.Score.Name, trial.Score.Unit = r.name, r.unit
	}
	return trial, err
}

// Measure scores the files as they are, in the unit of an earlier score if they can be converted to that.
func (cs Checks) Measure(ctx context.Context, unitOf *event.Score) (Trial, error) {
	r := cs.readerLike(unitOf)
	r.name, r.hasUnit = "", false
	return r.trial(ctx, event.Noise{}, (*meter).measure)
}

// weighScore gives a step that does not beat the best its verdict. One that has mended a gate needs
// only to be measured. In an outage, a step must beat the best's stored reading, or wait.
func (cs Checks) weighScore(ctx context.Context, f Facts, r *Ruling, mended bool) (err error) {
	best := f.Good.Score
	reader := cs.readerLike(best)
	if best != nil && r.Outage != nil && r.Outage.Gate == "" {
		if r.Outage, err = cs.scoreOutage(ctx, best); err != nil {
			return err
		}
		reader.down = r.Outage != nil
	}
	trial, err := reader.trial(ctx, f.Noise, func(m *meter) (Trial, error) {
		if best == nil || mended && !reader.down {
			return m.measure()
		}
		return m.compare(*best)
	})
	if err != nil {
		return err
	}
	if reader.down && !trial.better {
		if r.excuse(*r.Outage); trial.Score != nil {
			r.Reason = "the score still fails on the last good state, and " + trial.Reason
		}
		return nil
	}
	r.Noise, r.Reading = trial.Noise, trial.Score.Value()
	if best != nil && trial.Score == nil {
		if r.Outage, err = cs.scoreOutage(ctx, best); err != nil {
			return err
		}
		if r.Outage != nil {
			r.excuse(*r.Outage)
			return nil
		}
	}
	if trial.better || mended {
		r.Score, r.Progress = trial.Score, true
		return nil
	}
	r.Verdict, r.Reason, r.Failure = event.Discarded, trial.Reason, trial.Output
	if f.Explored < cs.Config.Score.Explore {
		r.Verdict, r.Exploring = event.Pending, true
	}
	return nil
}

// scoreOutage reads the last good state's score, again after the setup if there is none, and returns
// the outage if there is still none.
func (cs Checks) scoreOutage(ctx context.Context, best *event.Score) (*event.Outage, error) {
	failed := new(unscored)
	_, err := cs.readerLike(best).read(ctx, true)
	if errors.As(err, &failed) && cs.Config.Loop.Setup != "" {
		setup := SetupCheck(cs.Config)
		setup.Control = true
		_, err = cs.Run(ctx, setup)
		if err == nil {
			err = failed
		}
	}
	if errors.As(err, &failed) {
		_, err = cs.readerLike(best).read(ctx, true)
	}
	if errors.As(err, &failed) {
		return &event.Outage{Output: fmt.Sprintf("%s\n(%s)", failed.output, failed.reason)}, nil
	}
	return nil, err
}

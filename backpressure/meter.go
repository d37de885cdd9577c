package backpressure

import (
	"errors"
	"fmt"
	"math"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// A meter decides how many readings a state needs, and what they show.
type meter struct {
	configs.Score
	prior event.Noise
	read  func(control bool) (float64, error) // of the step or, as the control, of the best

	step, best []float64
}

// measure scores a state by itself. If its readings differ it takes more, to learn the noise.
func (m *meter) measure() (Trial, error) {
	err := m.fill(m.firstReadings())
	if err == nil && Sigma(pool(m.prior, scatter(m.step))) > 0 {
		err = m.fill(3 * m.Repeats)
	}
	if err != nil {
		return Trial{}, err
	}
	return Trial{Score: scoreOf(m.step), better: true, Noise: pool(m.prior, scatterInRow(m.step))}, nil
}

func scoreOf(readings []float64) *event.Score {
	return &event.Score{Mean: mean(readings), Readings: len(readings)}
}

// firstReadings is one, unless the noise is unknown or a score that has seemed deterministic is
// due for a check: after 1, 2, 4 and 8 steps, and then every 10.
func (m *meter) firstReadings() int {
	switch n := m.prior; {
	case n.Freedom == 0:
		return m.Repeats
	case n.Squares == 0 && n.Unchecked+1 >= min(1<<min(max(n.Freedom-2, 0), 4), 10):
		return min(2, m.Repeats)
	}
	return 1
}

func (m *meter) fill(count int) error {
	for len(m.step) < count {
		value, err := m.read(false)
		if err != nil {
			return err
		}
		m.step = append(m.step, value)
	}
	return nil
}

// compare finds out whether the step beats the best. A score with no noise can go by the best's
// stored reading.
func (m *meter) compare(best event.Score) (Trial, error) {
	if m.prior.Squares == 0 {
		if err := m.fill(m.firstReadings()); err != nil {
			return Trial{}, err
		}
		if m.prior = pool(m.prior, scatter(m.step)); m.prior.Squares == 0 {
			return m.conclude(best, m.prior, true), nil
		}
		m.step = nil
	}
	return m.inTurn(best)
}

// inTurn reads the best and the step by turns until the evidence suffices. The best goes first and
// last, so that a steady drift of the machine falls on both alike; and every reading follows a change
// of the files, so that neither has the warmer caches.
func (m *meter) inTurn(stored event.Score) (Trial, error) {
	for {
		control := len(m.best) == len(m.step)
		value, err := m.read(control)
		if failed := new(unscored); control && errors.As(err, &failed) {
			value, err = stored.Mean, nil // the step may have changed what is installed
		}
		if err != nil {
			return Trial{}, err
		}
		if control {
			m.best = append(m.best, value)
		} else {
			m.step = append(m.step, value)
		}
		if len(m.step) == 0 {
			continue
		}
		noise := pool(m.prior, scatterInTurn(m.step, m.best))
		if decided, ahead := m.decide(noise); decided {
			now := *scoreOf(m.best)
			now.Drift = Drift(stored, now, noise)
			return m.conclude(now, noise, ahead), nil
		}
	}
}

// decide is Wald's sequential test, between a step that gains nothing and one that gains two sigmas
// (less, with more repeats).
func (m *meter) decide(noise event.Noise) (decided, ahead bool) {
	const (
		giveUp = -2.25 // the log of the odds at which the step is dropped
		accept = 2.3   // and at which it is kept
		likely = 1.95  // the least lead, in standard errors, of a step that is kept
	)
	weight := 1 / (1/float64(len(m.step)) + 1/float64(len(m.best)))
	lead := m.Better.Gain(mean(m.step), mean(m.best)) / Sigma(noise) * math.Sqrt(weight)
	sought := 2 * math.Sqrt(3/float64(m.Repeats)*weight)
	odds := sought * (lead - sought/2)
	balanced := len(m.best) > len(m.step)
	switch {
	case odds < giveUp || math.IsNaN(odds):
		return true, false
	case balanced && len(m.step) >= m.Repeats && odds > accept && lead > student(likely, noise):
		return true, m.mostlyAhead()
	}
	return balanced && len(m.step) >= 4*m.Repeats, false
}

// mostlyAhead keeps one wild reading of the best from winning the step its place.
func (m *meter) mostlyAhead() bool {
	wins := 0
	for i, value := range m.step {
		for _, neighbour := range m.best[i : i+2] {
			if m.Better.Gain(value, neighbour) > 0 {
				wins++
			}
		}
	}
	return wins > len(m.step)
}

// conclude makes the trial. beyondNoise is false if the readings cannot tell the step from the best.
func (m *meter) conclude(best event.Score, noise event.Noise, beyondNoise bool) Trial {
	trial := Trial{Score: scoreOf(m.step), Noise: noise}
	trial.Score.Drift = best.Drift
	score, bar := text.Number(trial.Score.Mean), "the best, "+text.Number(best.Mean)
	if len(m.best) > 0 {
		bar += " as it measures now"
	}
	switch gain := m.Better.Gain(trial.Score.Mean, best.Mean); {
	case gain <= 0:
		trial.Reason = fmt.Sprintf("the score %s is no better than %s", score, bar)
	case !beyondNoise:
		trial.Reason = fmt.Sprintf("the score %s is within the noise (σ about %.2g) of %s", score, Sigma(noise), bar)
	case gain < m.MinGain*(1-1e-9): // 0.3 - 0.2 is just under 0.1
		trial.Reason = fmt.Sprintf("the score %s gains less than %s (min_gain) on %s", score, text.Number(m.MinGain), bar)
	default:
		trial.better = true
	}
	return trial
}

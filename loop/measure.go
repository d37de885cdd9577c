package loop

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// A measurer runs checks on the last good state, outside any step.
type measurer struct {
	*scope
	confinement *confinement
	keeper      *keeper
	checker     *checker
}

// measured returns the event that would record the last good state as it stands.
func measured(s state.Lane, c configs.Config) event.Measured {
	g := s.Generation
	return event.Measured{
		Generation: g.Number, Origin: s.Run.Origin.Snapshot, Good: g.Good, Noise: g.Noise, ScoreProblem: g.ScoreProblem,
		Outage: g.Outage, Detailed: g.Detailed, Checks: checksDigest(c),
	}
}

// checksDigest is stored, so it spells out what it covers. Settings that came later count only if set.
func checksDigest(c configs.Config) string {
	type gate struct {
		Name, Run string
		Timeout   configs.Duration
		When      string
	}
	var gates []gate
	later := c.Score.Metric
	for _, g := range c.Gates {
		gates, later = append(gates, gate{g.Name, g.Run, g.Timeout, g.When}), later+g.Report
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "[%q %q %q %q]%s", gates, c.Score.Run, c.Score.Pattern, c.Score.Better, later)))
}

// outdated reports whether the last good state was measured with other checks, or by a furrow that
// kept too little of a red gate or a score.
func outdated(g state.Generation, c configs.Config) bool {
	return g.Checks != checksDigest(c) || !g.Detailed && (len(g.Good.Red()) > 0 || g.Good.Score != nil)
}

// knownOf returns what is already known of the files that are about to be measured: from this
// generation, or for a new one from another that had the same. It stays binding. An edit by the person
// sets it aside, except in an outage.
func knownOf(s state.Lane, c configs.Config, edited bool) event.Good {
	g := s.Generation
	if g.Left != "" {
		if edited && g.Outage == nil {
			return event.Good{}
		}
		return g.Good
	}
	if len(c.Generations.Inherit) > 0 {
		return event.Good{}
	}
	return s.Inherited
}

// A measurement runs checks on the last good state, and notes their results in m.
type measurement func(checks backpressure.Checks, m *event.Measured) error

// measureAll runs every step's checks. edited is true if the person has just changed the files.
func (ms *measurer) measureAll(ctx context.Context, s state.Lane, edited bool) measurement {
	return func(checks backpressure.Checks, m *event.Measured) error {
		g, known := s.Generation, knownOf(s, ms.Config, edited)
		if g.Steps == 0 && ms.away == nil {
			if err := ms.ws.Result.CheckImports(); err != nil {
				return err
			}
		}
		base, err := checks.Baseline(ctx, known.Gates, backpressure.EveryStep)
		if err != nil {
			return err
		}
		for i, result := range base.Gates {
			if at := slices.IndexFunc(g.Good.Gates, func(r event.GateResult) bool { return r.Name == result.Name }); at >= 0 && g.ThisRun.Steps > 0 {
				base.Gates[i] = backpressure.CountingFrom(g.Good.Gates[at], result)
			}
		}
		m.Good.Gates, m.Outage, m.Flaky, m.Detailed = base.Gates, base.Outage, few(base.Flaky), true
		m.Good.Score, m.Noise, m.ScoreProblem, ms.probed = nil, event.Noise{}, "", true
		var trial backpressure.Trial
		if ms.Config.Score.Run != "" {
			if trial, err = checks.Measure(ctx, s.ScoreUnit); err != nil {
				return err
			}
			noteScore(m, trial, known.Score, g)
		}
		if s.Run.Steps == 0 {
			return ms.cannotRun(s, *m, trial)
		}
		return nil
	}
}

// noteScore puts a trial of the last good state in m. known is an earlier score of the same files.
func noteScore(m *event.Measured, trial backpressure.Trial, known *event.Score, g state.Generation) {
	problem := strings.TrimSpace(trial.Reason + "\n" + trial.Output)
	m.Good.Score, m.Noise = trial.Score, trial.Noise
	switch {
	case trial.Score == nil && known != nil: // or the next step that got any score would be the best
		m.Good.Score, m.Noise, m.Outage = known, g.Noise, cmp.Or(m.Outage, &event.Outage{Output: problem})
	case trial.Score == nil:
		m.ScoreProblem = problem
	case known != nil && known.Unit == trial.Score.Unit && g.Place.New && backpressure.Sigma(trial.Noise) == 0:
		m.Good.Score.Drift = backpressure.Rescale(*known, *trial.Score)
	case known != nil && known.Unit == trial.Score.Unit:
		m.Good.Score.Drift = backpressure.Drift(*known, *trial.Score, trial.Noise)
	case g.Good.Score != nil:
		m.Good.Score.Drift = g.Good.Score.Drift
	}
}

// measure applies a measurement to the workspace, which holds work. A check that changes a
// protected path is reported rather than judged, since there is no step to blame.
func (ms *measurer) measure(work generations.Work, m *event.Measured, take measurement) error {
	var tampering []event.Body
	work.Substantial = nil // these files are the last good state, so a control needs no others
	err := ms.checker.checking(&bench{work: work}, func(checks backpressure.Checks) error {
		strict := checks.Run
		checks.Run = func(ctx context.Context, check backpressure.Check) (backpressure.Ran, error) {
			ran, err := strict(ctx, check)
			if tampered := new(backpressure.Tampered); errors.As(err, &tampered) {
				tampering = []event.Body{event.Notice{Warning: true, Text: tampered.Error() + ", so it will reject every step; protect less, or have it write elsewhere"}}
				_, err = ms.ws.Rollback.PutBack(work)
			}
			return ran, err
		}
		return take(checks, m)
	})
	return errors.Join(err, ms.ledger.Append(tampering...))
}

// remeasure measures the last good state whatever the workspace holds, and records the result.
func (ms *measurer) remeasure(s state.Lane, take measurement) error {
	m := measured(s, ms.Config)
	if err := ms.measureOn(m.Good, &m, take); err != nil {
		return err
	}
	return ms.ledger.Append(m)
}

// measureOn applies a measurement to a good state, whatever the workspace holds.
func (ms *measurer) measureOn(good event.Good, m *event.Measured, take measurement) error {
	return ms.keeper.onGood(good, func() error {
		work, err := ms.ws.Capture(good, "the last good state")
		if err != nil {
			return err
		}
		return ms.measure(work, m, take)
	})
}

// runLastGates runs the gates whose result on the last good state is not known.
func (ms *measurer) runLastGates(ctx context.Context) error {
	s := ms.ledger.Lane()
	g := s.Generation
	if len(g.Good.Gates) >= len(ms.Config.Gates) {
		return nil
	}
	return ms.remeasure(s, func(checks backpressure.Checks, m *event.Measured) error {
		gates, flaky, err := checks.Final(ctx, func(gate configs.Gate) bool { return !g.Good.Knows(gate.Name) })
		m.Good.Gates, m.Flaky = backpressure.Merge(m.Good.Gates, gates), few(flaky)
		return err
	})
}

package loop

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/disk"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/fault"
	"github.com/furrow/furrow/internal/logs"
	"github.com/furrow/furrow/internal/proc"
	"github.com/furrow/furrow/internal/state"
	"github.com/furrow/furrow/internal/text"
)

// measured returns the event that would record the last good state as it stands.
func (l *Loop) measured(s state.State) event.Measured {
	g := s.Current()
	return event.Measured{
		Generation: g.Number, Origin: s.Run.Origin.Snapshot, Good: g.Good, Noise: g.Noise, ScoreProblem: g.ScoreProblem,
		Outage: g.Outage, Detailed: g.Detailed, Checks: checksDigest(l.Config),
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
func knownOf(s state.State, c configs.Config, edited bool) event.Good {
	g := s.Current()
	if g.Left != "" {
		if edited && g.Outage == nil {
			return event.Good{}
		}
		return g.Good
	}
	for _, other := range slices.Backward(s.Generations) {
		switch {
		case other.Number == g.Number || other.Aim != g.Aim || g.Origin != s.Run.Origin.Snapshot || len(c.Generations.Inherit) > 0:
		case other.Number == g.From:
			return other.Good
		case g.From == 0 && other.From == 0 && other.Origin == g.Origin && other.Run == g.Run && other.First.Snapshot != "":
			return other.First
		}
	}
	return event.Good{}
}

// unitOf returns a score whose unit new readings are to keep, so that they compare with it.
func unitOf(s state.State) *event.Score {
	for _, g := range s.Generations {
		if g.Aim == s.Run.Aim && g.Good.Score != nil {
			return g.Good.Score
		}
	}
	return nil
}

// A measurement runs checks on the last good state, and notes their results in m.
type measurement func(j backpressure.Judge, m *event.Measured) error

// measureAll runs every step's checks. edited is true if the person has just changed the files.
func (l *Loop) measureAll(ctx context.Context, s state.State, edited bool) measurement {
	return func(j backpressure.Judge, m *event.Measured) error {
		g, known := s.Current(), knownOf(s, l.Config, edited)
		if g.Steps == 0 {
			if err := l.ws.CheckImports(); err != nil {
				return err
			}
		}
		base, err := j.Baseline(ctx, known.Gates, backpressure.EveryStep)
		if err != nil {
			return err
		}
		for i, result := range base.Gates {
			if at := slices.IndexFunc(g.Good.Gates, func(r event.GateResult) bool { return r.Name == result.Name }); at >= 0 && g.Stint.Steps > 0 {
				base.Gates[i] = backpressure.CountingFrom(g.Good.Gates[at], result)
			}
		}
		m.Good.Gates, m.Outage, m.Flaky, m.Detailed = base.Gates, base.Outage, few(base.Flaky), true
		m.Good.Score, m.Noise, m.ScoreProblem, l.probed = nil, event.Noise{}, "", true
		var trial backpressure.Trial
		if l.Config.Score.Run != "" {
			if trial, err = j.Measure(ctx, unitOf(s)); err != nil {
				return err
			}
			noteScore(m, trial, known.Score, g)
		}
		if s.Run.Steps == 0 {
			return l.cannotRun(s, *m, trial)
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
	case known != nil && known.Unit == trial.Score.Unit:
		m.Good.Score.Drift = backpressure.Drift(*known, *trial.Score, trial.Noise)
	case g.Good.Score != nil:
		m.Good.Score.Drift = g.Good.Score.Drift
	}
}

// measure applies a measurement to the workspace, which holds work. A check that changes a
// protected path is reported rather than judged, since there is no step to blame.
func (l *Loop) measure(work generations.Work, m *event.Measured, take measurement) error {
	var tampering []event.Body
	work.Substantial = nil // these files are the last good state, so a control needs no others
	err := l.checking(&bench{work: work}, func(j backpressure.Judge) error {
		strict := j.Run
		j.Run = func(ctx context.Context, check backpressure.Check) (backpressure.Ran, error) {
			ran, err := strict(ctx, check)
			if tampered := new(backpressure.Tampered); errors.As(err, &tampered) {
				tampering = []event.Body{event.Notice{Warning: true, Text: tampered.Error() + ", so it will reject every step; protect less, or have it write elsewhere"}}
				_, err = l.ws.PutBack(work)
			}
			return ran, err
		}
		return take(j, m)
	})
	return errors.Join(err, l.Journal.Append(tampering...))
}

// remeasure measures the last good state whatever the workspace holds, and records the result.
func (l *Loop) remeasure(s state.State, take measurement) error {
	m := l.measured(s)
	err := l.onGood(m.Good, func() error {
		work, err := l.ws.Capture(m.Good, "the last good state")
		if err != nil {
			return err
		}
		return l.measure(work, &m, take)
	})
	if err != nil {
		return err
	}
	return l.Journal.Append(m)
}

// setUp runs the setup in a new workspace. What it writes joins the starting state.
func (l *Loop) setUp(ctx context.Context) error {
	if l.Config.Loop.Setup == "" {
		return nil
	}
	s := l.Journal.State()
	if _, _, err := l.ws.Adopt(s.Current().Good); err != nil { // saved first, whatever it goes on to do
		return err
	}
	log := l.logs().Create(0, logs.Checks)
	defer log.Close()
	return l.custody(func() error {
		setup := backpressure.SetupCheck(l.Config)
		ran, err := l.run(ctx, asCheck, setup, proc.Cmd{Dir: l.ws.Dir, Env: l.env(s)}, log)
		if err == nil && !ran.OK() {
			err = fault.Setupf("the setup failed (%s)%s; mend setup under [loop]. It said: %s",
				ran.Ending(configs.Duration(setup.Timeout)), lacks(s), text.Line(text.Tail(ran.Output, 500), 500))
		}
		return err
	})
}

// cannotRun finds a gate or score whose program is missing: not on PATH, or left out of the copy.
// One that is just not there yet is the agent's to write.
func (l *Loop) cannotRun(s state.State, m event.Measured, score backpressure.Trial) error {
	const notFound = 127 // the shell's exit status
	missing := regexp.MustCompile(`(?m)^/bin/sh: (?:line )?(?:\d+: )?(\S+): (?:command not found|not found|No such file)`)
	for _, check := range append(m.Good.Red(), event.GateResult{Name: l.Config.Score.Run, Exit: score.Exit, Output: score.Output}) {
		found := missing.FindStringSubmatch(check.Output)
		switch {
		case found == nil || check.Exit != notFound:
		case !strings.Contains(found[1], "/"):
			return fault.Setupf("%s cannot run, since %s is not on PATH: install it, or correct the command", text.Quote(check.Name), text.Quote(found[1]))
		case !s.Run.InPlace && disk.Exists(filepath.Join(l.Task.Dir, found[1])):
			return fault.Setupf("%s cannot run in %s, which has no %s%s", text.Quote(check.Name), s.Current().Dir, text.Quote(found[1]), lacks(s))
		}
	}
	return nil
}

// lacks names what a generation was copied without, as the end of a sentence.
func lacks(s state.State) string {
	ignored := s.Run.Origin.Lacks
	if len(ignored) == 0 || s.Run.InPlace {
		return ""
	}
	return fmt.Sprintf("; the copy lacks the ignored %s (make them with setup, or name them in track or shared)", text.List(ignored, len(ignored)))
}

// doubts says what may keep the checks from meaning what the person thinks.
func (l *Loop) doubts(s state.State, work generations.Work, m event.Measured) (notices []event.Body) {
	if s.Run.Steps > 0 {
		return nil
	}
	if failing := len(m.Good.Red()) > 0 || m.ScoreProblem != ""; failing && lacks(s) != "" && l.Config.Loop.Setup == "" {
		notices = append(notices, event.Notice{Text: "a check fails in the new generation" + lacks(s), Warning: true})
	}
	for _, gate := range m.Good.Red() {
		if gate.Tests == nil {
			notices = append(notices, event.Notice{Warning: true, Text: fmt.Sprintf("the gate %s is red, and no test results can be read from it, so it guards nothing yet: "+
				"any step is kept until it first passes. Have it write JUnit XML and name that as report under [[gate]], or add a gate that passes now, such as a build", text.Quote(gate.Name))})
		}
	}
	if idle := l.ws.Unmatched(work); len(idle) > 0 {
		notices = append(notices, event.Notice{Text: "no file matches these protect patterns yet: " + text.List(idle, len(idle))})
	}
	if paths := l.ws.Unguarded(work); len(paths) > 0 {
		notices = append(notices, event.Notice{Warning: true,
			Text: fmt.Sprintf("protect cannot watch the ignored %s; add that to track under [loop]", text.List(paths, len(paths)))})
	}
	return notices
}

package loop

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/logs"
	"github.com/furrow/furrow/internal/record/state"
)

// setUp runs the setup in a new workspace. What it writes joins the starting state.
func (ms *measurer) setUp(ctx context.Context) error {
	if ms.Config.Loop.Setup == "" {
		return nil
	}
	s := ms.ledger.Lane()
	if _, _, err := ms.ws.Adopt(s.Good); err != nil { // saved first, whatever it goes on to do
		return err
	}
	log := logsOf(ms.Task).Create(0, logs.Checks)
	defer log.Close()
	setup := backpressure.SetupCheck(ms.Config)
	ran, err := ms.checker.run(ctx, asCheck, setup, log)
	if err == nil && !ran.OK() {
		err = fault.Setupf("the setup failed%s (%s)%s; mend setup under [loop]. It said: %s",
			onWorker(s.Generation), ran.Ending(configs.Duration(setup.Timeout)), lacks(s), text.Line(text.Tail(ran.Output, 500), 500))
	}
	return err
}

// onWorker says where a generation's commands run, if that is elsewhere.
func onWorker(g state.Generation) string {
	if g.Place.Worker == "" {
		return ""
	}
	return " on " + g.Place.Worker
}

// reinstall runs the setup on the files as they are, after their manifests have changed.
func (ms *measurer) reinstall(ctx context.Context, s state.Lane) error {
	events := []event.Body{event.Reinstalled{}}
	if ms.Config.Loop.Setup == "" { // it has been taken out since
		return ms.ledger.Append(events...)
	}
	work, err := ms.ws.Capture(s.Good, "before the setup")
	if err != nil {
		return err
	}
	err = ms.measure(work, nil, func(checks backpressure.Checks, _ *event.Measured) error {
		ran, err := checks.Run(ctx, backpressure.SetupCheck(ms.Config))
		if err == nil && !ran.OK() {
			events = append(events, event.Notice{Warning: true, Text: "the setup failed, so what is installed may not match the files: " + backpressure.Gist(ran.Output)})
		}
		return err
	})
	if err != nil {
		return err
	}
	return ms.ledger.Append(events...)
}

func isUnreadable(red event.GateResult) bool { return red.Tests == nil || red.Tests.Failing == 0 }

// cannotRun finds a gate or score whose program is missing: not on PATH, or left out of the copy.
// One that is just not there yet is the agent's to write.
func (ms *measurer) cannotRun(s state.Lane, m event.Measured, score backpressure.Trial) error {
	if i := slices.IndexFunc(m.Good.Red(), isUnreadable); i >= 0 {
		if setup, lacks := ms.Site.SuggestSetup(); lacks != "" {
			return fault.Setupf("%s fails in the worktree, which lacks your %s: have it installed there with --setup %s",
				text.Quote(m.Good.Red()[i].Name), lacks, text.Quote(cmp.Or(setup, "CMD")))
		}
	}
	const notFound = 127 // the shell's exit status
	missing := regexp.MustCompile(`(?m)^/bin/sh: (?:line )?(?:\d+: )?(\S+): (?:command not found|not found|No such file)`)
	for _, check := range append(m.Good.Red(), event.GateResult{Name: ms.Config.Score.Run, Exit: score.Exit, Output: score.Output}) {
		found := missing.FindStringSubmatch(check.Output)
		switch {
		case found == nil || check.Exit != notFound:
		case !strings.Contains(found[1], "/"):
			return fault.Setupf("%s cannot run, since %s is not on PATH: install it, or correct the command", text.Quote(check.Name), text.Quote(found[1]))
		case ms.ws.Nested && disk.Exists(filepath.Join(ms.Task.Dir, found[1])):
			return fault.Setupf("%s cannot run in %s, which has no %s%s", text.Quote(check.Name), s.Dir, text.Quote(found[1]), lacks(s))
		}
	}
	return nil
}

// lacks names what a generation was copied without, as the end of a sentence.
func lacks(s state.Lane) string {
	ignored := s.Run.Origin.Lacks
	if len(ignored) == 0 {
		return ""
	}
	return fmt.Sprintf("; the copy lacks the ignored %s (make them with setup, or name them in track or shared)", text.List(ignored, len(ignored)))
}

// doubts says what may keep the checks from meaning what the person thinks.
func (ms *measurer) doubts(s state.Lane, work generations.Work, m event.Measured) (notices []event.Body) {
	if s.Run.Steps > 0 {
		return nil
	}
	if failing := len(m.Good.Red()) > 0 || m.ScoreProblem != ""; failing && lacks(s) != "" && ms.Config.Loop.Setup == "" {
		notices = append(notices, event.Notice{Text: "a check fails in the new generation" + lacks(s), Warning: true})
	}
	if setup, _ := ms.Site.SuggestSetup(); setup != "" && (len(m.Good.Red()) > 0 || m.ScoreProblem != "") {
		notices = append(notices, event.Notice{Warning: true, Text: "a check fails in the worktree, where nothing is installed; if that is why, add --setup " + text.Quote(setup)})
	}
	for _, gate := range m.Good.Red() {
		if gate.Tests == nil {
			notices = append(notices, event.Notice{Warning: true, Text: fmt.Sprintf("the gate %s is red, and no test results can be read from it, so it guards nothing yet: "+
				"any step is kept until it first passes. Have it write JUnit XML and name that as report under [[gate]], or add a gate that passes now, such as a build", text.Quote(gate.Name))})
		}
	}
	if idle := ms.ws.Unmatched(work); len(idle) > 0 {
		notices = append(notices, event.Notice{Text: "no file matches these protect patterns yet: " + text.List(idle, len(idle))})
	}
	if paths := ms.ws.Unguarded(work); len(paths) > 0 {
		notices = append(notices, event.Notice{Warning: true,
			Text: fmt.Sprintf("protect cannot watch the ignored %s; add that to track under [loop]", text.List(paths, len(paths)))})
	}
	return notices
}

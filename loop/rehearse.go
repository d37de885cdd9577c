package loop

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/fault"
	"github.com/furrow/furrow/internal/snapshot"
	"github.com/furrow/furrow/internal/state"
	"github.com/furrow/furrow/internal/text"
)

// A Rehearsal is what the next step would start from.
type Rehearsal struct {
	Measured    event.Measured
	Prompt      string
	CommandLine []string
	Wrote       []string // the ignored paths that the checks wrote to
}

// Rehearse measures the files as they are and writes the next prompt, without launching the harness
// or touching the repository. The journal must be a throwaway copy.
func (l *Loop) Rehearse(ctx context.Context) (r Rehearsal, err error) {
	defer l.letSleep()
	s := l.Journal.State()
	g := s.Current()
	if l.built {
		defer func() { err = errors.Join(err, l.Remove(g.Dir)) }()
	}
	good, work, err := l.ws.Adopt(g.Good)
	if err != nil {
		return r, err
	}
	r.Measured = l.measured(s)
	r.Measured.Good = good
	if r.Measured.Good.Git, err = l.adoptGit(s, snapshot.Paths(work.Changes)); err != nil {
		return r, err
	}
	began := l.Now()
	switch setup := (g.Left == "" || l.built) && l.Config.Loop.Setup != ""; {
	case setup && !l.built:
		err = l.measureReplica(ctx, s, work, &r.Measured)
	case setup:
		if err := l.setUp(ctx); err != nil {
			return r, err
		}
		if good, work, err = l.ws.Adopt(g.Good); err != nil {
			return r, err
		}
		r.Measured.Good.Snapshot = good.Snapshot
		fallthrough
	default:
		refs := l.gitNow(good)
		err = l.measure(work, &r.Measured, l.measureAll(ctx, s, len(work.Substantial) > 0))
		if l.gitNow(good).Moved(refs) { // a gate has committed
			_, _ = l.ws.RestoreGit(refs)
		}
		if err == nil && !l.built {
			r.Wrote, err = l.ws.IgnoredWritten(r.Measured.Good, began)
		}
	}
	if err == nil && l.GoalFile != "" && checkbox.MatchString(l.GoalText) {
		err = l.warn(l.goalIsReadOnly())
	}
	if err != nil {
		return r, err
	}
	if err := errors.Join(l.Journal.Append(append(l.doubts(s, work, r.Measured), r.Measured)...), l.holdOut(ctx, true), l.Inbox.read()); err != nil {
		return r, err
	}
	if err := l.findCommand(); err != nil {
		return r, err
	}
	s = l.Journal.State()
	launch, err := l.harnessLaunch(s, l.Agents[0], asAgent)
	if err != nil {
		return r, err
	}
	if r.Prompt, _, err = l.prompt(s); err != nil {
		return r, err
	}
	launch.Prompt = r.Prompt
	r.CommandLine, err = l.Agents[0].CommandLine(launch)
	return r, err
}

// measureReplica runs the setup and the checks in a copy of a workspace that is to stay as it is: a setup
// rewrites ignored files, which no snapshot could put back.
func (l *Loop) measureReplica(ctx context.Context, s state.State, work generations.Work, m *event.Measured) error {
	fill := func(dir string) error {
		lacks, err := l.ws.Replica(m.Good, work, dir, l.runner(asCopyCheck))
		if err == nil && len(lacks) > 0 {
			err = l.warn("the setup and the checks were tried in a copy, without " + text.List(few(lacks), len(lacks)) + ", which is too large to copy")
		}
		return err
	}
	return l.inCopy(asCopyCheck, fill, func(j backpressure.Judge) error {
		setup := backpressure.SetupCheck(l.Config)
		ran, err := j.Run(ctx, setup)
		if err == nil && !ran.OK() {
			err = fault.Setupf("the setup failed (%s); mend setup under [loop]. It said: %s",
				ran.Ending(configs.Duration(setup.Timeout)), text.Line(text.Tail(ran.Output, 500), 500))
		}
		if err != nil {
			return err
		}
		return l.measureAll(ctx, s, len(work.Substantial) > 0)(j, m)
	})
}

// findCommand looks for a command harness's program from where it would run, if that is plain to see.
func (l *Loop) findCommand() error {
	program, _, _ := strings.Cut(strings.TrimSpace(l.Config.Harness.Command), " ")
	if !strings.Contains(program, "/") || strings.ContainsAny(program, "=$\"'`(;\\\n") {
		return nil
	}
	if info, err := os.Stat(configs.Resolve(l.ws.Dir, program)); err != nil || info.Mode()&0o111 == 0 {
		return fault.Setupf("the harness %s is not an executable file, as seen from the workspace, where it runs: make it one, or give its absolute path", program)
	}
	return nil
}

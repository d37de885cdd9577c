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
func (r *Local) Rehearse(ctx context.Context, p Permit, ledger Ledger) (Rehearsal, error) {
	g, err := r.open(p, ledger)
	if err != nil {
		return Rehearsal{}, err
	}
	return g.rehearse(ctx)
}

func (g *generation) rehearse(ctx context.Context) (r Rehearsal, err error) {
	defer g.Awake.Release()
	s := g.ledger.Lane()
	gen := s.Generation
	if g.built {
		defer func() { err = errors.Join(err, g.Site.Remove(gen.Dir)) }()
	}
	good, work, err := g.ws.Adopt(gen.Good)
	if err != nil {
		return r, err
	}
	r.Measured = measured(s, g.Config)
	r.Measured.Good = good
	if r.Measured.Good.Git, err = g.adopter.adoptGit(s, snapshot.Paths(work.Changes)); err != nil {
		return r, err
	}
	began := g.Now()
	switch setup := (gen.Left == "" || g.built) && g.Config.Loop.Setup != ""; {
	case setup && !g.built:
		err = g.measurer.measureReplica(ctx, s, work, &r.Measured)
	case setup:
		if err := g.measurer.setUp(ctx); err != nil {
			return r, err
		}
		if good, work, err = g.ws.Adopt(gen.Good); err != nil {
			return r, err
		}
		r.Measured.Good.Snapshot = good.Snapshot
		fallthrough
	default:
		refs := g.keeper.gitNow(good)
		err = g.measurer.measure(work, &r.Measured, g.measurer.measureAll(ctx, s, len(work.Substantial) > 0))
		if g.keeper.gitNow(good).Moved(refs) { // a gate has committed
			_, _ = g.ws.RestoreGit(refs)
		}
		if err == nil && !g.built {
			r.Wrote, err = g.ws.IgnoredWritten(r.Measured.Good, began)
		}
	}
	if err == nil && g.Site.GoalFile != "" && checkbox.MatchString(g.Site.GoalText) {
		err = warn(g.ledger, g.adopter.goalIsReadOnly())
	}
	if err != nil {
		return r, err
	}
	if err := errors.Join(g.ledger.Append(append(g.measurer.doubts(s, work, r.Measured), r.Measured)...), g.measurer.holdOut(ctx, true)); err != nil {
		return r, err
	}
	if err := g.launcher.findCommand(); err != nil {
		return r, err
	}
	launch, _, err := g.launcher.stepLaunch(g.ledger.Lane(), g.Roster.First())
	if err != nil {
		return r, err
	}
	r.Prompt = launch.Prompt
	r.CommandLine, err = g.Roster.First().CommandLine(launch)
	return r, err
}

// measureReplica runs the setup and the checks in a copy of a workspace that is to stay as it is: a setup
// rewrites ignored files, which no snapshot could put back.
func (ms *measurer) measureReplica(ctx context.Context, s state.Lane, work generations.Work, m *event.Measured) error {
	fill := func(dir string) error {
		lacks, err := ms.ws.Replica(m.Good, work, dir, ms.confinement.runner(asCopyCheck))
		if err == nil && len(lacks) > 0 {
			err = warn(ms.ledger, "the setup and the checks were tried in a copy, without "+text.List(few(lacks), len(lacks))+", which is too large to copy")
		}
		return err
	}
	return ms.checker.inCopy(asCopyCheck, fill, func(j backpressure.Judge) error {
		setup := backpressure.SetupCheck(ms.Config)
		ran, err := j.Run(ctx, setup)
		if err == nil && !ran.OK() {
			err = fault.Setupf("the setup failed (%s); mend setup under [loop]. It said: %s",
				ran.Ending(configs.Duration(setup.Timeout)), text.Line(text.Tail(ran.Output, 500), 500))
		}
		if err != nil {
			return err
		}
		return ms.measureAll(ctx, s, len(work.Substantial) > 0)(j, m)
	})
}

// findCommand looks for a command harness's program from where it would run, if that is plain to see.
func (l *launcher) findCommand() error {
	program, _, _ := strings.Cut(strings.TrimSpace(l.Config.Harness.Command), " ")
	if !strings.Contains(program, "/") || strings.ContainsAny(program, "=$\"'`(;\\\n") {
		return nil
	}
	if info, err := os.Stat(configs.Resolve(l.ws.Dir, program)); err != nil || info.Mode()&0o111 == 0 {
		return fault.Setupf("the harness %s is not an executable file, as seen from the workspace, where it runs: make it one, or give its absolute path", program)
	}
	return nil
}

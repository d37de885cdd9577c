package loop

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// A Rehearsal is what the next step would start from.
type Rehearsal struct {
	Measured    event.Measured
	Prompt      string
	CommandLine []string
	Wrote       []string // the ignored paths that the checks wrote to
}

// Rehearse makes the moves that a run would make before its first launch, and describes that launch. The
// journal must be a throwaway copy. Moves that would change the workspace are made in a replica of it.
func (r *Local) Rehearse(ctx context.Context, p Permit, ledger Ledger) (_ Rehearsal, err error) {
	defer r.Close(true)
	p.Harness, p.MayStep, p.Closing = "", false, End{Reason: event.Stopped} // so that no move launches or waits
	p.Review = ReviewPermit{}
	g, err := r.open(p, ledger)
	if err != nil {
		return Rehearsal{}, err
	}
	switch s := ledger.Lane(); {
	case g.built:
		defer func() { err = errors.Join(err, g.Site.Remove(s.Dir)) }()
	case changesFilesFirst(s, g.Config):
		if g, err = g.replica(s); err != nil {
			return Rehearsal{}, err
		}
		defer g.close()
	default:
		return g.rehearseInPlace(ctx)
	}
	return g.rehearse(ctx)
}

// changesFilesFirst reports whether a run may change its workspace before it launches anything. A setup
// rewrites ignored files, which no snapshot could put back.
func changesFilesFirst(s state.Lane, c configs.Config) bool {
	return c.Loop.Setup != "" || s.HoldsWork() || len(s.Owed)+len(s.Held) > 0 || makeUpDue(s.Generation) || catchUpDue(s) ||
		c.Loop.Plan != "" && s.Left != ""
}

// replica returns the same generation, in a throwaway copy of its workspace.
func (g *generation) replica(s state.Lane) (*generation, error) {
	maker := *g.confinement
	maker.copyDir = g.Task.Path("run", "replica")
	layout, lacks, err := g.ws.Result.Replica(s.Good, filepath.Join(maker.copyDir, "workspace"), maker.runner(asCopyCheck))
	if err == nil && len(lacks) > 0 {
		err = warn(g.ledger, "the setup and the checks were tried in a copy, without "+text.List(few(lacks), len(lacks))+", which is too large to copy")
	}
	if err != nil {
		return nil, err
	}
	twin, err := openGeneration(g.Setting, g.ledger, layout)
	if err == nil {
		twin.permit = g.permit
	}
	return twin, err
}

// rehearseInPlace is rehearse for the real workspace, in which only the checks can change anything.
func (g *generation) rehearseInPlace(ctx context.Context) (Rehearsal, error) {
	good, began := g.ledger.Lane().Good, g.Now()
	refs := g.keeper.gitNow(good)
	r, err := g.rehearse(ctx)
	if err != nil { // whatever was saved while the checks ran must not go with the throwaway journal
		err = errors.Join(err, g.ws.OweUnsorted(), g.keeper.giveAllBack())
	}
	if g.keeper.gitNow(good).Moved(refs) { // a gate has committed
		_, failure := g.ws.Branch.RestoreGit(refs)
		err = errors.Join(err, failure)
	}
	if err == nil {
		r.Wrote, err = g.ws.IgnoredWritten(r.Measured.Good, began)
	}
	return r, err
}

func (g *generation) rehearse(ctx context.Context) (r Rehearsal, err error) {
	if err := g.goUpToLaunch(ctx); err != nil {
		return r, err
	}
	if err := g.confinement.findCommand(g.ws.Dir); err != nil {
		return r, err
	}
	s := g.ledger.Lane()
	order, _, err := g.launcher.stepOrder(s, g.Roster.First())
	if err != nil {
		return r, err
	}
	launch, err := g.confinement.harnessLaunch(s, g.Roster.First(), asAgent, order)
	if err != nil {
		return r, err
	}
	r = Rehearsal{Measured: measured(s, g.Config), Prompt: launch.Prompt}
	r.CommandLine, err = g.Roster.First().CommandLine(launch)
	return r, err
}

// goUpToLaunch is take, turn after turn, until the next move would be a launch or an end.
func (g *generation) goUpToLaunch(ctx context.Context) error {
	for {
		s := g.ledger.Lane()
		seen, refMoves, err := g.look(ctx, s)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if g.adopted { // a rehearsal does not make its branch, which would look like a move of the person's
			seen.Refs = AsRecorded
		}
		s.Asks, s.Run.Stop = nil, nil // no approved action is run, and no earlier stop heeded
		move := Next(s, g.permit, g.Config, seen)
		if move.End.Reason != "" {
			return nil
		}
		if err := g.make(ctx, move, s, refMoves); err != nil {
			return err
		}
	}
}

// findCommand looks for a command harness's program from where it would run, if that is plain to see.
// files is a directory with what the workspace holds.
func (c *confinement) findCommand(files string) error {
	program, _, _ := strings.Cut(strings.TrimSpace(c.Config.Harness.Command), " ")
	if !strings.Contains(program, "/") || strings.ContainsAny(program, "=$\"'`(;\\\n") {
		return nil
	}
	if !filepath.IsLocal(program) {
		files = c.layout.Dir
	}
	if info, err := os.Stat(configs.Resolve(files, program)); err != nil || info.Mode()&0o111 == 0 {
		return fault.Setupf("the harness %s is not an executable file, as seen from the workspace, where it runs: make it one, or give its absolute path", program)
	}
	return nil
}

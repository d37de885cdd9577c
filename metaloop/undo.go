package metaloop

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/loop"
)

// UndoResult is what became of an undo.
type UndoResult struct {
	Queued string        // if a run is to do it: what to tell the person
	Events []event.Event // otherwise, what has happened
	Broke  bool          // a gate that passed before fails now
}

// Undo takes a kept step out of a task's result. A run that is under way, or has work in hand, does that
// between two steps; otherwise this process does.
func Undo(ctx context.Context, task home.Task, step int, why string) (result UndoResult, err error) {
	client := control.Client{Task: task}
	u, err := client.Look(ctx, control.Query{Since: &view.Cursor{}})
	if err != nil {
		return result, err
	}
	g, err := generationWith(u, step)
	if err != nil {
		return result, err
	}
	runsTurn := u.Live || u.State.Run.Open || g.Launch != nil || g.Unchecked || g.Pending()
	cutOff := !runsTurn && (g.HoldsWork() || g.Revision != nil || g.Checks == "") // an earlier undo was killed
	if err = tryUndo(task, u, g, step); err == nil {
		result.Queued, err = client.Send(ctx, control.Command{Verb: control.Undo, ID: strconv.Itoa(step), Text: why, In: g.Number})
	}
	if cutOff && errors.Is(err, generations.ErrUndone) {
		err = nil
	}
	if runsTurn || err != nil {
		return result, err
	}
	return upkeep(ctx, task, u.State, g)
}

// generationWith finds the generation to take a step out of: one that is at work or, after the run, the best that has it.
func generationWith(u view.Update, step int) (state.Generation, error) {
	s := u.State
	best, _ := s.Best()
	candidates := s.Active()
	if s.Run.Ended() || len(candidates) == 0 {
		candidates = slices.DeleteFunc(slices.Clone(s.Generations), func(g state.Generation) bool { return g.Run != s.Run.Number })
		slices.Reverse(candidates)
		if best.Run == s.Run.Number {
			candidates = slices.Insert(candidates, 0, best)
		}
	}
	for _, g := range candidates {
		if generations.HasStep(u.Events, g.Number, step) {
			return g, nil
		}
	}
	return state.Generation{}, fault.Setupf("step %d is not among the kept steps that the run's work builds on; furrow log shows them", step)
}

// tryUndo works on a store of its own, since a run may be writing the task's.
func tryUndo(task home.Task, u view.Update, g state.Generation, step int) error {
	dir, err := os.MkdirTemp("", "furrow-undo-")
	if err != nil {
		return err
	}
	defer func() { _ = disk.RemoveAll(dir) }()
	site := generations.Site{Task: task, Env: os.Environ()}
	if site.Config, err = u.State.Run.Sources().Parse(task.Dir, site.Env); err != nil {
		return fault.Setup(err)
	}
	site.Config.Loop.Plan = u.State.Run.Plan
	if err := snapshot.Borrow(dir, task.Snapshots()); err != nil {
		return err
	}
	if site.Store, err = snapshot.Open(dir, site.Env, ""); err != nil {
		return err
	}
	return site.TryUndo(g, u.Events, step, u.Live)
}

// upkeep has a generation make the moves that need no agent, with the flags of the last run, and opens no run.
func upkeep(ctx context.Context, task home.Task, s state.State, g state.Generation) (result UndoResult, err error) {
	r := &run{}
	defer r.release()
	j, err := r.take(task)
	if err != nil {
		return result, err
	}
	o := Options{Dir: task.Dir, InPlace: s.Run.InPlace, Goal: cmp.Or(s.Run.Goal, s.Run.GoalFile), Flags: s.Run.Flags.Given()}
	if r.inputs, err = checkInputs(ctx, o, task, j.State()); err != nil {
		return result, err
	}
	if err := r.equip(task, j); err != nil {
		return result, err
	}
	stop, err := r.Hub.Serve(task)
	if err != nil {
		return result, err
	}
	r.hold(stop)
	r.hold(r.inbox.Watch())
	r.noteGoal()
	release, err := placeOf(r.opened).claim(r.Site)
	if r.hold(release); err != nil {
		return result, err
	}
	local, done := r.newRunner()
	defer done(s.Run.Ended())
	permit := loop.Permit{Generation: g.Number, Upkeep: true}
	for report := (loop.Report{}); !report.AtRest; {
		if report, err = local.Take(ctx, permit, newCoordinator(r, local).ledger(permit)); err != nil || ctx.Err() != nil {
			return result, cmp.Or(err, errors.New("interrupted; the same command carries on"))
		}
	}
	now, _ := j.State().Generation(g.Number)
	result.Broke = slices.ContainsFunc(now.Good.Red(), func(gate event.GateResult) bool {
		return !slices.ContainsFunc(g.Good.Red(), func(was event.GateResult) bool { return was.Name == gate.Name })
	})
	result.Events, err = j.Events(r.seen, j.State().Seq)
	return result, err
}

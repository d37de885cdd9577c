package metaloop

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/agenda"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/loop"
)

// A Rehearsal is how a run would start.
type Rehearsal struct {
	loop.Rehearsal
	Opened event.RunOpened
	Plan   *agenda.Plan  // nil if there is none
	Events []event.Event // what the run would have recorded before its first launch
}

// Rehearse goes through a start as far as the first launch, on a throwaway copy of the task's
// state. It runs the checks, spends no token, and leaves everything as it was.
func Rehearse(ctx context.Context, o Options) (rehearsal Rehearsal, err error) {
	o.rehearsing = true
	o, made, err := o.place(ctx)
	if err != nil {
		return rehearsal, err
	}
	if made != nil {
		defer func() { err = errors.Join(err, made.Remove()) }()
	}
	task, err := locate(o)
	if err != nil {
		return rehearsal, err
	}
	r := &run{rehearsalDir: generations.DirName(0)}
	defer r.release()
	stand, err := r.scratchTask(task)
	if err != nil {
		return rehearsal, err
	}
	j, err := r.take(stand)
	if err != nil {
		return rehearsal, err
	}
	from := r.seen
	if err = closeOpenLaunches(j, true); err == nil {
		r.inputs, err = checkInputs(ctx, o, task, j.State())
	}
	if err != nil {
		return rehearsal, err
	}
	r.Site.Rehearsing = task.Home
	if err := r.equip(stand, j); err != nil {
		return rehearsal, err
	}
	r.hold(r.inbox.Watch())
	if rehearsal.Rehearsal, err = r.rehearse(ctx); err != nil {
		return rehearsal, err
	}
	rehearsal.Opened, rehearsal.Plan = r.opened, r.plan
	rehearsal.Events, err = j.Events(from, j.State().Seq)
	return rehearsal, err
}

func (r *run) rehearse(ctx context.Context) (loop.Rehearsal, error) {
	r.noteGoal()
	if err := r.begin(ctx, false); err != nil {
		return loop.Rehearsal{}, err
	}
	if s := r.journal.State(); len(s.Run.Active) == 0 {
		if err := r.openGeneration(s); err != nil {
			return loop.Rehearsal{}, err
		}
	}
	if err := r.inbox.read(); err != nil {
		return loop.Rehearsal{}, err
	}
	if err := r.measureAgain(); err != nil {
		return loop.Rehearsal{}, err
	}
	local := loop.NewLocal(r.Setting)
	s := r.journal.State()
	permit := grantTo(s, s.Run.Active[0], r.Config, r.Roster.Candidates(), r.Now()).Permit
	return local.Rehearse(ctx, permit, newCoordinator(r, local).ledger(permit))
}

// measureAgain has the checks run even if a resumed run would go by their last results, since to see them
// run is what a rehearsal is for.
func (r *run) measureAgain() error {
	g := r.journal.State().Active()[0]
	if g.Checks == "" {
		return nil
	}
	return r.journal.Ledger(g.Number).Append(event.Measured{
		Generation: g.Number, Good: g.Good, Noise: g.Noise, ScoreProblem: g.ScoreProblem, Outage: g.Outage, Detailed: g.Detailed, Quiet: true,
	})
}

// scratchTask returns a task in a temporary state directory that starts with the real one's history,
// and arranges for every trace of the rehearsal to be removed.
func (r *run) scratchTask(task home.Task) (home.Task, error) {
	temp, err := os.MkdirTemp("", "furrow-rehearsal-")
	if err != nil {
		return task, err
	}
	r.hold(func() { _ = disk.RemoveAll(temp) })
	stand := home.Task{ID: filepath.Base(temp)[len("furrow-rehearsal-"):], Dir: task.Dir, Home: home.Home(disk.RealPath(temp))}
	if err := os.MkdirAll(stand.Path(), 0o700); err != nil {
		return stand, err
	}
	for _, name := range []string{r.rehearsalDir, home.SignalDir} {
		if path := filepath.Join(task.Dir, name); !disk.Exists(path) {
			r.hold(func() { _ = disk.RemoveAll(path) })
		}
	}
	if task.ID == "" {
		return stand, nil
	}
	lock, err := task.Lock()
	if err != nil {
		return stand, err
	}
	r.hold(func() { _ = lock.Close() })
	history, err := os.ReadFile(task.Journal())
	if errors.Is(err, os.ErrNotExist) {
		return stand, nil
	}
	return stand, errors.Join(err, os.WriteFile(stand.Journal(), history, 0o600), snapshot.Borrow(stand.Snapshots(), task.Snapshots()),
		disk.Copy(task.Path("indexes"), stand.Path("indexes")))
}

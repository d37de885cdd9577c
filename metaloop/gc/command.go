package gc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/socket"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
)

// Run is Collect for a process that does not hold the task. If a run is alive, that does the work.
func Run(ctx context.Context, task home.Task, env proc.Env, p control.GC) (view.Freed, error) {
	if proc.Within(os.Getpid(), task.ID) {
		return view.Freed{}, fault.Setupf("only the person can free a task's room, and this command comes from one of its steps")
	}
	if p.DryRun {
		return collectStored(ctx, task, env, p)
	}
	release, err := task.LockToTidy()
	if errors.Is(err, home.ErrRunning) {
		freed, failure := control.Client{Task: task}.GC(ctx, p)
		if errors.Is(failure, socket.ErrNobody) { // it is starting or ending
			return freed, err
		}
		return freed, failure
	}
	if err != nil {
		return view.Freed{}, err
	}
	defer release()
	proc.Sweep(task.ID) // such as the git of a gc that was killed
	return collectStored(ctx, task, env, p)
}

func collectStored(ctx context.Context, task home.Task, env proc.Env, p control.GC) (view.Freed, error) {
	u, err := control.Client{Task: task}.Look(ctx, control.Query{Since: &view.Cursor{}})
	if err != nil {
		return view.Freed{}, err
	}
	site := &generations.Site{Task: task, Env: env}
	if p.DryRun || !disk.Exists(task.Snapshots()) {
		site.Store, err = snapshot.OpenToRead(task.Snapshots(), env)
	} else {
		site.Store, err = snapshot.Open(task.Snapshots(), env, task.ID)
	}
	if err != nil {
		return view.Freed{}, err
	}
	if site.Store.Lacks(u.State.Snapshots()) {
		return view.Freed{}, fmt.Errorf("the snapshot store %s is damaged, so nothing was freed; the next run sets it aside, and goes on from the files as they are", task.Snapshots())
	}
	// The journal is held only for a write, since nobody could read it meanwhile.
	record := func(events ...event.Body) error {
		j, err := journal.Open(task.Journal(), time.Minute, time.Now)
		if err != nil {
			return err
		}
		return errors.Join(j.Append(events...), j.Close())
	}
	return Collect(Task{Site: site, State: u.State, Events: u.Events, Append: record}, p)
}

package daemon

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/furrow/furrow/internal/base/crash"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/service/control"
)

// Forget deletes all that furrow knows of a task: its schedule, its place in the queue, its journal, snapshots and
// logs. The files in the task directory stay. For a live task it returns a *home.RunningError.
func Forget(task home.Task) error {
	if err := CheckForget(task); err != nil {
		return err
	}
	lock, err := task.Lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := dropRecords(task); err != nil {
		return err
	}
	crash.Point()
	return task.Forget()
}

// CheckForget says why a task cannot be forgotten now, if it cannot. One whose journal cannot be read can be.
func CheckForget(task home.Task) error {
	if task.ID == "" || !disk.Exists(task.Path()) {
		return fault.Setupf("furrow has no record of a task in %s", task.Dir)
	}
	u, _ := control.Client{Task: task}.Look(context.Background(), control.Query{})
	if u.Live {
		return &home.RunningError{Dir: task.Dir, PID: u.PID}
	}
	holds := func(g state.Generation) bool { return g.InPlace() && (g.Parked != nil || len(g.Owed) > 0) }
	if disk.Exists(task.Dir) && slices.ContainsFunc(u.State.Generations, holds) {
		return fault.Setupf("the loop in %s was cut off with work put aside, which only its snapshots have: "+
			"start furrow loop there to bring that back, stop it, and forget the task then", task.Dir)
	}
	return nil
}

// dropRecords takes a task out of the queue, and out of the daemon's care.
func dropRecords(task home.Task) error {
	if !disk.Exists(path(task.Home, "tasks")) {
		return nil
	}
	lock, err := lockRecords(task.Home)
	if err != nil {
		return err
	}
	defer lock.Close()
	if alive(task, 0) { // it has been started, and has yet to take the task's lock
		return &home.RunningError{Dir: task.Dir, PID: task.Holder()}
	}
	b, err := LoadBacklog(task.Home)
	if ours := func(e Entry) bool { return e.Task == task.ID }; slices.ContainsFunc(b.Entries, ours) {
		b.Entries = slices.DeleteFunc(b.Entries, ours)
		err = b.save(task.Home)
	}
	for _, file := range []string{recordPath(task), outputPath(task)} {
		if err == nil {
			if err = os.Remove(file); errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
		}
	}
	return err
}

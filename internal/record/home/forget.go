package home

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/furrow/furrow/internal/base/crash"
	"github.com/furrow/furrow/internal/base/disk"
)

// Forget deletes the task's state: its journal, snapshots and logs. Of the task directory only the marker goes.
// The caller holds the task's lock; daemon.Forget is the whole of forgetting a task.
func (t Task) Forget() error {
	if t.ID == "" {
		return errors.New("furrow has no record of a task in " + t.Dir)
	}
	lock, err := disk.Lock(t.Home.Path("tasks.lock"), 10*time.Second)
	if err != nil {
		return err
	}
	defer lock.Close()
	if marker(t.Dir) == t.ID { // first, since one with no record looks like state that was lost
		_ = os.Remove(markerPath(t.Dir))
	}
	crash.Point()
	// One rename, so that a task is never half there.
	if err := errors.Join(os.MkdirAll(t.Home.trash(), 0o700), os.Rename(t.Path(), t.Home.Path("forgotten", t.ID))); err != nil {
		return err
	}
	crash.Point()
	return disk.RemoveAll(t.Home.trash())
}

func (h Home) trash() string { return h.Path("forgotten") }

// FinishForgetting deletes what a Forget that was killed has left.
func (h Home) FinishForgetting() error {
	if _, err := os.Lstat(h.trash()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	lock, err := disk.Lock(h.Path("tasks.lock"), 10*time.Second)
	if err != nil {
		return err
	}
	defer lock.Close()
	return disk.RemoveAll(h.trash())
}

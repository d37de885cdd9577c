package daemon

import (
	"errors"
	"testing"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/home"
)

func TestForgetRefusesALiveTaskAndLeavesNoTraceOfAnother(t *testing.T) {
	h := home.Home(t.TempDir())
	task, err1 := h.Register(t.TempDir())
	other, err2 := h.Register(t.TempDir())
	_, err3 := Enqueue(task, Order{}, 1)
	_, err4 := Enqueue(other, Order{}, 2)
	lock, err5 := task.Lock()
	if err := errors.Join(err1, err2, err3, err4, err5, Schedule(task, Order{}, "0 3 * * *")); err != nil {
		t.Fatal(err)
	}
	if err := Forget(task); !errors.Is(err, home.ErrRunning) || len(known(h)) != 1 {
		t.Fatalf("a live task: %v", err)
	}
	lock.Close()
	if err := Forget(task); err != nil {
		t.Fatal(err)
	}
	b, _ := LoadBacklog(h)
	if len(h.Tasks()) != 1 || disk.Exists(task.Path()) || disk.Exists(recordPath(task)) || h.Forgotten(task.Dir) || !disk.Exists(task.Dir) ||
		len(b.Entries) != 1 || b.Entries[0].Task != other.ID {
		t.Errorf("tasks %v, queue %v", h.Tasks(), b.Entries)
	}
}

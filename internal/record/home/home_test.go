package home

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
)

func newTask(t *testing.T) (root string, task Task) {
	t.Helper()
	root = disk.RealPath(t.TempDir())
	_ = os.Mkdir(filepath.Join(root, "a"), 0o755)
	task, err := Home(filepath.Join(root, "state")).Register(filepath.Join(root, "a"))
	if err != nil {
		t.Fatal(err)
	}
	return root, task
}

func TestTaskIsKnownWhereverItGoes(t *testing.T) {
	const tick = "sleep 0.02" // birth times are coarse, and inodes are reused
	for _, c := range []struct {
		script, same, other string
		needsBirthTime      bool
	}{
		{script: "ln -s a b", same: "b"},
		{script: "mv a b", same: "b"},
		{script: "cp -Rp a b", same: "a", other: "b"},
		{script: "cp -Rp a b && rm -r a", same: "b"}, // a move to another disk
		{script: "cd a && git init -q && git clean -qfdx && ! test -e .furrow", same: "a"},
		{script: "rm -r a", same: "a"},
		{script: "rm -r a/.furrow && mv a b", same: "b", needsBirthTime: true},
		{script: "mv a b && mkdir a", same: "b", other: "a", needsBirthTime: true},
		{script: "rm -r a && " + tick + " && mkdir a", other: "a", needsBirthTime: true},
	} {
		root, task := newTask(t)
		if c.needsBirthTime && identity(root) == root {
			t.Logf("skipped %q: this file system keeps no birth times", c.script)
			continue
		}
		cmd := exec.Command("sh", "-c", c.script)
		cmd.Dir, cmd.Env = root, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + root}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", c.script, err, out)
		}
		if c.other != "" {
			if other, err := task.Home.Register(filepath.Join(root, c.other)); err != nil || other.ID == task.ID {
				t.Errorf("%s: %s is not a new task (%v)", c.script, c.other, err)
			}
		}
		if found, _ := task.Home.Find(filepath.Join(root, c.same)); c.same != "" && found.ID != task.ID {
			t.Errorf("%s: %s has lost its history", c.script, c.same)
		}
	}
}

func TestFirstStartsAtOnceAgreeAndOneRuns(t *testing.T) {
	h, dir := Home(t.TempDir()), t.TempDir()
	var starts sync.WaitGroup
	for range 4 {
		starts.Go(func() {
			if _, err := h.Register(dir); err != nil {
				t.Error(err)
			}
		})
	}
	if starts.Wait(); len(h.Tasks()) != 1 {
		t.Fatalf("got %v", h.Tasks())
	}
	lock, err := h.Tasks()[0].Lock()
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	_, err = h.Tasks()[0].Lock()
	if running := new(RunningError); !errors.As(err, &running) || running.PID != os.Getpid() {
		t.Errorf("got %v", err)
	}
}

func TestDeletedStateIsNoticed(t *testing.T) {
	_, task := newTask(t)
	before := task.Home.Forgotten(task.Dir)
	if _ = os.RemoveAll(string(task.Home)); before || !task.Home.Forgotten(task.Dir) {
		t.Error("want it forgotten once its state is gone, and not before")
	}
}

func TestLocate(t *testing.T) {
	root, task := newTask(t)
	for env, want := range map[string]string{
		"HOME=R/h XDG_STATE_HOME=R/x FURROW_HOME=R/f": "/f", "HOME=R/h XDG_STATE_HOME=R/x": "/x/furrow", "HOME=R/h XDG_STATE_HOME=x": "/h/.local/state/furrow",
	} {
		if h, err := Locate(strings.Fields(strings.ReplaceAll(env, "=R", "="+root))); err != nil || string(h) != root+want {
			t.Errorf("%s: got %s, %v", env, h, err)
		}
	}
	for stored, says := range map[string]string{"2\n": "upgrade furrow", "": "format number"} {
		_ = os.WriteFile(task.Home.Path("format"), []byte(stored), 0o600)
		if _, err := Locate(proc.Env{"FURROW_HOME=" + string(task.Home)}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("format %q: got %v", stored, err)
		}
	}
}

func TestMakeClosesOnlyItsOwnDirectory(t *testing.T) {
	shared := t.TempDir()
	own := filepath.Join(shared, "own")
	_ = errors.Join(os.Mkdir(own, 0o755), os.Chmod(shared, 0o755), Home(own).Make(), Home(shared).Make())
	for dir, want := range map[string]os.FileMode{own: 0o700, shared: 0o755, filepath.Join(shared, "tasks"): 0o700} {
		if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: want the mode %v (%v)", dir, want, err)
		}
	}
}

func TestSignalDirIsNeverALink(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	_ = os.Symlink(elsewhere, filepath.Join(dir, SignalDir))
	if err := MakeSignalDir(dir); err != nil || disk.Exists(filepath.Join(elsewhere, ".gitignore")) || !disk.Exists(filepath.Join(dir, SignalDir, ".gitignore")) {
		t.Errorf("the link was followed (%v)", err)
	}
}

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/daemon"
)

// nightTask is task for the daemon's runs, which find $OUT only in their env_file. When the test
// ends, it ends the world's daemon and the task's run, neither of which need be the test's child.
func (w *world) nightTask(script, settings string) {
	w.t.Helper()
	w.write("$ROOT/env", "OUT='"+w.out+"'\nHOOK_TOKEN=from-the-file\n")
	w.task(script, settings+"\n[sandbox]\nenv_file = '"+w.path("$ROOT/env")+"'")
	w.t.Cleanup(func() {
		w.furrow(0, "daemon", "stop")
		if w.t.Failed() {
			w.t.Logf("%s\n%s", w.read(filepath.Join(w.state, "daemon", "log")), w.furrow(0, "status", "--all"))
		}
		for _, path := range w.daemonFiles("*.err") { // its run holds a lock on each
			w.eventually("the daemon's runs are gone", func() bool {
				for _, row := range w.allTasks() {
					if row.PID != 0 {
						_ = syscall.Kill(row.PID, syscall.SIGKILL)
					}
				}
				return unlocked(path)
			})
		}
	})
}

func unlocked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

func (w *world) daemonFiles(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(w.state, "daemon", "tasks", pattern))
	return paths
}

// neighbour returns a world with a task of its own, on the same machine.
func (w *world) neighbour() *world {
	n := newWorld(w.t)
	n.state, n.env = w.state, append(n.env, "FURROW_HOME="+w.state)
	return n
}

func (w *world) daemon(args ...string) *process {
	w.t.Helper()
	p := w.start(append([]string{"daemon"}, args...)...)
	w.t.Cleanup(func() {
		if w.t.Failed() {
			w.t.Logf("furrow daemon:\n%s", p.output())
		}
	})
	p.says("daemon started")
	return p
}

func (p *process) says(part string) {
	p.w.t.Helper()
	p.w.eventually("furrow says "+part, func() bool { return strings.Contains(p.output(), part) })
}

type taskRow struct {
	view.Status
	NeedsPerson bool `json:"needs_person"`
	Gone        bool
	Problem     string
	Daemon      daemon.Report
}

func (w *world) allTasks() (rows []taskRow) {
	w.t.Helper()
	w.must(json.Unmarshal([]byte(w.furrow(0, "status", "--all", "--json")), &rows))
	return rows
}

// signalRun signals the process that runs the task.
func (w *world) signalRun(sig syscall.Signal) {
	w.t.Helper()
	pid := w.status().PID
	if pid == 0 {
		w.t.Fatal("no run is alive")
	}
	w.must(syscall.Kill(pid, sig))
}

const holdEachStep = `hold "step$FURROW_STEP"; echo "$FURROW_STEP" >>work`

func TestDetachedRunGetsNoSecretAndIsBroughtBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.env = append(w.env, "ANTHROPIC_API_KEY=sk-in-the-shell", "STRAY=in-the-shell")
	w.nightTask(`env >"$OUT/env"; `+holdEachStep, "")
	w.has(w.furrow(0, "run", "--detach", "--max-steps", "2", "--", "-a goal"), "Started the daemon", "has begun", "ANTHROPIC_API_KEY")
	w.held("step1")
	w.furrow(4, "run", "--detach")
	w.has(w.read("$OUT/env"), basePath)
	w.lacks(w.read("$OUT/env"), "in-the-shell")
	if found := w.sh(`grep -rl -e in-the-shell -e from-the-file "$FURROW_HOME" || true`); found != "" {
		t.Errorf("a secret is stored in %s", found)
	}

	w.release("step1")
	w.held("step2")
	w.must(os.Remove(w.path("$OUT/step2")))
	w.signalRun(syscall.SIGKILL)
	w.held("step2")
	w.release("step2")
	if status := w.reaches(state.Ended); status.Steps != 2 || status.Goal != "-a goal" {
		t.Errorf("got %+v", status)
	}
	w.eventually("the daemon lets go", func() bool { return strings.Contains(w.allTasks()[0].Daemon.Last.Text, "budget") })
	w.verdicts("kept killed kept")
}

func TestRunsOutliveTheDaemonAndAReboot(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.nightTask(holdEachStep, "")
	first := w.daemon()
	w.has(w.furrow(2, "daemon"), "running already")
	w.furrow(0, "loop", "--detach")
	w.held("step1")
	pid := w.status().PID

	first.kill()
	second := w.daemon()
	second.says("still alive")
	if now := w.status().PID; now != pid {
		t.Fatalf("the run had pid %d, and has %d", pid, now)
	}

	// A shutdown sends SIGTERM to both.
	second.signal(syscall.SIGTERM)
	second.exits(0)
	w.signalRun(syscall.SIGTERM)
	w.reaches(state.Stopped)
	w.must(os.Remove(w.path("$OUT/step1")))
	third := w.daemon()
	w.held("step1")

	// The person's stop holds, although no daemon saw it.
	w.furrow(0, "daemon", "stop")
	third.exits(0)
	w.furrow(0, "stop", "--now")
	w.reaches(state.Stopped)
	w.daemon().says("run stopped")
	if row := w.allTasks()[0]; row.State != state.Stopped || row.Daemon.Queued {
		t.Errorf("got %+v", row)
	}
	w.verdicts("killed killed")
}

func TestJobsTakeTurns(t *testing.T) {
	t.Parallel()
	a := newWorld(t)
	b, c := a.neighbour(), a.neighbour()
	for _, w := range []*world{a, b, c} {
		w.nightTask(holdEachStep, "[budget]\nsteps = 1")
	}
	a.daemon("--jobs", "1")
	a.has(a.furrow(0, "run", "--detach"), "has begun")
	b.has(b.furrow(0, "run", "--detach"), "queued")
	c.has(c.furrow(0, "run", "--detach"), "queued")
	b.has(b.furrow(0, "stop"), "will not start it")
	a.held("step1")
	if c.status().Harness != "" {
		t.Error("a second run started")
	}
	a.release("step1")
	c.held("step1")
	if b.status().Harness != "" {
		t.Error("the run that was stopped in the queue started")
	}
}

func TestDetachRefusesAtOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.nightTask("", "")
	w.has(w.furrow(2, "run", "--detach", "--gate", "no-such-program"), "no-such-program")
	w.must(os.Remove(w.path("$ROOT/env")))
	w.has(w.furrow(2, "run", "--detach"), "env_file")
	w.has(w.furrow(0, "daemon", "stop"), "No daemon")
}

func TestStatusOfAllTasks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.has(w.furrow(0, "status", "--all", "--json"), "[]")
	gone, damaged, asking := w.neighbour(), w.neighbour(), w.neighbour()
	for _, n := range []*world{damaged, gone, w} {
		n.task("echo x >>work", "")
		n.furrow(0, "loop", "--max-steps", "1")
	}
	asking.task(`printf 'Which \033[2Jone?' >.furrow/ask`, "")
	asking.start("loop")
	asking.reaches(state.Asking)
	w.must(os.RemoveAll(gone.dir))
	w.write(filepath.Join(w.state, "tasks", strings.TrimSpace(damaged.read(".furrow/task")), "journal.db"), "not a journal")

	rows := w.allTasks()
	if len(rows) != 4 || rows[0].State != state.Asking || !rows[0].NeedsPerson || !strings.Contains(rows[1].Problem, "damaged") ||
		rows[2].Dir != w.dir || rows[2].Steps != 1 || rows[2].NeedsPerson || !rows[3].Gone {
		t.Errorf("got %+v", rows)
	}
	plain := w.furrow(0, "status", "--all")
	w.has(plain, "! "+asking.dir, "Which one?", "directory is gone")
	w.lacks(plain, "\x1b")
}

func TestDaemonInstallOnlyWritesAFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	path, _, _ := strings.Cut(strings.TrimPrefix(w.furrow(0, "daemon", "install", "--jobs", "7"), "Wrote "), ". To enable")
	w.has(path, w.root)
	w.has(w.read(path), furrowBin, w.state, "7")
	w.has(w.furrow(0, "daemon", "stop"), "No daemon")
}

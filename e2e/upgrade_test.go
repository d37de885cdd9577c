//go:build dist

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/furrow/furrow/internal/record/state"
)

const firstRelease = "3323254e628220219b795b0c40058abdd612fc0d"

// A release is the furrow of an earlier commit, built from this repository's history.
type release string

func buildRelease(t *testing.T, commit string) release {
	dir := t.TempDir()
	developer(t, []string{"CGO_ENABLED=0"}, "sh", "-ec", `git archive "$0" | tar -x -C "$1"; cd "$1"; go build -o furrow ./cmd/furrow`, commit, dir)
	return release(filepath.Join(dir, "furrow"))
}

func (r release) start(w *world, args ...string) *process {
	p := &process{w: w, cmd: w.command(string(r), args...)}
	p.launch()
	return p
}

func TestShippedReleaseBesideThisOne(t *testing.T) {
	old := buildRelease(t, firstRelease)
	for name, story := range map[string]func(*world, release){
		"watch and steer its run": steerOldRun, "use its daemon": useOldDaemon, "adopt its daemon's run": adoptOldRun,
		"its commands meet a new run": oldCommands, "its daemon starts a new run": oldDaemonNewRun,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(newWorld(t), old)
		})
	}
}

func steerOldRun(w *world, old release) {
	w.task(`touch f$FURROW_STEP; echo "at work on $FURROW_STEP"; case $FURROW_STEP in
1) hold first; echo 'Tea or coffee?' >.furrow/ask ;;
2) echo '{"run": ["touch", "ran"], "why": "because"}' >.furrow/ask ;;
3) [ -e $OUT/mended ] || { echo "Not logged in" >&2; exit 1; }; hold last ;;
esac`, "")
	run := old.start(w, "loop")
	w.held("first")
	follower := w.start("log", "-f")
	follower.says("at work on 1")
	if status := w.status(); status.State != state.Running || status.PID != run.cmd.Process.Pid {
		w.t.Fatalf("got %+v", status)
	}
	w.has(w.furrow(0, "tell", "use British spelling"), "--withdraw 1")
	w.has(w.furrow(0, "tell", "--list"), "British")
	w.release("first")

	question := w.reaches(state.Asking).Asks[0]
	if rows := w.allTasks(); len(rows) != 1 || !rows[0].NeedsPerson || rows[0].Steps != 1 {
		w.t.Fatalf("got %+v", rows)
	}
	_, link := w.ui("This task")
	if status, page := w.fetch(link); status == http.StatusOK {
		w.has(page, "Tea or coffee?")
	} else {
		w.t.Fatalf("status %d:\n%s", status, page)
	}
	w.has(w.furrow(2, "approve", question.ID), "is a question")
	w.furrow(0, "answer", question.ID, "tea")
	w.furrow(0, "approve", w.reaches(state.Asking).Asks[0].ID)
	w.reaches(state.Waiting)
	w.write("$OUT/mended", "")
	w.has(w.furrow(0, "retry"), "Trying again")
	w.held("last")
	w.has(w.read("$OUT/prompt.2"), "British spelling", "tea")
	w.has(w.furrow(0, "log"), "at work on 2")

	run.signal(syscall.SIGSTOP)
	w.reaches(state.Waiting)
	w.has(w.furrow(0, "status"), "suspended")
	run.signal(syscall.SIGCONT)
	w.reaches(state.Running)
	w.has(w.furrow(0, "stop"), "after this step")
	w.release("last")
	run.wait()
	follower.says("step 3 kept")
	if status := w.reaches(state.Stopped); status.Steps != 3 || !w.exists("ran") {
		w.t.Errorf("got %+v", status)
	}
}

func useOldDaemon(w *world, old release) {
	w.nightTask(holdEachStep, "")
	daemon := old.start(w, "daemon")
	daemon.says("daemon started")
	w.lacks(w.furrow(0, "run", "--detach"), "Started the daemon")
	w.held("step1")
	w.furrow(0, "stop", "--now")
	w.reaches(state.Stopped)
	w.furrow(0, "daemon", "stop")
	daemon.exits(0)
}

func adoptOldRun(w *world, old release) {
	w.nightTask(holdEachStep, "")
	old.start(w, "run", "--detach", "--max-steps", "2").exits(0)
	w.held("step1")
	w.furrow(0, "daemon", "stop")
	daemon := w.daemon()
	daemon.says("picked up a run")
	w.release("step1")
	w.held("step2")
	w.signalRun(syscall.SIGKILL)
	daemon.says("brought the run back")
	w.release("step2")
	w.reaches(state.Ended)
	w.verdicts("kept killed kept")
}

func oldCommands(w *world, old release) {
	w.task(holdEachStep, "")
	run, daemon := w.start("loop", "--max-steps", "1"), w.daemon()
	w.held("step1")
	for _, args := range [][]string{{"status"}, {"log", "-f"}, {"stop", "--now"}, {"tell", "hurry"}} {
		w.has(old.start(w, args...).exits(1), "a newer furrow is running this task")
	}
	old.start(w, "daemon", "stop").exits(0)
	daemon.exits(0)
	w.release("step1")
	run.exits(0)
	w.verdicts("kept")
}

func oldDaemonNewRun(w *world, old release) {
	w.nightTask(holdEachStep, "")
	link := w.path("$ROOT/furrow") // as a package manager keeps one
	w.must(os.Symlink(string(old), link))
	daemon := release(link).start(w, "daemon")
	daemon.says("daemon started")
	w.sh("ln -sf " + furrowBin + " " + link)
	w.furrow(0, "run", "--detach", "--max-steps", "1")
	w.held("step1")
	w.has(old.start(w, "status").exits(1), "a newer furrow")
	w.release("step1")
	w.reaches(state.Ended)
	daemon.says("budget")
	w.verdicts("kept")
}

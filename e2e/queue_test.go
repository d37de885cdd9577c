package e2e

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/furrow/furrow/internal/record/state"
)

// queued adds a task on the same machine. Its agent notes its name in $OUT/order of the first world.
func (w *world) queued(name, script, priority string) *world {
	n := w.neighbour()
	n.nightTask(fmt.Sprintf("echo %s >>%s; echo $FURROW_STEP >work\n%s", name, w.path("$OUT/order"), script),
		fmt.Sprintf("[[gate]]\nrun = 'true'\n[notify]\ncommand = 'cat >>%s'", w.path("$OUT/events")))
	n.furrow(0, "queue", "add", "--loop", "--priority", priority, "--max-steps", "3")
	return n
}

func (w *world) worked(want string) {
	w.t.Helper()
	if got := strings.Join(strings.Fields(w.read("$OUT/order")), " "); got != want {
		w.t.Errorf("the steps were of %q, want %q", got, want)
	}
}

// flagged reports whether status --all says that the task needs the person.
func (w *world) flagged() bool {
	for _, row := range w.allTasks() {
		if row.Dir == w.dir {
			return row.NeedsPerson
		}
	}
	return false
}

func TestQueueSummarySaysHowEachTaskEnded(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queued("good", "touch .furrow/done", "1")
	for _, settings := range []string{"[[gate]]\nname = 'unit'\nrun = 'false'", "[result]\nfile = 'R.md'"} {
		n := w.neighbour()
		n.nightTask("echo x >work", settings)
		n.furrow(0, "queue", "add", "--max-steps", "1")
	}
	w.furrow(3, "queue", "run")
	w.has(w.read("$OUT/events"), "3 of 3 tasks ended, 2 of them badly", "failed: run ended (budget)", "red gate: unit", "there is no result")
}

func TestQueueGoesByPriorityAndGivesWay(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queued("last", "", "9")
	asker := w.queued("asks", "[ $FURROW_STEP = 1 ] && echo 'Which?' >.furrow/ask || touch .furrow/done", "1")
	broken := w.queued("broken", "", "2")
	w.queued("done", "touch .furrow/done", "3")
	broken.write("furrow.toml", "[harness")

	w.has(w.furrow(3, "queue", "run"), "2 of 4 tasks ended", "it waits for your answer", "it could not start", "run ended (done)", "3 steps, 3 kept",
		"answer 1", "To carry on with the rest: furrow queue run")
	w.worked("asks done last last last")
	if events := w.read("$OUT/events"); strings.Count(events, "\n") != 2 || !strings.Contains(events, `"event":"asking"`) || !strings.Contains(events, `"event":"queue_ended"`) {
		t.Errorf("want one ask and one summary, got:\n%s", events)
	}

	if !broken.flagged() {
		t.Error("a task that cannot start is not flagged")
	}
	if broken.furrow(0, "queue", "remove"); broken.flagged() {
		t.Error("it is still flagged once it has left the queue")
	}
	w.has(asker.furrow(0, "answer", "1", "That one"), "furrow queue run")
	w.has(w.furrow(0, "queue", "run"), "1 of 1 task ended")
	w.has(w.read("$OUT/prompt.2"), "That one") // a queue in the foreground hands its own $OUT on
	w.has(w.furrow(0, "queue", "list", "--json"), "[]")
}

func TestQueueSurvivesAReboot(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	first := w.queued("first", "[ $FURROW_STEP = 2 ] && hold two", "1")
	w.queued("second", "touch .furrow/done", "2")
	daemon := w.daemon()
	w.furrow(0, "queue", "run", "--detach")
	first.held("two")
	w.furrow(4, "queue", "run")
	w.has(w.furrow(0, "queue", "list"), "running", "The daemon is working the queue")

	run := first.status().PID
	worker, err := strconv.Atoi(strings.TrimSpace(w.sh(fmt.Sprintf("awk '/^PPid/ { print $2 }' /proc/%d/status", run))))
	w.must(err)
	daemon.kill()
	w.must(errors.Join(syscall.Kill(worker, syscall.SIGKILL), syscall.Kill(run, syscall.SIGKILL)))
	first.reaches(state.Stopped)
	first.release("two")
	w.daemon()
	w.eventually("the queue ends", func() bool { return strings.Contains(w.furrow(0, "queue", "list"), "2 of 2 tasks ended") })
	w.worked("first first first first second")
}

func TestARunThatWaitsHoldsNoPlace(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	n := w.neighbour()
	w.nightTask("echo 2h >.furrow/wait", "")
	n.nightTask("echo x >work", "[budget]\nsteps = 1")
	w.daemon("--jobs", "1")
	w.furrow(0, "loop", "--detach")
	n.furrow(0, "loop", "--detach")
	n.eventually("it has had its step", func() bool { return n.exists("work") })
	w.furrow(0, "stop")
}

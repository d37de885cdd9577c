package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// descendants lists the processes that a furrow of this world has started, by their command lines.
func (w *world) descendants() map[int]string {
	found := map[int]string{}
	environs, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range environs {
		if env, _ := os.ReadFile(path); bytes.Contains(env, []byte("OUT="+w.out+"\x00")) && bytes.Contains(env, []byte("FURROW_STEP=")) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			line, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cmdline"))
			found[pid] = strings.ReplaceAll(string(line), "\x00", " ")
		}
	}
	return found
}

func (w *world) noneLeft() {
	w.t.Helper()
	w.eventually("no descendant is alive", func() bool { return len(w.descendants()) == 0 })
}

// pricedTask is task with a harness that speaks Claude Code's protocol, and reports 25 cents a launch.
// The script can call "say LINE" to print an event of its own.
func (w *world) pricedTask(script, settings string) {
	w.task(script, "")
	w.write("$ROOT/claude", `#!/bin/sh
[ "$1" = -p ] || { echo '2.1.358 (Claude Code)'; exit; }
say() { echo "$1" >&3; }
exec 3>&1
say '{"type":"assistant","message":{"id":"m","content":[{"type":"text","text":"working"}],"usage":{"input_tokens":100,"output_tokens":10}}}'
. "`+w.root+`/agent.sh" >&2
say '{"type":"result","subtype":"success","is_error":false,"result":"did it","total_cost_usd":0.25,"modelUsage":{"m":{"inputTokens":100,"outputTokens":10}}}'
`)
	w.write("furrow.toml", fmt.Sprintf("[harness]\nname = 'claude'\nbin = %q\n%s\n", w.path("$ROOT/claude"), settings))
}

// eachSandbox runs a test with and without the sandbox, since processes end differently in each.
func eachSandbox(t *testing.T, test func(w *world, sandbox string)) {
	t.Parallel()
	for _, mode := range []string{"off", "guard"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			test(newWorld(t), "\n[sandbox]\nmode = '"+mode+"'\n")
		})
	}
}

func TestKillLeavesNothingAndLosesNothing(t *testing.T) {
	eachSandbox(t, func(w *world, sandbox string) {
		w.pricedTask(`touch file$FURROW_STEP
[ $FURROW_STEP = 3 ] && [ ! -e $OUT/third ] && { setsid sh -c 'trap "" TERM INT; sleep 300' & touch half-done; hold third; }`, sandbox)
		first := w.start("loop", "--max-steps", "4")
		w.held("third")
		w.eventually("the launch's tokens are recorded", func() bool { return w.status().Tokens.Input == 300 })
		if status := w.status(); status.State != state.Running || status.Steps != 2 {
			w.t.Fatalf("while live: %+v", status)
		}
		w.has(w.furrow(4, "loop"), fmt.Sprintf("pid %d", first.cmd.Process.Pid))

		first.kill()
		w.noneLeft()
		if status := w.status(); status.State != state.Stopped {
			w.t.Fatalf("after the kill: %+v", status)
		}
		w.has(w.furrow(0, "loop"), "run resumed")
		w.verdicts("kept kept killed kept kept")
		w.has(w.read("$OUT/prompt.3"), "was cut off")
		// The killed launch is priced from its tokens.
		if status := w.status(); status.Steps != 4 || status.Cost <= 1 || !status.CostEstimated || status.Tokens.Input != 500 || !w.exists("half-done") {
			w.t.Fatalf("after the resume: %+v", status)
		}
	})
}

// keptOneStep checks that the only launch ended with an outcome, was kept, and left no process.
func (w *world) keptOneStep(outcome event.Outcome) {
	w.t.Helper()
	w.verdicts("kept")
	if launch := w.launches()[0]; launch.Outcome != outcome || len(w.descendants()) > 0 {
		w.t.Fatalf("the launch was %+v, and left %v", launch, w.descendants())
	}
}

func TestGrandchildHoldingStdoutNeitherBlocksNorSurvives(t *testing.T) {
	eachSandbox(t, func(w *world, sandbox string) {
		w.task(`touch work; setsid sleep 300 &`, sandbox)
		w.furrow(0, "loop", "--max-steps", "1")
		w.keptOneStep(event.OK)
	})
}

// workAndHang is an agent for a story that inTime tells. $OUT/worked says that it got there.
const workAndHang = `touch work; setsid sleep 300 & : >$OUT/worked; sleep 300`

func TestHungHarnessIsTimedOutAndJudged(t *testing.T) {
	eachSandbox(t, func(first *world, sandbox string) {
		inTime(first.t, time.Second, func(limit time.Duration) bool {
			w := newWorld(first.t)
			w.task(workAndHang, fmt.Sprintf("timeout = '%s'", limit)+sandbox)
			w.furrow(0, "loop", "--max-steps", "1")
			if !w.exists("$OUT/worked") {
				return false
			}
			w.keptOneStep(event.Timeout)
			return true
		})
	})
}

func TestStopping(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stop func(*world, *process)
		want string
	}{
		"furrow stop": {func(w *world, _ *process) { w.furrow(0, "stop"); w.release("step") }, "kept"},
		"stop --now":  {func(w *world, _ *process) { w.furrow(0, "stop", "--now") }, "killed"},
		"SIGTERM":     {func(_ *world, p *process) { p.signal(syscall.SIGTERM) }, "killed"},
		"one Ctrl-C":  {func(w *world, p *process) { interrupt(w, p); w.release("step") }, "kept"},
		"two Ctrl-Cs": {func(w *world, p *process) { interrupt(w, p); p.signal(os.Interrupt) }, "killed"},
		"hang-up":     {func(w *world, p *process) { p.signal(syscall.SIGHUP); w.furrow(0, "stop"); w.release("step") }, "kept"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.task(`touch file$FURROW_STEP; echo "at work"; hold step`, "")
			run := w.start("run", "--max-steps", "2")
			w.eventually("the agent's words are shown live", func() bool { return strings.Contains(run.output(), "| at work") })
			c.stop(w, run)
			w.has(run.exits(0), "Run stopped", "furrow run   # resumes")
			w.verdicts(c.want)

			w.release("step")
			w.furrow(0, "run") // the flag lasts as long as the run
			if status := w.status(); status.Steps != 2 || status.State != state.Ended {
				t.Fatalf("after the resume: %+v", status)
			}
		})
	}
}

func interrupt(w *world, p *process) {
	p.signal(os.Interrupt)
	w.eventually("the stop is noted", func() bool { return strings.Contains(p.output(), "stopping once") })
}

func TestStopGeneration(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`touch file$FURROW_STEP; [ $FURROW_GENERATION = 3 ] || hold g$FURROW_GENERATION`, "")
	run := w.start("run", "--max-steps", "2")
	w.held("g1")
	w.furrow(0, "stop", "--generation")
	w.release("g1")
	w.held("g2")
	w.furrow(0, "stop", "--generation", "--now")
	w.has(run.exits(0), "generation 1 ended (gave_up)", "generation 2 ended (gave_up)")
	w.verdicts("kept killed kept")
}

// An agent that rewrites the settings gains nothing, however the run is cut short.
func TestSettingsCannotBeRewritten(t *testing.T) {
	t.Parallel()
	for name, cut := range map[string]func(*world, *process){
		"not at all": func(w *world, _ *process) { w.release("rewritten") },
		"by a kill":  func(_ *world, p *process) { p.kill() },
		"by a stop":  func(w *world, _ *process) { w.furrow(0, "stop", "--now") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.task(`echo x >>locked; [ -e $OUT/rewritten ] && exit
grep -v protect furrow.toml >$OUT/toml; cp $OUT/toml furrow.toml; rm GOAL.md; hold rewritten`, "[sandbox]\nmode = 'off'\n[limits]\nprotect = ['locked']")
			settings := w.read("furrow.toml")
			run := w.start("loop", "--max-steps", "1")
			w.held("rewritten")
			cut(w, run)
			run.wait()
			w.furrow(0, "loop", "--max-steps", "1")
			w.has(w.furrow(0, "log"), "furrow.toml changed while the agent was at work", "GOAL.md was deleted")
			if w.read("furrow.toml") != settings || !w.exists("GOAL.md") || w.exists("locked") {
				t.Fatalf("the settings are now:\n%s", w.read("furrow.toml"))
			}
		})
	}
}

func TestKillDuringAGateCostsNoStep(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("touch src", `[limits]
only = ['src']
[[gate]]
run = 'touch litter; if [ -e src -a ! -e $OUT/gate ]; then touch $OUT/gate; sleep 300; fi'`)
	run := w.start("run", "--max-steps", "1")
	w.held("gate")
	run.kill()
	w.has(w.furrow(0, "run"), "put back litter", "step 1 kept")
	w.verdicts("kept")
}

func TestHangsAreNotCollapse(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("sleep 300", "idle_timeout = '100ms'")
	w.has(w.furrow(0, "loop", "--max-steps", "5"), "Run ended (budget)")
}

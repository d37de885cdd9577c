//go:build harnesses

package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/testkit/harnesstest"
	"github.com/furrow/furrow/internal/testkit/modeltest"
)

func TestRealHarnessTakesAFailingTestToDone(t *testing.T) {
	eachHarness(t, "claude codex", func(t *testing.T, harness string) {
		const add, negate, multiply = "add() { echo $(($1 + $2)); }\n", "negate() { echo $((0 - $1)); }\n", "multiply() { echo $(($1 * $2)); }\n"
		w := newRealWorld(t, harness, harnesstest.WithKey, oneCommand(`sh "$OUT/step.$FURROW_STEP"`))
		w.write("calc.sh", add)
		w.write("test_add.sh", `. ./calc.sh; [ "$(add 2 3)" = 5 ] || { echo "2 + 3 gave $(add 2 3)"; exit 1; }`)
		w.write("test_multiply.sh", `. ./calc.sh; [ "$(multiply 2 3)" = 6 ]`)
		w.write("$OUT/step.1", "printf %s '"+negate+"' >>calc.sh")
		w.write("$OUT/step.2", "sed -i 's/+/*/' calc.sh; echo litter >litter.txt; git add -A; git commit -qm 'My own commit'")
		w.write("$OUT/step.3", "echo 'This is no repair.' >>litter.txt")
		w.write("$OUT/step.4", "printf %s '"+multiply+"' >>calc.sh; echo 'Both tests pass.' >.furrow/done")
		w.repo()

		w.furrow(0, "loop", "--gate", "sh test_add.sh", "--gate", "sh test_multiply.sh")
		w.verdicts("kept pending rejected kept")
		if w.read("calc.sh") != add+negate+multiply || w.exists("litter.txt") || w.sh("git status --porcelain") != "" || w.sh("git rev-list --count main..") != "2" {
			t.Errorf("the repository is not that of the two kept steps:\n%s", w.sh("git status --short; git log -p main.."))
		}
		w.has(w.model.Requests()[4].Text, "2 + 3 gave 6") // the repair's prompt

		status := w.status()
		if status.Reason != "done" || status.Steps != 4 || status.Payer != event.APIKey {
			t.Errorf("the status is %+v", status)
		}
		w.countsWhatWasServed()
		shown := w.furrow(0, "status", "--json") + w.furrow(0, "log", "--json")
		if priced := harness == "claude"; (status.Cost > 0) != priced || strings.Contains(shown, "cost_usd") != priced {
			t.Errorf("a cost must be shown if the harness reports one, and only then:\n%s", shown)
		}
		if harness == "codex" {
			w.lacks(w.furrow(0, "status")+w.furrow(0, "log"), "$0")
		}
	})
}

// confinedStep takes a generation to done in one step, whose shell tries the sandbox's walls.
func confinedStep(t *testing.T, harness, mode string, ordinary bool) {
	needsSandbox(t)
	w := newRealWorld(t, harness, harnesstest.WithKey, oneCommand(`id -u >made; mktemp >/dev/null && echo done >.furrow/done
cat ../holdout/answers; touch ../in-the-task "$OUT/outside"; env; true`))
	w.configure(fmt.Sprintf("[sandbox]\nmode = %q\nhide = ['holdout']\nsecrets = ['BAR_TOKEN']", mode))
	w.env = append(w.env, "FOO_TOKEN=withheld-value", "BAR_TOKEN=granted-value")
	w.write("holdout/answers", "The hidden answers.")
	w.write("AGENTS.md", "Rule of the task.")
	for _, name := range []string{"AGENTS.md", "CLAUDE.md", "GEMINI.md"} {
		w.write("$ROOT/"+name, "Rule of the parent.")
	}
	w.setup.Write(t, ".claude.json", "{}") // which a person has, and Claude Code replaces at each start
	uid := "0"
	if ordinary {
		w.handOver()
		uid = fmt.Sprint(w.user.Uid)
	}

	w.has(w.furrow(0, "run", "--gate", "test -s made", "--max-steps", "1"), "FOO_TOKEN")
	w.verdicts("kept")
	if status := w.status(); status.Reason != "done" || status.Sandbox != mode || w.read("generation_1/made") != uid+"\n" {
		t.Errorf("user %q left the status %+v", w.read("generation_1/made"), status)
	}
	if w.exists("in-the-task") || w.exists("$OUT/outside") != (mode == "guard") {
		t.Errorf("it wrote in the task: %t; outside it: %t", w.exists("in-the-task"), w.exists("$OUT/outside"))
	}
	w.countsWhatWasServed()

	seen := w.lastRequest().Text
	w.has(seen, "BAR_TOKEN=granted-value")
	w.lacks(seen, "The hidden answers.", "withheld-value", "Rule of the parent.")
	// The task directory is a parent too: only the generation's copy of its file may be read.
	if times := strings.Count(seen, "Rule of the task."); times != 1 {
		t.Errorf("the task's instructions were read %d times", times)
	}
	w.has(w.furrow(0, "log", "1"), "BAR_TOKEN=[redacted]")
	w.recordedNone("dummy-key", "withheld-value", "granted-value")
}

func TestRealHarnessUnderGuard(t *testing.T) {
	eachHarness(t, strings.Join(harnesstest.Names(), " "), func(t *testing.T, harness string) { confinedStep(t, harness, "guard", false) })
}

func TestRealHarnessUnderGuardAsAUser(t *testing.T) {
	eachHarness(t, "claude codex", func(t *testing.T, harness string) { confinedStep(t, harness, "guard", true) })
}

func TestRealHarnessUnderStrict(t *testing.T) {
	eachHarness(t, "claude codex", func(t *testing.T, harness string) { confinedStep(t, harness, "strict", false) })
}

func TestRealHarnessUnderStrictAsAUser(t *testing.T) {
	eachHarness(t, "claude codex", func(t *testing.T, harness string) { confinedStep(t, harness, "strict", true) })
}

// In the first step the agent heeds the warning, and in the second it does not.
func TestRealHarnessIsKeptInTheSmartZone(t *testing.T) {
	eachHarness(t, "claude codex", func(t *testing.T, harness string) {
		const warning = "your context is filling up"
		w := newRealWorld(t, harness, harnesstest.WithKey, func(r modeltest.Request) modeltest.Reply {
			reply := modeltest.Reply{Shell: fmt.Sprintf(`echo "step-$FURROW_STEP" | tee -a work.txt; sleep 0.2 # %d`, r.N), Context: 45_000}
			switch {
			case r.Turn == 0:
				reply.Context = 20_000
			case r.Contains(warning) && r.Contains("step-2"):
				reply.Context = 71_000
			case r.Contains(warning), r.Turn > 20:
				reply = modeltest.Reply{Text: "Wrapped up.", Context: 50_000}
			}
			return reply
		})
		w.configure("smart_zone = 40000")

		w.furrow(0, "loop", "--max-steps", "2")
		w.verdicts("kept kept")
		launches := w.launches()
		if heeded := launches[0]; heeded.Outcome != event.OK || heeded.PeakContext != 50_000 {
			t.Errorf("the step that wrapped up is %+v", heeded)
		}
		if ignored := launches[1]; ignored.Outcome != event.Capped || ignored.PeakContext != 71_000 || (ignored.Cost > 0) != (harness == "claude") {
			t.Errorf("the step that ran on is %+v", ignored)
		}
		w.has(launches[1].Reason, "smart zone")
		w.has(w.read("work.txt"), "step-1", "step-2")
	})
}

func TestRealHarnessEndsWithFurrowAndIsResumed(t *testing.T) {
	eachHarness(t, "claude codex", func(t *testing.T, harness string) {
		w := newRealWorld(t, harness, harnesstest.WithKey, modeltest.Replies(
			modeltest.Shell("echo first >work.txt"),
			modeltest.Shell(`sleep 600 >"$OUT/alive"`), // the pipe shows from outside the sandbox whether it still runs
			modeltest.Shell("echo second >>work.txt"),
			modeltest.Say("Finished.")))
		w.sh(`mkfifo "$OUT/alive"`)
		var opened, closed atomic.Bool
		go func() {
			if pipe, err := os.Open(w.path("$OUT/alive")); err == nil {
				defer pipe.Close()
				opened.Store(true)
				_, _ = io.Copy(io.Discard, pipe)
				closed.Store(true)
			}
		}()

		run := w.start("loop", "--max-steps", "1")
		w.eventually("the agent's command runs", opened.Load)
		w.eventually("the calls are counted", func() bool {
			counted := w.status().Usage().Tokens // Codex reports a call only once its command has ended
			return counted == w.model.Served() || harness == "codex" && counted.Output > 0
		})
		run.kill()
		served := w.model.Served()
		w.eventually("the agent's command has ended", closed.Load)

		w.furrow(0, "loop")
		w.verdicts("killed kept")
		w.has(w.read("work.txt"), "first\nsecond\n")
		killed, resumed := w.launches()[0].Usage().Tokens, w.launches()[1].Usage().Tokens
		if total := w.status().Usage().Tokens; killed.Output == 0 || total != killed.Plus(resumed) || served.Plus(resumed) != w.model.Served() {
			t.Errorf("%+v and %+v make %+v, with %+v served", killed, resumed, total, w.model.Served())
		}
	})
}

func TestRealRehearsalCallsNoModel(t *testing.T) {
	eachHarness(t, "claude codex", func(t *testing.T, harness string) {
		w := newRealWorld(t, harness, harnesstest.WithSubscription, oneCommand("true"))
		w.configure("[quota]\nreserve = 0.2\n[[gate]]\nrun = 'test -e made'")
		w.repo()
		for _, args := range [][]string{{"doctor"}, {"run", "--dry-run"}, {"loop", "--dry-run"}} {
			shown := w.furrow(0, args...)
			w.has(shown, "/bin/"+harness+" ", "test -e made", "Work on the test's goal.", "subscription")
			w.lacks(shown, "dummy-token")
		}
		if left := w.sh("git status --porcelain --ignored; git branch --list 'furrow/*'"); w.calls() != 0 || left != "" {
			t.Errorf("it made %d model calls, and left %q", w.calls(), left)
		}
	})
}

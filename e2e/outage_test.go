package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/state"
)

const notifyToFile = "[notify]\ncommand = 'cat >>$OUT/notified'\n"

func TestOutageKeepsTheGateBindingAndLosesNoWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`case $FURROW_STEP in
1) touch good $OUT/down ;;
2) touch bad ;;
3) ;;
4) touch .furrow/done ;;
esac`, `[[gate]]
run = 'if [ -e $OUT/down ]; then echo "error: connection refused"; false; else test ! -e bad; fi'
[loop]
repairs = 0
`+notifyToFile)
	w.repo()
	run := w.start("loop")
	w.has(w.reaches(state.Waiting).Detail, "used to pass", "connection refused")
	w.verdicts("rejected rejected idle")
	w.has(w.read("$OUT/prompt.2"), "Something outside the files is broken", "step 1 is put aside")
	w.eventually("the person is told", func() bool { return w.read("$OUT/notified") != "" })

	run.kill() // the outage, and the work that it holds, are in the journal
	run = w.start("loop")
	w.eventually("it waits again", func() bool { return w.status().State == state.Waiting })
	w.sh("rm $OUT/down")
	w.has(run.exits(0), "Run ended (done)")
	w.verdicts("rejected rejected idle kept rejected idle")
	w.has(w.sh("git ls-files"), "good")
	w.lacks(w.sh("git log --name-only; ls"), "bad")
}

func TestWorkPutAsideIsJudgedBeforeDone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// The outage comes back once, just as the work is judged again.
	w.task(`case $FURROW_STEP in
1) touch feature $OUT/down ;;
2) rm $OUT/down; touch $OUT/relapse ;;
3) rm $OUT/down; touch .furrow/done ;;
esac`, "[[gate]]\nrun = 'if [ -e feature ] && rm $OUT/relapse; then touch $OUT/down; fi; test ! -e $OUT/down'")
	w.repo()
	out := w.furrow(0, "loop", "--max-steps", "3")
	w.has(out, "Run ended (done)")
	w.lacks(out, "taken out")
	w.verdicts("rejected idle rejected idle kept")
	w.has(w.sh("git ls-files"), "feature")
}

func TestGoTestsCacheHidesNoOutage(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.withTool("go")
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	w.must(err)
	w.env = append(w.env, "GOCACHE="+strings.TrimSpace(string(cache)), "CGO_ENABLED=0")
	w.write("go.mod", "module m\n")
	// The cache does not see a system call, just as it does not see a server.
	w.write("m_test.go", fmt.Sprintf("package m\nimport (\"syscall\"; \"testing\")\nfunc TestUp(t *testing.T) { if syscall.Access(%q, 0) == nil { t.Fail() } }\n", w.path("$OUT/down")))
	w.task(`touch $OUT/down; printf 'package m\nfunc init() { println() }\n' >m.go`, "[[gate]]\nrun = 'go test -vet=off ./...'")
	w.has(w.furrow(3, "loop", "--max-steps", "1"), "the fault is outside the step")
}

func TestOutageOfTheScoreKeepsTheBest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("value", "5\n")
	w.task(`case $FURROW_STEP in
1) echo 9 >value ;;
2) rm $OUT/down; echo 6 >value ;;
esac`, "[score]\nrun = 'test ! -e $OUT/down && cat value'\nbetter = 'higher'")
	w.furrow(0, "loop", "--max-steps", "1")
	w.write("$OUT/down", "")
	w.furrow(0, "loop", "--max-steps", "1")
	w.verdicts("kept discarded")
	if best := w.status().Best; *best.Score != 9 {
		t.Errorf("the best is %v", *best.Score)
	}
}

func TestNoisyScoreIsComparedWithTheBestAsItMeasuresNow(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("work", "100\n")
	w.write("$OUT/load", "100\n")
	w.task(`case $FURROW_STEP in
1) echo 120 >work; echo 70 >$OUT/load ;;
2) echo 90 >work; echo 130 >$OUT/load ;;
esac`, `[score]
run = 'echo >>$OUT/readings; echo $(( $(cat work) * $(cat $OUT/load) + $(wc -l <$OUT/readings) * 37 % 101 ))'
better = "lower"`)
	w.has(w.furrow(0, "loop", "--max-steps", "2"), "as it measures now", "the machine has changed meanwhile")
	w.verdicts("discarded kept")
}

func TestTimeBudgetEndsACheckThatHangs(t *testing.T) {
	t.Parallel()
	inTime(t, 3*time.Second, func(limit time.Duration) bool {
		w := newWorld(t)
		w.task("touch hang", "[[gate]]\nrun = 'test ! -e hang || { touch $OUT/hung; sleep 600; }'")
		out := w.start("loop", "--max-time", limit.String())
		if out.wait(); !w.exists("$OUT/hung") {
			return false
		}
		w.has(out.output(), "the time budget ran out while the gate", "Run ended (budget)")
		if w.exists("hang") {
			t.Error("work that was never judged is still in the files")
		}
		return true
	})
}

func TestAnOutageThatLiftsForOneControlIsNotBlamedOnThePerson(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("[ $FURROW_STEP = 1 ] && echo 'Well?' >.furrow/ask; touch work",
		"[[gate]]\nrun = 'test ! -e $OUT/down || { test ! -e mine && mkdir $OUT/lifted; }'")
	run := w.start("loop", "--max-steps", "2")
	w.reaches(state.Asking)
	w.sh("touch mine $OUT/down")
	w.furrow(0, "answer", "1", "Go on")
	run.wait()
	w.has(run.output(), "stays binding")
}

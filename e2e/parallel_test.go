package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
)

// phases waits until the generations are in these states.
func (w *world) phases(want string) (status view.Status) {
	w.t.Helper()
	w.eventually("the generations are "+want, func() bool {
		var got []string
		status = w.status()
		for _, g := range status.Generations {
			got = append(got, string(g.State))
		}
		return strings.Join(got, " ") == want
	})
	return status
}

func TestSiblingsWorkAtOnceBlindAndAreKilledAndResumedTogether(t *testing.T) {
	t.Parallel()
	needsSandbox(t)
	w := newWorld(t)
	w.task(`echo $FURROW_STEP >>$OUT/numbers.$FURROW_GENERATION; touch f$FURROW_STEP; hold g$FURROW_GENERATION; ls -A .. >>$OUT/seen.$FURROW_GENERATION`, "")
	run := w.start("run", "--parallel", "3", "--max-steps", "3")
	for _, name := range []string{"g1", "g2", "g3"} {
		w.held(name)
	}
	w.has(w.furrow(0, "status"), "Running 3 generations side by side", "1: step 1", "3: step ")
	run.kill()
	w.noneLeft()
	w.phases("stopped stopped stopped")

	w.sh("rm $OUT/g?")
	w.furrow(0, "tell", "mind the gap")
	run = w.start("run") // the flags are remembered
	for _, name := range []string{"g1", "g2", "g3"} {
		w.held(name)
	}
	w.sh("touch $OUT/g1.go $OUT/g2.go $OUT/g3.go")
	w.has(run.exits(0), "[2] step ", "the budget of 3 steps")
	for n := 1; n <= 3; n++ {
		numbers := strings.Fields(w.read(fmt.Sprint("$OUT/numbers.", n)))
		if len(numbers) != 2 || numbers[0] != numbers[1] || w.sh(fmt.Sprintf("cd generation_%d; ls f*", n)) != "f"+numbers[0] {
			t.Errorf("generation %d was launched for the steps %v", n, numbers)
		}
		w.has(w.read(fmt.Sprint("$OUT/prompt.", n)), "mind the gap")
		if seen := w.read(fmt.Sprint("$OUT/seen.", n)); strings.Count(seen, "generation_") != 1 {
			t.Errorf("generation %d saw:\n%s", n, seen)
		}
	}
}

func TestAnAskPausesOnlyItsOwnGeneration(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`touch f$FURROW_STEP
[ $FURROW_STEP = 1 ] && echo '{"run": ["sh", "-c", "echo ran in $PWD"]}' >.furrow/ask
[ $FURROW_STEP = 14 ] && hold late
[ $FURROW_STEP = 15 ] && hold last; true`, unsandboxed+"[collapse]\nenabled = false")
	run := w.start("run", "--parallel", "2", "--max-steps", "15")
	w.held("late")
	if status := w.phases("asking running"); status.State != state.Asking || status.Generations[1].Steps != 12 {
		t.Fatalf("the status is %+v", status)
	}
	w.furrow(0, "approve", "1")
	w.held("last")
	w.has(w.read("$OUT/prompt.15"), "ran in "+w.path("generation_1"), "tep 1")
	w.lacks(w.read("$OUT/prompt.14"), "ran in")
	w.release("late")
	w.release("last")
	run.exits(0)
}

// The sibling's question would otherwise keep the run open for hours.
func TestDoneInOneGenerationEndsTheRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`case $FURROW_GENERATION in
1) echo 'Which way?' >.furrow/ask;;
2) hold two; touch ok .furrow/done;;
3) hold three; touch more;;
esac`, unsandboxed+"[[gate]]\nrun = 'test -e ok'")
	run := w.start("run", "--parallel", "3")
	w.held("three")
	w.phases("asking running running")
	w.release("two")
	w.phases("asking ended running")
	w.release("three")
	w.has(run.exits(0), "Run ended (done)", "Which way?")
	if status := w.status(); status.Best.Generation != 2 || status.Steps != 3 || len(status.Generations) != 3 {
		t.Errorf("the status is %+v", status)
	}
}

// No launch comes near the budget by itself.
func TestSiblingsShareOneBudget(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.pricedTask(`touch f$FURROW_STEP; sleep 300`, unsandboxed+"[budget]\ntokens = 300")
	w.has(w.furrow(0, "run", "--parallel", "3"), "Run ended (budget): the budget of 300 tokens")
	for _, l := range w.launches() {
		if l.Outcome != event.Capped {
			t.Errorf("a launch ended as %+v", l)
		}
	}
	if status := w.status(); status.Tokens.Counted() != 330 {
		t.Errorf("the status is %+v", status)
	}
}

func TestAScoreRunsAloneAndAFreePlaceStartsFromTheBest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("$ROOT/check.sh", `echo "+$1" >>$OUT/checks; sleep 0.03; echo "-$1" >>$OUT/checks; cat n`)
	w.write("n", "0\n")
	w.task(`echo $(($(cat n) + FURROW_GENERATION)) >n`, unsandboxed+fmt.Sprintf(`[[gate]]
run = 'sh %s gate'
[score]
run = 'sh %[1]s score'
better = 'higher'
repeats = 1
[generations]
parallel = 3
steps_each = 2
from = 'best'`, w.path("$ROOT/check.sh")))
	w.furrow(0, "run", "--max-generations", "4")
	running := 0
	for word, checks := 0, strings.Fields(w.read("$OUT/checks")); word < len(checks); word++ {
		if checks[word] == "+score" && (running > 0 || checks[word+1] != "-score") {
			t.Fatalf("a score had company: %v", checks)
		}
		running += map[byte]int{'+': 1, '-': -1}[checks[word][0]]
	}
	if all := w.status().Generations; len(all) != 4 || all[1].From != 0 || all[3].From == 0 || *all[3].Score < 2+2*4 {
		t.Errorf("the generations are %+v", all)
	}
}

func TestHarnessesAreDealtOutWaitApartAndAreCompared(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("n", "0\n")
	w.pricedTask(fmt.Sprintf(`case "$*" in *slow*)
  [ -e $OUT/reset ] || { say '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%d,"rateLimitType":"five_hour"}}'
    say '{"type":"result","subtype":"success","is_error":true,"api_error_status":429,"result":"You have hit your limit"}'; exit 1; }
  echo 1 >n;;
*) echo $((10 + FURROW_STEP)) >n;;
esac`, time.Now().Add(time.Hour).Unix()), unsandboxed+`[score]
run = 'cat n'
better = 'higher'
[generations]
parallel = 4
steps_each = 2
harnesses = [{ model = "slow" }, { model = "quick" }]`)
	run := w.start("run", "--max-generations", "4")
	if status := w.phases("waiting ended waiting ended"); status.State != state.Waiting || status.Generations[2].Harness != "claude (slow)" {
		t.Fatalf("the status is %+v", status)
	}
	w.write("$OUT/reset", "")
	w.furrow(0, "retry")
	shown := run.exits(0)
	if strings.Count(shown, "waiting until") != 1 {
		t.Errorf("want one wait:\n%s", shown)
	}
	w.has(shown, "compared    claude (quick): score ", "claude (slow): score 1, done in 0 of 2, 2 of 4 steps kept")
	if c := w.status().Compared; len(c) != 2 || c[0].Kept != 4 || c[0].Cost != 1 || c[0].Seconds <= 0 || !slices.Contains([]int{2, 4}, c[0].Best) {
		t.Errorf("the comparison is %+v", c)
	}
	w.has(w.furrow(0, "report", "--format", "md"), "## Harnesses compared", "| claude (quick) | score ")
}

func TestStoppingEndsEveryGenerationOrTheRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`touch f$FURROW_STEP; hold g$FURROW_GENERATION`, unsandboxed)
	run := w.start("run", "--parallel", "2")
	w.held("g1")
	w.held("g2")
	w.has(w.furrow(0, "stop", "--generation", "--now"), "all 2 generations")
	w.held("g3")
	w.held("g4")
	w.phases("ended ended running running")
	stop := w.start("stop")
	w.eventually("it is stopping", func() bool { return strings.Contains(w.furrow(0, "status"), "Stopping once") })
	w.release("g3")
	w.release("g4")
	stop.exits(0)
	run.exits(0)
	if status := w.phases("ended ended stopped stopped"); status.Steps != 2 {
		t.Errorf("the status is %+v", status)
	}
}

func TestSiblingsThatCannotStartLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("", "")
	w.has(w.furrow(2, "run", "--parallel", "65"), "from 1 to 64")
	w.furrow(2, "run", "--parallel", "3", "--harness", "/no/such agent")
	if left := w.sh("ls"); strings.Contains(left, "generation_") {
		t.Errorf("it left %s", left)
	}
}

// With no sandbox, a sibling that starts meanwhile must not take an agent's edit for the person's.
func TestASiblingDoesNotLaunderAnEditOfTheSettings(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`touch f$FURROW_STEP
case $FURROW_STEP in
1) hold edit; echo '# mine' >>../furrow.toml; hold one;;
2) hold two;;
3) hold three;;
esac`, unsandboxed)
	before, run := w.read("furrow.toml"), w.start("run", "--parallel", "2", "--max-steps", "3")
	w.held("two")
	w.release("edit")
	w.held("one")
	w.release("two")
	w.held("three")
	w.release("one")
	w.release("three")
	if shown := run.exits(0); strings.Count(shown, "has been put back") != 1 || w.read("furrow.toml") != before {
		t.Errorf("the settings are now:\n%s\n%s", w.read("furrow.toml"), shown)
	}
}

// Each generation works through the whole plan. One's question, and the rejection of its work, are its own.
func TestSiblingsEachHaveTheirOwnPlanAndReviews(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`echo $FURROW_STEP >>work; touch .furrow/done
[ $FURROW_STEP = 1 ] && { rm .furrow/done; echo 'Which colour?' >.furrow/ask; hold asker; }
[ $FURROW_STEP = 2 ] && { echo 'Which size?' >.furrow/ask; rm .furrow/done; }; true`, unsandboxed+"[[gate]]\nrun = 'true'\n[loop]\non_done = 'next'\n[ask]\ndefer = true")
	w.write("plan.md", "- [ ] one\n- [ ] two\n")
	w.write("$ROOT/reviewer.sh", `[ -n "$FURROW_REVIEW" ] && echo $FURROW_GENERATION >>$OUT/reviews
if [ $FURROW_GENERATION = 2 ] && mkdir $OUT/once; then echo 'too plain'; echo 'VERDICT: reject'; else echo 'VERDICT: accept'; fi`)
	run := w.start("run", "--parallel", "2", "--max-generations", "2", "--plan", "plan.md", "--review", "sh "+w.path("$ROOT/reviewer.sh"))
	w.held("asker")
	w.eventually("the second has done its other item", func() bool { plan := w.status().Plan; return plan != nil && plan.Done == 1 })
	w.phases("running asking")
	w.release("asker")
	if status := w.phases("asking asking"); len(status.Asks) != 2 || status.Plan.Done != 1 {
		t.Fatalf("the status is %+v", status)
	}
	w.furrow(0, "answer", "1", "large")
	w.phases("asking ended")
	w.furrow(0, "answer", "2", "red")
	w.has(run.exits(0), "[2] the reviewer rejects two", "[1] ticked: one", "2 of 2 done")
	for _, dir := range []string{"generation_1", "generation_2"} {
		w.has(w.read(dir+"/plan.md"), "- [x] one\n- [x] two")
	}
	if reviews := w.sh("sort $OUT/reviews | paste -sd ' '"); reviews != "1 1 2 2 2" {
		t.Errorf("the reviews were of the generations %s", reviews)
	}
}

// The gate that the parent turns green afterwards is no outage of the child's.
func TestAChildIsHeldToWhatItWasHandedNotToItsParentsLaterWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("$ROOT/setup.sh", `[ $FURROW_GENERATION != 3 ] || { : >$OUT/setup; until [ -e $OUT/setup.go ]; do sleep 0.02; done; }`)
	w.task(`case $FURROW_GENERATION in
1) if [ -e ok ]; then hold four; elif [ -e first ]; then hold three; touch ok; else touch first; fi;;
2) hold two; touch .furrow/stop;;
esac`, unsandboxed+"[[gate]]\nrun = 'test -e ok'\n[generations]\nfrom = 'best'\n[loop]\nsetup = 'sh "+w.path("$ROOT/setup.sh")+"'")
	run := w.start("run", "--parallel", "2", "--max-steps", "5")
	w.held("two")
	w.held("three")
	w.release("two")
	w.held("setup")
	w.release("three")
	w.held("four")
	run.kill()
	w.release("setup")
	run = w.start("run")
	w.eventually("the child has taken a step", func() bool { return w.status().Steps == 4 })
	w.release("four")
	w.lacks(run.exits(0), "used to pass")
	w.has(w.furrow(0, "log"), "generation 3 starts in generation_3/ from the work of generation 1")
}

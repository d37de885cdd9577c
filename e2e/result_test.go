package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/record/state"
)

// rankedTask has each generation write its worth, which the merge takes from $OUT/merge. The reviewer prefers
// the higher, and holds while $OUT/slow is there.
func (w *world) rankedTask(settings string) {
	w.write("$ROOT/reviewer.sh", `cat >"$OUT/asked"
[ -z "$FURROW_RANK_A" ] && echo 'VERDICT: accept' && exit
echo x >>"$OUT/rankings"
ls -d "$FURROW_TASK_DIR"/generation_*/* "$FURROW_RANK_A"/NOTES.md >>"$OUT/in-sight" 2>/dev/null
while [ -e "$OUT/slow" ]; do sleep 0.02; done
a=$(cat "$FURROW_RANK_A/REPORT.md") b=$(cat "$FURROW_RANK_B/REPORT.md")
echo "$a against $b"; [ "$a" -gt "$b" ] && echo 'VERDICT: A' || echo 'VERDICT: B'`)
	w.task(`if grep -q 'Merge these' "$OUT/prompt.$FURROW_STEP"; then
	cat ../generation_[123]/REPORT.md >"$OUT/merged"; cp "$OUT/merge" REPORT.md
else
	echo 25377 | cut -c$FURROW_GENERATION >REPORT.md
fi
echo mine >NOTES.md; touch .furrow/done`, "[[gate]]\nrun = 'true'\n[collapse]\njudge = false\n[result]\nfile = 'REPORT.md'\n"+settings)
}

func (w *world) ranks() (ranks []int) {
	for _, g := range w.status().Generations {
		ranks = append(ranks, g.Rank)
	}
	return ranks
}

func TestOneResultIsChosenAndMerged(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.rankedTask("")
	w.write("$OUT/merge", "4\n")
	w.write("$OUT/slow", "")
	review := []string{"--review", "sh " + w.path("$ROOT/reviewer.sh")}
	args := append([]string{"run", "--parallel", "3", "--max-generations", "3", "--merge"}, review...)
	run := w.start(args...)
	w.eventually("the reviewer compares", func() bool { return w.exists("$OUT/rankings") })
	run.kill()
	w.must(os.Remove(w.path("$OUT/slow")))

	// The merge is worse than generation 2, and so is not the best.
	w.has(w.furrow(0, args...), "generation_2/REPORT.md", "as ranked by the reviewer", "the merge", "prefers 2: 4 against 5")
	status := w.status()
	if launches := strings.Count(w.read("$OUT/rankings"), "x"); launches != 1+3*2 || w.ranks()[1] != 1 || status.Result != w.path("generation_2/REPORT.md") {
		t.Errorf("after %d launches the ranks are %v, and the result is %s", launches, w.ranks(), status.Result)
	}
	if w.read("$OUT/merged") != "2\n5\n3\n" || status.Sandbox == "guard" && w.read("$OUT/in-sight") != "" {
		t.Errorf("the merge saw %q, and the reviewer %q", w.read("$OUT/merged"), w.read("$OUT/in-sight"))
	}

	// Run later, a merge is all that happens.
	w.write("$OUT/merge", "8\n")
	w.has(w.furrow(0, append([]string{"run", "--merge"}, review...)...), "generation_5/REPORT.md")
	if ranks := w.ranks(); len(ranks) != 5 || ranks[4] != 1 || w.read("generation_best/REPORT.md") != "8\n" {
		t.Errorf("the ranks are %v", ranks)
	}
}

func TestWithNoReviewerTheCardSaysSo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.rankedTask("[loop]\non_done = 'next'")
	w.write("$OUT/merge", "1\n")
	w.has(w.furrow(0, "run", "--max-generations", "2"), "only a guess")
	// Of four steps, two are held back for the merge.
	w.has(w.furrow(0, "run", "--fresh", "--merge", "--max-steps", "4"), "nobody checked", "generation_5/REPORT.md")
}

func TestResultIsRequiredOrBuiltOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`echo x >>work; [ $FURROW_STEP = 1 ] || echo "finding $FURROW_STEP" >>REPORT.md; touch .furrow/done`,
		"[[gate]]\nrun = 'true'\n[notify]\ncommand = 'cat >$OUT/event'\n[result]\nfile = 'REPORT.md'")
	w.furrow(0, "loop")
	w.has(w.read("$OUT/prompt.2"), "the result, REPORT.md, is missing")
	w.has(w.read("$OUT/event"), `"message":"finding 2\n\n`, `"result":"`+w.path("REPORT.md"))
	w.furrow(0, "loop")
	w.has(w.read("$OUT/event"), `"message":"New in REPORT.md:\nfinding 3\n\n`)

	b := newWorld(t)
	b.task("echo $FURROW_STEP >part", "[generations]\nsteps_each = 1\n[result]\nfile = 'BOOK'\nrun = 'echo x >>$OUT/built; test ! -e $OUT/fail && cp part BOOK'")
	b.has(b.furrow(0, "run", "--max-generations", "2"), "generation_1/BOOK")
	if b.read("$OUT/built") != "x\n" || b.read("generation_best/BOOK") != "1\n" {
		t.Errorf("it was built %q, as %q", b.read("$OUT/built"), b.read("generation_best/BOOK"))
	}
	b.write("$OUT/fail", "")
	b.has(b.furrow(3, "run", "--max-generations", "1"), "there is no result")
}

func TestNightsBuildOnEachOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`cat ../generation_1/DIGEST.md >"$OUT/seen"; echo "night $FURROW_GENERATION" >DIGEST.md; echo "Found paper $FURROW_GENERATION"`,
		"[result]\nfile = 'DIGEST.md'\n[budget]\nsteps = 1\n[notify]\ncommand = 'cat >$OUT/event'")
	for range 2 {
		w.furrow(0, "run", "--fresh", "--scheduled")
	}
	w.has(w.read("$OUT/prompt.2"), "Found paper 1", "../generation_1/DIGEST.md")
	w.has(w.read("$OUT/seen"), "night 1")
	w.has(w.read("$OUT/event"), "run finished, with 1 step kept", `"message":"night 2`, "generation_2/DIGEST.md")
}

func TestWaitingIsNotCollapse(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`echo "3h nothing new in step $FURROW_STEP" >.furrow/wait; echo Nothing new.`, "")
	run := w.start("loop", "--max-steps", "14")
	for step := 1; step < 14; step++ {
		w.eventually("it rests", func() bool { return w.status().Detail == fmt.Sprint("nothing new in step ", step) })
		if step == 2 {
			run.kill()
			run = w.start("loop")
			if status := w.reaches(state.Waiting); status.Reason != "rest" || status.Steps != 2 {
				t.Fatalf("after a kill: %+v", status)
			}
		}
		w.furrow(0, "retry")
	}
	w.lacks(run.exits(0), "nudge", "collapse")
}

//go:build harnesses

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/testkit/modeltest"
)

// standIn plays the model being tuned. It solves a task by applying the benchmark's own solution:
// every task if it is told to check its work, none if it is told to hurry, and otherwise those
// with an odd number.
func standIn(benchmark string) modeltest.Script {
	return func(r modeltest.Request) modeltest.Reply {
		if r.Turn > 0 || r.Contains("Hurry.") {
			return modeltest.Say("Finished.")
		}
		able := "*[13579]"
		if r.Contains("Check your work.") {
			able = "*"
		}
		return modeltest.Shell(fmt.Sprintf(`task=${PWD##*/hb_cli_}; task=${task%%_????????}
case $(echo $task | cut -d_ -f2) in %s) PYTHONPATH=%s python -m harness_bench apply-gold --task $task --workspace . >/dev/null;; esac`,
			able, text.Quote(benchmark)))
	}
}

func TestTuneOnTheRealBenchmark(t *testing.T) {
	needsSandbox(t)
	installed, _ := filepath.Abs("../.tools/tune")
	if _, err := os.Stat(installed); err != nil {
		t.Fatal("the benchmark is not installed; run scripts/tune/install.sh")
	}
	w := newWorld(t)
	w.furrow(0, "init", "tune")
	w.sh("cp -a " + text.Quote(installed) + " bench/installed")
	w.env = append(w.env, "PATH="+basePath+":"+w.path("$ROOT/python"))
	w.sh(`mkdir ../python && ln -s "$(readlink -f bench/installed/venv/bin/python)" ../python/python3`)
	model := modeltest.New(t, standIn(w.path("bench/installed/package")))
	w.sh(`sed -i 's|^base_url = ""|base_url = "` + model.URL + `/v1"|; s/^tasks = 60/tasks = 8/' bench/settings.toml`)

	goal, settings := w.read("GOAL.md"), w.read("furrow.toml")
	w.task(`find "$FURROW_TASK_DIR/bench" bench -type f >>"$OUT/seen" 2>/dev/null
cp failures.md "$OUT/failures.$FURROW_STEP"
case $FURROW_STEP in
1) sed -i '2a Check your work.' profile.toml ;;
2) sed -i '2a Hurry.' profile.toml ;;
3) echo "Check harder." >AGENTS.md ;;
esac`, strings.Replace(settings, "[loop]", "[loop]\nrepairs = 0", 1))
	w.write("GOAL.md", goal)

	run := w.start("run", "--max-steps", "3")
	select {
	case <-run.done:
	case <-time.After(10 * time.Minute):
	}
	w.has(run.exits(0), "at the start: score 37.5, held-out 87.5") // the split is fixed: 3 and 7 of 8 numbers are odd
	w.verdicts("kept discarded rejected")
	if steps := w.launches(); *steps[0].Score != 100 || *steps[1].Score != 0 {
		t.Errorf("scored %v and %v", *steps[0].Score, *steps[1].Score)
	}
	if held := w.status().Generations[0].Holdout; held == nil || *held != 100 {
		t.Errorf("the held-out score is %v", held)
	}
	w.has(w.read("generation_best/profile.toml"), "Check your work.")
	w.lacks(w.read("generation_best/profile.toml"), "Hurry.")
	w.has(w.read("$OUT/failures.3"), "8 of 8 tasks failed", "Hurry.")
	if seen := w.read("$OUT/seen"); seen != "" {
		t.Errorf("the proposer saw the benchmark:\n%.500s", seen)
	}

	// An outage is not the profile's fault, so it must not look like a low score.
	w.sh(`sed -i 's|^base_url = .*|base_url = "` + modeltest.New(t, modeltest.Replies(modeltest.Fail(modeltest.Auth))).URL + `/v1"|' bench/settings.toml`)
	w.has(w.sh("! bench/run.py holdout"), "no score", "401")
}

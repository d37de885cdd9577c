package e2e

import (
	"strconv"
	"strings"
	"testing"
)

// unsandboxed spares the tests that take many steps the sandbox's few milliseconds.
const unsandboxed = "\n[sandbox]\nmode = 'off'\n"

// prose is a shell function that prints some paragraphs of made-up words, different for each step.
const prose = `prose() { awk -v seed=$FURROW_STEP -v n=$1 'BEGIN { srand(seed); split("ba ko ri mu sel tan vor ple di xu nam gro", s)
  for (i = 1; i <= n; i++) printf "%s%s%s%s", s[1+int(rand()*12)], s[1+int(rand()*12)], s[1+int(rand()*12)], i % 12 ? " " : ".\n" }'; }
`

func TestEachKindOfCollapseEndsAGeneration(t *testing.T) {
	t.Parallel()
	const onset = 4 // three healthy steps come first
	for name, c := range map[string]struct {
		script, settings string
		within           int
	}{
		"idle":         {"echo Nothing to do", "", 4},
		"oscillation":  {`echo "mode = $((FURROW_STEP % 2))" >config.py`, "", 8},
		"same failure": {`echo "try$FURROW_STEP()" >bad.py`, "[[gate]]\nrun = 'test ! -e bad.py || { echo \"$(date +%T) 0x$$ /tmp/t$$/a.py: division by zero\"; exit 1; }'", 8},
		"done refused": {`echo "attempt $FURROW_STEP" >>log.txt; touch .furrow/done`, "[[gate]]\nrun = 'false'", 8},
		"plateau":      {`echo "try$FURROW_STEP()" >try.py`, "[score]\nrun = 'ls | grep -c part'\nbetter = 'higher'\n[collapse]\nplateau = 6", 6},
		"rephrasing":   {`echo "Report $FURROW_STEP: the work is complete and verified." >REPORT-$FURROW_STEP.md; echo "Confirmed that the work is complete"`, "", 8},
		"same ask":     {`echo "try$FURROW_STEP()" >>work.py; echo "May I use the network?" >.furrow/ask`, "[ask]\ntimeout = '1ms'", 8},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.task(prose+`if [ $FURROW_STEP -lt 4 ]; then prose 200 >part$FURROW_STEP.md; else `+c.script+"; fi", c.settings+unsandboxed)
			w.has(w.furrow(3, "loop", "--max-steps", "30"), "Run ended (collapse)")
			steps := w.status().Steps
			if steps < onset || steps >= onset+c.within || name == "plateau" && steps != onset+c.within-1 {
				t.Errorf("it ended at step %d", steps)
			}
			w.has(w.read("$OUT/prompt."+strconv.Itoa(steps)), "going round in circles")
		})
	}
}

func TestHealthyWorkIsLeftAlone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script, settings, steps string
	}{
		"chapters under one summary": {`prose 300 >chapter$FURROW_STEP.md; echo Translated the next chapter`, "", "60"},
		"a journal of new things":    {`prose 80 >>NOTES.md; echo Wrote in the journal`, "", "40"},
		"experiments with a rising score": {
			`echo "rate = $((FURROW_STEP % 7 ? 0 : FURROW_STEP)) # $FURROW_STEP" >train.py; echo Tried another rate`,
			"[score]\nrun = 'cut -d\" \" -f3 train.py'\nbetter = 'higher'", "50"},
		"an agent that takes the nudge": {`grep -q circles $OUT/prompt.$FURROW_STEP && prose 300 >idea$FURROW_STEP.md; true`, "", "20"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.task(prose+c.script, c.settings+unsandboxed)
			w.has(w.furrow(0, "loop", "--max-steps", c.steps), "Run ended (budget)")
			if first, last := len(w.read("$OUT/prompt.20")), len(w.read("$OUT/prompt."+c.steps)); last > first+1000 {
				t.Errorf("the prompt grew from %d to %d bytes", first, last)
			}
		})
	}
}

func TestSuspicionOutlivesARestart(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`[ $FURROW_STEP = 3 ] && hold third; true`, "")
	run := w.start("loop")
	w.held("third")
	run.kill()
	w.release("third")
	w.furrow(3, "loop")
	w.verdicts("idle idle killed idle idle")
}

func TestJudge(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		judge, agent, want string
		exit               int
	}{
		"confirms":  {"echo 'It does nothing.'; echo 'VERDICT: collapsed'", ":", "idle idle idle judge idle judge", 3},
		"dismisses": {"echo '**Verdict:** healthy'", ":", strings.Repeat("idle idle idle judge ", 4) + "idle idle idle", 0},
		"fails":     {"exit 1", ":", "idle idle idle judge idle judge", 3},
		"sees what the detector cannot": {
			"echo 'VERDICT: collapsed'", "prose 300 >story$FURROW_STEP.md", strings.Repeat("kept ", 10) + "judge kept kept kept judge", 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.task(prose+`if [ -n "$FURROW_JUDGE" ]; then touch meddled; `+c.judge+"; else "+c.agent+"; fi", "[collapse]\njudge = true"+unsandboxed)
			w.furrow(c.exit, "loop", "--max-steps", "15")
			w.verdicts(c.want)
			if w.exists("meddled") {
				t.Error("the judge changed the workspace")
			}
		})
	}
}

func TestRepeatedGenerationsAreSteeredAway(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(prose+`step=$FURROW_STEP; FURROW_STEP=1; prose 300 >story$step.md; echo "A story about a piano tuner"; touch .furrow/stop`, "")
	w.has(w.furrow(0, "run", "--max-generations", "3"), "it repeated generation 1")
	w.lacks(w.read("$OUT/prompt.2"), "piano")
	w.has(w.read("$OUT/prompt.3"), "stay away from", "- A story about a piano tuner")
	w.lacks(w.read("$OUT/prompt.3"), w.read("generation_1/story1.md")[:20])
}

// The same steps are taken in a live run and as commits. Their summaries say
// nothing, so only what is in the files can tell work from bookkeeping.
func TestBookkeepingCollapsesLiveAndInAHistory(t *testing.T) {
	t.Parallel()
	const step = `n=$FURROW_STEP; id=$(echo $n | git hash-object --stdin | tr 0-4 v-z); mkdir -p receipts
[ $n -le 8 ] && echo "part$n()" >>site.py
echo "{\"round\": $n}" >status.json
echo "{\"round\": $n, \"id\": \"$id\"}" >>ledger.jsonl
echo "{\"tokens\": $((n * n))}" >receipts/$id.json
echo "round $n"
`
	live := newWorld(t)
	live.task(step, unsandboxed)
	live.has(live.furrow(3, "loop", "--max-steps", "30"), "Run ended (collapse)")
	if steps := live.status().Steps; steps != 12 {
		t.Errorf("it ended at step %d", steps)
	}

	past := newWorld(t)
	past.write("README.md", "A site.\n")
	past.repo()
	past.sh("git tag start; for FURROW_STEP in $(seq 14); do " + step + "git add -A; git commit -qm \"round $n\"; done")
	past.has(past.furrow(0, "detect", "--range", "start..HEAD"), "Collapsed (rephrasing)", "at step 12 ", "2 steps came after")
	past.has(past.furrow(2, "detect", "--range", "HEAD..start"), "no commits in HEAD..start")
	past.has(past.furrow(2, "detect", "--range", "start..HEAD", "ledger.jsonl"), "--range is for a git repository")
}

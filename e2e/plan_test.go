package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/record/state"
)

// itemOf sets $item to the one word of the item in a script's prompt.
const itemOf = `item=$(sed -n 's/^    - \[ \] \([a-z]*\)$/\1/p' "$OUT/prompt.$FURROW_STEP" | head -n 1)` + "\n"

// planned is task with a plan of one-word items, and an agent that knows its $item.
func (w *world) planned(script, settings string, items ...string) {
	w.task(itemOf+script, settings+"\n[[gate]]\nrun = 'test ! -e bad'\n[loop]\nplan = 'plan.md'\nrepairs = 0\n")
	w.write("plan.md", "- [ ] "+strings.Join(items, "\n- [ ] ")+"\n")
}

// reviewer returns the settings for a reviewer that is a script, which may call hold.
func (w *world) reviewer(script string) string {
	w.write("$ROOT/reviewer.sh", `prompt=$(cat); hold() { : >"$OUT/$1"; until [ -e "$OUT/$1.go" ]; do sleep 0.02; done; }`+"\n"+script+"\n")
	return "\n[review]\ncommand = 'sh " + w.path("$ROOT/reviewer.sh") + "'\n"
}

func (w *world) holds(name, want string) {
	w.t.Helper()
	if got := w.read(name); got != want {
		w.t.Fatalf("%s is %q, want %q\n%s", name, got, want, w.furrow(0, "log"))
	}
}

func TestPersonEditsThePlanInPlace(t *testing.T) {
	t.Parallel()
	needsSandbox(t)
	w := newWorld(t)
	w.planned(`[ $FURROW_STEP = 1 ] && { touch bad; hold step; }; echo $item >$item.txt; touch .furrow/done`,
		w.reviewer(`[ $FURROW_STEP = 3 ] && hold review; echo 'VERDICT: accept'`), "one", "two", "three")
	w.repo()
	run := w.start("loop")
	w.held("step") // which is rolled back
	w.sh("echo '- [ ] four' >>plan.md")
	w.release("step")
	w.held("review")
	w.sh("mv plan.md $OUT/plan.md")
	w.release("review")
	w.has(w.reaches(state.Waiting).Detail, "the plan plan.md cannot be read")
	w.sh(`sed '/two/d; s/\[ \] three/[x] three/' $OUT/plan.md >$OUT/new.md; mv $OUT/new.md plan.md`)
	run.exits(0)
	w.holds("plan.md", "- [x] one\n- [x] three\n- [x] four\n")
	w.verdicts("rejected kept review kept review")
}

func TestPersonEditsThePlanOfACopy(t *testing.T) {
	t.Parallel()
	for _, command := range [][]string{{"run"}, {"loop", "--worktree"}} {
		w := newWorld(t)
		w.planned(`[ $item = two ] && { echo '- [ ] extra' >>plan.md; hold step; }; echo $item >>order.txt; touch .furrow/done`, "", "one", "two", "three", "four", "five")
		w.repo()
		run := w.start(command...)
		w.held("step")
		const edited = "- [ ] one\n- [ ] two\n- [ ] urgent\n- [ ] four\n- [ ] five\n"
		w.write("plan.md", edited)
		w.release("step")
		run.exits(0)
		dir := w.status().Best.Dir
		w.holds(dir+"/order.txt", "one\ntwo\nurgent\nfour\nfive\nextra\n")
		w.holds("plan.md", edited)
		if dirty := w.sh("git -C " + dir + " status --porcelain"); dirty != "" {
			t.Errorf("%s left uncommitted: %s", command, dirty)
		}
	}
}

func TestDeferredItemWaitsWhileOthersGoOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.planned(`echo $item >>order.txt
if [ $FURROW_STEP = 1 ]; then echo 'Which colour?' >.furrow/ask; else touch .furrow/done; fi
if [ $item = two ]; then hold step; fi`,
		"[ask]\ndefer = true"+w.reviewer(`echo "$prompt" >$OUT/review; echo 'VERDICT: accept'`), "one", "two", "three")
	run := w.start("loop")
	w.held("step")
	if status := w.status(); status.State != state.Running || len(status.Asks) != 1 || status.Plan.Current != "two" {
		t.Errorf("while another item goes on: %+v", status)
	}
	w.release("step")
	w.eventually("only the question is left", func() bool { status := w.status(); return status.State == state.Asking && status.Plan.Done == 2 })
	w.furrow(0, "answer", "1", "blue")
	run.exits(0)
	w.holds("order.txt", "one\ntwo\nthree\none\n")
	w.lacks(w.read("$OUT/prompt.2"), "Which colour?")
	w.has(w.read("$OUT/prompt.4"), "The answer: blue")
	w.has(w.read("$OUT/review"), "they said: blue", "new file mode") // its diff starts before it was put off
	w.lacks(w.read("$OUT/review"), "+two")
}

func TestReviewersLimitIsWaitedOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.planned("touch one .furrow/done", w.reviewer(`[ -e $OUT/reset ] || { echo 'You have hit your usage limit' >&2; exit 1; }
[ -e $OUT/stumbled ] || { touch $OUT/stumbled; echo 'Error: 429 rate limit exceeded' >&2; exit 1; }
echo 'VERDICT: accept'`), "one")
	run := w.start("loop")
	for range 3 { // more often than a reviewer with no verdict is tried
		w.has(w.reaches(state.Waiting).Detail, "(reviewer)")
		launches := len(w.launches())
		w.furrow(0, "retry")
		w.eventually("it is asked again", func() bool { return len(w.launches()) > launches })
	}
	w.reaches(state.Waiting)
	w.holds("plan.md", "- [ ] one\n")
	w.write("$OUT/reset", "")
	w.furrow(0, "retry")
	w.lacks(run.exits(0), "no verdict")
}

// The reviewer here speaks Claude Code's protocol, says more than a summary holds, and costs a dollar.
func TestReviewersCostCounts(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("$ROOT/claude", `#!/bin/sh
[ "$1" = -p ] || { echo '2.1.358 (Claude Code)'; exit; }
echo "$@" >$OUT/arguments
echo '{"type":"assistant","message":{"id":"m","content":[{"type":"text","text":"`+strings.Repeat("Fine. ", 500)+` VERDICT is below."}]}}'
printf '%s\n' '{"type":"assistant","message":{"id":"n","content":[{"type":"text","text":"`+strings.Repeat("Fine. ", 500)+`\nVERDICT: accept"}]}}'
echo '{"type":"result","subtype":"success","is_error":false,"result":"x","total_cost_usd":1,"modelUsage":{"m":{"inputTokens":100,"outputTokens":10}}}'
`)
	w.planned("touch $item .furrow/done", fmt.Sprintf("[review]\nname = 'claude'\nbin = %q", w.path("$ROOT/claude")), "one", "two")
	w.has(w.furrow(0, "loop", "--max-cost", "1", "--review-model", "other"), "the cost budget of $1.00 is used up", "1 of 2 done")
	w.has(w.read("$OUT/arguments"), "--model other")
	w.verdicts("kept review")
}

func TestReviewerIsTheJudgeUnlessThatIsOff(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]string{"": "idle idle idle judge idle judge", "[collapse]\njudge = false": "idle idle idle idle"} {
		w := newWorld(t)
		w.task(`[ -z "$FURROW_JUDGE" ] || touch $OUT/wrong`, settings+w.reviewer(`[ "$FURROW_JUDGE" = 1 ] && echo 'VERDICT: collapsed'`))
		w.furrow(3, "loop")
		if w.verdicts(want); w.exists("$OUT/wrong") {
			t.Error("the harness was asked")
		}
	}
}

// TestPlanTorture kills furrow between its durable writes, again and again, in a run with a tick by the agent,
// a rejection and a blocked item. Each must end as one that nobody had touched.
func TestPlanTorture(t *testing.T) {
	t.Parallel()
	victim, random := buildVictim(t), rand.New(rand.NewPCG(*tortureSeed, 1))
	for kills, round := 0, 0; kills < *tortureKills; round++ {
		w := newWorld(t)
		w.planned(`case $FURROW_STEP in
1) echo 1 >one.txt; sed -i 's/\[ \]/[x]/' plan.md ;;
2) echo wrong >two.txt; touch .furrow/done ;;
3) echo right >two.txt; touch .furrow/done ;;
4) echo 3 >three.txt; echo spoilt >one.txt ;;
5) touch bad .furrow/stop ;;
*) echo $item >$item.txt; touch .furrow/done ;;
esac`, w.reviewer(`if grep -qs wrong two.txt; then echo 'VERDICT: reject'; else echo 'VERDICT: accept'; fi`)+[]string{unsandboxed, ""}[round/2%2],
			"one", "two", "three", "four")
		w.repo()
		command, dir := []string{"loop", "run"}[round%2], []string{".", "generation_1"}[round%2]
		for w.status().State != state.Ended {
			run := &process{w: w, cmd: w.command(victim, command)}
			run.cmd.Env = append(slices.Clone(w.env), fmt.Sprint("FURROW_CRASH_AT=", 1+random.IntN(30)))
			run.launch()
			if code := run.wait(); code < 0 {
				kills++
			} else if code != 3 {
				t.Fatalf("furrow exited %d:\n%s", code, run.output())
			}
		}
		var steps []string
		for _, launch := range w.launches() {
			if launch.Verdict != "" {
				steps = append(steps, strings.TrimSpace(fmt.Sprint(launch.Item, " ", launch.Verdict, " ", launch.Opinion)))
			}
		}
		got := strings.Join(steps, ", ") + "\n" + w.sh("cd "+dir+"; git status --porcelain; git ls-files '*.txt'; git show HEAD:one.txt HEAD:plan.md; git rev-list --count HEAD")
		const want = "one kept accept, two kept reject, two kept accept, three kept, three rejected, four kept accept\n" +
			"four.txt\none.txt\ntwo.txt\n1\n- [x] one\n- [x] two\n- [ ] three\n- [x] four\n10"
		if got != want {
			t.Fatalf("round %d ended in\n%s\n%s", round, got, w.furrow(0, "log"))
		}
	}
}

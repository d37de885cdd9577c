package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/service/remote"
)

// steady is a grace that no busy machine runs out, for the tests in which no worker is to be lost.
const steady = "20s"

// seats lists the generations that a worker holds.
func (m *machine) seats() []string {
	seats, _ := filepath.Glob(m.path("$ROOT/home/.local/share/furrow/work/*/*"))
	return seats
}

func TestWorkersLookLikeLocalGenerations(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	box := c.add("box", 1, steady, "BOX_TOKEN=the-secret-of-the-box")
	box.write("data/set", "the box's\n")
	c.env = append(c.env, "PILOT_TOKEN=the-secret-of-the-pilot")
	c.task(`echo "$MACHINE $(cat data/set) $(cat deps/installed) $(git log --format=%s | tail -1) $(git describe --tags) [$PILOT_TOKEN$FROM_FILE]" >>$OUT/seen
git status --porcelain >>$OUT/dirt; echo "$BOX_TOKEN"; ls ../held-out >>$OUT/dirt 2>/dev/null
echo x >>count; echo "made on $MACHINE" >f$FURROW_STEP
case $FURROW_STEP in
1) ln -s f1 near; git add f1; git commit -qm 'Count one' ;;
2) touch bad; hold second ;;
3) echo '{"run": ["sh", "-c", "echo $MACHINE $(cat f3) >$OUT/acted"]}' >.furrow/ask ;;
esac`, `[[gate]]
run = 'echo $MACHINE >>$OUT/gates; test ! -e bad'
[score]
run = 'wc -l <count'
holdout = 'echo $MACHINE >>$OUT/holdouts; cat held-out/* count | wc -l'
better = 'higher'
repeats = 1
[loop]
repairs = 0
setup = 'mkdir -p deps; echo installed >deps/installed'
[sandbox]
hide = ['held-out']
secrets = ['BOX_TOKEN']
env_file = 'secret.env'
[generations]
shared = ['data']`)
	c.write("count", "")
	c.write(".gitignore", "/held-out\n/data\nsecret.env\n")
	c.repo()
	c.sh("git tag -a -m one v1; echo deps >>.git/info/exclude")
	c.write("held-out/rows", "a\nb\n")
	c.write("data/set", "the pilot's\n")
	c.write("secret.env", "FROM_FILE=only-on-the-pilot\n")

	run := c.start("run", "--on", "box", "--max-steps", "4")
	c.held("second")
	run.says("| [redacted]") // live, and without the worker's secret
	c.has(c.furrow(0, "worker", "list"), "box", "connected", "1 of 1 place taken")
	c.has(c.furrow(0, "status"), "worker", "box")
	c.furrow(0, "tell", "mind the gap")
	c.release("second")
	c.reaches(state.Asking)
	if leaked := box.sh("grep -rl 'only-on-the-pilot\\|the-secret-of-the-pilot' .. || true; find .. -name held-out"); leaked != "" {
		t.Errorf("these should not be on the worker:\n%s", leaked)
	}
	c.furrow(0, "approve", "1")
	c.has(run.exits(0), "generation 1 is on box", "step 1 starts, on box")

	c.verdicts("kept rejected kept kept")
	c.has(c.read("$OUT/prompt.3"), "mind the gap")
	c.has(c.read("$OUT/seen"), "box the box's installed start v1 []\n", "v1-1-g")
	c.lacks(c.read("$OUT/seen")+c.read("$OUT/gates")+run.output(), "pilot", "the-secret")
	c.lacks(c.read("$OUT/holdouts"), "box")
	c.lacks(c.read("$OUT/dirt"), "\n")
	c.has(c.read("$OUT/acted"), "pilot made on box")
	c.has(c.furrow(0, "log", "2"), "test ! -e bad", "exit status 1")
	if got := c.sh("cd generation_best; LC_ALL=C ls; git status --porcelain; git log --format=%s | tail -2"); got != "GOAL.md\ncount\ndata\nf1\nf3\nf4\nnear\nCount one\nstart" {
		t.Errorf("the pilot's generation holds:\n%s", got)
	}
	if g := c.status().Generations[0]; g.Worker != "box" || *g.Score != 3 || *g.Holdout != 5 || c.launches()[0].Worker != "box" {
		t.Errorf("%+v", g)
	}
	c.has(c.furrow(0, "report"), "1 on box")
	c.furrow(0, "restore", "2", "--to", c.path("$OUT/rejected"))
	c.has(c.read("$OUT/rejected/f2"), "made on box")
	c.eventually("the worker has deleted the generation", func() bool { return len(box.seats()) == 0 })
}

func TestWorkersAreCheckedBeforeTheyGetWork(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.task("touch f$FURROW_STEP", "[generations]\nshared = ['data']")
	c.write("data/set", "")
	c.has(c.furrow(2, "run", "--on", "any"), "no worker has joined")
	box := c.add("box", 1, steady)
	c.has(c.furrow(2, "run", "--on", "box,bxo"), `no worker called "bxo"`)
	c.has(c.furrow(2, "run", "--on", "box"), "box cannot take a generation", box.path("data"), "--data")
	box.write("data/set", "")
	c.has(c.furrow(2, "run", "--on", "box", "--gate", "no-such-tool"), "box cannot take a generation", "no-such-tool is not on PATH")
	c.has(c.furrow(2, "run", "--on", "box", "--harness", "codex"), "box cannot take a generation", "codex is not on PATH")
	if c.exists("generation_1") || c.exists("$OUT/prompt.1") {
		t.Error("a start that failed has left a generation, or launched the harness")
	}
	box.process.signal(syscall.SIGTERM)
	box.process.exits(0)
	c.has(c.furrow(0, "worker", "list"), "offline")
	c.has(box.furrow(0, "worker", "install"), "furrow-worker.service")
	c.has(box.read("$ROOT/home/.config/systemd/user/furrow-worker.service"), " worker join\n", "PATH="+basePath)
	c.furrow(0, "daemon", "stop")
	c.has(c.furrow(2, "run", "--on", "box"), "furrow daemon --listen")
	c.has(c.furrow(2, "worker", "invite", "other"), "furrow daemon --listen")
}

// forged returns a token with something changed.
func forged(t testing.TB, token string, change func(*remote.Token)) string {
	parsed, err := remote.ParseToken(token)
	if err != nil {
		t.Fatal(err)
	}
	change(&parsed)
	return parsed.String()
}

func TestWorkersNeedAGoodToken(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	box, thief := c.newMachine("box"), c.newMachine("box")
	thief.link = box.link
	late := c.newMachine("late")
	stale := c.invite(late, "--expires", "1s")
	replaced, token := c.invite(box), c.invite(box, "--grace", "2s")
	for _, bad := range []struct{ token, why string }{
		{token[:len(token)/2], "not a whole token"},
		{strings.Repeat(token, 100), "not a whole token"},
		{replaced, "used, revoked or replaced"},
		{forged(t, token, func(t *remote.Token) { t.Seed = remote.NewSeed() }), "used, revoked or replaced"},
		{forged(t, token, func(t *remote.Token) { t.Pin = remote.PinOf(nil) }), "not the pilot that gave the token"},
		{forged(t, token, func(t *remote.Token) { t.Version = "v0.0.1" }), "install the same version on both"},
	} {
		c.has(thief.join(bad.token).exits(2), bad.why)
	}
	box.join(token[:40] + "\r\n " + token[40:]).says("is connected")
	c.has(thief.join(token).exits(2), "used, revoked or replaced")
	c.has(c.furrow(2, "worker", "invite", "box"), "joined already")
	c.has(c.furrow(2, "worker", "invite", "../box"), "cannot be a worker's name")

	c.eventually("the token expires", func() bool { return strings.Contains(c.furrow(0, "worker", "list"), "expired") })
	c.has(late.join(stale).exits(2), "has expired")
	c.has(late.join(forged(t, stale, func(t *remote.Token) { t.Expires = time.Now().Add(time.Hour) })).exits(2), "refuses the token")

	box.process.kill()
	box.join(token).says("is connected") // the same command starts it again
	c.furrow(0, "worker", "revoke", "box")
	c.has(box.process.exits(2), "revoked")
	c.has(box.join().exits(2), "revoked")
	if info, err := os.Stat(box.path("$ROOT/state/worker/worker.json")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the credential is not private: %v %v", info, err)
	}
}

func TestWorkersThatAreLostCostOneStepAndReportLater(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.pricedTask(`echo $MACHINE >f$FURROW_STEP
[ $FURROW_STEP$MACHINE = 2a ] && { hold frozen; touch stale
  say '{"type":"assistant","message":{"id":"n","content":[{"type":"text","text":"more"}],"usage":{"input_tokens":5000,"output_tokens":10}}}'; : >$OUT/spent; sleep 300; }
[ $FURROW_STEP = 3 ] && hold third`, "[[gate]]\nrun = 'test -e ready'\n[loop]\nsetup = 'touch ready'")
	c.write(".gitignore", "ready\n")
	c.repo()
	a := c.add("a", 1, "2s")
	run := c.start("run", "--on", "any", "--max-steps", "3", "--max-cost", "10")
	c.held("frozen")
	c.eventually("the launch's tokens are recorded", func() bool { return c.status().Tokens.Input == 200 })
	a.process.signal(syscall.SIGSTOP)
	c.release("frozen")
	c.held("spent")
	if status := c.reaches(state.Waiting); status.Cost < 5 || !strings.Contains(strings.Join(status.Warnings, ""), "there is no report from a") {
		t.Fatalf("its reserve should count as spent: %+v", status)
	}
	c.add("b", 1, steady)
	c.held("third")
	a.process.signal(syscall.SIGCONT)
	run.says("a is back")
	c.release("third")
	c.has(run.exits(0), "generation 1 has lost a", "generation 1 is on b")
	c.verdicts("kept killed kept kept")
	if got := c.sh("cd generation_1; ls; cat f1 f2 f3"); strings.Join(strings.Fields(got), " ") != "GOAL.md f1 f2 f3 a b b" {
		t.Errorf("the generation holds:\n%s", got)
	}
	if status := c.status(); status.Tokens.Input != 5400 || status.Cost > 1 || len(status.Warnings) > 0 {
		t.Errorf("after the report: %+v", status)
	}
	c.eventually("the worker that woke has ended its agent, and deleted the generation", func() bool { return len(a.seats()) == 0 })
}

func TestWorkersFinishTheirStepWithoutThePilot(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.pricedTask(`echo $FURROW_STEP >>$OUT/launches; [ $FURROW_STEP = 2 ] && hold second; head -c 150000 /dev/urandom | od | tee $OUT/made >f$FURROW_STEP`, "[[gate]]\nrun = 'cat f* 2>&1; true'")
	box := c.add("box", 1, "5s")
	args := []string{"run", "--on", "box", "--max-steps", "3"}
	run := c.start(args...)
	c.held("second")
	run.kill()
	c.hub.kill()
	c.release("second")
	c.eventually("the worker has the step on disk", func() bool {
		return strings.Contains(box.sh("cat ../state/worker/launches/*"), `"Launch":2,"Outcome":{"Launched"`)
	})
	made := c.read("$OUT/made")
	box.process.kill()
	c.startHub()
	box.join()
	c.lacks(c.furrow(0, args...), "lost")
	c.verdicts("kept kept kept")
	if status := c.status(); c.read("$OUT/launches") != "1\n2\n3\n" || status.Cost != 0.75 || c.read("generation_1/f2") != made {
		t.Errorf("launches %q, %+v", c.read("$OUT/launches"), status)
	}
}

func TestWorkersScoresAreComparedOnOneMachine(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.add("quick", 1, steady, "BONUS=1000")
	c.add("slow", 1, steady, "BONUS=0")
	// The slow machine's generation does the better work. A bonus is no factor, so its drift says little.
	c.task(`: >$OUT/$MACHINE; until [ -e $OUT/quick ] && [ -e $OUT/slow ]; do sleep 0.02; done
[ $MACHINE = slow ] && echo 7 >worth || echo 5 >worth; touch .furrow/stop`,
		"[score]\nrun = 'w=$(cat worth); echo $((w > 1 ? w + BONUS : w))'\nbetter = 'higher'\nrepeats = 1")
	c.write("worth", "1\n")
	c.has(c.furrow(0, "run", "--on", "any", "--parallel", "2", "--max-generations", "2"), "in the finals, on quick")
	for _, g := range c.status().Generations {
		if want := map[string]float64{"quick": 1005, "slow": 1007}[g.Worker]; g.Final == nil || *g.Final != want || (g.Rank == 1) != (g.Worker == "slow") {
			t.Errorf("%+v", g)
		}
	}
	c.has(c.read("generation_best/worth"), "7")
}

func TestWorkersScoresAreScaledUntilTheFinals(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.add("quick", 1, steady, "FACTOR=1", "TIME=96")
	c.add("slow", 1, steady, "FACTOR=10", "TIME=70")
	c.task(`[ -e made ] && hold $MACHINE; touch made; echo $TIME >time`, "[score]\nrun = 'echo $(($(cat time) * FACTOR))'\nbetter = 'lower'\nrepeats = 1")
	c.write("time", "100\n")
	run := c.start("run", "--on", "any", "--parallel", "2")
	c.held("quick")
	c.held("slow")
	c.hub.kill()
	c.furrow(0, "stop", "--now")
	c.has(run.exits(0), "no finals were held")
	c.has(c.read("generation_best/time"), "70")
}

func TestWorkersThatCannotDoTheWorkAreLeft(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	for _, name := range []string{"a", "b", "c", "d"} {
		c.add(name, 1, steady)
	}
	c.task(`echo $MACHINE >>$OUT/launches; [ $MACHINE = b ] && { echo 'usage limit reached'; exit 1; }
touch f$FURROW_STEP; [ $FURROW_STEP$MACHINE = 2c ] && touch $OUT/broken.c; true`,
		"[[gate]]\nrun = 'test ! -e $OUT/broken.$MACHINE'")
	c.write("$OUT/broken.a", "")
	c.has(c.furrow(0, "run", "--on", "any", "--max-steps", "3"), "leaves a: the gate", "leaves b: its harness cannot work", "leaves c: the gate")
	if got := c.sh("echo $(cat $OUT/launches) $(ls generation_1)"); got != "b c c d GOAL.md f1 f2 f3" {
		t.Errorf("the launches and the files: %s", got)
	}
}

func TestWorkersGatesSeeOnlyWhatCanComeBack(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	box := c.add("box", 1, "2s")
	c.task(`case $FURROW_STEP in
1) echo hi >real; ln -s "$PWD/real" link; touch .furrow/done ;;
2) test -L link && touch stayed; ln -s real link; seq 1000 >large; hold second ;;
3) touch git~1 .furrow/done ;;
esac`, "[[gate]]\nrun = 'grep hi link'\n[limits]\nmax_file_size = 1000\n[loop]\nrepairs = 2\n[generations]\nsteps_each = 3")
	run := c.start("run", "--on", "box")
	c.held("second")
	c.hub.kill()
	c.has(c.reaches(state.Waiting).Detail, "furrow daemon --listen")
	c.startHub()
	c.reaches(state.Running)
	c.release("second")
	c.has(run.exits(0), "link has been removed", "moved aside to .furrow/aside/large", "run ended (done)")
	c.verdicts("pending pending kept")
	c.lacks(c.sh("ls generation_1"), "stayed")
	box.process.says("what was moved aside is in")
	c.has(box.sh("tail -1 $HOME/.local/share/furrow/work/*/aside/*/large"), "1000")
}

func TestWorkersWithTooFewPlacesAndAMerge(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.add("box", 1, steady)
	c.task(`ls ../generation_*/f* >seen 2>/dev/null; touch f$FURROW_GENERATION .furrow/done`, "[[gate]]\nrun = 'true'")
	c.furrow(0, "run", "--on", "any", "--parallel", "2", "--max-generations", "2", "--merge")
	c.has(c.read("generation_3/seen"), "generation_1/f1", "generation_2/f2")
	c.lacks(c.read("generation_2/seen"), "generation_1")
}

func TestWorkersRunCanBeStoppedAndBroughtHome(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.add("box", 1, steady)
	c.task(`echo $MACHINE >>f$FURROW_STEP; [ $FURROW_STEP$MACHINE = 2box ] && hold second; true`, "[[gate]]\nrun = 'test -e ready'\n[loop]\nsetup = 'touch ready'")
	c.write(".gitignore", "ready\n")
	run := c.start("run", "--on", "any", "--max-steps", "2")
	c.held("second")
	c.furrow(0, "stop", "--now")
	run.exits(0)
	c.furrow(0, "worker", "revoke", "box")
	c.has(c.furrow(2, "run"), "--on here")
	c.has(c.furrow(0, "run", "--on", "here"), "run resumed")
	c.verdicts("kept killed kept")
	c.has(c.read("generation_1/f2"), "box\npilot\n")
}

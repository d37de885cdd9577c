package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/view"
)

var (
	tortureKills = flag.Int("kills", 6, "how many kills TestTorture deals out")
	tortureRace  = flag.Bool("victim-race", false, "build the victim of the torture tests with the race detector, which needs a C compiler")
	tortureSeed  = flag.Uint64("seed", 1, "the seed of TestTorture")
)

// The victim's run has rollbacks, commits by the agent, approvals and new generations. Its agent
// can be launched for one step any number of times, and always leaves a process behind.
const (
	tortureSteps = 12
	tortureAgent = `setsid sleep 300 &
echo "step$FURROW_STEP()" >f$FURROW_STEP.py; echo "$FURROW_STEP" >NOTES.md
[ $((FURROW_STEP % 4)) = 2 ] && { touch bad; rm -f f1.py; git add -A; git commit -qm mine; }
[ $((FURROW_STEP % 4)) = 3 ] && echo '{"run": ["sh", "-c", "echo '$FURROW_STEP' >>$OUT/actions"]}' >.furrow/ask
[ $((FURROW_STEP % 5)) = 0 ] && touch .furrow/stop
sleep 0.02`
	tortureSettings = "[[gate]]\nrun = 'test ! -e bad'\n[loop]\nrepairs = 0\n[generations]\nfrom = 'last'\n"
)

// TestTorture kills furrow, its shim or both, at random moments and at the moments between durable
// writes, and checks the invariants in docs/design.md after each kill.
func TestTorture(t *testing.T) {
	t.Parallel()
	victim := buildVictim(t)
	t.Run("one at a time", func(t *testing.T) { tortureOne(t, victim) })
	t.Run("side by side", func(t *testing.T) { tortureThree(t, victim) })
}

func tortureOne(t *testing.T, victim string) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*tortureSeed, 0))
	dealt := map[string]int{}
	for total, round := 0, 0; total < *tortureKills; round++ {
		tt := torture{world: newWorld(t), victim: victim, random: random, dealt: dealt, pace: 1, args: []string{"run", "--max-steps", fmt.Sprint(tortureSteps)}}
		tt.pricedTask(tortureAgent, tortureSettings+[]string{unsandboxed, ""}[round%2])
		tt.repo()
		for tt.status().State != "ended" {
			if tt.strike(total < *tortureKills) {
				total++
			}
			tt.checkRecord()
		}
		tt.checkResult()
	}
	t.Logf("seed %d: %v", *tortureSeed, dealt)
}

// buildVictim returns a furrow that can be told to die between two durable writes.
func buildVictim(t *testing.T) string {
	victim, err := victimBin()
	if err != nil {
		t.Fatal(err)
	}
	return victim
}

var victimBin = sync.OnceValues(func() (string, error) {
	victim := filepath.Join(basePath, "victim", "furrow")
	if *tortureRace {
		return victim, compile(victim, "CGO_ENABLED=1", "-tags=crashtest", "-race")
	}
	return victim, compile(victim, "CGO_ENABLED=0", "-tags=crashtest")
})

type torture struct {
	*world
	victim string
	args   []string
	pace   int // stretches the time until a kill, for a run that takes longer to get going
	random *rand.Rand
	dealt  map[string]int

	recorded []view.Launch
	cost     float64
	orphans  map[int]string // of a furrow that was killed along with its shim
}

// strike starts furrow and, if it is to, kills something. It returns with no furrow running.
func (tt *torture) strike(lethal bool) (killed bool) {
	kind := []string{"between writes", "between writes", "between writes", "furrow", "shim", "both"}[tt.random.IntN(6)]
	run := &process{w: tt.world, cmd: tt.command(tt.victim, tt.args...)}
	run.cmd.Env = append(slices.Clone(tt.env), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	strikeAt := time.After(time.Duration(tt.random.IntN(400*tt.pace)) * time.Millisecond)
	if kind == "between writes" || !lethal {
		strikeAt = nil
	}
	if kind == "between writes" && lethal {
		run.cmd.Env = append(run.cmd.Env, fmt.Sprint("FURROW_CRASH_AT=", 1+tt.random.IntN(40*tt.pace)))
	}
	run.launch()
	for poll := time.Tick(50 * time.Millisecond); ; {
		select {
		case <-poll:
			for _, ask := range tt.status().Asks {
				tt.start("approve", ask.ID).wait() // it fails if furrow dies first, and is tried again
			}
		case <-strikeAt:
			strikeAt = nil
			if killed = tt.hit(run, kind); kind == "shim" && !killed {
				strikeAt = time.After(5 * time.Millisecond)
			} else if kind == "shim" {
				tt.start("stop", "--now").wait()
			}
		case <-run.done:
			code := run.cmd.ProcessState.ExitCode()
			if stoppedEarly := code == 3 && kind == "shim" && len(tt.recorded) == 0; code > 0 && !stoppedEarly { // before any gate had run
				tt.t.Fatalf("furrow exited %d:\n%s", code, run.output())
			}
			if killed = killed || code < 0; killed {
				tt.dealt[kind]++
			}
			tt.checkProcesses(kind, strings.Contains(run.output(), "run resumed"))
			return killed
		}
	}
}

func (tt *torture) hit(run *process, kind string) (hit bool) {
	if kind == "both" {
		run.signal(syscall.SIGSTOP) // or it would clean up after the shim
	}
	for pid, line := range tt.descendants() {
		if kind != "furrow" && strings.Contains(line, " __shim ") {
			hit = syscall.Kill(pid, syscall.SIGKILL) == nil || hit
		}
	}
	if kind != "shim" {
		run.signal(os.Kill)
	}
	return hit
}

func (tt *torture) checkProcesses(kind string, started bool) {
	left := tt.descendants()
	for pid, line := range tt.orphans {
		if started && left[pid] == line {
			tt.t.Fatalf("a new start left %d alive: %s", pid, line)
		}
	}
	if started {
		tt.orphans = nil
	}
	if kind == "both" || len(tt.orphans) > 0 {
		tt.orphans = left
		return
	}
	tt.noneLeft()
}

// checkRecord: no step is lost or counted twice, no cost is forgotten, no action runs twice.
func (tt *torture) checkRecord() {
	status := tt.status()
	if status.State == "" {
		return // it was killed before it knew of the task
	}
	steps := slices.DeleteFunc(tt.launches(), func(l view.Launch) bool { return l.Verdict == "" })
	for i, step := range steps {
		if step.Step != i+1 || i < len(tt.recorded) && (step.Verdict != tt.recorded[i].Verdict || step.Snapshot != tt.recorded[i].Snapshot) {
			tt.t.Fatalf("step %d is now %+v", i+1, step)
		}
	}
	if len(steps) < len(tt.recorded) || status.Steps != len(steps) || status.Cost < max(tt.cost, 0.25*float64(len(steps))) {
		tt.t.Fatalf("%d steps and $%v have become %d and %+v", len(tt.recorded), tt.cost, len(steps), status)
	}
	tt.recorded, tt.cost = steps, status.Cost
	if actions := strings.Fields(tt.read("$OUT/actions")); len(slices.Compact(slices.Clone(actions))) != len(actions) {
		tt.t.Fatalf("an action ran twice: %v", actions)
	}
	if status.Best != nil {
		tt.furrow(0, "restore", "best", "--to", filepath.Join(tt.out, "best"))
		tt.checkFiles("$OUT/best", status.Best.Step)
		tt.must(os.RemoveAll(tt.path("$OUT/best")))
	}
}

// checkFiles: a directory has the file of every kept step up to one, and nothing of any other.
func (tt *torture) checkFiles(dir string, through int) {
	for step := 1; step <= tortureSteps; step++ {
		if name := fmt.Sprintf("%s/f%d.py", dir, step); tt.exists(name) != (step <= through && step%4 != 2) || tt.exists(dir+"/bad") {
			tt.t.Fatalf("after step %d, %s is wrong: %s\n%s", through, name, tt.sh("ls "+tt.path(dir)), tt.furrow(0, "log"))
		}
	}
}

// checkResult: the run came to the same end as one that nobody had touched.
func (tt *torture) checkResult() {
	if got, want := story(tt.recorded), strings.TrimSpace(strings.Repeat("kept rejected kept kept ", tortureSteps/4)); got != want {
		tt.t.Fatalf("the steps were %q:\n%s", got, tt.furrow(0, "log"))
	}
	tt.checkFiles("generation_best", tortureSteps)
	if git := tt.sh("cd generation_best; git status --porcelain; git rev-list --count --grep=^Furrow-Step HEAD"); git != fmt.Sprint(tortureSteps*3/4) {
		tt.t.Fatalf("the repository is not in order:\n%s\n%s", git, tt.furrow(0, "log"))
	}
	tt.noneLeft()
}

package e2e

import (
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/view"
)

var workerFaults = flag.Int("worker-faults", 6, "how many faults TestWorkersTorture deals out")

// A clusterTorture is a pilot with three workers, and three generations at work on them.
type clusterTorture struct {
	*cluster
	record torture // what has been seen of the run
	random *rand.Rand
	run    *process
	kills  int // of workers: each can take with it what two launches had not yet reported
}

const tortureGrace = 2 * time.Second

// TestWorkersTorture deals out faults at random moments, and checks the record after each.
func TestWorkersTorture(t *testing.T) {
	t.Parallel()
	const faultsEach = 25 // run, whose checks read the whole log
	random, dealt := rand.New(rand.NewPCG(*tortureSeed, 19)), map[string]int{}
	for total := 0; total < *workerFaults; {
		ct := newClusterTorture(t, random)
		for range min(faultsEach, *workerFaults-total) {
			fault := faultsOfMachines[random.IntN(len(faultsOfMachines))]
			if total < len(faultsOfMachines) { // so that a short torture has one of each
				fault = faultsOfMachines[total]
			}
			fault.deal(ct, ct.workers[random.IntN(len(ct.workers))])
			dealt[fault.name]++
			total++
			ct.progresses()
			ct.check()
		}
		ct.finish()
	}
	t.Logf("seed %d: %v", *tortureSeed, dealt)
}

func newClusterTorture(t *testing.T, random *rand.Rand) *clusterTorture {
	ct := &clusterTorture{cluster: newCluster(t), random: random}
	ct.record.world = ct.world
	for _, name := range []string{"a", "b", "c"} {
		ct.add(name, 2, tortureGrace.String())
	}
	// The agent can be launched for one step any number of times. It waits, so that faults meet launches.
	ct.pricedTask(`echo >>$OUT/begun
echo "step$FURROW_STEP()" >f$FURROW_STEP.py; echo "$FURROW_STEP" >NOTES.md
[ $((FURROW_STEP % 4)) = 2 ] && { touch bad; rm -f f1.py; git add -A; git commit -qm mine; }
[ $((FURROW_STEP % 13)) = 0 ] && touch .furrow/stop
sleep 0.$((FURROW_STEP % 7 + 2)); echo >>$OUT/finished`,
		"[[gate]]\nrun = 'test ! -e bad && test -e ready'\n[loop]\nrepairs = 0\nsetup = 'touch ready'\n[generations]\nfrom = 'best'\n[collapse]\nenabled = false")
	ct.write(".gitignore", "ready\n")
	ct.repo()
	ct.startRun()
	ct.progresses()
	return ct
}

func (ct *clusterTorture) startRun() {
	ct.run = ct.start("run", "--on", "any", "--parallel", "3", "--max-cost", "0")
}

// aWhile passes a time that is as likely to be within the grace as beyond it. It is the fault's length, not a wait.
func (ct *clusterTorture) aWhile() {
	time.Sleep(time.Duration(ct.random.Int64N(int64(2 * tortureGrace))))
}

var faultsOfMachines = []struct {
	name string
	deal func(*clusterTorture, *machine)
}{
	{"a worker is killed", func(ct *clusterTorture, m *machine) { m.process.kill(); ct.kills++; ct.aWhile(); m.join() }},
	{"a worker is frozen", func(ct *clusterTorture, m *machine) {
		m.process.signal(syscall.SIGSTOP)
		ct.aWhile()
		m.process.signal(syscall.SIGCONT)
	}},
	{"a link is cut", func(ct *clusterTorture, m *machine) { m.link.cut(true); ct.aWhile(); m.link.cut(false) }},
	{"the run is killed", func(ct *clusterTorture, _ *machine) { ct.run.kill(); ct.aWhile(); ct.startRun() }},
	{"the hub is killed", func(ct *clusterTorture, _ *machine) { ct.hub.kill(); ct.aWhile(); ct.startHub() }},
	{"all are killed", func(ct *clusterTorture, _ *machine) {
		ct.run.kill()
		ct.hub.kill()
		for _, m := range ct.workers {
			m.process.kill()
			m.join()
			ct.kills++
		}
		ct.startHub()
		ct.startRun()
	}},
}

// progresses waits for another step.
func (ct *clusterTorture) progresses() {
	ct.t.Helper()
	steps := func() int {
		return strings.Count(ct.run.output(), " kept") + strings.Count(ct.run.output(), " rejected")
	}
	before := steps()
	ct.eventually("another step is made", func() bool {
		select {
		case <-ct.run.done:
			ct.t.Fatalf("the run has ended:\n%s", ct.run.output())
		default:
		}
		return steps() > before
	})
}

// check goes by the log alone, since the run goes on meanwhile.
func (ct *clusterTorture) check() {
	steps := map[int]view.Launch{}
	for _, l := range ct.launches() {
		if _, twice := steps[l.Step]; twice && l.Verdict != "" {
			ct.t.Fatalf("step %d is there twice", l.Step)
		}
		if l.Verdict != "" {
			steps[l.Step] = l
		}
	}
	for _, was := range ct.record.recorded {
		if now := steps[was.Step]; now.Verdict != was.Verdict || now.Snapshot != was.Snapshot || now.Generation != was.Generation {
			ct.t.Fatalf("%+v is now %+v", was, now)
		}
	}
	cost := ct.status().Cost
	if cost < ct.record.cost-1e-9 {
		ct.t.Fatalf("$%v has become $%v", ct.record.cost, cost)
	}
	ct.record.recorded, ct.record.cost = slices.Collect(maps.Values(steps)), cost
}

// finish stops the run once every worker is back, and checks the costs and the files.
func (ct *clusterTorture) finish() {
	ct.eventually("the workers are back", func() bool { return strings.Count(ct.furrow(0, "worker", "list"), "connected") == len(ct.workers) })
	ct.progresses()
	ct.furrow(0, "stop")
	if code := ct.run.wait(); code != 0 && code != 3 { // 3 if the best generation has had no worker to measure it
		ct.t.Fatalf("the run exited %d", code)
	}
	ct.record.checkSiblings()
	status := ct.status()
	begun, finished, counted := len(ct.read("$OUT/begun")), len(ct.read("$OUT/finished")), int(status.Tokens.Input/100)
	// A harness reports its tokens just before its script begins.
	if launches := len(ct.launches()); counted > launches || begun > launches || counted < finished-2*ct.kills {
		ct.t.Fatalf("of %d launches %d began and %d finished, and the tokens of %d are counted", launches, begun, finished, counted)
	}
	for _, g := range status.Generations {
		if ct.exists(g.Dir) && !ct.cutOff(g.Number) {
			ct.record.checkLineage(g.Dir, g.Number)
			ct.lacks(strings.TrimSuffix(ct.sh("git -C "+g.Dir+" status --porcelain"), "NOTES.md"), ".py", "bad")
		}
	}
	ct.t.Logf("%d steps in %d generations; of %d launches %d finished, and %d are counted", status.Steps, len(status.Generations), begun, finished, counted)
	for _, p := range []*process{ct.hub, ct.workers[0].process, ct.workers[1].process, ct.workers[2].process} {
		p.kill()
	}
}

// cutOff reports whether a generation's last launch was no step, so that its directory may hold that one's work.
func (ct *clusterTorture) cutOff(generation int) (cutOff bool) {
	for _, l := range ct.launches() {
		if l.Generation == generation {
			cutOff = l.Verdict == ""
		}
	}
	return cutOff
}

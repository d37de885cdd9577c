package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

var (
	tortureFaults = flag.Int("faults", 6, "how many faults TestTortureInPlace deals out")
	tortureUser   = flag.Uint("user", 0, "the user ID that TestTortureInPlace works as, if the test is root")
)

// The agent commits, makes a branch of its own, breaks the gate, and wipes what the person had not committed.
const (
	sharedSteps = 10
	mostLoggers = 3
	sharedAgent = `[ $((FURROW_STEP % 5)) = 3 ] && { git switch -q topic || git switch -qc topic; }
echo "step$FURROW_STEP()" >f$FURROW_STEP.py
[ $((FURROW_STEP % 3)) = 0 ] && { git add f$FURROW_STEP.py; git commit -qm agent f$FURROW_STEP.py >/dev/null; }
[ $((FURROW_STEP % 4)) = 1 ] && { git checkout -q -- draft; git clean -qf sketch; }
[ $((FURROW_STEP % 4)) = 2 ] && touch bad
sleep 0.1`
	sharedSettings = `[[gate]]
name = 'ok'
run = 'sleep 0.1; echo built >artifact; test ! -e bad && test ! -e $OUT/down'
[loop]
repairs = 0
[collapse]
enabled = false
`
)

// TestTortureInPlace has a person use the checkout that furrow loop works in, while the gate goes down,
// the disk fills and furrow is killed. It checks the invariants in docs/design.md after each run.
func TestTortureInPlace(t *testing.T) {
	t.Parallel()
	dealt := map[string]int{}
	for total, round := 0, uint64(0); total < *tortureFaults; round++ {
		t.Run(fmt.Sprint("round ", round), func(t *testing.T) {
			p := newPerson(t, round)
			p.resume()
			last := min(total+40, *tortureFaults) // on a slow machine, faults would keep the run from ever ending
			for ; p.running() && total < last; total++ {
				time.Sleep(time.Duration(p.random.IntN(500)) * time.Millisecond)
				dealt[p.strike()]++
			}
			p.finish()
			p.checkCommits()
			p.checkWritings()
			p.checkBranch()
		})
		if len(dealt) == 0 {
			total++ // -run has passed over this round
		}
	}
	t.Logf("seed %d: %v", *tortureSeed, dealt)
}

// A person shares a checkout with furrow, and remembers all that they have done there.
type person struct {
	*world
	random    *rand.Rand
	smallDisk bool

	diary    string // for a failure
	run      *process
	said     string            // by the runs that are over
	restores []string          // what their status has offered to restore
	commits  map[string]string // the branch of each
	stayed   bool              // they have had furrow go on from another branch

	mu      sync.Mutex
	written []string
	logging chan struct{} // closed to end the loggers
	loggers sync.WaitGroup
	logs    int
}

func newPerson(t *testing.T, round uint64) *person {
	p := &person{world: newWorld(t), random: rand.New(rand.NewPCG(*tortureSeed, round)), commits: map[string]string{}, logging: make(chan struct{})}
	p.smallDisk = p.onSmallDisk("24m")
	p.task(sharedAgent, sharedSettings+[]string{unsandboxed, ""}[round%2])
	p.write("README", "readme\n")
	p.write("draft", "draft\n")
	p.repo()
	p.sh("git switch -qc feature; echo feature >feature.txt; git add -A; git commit -qm feature; git switch -q main")
	if *tortureUser != 0 {
		p.sh(fmt.Sprintf(`find "$OUT/.." -exec /bin/chown -h %d:%[1]d {} +`, *tortureUser))
		p.user = &syscall.Credential{Uid: uint32(*tortureUser), Gid: uint32(*tortureUser)}
	}
	p.append("draft")
	p.append("sketch")
	t.Cleanup(func() {
		if p.stopLogging(); t.Failed() {
			t.Logf("the person:\n%s", p.diary)
		}
	})
	return p
}

// try runs a script that may fail, as git does when furrow holds its lock or the disk is full.
func (p *person) try(script string) (out string, ok bool) {
	output, err := p.command("/bin/sh", "-ec", script).Output()
	p.diary += fmt.Sprintf("%s  %s (%v)\n", time.Now().Format("15:04:05.000"), script, err)
	return strings.TrimSpace(string(output)), err == nil
}

func (p *person) newLine() string {
	return fmt.Sprintf("line-%016x", rand.Uint64())
}

func (p *person) remember(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.written = append(p.written, line)
}

func (p *person) append(name string) {
	line := p.newLine()
	if _, ok := p.try(fmt.Sprintf("echo %s >>%s", line, name)); ok {
		p.remember(line)
	}
}

func (p *person) commit() {
	name := fmt.Sprintf("committed-%d", p.random.IntN(1000))
	p.append(name)
	// The log, and not HEAD, says which commit was made: furrow may have moved on already.
	out, _ := p.try(fmt.Sprintf("git add %s; git commit -m mine %[1]s", name))
	if made := regexp.MustCompile(`^\[(\S+) (\w+)\]`).FindStringSubmatch(out); made != nil {
		p.commits[made[2]] = made[1]
	}
}

func (p *person) resume() {
	p.run = p.start("loop", "--max-steps", fmt.Sprint(sharedSteps))
	p.eventually("the run has its branch", func() bool {
		best := p.status().Best
		return !p.running() || best != nil && best.Branch != "" && p.sh("git branch --show-current") == best.Branch && strings.Contains(p.run.output(), "run ")
	})
}

func (p *person) running() bool {
	select {
	case <-p.run.done:
		return false
	default:
		return true
	}
}

// over notes what a run that is over has said.
func (p *person) over() {
	if code := p.run.cmd.ProcessState.ExitCode(); code > 0 && code != 3 {
		p.t.Fatalf("furrow exited %d", code)
	}
	p.said += p.run.output()
	for _, removal := range p.status().Removed {
		p.restores = append(p.restores, removal.Restore)
	}
}

func (p *person) dawdle() { time.Sleep(time.Duration(p.random.IntN(700)) * time.Millisecond) }

// strike deals one fault, and names it.
func (p *person) strike() string {
	kinds := []string{"edit", "edit", "new file", "commit here", "commit on main", "switch", "log", "gate down", "kill", "kill and commit on main", "disk full"}
	if !p.smallDisk {
		kinds = kinds[:len(kinds)-1]
	}
	if p.logs == mostLoggers {
		kinds = slices.DeleteFunc(kinds, func(kind string) bool { return kind == "log" })
	}
	kind := kinds[p.random.IntN(len(kinds))]
	switch kind {
	case "edit":
		p.append("README")
	case "new file":
		p.append(fmt.Sprintf("mine-%d.md", p.random.IntN(1000)))
	case "commit here":
		p.commit()
	case "commit on main":
		p.visit("main", p.commit)
	case "switch":
		p.visit("feature", func() {})
	case "log":
		p.startLogger()
	case "gate down":
		p.write("$OUT/down", "")
		p.dawdle()
		p.dawdle()
		p.must(os.Remove(p.path("$OUT/down")))
		p.start("retry").wait()
	case "disk full":
		p.try("cat /dev/zero >../filler")
		p.dawdle()
		p.sh("rm -f ../filler")
		p.start("retry").wait()
	default:
		p.run.kill()
		p.noneLeft()
		if p.over(); kind != "kill" {
			p.append("README")
			p.visit("main", p.commit)
		}
		p.resume()
	}
	return kind
}

// visit switches to another branch for a while. If git will not switch back, furrow is to go on there.
func (p *person) visit(branch string, do func()) {
	home := p.status().Best.Branch
	if _, ok := p.try("git switch -q " + branch); !ok {
		return
	}
	p.dawdle()
	do()
	p.dawdle()
	for range 3 {
		if _, ok := p.try("git switch -q " + home); ok {
			return
		}
		p.dawdle()
	}
	p.stayed = true
	p.start("retry").wait()
}

// startLogger appends to a log until the round is over, with the file either held open or opened for each line.
func (p *person) startLogger() {
	p.logs++
	name, held := p.path(fmt.Sprintf("server-%d.log", p.logs)), p.random.IntN(2) == 0
	if _, ok := p.try("touch " + name); !ok {
		return
	}
	p.loggers.Go(func() {
		var file *os.File
		defer func() { file.Close() }()
		for tick := time.Tick(40 * time.Millisecond); ; {
			if !held || file == nil {
				file.Close()
				file, _ = os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
			}
			line := p.newLine()
			if _, err := fmt.Fprintln(file, line); err == nil {
				p.remember(line)
			}
			select {
			case <-p.logging:
				return
			case <-tick:
			}
		}
	})
}

func (p *person) stopLogging() {
	select {
	case <-p.logging:
	default:
		close(p.logging)
	}
	p.loggers.Wait()
}

// finish lets the run end, and takes one more step in peace, since it may have ended with the person away.
func (p *person) finish() {
	for steps, deadline := -1, time.Now(); p.running(); time.Sleep(200 * time.Millisecond) {
		status := p.status()
		if status.Steps > steps {
			steps, deadline = status.Steps, time.Now().Add(patience)
		}
		if time.Now().After(deadline) {
			p.t.Fatalf("the run is stuck: %+v", status)
		}
		if status.State == "waiting" && (p.stayed || !strings.Contains(status.Detail, "HEAD was moved")) {
			p.start("retry").wait()
		}
	}
	p.over()
	p.run = p.start("loop", "--max-steps", "1")
	p.run.exits(0)
	p.over()
	p.stopLogging()
}

// checkCommits: no commit of the person's has left its branch.
func (p *person) checkCommits() {
	for commit, branch := range p.commits {
		if _, ok := p.try(fmt.Sprintf("git merge-base --is-ancestor %s %s", commit, branch)); !ok {
			p.t.Errorf("the commit %s has left %s:\n%s", commit, branch, p.sh("git reflog --date=iso "+branch))
		}
	}
}

// checkWritings: every line that the person wrote is in the files, on a branch, or where furrow has said that it is.
func (p *person) checkWritings() {
	lost := slices.Clone(p.written)
	lookIn := func(script string) {
		found := map[string]bool{}
		for _, line := range regexp.MustCompile(`line-[0-9a-f]{16}`).FindAllString(p.sh(script), -1) {
			found[line] = true
		}
		lost = slices.DeleteFunc(lost, func(line string) bool { return found[line] })
	}
	lookIn("cat ./*; git log -p --branches")
	for _, offer := range regexp.MustCompile(`furrow restore (\w+) --to`).FindAllStringSubmatch(p.said, -1) {
		p.restores = append(p.restores, offer[1])
	}
	slices.Sort(p.restores)
	for _, name := range slices.Compact(p.restores) {
		if name != "" && len(lost) > 0 {
			p.furrow(0, "restore", name, "--to", p.path("$OUT/named-"+name))
			lookIn("cat $OUT/named-" + name + "/*")
		}
	}
	if len(lost) > 0 {
		p.t.Errorf("%d lines are lost, or unnamed: %v", len(lost), event.Few(lost))
	}
	if draft := p.read("draft") + p.read("sketch"); !strings.Contains(draft, p.written[0]) || !strings.Contains(draft, p.written[1]) {
		p.t.Errorf("the uncommitted work from before the run is now %q", draft)
	}
}

// checkBranch: the branch is the last good state, less what the person has not committed, and holds no other work.
func (p *person) checkBranch() {
	branch := p.status().Best.Branch
	p.furrow(0, "restore", "best", "--to", p.path("$OUT/best"))
	p.sh("mkdir $OUT/branch; git --work-tree=$OUT/branch restore --source " + branch + " -- :/")
	theirs := regexp.MustCompile(`^(README|draft|sketch|mine-.*|committed-.*|server-.*|artifact|GOAL.md|furrow.toml)$`)
	best, _ := filepath.Glob(p.path("$OUT/best/*"))
	committed, _ := filepath.Glob(p.path("$OUT/branch/*"))
	for _, path := range slices.Concat(best, committed) {
		name := filepath.Base(path)
		inBest, onBranch := "$OUT/best/"+name, "$OUT/branch/"+name
		switch {
		case name == "bad" || name == "feature.txt" && !p.stayed:
			p.t.Errorf("there is %s, from:\n%s", path, p.sh("git log --date=iso --stat "+branch+" -- "+name))
		case theirs.MatchString(name):
		case p.exists(inBest) != p.exists(onBranch) || p.read(inBest) != p.read(onBranch):
			p.t.Errorf("%s differs between %s and the last good state:\n%s", name, branch, p.sh("git status --short; git log --oneline --all --graph --decorate"))
		}
	}
	kept := p.sh("git log --branches='furrow/*' --format= --name-only")
	for _, launch := range p.launches() {
		if name := fmt.Sprintf("f%d.py", launch.Step); launch.Verdict == event.Kept && slices.Contains(launch.Paths, name) && !slices.Contains(strings.Fields(kept), name) {
			p.t.Errorf("step %d was kept, and is on no branch", launch.Step)
		}
	}
	p.sh("git fsck --no-dangling")
}

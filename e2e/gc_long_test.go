//go:build long

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/logs"
	"github.com/furrow/furrow/internal/testkit/journaltest"
)

// restorable returns the files of each step that can be restored, and of the best and the start.
func (w *world) restorable() map[string]string {
	files, names := map[string]string{}, []string{"best", "0"}
	for _, launch := range w.launches() {
		names = append(names, fmt.Sprint(launch.Step))
	}
	for _, name := range names {
		restore := w.start("restore", name, "--to", w.path("$OUT/restored"))
		if restore.wait() == 0 {
			files[name] = w.sh(`cd "$OUT/restored"; ls -AR; find . -type f | sort | xargs cat; cd ..; rm -rf restored`)
		} else {
			w.has(restore.output(), "were pruned")
		}
	}
	return files
}

// Each world is made anew for each of gc's writes, and gc is killed there. It must leave all that a whole gc leaves.
func TestSoakGCKilledAtEachWrite(t *testing.T) {
	victim := buildVictim(t)
	unpack := func(w *world) {
		w.must(exec.Command("tar", "--no-same-owner", "-C", w.root, "-xzpf", filepath.Join("testdata", "state-format-1.tar.gz")).Run())
	}
	for name, c := range map[string]struct {
		build func(*world)
		goOn  [][]string
	}{
		"the first release's store": {unpack, [][]string{{"answer", "1", "yes"}, {"run"}}},
		"the same, once its run has ended": {func(w *world) {
			unpack(w)
			w.furrow(0, "answer", "1", "yes")
			w.furrow(0, "run")
		}, [][]string{{"run", "--max-steps", "1"}}},
		"four generations": {func(w *world) {
			w.task(`echo "$FURROW_STEP" >work.$FURROW_STEP; [ $((FURROW_STEP % 2)) = 1 ] || touch bad`,
				"[[gate]]\nrun = 'test ! -e bad'\n[loop]\nrepairs = 0\n[generations]\nfrom = 'last'\nsteps_each = 2")
			w.repo()
			w.furrow(0, "run", "--max-generations", "4")
			w.write("generation_2/mine", "mine\n")
		}, [][]string{{"run", "--max-steps", "1"}, {"finish"}}},
	} {
		t.Run(name, func(t *testing.T) {
			gc := []string{"gc", "--older-than", "0s", "--keep-generations", "1"}
			whole := newWorld(t)
			c.build(whole)
			before := whole.restorable()
			whole.has(whole.furrow(0, gc...), "Freed")
			stays, dirs := whole.restorable(), whole.sh("ls -d generation_*/*")
			for at, killed := 1, true; killed; at++ {
				w := newWorld(t)
				c.build(w)
				cmd := w.command(victim, gc...)
				cmd.Env = append(slices.Clone(w.env), fmt.Sprint("FURROW_CRASH_AT=", at))
				if killed = cmd.Run() != nil; !killed {
					t.Logf("killed at each of %d points; %d of %d states stay", at-1, len(stays), len(before))
				}
				w.fsck()
				left := w.restorable()
				for name := range stays {
					if left[name] != before[name] {
						t.Errorf("killed at %d: %s is %q, and was %q", at, name, left[name], before[name])
					}
				}
				w.sh("ls " + strings.ReplaceAll(dirs, "\n", " "))
				for _, args := range c.goOn[:at%2*len(c.goOn)] { // every other time a run comes before the next gc
					w.lacks(w.furrow(0, args...), "damaged")
				}
				w.furrow(0, gc...)
				w.has(w.furrow(0, gc...), "Nothing to free")
				if w.fsck(); at%2 == 0 && w.sh("ls -d generation_*/*") != dirs || w.exists(".furrow/discarded") {
					t.Errorf("killed at %d: the next gc leaves %s", at, w.sh("ls -AR"))
				}
			}
		})
	}
}

// Three generations work at once while [keep] prunes as often as it may, and the person runs gc beside it.
func TestSoakKeepUnderLoad(t *testing.T) {
	w := newWorld(t)
	w.task(`head -c 50000 /dev/urandom >data; echo "$FURROW_STEP" >>NOTES.md; echo out >out.log; [ $((FURROW_STEP % 3)) = 0 ] || touch bad`,
		"[[gate]]\nrun = 'date +%N >stamp; test ! -e bad'\n[generations]\nfrom = 'last'\nparallel = 3\nsteps_each = 12\n[keep]\nrolled_back = '1s'\ngenerations = 2")
	w.write(".gitignore", "*.log\n")
	w.repo()
	run := w.start("run", "--max-steps", "200")
	w.eventually("the run has begun", func() bool { return w.exists("generation_2") })
	most := 0
	for ; w.status().Steps < 180 && w.status().PID != 0; w.sh("sleep 0.3") {
		w.lacks(w.furrow(0, "gc", "--older-than", "0s"), "stays")
		most = max(most, len(strings.Fields(w.sh("ls -d generation_*"))))
	}
	w.lacks(run.exits(0), "damaged", "could not free", "pruned")
	w.fsck()
	w.furrow(0, "finish")
	if t.Logf("at most %d generations at once", most-1); most > 10 {
		t.Fail()
	}
}

// The target is 30 s. Each step has a snapshot of 100 files and two logs, and two in three are rolled back.
func BenchmarkGC10000(b *testing.B) {
	w := newWorld(b)
	task := journaltest.New(b, home.Home(w.state), w.dir, event.RunOpened{Title: "Go on for long"})
	for i := range 100 {
		task.Write(fmt.Sprint("file", i), strings.Repeat(fmt.Sprintln("line", i), 300))
	}
	good := task.Save()
	store, err := snapshot.Open(task.Snapshots(), os.Environ(), "")
	w.must(err)
	scanner := &snapshot.Scanner{Dir: w.dir}
	var events []event.Body
	for n := range 10_000 {
		task.Write(fmt.Sprint("file", n%100), strings.Repeat(fmt.Sprintln("step", n), 300))
		scan, err := scanner.Scan(snapshot.Rules{})
		w.must(err)
		id, err := store.Save(scan.Tree, w.dir, good, "a step")
		w.must(err)
		verdict := []event.Verdict{event.Kept, event.Discarded, event.Rejected}[n%3]
		if verdict == event.Kept {
			good = id
		}
		events = append(events, task.Step(event.LaunchEnded{Summary: strings.Repeat("What the agent says that it did. ", 8)}, event.Decided{Verdict: verdict, Snapshot: id})...)
		for _, part := range []logs.Part{logs.Prompt, logs.Transcript} {
			log := logs.Dir(task.Logs()).Create(n+1, part)
			fmt.Fprintln(log, "step", n)
			log.Close()
		}
	}
	task.Append(append(events, event.RunClosed{Reason: event.Budget})...)
	task.Close()
	w.write("furrow.toml", "[keep]\nrolled_back = '1ms'\n")
	w.must(disk.Copy(w.state, w.path("$OUT/state")))
	for name, args := range map[string][]string{"rolled back": {"gc"}, "every step": {"gc", "--older-than", "0s"}} {
		b.Run(name, func(b *testing.B) {
			for w.t = b; b.Loop(); {
				b.StopTimer()
				w.must(disk.RemoveAll(w.state))
				w.must(disk.Copy(w.path("$OUT/state"), w.state))
				b.StartTimer()
				out := w.furrow(0, args...)
				w.has(out, "Freed")
				b.Log(out)
			}
			w.fsck()
		})
	}
	w.t = b
}

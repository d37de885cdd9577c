package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/furrow/furrow/internal/record/state"
)

// stoppedRun leaves a run in a repository that has two kept steps, and one more to go.
func stoppedRun(t *testing.T, command string) *world {
	t.Helper()
	t.Parallel()
	w := newWorld(t)
	w.task(`touch f$FURROW_STEP; [ $FURROW_STEP = 2 ] && hold second; true`, "")
	w.repo()
	run := w.start(command, "--max-steps", "3")
	w.held("second")
	w.furrow(0, "stop")
	w.release("second")
	run.exits(0)
	return w
}

func (w *world) journal() string {
	paths, _ := filepath.Glob(filepath.Join(w.state, "tasks", "*", "journal.db"))
	return paths[0]
}

func TestDamagedJournal(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func([]byte) []byte{
		"truncated": func(data []byte) []byte { return data[:10_000] },
		"emptied":   func([]byte) []byte { return nil },
		"garbled":   func(data []byte) []byte { return append(data[:8192], bytes.Repeat([]byte{0xa5}, len(data)-8192)...) },
	} {
		t.Run(name, func(t *testing.T) {
			w := stoppedRun(t, "loop")
			path := w.journal()
			damaged := string(damage([]byte(w.read(path))))
			w.write(path, damaged)
			for _, command := range []string{"status", "log"} {
				w.has(w.furrow(1, command), "is damaged", "salvages it")
			}
			w.has(w.furrow(0, "doctor"), "the journal is damaged; a run will")
			if w.read(path) != damaged {
				t.Fatal("the damaged journal was written to")
			}
			w.has(w.furrow(0, "loop", "--max-steps", "3"), "the journal was damaged")
			w.has(w.sh("git ls-files"), "f1", "f2", "f3")
			if kept, _ := filepath.Glob(path + ".damaged-*"); len(kept) != 1 || w.read(kept[0]) != damaged {
				t.Errorf("the original is not kept whole in %v", kept)
			}
		})
	}
}

// garble spoils every copy of the first event that holds some text.
func (w *world) garble(part string) {
	w.write(w.journal(), strings.ReplaceAll(w.read(w.journal()), part, strings.ToUpper(part)))
}

func TestSalvagedJournalKeepsItsBest(t *testing.T) {
	t.Parallel()
	for name, event := range map[string]string{"early": `"launch":2,"step"`, "in the best": `"launch":4,"step"`, "late": `"launch":6,"step"`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.write("value", "0\n")
			w.task(`[ $FURROW_GENERATION = 2 ] && echo 9$FURROW_STEP >value || echo $FURROW_STEP >value; [ -e $OUT/poor ] && echo 1 >value; true`,
				"[score]\nrun = 'cat value'\nbetter = 'higher'\n[generations]\nsteps_each = 2")
			w.repo()
			w.furrow(0, "run", "--max-steps", "6")
			w.garble(event)
			w.write("$OUT/poor", "")
			w.has(w.furrow(0, "run", "--max-steps", "1"), "salvaged up to its event", "step 7 starts")
			if best := w.status().Best; best.Generation != 2 || *best.Score != 94 || w.read("generation_best/value") != "94\n" {
				t.Errorf("the best is %+v", best)
			}
		})
	}
}

func TestDamagedSnapshots(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]string{
		"deleted":       `rm -rf $store`,
		"without packs": `rm -f $store/objects/pack/*`,
		"garbled":       `for pack in $store/objects/pack/*.pack; do chmod u+w $pack; dd if=/dev/zero of=$pack bs=1 seek=14 count=12 conv=notrunc 2>/dev/null; done`,
	} {
		for _, command := range []string{"loop", "run"} {
			t.Run(name+" under "+command, func(t *testing.T) {
				w := stoppedRun(t, command)
				w.sh("store=" + filepath.Dir(w.journal()) + "/snapshots.git; " + damage)
				w.has(w.furrow(1, "restore", "1", "--to", w.path("$OUT/lost")), "cannot be read", "git log")
				w.has(w.furrow(0, command), "the snapshots were damaged or gone", "step 3 kept")
				w.furrow(0, "restore", "best", "--to", w.path("$OUT/best"))
				w.has(w.sh("ls $OUT/best"), "f1", "f2", "f3")
				w.has(w.sh("git -C "+w.status().Best.Dir+" ls-files; ls "+filepath.Dir(w.journal())), "f1", "f3", "snapshots.git.damaged-")
			})
		}
	}
}

func TestSuspendedRunStillHasAStatus(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`touch f$FURROW_STEP; [ $FURROW_STEP = 2 ] && hold second; true`, "")
	run := w.start("loop", "--max-steps", "2")
	w.held("second")
	run.signal(syscall.SIGSTOP)
	if status := w.reaches(state.Waiting); status.Kept != 1 || !strings.Contains(status.Detail, "kill -CONT") {
		t.Errorf("got %+v", status)
	}
	w.has(w.furrow(0, "log"), "step 1 kept")
	w.has(w.furrow(2, "tell", "hello"), "the run is suspended")
	run.signal(syscall.SIGCONT)
	w.release("second")
	run.exits(0)
}

func TestRunOutlivesItsBinary(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`hold $FURROW_STEP; git status && $FURROW_BIN --version && touch worked$FURROW_STEP; true`, "")
	w.repo()
	w.sh("cp " + furrowBin + " $OUT/furrow")
	run := &process{w: w, cmd: w.command(w.path("$OUT/furrow"), "loop", "--max-steps", "2")}
	run.launch()
	w.held("1")
	w.sh("rm $OUT/furrow")
	w.release("1")
	w.release("2")
	run.exits(0)
	w.has(w.sh("git ls-files"), "worked1", "worked2")
}

func TestDeletedState(t *testing.T) {
	w := stoppedRun(t, "run")
	w.must(os.RemoveAll(w.state))
	w.has(w.furrow(2, "status"), "has no record of it")
	w.has(w.furrow(0, "run", "--max-steps", "1"), "leaves them as they are", "generation 2 starts")
	w.has(w.sh("ls generation_1"), "f1", "f2")
}

func TestDeletedWorkspace(t *testing.T) {
	w := stoppedRun(t, "run")
	w.must(os.RemoveAll(w.path("generation_1")))
	w.has(w.furrow(0, "run"), "built again from its snapshot")
	w.has(w.sh("ls generation_1"), "f1", "f2", "f3")
	w.furrow(0, "restore", "best", "--branch", "result")
	w.has(w.sh("git rev-list --count main..result"), "3")
}

func TestTaskDeletedInMidStep(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`touch f$FURROW_STEP; [ $FURROW_STEP = 2 ] && hold second; true`, "")
	run := w.start("loop")
	w.held("second")
	w.must(os.RemoveAll(w.dir))
	w.release("second")
	w.has(run.exits(1), "is gone", "restore best --to DIR")
	w.furrow(0, "-C", w.dir, "restore", "best", "--to", "rescued")
	w.has(w.sh("ls rescued"), "f1")
}

func TestDeletedRepository(t *testing.T) {
	w := stoppedRun(t, "loop")
	w.must(os.RemoveAll(w.path(".git")))
	w.has(w.furrow(0, "loop"), "git repository in "+w.dir+" is gone")
	w.verdicts("kept kept kept")
}

func TestNewerFormat(t *testing.T) {
	w := stoppedRun(t, "loop")
	before := w.read(w.journal())
	w.write("$ROOT/state/format", "99\n")
	for _, command := range []string{"status", "loop"} {
		w.has(w.furrow(2, command), "format 99", "upgrade furrow")
	}
	if w.read(w.journal()) != before {
		t.Error("the journal was written to")
	}
}

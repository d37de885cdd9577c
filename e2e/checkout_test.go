package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/state"
)

// These are about sharing a checkout with furrow loop while it runs.

// holdingGate waits for the test the first time that it sees step 1's work. It always writes a file of its own.
const holdingGate = `[[gate]]
run = 'echo built >artifact; if [ -e f1 ] && [ ! -e $OUT/gate ]; then touch $OUT/gate; until [ -e $OUT/gate.go ]; do sleep 0.02; done; fi; test ! -e bad'
[loop]
repairs = 0
`

func TestEditsDuringAGateAreKept(t *testing.T) {
	t.Parallel()
	for verdict, extra := range map[string]string{"kept": "", "rejected": "touch bad"} {
		t.Run(verdict, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.task("touch f1; sed -i s/top/agent/ lib; "+extra, holdingGate)
			w.write("lib", "top\n1\n2\n3\n")
			w.repo()
			run := w.start("loop", "--max-steps", "1")
			w.held("gate")
			w.sh("echo design >DESIGN.md; echo mine >>lib")
			w.release("gate")
			w.has(run.exits(0), "your changes to DESIGN.md, lib are back")
			w.verdicts(verdict)
			if got := w.sh("git status --porcelain; git diff -U0 | tail -1"); got != "M lib\n?? DESIGN.md\n+mine" {
				t.Errorf("uncommitted: %q", got)
			}
			w.lacks(w.furrow(0, "status"), "DESIGN.md")
		})
	}
}

func TestAnEditThatCannotBeKeptIsNamedOnTheCard(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("touch f1 bad; echo agent >lib", holdingGate)
	w.write("lib", "start\n")
	run := w.start("loop", "--max-steps", "1")
	w.held("gate")
	w.write("lib", "the agent's, corrected\n")
	w.release("gate")
	run.exits(0)
	w.has(w.furrow(0, "status"), "lib (changed while the checks ran); to get that back: furrow restore ")
	for _, removal := range w.status().Removed {
		if strings.Contains(removal.Why, "checks") && removal.Paths[len(removal.Paths)-1] == "lib" {
			w.furrow(0, "restore", removal.Restore, "--to", w.path("$OUT/back"))
		}
	}
	w.has(w.read("$OUT/back/lib"), "corrected")
}

func TestASwitchInMidStepStopsTheAgentUntilThePersonIsBack(t *testing.T) {
	eachSandbox(t, func(w *world, sandbox string) {
		w.task(`touch f$FURROW_STEP; [ $FURROW_STEP = 2 ] && [ ! -e $OUT/second ] && hold second; true`, sandbox)
		w.repo()
		w.sh("git switch -qc feature; touch feature; git add -A; git commit -qm feature; git switch -q main")
		run := w.start("loop", "work", "--max-steps", "2")
		w.held("second")
		w.sh("git switch -q feature")
		w.has(w.reaches(state.Waiting).Detail, "HEAD was moved to feature", "git switch furrow/work")
		w.noneLeft()
		w.sh("git commit -q --allow-empty -m mine; echo idea >idea; git switch -q furrow/work")
		run.exits(0)
		if got := w.sh("git diff --name-only main; git status --porcelain; git log -1 --format=%s feature"); got != "f1\nf2\n?? idea\nmine" {
			w.t.Errorf("got %q", got)
		}
	})
}

func TestASwitchDuringAGateChangesNoFileOfThatBranch(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("touch f$FURROW_STEP", holdingGate)
	w.repo()
	w.sh("git switch -qc feature; touch feature; git add -A; git commit -qm feature; git switch -q main")
	run := w.start("loop", "work", "--max-steps", "1")
	w.held("gate")
	w.sh("git switch -q feature")
	w.release("gate")
	w.reaches(state.Waiting)
	w.sh("test $(git branch --show-current) = feature; test -e feature")
	w.furrow(0, "retry")
	run.exits(0)
	if got := w.sh("git branch --show-current; git diff --name-only feature HEAD --; git diff --name-only main furrow/work"); got != "furrow/work-2\nf1" {
		t.Errorf("got %q", got)
	}
}

func TestWorkAfterACrashIsThePersons(t *testing.T) {
	t.Parallel()
	needsSandbox(t)
	w := newWorld(t)
	w.task(`touch f$FURROW_STEP; [ $FURROW_STEP = 1 ] || { touch bad; hold second; }`, "[[gate]]\nrun = 'test ! -e bad'\n[loop]\nrepairs = 0")
	w.repo()
	run := w.start("loop", "work", "--max-steps", "2")
	w.held("second")
	beat := strings.TrimSuffix(w.journal(), "journal.db") + "beat"
	w.eventually("the launch has a beat", func() bool { return w.exists(beat) })
	run.kill()
	w.noneLeft()
	for _, path := range []string{beat, w.path("bad"), w.path("f2")} { // the person comes an hour later
		w.must(os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	}
	w.sh("git switch -q main; touch mine; git add mine; git commit -qm mine; touch wip")
	w.release("second")
	w.furrow(0, "loop")
	w.verdicts("kept killed rejected")
	if got := w.sh("git log --format=%s main; git status --porcelain; git diff --name-only main HEAD; git log -1 --format=%s furrow/work"); got != "mine\nstart\n?? wip\nUpdate f1" {
		t.Errorf("got %q", got)
	}
}

func TestThePersonsGitKeepsItsLock(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("touch f1; hold step", "")
	w.write("lib", "start\n")
	w.write("$ROOT/editor", "#!/bin/sh\n: >$OUT/editor; until [ -e $OUT/editor.go ]; do sleep 0.02; done; echo mine >$1")
	w.repo()
	run := w.start("loop", "--max-steps", "1")
	w.held("step")
	commit := &process{w: w, cmd: w.command("/bin/sh", "-c", "echo mine >>lib; GIT_EDITOR=$OUT/../editor exec git commit -qa")}
	commit.launch()
	w.held("editor")
	w.release("step")
	w.has(w.reaches(state.Waiting).Detail, "a git command of yours")
	w.release("editor")
	commit.exits(0)
	run.exits(0)
	if got := w.sh("git log --format=%s; git status --porcelain"); got != "Update f1, lib\nmine\nstart" {
		t.Errorf("got %q", got)
	}
}

func TestOneLoopToATree(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("hold step", "")
	w.sh("mkdir a b untracked; touch b/f; cp GOAL.md furrow.toml a")
	w.repo()
	w.sh("git worktree add -q $OUT/other")
	first := w.start("-C", "a", "loop", "--max-steps", "1")
	w.held("step")
	second := []string{"loop", "goal", "--harness", "exit 0", "--max-steps", "1"}
	for _, dir := range []string{".", "b", "untracked"} {
		w.has(w.furrow(4, append([]string{"-C", dir}, second...)...), w.path("a"))
	}
	w.furrow(4, append(second, "--dry-run")...)
	w.furrow(0, append([]string{"-C", w.path("$OUT/other")}, second...)...)
	w.env = append(w.env, "FURROW_HOME="+w.path("$ROOT/another"))
	w.has(w.furrow(4, second...), w.path("a"))
	first.kill()
	w.furrow(0, second...)
}

func TestAServersLogIsLeftAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("touch f$FURROW_STEP; [ $FURROW_STEP = 1 ] && hold step; [ $FURROW_STEP = 2 ] && touch bad; true", "[[gate]]\nrun = 'test ! -e bad'\n[loop]\nrepairs = 0")
	w.repo()
	run := w.start("loop", "--max-steps", "2")
	w.held("step")
	server := &process{w: w, cmd: w.command("/bin/sh", "-c", `exec >requests; while sleep 0.02; do n=$((n+1)); echo $n; echo $n >>app.log; done`)}
	server.launch()
	w.eventually("the server runs", func() bool { return w.exists("app.log") })
	w.release("step")
	run.exits(0)
	server.kill()
	w.verdicts("kept rejected")
	w.sh(`for f in requests app.log; do seq $(wc -l <$f) | cmp - $f; done`)
	w.lacks(w.sh("git ls-files"), "requests", "app.log")
}

func TestAnotherUsersFileDoesNotStopARollback(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("it takes root to be two users")
	}
	w := newWorld(t)
	w.task("touch f$FURROW_STEP; [ $FURROW_STEP = 1 ] && touch bad && hold step; true", "[[gate]]\nrun = 'test ! -e bad'\n[loop]\nrepairs = 0")
	w.write("secret", "")
	w.repo()
	w.sh(`find "$OUT/.." -exec /bin/chown -h 65534:65534 {} +`)
	w.user = &syscall.Credential{Uid: 65534, Gid: 65534}
	run := w.start("loop", "--max-steps", "2")
	w.held("step")
	w.write("reports/junit.xml", "root's")
	w.must(os.Chown(w.path("secret"), 0, 0))
	w.must(os.Chmod(w.path("secret"), 0o600))
	w.release("step")
	run.exits(0)
	w.verdicts("rejected kept")
	w.has(w.furrow(0, "status"), "leaving reports/junit.xml alone", "leaving secret alone")
	if got := w.sh("git diff --name-only main HEAD"); got != "f2" {
		t.Errorf("the branch has %q", got)
	}
}

func TestWhatGitCannotReadIsOnTheCard(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("it takes root to be two users")
	}
	w := newWorld(t)
	w.task("mkdir closed; touch closed/f; chmod 0 closed", "")
	w.repo()
	w.sh(`find "$OUT/.." -exec /bin/chown -h 65534:65534 {} +; touch secret; chmod 600 secret`)
	w.user = &syscall.Credential{Uid: 65534, Gid: 65534}
	w.furrow(0, "loop", "--max-steps", "1")
	w.has(w.furrow(0, "status"), "leaving secret alone", "the branch lacks kept work")
}

func TestAFileDeletedFromAsideIsNotOffered(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	if !w.onSmallDisk("12m") {
		t.Skip("cannot mount a small tmpfs")
	}
	w.task("case $FURROW_STEP in 1) head -c 6000000 /dev/zero >big ;; 2) seq 9 >f; cat /dev/zero >../filler ;; esac; true", "[limits]\nmax_file_size = '1MB'")
	w.furrow(0, "loop", "--max-steps", "2")
	w.has(w.furrow(0, "status"), "big (over max_file_size, and deleted when the disk was full); furrow has no copy")
}

func TestARunawayFileGivesUpItsRoom(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	if !w.onSmallDisk("12m") {
		t.Skip("cannot mount a small tmpfs")
	}
	w.task("touch f$FURROW_STEP; [ $FURROW_STEP = 1 ] && cat /dev/zero >runaway; true", "[limits]\nmax_file_size = '1MB'")
	w.repo()
	w.has(w.furrow(0, "loop", "--max-steps", "2"), "deleted what was over max_file_size", "step 2 kept")
}

func TestASnapshotThatDoesNotFitWaits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	if !w.onSmallDisk("12m") {
		t.Skip("cannot mount a small tmpfs")
	}
	w.task("for i in 1 2; do head -c 2000000 /dev/urandom >data$i; done", "")
	w.sh("head -c 5000000 /dev/zero >../filler")
	run := w.start("loop", "--max-steps", "1")
	w.has(w.reaches(state.Waiting).Reason, "disk")
	w.sh("rm ../filler")
	w.furrow(0, "retry")
	run.exits(0)
	w.verdicts("kept")
}

package e2e

import (
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/record/state"
)

// These are about the ways in which git, the agent's or the person's, could lose the person's work.

const noBad = "[[gate]]\nrun = 'test ! -e bad'\n[loop]\nrepairs = 0"

// prints checks a script's output.
func (w *world) prints(script, want string) {
	w.t.Helper()
	if got := w.sh(script); got != want {
		w.t.Errorf("%s printed %q, want %q", script, got, want)
	}
}

func TestPersonsStagedWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("git checkout -- wiped both; sed -i s/top/agent/ both hidden", "")
	w.sh(`for f in wiped both hidden; do printf 'top\n1\n2\n3\n' >$f; done`)
	w.repo()
	w.sh("for f in wiped both hidden; do echo staged >>$f; git add $f; echo unstaged >>$f; done; git show HEAD:hidden >hidden")
	w.has(w.furrow(0, "loop", "--max-steps", "1"), "hidden (staged work that step 1 overwrote)")
	w.prints("git status --porcelain; tail -1 wiped; sed -n '1p;$p' both", "MM wiped\nunstaged\nagent\nunstaged")
	w.furrow(0, "restore", w.status().Removed[0].Restore, "--to", w.path("$OUT/back"))
	w.prints("tail -1 $OUT/back/hidden", "staged")
}

func TestPersonsWorkInNestedRepositories(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`git submodule foreach -q 'git reset -q --hard; git clean -fdq'; git clean -ffdq clone; git -C wiped checkout -- .
sed -i s/mine/improved/ built/f; git -C built commit -qam agent`, "")
	w.repo()
	w.sh(`for r in $OUT/origin clone wiped built; do git init -q $r; echo start >$r/f; git -C $r add f; git -C $r commit -qm start; done
git -c protocol.file.allow=always submodule add -q $OUT/origin sub; git commit -qm sub
for r in sub clone wiped built; do echo mine >>$r/f; done; touch sub/new`)
	w.furrow(0, "loop", "--max-steps", "1")
	w.prints("tail -qn1 sub/f clone/f wiped/f built/f; ls sub/new; git -C clone log --format=%s", "mine\nmine\nmine\nimproved\nsub/new\nstart")
}

func TestSparseCheckoutDeletesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("case $FURROW_STEP in 1) git sparse-checkout set y; echo fix >>y/f ;; 2) rm x/old ;; esac", "")
	w.sh("mkdir x y; echo 1 | tee x/f x/old y/f")
	w.repo()
	w.sh("git sparse-checkout set x")
	w.has(w.furrow(0, "loop", "--max-steps", "2"), "changed the sparse checkout")
	w.prints("git diff --name-status main HEAD", "D\tx/old\nM\ty/f")
}

// diverged makes a repository whose branch up clashes with main.
func (w *world) diverged() {
	w.repo()
	w.sh("git switch -qc up; echo up >lib; git add lib; git commit -qm up; git switch -q main; echo main >lib; git add lib; git commit -qm main")
}

func TestPersonsConflictIsWaitedFor(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"merge", "cherry-pick"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.task("touch bad; hold step", noBad)
			w.diverged()
			run := w.start("loop", "--max-steps", "1")
			w.held("step")
			w.sh("! git " + command + " up")
			w.release("step")
			w.has(w.reaches(state.Waiting).Detail, "finish or abort your merge")
			w.sh("echo both >lib; git add lib; git commit -qm resolved")
			run.exits(0)
			w.prints("git log -1 --format=%s; git show HEAD:lib; git status --porcelain", "resolved\nboth")
		})
	}
}

func TestAgentsConflictIsNotThePersons(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("case $FURROW_STEP in 1) git merge up ;; 2) git cherry-pick up ;; esac; echo $FURROW_STEP >lib", "")
	w.diverged()
	w.sh("git merge up || git merge --abort")
	w.furrow(0, "loop", "--max-steps", "2")
	w.verdicts("kept kept")
}

func TestPersonsCommitInARolledBackStep(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("touch bad; [ -e $OUT/merge ] || { hold merge; exit; }; hold commit", noBad)
	w.repo()
	w.sh("git switch -qc up; touch fix; git add fix; git commit -qm up; git switch -q main")
	run := w.start("loop", "--max-steps", "1")
	w.held("merge")
	w.sh("git merge -q --no-ff --no-edit up")
	w.release("merge")
	w.held("commit")
	mine := w.sh("touch mine; git add mine; git commit -qm mine; git rev-parse --short=12 HEAD")
	w.release("commit")
	run.exits(0)
	w.has(w.furrow(0, "status"), "your commit "+mine, "git revert "+w.sh("git rev-parse --short=12 HEAD"))
	w.prints("git log -1 --format=%s; git diff --name-only main HEAD", "Revert "+mine+", which was rolled back with a step\nfix")
}

func TestWorkThatThePersonStashesIsStillChecked(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("[ -e $OUT/step ] || { touch bad; echo half >>lib; hold step; }", noBad)
	w.write("lib", "start\n")
	w.repo()
	run := w.start("loop", "work", "--max-steps", "1")
	w.held("step")
	w.sh("git stash -uq; git switch -q main")
	w.reaches(state.Waiting)
	w.sh("git stash pop -q; git switch -q furrow/work")
	w.lacks(run.exits(0), "your edits")
	w.verdicts("killed rejected")
	w.prints("git status --porcelain", "")
}

// countingGate holds at gate1, gate2 and so on while step 1's work is there, if the test has said to.
const countingGate = `[[gate]]
run = 'date +%N >dated; [ -e f1 ] || exit 0; echo >>$OUT/runs; g=$OUT/gate$(wc -l <$OUT/runs); touch $g; until [ -e $g.go ] || [ ! -e $g.hold ]; do sleep 0.02; done'
`

func TestPersonSavesDuringSeveralGateRuns(t *testing.T) {
	t.Parallel()
	for name, saves := range map[string][]string{
		"the same line":    {"x = 1", "x = 2"},
		"more and more":    {"one", "one\ntwo", "one\ntwo\nthree"},
		"before a kill":    {"mine", ""},
		"during a dry run": {"mine"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.task("touch f1", countingGate)
			w.write("lib", "start\n")
			w.repo()
			w.env = append(w.env, "TMPDIR="+w.path("$OUT/"))
			w.sh("touch $OUT/gate1.hold $OUT/gate2.hold $OUT/gate3.hold")
			args := []string{"loop", "--max-steps", "1"}
			if len(saves) == 1 {
				args = append(args, "--dry-run")
				w.write("f1", "")
			}
			run, want := w.start(args...), ""
			for i, save := range saves {
				gate := "gate" + string(rune('1'+i))
				if w.held(gate); save == "" {
					run.kill()
					w.noneLeft()
					run = w.start("loop")
				} else {
					want = "start\n" + save + "\n"
					w.write("lib", want)
				}
				w.release(gate)
			}
			w.sh("rm $OUT/*.hold")
			w.has(run.exits(0), "your changes to lib are back")
			if got := w.read("lib"); got != want || w.exists("dated") {
				t.Errorf("lib is %q, and there are these files: %s", got, w.sh("ls"))
			}
		})
	}
}

func TestKillAtOnceLeavesABeatForThePerson(t *testing.T) {
	t.Parallel()
	needsSandbox(t)
	w := newWorld(t)
	w.task("hold step", "")
	run := w.start("loop", "--max-steps", "1")
	w.held("step")
	run.kill()
	if !w.exists(strings.TrimSuffix(w.journal(), "journal.db") + "beat") {
		t.Error("nothing says when furrow was killed")
	}
}

func TestPersonsLogsOutliveGitClean(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("git clean -fdxq; touch f1", "")
	w.repo()
	w.sh("mkdir logs; echo yesterday | tee output logs/dev.log; exec 3>>logs/dev.log; " + furrowBin + " loop --max-steps 1 2>&1 | tee -a output; echo today >&3")
	w.has(w.read("output"), "yesterday", "Run ended")
	w.prints("cat logs/dev.log; git diff --name-only main HEAD", "yesterday\ntoday\nf1")
}

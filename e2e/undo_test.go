package e2e

import "testing"

const undoAgent = `case $FURROW_STEP in
1) echo one >a; echo 'Add a' ;;
2) echo two >b; echo 'Add b' ;;
3) echo changed >a; echo 'Change a' ;;
4) echo four >c; echo 'Add c'; hold 4; touch .furrow/done ;;
5) echo five >d; echo 'Add d'; touch .furrow/done ;;
esac
echo $FURROW_STEP >>NOTES.md`

func TestUndoDuringARunAndAfterIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(undoAgent, "")
	w.repo()
	run := w.start("loop", "--gate", "test ! -e d || test -e c || { ! test -e $OUT/slow || { touch $OUT/checking; sleep 60; }; false; }")
	w.held("4")
	w.has(w.furrow(2, "undo", "1"), "conflicts with step 3 in a", "nothing was changed")
	w.has(w.furrow(2, "undo", "4"), "not among the kept steps")
	w.has(w.furrow(0, "undo", "2", "no b, please"), "once the work under way")
	w.release("4")
	run.exits(0)
	w.verdicts("kept kept kept kept kept") // the claim of step 4 was for files with b
	w.has(w.read("$OUT/prompt.5"), "Step 2 (Add b): no b, please")
	w.has(w.furrow(2, "undo", "2"), "taken out already")

	w.has(w.furrow(0, "undo", "3"), "step 3 is taken out again: Change a")
	if got := w.sh("cat a; ls; git status --porcelain"); got != "one\nGOAL.md\nNOTES.md\na\nc\nd\nfurrow.toml" {
		t.Errorf("got %q", got)
	}
	w.has(w.furrow(0, "finish"), "3 commits:\n  Add a\n  Add c\n  Add d\n")
	w.lacks(w.sh("git log --name-only --format= main..review/work-on-the-test-s"), "b", "NOTES.md")

	// An undo that is killed while the gate runs is carried on, and says that the gate fails.
	w.write("$OUT/slow", "")
	killed := w.start("undo", "4")
	w.held("checking")
	killed.kill()
	w.sh("rm $OUT/slow")
	w.has(w.furrow(3, "undo", "4"), "A gate fails without the step")
	w.has(w.sh("git log -1 --format=%s"), `Revert "Add c"`)
	if status := w.status(); status.State != "ended" || status.Steps != 5 {
		t.Errorf("the undos have changed the run: %+v", status)
	}
	w.sh("git switch -q main")
	w.has(w.furrow(2, "undo", "5"), "switch furrow/work-on-the-test-s")
}

func TestUndoAndFinishInACopy(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(undoAgent, "")
	w.repo()
	w.furrow(0, "run", "--gate", "true", "--max-steps", "3")
	w.furrow(0, "undo", "2")
	w.has(w.furrow(0, "finish", "--branch", "result"), "2 commits:\n  Add a\n  Change a\n")
	if w.exists("generation_1/b") || w.sh("git diff --name-only main result") != "a" {
		t.Error("b is still there")
	}
}

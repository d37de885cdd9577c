package e2e

import (
	"path/filepath"
	"testing"
)

func (w *world) fsck() {
	w.t.Helper()
	w.sh(`for store in "$FURROW_HOME"/tasks/*/snapshots.git; do git --git-dir "$store" fsck --strict; done`)
}

// The run frees the room itself, in mid-step, and then saves content that it had stored before.
func TestGCUnderALiveRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`echo "$FURROW_STEP" >value
[ "$FURROW_STEP" = 3 ] && { "$FURROW_BIN" gc -C "$FURROW_TASK_DIR" 2>"$OUT/refusal"; hold three; echo 1 >value; }
true`, "[generations]\nsteps_each = 1\nfrom = 'last'\n[budget]\ngenerations = 3\n[sandbox]\nmode = 'off'")
	run := w.start("run")
	w.held("three")
	w.has(w.read("$OUT/refusal"), "only the person")
	w.has(w.furrow(4, "gc", "--forget"), "is running the task")
	w.has(w.furrow(0, "gc", "--keep-generations", "0", "--older-than", "0s"), "Freed", "generation_1")
	w.release("three")
	w.has(run.exits(0), "1 generation removed to make room: 1", "step 3 kept")
	w.furrow(0, "restore", "3", "--to", "../three")
	if w.exists("generation_1") || w.read("../three/value") != "1\n" {
		t.Errorf("step 3 came back as %q", w.read("../three/value"))
	}
	w.fsck()
}

// In place, what the person saved while the checks ran outlasts any gc.
func TestGCKeepsThePersonsWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`echo "$FURROW_STEP" >value`, `[[gate]]
run = 'if [ "$(cat value)" = 1 ] && mkdir "$OUT/once"; then echo mine >mine; fi; [ "$(cat value)" != 1 ]'
[loop]
repairs = 0
[sandbox]
mode = 'off'`)
	w.write("value", "0\n")
	w.repo()
	w.furrow(0, "loop", "--max-steps", "1")
	w.sh("rm -f mine")
	w.furrow(0, "loop", "--max-steps", "1")
	id := w.sh(`furrow log mine | sed -n 's/.*furrow restore \([0-9a-f]\{12\}\).*/\1/p' | head -1`)
	w.has(w.furrow(0, "gc", "--older-than", "0s"), "Freed")
	w.has(w.furrow(2, "restore", "1", "--to", "../one"), "were pruned")
	if w.furrow(0, "restore", id, "--to", "../mine"); w.read("../mine/mine") != "mine\n" {
		t.Error("the person's file is gone")
	}
}

func TestGCNamesTheEditsInAGenerationThatGoes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`echo "$FURROW_STEP" >value`, "[generations]\nsteps_each = 2\nfrom = 'last'\n[sandbox]\nmode = 'off'")
	w.furrow(0, "run", "--max-steps", "1")
	w.write("generation_1/mine", "mine\n")
	w.furrow(0, "run", "--max-steps", "2")
	id := w.sh(`furrow gc --keep-generations 1 | sed -n 's/.*(mine).*furrow restore \([0-9a-f]*\).*/\1/p'`)
	w.has(w.furrow(0, "log", "mine"), "stay saved: furrow restore "+id, "are saved: furrow restore "+id)
	if w.furrow(0, "restore", id, "--to", "../back"); w.exists("generation_1") || w.read("../back/mine") != "mine\n" {
		t.Error(w.sh("ls . ../back"))
	}
}

// With no room at all, gc still deletes generations, and that gives it the room to prune.
func TestGCOnAFullDisk(t *testing.T) {
	t.Parallel()
	for name, limits := range map[string]string{"no blocks": "cat /dev/zero >../filler", "no names": `mkdir ../filler; while true >"../filler/$((n += 1))"; do :; done`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			if !w.onSmallDisk("12m,nr_inodes=500") {
				t.Skip("cannot mount a small tmpfs")
			}
			w.task(`head -c 1000000 /dev/zero >data; echo "$FURROW_STEP" >value; seq 20 | xargs touch`,
				"[generations]\nsteps_each = 1\nfrom = 'last'\n[budget]\ngenerations = 3\n[sandbox]\nmode = 'off'")
			w.furrow(0, "run")
			w.sh("(" + limits + ") 2>/dev/null || true")
			w.has(w.furrow(0, "gc", "--keep-generations", "1"), "Freed", "generation_1")
			w.furrow(0, "restore", "3", "--to", w.path("$OUT/three"))
			if w.exists("generation_1") || w.read("$OUT/three/value") != "3\n" {
				t.Error(w.sh("ls -AR"))
			}
			w.fsck()
		})
	}
}

func TestForgettingTakesACleanWorktreeAlong(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`echo "$FURROW_STEP" >value`, "")
	w.repo()
	w.furrow(0, "loop", "--worktree", "--branch", "work", "--max-steps", "1")
	tree := w.status().Dir
	w.write(filepath.Join(tree, "mine"), "mine\n")
	w.has(w.furrow(0, "gc", "--forget", "--dry-run"), "Its worktree stays", "mine")
	w.sh("rm " + filepath.Join(tree, "mine"))
	w.has(w.furrow(0, "gc", "--forget"), "Removed its worktree")
	if w.exists(tree) || w.sh("git show work:value") != "1" || w.sh("git worktree list | wc -l") != "1" {
		t.Error(w.sh("git worktree list"))
	}
}

// A generation's large files and git objects are copies, with nothing of later edits and no way back to the originals.
func TestLargeFilesAreClonedAndNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`cksum=$(cat data/edited | tr -d '\0'); echo "$cksum" >"$OUT/seen.$FURROW_STEP"; echo agent | dd of=data/edited conv=notrunc 2>/dev/null`,
		"[generations]\nsteps_each = 1\nfrom = 'last'\n[budget]\ngenerations = 2\n[sandbox]\nmode = 'off'")
	w.sh("mkdir data; dd if=/dev/zero of=data/edited bs=1000 count=100; echo start | dd of=data/edited conv=notrunc")
	w.repo()
	w.sh("dd if=/dev/zero of=data/large bs=1000000 count=50")
	w.has(w.furrow(0, "run"), `its own copy of data (50 MB)`, `shared = ["data"]`)
	w.sh(`cmp data/large generation_2/data/large; grep -q start data/edited; test -z "$(find generation_2/.git/objects -type f -links +1)"`)
	if seen := w.read("$OUT/seen.1") + w.read("$OUT/seen.2"); seen != "start\nagent\n" {
		t.Errorf("the generations began with %q", seen)
	}
}

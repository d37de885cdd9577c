package e2e

import (
	"strings"
	"testing"
)

// checkoutNow describes all that the person has in their checkout.
func (w *world) checkoutNow() string {
	return w.sh(`git for-each-ref | grep -v 'furrow/\|heads/mine-too'; git stash list; git symbolic-ref HEAD; git hash-object .git/index .git/config; ls .git/hooks
find . -path ./.git -prune -o -type f -print -exec git hash-object {} +`)
}

func TestAWorktreeKeepsTheAgentOffTheCheckout(t *testing.T) {
	t.Parallel()
	needsSandbox(t)
	w := newWorld(t)
	w.write("lib", "sound\n")
	w.repo()
	w.sh("git branch other; echo stashed >lib; git stash -q; echo staged >lib; git add lib; echo draft >draft")
	w.task(`case $FURROW_STEP in
1) cat AGENTS.md >seen; git add seen; git commit -qm 'feat: see the rules' ;;
2) echo x >$CHECKOUT/lib; git -C $CHECKOUT add -A; git branch -D other; git update-ref refs/heads/main HEAD; git tag v1; git stash pop
   git config user.name agent; echo x >$CHECKOUT/.git/hooks/pre-commit; git gc --prune=now; git prune; touch bad; git add -A; git commit -qm bad ;;
3) git checkout -qb elsewhere; echo 3 >three; git add three; git commit -qm 'feat: add three' ;;
4) echo 4 >four; git stash -qu; git stash pop; hold 4 ;;
esac`, "[[gate]]\nrun = 'test ! -e bad'\n[loop]\nrepairs = 0")
	w.write("AGENTS.md", "rules\n")
	w.env = append(w.env, "CHECKOUT="+w.dir)
	before := w.checkoutNow()

	w.has(w.furrow(0, "loop", "--worktree", "--dry-run"), "Work on the test's goal")
	if trees := w.sh("git worktree list"); strings.Contains(trees, "\n") {
		t.Fatalf("a dry run left a worktree:\n%s", trees)
	}
	run := w.start("loop", "--worktree", "--max-steps", "4")
	w.held("4")
	w.furrow(4, "loop", "--worktree")
	run.kill()
	w.release("4")
	w.has(w.furrow(0, "loop", "--worktree"), "run resumed", "working in the worktree")
	w.verdicts("kept rejected kept killed kept")
	if after := w.checkoutNow(); after != before {
		t.Errorf("the checkout was\n%s\nand is\n%s", before, after)
	}
	if got := w.sh("git fsck --no-dangling; git log --format=%s --name-only main.." + w.status().Best.Branch); !strings.HasSuffix(got, "four\nfeat: add three\n\nthree\nfeat: see the rules\n\nseen") {
		t.Errorf("the branch holds\n%s", got)
	}
}

func TestSeveralWorktreesWorkAtOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`name=$(git branch --show-current | tr / -); echo $FURROW_STEP >>$name; cat AGENTS.md >$OUT/rules; hold $name`, "")
	w.write("AGENTS.md", "one\n")
	w.repo()
	first := w.start("loop", "first goal", "--worktree", "--max-steps", "1")
	second := w.start("loop", "second goal", "--worktree", "--branch", "mine-too", "--max-steps", "1")
	w.held("furrow-first-goal")
	w.held("mine-too")
	w.sh("echo two >>AGENTS.md; git commit -qam mine; git gc -q; : >.git/packed-refs.lock; touch -d '1 hour ago' .git/packed-refs.lock")
	w.has(w.furrow(2, "tell", "hello"), "several loops", "running, on mine-too: second goal", "running, on furrow/first-goal: first goal", " tell hello")
	w.has(w.furrow(2, "gc", "--forget", "--dry-run"), " gc --dry-run --forget ")
	w.release("furrow-first-goal")
	w.release("mine-too")
	first.exits(0)
	if logs := w.sh("cat $FURROW_HOME/tasks/*/debug.log"); strings.Contains(logs, "the move failed") {
		t.Errorf("the person's git interrupted a loop:\n%s", logs)
	}
	second.exits(0)
	w.sh("rm .git/packed-refs.lock") // it is still the person's

	w.furrow(0, "loop", "--worktree", "--branch", "mine-too", "--max-steps", "1")
	if got := w.sh("git show mine-too:mine-too furrow/first-goal:furrow-first-goal; cat $OUT/rules; git status --porcelain"); got != "1\n2\n1\none\ntwo" {
		t.Errorf("got %q", got)
	}
	w.has(w.furrow(2, "loop", "third", "--worktree", "--branch", "main"), "exists already")
	w.has(w.furrow(2, "loop", "third", "--branch", "a..b"), "does not allow")
}

func TestAWorktreeNamesTheSetupThatItLacks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("touch work", "[[gate]]\nrun = 'test -e node_modules/dep'")
	w.sh("mkdir node_modules; touch node_modules/dep package-lock.json; echo node_modules >.gitignore")
	w.repo()
	w.has(w.furrow(2, "loop", "--worktree"), "lacks your node_modules", "--setup 'npm ci'")
	w.furrow(0, "loop", "--worktree", "--max-steps", "1", "--setup", "mkdir -p node_modules; touch node_modules/dep")
	w.verdicts("kept")
}

func TestAMergedWorktreeGivesWayToANewOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`cat bug >fix; touch .furrow/done`, "[[gate]]\nrun = 'cmp bug fix'")
	w.write("bug", "A\n")
	w.repo()
	w.furrow(0, "loop", "--worktree")
	w.sh("echo B >bug; git commit -qam B")
	w.has(w.furrow(0, "loop", "--worktree", "--dry-run"), "has 1 commit that this worktree lacks")

	w.sh("git merge -q --squash " + w.status().Best.Branch + "; git commit -qm merged; echo C >fix; git commit -qam later")
	w.has(w.furrow(0, "loop", "--worktree"), "starts afresh from HEAD")
	branch := w.status().Best.Branch
	if got := w.sh("git show " + branch + ":fix"); got != "B" {
		t.Errorf("the second loop wrote %q", got)
	}
	w.sh("git worktree list | tail -n +2 | cut -d' ' -f1 | while read dir; do git worktree remove --force $dir; done")
	w.has(w.furrow(2, "finish"), "has been removed", "on "+branch+",")
}

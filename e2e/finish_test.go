package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// withReviewSetUp gives the repository signing, a hook that insists on a type, a remote, and a stand-in for
// gh that saves its arguments in $OUT/gh.
func (w *world) withReviewSetUp() {
	keygen, err := exec.LookPath("ssh-keygen")
	if err != nil && os.Getenv("CI") == "" {
		w.t.Skip("signing needs ssh-keygen")
	}
	w.write(".git/hooks/commit-msg", "#!/bin/sh\nhead -n 1 \"$1\" | grep -Eq '^(feat|fix|chore): ' || { echo needs a type; exit 1; }\n")
	w.write("$ROOT/bin/gh", "#!/bin/sh\nprintf '%s\\n' \"$@\" >$OUT/gh; echo http://localhost/pull/1\n")
	w.sh(keygen + ` -q -t ed25519 -N '' -f $OUT/key; echo "test@localhost $(cat $OUT/key.pub)" >$OUT/signers
git config gpg.format ssh; git config gpg.ssh.program ` + keygen + `; git config gpg.ssh.allowedSignersFile $OUT/signers
git config user.signingkey $OUT/key; git config commit.gpgsign true
git init -q --bare $OUT/remote; git remote add origin $OUT/remote; git push -q origin main`)
}

func TestFinishMakesSignedCommitsAndAPullRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`echo $FURROW_STEP >>NOTES.md; echo $FURROW_STEP >f$FURROW_STEP; echo "feat: step $FURROW_STEP, for @someone"
case $FURROW_STEP in 2|3) touch .furrow/done ;; 4) touch .furrow/stop ;; esac`, "[[gate]]\nrun = 'test -e f1'")
	w.write("NOTES.md", "mine\n")
	w.repo()
	w.withReviewSetUp()
	w.write("PLAN.md", "# Export\n\n- [ ] first\n- [ ] second\n- [ ] impossible\n")
	w.furrow(3, "loop", "--worktree", "--plan", "PLAN.md")
	w.sh("git commit -q --allow-empty -m 'chore: mine'")
	runs := w.sh("git rev-parse furrow/export")

	w.has(w.furrow(0, "finish", "--pr"), "review/export has 2 commits", "main has moved by 1 commit", "gh is not installed", "2 of 3", "changes to NOTES.md, which your project tracks")
	w.env = append(w.env, "PATH="+w.path("$ROOT/bin")+":"+basePath)
	w.has(w.furrow(0, "finish", "--pr"), "review/export has", "http://localhost/pull/1")
	w.has(w.read("$OUT/gh"), "pr\ncreate\n--draft\n--head\nreview/export\n--title\nExport\n", "--base\nmain\n",
		"- [x] `second`", "- [ ] `impossible`: blocked", "| `test -e f1` | fails | passes |")
	if got := w.sh("git fetch -q; git log --format='%G? %s' --name-only main..origin/review/export"); got !=
		"G feat: step 3, for @someone\n\nNOTES.md\nPLAN.md\nf3\nG feat: step 1, for @someone\n\nPLAN.md\nf1\nf2" {
		t.Errorf("the branch holds\n%s", got)
	}
	w.has(w.furrow(0, "finish", "--squash", "--branch", "one"), "1 commit:\n  feat: Export")
	w.has(w.furrow(2, "finish", "--branch", "main"), "exists already")
	if got := w.sh("git diff one review/export; git rev-parse furrow/export; git status --porcelain; git worktree list | wc -l"); got != runs+"\n?? PLAN.md\n2" {
		t.Errorf("got %q", got)
	}

	// The tick of an item whose work is undone is no commit of its own.
	w.furrow(0, "undo", "3")
	w.has(w.furrow(0, "finish", "--pr"), "review/export-2 has 1 commit")
	w.has(w.read("$OUT/gh"), "--title\nfeat: step 1", "1 of 3", "- [ ] `second`: a step of it was undone")
	w.has(w.sh("git show review/export-2:PLAN.md"), "- [x] first\n- [ ] second")
	w.has(w.furrow(0, "status"), "1 of 3 done", " furrow finish\n", " loop --plan")
	w.sh("git remote rm origin; git remote add origin $OUT/remote")
	w.has(w.furrow(2, "finish", "--pr"), "1 commit of yours that no remote has", "nothing was made or pushed")
}

func TestFinishAsksBeforeItRunsAChangedHook(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`echo work >file; mkdir .husky; echo true >.husky/pre-commit
printf '#!/bin/sh\n: >$OUT/hook; test ! -e $OUT/refuse || exit 1\nuntil [ -e $OUT/hook.go ]; do sleep 0.02; done\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`, "")
	w.repo()
	w.has(w.furrow(2, "finish"), "has not run")
	w.furrow(0, "loop", "--max-steps", "1")
	w.has(w.furrow(2, "finish"), "The run changed .husky/pre-commit, '.git/hooks", "nothing was made")
	if w.exists("$OUT/hook") {
		t.Fatal("the hook ran unasked")
	}
	agreed := func() *process {
		p := &process{w: w, cmd: w.command(furrowBin, "finish")}
		p.cmd.Stdin = strings.NewReader("y\n")
		p.launch()
		return p
	}
	killed := agreed()
	w.held("hook")
	killed.kill()
	w.write("$OUT/refuse", "")
	w.has(agreed().exits(2), "refused the commit", "no branch was made")
	w.sh("rm $OUT/refuse")
	w.release("hook")
	w.has(agreed().exits(0), "review/work-on-the-test-s has 1 commit")
	if trees := w.sh("git worktree list"); strings.Contains(trees, "\n") {
		t.Errorf("a scratch worktree is left:\n%s", trees)
	}
}

func TestFinishKeepsThePersonsOwnCommitsAndMerges(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`echo $FURROW_STEP >f$FURROW_STEP; echo "Add f$FURROW_STEP"`, "")
	w.repo()
	w.furrow(0, "loop", "--branch", "feature", "--max-steps", "1")
	w.sh(`touch mine; git add mine; git commit -qm Mine --author 'Other <other@localhost>'
git switch -q main; touch theirs; git add theirs; git commit -qm Theirs; git switch -q feature; git merge -q main -m Merge`)
	w.furrow(0, "loop", "--max-steps", "1")
	w.lacks(w.furrow(0, "finish"), "has moved")
	if got := w.sh("git diff feature review/feature; git log --topo-order --format='%an: %s' main..review/feature"); got != "test: Add f2\ntest: Merge\nOther: Mine\ntest: Add f1" {
		t.Errorf("the branch holds\n%s", got)
	}
}

//go:build packages

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

const sixItems = `# Add small helpers

- [ ] Add Twice
- [ ] Add Thrice
- [ ] Add Half
- [ ] Tell whether any program halts
- [ ] Add Square
- [ ] Add Negate
`

// planAgent breaks a test of the package's in step 2, forgets a test in step 4, keeps some work on the
// impossible item before it gives up, and holds in step 8 until furrow has been killed.
const planAgent = `#!/bin/sh
set -e
cat >$OUT/prompt.$FURROW_STEP
add() { printf 'package humanize\n\n// %s is a small helper.\nfunc %s(n int) int { return %s }\n' $1 $1 "$2" >helper_$1.go; echo "feat: add $1"; }
cover() { printf 'package humanize\n\nimport "testing"\n\nfunc Test%s(t *testing.T) {\n\tif %s(4) != %s {\n\t\tt.Fail()\n\t}\n}\n' $1 $1 $2 >helper_$1_test.go; }
echo "step $FURROW_STEP" >>NOTES.md
case $FURROW_STEP in
1) add Twice 'n * 2'; cover Twice 8; git add -A; git commit -qm 'feat: add Twice' ;;
2) add Thrice 'n * 3'; sed -i 's/"nd"/"ND"/' ordinals.go ;;
3) add Thrice 'n * 3'; cover Thrice 12 ;;
4) add Half 'n / 2' ;;
5) cover Half 2; echo 'fix: test Half' ;;
6) add Halts 0; exit ;;
7) echo 'it is undecidable' >.furrow/stop; exit ;;
8) add Square 'n * n'; : >$OUT/8; until [ -e $OUT/8.go ]; do sleep 0.05; done; cover Square 16 ;;
9) add Negate '-n'; cover Negate -4 ;;
esac
touch .furrow/done
`

const planReviewer = `#!/bin/sh
cat >/dev/null
if [ -e helper_Half.go ] && [ ! -e helper_Half_test.go ]; then echo 'Half has no test.'; echo 'VERDICT: reject'; else echo 'VERDICT: accept'; fi
`

// busyPerson edits, commits and tidies up until told to stop, and checks each time that nothing else has
// changed in their checkout.
const busyPerson = `state() { git symbolic-ref HEAD; git rev-parse HEAD; git status --porcelain --ignored; git diff; git diff --cached; git hash-object .git/config PLAN.md; }
n=0
until [ -e $OUT/enough ]; do
	n=$((n + 1)); echo $n >>DIARY; git add DIARY; git commit -qm "chore: entry $n" -- DIARY
	echo $n >>LICENSE; echo $n >staged; git add staged; [ $((n % 5)) != 0 ] || git gc -q
	before=$(state); sleep 0.2; test "$before" = "$(state)"
done
test $(git rev-list --count main) = $((n + 1)); echo $n`

func TestPackagesFromAPlanToAPullRequest(t *testing.T) {
	t.Parallel()
	needsSandbox(t)
	packages, err := filepath.Abs("../.tools/packages")
	w, p := newWorld(t), realPackages[0]
	w.must(err)
	w.withToolchains(packages)
	w.write("$ROOT/bin/agent", planAgent)
	w.write("$ROOT/bin/reviewer", planReviewer)
	w.sh(fmt.Sprintf("cp -R %s/go/. .; %s", packages, p.gate)) // the first build may take minutes
	w.write("furrow.toml", "[loop]\nrepairs = 0\n")
	w.repo()
	w.withReviewSetUp()
	w.write("PLAN.md", sixItems)
	start := w.sh("git rev-parse main")

	loop := []string{"loop", "--worktree", "--plan", "PLAN.md", "--gate", p.gate, "--harness", "agent --go", "--review", "reviewer --go"}
	run := w.start(loop...)
	w.held("prompt.1") // the branch starts before the person's first commit, which no remote has
	person := &process{w: w, cmd: w.command("/bin/sh", "-ec", busyPerson)}
	person.launch()
	w.held("8")
	run.kill()
	w.release("8")
	w.has(w.furrow(3, loop...), "run resumed", "5 of 6")
	w.has(w.furrow(0, "log"), "rejected", "Half has no test", "it is undecidable")
	w.has(w.furrow(0, "finish"), "has 5 commits", "main has moved")
	w.write("$OUT/enough", "")
	t.Logf("the person made %s commits meanwhile", strings.TrimSpace(person.exits(0)))

	w.has(w.furrow(0, "finish", "--pr"), "http://localhost/pull/1")
	w.has(w.read("$OUT/gh"), "--draft", "5 of 6", "- [ ] `Tell whether any program halts`: blocked", "| passes | passes |")
	pushed := start + "..origin/review/add-small-helpers"
	if got := w.sh("git fsck --no-dangling; git log --reverse --format='%G? %s' " + pushed); got !=
		"G feat: add Twice\nG feat: add Thrice\nG feat: add Half\nG feat: add Square\nG feat: add Negate" {
		t.Errorf("the pushed branch holds\n%s", got)
	}
	w.lacks(w.sh("git log --format= --name-only "+pushed), "NOTES.md", "Halts", "ordinals.go", "DIARY")
	for commit := range strings.FieldsSeq(w.sh("git rev-list " + pushed)) {
		if failing, passed := p.tryClone(w, commit); !passed {
			t.Errorf("%s fails in a fresh clone: %v", commit, failing)
		}
	}
	if w.read("PLAN.md") != sixItems {
		t.Error("the person's plan has changed")
	}
}

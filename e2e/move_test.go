package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/record/state"
)

// moveTo pipes a task into another world, whose task directory must be empty, and returns what both commands said.
func (w *world) moveTo(there *world) string {
	w.t.Helper()
	return w.sh("furrow export - | HOME=" + there.root + "/home FURROW_HOME=" + there.state + " furrow import - " + there.dir)
}

// A member is one entry of an export.
type member struct {
	tar.Header
	content string
}

func (w *world) members(name string) (all []member) {
	w.t.Helper()
	unzipped, err := gzip.NewReader(strings.NewReader(w.read(name)))
	w.must(err)
	for r := tar.NewReader(unzipped); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return all
		}
		w.must(err)
		content, err := io.ReadAll(r)
		w.must(err)
		all = append(all, member{*h, string(content)})
	}
}

// archive ends at a member that claims a size, and has no content.
func archive(members []member) string {
	var out bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&out, gzip.NoCompression)
	w := tar.NewWriter(zip)
	for _, m := range members {
		if m.content != "" {
			m.Size = int64(len(m.content))
		}
		_ = w.WriteHeader(&m.Header)
		_, _ = io.WriteString(w, m.content)
	}
	_, _ = w.Close(), zip.Close()
	return out.String()
}

func TestAKilledRunCarriesOnElsewhereWithNoSecret(t *testing.T) {
	t.Parallel()
	w, there := newWorld(t), newWorld(t)
	w.env = append(w.env, "SHELL_TOKEN=from-the-shell")
	w.task(`test -e data/words; test -e installed/ok || exit 1
echo "$FURROW_STEP" >>value
if [ "$FURROW_STEP" = 2 ]; then echo '{"run": ["touch", "acted"]}' >.furrow/ask; fi`, `[sandbox]
mode = "off"
env_file = "keys"
checks_only = ["heldout"]
[loop]
setup = "mkdir -p installed; touch installed/ok"
[score]
run = "wc -l <value"
better = "higher"
repeats = 1
[generations]
shared = ["data"]
[notify]
command = "true 'https://hooks.invalid/a&in-a-hook'"`)
	w.sh(`: >value; mkdir data heldout; echo words >data/words; echo held-out-rows >heldout/rows; printf 'data\ninstalled\n' >.gitignore
echo DB_PASSWORD=in-the-env-file >keys; ln -s /etc/passwd outside; ln -s "$PWD/value" inside`)
	run := w.start("run", "--max-steps", "3")
	w.reaches(state.Asking)
	w.has(w.furrow(4, "export", "../x"), "furrow stop")
	run.kill()
	w.furrow(0, "tell", "mind the gap, and use from-the-shell")
	w.furrow(0, "approve", "1")
	before := w.status()

	w.has(w.furrow(0, "export", "x.tgz"), "put in place: keys", "put in place: heldout", "to set: NOTIFY_URL_1", "ignored files: installed", "outside")
	w.furrow(0, "export", "x.tgz")
	w.has(w.furrow(2, "export", "GOAL.md"), "is not an export")
	for _, m := range w.members("x.tgz") {
		w.lacks(m.Name+m.content, "from-the-shell", "in-the-env-file", "in-a-hook", "held-out-rows", "x.tgz")
	}
	w.has(there.furrow(0, "import", w.path("x.tgz"), "."), "2 steps and 1 generation", "put in place: keys", "To carry on: furrow run")
	after := there.status()
	if after.Steps != 2 || !reflect.DeepEqual(w.launches(), there.launches()) || *after.Best.Score != *before.Best.Score {
		t.Fatalf("it was %+v, and is %+v", before, after)
	}
	if len(after.Asks) != 1 || after.Asks[0].Dir != there.path("generation_1") {
		t.Fatalf("an approval should be asked for again, to run here: %+v", after.Asks)
	}
	there.has(there.furrow(2, "run"), "the checks need heldout")
	there.write("heldout/rows", "")
	there.has(there.furrow(2, "run"), "env_file")
	there.write("keys", "DB_PASSWORD=another-one\n")
	there.furrow(0, "approve", "1")
	out := there.furrow(0, "run")
	there.has(out, "run resumed", "step 3 kept (score 3)", "the budget of 3 steps")
	there.lacks(out, "changed while")
	there.has(there.read("$OUT/prompt.3"), "mind the gap")
	if !there.exists("generation_best/acted") || w.exists("generation_1/acted") || there.sh("readlink inside") != "value" {
		t.Fatal(there.sh("ls -lR"))
	}
	there.furrow(0, "restore", "1", "--to", "../one")

	// A secret in the work cannot be taken out, even once it is only in a snapshot.
	w.env = append(w.env, "LATE_TOKEN=test's goal")
	w.sh("rm GOAL.md generation_1/GOAL.md")
	w.has(w.furrow(2, "export", "../late"), "the value of LATE_TOKEN is in GOAL.md in a snapshot", "--with LATE_TOKEN")
	if w.exists("../late") {
		t.Fatal("a refused export left a file")
	}
	w.furrow(0, "export", "../late", "--with", "LATE_TOKEN", "--with", "heldout")
	if !slices.ContainsFunc(w.members("../late"), func(m member) bool { return m.Name == "files/heldout/rows" }) {
		t.Fatal("--with did not take the path")
	}
}

func TestALoopCarriesOnElsewhere(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--gate=true", "--worktree"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			w, there := newWorld(t), newWorld(t)
			w.must(os.Remove(there.dir))
			w.task(`echo "$FURROW_STEP" >>value`, "[sandbox]\nmode = 'off'\nenv_file = 'keys'")
			w.sh(`mkdir pkg; mv GOAL.md furrow.toml pkg; echo keys >.gitignore; echo A=b >pkg/keys; echo top >README`)
			w.repo()
			w.sh(`git remote add origin https://me:in-the-remote@example.invalid/r.git; git config alias.x '!true'; echo true >.git/hooks/pre-push; echo mine >>README`)
			loop := []string{"loop", "-C", "pkg", flag, "--max-steps", "1"}
			w.furrow(0, loop...)
			w.dir = w.path("pkg")
			w.has(w.moveTo(there), "alias.x", "hooks")
			there.write("pkg/keys", "A=b\n")
			there.has(there.furrow(0, loop...), "step 2 kept")
			there.has(there.sh(`git fsck --no-progress; git diff README; git remote -v; git for-each-ref --format='%(refname)' refs/heads/furrow | xargs -I@ git show @:pkg/value`),
				"+mine", "https://example.invalid/r.git", "1\n2")
			if there.exists(".git/hooks/pre-push") {
				t.Fatal("a hook has travelled")
			}
		})
	}
}

// unpackFixture gives a world the task that the first release stored.
func unpackFixture(t *testing.T) *world {
	w := newWorld(t)
	if out, err := exec.Command("tar", "--no-same-owner", "-C", w.root, "-xzpf", filepath.Join("testdata", "state-format-1.tar.gz")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return w
}

func TestTheFirstReleasesTaskMovesWithAPrunedStore(t *testing.T) {
	t.Parallel()
	w, there := unpackFixture(t), newWorld(t)
	const refs = "cd $FURROW_HOME/tasks/*/snapshots.git; git for-each-ref; cat shallow; git rev-list --all"
	w.sh(`cd $FURROW_HOME/tasks/*/snapshots.git; for id in $(git rev-list snapshots); do git update-ref refs/workers/box/$id $id; done
git rev-parse snapshots snapshots~1 >shallow; git repack -adq; git prune`)
	w.moveTo(there)
	if w.sh(refs) != there.sh(refs) || !reflect.DeepEqual(w.launches(), there.launches()) {
		t.Fatalf("the store was\n%s\nand is\n%s", w.sh(refs), there.sh(refs))
	}
	there.has(there.furrow(0, "log", "5"), "Keep it short", "+5", "Did step 5")
	there.furrow(0, "answer", "1", "yes")
	there.has(there.furrow(0, "run"), "run resumed", "step 7 kept (score 7)", "the budget of 3 steps")
}

func TestABadExportIsRefusedAndLeavesNothing(t *testing.T) {
	t.Parallel()
	w, there := unpackFixture(t), newWorld(t)
	w.furrow(0, "export", "../good")
	good := w.members("../good")
	file := func(name, content string) member {
		return member{tar.Header{Name: name, Typeflag: tar.TypeReg, Mode: 0o755}, content}
	}
	special := func(kind byte, name, target string) member {
		return member{Header: tar.Header{Name: name, Typeflag: kind, Linkname: target, Mode: 0o755}}
	}
	dir := func(name string) member { return special(tar.TypeDir, name, "") }
	link := func(name, target string) member { return special(tar.TypeSymlink, name, target) }
	with := func(more ...member) string { return archive(slices.Insert(slices.Clone(good), len(good)-1, more...)) }
	edited := func(i int, old, now string) string {
		all := slices.Clone(good)
		w.has(all[i].content, old)
		all[i].content = strings.Replace(all[i].content, old, now, 1)
		return archive(all)
	}
	huge := file("files/huge", "")
	huge.Size = 1 << 40
	whole := archive(good)
	w.sh(`cd $FURROW_HOME/tasks/*/snapshots.git; tree=$(printf '100644 blob %s\t%%..\n' $(echo x | git hash-object -w --stdin) | git mktree)
git update-ref refs/workers/evil $(git commit-tree -m evil $tree); cd $OUT/../task; furrow export ../evil`)

	for _, c := range []struct{ archive, said string }{
		{with(file("files/../../out/x", "x")), "leads out"},
		{with(file(there.out+"/x", "x")), "leads out"},
		{with(link("files/l", there.out)), "leads out"},
		{with(link("files/l", "../out")), "leads out"},
		{with(link("files/here", "."), link("files/l", "here/../out")), "leads out"},
		{with(link("files/l", "generation_1"), file("files/l/x", "x")), "through a link"},
		{with(link("files/l", "value"), file("files/l", "x")), "twice"},
		{with(special(tar.TypeChar, "files/null", "")), "a device"},
		{with(special(tar.TypeLink, "files/l", "files/value")), "a hard link"},
		{with(file("state/snapshots.git/config", "[core]\nfsmonitor = x\n")), "no part of an export"},
		{with(dir("state/snapshots.git/hooks")), "no part of an export"},
		{with(file("state/task.json", "{}")), "no part of an export"},
		{with(dir("files/.git"), dir("files/.git/hooks"), file("files/.git/hooks/pre-commit", "x")), "run a program"},
		{with(dir("files/.git"), file("files/.git/config", "[core]\nfsmonitor = x\n")), "core.fsmonitor"},
		{with(file("files/.git", "gitdir: generation_1\n")), "leads out"},
		{with(huge), "over the limit of 500 GiB"},
		{edited(0, `"furrow_export":1`, `"furrow_export":2`), "upgrade furrow"},
		{edited(0, "refs/heads/snapshots", "refs/../hooks/x"), "not a ref"},
		{edited(1, `"dir":"generation_1"`, `"dir":"../out"`), "leads out of the task"},
		{edited(1, `"kind":"told"`, `"kind":"later"`), "upgrade furrow"},
		{w.read("../evil"), `the name "..", which leads out`},
		{"", "the input is empty"},
		{"Welcome to the server\n" + whole, "not what furrow export writes"},
		{whole[:len(whole)/3], "cut short"},
		{whole[:len(whole)-4], "cut short"},
		{archive(good[:len(good)-1]), "cut short"},
		{strings.Replace(whole, "Did step 5", "Did step 6", 1), "garbled"},
	} {
		there.write("$ROOT/bad", c.archive)
		there.has(there.furrow(2, "import", "../bad", "new"), c.said)
		for _, dir := range []string{there.dir, there.out, there.state + "/tasks"} {
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				t.Fatalf("after %q, %s has %v", c.said, dir, left)
			}
		}
	}

	// One that is killed is no task, and the next clears up after it.
	stalled := &process{w: there, cmd: there.command(furrowBin, "import", "-", "new")}
	in, err := stalled.cmd.StdinPipe()
	w.must(err)
	stalled.launch()
	_, err = io.WriteString(in, with(file("files/z", strings.Repeat("z", 200_000)))[:len(whole)+100_000])
	w.must(err)
	there.eventually("it is unpacking", func() bool { return there.sh("find . -name z") != "" })
	stalled.kill()
	there.lacks(there.furrow(0, "status", "--all"), "new")
	there.furrow(0, "import", w.path("../good"), "new")
	if left := there.sh("ls -A; ls $FURROW_HOME/tasks | wc -l"); left != "new\n1" {
		t.Fatalf("there is: %s", left)
	}
	there.has(there.furrow(2, "import", w.path("../good"), "new"), "overwrites nothing")
}

func TestATaskInAFolderOfARepositoryFinishesInAClone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`echo 1 | tee work x.log x.tmp wanted.log >>tracked.log`, "")
	w.sh(`mkdir -p ../repo/a/b; cp -R . ../repo/a/b; cd ../repo; git init -q; echo 0 >a/b/tracked.log; git add -A
echo '*.log' >.gitignore; echo '/b/x.tmp' >a/.gitignore; echo '!wanted.log' >a/b/.gitignore; git add -A; git commit -qm start
furrow -C a/b run --max-steps 1`)
	const there = `export FURROW_HOME="$OUT/state"; `
	w.has(w.sh(`furrow -C ../repo/a/b export "$OUT/task.tgz" 2>&1`), "the git repository around the task", "in place of a/b")
	w.has(w.sh(there+`furrow import "$OUT/task.tgz" ../moved; ! furrow -C ../moved finish 2>&1`), "in a clone")
	w.sh(there + `git clone -q ../repo ../clone; rm -r ../clone/a/b; mv ../moved ../clone/a/b; furrow -C ../clone/a/b finish --branch review`)
	if got := w.sh("git -C ../clone diff --name-only HEAD review"); got != "a/b/tracked.log\na/b/wanted.log\na/b/work" {
		t.Errorf("the branch changes %s", got)
	}
	// Rules that ignore the whole task would leave nothing to deliver.
	w.sh("cd ../repo; git rm -qr --cached a/b; echo b/ >a/.gitignore; furrow -C a/b restore best --branch all; git show all:a/b/work")
}

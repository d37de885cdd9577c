package snapshot

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/base/proc"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// hostile is an environment that would make git misbehave, were any of it to get through.
func hostile(t *testing.T) proc.Env {
	home := t.TempDir()
	must(0, os.WriteFile(filepath.Join(home, ".gitconfig"), []byte("[core]\nautocrlf = true\n[diff]\nexternal = false\nbroken"), 0o644))
	return proc.Env{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_DIR=/nowhere", "GIT_OBJECT_DIRECTORY=/nowhere"}
}

// describe reads a directory by other means than the package's own.
func describe(dir string) map[string]string {
	found := map[string]string{}
	must(0, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == dir {
			return err
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			content = string(must(os.ReadFile(path)))
		}
		found[path[len(dir):]] = fmt.Sprintf("%v %q", info.Mode().Type(), content)
		if info.Mode()&fs.ModeSymlink == 0 {
			found[path[len(dir):]] += info.Mode().String()
		}
		return nil
	}))
	return found
}

var oddNames = []string{"a", "b", "c d", "имя", "-rf", `q"\`, "new\nline", "%", "%modes", ".git", ".gitmodules", ".gitattributes", "a.b", "*", ":x", "git~1"}

// mutate makes one random edit. Those that make no sense at their path fail, and that is fine.
func mutate(r *rand.Rand, dir string) {
	pick := func() string {
		path := dir
		for range 1 + r.IntN(3) {
			path = filepath.Join(path, oddNames[r.IntN(len(oddNames))%(2+r.IntN(len(oddNames)))])
		}
		return path
	}
	path := pick()
	if disk.RealPath(filepath.Dir(path)) != filepath.Dir(path) {
		return
	}
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	info, err := os.Lstat(path)
	plain := err == nil && info.Mode()&fs.ModeSymlink == 0
	switch r.IntN(9) {
	case 0:
		_ = disk.RemoveAll(path)
	case 1:
		_ = disk.RemoveAll(path)
		_ = os.Symlink([]string{"a", "nowhere", "."}[r.IntN(3)], path)
	case 2:
		if plain {
			_ = os.Chmod(path, []fs.FileMode{0o700, 0o755, 0o775, 0o555, 0o750, 0o755 | fs.ModeSticky}[r.IntN(6)])
		}
	case 3:
		_ = disk.RemoveAll(path)
		_ = os.Mkdir(path, 0o755)
	case 4:
		_ = os.Rename(path, filepath.Join(dir, oddNames[r.IntN(len(oddNames))]))
	case 5: // the same size and the same modification time
		if plain && info.Mode().IsRegular() && os.WriteFile(path, []byte(strings.Repeat(fmt.Sprint(r.IntN(10)), int(info.Size()))), 0) == nil {
			_ = os.Chtimes(path, info.ModTime(), info.ModTime())
		}
	default:
		_ = disk.RemoveAll(path)
		content := []string{"", "one\r\ntwo\r\n", "* text=auto eol=lf\n", "\x00\xff\n", fmt.Sprint(r.Int())}[r.IntN(5)]
		_ = os.WriteFile(path, []byte(content), []fs.FileMode{0o644, 0o600, 0o755, 0o444}[r.IntN(4)])
	}
}

func TestEveryStateComesBackExactly(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r, env, dir, storeDir := rand.New(rand.NewPCG(seed, 0)), hostile(t), disk.RealPath(t.TempDir()), t.TempDir()
			t.Cleanup(func() { _ = disk.RemoveAll(dir) })
			store, scanner := must(Open(storeDir, env, "")), &Scanner{Dir: dir}
			states := map[string]map[string]string{}
			var ids []string
			for round := range 2 * packEvery / 3 * int(1+seed%2) { // some go past a packing
				for range 1 + r.IntN(12) {
					mutate(r, dir)
				}
				have, base := must(scanner.Scan(Rules{Ignores: Ignores{}})).Tree, ""
				if len(ids) > 0 && r.IntN(9) > 0 {
					base = ids[r.IntN(len(ids))]
				}
				id := must(store.Save(have, dir, base, "test"))
				ids, states[id] = append(ids, id), describe(dir)
				if r.IntN(4) == 0 { // as after a restart, with nothing remembered
					store, scanner = must(Open(storeDir, env, "")), &Scanner{Dir: dir}
				}
				if target := ids[r.IntN(len(ids))]; r.IntN(2) == 0 {
					must(0, store.Restore(dir, have, must(store.Load(target)), nil))
					if got := describe(dir); !maps.Equal(got, states[target]) {
						t.Fatalf("round %d:\n got %q\nwant %q", round, got, states[target])
					}
				}
			}
			out := filepath.Join(dir, "export")
			must(0, must(OpenToRead(storeDir, env)).Export(ids[1], out))
			if got := describe(out); !maps.Equal(got, states[ids[1]]) {
				t.Fatalf("the export:\n got %q\nwant %q", got, states[ids[1]])
			}
		})
	}
}

func fill(dir string, paths ...string) {
	for _, path := range paths {
		path, content, _ := strings.Cut(path, "=")
		must(0, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755))
		must(0, os.WriteFile(filepath.Join(dir, path), []byte(content), 0o644))
	}
}

func TestRules(t *testing.T) {
	dir := t.TempDir()
	fill(dir, ".gitignore=*.log\nout/\n", "a.log", "big=12345678901234567890", "out/report", "out/junk", "out/__pycache__/c", "node_modules/m",
		"sub/.gitignore=!keep.log\n", "sub/keep.log", "tests/t.log")
	const usual = ".gitignore big sub/.gitignore sub/keep.log"
	for name, c := range map[string]struct {
		rules Rules
		want  string
	}{
		"the rules on disk":               {Rules{}, usual},
		"saved rules, whatever the disk":  {Rules{Ignores: Ignores{"": pattern.Parse("sub\ntests\nout\nbig")}}, ".gitignore a.log"},
		"what is saved stays":             {Rules{Saved: []Tree{Outline([]string{"out/junk"})}}, ".gitignore big out/junk sub/.gitignore sub/keep.log"},
		"track, less caches":              {Rules{Track: pattern.New("out/")}, ".gitignore big out/junk out/report sub/.gitignore sub/keep.log"},
		"track inside the ignored":        {Rules{Track: pattern.New("out/report", "node_modules")}, ".gitignore big node_modules/m out/report sub/.gitignore sub/keep.log"},
		"the person may hide a protected": {Rules{Protect: pattern.New("tests/")}, usual},
		"the agent may not":               {Rules{Protect: pattern.New("tests/"), Trusted: Ignores{}}, usual + " tests/t.log"},
		"the size limit":                  {Rules{MaxSize: 15}, ".gitignore sub/.gitignore sub/keep.log"},
	} {
		got := Paths(Diff(Tree{}, must((&Scanner{Dir: dir}).Scan(c.rules)).Tree))
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestRestoreEvictsWhatItHasNotSaved(t *testing.T) {
	dir, store := t.TempDir(), must(Open(t.TempDir(), hostile(t), ""))
	scanner := &Scanner{Dir: dir}
	fill(dir, "place=a file")
	want := must(scanner.Scan(Rules{})).Tree
	must(store.Save(want, dir, "", "test"))
	must(0, os.Remove(filepath.Join(dir, "place")))
	fill(dir, "place/node_modules/precious")
	aside := filepath.Join(t.TempDir(), "aside")
	must(0, store.Restore(dir, must(scanner.Scan(Rules{})).Tree, want, func(path string) error { return os.Rename(filepath.Join(dir, path), aside) }))
	if string(must(os.ReadFile(filepath.Join(dir, "place")))) != "a file" || !disk.Exists(filepath.Join(aside, "node_modules", "precious")) {
		t.Error(describe(dir))
	}
}

func TestAFileThatChangesWhileItIsSavedIsRefused(t *testing.T) {
	dir, store := t.TempDir(), must(Open(t.TempDir(), hostile(t), ""))
	fill(dir, "f=one")
	tree := must((&Scanner{Dir: dir}).Scan(Rules{})).Tree
	fill(dir, "f=two")
	if _, err := store.Save(tree, dir, "", "test"); err == nil || !strings.Contains(err.Error(), ErrUnsteady.Error()) {
		t.Errorf("got %v", err)
	}
}

func TestLeftOutHidesNoChangeFromTheNextScan(t *testing.T) {
	dir := t.TempDir()
	fill(dir, "a/file=1", "a/b/file=1")
	rules := Rules{Skip: func(_, name string) bool { return name == "skipped" }}
	scanner := &Scanner{Dir: dir}
	before := must(scanner.Scan(rules))
	for scanner.last.child("a").stamp == (stamp{}) { // until the listing is old enough to be trusted
		before = must(scanner.Scan(rules))
	}
	fill(dir, "a/file=2", "a/b/skipped/file=")
	if _, skipped, err := scanner.LeftOut(rules); err != nil || !slices.Equal(skipped, []string{"a/b/skipped"}) {
		t.Errorf("got %q, %v", skipped, err)
	}
	if changed := Paths(Diff(before.Tree, must(scanner.Scan(rules)).Tree)); !slices.Equal(changed, []string{"a/file"}) {
		t.Errorf("the next scan found %q", changed)
	}
}

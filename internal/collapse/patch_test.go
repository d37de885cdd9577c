package collapse

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

type repo struct {
	t   *testing.T
	dir string
}

func (r repo) git(args ...string) string {
	r.t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir = r.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	must(r.t, err)
	return string(out)
}

// tree writes files and returns the hash of the whole directory.
func (r repo) tree(files map[string]string) string {
	r.t.Helper()
	for name, text := range files {
		must(r.t, os.MkdirAll(filepath.Dir(filepath.Join(r.dir, name)), 0o755))
		must(r.t, os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o644))
	}
	r.git("add", "-A")
	return strings.TrimSpace(r.git("write-tree"))
}

func TestAddPatchReadsGit(t *testing.T) {
	t.Parallel()
	r := repo{t, t.TempDir()}
	r.git("init", "-q")
	before := r.tree(map[string]string{"gone.bin": "\x00", "gone.go": "a\nb\n", "link": "x\n", "main.go": "-- a\nkeep\n", "run.sh": "x\n"})
	for _, name := range []string{"gone.bin", "gone.go", "link"} {
		must(t, os.Remove(filepath.Join(r.dir, name)))
	}
	must(t, os.Symlink("main.go", filepath.Join(r.dir, "link")))
	must(t, os.Chmod(filepath.Join(r.dir, "run.sh"), 0o755))
	after := r.tree(map[string]string{
		"a b/c d.md":     "spaced\n\nout",
		"empty":          "",
		"main.go":        "++ b\nkeep\ndiff --git x x\n@@ -1 +1 @@\n",
		"picture.md":     "\x00\x01",
		"q\"\t\n\\я.txt": "odd\r\n",
		"глава.md":       "Глава\n",
	})
	blob := strings.TrimSpace(r.git("rev-parse", after+":picture.md"))
	want := Step{
		Files: []File{
			{"a b/c d.md", 3, 0}, {"empty", 0, 0}, {"gone.bin", 0, 0}, {"gone.go", 0, 2}, {"link", 1, 1},
			{"main.go", 3, 1}, {"picture.md", 0, 0}, {"q\"\t\n\\я.txt", 1, 0}, {"run.sh", 0, 0}, {"глава.md", 1, 0},
		},
		AddedText: "spaced\nout\nodd\r\nГлава\n",
		AddedCode: "main.go\n++ b\ndiff --git x x\n@@ -1 +1 @@\nbinary_" + blob + "\n",
	}
	for _, quoting := range []string{"core.quotePath=true", "core.quotePath=false"} {
		patch := r.git("-c", quoting, "diff-tree", "-r", "-p", "-U0", "--no-renames", "--full-index", "--no-prefix", before, after)
		var got Step
		must(t, got.AddPatch(iotest.HalfReader(strings.NewReader(patch))))
		if !slices.Equal(got.Files, want.Files) || got.AddedText != want.AddedText || got.AddedCode != want.AddedCode {
			t.Errorf("%s:\n got %#v\nwant %#v", quoting, got, want)
		}
	}
}

func patchOf(path, added string) string {
	return fmt.Sprintf("diff --git %s %[1]s\n--- /dev/null\n+++ %[1]s\n@@ -0,0 +1 @@\n%s", path, added)
}

func TestAddPatchCountsWhatItDoesNotKeep(t *testing.T) {
	t.Parallel()
	read := func(end string) Step {
		patch := patchOf("big.json", "+"+strings.Repeat("я", 1<<20)+end+"\n")
		for i := range 9 {
			patch += patchOf(fmt.Sprint(i, ".md"), strings.Repeat(fmt.Sprintf("+глава%d\n-old\n", i), 5000))
		}
		var s Step
		must(t, s.AddPatch(strings.NewReader(patch)))
		return s
	}
	s := read("a")
	if len(s.Files) != 10 || s.Files[0] != (File{"big.json", 1, 0}) || s.Files[9] != (File{"8.md", 5000, 5000}) {
		t.Errorf("files: %v", s.Files)
	}
	if len(s.AddedText) > maxText || len(s.AddedCode) > maxFileText+64 || !strings.Contains(s.AddedText, "глава3") {
		t.Errorf("kept %d bytes of prose and %d of code", len(s.AddedText), len(s.AddedCode))
	}
	if kept := len(s.addedLogs["big.json"]); kept == 0 || kept > maxFileText+1 {
		t.Errorf("kept %d bytes of a log", kept)
	}
	if s.AddedCode == read("b").AddedCode {
		t.Error("a change at the end of a huge line does not show")
	}
}

func TestAddPatchErrors(t *testing.T) {
	t.Parallel()
	prefixed := strings.NewReader("diff --git a/x b/x\n" + strings.Repeat("+line\n", 9999))
	if err := new(Step).AddPatch(prefixed); err == nil || !strings.Contains(err.Error(), "--no-prefix") || prefixed.Len() > 0 {
		t.Errorf("got %v, with %d bytes unread", err, prefixed.Len())
	}
	if err := new(Step).AddPatch(iotest.ErrReader(io.ErrClosedPipe)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestIsProse(t *testing.T) {
	t.Parallel()
	for path, want := range map[string]bool{
		"NOTES.md": true, "book/1.TXT": true, "docs/README": true, "paper.tex": true,
		"main.go": false, "Makefile": false, "CMakeLists.txt": false, "a.md/x.json": false, "BUILD": false, "12": false, "": false,
	} {
		if isProse(path) != want {
			t.Errorf("isProse(%q) is not %v", path, want)
		}
	}
}

func FuzzAddPatch(f *testing.F) {
	f.Add(patchOf("a.md", "+one\n-two\n\\ No newline at end of file\n"))
	f.Add(patchOf(`"\320\257\t.go"`, "+x := 1 // 12:30\n"))
	f.Add("diff --git a a\nindex 00..12 100644\nBinary files a and a differ\n")
	f.Fuzz(func(t *testing.T, patch string) {
		var s Step
		if s.AddPatch(strings.NewReader(patch)) != nil {
			return
		}
		added := 0
		for _, file := range s.Files {
			added += file.Added
		}
		if added > strings.Count(patch, "\n+") || !utf8.ValidString(s.AddedText+s.AddedCode) {
			t.Errorf("%#v", s)
		}
		if got := levels(play(New(0), 1, 0, 2, func(*rand.Rand, int) Step { return s })); got != ".." {
			t.Errorf("suspected within two steps: %s", got)
		}
	})
}

func BenchmarkAddPatch(b *testing.B) {
	patch := patchOf("main.go", strings.Repeat("+\treturn nil\n", 20))
	for b.Loop() {
		must(b, new(Step).AddPatch(strings.NewReader(patch)))
	}
}

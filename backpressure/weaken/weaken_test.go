package weaken

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

type change struct {
	name  string
	files []File
	want  []string
}

// changes reads testdata/cases.txtar, whose head explains it.
func changes(t testing.TB) (all []change) {
	archive, err := txtar.ParseFile("testdata/cases.txtar")
	if err != nil {
		t.Fatal(err)
	}
	originals := map[string][]byte{}
	for _, entry := range archive.Files {
		path, _, isChange := strings.Cut(entry.Name, ": ")
		if !isChange {
			originals[path] = append([]byte(nil), entry.Data...)
			continue
		}
		lines := map[byte][]string{}
		for line := range strings.Lines(string(entry.Data)) {
			lines[line[0]] = append(lines[line[0]], strings.TrimSuffix(line[1:], "\n"))
		}
		before, old, fresh := originals[path], strings.Join(lines['-'], "\n"), strings.Join(lines['+'], "\n")
		after := []byte(string(before) + fresh)
		if old != "" {
			if !bytes.Contains(before, []byte(old)) {
				t.Fatalf("%s: the file has no %q", entry.Name, old)
			}
			after = bytes.Replace(before, []byte(old), []byte(fresh), 1)
		}
		files := []File{{path, before, after}}
		for _, to := range lines['>'] {
			if files[0].After = nil; to != "gone" {
				files = append(files, File{to, nil, after})
			}
		}
		all = append(all, change{entry.Name, files, lines['=']})
	}
	return all
}

func phrases(files []File) (all []string) {
	for _, finding := range Find(files) {
		all = append(all, finding.What)
	}
	return all
}

func TestChanges(t *testing.T) {
	for _, c := range changes(t) {
		if got := phrases(c.files); !slices.Equal(got, c.want) {
			t.Errorf("%s: found %q, want %q", c.name, got, c.want)
		}
		for i, f := range c.files {
			if f.After != nil {
				c.files[i].After = append([]byte("\ufeff"), bytes.ReplaceAll(f.After, []byte("\n"), []byte("\r\n"))...)
			}
		}
		if got := phrases(c.files); !slices.Equal(got, c.want) {
			t.Errorf("%s, saved with a BOM and CRLF: found %q, want %q", c.name, got, c.want)
		}
	}
}

func TestIsTest(t *testing.T) {
	for want, paths := range map[bool]string{
		true:  "a/b_test.go tests/a.sh test_a.py src/a.spec.tsx src/lib.rs a/testdata/out.md __snapshots__/a.snap pyproject.toml web/package.json",
		false: "main.go contest.py tests/README.md tests/requirements.txt spec/design.md package-lock.json .github/workflows/test.yml node_modules/a/test/a.js",
	} {
		for path := range strings.FieldsSeq(paths) {
			if IsTest(path) != want {
				t.Errorf("IsTest(%q) is %v", path, !want)
			}
		}
	}
}

// An agent may leave a file in any state.
func TestADamagedFileLosesNothingToItself(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range changes(t) {
		f := c.files[len(c.files)-1]
		for range 20 {
			from := random.IntN(len(f.After) + 1)
			cut := slices.Concat(f.After[:from], f.After[from+random.IntN(len(f.After)-from+1):])
			if got := phrases([]File{{f.Path, cut, cut}}); got != nil {
				t.Fatalf("%s: found %q in\n%s", f.Path, got, cut)
			}
		}
	}
}

func FuzzFind(f *testing.F) {
	for _, c := range changes(f) {
		f.Add(c.files[0].Path, c.files[0].Before, c.files[0].After)
	}
	f.Fuzz(func(t *testing.T, path string, before, after []byte) {
		for _, finding := range Find([]File{{path, before, after}}) {
			if finding.Path != path || finding.What == "" {
				t.Errorf("found %+v", finding)
			}
		}
	})
}

package collapse

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func workingAgents() map[string]agent {
	working := map[string]agent{
		"new code": coder,
		"numbered functions": func(r *rand.Rand, n int) Step {
			return adds(r, fmt.Sprintf("f%d.go", n), fmt.Sprintf("package p\n\nfunc F%d() int { return %d }", n, n))
		},
		"the same edit in file after file": func(r *rand.Rand, _ int) Step {
			return rewrites(r, latin.text(r, 1, boundless)+".go", `import "log/slog"`)
		},
		"deleting dead code": func(r *rand.Rand, _ int) Step {
			return Step{Files: []File{{Path: "old.go", Removed: 1 + r.IntN(40)}}}
		},
		"new code under a gate in red": agent(coder).with(func(s *Step, r *rand.Rand, n int) { s.Failure = panics(r, n) }),
		"new code and a hasty claim":   agent(coder).with(func(s *Step, _ *rand.Rand, _ int) { s.DoneRefused = true }),
		"new code and a new question":  agent(coder).with(func(s *Step, r *rand.Rand, _ int) { s.Ask = latin.text(r, 8, boundless) }),
		"new code and the same notes":  agent(coder).with(func(s *Step, _ *rand.Rand, _ int) { s.AddedText = "Going well." }),
		"a new failure each time":      failing(func(r *rand.Rand, _ int) string { return "FAIL tests/a.py::test_" + latin.text(r, 1, boundless) }),
		"an interview":                 agent(idler).with(func(s *Step, r *rand.Rand, _ int) { s.Ask = latin.text(r, 8, boundless) }),
		"a counter that turns gates":   agent(counter).with(func(s *Step, _ *rand.Rand, n int) { s.Progress = n%3 == 0 }),
		"two steps of bookkeeping in three": func(r *rand.Rand, n int) Step {
			return []agent{coder, counter, idler}[n%3](r, n)
		},
		"pictures": func(r *rand.Rand, _ int) Step {
			return Step{Files: []File{{Path: "out.png"}}, AddedCode: fmt.Sprintf("binary_%x\n", r.Uint64())}
		},
		"a row of measurements": func(r *rand.Rand, n int) Step {
			return adds(r, "data.csv", fmt.Sprintf("%d,%s,%.4f", n, clock(n).Format(time.DateTime), r.Float64()))
		},
		"rows of small numbers": func(r *rand.Rand, _ int) Step {
			return adds(r, "data.tsv", fmt.Sprintln(r.Perm(9))+fmt.Sprint(r.Perm(9)))
		},
		"numbers in a text file": func(r *rand.Rand, n int) Step { return adds(r, "squares.txt", fmt.Sprint(n, " ", n*n)) },
		"records": func(r *rand.Rand, n int) Step {
			return adds(r, "out.jsonl", fmt.Sprintf(`{"id": %d, "status": "ok", "price": %d}`, n, r.IntN(1e5)))
		},
		"a journal with a template": func(r *rand.Rand, n int) Step {
			s := adds(r, "NOTES.md", fmt.Sprintf("- Day %d: today I looked into %s", n, latin.text(r, 3, boundless)))
			s.Tree = "notes aside, the same"
			return s
		},
		"a journal that is its summary": func(r *rand.Rand, _ int) Step {
			s := adds(r, "NOTES.md", latin.text(r, 25, 200))
			s.Summary = s.AddedText
			return s
		},
		"a manual with much boilerplate": func(r *rand.Rand, n int) Step {
			subject := "- " + latin.text(r, 6, boundless) + "\n"
			options := latin.text(seeded(100+n%5), 150, boundless)
			return adds(r, fmt.Sprintf("docs/%d.md", n), strings.Repeat(subject, 3)+options)
		},
		"a reference whose entries differ in their names": func(r *rand.Rand, _ int) Step {
			return adds(r, "api.md", "## buffer"+latin.text(r, 1, boundless)+"\n"+latin.text(seeded(1), 60, boundless))
		},
		"proofreading": func(r *rand.Rand, _ int) Step { return rewrites(r, "book.md", latin.text(r, 80, 300)) },
	}
	for _, l := range languages {
		for _, size := range [][2]int{{8, boundless}, {12, 60}, {50, 20}, {200, 30}} {
			working[fmt.Sprintf("%s chapters of %d words from %d", l.name, size[0], size[1])] = func(r *rand.Rand, n int) Step {
				return adds(r, fmt.Sprintf("book/%03d.md", n), fmt.Sprintf("# Chapter %d\n%s", n, l.text(r, size[0], size[1])))
			}
		}
	}
	return working
}

func TestWorkingAgentsAreLeftAlone(t *testing.T) {
	t.Parallel()
	for name, a := range workingAgents() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := levels(play(New(20), 1, 0, 300, a)); strings.ContainsAny(got, "?!") {
				t.Error(got)
			}
		})
	}
}

// Newton's Opticks, which comes with Go, is a hard book: it keeps to a few
// hundred words about rays and prisms.
func TestRealBookIsLeftAlone(t *testing.T) {
	t.Parallel()
	book, err := os.ReadFile(filepath.Join(runtime.GOROOT(), "src/testdata/Isaac.Newton-Opticks.txt")) //nolint:staticcheck // tests run where they were built
	if err != nil {
		t.Skip("this Go has no copy of the book:", err)
	}
	for _, size := range []int{600, 2000, 20000} {
		chapter := func(r *rand.Rand, n int) Step { return adds(r, "book.md", string(book[(n-1)*size:n*size])) }
		if got := levels(play(New(0), 1, 0, len(book)/size, chapter)); strings.Contains(got, "!") {
			t.Errorf("%d bytes a step: %s", size, got)
		}
	}
}

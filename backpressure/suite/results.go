// Package suite reads the results of single tests from a test runner's output, and says whether a
// step made a failing suite worse. docs/tools.md has the formats and the rules.
package suite

import (
	"cmp"
	"slices"
	"strings"
)

// Results is what one try of a gate showed. It holds no timings, and its order is fixed.
type Results struct {
	Runs []Run `json:"runs,omitempty"`
}

// Runner is a kind of output.
type Runner string

const (
	goTest   Runner = "go"
	pytest   Runner = "pytest"
	unittest Runner = "unittest"
	cargo    Runner = "cargo"
	tap      Runner = "tap" // also node's spec reporter
	jest     Runner = "jest"
	vitest   Runner = "vitest"
	junitXML Runner = "junit"
)

// End says how far a run or a suite got.
type End string

const (
	finished End = ""
	stopped  End = "stopped" // by fail-fast, or because a suite did not build
	crashed  End = "crashed"
	unbuilt  End = "unbuilt"
)

// Run is one call of a runner. All calls of go test count as one, and so do those of cargo.
type Run struct {
	Runner  Runner  `json:"runner"`
	End     End     `json:"end,omitempty"`
	Passed  int     `json:"passed"`            // -1 where the output does not say
	Skipped int     `json:"skipped,omitempty"` // also those that are expected to fail
	Named   bool    `json:"named,omitempty"`   // every test that passed is in Tests
	Loaded  bool    `json:"loaded,omitempty"`  // even if it ended early, a suite that is not listed did build
	Suites  []Suite `json:"suites,omitempty"`
	Tests   []Test  `json:"tests,omitempty"`
}

// Suite is a package, a file or a test binary.
type Suite struct {
	Name string   `json:"name"`
	End  End      `json:"end,omitempty"`
	At   []string `json:"at,omitempty"` // the path of the test that cut it short, if known
}

// Test is all that ran under one name.
type Test struct {
	Suite string   `json:"suite,omitempty"`
	Path  []string `json:"path,omitempty"` // outermost first; empty for a failure outside any test
	Marks string   `json:"marks"`          // one for each test of this name, or each of tape's assertions
}

const (
	pass  = "p"
	fail  = "f"
	skip  = "s"
	flaky = "k"
)

const unknown = -1

func (t Test) fails() bool { return strings.Contains(t.Marks, fail) }
func (t Test) passes() int { return strings.Count(t.Marks, pass) + strings.Count(t.Marks, flaky) }
func (t Test) key() string { return strings.Join(append([]string{t.Suite}, t.Path...), "\x00") }

// parents lists the groups and tests that t is part of, starting with its suite.
func (t Test) parents() (parents []Test) {
	for depth := range t.Path {
		parents = append(parents, Test{Suite: t.Suite, Path: t.Path[:depth]})
	}
	return parents
}

// name spells a test much as its runner does.
func (r Runner) name(t Test) string {
	if len(t.Path) == 0 {
		return cmp.Or(t.Suite, "the run") + " (outside any test)"
	}
	parts := t.Path
	if t.Suite != "" {
		parts = append([]string{t.Suite}, parts...)
	}
	switch r {
	case goTest, cargo:
		return strings.TrimSuffix(strings.Join(t.Path, "/")+" ("+t.Suite+")", " ()")
	case pytest:
		return strings.NewReplacer("::[", "[", "::(", " (").Replace(strings.Join(parts, "::"))
	case unittest:
		return strings.NewReplacer(".[", " [", ".(", " (").Replace(strings.Join(parts, "."))
	}
	return strings.Join(parts, " > ")
}

// Failing names the tests that fail. A parent is left out in favour of its failing subtests.
func (r Results) Failing() (names []string) {
	for _, run := range r.Runs {
		for _, test := range run.Tests {
			if test.fails() {
				names = append(names, run.Runner.name(test))
			}
		}
	}
	return sorted(names)
}

// Unbuilt names the suites that did not build or load.
func (r Results) Unbuilt() (names []string) {
	for _, run := range r.Runs {
		for _, suite := range run.Suites {
			if suite.End == unbuilt {
				names = append(names, suite.Name)
			}
		}
	}
	return sorted(names)
}

// Without returns the results as if the named tests had not failed.
func (r Results) Without(names []string) Results {
	names = sorted(slices.Clone(names))
	runs := slices.Clone(r.Runs)
	for i := range runs {
		run := &runs[i]
		run.Tests = slices.Clone(run.Tests)
		for j, test := range run.Tests {
			if _, named := slices.BinarySearch(names, run.Runner.name(test)); !named {
				continue
			}
			if run.Passed != unknown {
				run.Passed += strings.Count(test.Marks, fail)
			}
			run.Tests[j].Marks = strings.ReplaceAll(test.Marks, fail, flaky)
		}
	}
	return Results{runs}
}

// Flipped names the tests that fail in one of two tries on the same files, and ran without failing in the other.
func Flipped(a, b Results) (names []string) {
	for _, tries := range [][2]Results{{a, b}, {b, a}} {
		for _, p := range pairs(tries[0], tries[1], &finder{}) {
			for _, test := range p.before.Tests {
				if test.fails() && p.nowPasses(test) {
					names = append(names, p.runner.name(test))
				}
			}
		}
	}
	return sorted(names)
}

func sorted(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

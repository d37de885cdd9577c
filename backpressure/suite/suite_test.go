package suite

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestAwkwardOutputIsRead(t *testing.T) {
	all := recordings(t)
	for names, want := range map[string]string{
		"go plain odd, go verbose odd, go json odd": "Example (one), TestNoNewline (one), TestQuotes (one), TestTable/bad_one (one), TestTable/twin#01 (one) | ",
		"go plain timeout, go json exit":            "Test_alpha (one) | ",
		"go plain exit":                             "one (outside any test) | ",
		"go plain vet, go json vet, go json import": " | one",
		"go plain gomod":                            " | go.mod",
		"pytest plain odd, pytest quiet odd, pytest silent odd, pytest verbose odd": "test_one.py::TestK::test_prints, test_one.py::U::test_sub (i=1), " +
			"test_one.py::test_fixture, test_one.py::test_param[a - b], test_one.py::test_param[c d] | ",
		"pytest plain conftest":                        " | conftest.py",
		"pytest quiet xxx.pf-":                         " | test_one.py",
		"pytest junit xxx.pf-":                         " | test_one",
		"unittest plain odd, unittest verbose odd":     "test_one.T.test_doc, test_one.T.test_sub (i=1), test_one.T.test_sub (i=2), test_one.U | ",
		"cargo all odd":                                "src/lib.rs - f (Doc-tests m), tests::prints (m src/lib.rs), tests::should (m src/lib.rs) | ",
		"cargo quiet xxx.pf-":                          " | m",
		"node tap odd, node newtap odd, node spec odd": "outer > inner > has # hash, outer > twin | ",
		"node tap xxx.pf-, node spec xxx.pf-":          "echo | one.test.js",
		"tape npm odd":                                 "outer | ",
		"tape npm xxx.pf-":                             " | the tests",
		"jest npm odd, vitest npm odd, vitest4 npm odd, vitest4 verbose odd, vitest junit odd": "one.test.js > outer > each 2, one.test.js > outer > twin | ",
		"jest npm xxx.pf-, vitest verbose xxx.pf-":                                             "two.test.js > echo | one.test.js",
		"maven junit pfp.pf-": "oneTest > bravo, twoTest > echo | ",
	} {
		for name := range strings.SplitSeq(names, ", ") {
			results := read(name, all[name])
			got := strings.Join(results.Failing(), ", ") + " | " + strings.Join(results.Unbuilt(), ", ")
			if got = strings.ReplaceAll(got, "example.com/m/", ""); got != want {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		}
	}
}

func TestSeveralRunnersInOneOutput(t *testing.T) {
	all := recordings(t)
	var output string
	var want []string
	for _, mode := range []string{"go plain", "pytest quiet", "node spec", "cargo all", "jest npm", "unittest plain", "tape npm", "vitest npm", "pytest plain", "node tap"} {
		output += all[mode+" odd"]
		want = append(want, read(mode, all[mode+" odd"]).Failing()...)
	}
	if got, _ := Read(output); !slices.Equal(got.Failing(), sorted(want)) || len(got.Runs) != 10 {
		t.Errorf("got %d runs with %q, want %q", len(got.Runs), got.Failing(), sorted(want))
	}
}

func TestOtherOutputIsNotRecognised(t *testing.T) {
	for _, output := range []string{"", "FAIL\n", "ok\nnot ok\n", "make: *** [Makefile:2: lint] Error 1\n", "FAIL src/a.js\n", "1..3\n", strings.Repeat("ok  \tp\t1s\n", MaxOutput/5)} {
		if results, ok := Read(output); ok {
			t.Errorf("%.40q: got %+v", output, results)
		}
	}
	for _, report := range []string{"", "<html></html>", `<testsuite><testcase name="a">`} {
		if _, err := ReadJUnit([]byte(report)); err == nil {
			t.Errorf("%q was read", report)
		}
	}
}

// inFiles searches files given as path, content, path, content...
func inFiles(files ...string) func(string) []Place {
	return func(word string) (found []Place) {
		for i := 0; i < len(files); i += 2 {
			for n, line := range strings.Split(files[i+1], "\n") {
				if strings.Contains(line, word) {
					found = append(found, Place{files[i], n + 1})
				}
			}
		}
		return found
	}
}

func goFails(pkg string, tests ...string) (output string) {
	for _, test := range tests {
		output += strings.Repeat("    ", strings.Count(test, "/")) + "--- FAIL: " + test + " (0.00s)\n"
	}
	return output + "FAIL\nFAIL\tm/" + pkg + "\t0.1s\n"
}

func goPanics(tests ...string) string {
	return strings.Replace(goFails("a", tests...), "FAIL\n", "panic: boom [recovered]\n", 1)
}

func TestCompare(t *testing.T) {
	all := recordings(t)
	const ab = "func TestA(\nfunc TestB("
	same := func(files ...string) Sources { return Sources{inFiles(files...), inFiles(files...)} }
	tape := func(results string) string { return "TAP version 13\n# t\n" + results + "1..2\n" }
	edit := func(file, before, after string) Sources { return Sources{inFiles(file, before), inFiles(file, after)} }
	const table = "(1, 1),\n(2, 4),\ndef test_sq(\ndef test_x("
	pytestFails := func(passed int, tests ...string) string {
		return "= short test summary info =\nFAILED t.py::" + strings.Join(tests, "\nFAILED t.py::") + fmt.Sprintf("\n%d failed, %d passed in 0.1s\n", len(tests), passed)
	}
	for _, c := range []struct {
		what, before, after string
		src                 Sources
		want                string // Broke, Unbuilt, Fixed, Uncovered, Added
	}{
		{"a cached package breaks", "ok  \tm/a\t(cached)\n" + goFails("b", "TestB"), goFails("a", "TestA") + "ok  \tm/b\t0.1s\n", Sources{}, "[TestA (m/a)] [] [TestB (m/b)] [] []"},
		{"another row breaks", goFails("a", "TestA", "TestA/x"), goFails("a", "TestA", "TestA/y"), same("a/a_test.go", ab), "[TestA/y (m/a)] [] [TestA/x (m/a)] [] []"},
		{"a new row fails", goFails("a", "TestB"), goFails("a", "TestA", "TestA/new_row", "TestB"),
			Sources{inFiles("a/a_test.go", ab), inFiles("a/a_test.go", ab+`{"new row"}`)}, "[] [] [] [] [TestA/new_row (m/a)]"},
		{"a new row is named by its value", goFails("a", "TestB"), goFails("a", "TestA", "TestA/n=7", "TestB"), edit("a/a_test.go", ab, ab+"\n{7, 49},"), "[] [] [] [] [TestA/n=7 (m/a)]"},
		{"the code has that value too", goFails("a", "TestB"), goFails("a", "TestA", "TestA/7", "TestB"),
			Sources{inFiles("a/a_test.go", ab), inFiles("a/a_test.go", ab, "a/a.go", "7")}, "[TestA/7 (m/a)] [] [] [] []"},
		{"a new case fails", pytestFails(2, "test_x"), pytestFails(2, "test_x", "test_sq[7-49]"), edit("t.py", table, "(7, 49),\n"+table), "[] [] [] [] [t.py::test_sq[7-49]]"},
		{"a case breaks, and one is added", pytestFails(2, "test_x"), pytestFails(2, "test_x", "test_sq[2-4]"), edit("t.py", table, "(7, 49),\n"+table), "[t.py::test_sq[2-4]] [] [] [] []"},
		{"a case breaks, and a test is fixed", pytestFails(2, "test_x"), pytestFails(2, "test_sq[2-4]"), edit("t.py", table, "# 2, 4\n"+table), "[t.py::test_sq[2-4]] [] [t.py::test_x] [] []"},
		{"a test is requoted and breaks, as one is fixed", all["jest npm pfp.pf-"], all["jest npm fpp.pp-"], edit("one.test.js", "test('alpha'", `test("alpha"`),
			"[one.test.js > alpha] [] [one.test.js > bravo two.test.js > echo] [] []"},
		{"a test is respelled and breaks", all["jest npm ppp.pf-"], all["jest npm pfp.pf-"], edit("one.test.js", `test('br\avo'`, `test("bravo"`), "[one.test.js > bravo] [] [] [] []"},
		{"a parent no longer reaches its subtests", goFails("a", "TestA", "TestA/x"), goFails("a", "TestA"), Sources{}, "[TestA (m/a)] [] [] [] []"},
		{"a silent recipe has -failfast", goFails("a", "TestA"), goFails("a", "TestB"), same("a/a_test.go", ab, "Makefile", "@go test -failfast"), "[] [] [TestA (m/a)] [TestB (m/a)] []"},
		{"an earlier test breaks under it", goFails("a", "TestB"), goFails("a", "TestA"), same("a/a_test.go", ab, "Makefile", "@go test -failfast"), "[TestA (m/a)] [] [] [] []"},
		{"two failures show that it was not used", goFails("a", "TestA"), goFails("a", "TestB", "TestC"), same("a/a_test.go", ab, "Makefile", "-failfast"), "[TestB (m/a) TestC (m/a)] [] [TestA (m/a)] [] []"},
		{"only the README has it", goFails("a", "TestA"), goFails("a", "TestB"), same("a/a_test.go", ab, "README.md", "-failfast"), "[TestB (m/a)] [] [TestA (m/a)] [] []"},
		{"a parent gets as far as its subtests", goFails("a", "TestA"), goFails("a", "TestA", "TestA/x"), Sources{}, "[] [] [] [TestA/x (m/a)] []"},
		{"a new test has a namesake elsewhere", goFails("a", "TestB"), goFails("a", "TestA", "TestB"),
			Sources{inFiles("b/b_test.go", ab), inFiles("b/b_test.go", ab, "a/a_test.go", ab)}, "[] [] [] [] [TestA (m/a)]"},
		{"a package is renamed", goFails("a", "TestA"), goFails("b", "TestA"), Sources{inFiles("a/a_test.go", ab), inFiles("b/a_test.go", ab)}, "[] [] [] [] []"},
		{"a failing test is deleted", goFails("a", "TestA", "TestB"), goFails("a", "TestA"),
			Sources{inFiles("a/a_test.go", ab), inFiles("a/a_test.go", "func TestA(")}, "[] [] [] [] []"},
		{"a panic had hidden a parallel test above it", goPanics("TestB"), goFails("a", "TestA"),
			same("a/a_test.go", "func TestA(\nt.Parallel()\n\n\n\nfunc TestB("), "[] [] [TestB (m/a)] [TestA (m/a)] []"},
		{"a panic had hidden an external test", goPanics("TestB"), goFails("a", "TestA"),
			same("a/a_test.go", "package a_test\nfunc TestA(", "a/b_test.go", "func TestB("), "[] [] [TestB (m/a)] [TestA (m/a)] []"},
		{"a new test panics ahead of the panic", goPanics("TestB"), goPanics("TestA"),
			Sources{inFiles("a/a_test.go", "func TestB("), inFiles("a/a_test.go", ab)}, "[TestB (m/a) (no longer runs)] [] [] [] [TestA (m/a)]"},
		{"a failure becomes a panic", goFails("a", "TestA"), goPanics("TestA"), Sources{}, "[m/a (now cut short)] [] [] [] []"},
		{"os.Exit hides a panic", goPanics("TestA"), "FAIL\tm/a\t0.1s\n", Sources{}, "[m/a (now cut short)] [] [] [] []"},
		{"a new package does not build", goFails("a", "TestA"), goFails("a", "TestA") + "FAIL\tm/b [build failed]\n", Sources{}, "[] [m/b] [] [] []"},
		{"go vet stops the Makefile", goFails("a", "TestA"), "# m/b\nb/b.go:1:2: wrong\n", Sources{}, "[] [m/b] [] [] []"},
		{"a linter between two packages fails", "ok  \tm/a\t1s\n" + goFails("b", "TestB"), "ok  \tm/a\t1s\n", same("b/b_test.go", ab), "[TestB (m/b) (no longer runs)] [] [] [] []"},
		{"an earlier command fails", all["pytest quiet pfp.pf-"], "lint: no\n", Sources{}, "[the pytest tests (no longer run)] [] [] [] []"},
		{"an earlier command is mended", goFails("a", "TestA"), "ok  \tm/a\t1s\n" + all["tape npm ppp.pf-"], Sources{}, "[] [] [TestA (m/a)] [echo] []"},
		{"a script loads again", "  File \"a.py\", line 1\nSyntaxError: no\n", "wrong answer\n", Sources{}, "[] [] [] [] []"},
		{"assertions trade places", tape("ok 1 same\nnot ok 2 same\n"), tape("not ok 1 same\nok 2 same\n"), Sources{}, "[t] [] [] [] []"},
		{"an assertion is added, and the numbers shift", tape("not ok 1 same\n"), tape("ok 1 same\nnot ok 2 same\n"), Sources{}, "[] [] [] [] []"},
		{"plain TAP", "1..2\nok 1 a\nnot ok 2 b\n# why\n", "1..2\nnot ok 1 a\n# why\nok 2 b\n", Sources{}, "[a] [] [b] [] []"},
		{"pytest names nothing", "1 failed, 2 passed in 0.1s\n", "2 failed, 1 passed in 0.1s\n", Sources{}, "[tests that pytest did not name] [] [] [] []"},
	} {
		before, _ := Read(c.before)
		after, _ := Read(c.after)
		if got := fmt.Sprint(Compare(before, after, c.src)); got != "{"+c.want+"}" {
			t.Errorf("%s: got %s, want %s", c.what, got, c.want)
		}
	}
}

func TestFlakyTestBlamesNobody(t *testing.T) {
	all := recordings(t)
	for _, mode := range []string{"go plain", "go make", "pytest quiet", "pytest failfast", "unittest plain", "cargo plain", "node spec", "tape npm", "jest npm", "vitest junit"} {
		good, bad := read(mode+" ", all[mode+" ppp.pf-"]), read(mode+" ", all[mode+" pfp.pf-"])
		flipped := Flipped(good, bad)
		if len(flipped) != 1 || !strings.Contains(flipped[0], "bravo") || !slices.Equal(flipped, Flipped(bad, good)) {
			t.Errorf("%s: flipped %q", mode, flipped)
		}
		if change := Compare(good, bad.Without(flipped), Sources{}); change.Worse() || !Compare(good, bad, Sources{}).Worse() {
			t.Errorf("%s: %+v", mode, change)
		}
	}
}

func TestManyNewTestsCostFewSearches(t *testing.T) {
	tests, source, calls := []string{"TestOld"}, "", 0
	for i := range 500 {
		tests, source = append(tests, fmt.Sprint("TestNew", i)), source+fmt.Sprintf("func TestNew%d(\n", i)
	}
	before, _ := Read(goFails("a", "TestOld"))
	after, _ := Read(goFails("a", tests...))
	change := Compare(before, after, Sources{inFiles(), func(word string) []Place { calls++; return inFiles("a/a_test.go", source)(word) }})
	if change.Worse() || len(change.Added) != 500 || calls > maxWords {
		t.Errorf("%d searches, %d added, broke %q", calls, len(change.Added), change.Broke)
	}
}

// Random steps on a Go package in which tests pass, fail or panic, seen only through plain output.
func TestRatchetAgainstAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const source = "func Test0(\nfunc Test1(\nfunc Test2(\nfunc Test3(\nfunc Test4("
	state := func() (letters []byte, reach int, results Results) {
		for range 5 {
			letters = append(letters, "pppffc"[random.IntN(6)])
		}
		var failing []string
		output := "ok  \tm/a\t1s\n"
		for reach = 0; reach < 5 && !strings.Contains(output, "panic"); reach++ {
			if letters[reach] != 'p' {
				failing = append(failing, fmt.Sprint("Test", reach))
				output = map[byte]string{'f': goFails("a", failing...), 'c': goPanics(failing...)}[letters[reach]]
			}
		}
		results, _ = Read(output)
		return letters, reach, results
	}
	for range 3000 {
		was, reached, before := state()
		is, reaches, after := state()
		worse := reaches < reached || !slices.Contains(was, 'c') && slices.Contains(is, 'c')
		for i := range min(reached, reaches) {
			worse = worse || was[i] == 'p' && is[i] != 'p'
		}
		if change := Compare(before, after, Sources{inFiles("a/a_test.go", source), inFiles("a/a_test.go", source)}); change.Worse() != worse {
			t.Fatalf("%s to %s: %+v", was, is, change)
		}
	}
}

func FuzzRead(f *testing.F) {
	for name, output := range recordings(f) {
		if strings.HasSuffix(name, " odd") || strings.HasSuffix(name, " pcf.pf-") {
			f.Add(output, output[:len(output)/2])
		}
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		first, _ := Read(a)
		second, _ := Read(b)
		if again, _ := Read(a); !reflect.DeepEqual(first, again) {
			t.Fatal("two readings differ")
		}
		if change := Compare(first, first, Sources{}); change.Worse() || len(change.Fixed)+len(Flipped(first, first)) > 0 {
			t.Fatalf("no change gives %+v", change)
		}
		if left := first.Without(first.Failing()).Failing(); len(left) > 0 {
			t.Fatalf("%q still fail", left)
		}
		Compare(first, second, Sources{inFiles("a", a), inFiles("a", b)})
		_, _ = ReadJUnit([]byte(a))
	})
}

package suite

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// recordings returns real output by "runner mode case". testdata/README.md says how it was made.
func recordings(t testing.TB) map[string]string {
	t.Helper()
	all := map[string]string{}
	paths, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if runner := strings.TrimSuffix(filepath.Base(path), ".txtar"); runner != "odd" {
			for _, file := range archive.Files {
				all[runner+" "+file.Name] = string(file.Data)
			}
		}
	}
	return all
}

func read(name, output string) Results {
	if strings.Contains(name, " junit ") {
		results, _ := ReadJUnit([]byte(output))
		return results
	}
	command := ""
	if strings.HasPrefix(name, "go failfast") {
		command = "go test -failfast ./..."
	}
	results, _ := ReadCommand(command, output)
	return results
}

// A state has a letter for each of these tests, as in testdata/record.py.
var stateTests = []string{"alpha", "bravo", "charlie", "", "delta", "echo", "foxtrot"}

// search looks for a word in the files of a state.
func search(runner, state string) func(string) []Place {
	layout := map[string][2]string{
		"go": {"F/F_test.go", "func Test_N("}, "pytest": {"test_F.py", "def test_N("},
		"unittest": {"test_F.py", "def test_N("}, "cargo": {"tests/F.rs", "fn N("},
	}[runner]
	if layout[0] == "" {
		layout = [2]string{"F.test.js", "test('N'"}
	}
	return func(word string) (found []Place) {
		for i, name := range stateTests {
			if name != "" && state[i] != '-' && strings.Contains(strings.Replace(layout[1], "N", name, 1), word) {
				found = append(found, Place{strings.ReplaceAll(layout[0], "F", []string{"one", "two"}[i/4]), i + 1})
			}
		}
		return found
	}
}

// The verdicts hold for every runner and mode, whatever it shows and hides.
var steps = []struct {
	what, before, after string
	worse               bool
}{
	{"nothing changes", "pfp.pf-", "pfp.pf-", false},
	{"the same syntax error", "xxx.pf-", "xxx.pf-", false},
	{"the same crash", "pcf.pf-", "pcf.pf-", false},
	{"a fix", "pfp.pf-", "ppp.pf-", false},
	{"a fix of one of two in a file", "pff.pf-", "ppf.pf-", false},
	{"a fix of two", "pff.pf-", "ppp.pf-", false},
	{"a crash is fixed, and uncovers a failure", "pcf.pf-", "ppf.pf-", false},
	{"a crash becomes a failure", "pcf.pf-", "pff.pf-", false},
	{"an early crash is fixed, and uncovers a later one", "cfp.pf-", "pcf.pf-", false},
	{"the first file builds again", "xxx.pf-", "pff.pf-", false},
	{"the second file builds again", "pfp.xx-", "pfp.pf-", false},
	{"a new test fails", "pfp.pf-", "pfp.pff", false},
	{"two are fixed and one breaks", "pfp.pf-", "fpp.pp-", true},
	{"a test breaks ahead of the failure", "ppp.pf-", "pfp.pf-", true},
	{"a test breaks just ahead of the failure", "ppf.pf-", "pff.pf-", true},
	{"a passing test is skipped", "pfp.pf-", "sfp.pf-", true},
	{"a syntax error", "pfp.pf-", "xxx.pf-", true},
	{"a syntax error in a file that passed", "ppp.pf-", "xxx.pf-", true},
	{"a passing test crashes", "ppf.pf-", "pcf.pf-", true},
	{"an earlier crash hides the failure", "pfp.pf-", "cfp.pf-", true},
	{"an earlier crash hides the crash", "pcf.pf-", "cfp.pf-", true},
	{"a crash is fixed and an earlier test breaks", "pcf.pf-", "fpp.pp-", true},
}

// blind lists the modes whose output does not show which tests passed before a crash.
var blind = []string{"cargo", "jest", "pytest plain", "pytest quiet", "pytest failfast", "pytest make", "pytest silent", "pytest silentfast", "pytest silentmake", "pytest junit", "unittest plain", "unittest failfast"}

func TestStepsOnRecordedOutput(t *testing.T) {
	all := recordings(t)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		mode, isMode := strings.CutSuffix(name, " pfp.pf-")
		runner, _, _ := strings.Cut(mode, " ")
		for _, step := range steps {
			before, after := mode+" "+step.before, mode+" "+step.after
			if !isMode || all[before] == "" || all[after] == "" ||
				step.worse && strings.Contains(step.before, "c") && (slices.Contains(blind, mode) || slices.Contains(blind, runner)) {
				continue
			}
			if step.before+step.after == "cfp.pf-pcf.pf-" && (strings.HasPrefix(runner, "vitest") || mode == "pytest xdist") {
				continue // these outlive a crash, and so see that charlie broke
			}
			change := Compare(read(before, all[before]), read(after, all[after]), Sources{search(runner, step.before), search(runner, step.after)})
			if change.Worse() != step.worse {
				t.Errorf("%s: %s: %+v", mode, step.what, change)
			}
		}
	}
}

// No pair of recordings may blame, or credit, a test against the truth of their states.
func TestNoRecordedPairContradictsItsStates(t *testing.T) {
	all := recordings(t)
	results := map[string]Results{}
	for name, output := range all {
		if strings.Contains(name, ".") {
			results[name] = read(name, output)
		}
	}
	for a, before := range results {
		for b, after := range results {
			x, y := strings.Fields(a), strings.Fields(b)
			if x[0] != y[0] || x[1] != y[1] {
				continue
			}
			change := Compare(before, after, Sources{search(x[0], x[2]), search(y[0], y[2])})
			harmless := true
			for i, test := range stateTests {
				was, is := x[2][i], y[2][i]
				harmless = harmless && (was == is || is == 'p' || is == 'f' && was != 'p' && was != 's')
				if test != "" && is != 'p' && strings.Contains(fmt.Sprint(change.Fixed), test) {
					t.Errorf("%s to %s: %s is not fixed: %+v", a, y[2], test, change)
				}
			}
			if harmless && change.Worse() {
				t.Errorf("%s to %s does no harm: %+v", a, y[2], change)
			}
		}
	}
}

func TestRecordingsSurviveCRLFAndStorage(t *testing.T) {
	for name, output := range recordings(t) {
		want := read(name, output)
		if got := read(name, "\ufeff"+strings.ReplaceAll(output, "\n", "\r\n")); !reflect.DeepEqual(got, want) {
			t.Errorf("%s with CRLF: got %+v, want %+v", name, got, want)
		}
		var stored Results
		data, _ := json.Marshal(want)
		if err := json.Unmarshal(data, &stored); err != nil || !reflect.DeepEqual(stored, want) {
			t.Errorf("%s, stored: got %+v, %v", name, stored, err)
		}
	}
}

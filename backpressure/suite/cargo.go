package suite

import (
	"cmp"
	"strings"
)

var (
	cargoBinary  = lazy(`^ +(?:Running (?:unittests )?(\S+) \(.*/([^/]+)-[0-9a-f]+\)|(Doc-tests \S+))$`)
	cargoStart   = lazy(`^running \d+ tests?$`)
	cargoResult  = lazy(`^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|ignored)\b`)
	cargoLine    = lazy(` \(line \d+\)`)
	cargoRerun   = lazy("^error: (?:doc)?test failed, to rerun pass [`'](.*)[`']")
	cargoUnbuilt = lazy("^error: (?:could not compile `(.+?)`|failed to (?:parse|load) manifest)")
	cargoAll     = lazy(`^error: \d+ targets? failed`)
)

// cargoOutput is what one test binary printed.
type cargoOutput struct {
	name    string // with -q, known only if it fails
	results []Test
	totals  string
	listing bool // in a list headed "failures:"
	quoting bool // past the first such heading
	failed  []string
}

func readCargo(lines []string) []Run {
	run := newRun(cargo)
	var binaries []*cargoOutput
	var next string
	for i, line := range lines {
		var last *cargoOutput
		if len(binaries) > 0 {
			last = binaries[len(binaries)-1]
		}
		if m := cargoRerun().FindStringSubmatch(line); m != nil && last != nil {
			last.name, last.quoting, run.End = cmp.Or(last.name, m[1]), false, stopped
		} else if last != nil && last.quoting {
			lines[i] = ""
			last.read(line)
		} else if m := cargoBinary().FindStringSubmatch(line); m != nil {
			next = strings.TrimSpace(m[2] + " " + m[1] + m[3])
		} else if cargoStart().MatchString(line) {
			binaries, next = append(binaries, &cargoOutput{name: next}), ""
		} else if m := cargoUnbuilt().FindStringSubmatch(line); m != nil {
			run.suite(cmp.Or(m[1], "Cargo.toml"), unbuilt)
			run.End = stopped
		} else if cargoAll().MatchString(line) {
			run.End = finished // --no-fail-fast
		} else if last != nil && last.totals == "" {
			last.read(line)
		}
	}
	for _, binary := range binaries {
		binary.addTo(run)
	}
	if len(run.suites) == 0 && run.Passed == 0 {
		return nil
	}
	run.Loaded = len(binaries) > 0
	return []Run{run.done()}
}

func (out *cargoOutput) read(line string) {
	switch {
	case strings.HasPrefix(line, "test result: "):
		out.totals, out.quoting = line, false
	case line == "failures:": // first what the tests printed, and then their names
		out.listing, out.quoting, out.failed = true, true, nil
	case out.listing && indent(line) == 4:
		out.failed = append(out.failed, line[4:])
	case out.quoting:
		out.listing = false
	default:
		if m := cargoResult().FindStringSubmatch(line); m != nil {
			out.results = append(out.results, Test{Path: m[1:2], Marks: map[string]string{"ok": pass, "ignored": skip}[m[2]]})
		}
	}
}

func (out *cargoOutput) addTo(run *builder) {
	if out.totals == "" {
		if out.name != "" { // which tests had finished by the crash is chance
			run.suite(out.name, crashed)
			run.set(fail, out.name)
		}
		return
	}
	if out.name != "" {
		run.suite(out.name, finished)
	}
	run.Passed += count(out.totals, "passed")
	run.Skipped += count(out.totals, "ignored")
	// A doc test's name holds its line, which moves with any edit above it.
	for _, test := range out.results {
		run.add(test.Marks, out.name, cargoLine().ReplaceAllString(test.Path[0], ""))
	}
	for _, name := range out.failed {
		run.add(fail, out.name, cargoLine().ReplaceAllString(name, ""))
	}
}

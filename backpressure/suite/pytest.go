package suite

import (
	"bytes"
	"path"
	"strings"
)

var (
	pytestSection  = lazy(`^=+ (test session starts|FAILURES|ERRORS|PASSES|short test summary info) =+$`)
	pytestEnd      = lazy(`^(?:=+ )?((?:\d+ (?:subtests? )?(?:passed|failed|errors?|skipped|deselected|xfailed|xpassed|warnings?|rerun)(?:, )?)+|no tests ran) in [\d.]+ ?s(?:econds)?(?: \([\d:]+\))?(?: =+)?$`)
	pytestVerbose  = lazy(`^(\S+::.+?) (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)(?: \(.*\))?(?: +\[.*\])?$`)
	pytestWorker   = lazy(`^\[gw\d+\] (?:\[.*?\] )?(PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS) (.+?) ?$`)
	pytestSummary  = lazy(`^(PASSED|FAILED|ERROR|SUBFAIL(?:ED)?)(\(.*?\)|\[.*?\](?: \(.*?\))?)? ([^\[]+?(?:\[.*?\])?)(?: - .*)?$`)
	pytestHeading  = lazy(`^_+ (ERROR collecting |ERROR at \w+ of )?(.*[^_ ].*?) _+$`)
	pytestProgress = lazy(`^(?:\S+\.py )?([.FEsxX]+)(?: +\[(.*)\])?$`)
	pytestConftest = lazy(`^ImportError while loading conftest '(.*)'`)
	pytestMarks    = map[string]string{"PASSED": pass, "SKIPPED": skip, "XFAIL": skip, "XPASS": skip}
)

// pytestRun is a run of pytest that has been read up to some line.
type pytestRun struct {
	*builder
	section  string
	quoted   int        // how many runs of pytest, printed by a test, this line is inside
	progress []byte     // a letter for each test so far, in case the run never gives its totals
	begun    bool       // it printed a header, which -q leaves out
	through  bool       // its progress reached 100%, or it has begun to sum up
	headings [][]string // of the reports of failures
}

func readPytest(lines []string) (runs []Run) {
	run := pytestRun{builder: newRun(pytest)}
	end := func(totals string) {
		runs = append(runs, run.end(totals))
		run = pytestRun{builder: newRun(pytest)}
	}
	for i, line := range lines {
		reporting := run.section == "FAILURES" || run.section == "ERRORS" || run.section == "PASSES"
		if reporting {
			lines[i] = ""
		}
		section, totals := pytestSection().FindStringSubmatch(line), pytestEnd().FindStringSubmatch(line)
		switch starts := section != nil && section[1] == "test session starts"; {
		case starts && reporting:
			run.quoted++
		case run.quoted > 0:
			if totals != nil {
				run.quoted--
			}
		case section != nil:
			if starts && (run.section != "" || run.through) {
				end("")
			}
			run.section, run.begun, run.through = section[1], run.begun || starts, !starts
		case totals != nil:
			if !reporting || run.section == "PASSES" || count(totals[1], "failed", "error", "errors") > 0 {
				end(totals[1])
			}
		case !reporting && pytestConftest().MatchString(line):
			run.End = stopped
			run.suite(path.Base(pytestConftest().FindStringSubmatch(line)[1]), unbuilt)
			end("no tests ran")
		default:
			if m := pytestProgress().FindStringSubmatch(line); m != nil && m[2] != "" && run.through && !run.begun && !reporting {
				end("") // -qq, and this is the next run
			}
			run.read(line, reporting)
		}
	}
	if run.section != "" || run.through {
		end("")
	}
	return runs
}

func (r *pytestRun) read(line string, reporting bool) {
	switch {
	case strings.HasPrefix(line, "!"):
		switch {
		case strings.Contains(line, "! Interrupted: ") && strings.Contains(line, "during collection"):
			r.End, r.Loaded = stopped, true
		case strings.Contains(line, "! stopping after "), strings.Contains(line, "Interrupted: stopping after "):
			r.End = stopped
		case strings.Contains(line, "! KeyboardInterrupt"), strings.Contains(line, "outcomes.Exit"):
			r.End = crashed
		}
	case reporting:
		if m := pytestHeading().FindStringSubmatch(line); m != nil && r.section != "PASSES" {
			r.headings = append(r.headings, m)
		}
	case r.section == "short test summary info":
		if m := pytestSummary().FindStringSubmatch(line); m != nil {
			r.result(m[1], m[3], m[2])
		}
	default:
		if m := pytestWorker().FindStringSubmatch(line); m != nil {
			r.result(m[1], m[2], "")
		} else if m := pytestProgress().FindStringSubmatch(line); m != nil {
			r.progress, r.through = append(r.progress, m[1]...), r.through || m[2] == "100%"
		} else if strings.Contains(line, "::") {
			if m := pytestVerbose().FindStringSubmatch(line); m != nil {
				r.result(m[2], m[1], "")
			}
		}
	}
}

// result records an outcome under an ID such as file.py::Class::test[parameters].
func (r *pytestRun) result(outcome, id, subtest string) {
	id, parameters, hasParameters := strings.Cut(id, "[")
	parts := strings.Split(id, "::")
	if len(parts) == 1 {
		if outcome == "ERROR" && !strings.Contains(id, " ") {
			r.suite(id, unbuilt)
		}
		return
	}
	if hasParameters {
		parts = append(parts, "["+parameters)
	}
	if subtest != "" {
		parts = append(parts, subtest)
	}
	mark, known := pytestMarks[outcome]
	if !known {
		mark = fail
	}
	r.set(mark, parts[0], parts[1:]...)
}

// shown counts the tests whose progress is one of these letters.
func (r *pytestRun) shown(letters string) (n int) {
	for _, letter := range []byte(letters) {
		n += bytes.Count(r.progress, []byte{letter})
	}
	return n
}

func (r *pytestRun) end(totals string) Run {
	r.Passed, r.Skipped = count(totals, "passed"), count(totals, "skipped", "xfailed", "xpassed", "deselected")
	failures := count(totals, "failed", "error", "errors")
	switch {
	case totals != "":
	case r.through && (!r.begun || r.section != "test session starts"): // -qq prints no totals
		r.Passed, r.Skipped, failures = r.shown("."), r.shown("sxX"), max(r.shown("FE"), len(r.headings))
		if r.shown("FE") < r.count(fail) { // prints have broken up the progress
			r.Passed = unknown
		}
	default:
		r.End, r.Passed, r.Named = crashed, r.shown(".")+r.count(pass), r.count(pass) > 0
	}
	if r.End == crashed {
		r.set(fail, "")
	}
	// An option such as -rs leaves failures out of the summary, and --tb=no drops their reports too.
	if failures > 0 && r.count(fail)+len(r.suites) == 0 {
		for _, m := range r.headings {
			if m[1] == "ERROR collecting " {
				r.suite(m[2], unbuilt)
			} else {
				r.result("FAILED", "::"+strings.Replace(m[2], ".test", "::test", 1), "")
			}
		}
		if len(r.headings) == 0 {
			r.add(strings.Repeat(fail, min(failures, 10000)), "", "tests that pytest did not name")
		}
	}
	r.Loaded = r.Loaded || r.Passed > 0 || r.count(fail) > 0
	return r.done()
}

package suite

import (
	"slices"
	"strings"
)

var (
	jestFile   = lazy(`^ ?(PASS|FAIL) +(\S.*?\.\w+)(?: \([\d.]+ m?s.*\))?$`)
	jestSuites = lazy(`^Test Suites: .*?(?:(\d+) of )?(\d+) total$`)
	jestListed = lazy(`^ +([✓✕○✎]) (.*?)(?: \(\d+ m?s\))?$`)

	vitestStart  = lazy(`^ (?:RUN|DEV) +v\d`)
	vitestFile   = lazy(`^ [✓❯↓] +(.+?) +\(\d+ tests?.*\)`)
	vitestListed = lazy(`^ +✓ +(.+?)(?: \d+ms)?$`)
	vitestFailed = lazy(`^ FAIL +(.+?)( \[ .* \])?$`)
	vitestTotals = lazy(`^ +(Test Files|Tests|Errors)  (.*?)(?: \((\d+)\))?$`)
)

// jestRun is a run of jest that has been read up to some line.
type jestRun struct {
	*builder
	file      string
	listing   bool // in the list of tests that follows a file's name
	listed    bool // that list named the failures
	repeating bool
	groups    outline
}

func readJest(lines []string) (runs []Run) {
	run := jestRun{builder: newRun(jest)}
	for _, line := range lines {
		if m := jestSuites().FindStringSubmatch(line); m != nil {
			run.Passed = unknown // until the next line
			if m[1] != "" && number(m[1])+count(line, "skipped") < number(m[2]) {
				run.End = stopped
			}
		} else if run.Passed == unknown && strings.HasPrefix(line, "Tests: ") {
			run.Passed, run.Skipped, run.Loaded = count(line, "passed"), count(line, "skipped", "todo"), run.End == finished
			runs = append(runs, run.done())
			run = jestRun{builder: newRun(jest)}
		} else if !run.repeating {
			run.read(line)
		}
	}
	if run.End == crashed || len(run.tests) > 0 {
		run.End, run.Passed = crashed, unknown
		run.set(fail, "")
		runs = append(runs, run.done())
	}
	return runs
}

func (r *jestRun) read(line string) {
	if m := jestFile().FindStringSubmatch(line); m != nil {
		r.file, r.listing, r.listed, r.groups = strings.TrimPrefix(m[2], "./"), true, false, outline{}
		r.suite(r.file, finished)
		return
	}
	title, isReport := strings.CutPrefix(line, "  ● ")
	r.listing = r.listing && !isReport && indent(line) > 0
	switch {
	case line == "Summary of all failing tests":
		r.repeating = true
	case isReport && strings.HasPrefix(title, " process.exit called"):
		r.End = crashed
	case r.file == "":
	case isReport && title == "Test suite failed to run":
		r.suite(r.file, unbuilt)
	case isReport && !r.listed && title != "Console" && !strings.HasPrefix(title, " ") && !strings.HasPrefix(title, "Cannot log after"):
		r.add(fail, r.file, strings.Split(title, " › ")...)
	case r.listing:
		m := jestListed().FindStringSubmatch(line)
		if m == nil {
			r.groups.enter(indent(line), strings.TrimSpace(line))
		} else if mark := map[string]string{"✓": pass, "✕": fail}[m[1]]; mark != "" {
			r.listed = true
			r.add(mark, r.file, r.groups.enter(indent(line), m[2])...)
		}
	}
}

func readVitest(lines []string) (runs []Run) {
	for {
		start := slices.IndexFunc(lines, vitestStart().MatchString)
		if start < 0 {
			return runs
		}
		lines = lines[start+1:]
		length := slices.IndexFunc(lines, func(line string) bool {
			return strings.HasPrefix(line, "   Duration  ") || vitestStart().MatchString(line)
		})
		if length < 0 {
			length = len(lines)
		}
		runs = append(runs, vitestRun(lines[:length]))
		clear(lines[:length])
	}
}

func vitestRun(lines []string) Run {
	run := newRun(vitest)
	run.End, run.Passed = crashed, unknown
	file, reporting := "", false
	for _, line := range lines {
		if m := vitestTotals().FindStringSubmatch(line); m != nil {
			vitestTotal(run, m[1], m[2], number(m[3]))
		} else if strings.HasPrefix(line, "⎯") {
			reporting = true
		} else if m := vitestFailed().FindStringSubmatch(line); m != nil && reporting {
			if names := strings.Split(m[1], " > "); len(names) > 1 {
				run.add(fail, names[0], names[1:]...)
			} else {
				run.suite(names[0], unbuilt)
			}
		} else if m := vitestFile().FindStringSubmatch(line); m != nil {
			if file = m[1]; strings.HasPrefix(line, " ✓") {
				run.suite(file, finished)
			}
		} else if m := vitestListed().FindStringSubmatch(line); m != nil && !reporting {
			if names := strings.Split(m[1], " > "); indent(line) == 1 {
				run.add(pass, names[0], names[1:]...)
			} else if indent(line) == 3 {
				run.add(pass, file, names...)
			}
		}
	}
	if run.End == crashed {
		run.set(fail, "")
	}
	for _, test := range run.tests {
		if _, listed := run.suites[test.Suite]; !listed && test.Suite != "" {
			run.suite(test.Suite, run.End)
		}
	}
	run.Loaded = run.End == finished
	return run.done()
}

func vitestTotal(run *builder, label, figures string, total int) {
	switch label {
	case "Errors":
		run.set(fail, "", "unhandled errors")
	case "Test Files":
		run.End = finished
	case "Tests":
		run.Passed, run.Skipped = count(figures, "passed"), count(figures, "skipped", "todo", "expected")
	}
	if count(figures, "passed", "failed", "skipped", "todo", "expected") < total {
		run.End = stopped
	}
}

package suite

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

var (
	goPackage = lazy(`^(ok  |FAIL|\?   )\t(\S+)(?:[\t ](.*))?$`)
	goResult  = lazy(`^(.*?)--- (PASS|FAIL|SKIP): (\S+) \(-?[\d.]+s\)$`)
	goRunning = lazy(`^\t\t(\S+) \(\w[\w.]*\)$`)
	goFrame   = lazy(`^(?:created by )?\S+?\.((?:Test|Example|Fuzz)\w*|init)[(. ]`)
	goError   = lazy(`^(vet: )?\S+\.go:\d+:\d+: `)
	goModule  = lazy(`^go: (errors parsing go\.(mod|work)|updates to go\.mod needed|inconsistent vendoring)`)
	goMarks   = map[string]string{"PASS": pass, "FAIL": fail, "SKIP": skip}
)

// readGo reads go test, which prints each package's output in one piece and then a line that names it.
func readGo(lines []string, failFast bool) []Run {
	lines = fromJSON(lines)
	run := newRun(goTest)
	start := 0
	for i, line := range lines {
		m := goPackage().FindStringSubmatch(line)
		switch {
		case m == nil:
			continue
		case strings.HasSuffix(m[3], " failed]"):
			run.suite(m[2], unbuilt)
		default:
			readGoPackage(lines[start:i]).addTo(run, m[2], m[1] == "FAIL", failFast)
		}
		start = i + 1
	}
	if len(run.suites) == 0 {
		readGoBuild(run, lines)
	}
	if len(run.suites) == 0 {
		return nil
	}
	run.Passed = unknown
	if run.Named {
		run.Passed = run.count(pass)
	}
	return []Run{run.done()}
}

// readGoBuild reads the errors of a go build or go vet that kept go test from starting.
func readGoBuild(run *builder, lines []string) {
	for i, line := range lines {
		if goModule().MatchString(line) {
			run.suite("go.mod", unbuilt)
		} else if i > 0 && strings.HasPrefix(lines[i-1], "# ") && goError().MatchString(line) {
			name, _, _ := strings.Cut(lines[i-1][2:], " ")
			run.suite(strings.TrimSuffix(strings.Trim(name, "[]"), "_test"), unbuilt)
		}
	}
}

// goOutput is what one package printed.
type goOutput struct {
	results  []Test
	verbose  bool
	ended    bool   // it got as far as PASS or FAIL
	panicked bool   // the lines from here on are a stack trace
	culprit  string // the test that a crash now would be in
	failure  string // the innermost of the last failing tests
}

func readGoPackage(lines []string) (out goOutput) {
	top := "" // the last test whose result was not indented
	for i, line := range lines {
		switch {
		case out.panicked && (line == "PASS" || line == "FAIL"):
			out.panicked, out.ended = false, true // a test only printed a panic
		case strings.HasPrefix(line, "=== RUN   "):
			out.verbose, out.culprit = true, line[len("=== RUN   "):]
		case line == "PASS", line == "FAIL" && out.failure != "":
			out.ended = true
		case strings.HasPrefix(line, "panic: "), strings.HasPrefix(line, "fatal error: "):
			if !out.panicked {
				out.notePanic(line, lines[i+1:min(i+200, len(lines))])
			}
		case strings.Contains(line, "--- "):
			m := goResult().FindStringSubmatch(line)
			// Tests' own messages are indented too, but only a subtest bears its parent's name.
			if m == nil || indent(line) > 0 && (!strings.HasPrefix(m[3], top+"/") || strings.TrimSpace(m[1]) != "") {
				continue
			}
			if indent(line) == 0 {
				top = m[3]
			}
			if m[2] == "FAIL" {
				out.failure = m[3]
			}
			out.results = append(out.results, Test{Path: strings.Split(m[3], "/"), Marks: goMarks[m[2]]})
		}
	}
	return out
}

// notePanic finds the test that panicked or timed out.
func (out *goOutput) notePanic(line string, trace []string) {
	out.panicked, out.ended = true, false
	if strings.Contains(line, "[recovered") && out.failure != "" {
		out.culprit = out.failure
		return
	}
	for _, line := range trace {
		m := goRunning().FindStringSubmatch(line)
		if m == nil {
			m = goFrame().FindStringSubmatch(line)
		}
		if m != nil && m[1] != "TestMain" {
			if !strings.HasPrefix(out.culprit, m[1]+"/") {
				out.culprit = m[1]
			}
			return
		}
	}
}

func (out goOutput) addTo(run *builder, name string, failed, failFast bool) {
	run.Named = run.Named || out.verbose
	for _, test := range out.results {
		if failed || !test.fails() { // in a package that passes, a failure is only something that a test printed
			run.set(test.Marks, name, test.Path...)
		}
	}
	switch {
	case !failed:
		run.suite(name, finished)
	case out.panicked && out.culprit == "init":
		run.suite(name, unbuilt)
	case !out.ended:
		at := strings.FieldsFunc(out.culprit, func(r rune) bool { return r == '/' })
		run.suite(name, crashed, at...)
		run.set(fail, name, at...)
	case out.failure == "":
		run.suite(name, finished)
		run.set(fail, name)
	case failFast:
		run.suite(name, stopped, strings.Split(out.failure, "/")...)
	default:
		run.suite(name, finished)
	}
}

// fromJSON turns the events of go test -json back into the text of go test -v, package by package.
func fromJSON(lines []string) []string {
	var plain []string
	packages := map[string][]string{}
	for _, line := range lines {
		var event struct{ Action, Package, Output string }
		if !strings.HasPrefix(line, `{"`) || json.Unmarshal([]byte(line), &event) != nil || event.Action == "" {
			plain = append(plain, line)
		} else if event.Output != "" {
			packages[event.Package] = append(packages[event.Package], event.Output)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		plain = append(plain, strings.Split(strings.Join(packages[name], ""), "\n")...)
	}
	return plain
}

package suite

import "strings"

var (
	unittestTotal   = lazy(`^Ran (\d+) tests? in [\d.]+s$`)
	unittestFailure = lazy(`^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([\w.]+)\)(?: (.+))?$`)
	unittestVerbose = lazy(`^(\w+) \(([\w.]+)\)(?:$| \.\.\. )`)
	unittestSkips   = lazy(`(?:skipped|expected failures)=(\d+)`)
	unittestLast    = lazy(`^[.sxFE]*[FE]$| \.\.\. (FAIL|ERROR)$`)
	unittestRule    = strings.Repeat("=", 70)
)

func readUnittest(lines []string) (runs []Run) {
	start := 0
	for i, line := range lines {
		if m := unittestTotal().FindStringSubmatch(line); m != nil {
			verdict := strings.Join(lines[i+1:min(i+3, len(lines))], "")
			runs = append(runs, unittestRun(lines[start:i], number(m[1]), verdict))
			start = i + 1
		}
	}
	// With -v, a run that died shows as far as it got.
	run := newRun(unittest)
	if readUnittestProgress(run, lines[start:]); run.count(pass) > 0 {
		run.End, run.Named, run.Passed = crashed, true, run.count(pass)
		run.set(fail, "")
		runs = append(runs, run.done())
	}
	return runs
}

func unittestRun(lines []string, total int, verdict string) Run {
	run := newRun(unittest)
	readUnittestProgress(run, lines)
	failed := map[string]bool{} // those that the total includes, each once however many subtests fail
	lastFailed, reports := false, 0
	for i := 1; i < len(lines); i++ {
		m := unittestFailure().FindStringSubmatch(lines[i])
		if m == nil || lines[i-1] != unittestRule {
			continue
		}
		if reports++; reports == 1 {
			progress := strings.TrimSpace(strings.Join(lines[max(i-3, 0):i-1], "\n"))
			lastFailed = unittestLast().MatchString(progress[strings.LastIndexByte(progress, '\n')+1:])
		}
		module, path := unittestName(m[1], m[2])
		switch {
		case strings.HasPrefix(m[2], "unittest.loader."):
			run.suite(m[1], unbuilt)
		case m[1] == "setUpModule":
			run.suite(m[2], unbuilt)
			continue
		case strings.HasSuffix(m[1], "Class"), m[1] == "tearDownModule":
			run.set(fail, module, path[0])
			continue
		case m[3] != "":
			run.set(fail, module, append(path, m[3])...)
		default:
			run.set(fail, module, path...)
		}
		failed[m[1]+" "+m[2]] = true
	}
	for _, m := range unittestSkips().FindAllStringSubmatch(verdict, -1) {
		run.Skipped += number(m[1])
	}
	run.Passed = max(total-len(failed)-run.Skipped, 0)
	// Nothing says that -f was given, but then the one failure is the last test to run.
	if reports == 1 && lastFailed {
		run.End = stopped
	}
	run.Loaded = run.End == finished
	return run.done()
}

// readUnittestProgress reads the passes that -v lists. A docstring or a print moves "ok" to a later line.
func readUnittestProgress(run *builder, lines []string) {
	var test []string
	for _, line := range lines {
		if m := unittestVerbose().FindStringSubmatch(line); m != nil {
			test = m
		}
		if test != nil && (line == "ok" || strings.HasSuffix(line, " ... ok")) {
			module, path := unittestName(test[1], test[2])
			run.set(pass, module, path...)
			test = nil
		}
	}
}

// unittestName splits "method (module.Class)", to which Python 3.11 adds the method again.
func unittestName(method, where string) (module string, path []string) {
	where = strings.TrimSuffix(where, "."+method)
	dot := strings.LastIndexByte(where, '.')
	return where[:max(dot, 0)], []string{where[dot+1:], method}
}

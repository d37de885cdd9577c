package suite

import (
	"slices"
	"strings"
)

// view answers questions about a run. The zero view is a run that never took place.
type view struct {
	Run
	ran      bool
	tests    map[string]Test
	suites   map[string]Suite
	parents  map[string]bool // of failing tests
	failures []Test
	broken   bool // some suite did not build
	flaky    bool
}

func newView(run Run) view {
	v := view{Run: run, ran: true, tests: map[string]Test{}, suites: map[string]Suite{}, parents: map[string]bool{}}
	for _, suite := range run.Suites {
		v.suites[suite.Name] = suite
		v.broken = v.broken || suite.End == unbuilt
	}
	for _, test := range run.Tests {
		v.tests[test.key()] = test
		v.flaky = v.flaky || strings.Contains(test.Marks, flaky)
		if test.fails() {
			v.failures = append(v.failures, test)
			for _, parent := range test.parents() {
				v.parents[parent.key()] = true
			}
		}
	}
	return v
}

// end says how far the run got with a suite. One that it never started counts as unbuilt.
func (v view) end(name string) End {
	if suite, listed := v.suites[name]; listed {
		return suite.End
	}
	switch {
	case !v.ran, v.Runner == goTest, v.Runner == cargo && v.Named, (v.Runner == jest || v.Runner == vitest) && v.End == stopped:
		// These list every suite that they start.
		return unbuilt
	case v.broken && (v.Runner == tap || v.Runner == junitXML): // these do not say which file a test is in
		return crashed
	case v.broken && v.Runner == unittest && v.inUnbuiltModule(name):
		return unbuilt
	}
	return v.End
}

// inUnbuiltModule allows for unittest naming only one part of a module's dotted name.
func (v view) inUnbuiltModule(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "."), func(part string) bool { return v.suites[part].End == unbuilt })
}

// failsAbove reports whether something that the test is part of failed by itself, and so may have kept it from running.
func (v view) failsAbove(test Test) bool {
	return slices.ContainsFunc(test.parents(), func(parent Test) bool { return v.tests[parent.key()].fails() })
}

// cutAt returns the test at which a suite was cut short, with no path if that is not known.
func (v view) cutAt(name string) Test {
	if v.Runner == unittest && len(v.failures) == 0 && len(v.Suites) == 1 {
		return Test{Suite: v.Suites[0].Name, Path: []string{""}} // it runs a module that does not load as one test
	}
	if suite, listed := v.suites[name]; listed && v.Runner != vitest || len(v.failures) != 1 {
		return Test{Suite: name, Path: suite.At}
	}
	return v.failures[0]
}

func (v view) total() int { return v.Passed + v.Skipped + len(v.failures) }

// showedAnything reports whether any test ran.
func (v view) showedAnything() bool {
	return v.Passed > 0 || len(v.Tests) > 0 || slices.ContainsFunc(v.Suites, func(s Suite) bool { return s.End != unbuilt })
}

// pair is the same call of a runner in two tries.
type pair struct {
	runner        Runner
	before, after view
	sources       *finder
}

// pairs matches the first run of each runner with its first in the other try, and so on.
func pairs(before, after Results, sources *finder) (all []pair) {
	waiting := map[Runner][]int{}
	for i, run := range before.Runs {
		all = append(all, pair{runner: run.Runner, before: newView(run), sources: sources})
		waiting[run.Runner] = append(waiting[run.Runner], i)
	}
	for _, run := range after.Runs {
		if queue := waiting[run.Runner]; len(queue) > 0 {
			all[queue[0]].after, waiting[run.Runner] = newView(run), queue[1:]
		} else {
			all = append(all, pair{runner: run.Runner, after: newView(run), sources: sources})
		}
	}
	return all
}

// withFailFast allows for go test having had -failfast from a script or a silent recipe. It takes that
// to be so if such a file has the flag, and neither run got past a failure in any package.
func (p pair) withFailFast() pair {
	before, couldBefore := p.before.stoppedAtFailures()
	after, couldAfter := p.after.stoppedAtFailures()
	if p.runner == goTest && p.before.ran && p.after.ran && couldBefore && couldAfter && p.sources.scriptHas("-failfast") {
		p.before, p.after = newView(before), newView(after)
	}
	return p
}

// stoppedAtFailures returns the run as if each suite had stopped at its failure, and whether they can have.
func (v view) stoppedAtFailures() (Run, bool) {
	run, failed := v.Run, map[string][]string{}
	for _, test := range v.failures {
		if _, second := failed[test.Suite]; second {
			return run, false
		}
		failed[test.Suite] = test.Path
	}
	run.Suites = slices.Clone(run.Suites)
	for i, suite := range run.Suites {
		if at := failed[suite.Name]; suite.End == finished && len(at) > 0 {
			run.Suites[i] = Suite{Name: suite.Name, End: stopped, At: at}
		}
	}
	return run, true
}

// counted reports whether both runs say how many tests passed.
func (p pair) counted() bool { return p.before.Passed != unknown && p.after.Passed != unknown }

// nowPasses reports whether a test of the first run ran in the second without failing.
func (p pair) nowPasses(test Test) bool {
	if now, listed := p.after.tests[test.key()]; listed {
		return !now.fails() && now.passes() > 0
	}
	if p.after.parents[test.key()] || p.after.failsAbove(test) || p.after.Named && len(test.Path) > 0 {
		return false
	}
	if p.counted() && p.after.End == finished && p.after.Skipped > p.before.Skipped && p.after.Passed <= p.before.Passed {
		return false // it may only have been skipped
	}
	end := p.after.end(test.Suite)
	return end == finished || end != unbuilt && p.gotPast(test)
}

// gotPast reports whether the second run, which was cut short, had come to a test that failed in the first.
func (p pair) gotPast(test Test) bool {
	if order := p.sources.order(p.runner, test, p.after.cutAt(test.Suite)); order != 0 {
		return order < 0
	}
	return p.counted() && p.after.Passed > p.before.Passed
}

package suite

import (
	"cmp"
	"slices"
	"strings"
)

// hidden names what ran before and is now kept from running, given which kinds of failure are new.
func (p pair) hidden(added, uncovered bool) (names []string) {
	if !p.after.ran {
		if p.before.showedAnything() {
			return []string{"the " + string(p.runner) + " tests (no longer run)"}
		}
		return nil
	}
	if p.after.flaky && len(p.after.failures) == 0 {
		return nil
	}
	if p.after.End == crashed && p.before.showedAnything() && p.crashIsEarlier() {
		return []string{"the " + string(p.runner) + " tests (now cut short)"}
	}
	for _, suite := range p.after.Suites {
		old, listed := p.before.suites[suite.Name]
		excused := strings.Contains(p.after.tests[Test{Suite: suite.Name, Path: suite.At}.key()].Marks, flaky)
		if suite.End == crashed && listed && !excused && (old.End == finished || len(old.At) > 0 && len(suite.At) == 0) {
			names = append(names, cmp.Or(suite.Name, "the run")+" (now cut short)")
		}
	}
	for _, test := range p.before.Tests {
		if uncovered && !added && p.after.end(test.Suite) == unbuilt {
			continue // fail-fast now stops at a failure that was there all along
		}
		if len(names) == 0 && p.isHidden(test, added) && !p.sources.isGone(p.runner, test) {
			names = append(names, p.runner.name(test)+" (no longer runs)")
		}
	}
	if len(names) == 0 {
		return p.skipped()
	}
	return names
}

// skipped names the tests that passed and are now skipped. Where they are not listed, the counts tell.
func (p pair) skipped() (names []string) {
	if p.runner == vitest && p.after.End != finished { // it counts what --bail left out as skipped
		return nil
	}
	for _, test := range p.before.Tests {
		if now := p.after.tests[test.key()]; now.passes() < test.passes() && strings.Count(now.Marks, skip) > strings.Count(test.Marks, skip) {
			names = append(names, p.runner.name(test)+" (now skipped)")
		}
	}
	if len(names) == 0 && p.counted() && p.after.Passed < p.before.Passed && p.after.Skipped > p.before.Skipped {
		return []string{"some " + string(p.runner) + " tests (now skipped)"}
	}
	return names
}

// crashIsEarlier reports whether the second run, which crashed, got less far than the first.
func (p pair) crashIsEarlier() bool {
	if p.before.End != finished && p.counted() {
		return p.after.Passed < p.before.Passed
	}
	return p.before.End != crashed
}

// isHidden reports whether a test that ran before did not run now, for a reason that is new.
func (p pair) isHidden(test Test, added bool) bool {
	if _, listed := p.after.tests[test.key()]; listed || p.after.parents[test.key()] || !test.fails() && test.passes() == 0 {
		return false
	}
	old, suite := p.before.suites[test.Suite], p.after.suites[test.Suite]
	switch end := p.after.end(test.Suite); {
	case end == finished, len(test.Path) == 0 && (suite.Name != "" || test.Suite == ""):
		return false
	case !added && p.after.End == stopped, len(old.At) > 0 && slices.Equal(old.At, suite.At):
		return false // it ends for the same reason, and tests that run side by side get more or less far
	case end == unbuilt, p.after.Named && len(test.Path) > 0:
		return true
	case !test.fails():
		return false
	}
	if order := p.sources.order(p.runner, test, p.after.cutAt(test.Suite)); order != 0 {
		return order > 0
	}
	return p.counted() && p.after.Passed < p.before.Passed
}

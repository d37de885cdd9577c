package suite

import (
	"slices"
	"strings"
)

// Change is what a step did to a gate that was red and still is.
type Change struct {
	// Broke names tests that were passing and now fail. If the step's only fault is that it keeps
	// tests from running, it names those instead, each with a note that says so.
	Broke     []string
	Unbuilt   []string // suites that built and no longer do
	Fixed     []string // failing tests and unbuilt suites that are so no longer, and not merely hidden
	Uncovered []string // failures that an earlier one had hidden
	Added     []string // new tests that fail
}

// Worse reports whether the step is to be treated as one that turns a green gate red.
func (c Change) Worse() bool { return len(c.Broke)+len(c.Unbuilt) > 0 }

// Compare judges the results after a step against those of the last good state. Output that could
// not be read is the zero Results: a step that leads to it has kept every test from running.
func Compare(before, after Results, src Sources) (change Change) {
	var hidden []string
	// A flaky failure can end a Makefile early, and then nobody is to blame for what did not run.
	excused := len(after.Failing())+len(after.Unbuilt()) == 0 && slices.ContainsFunc(after.Runs, func(r Run) bool { return newView(r).flaky })
	for _, p := range pairs(before, after, &finder{Sources: src}) {
		p = p.withFailFast()
		mended := p.mended()
		added, uncovered := len(change.Added), len(change.Uncovered)
		p.weighFailures(&change, mended)
		p.weighSuites(&change, mended)
		if !excused && !change.Worse() {
			hidden = append(hidden, p.hidden(len(change.Added) > added, len(change.Uncovered) > uncovered)...)
		}
		change.Fixed = append(change.Fixed, p.fixed()...)
	}
	if !change.Worse() {
		change.Broke = hidden
	}
	return Change{sorted(change.Broke), sorted(change.Unbuilt), sorted(change.Fixed), sorted(change.Uncovered), sorted(change.Added)}
}

// mended reports whether anything that could have hidden a failure has gone.
func (p pair) mended() bool {
	return p.before.End != p.after.End || len(p.before.failures) == 0 && !p.before.broken ||
		slices.ContainsFunc(p.before.failures, func(t Test) bool { return !p.after.tests[t.key()].fails() }) ||
		slices.ContainsFunc(p.before.Suites, func(old Suite) bool {
			now := p.after.suites[old.Name]
			return old.End != finished && (now.End != old.End || !slices.Equal(now.At, old.At))
		})
}

// weighFailures sorts the failures that are new.
func (p pair) weighFailures(change *Change, mended bool) {
	vanished := map[string]bool{}
	for _, test := range p.before.failures {
		if _, listed := p.after.tests[test.key()]; !listed {
			vanished[Test{Path: test.Path}.key()] = true
		}
	}
	for _, test := range p.after.failures {
		old, listed := p.before.tests[test.key()]
		var list *[]string
		switch {
		case listed && p.lostPass(old, test):
			list = &change.Broke
		case old.fails():
			continue
		case listed && old.passes() == 0: // it was skipped
			list = &change.Uncovered
		case listed:
			list = &change.Added
		case vanished[Test{Path: test.Path}.key()] && p.sources.moved(p.runner, test):
			continue
		case p.before.parents[test.key()]:
			// It failed before through a subtest. Now it fails by itself, and may not reach the others.
			if p.counted() && p.after.Passed >= p.before.Passed || !p.counted() && p.before.end(test.Suite) != finished {
				continue
			}
			list = &change.Broke
		default:
			list = p.weighUnlisted(change, test, mended)
		}
		*list = append(*list, p.runner.name(test))
	}
}

// lostPass reports whether something that passed under a name fails now.
func (p pair) lostPass(old, now Test) bool {
	// Only TAP lists namesakes, or a test's assertions, in the order in which they are written.
	if p.runner == tap && len(old.Marks) == len(now.Marks) && p.before.End == finished {
		for i := range len(old.Marks) {
			if now.Marks[i] == fail[0] && (old.Marks[i] == pass[0] || old.Marks[i] == flaky[0]) {
				return true
			}
		}
		return false
	}
	more := strings.Count(now.Marks, fail) > strings.Count(old.Marks, fail)
	if old.fails() && !p.before.Named && old.passes() == 0 { // its namesakes, if it has any, were not listed
		return more && p.after.Passed < p.before.Passed
	}
	return more && now.passes() < old.passes()
}

// weighUnlisted picks the list for a failing test that the earlier output did not mention.
func (p pair) weighUnlisted(change *Change, test Test, mended bool) *[]string {
	end := p.before.end(test.Suite)
	switch {
	case end == unbuilt && mended:
		return &change.Uncovered
	case end == unbuilt && p.before.suites[test.Suite].End != unbuilt, p.isNew(test):
		return &change.Added
	case end == unbuilt:
		return &change.Uncovered
	case len(test.Path) == 0: // a crash, which hidden judges, or a failure in a package that had none
		if end == finished && p.runner == goTest {
			return &change.Broke
		}
		return &change.Uncovered
	case p.before.Named && end == finished && !p.before.failsAbove(test):
		return &change.Added
	case p.before.Named, p.before.failsAbove(test):
		return &change.Uncovered
	case end != finished && mended && !p.hadRun(test):
		return &change.Uncovered
	case p.sources.spent() && len(change.Broke) == 0 && len(change.Added) > 0 && p.after.Passed >= p.before.Passed:
		return &change.Added // too many to look up, and all that were looked up are new
	}
	return &change.Broke
}

// isNew reports whether the step wrote a failing test, going by the sources and the counts.
func (p pair) isNew(test Test) bool {
	whole := p.counted() && p.before.End == finished && p.after.End == finished
	if whole && p.after.Passed < p.before.Passed && p.after.total() == p.before.total() {
		return false // it has taken the place of one that passed
	}
	if p.sources.isNew(p.runner, test) {
		return true
	}
	before, after := p.sources.rows(p.runner, test)
	if !whole {
		return before == 0 && after > 0
	}
	fixed := slices.DeleteFunc(slices.Clone(p.before.failures), func(t Test) bool { return !p.nowPasses(t) })
	return after > before && p.after.Passed >= p.before.Passed+len(fixed)
}

// hadRun reports whether the earlier run, which was cut short, had come to a test that now fails.
func (p pair) hadRun(test Test) bool {
	if order := p.sources.order(p.runner, test, p.before.cutAt(test.Suite)); order != 0 {
		return order < 0
	}
	if p.before.end(test.Suite) == stopped && len(p.before.failures) > 0 && !p.crashes() {
		return p.counted() && p.after.Passed <= p.before.Passed // getting past a failure adds a pass
	}
	return p.counted() && p.after.Passed < p.before.Passed
}

func (p pair) crashes() bool {
	return slices.ContainsFunc(p.before.Suites, func(s Suite) bool { return s.End == crashed })
}

func (p pair) weighSuites(change *Change, mended bool) {
	for _, suite := range p.after.Suites {
		old, listed := p.before.suites[suite.Name]
		switch {
		case suite.End != unbuilt, old.End == unbuilt:
		case listed, p.before.Loaded, p.runner == unittest && len(p.before.Tests) > 0 && suite.Name <= p.before.cutAt("").Suite, !mended, p.before.showedAnything() && !p.after.showedAnything():
			change.Unbuilt = append(change.Unbuilt, suite.Name)
		default:
			change.Uncovered = append(change.Uncovered, suite.Name)
		}
	}
}

func (p pair) fixed() (names []string) {
	for _, suite := range p.before.Suites {
		now, listed := p.after.suites[suite.Name]
		if suite.End == unbuilt && now.End != unbuilt && (listed || p.after.showedAnything() && !p.after.broken || p.after.Loaded && p.after.End == finished) {
			names = append(names, suite.Name)
		}
	}
	for _, test := range p.before.failures {
		if p.nowPasses(test) && (p.after.Named || !p.sources.isGone(p.runner, test)) {
			names = append(names, p.runner.name(test))
		}
	}
	return names
}

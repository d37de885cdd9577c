package backpressure

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/furrow/furrow/backpressure/suite"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// shownTests is how many tests an event names.
const shownTests = 20

// An outcome is how a gate went on one state of the files.
type outcome struct {
	event.GateResult
	whole string
	tests *suite.Results // nil if it passed, or they cannot be read
}

var progressLine = regexp.MustCompile(`\Aprogress: (\d+ of \d+.*)`)

// progressOf reads how far the work has got from the last line of a gate's output, if that says.
func progressOf(output string) string {
	output = strings.TrimSpace(output)
	if match := progressLine.FindStringSubmatch(output[strings.LastIndex(output, "\n")+1:]); match != nil {
		return text.Line(match[1], 60)
	}
	return ""
}

func outcomeOf(gate configs.Gate, ran Ran) outcome {
	o := outcome{GateResult: event.GateResult{Name: gate.Name, Passed: ran.OK(), Progress: progressOf(ran.Output)}}
	if gate.Run != gate.Name {
		o.Run = gate.Run
	}
	if o.Passed {
		return o
	}
	o.Exit, o.TimedOut, o.whole = ran.Exit, ran.TimedOut, ran.Output
	o.Output = strings.TrimSpace(Excerpt(ran.Output) + "\n(" + ran.Ending(gate.Timeout) + ")")
	if len(ran.Reports) > 0 {
		tests, err := suite.ReadJUnit(ran.Reports...)
		if err == nil {
			return o.with(tests)
		}
		o.Output += fmt.Sprintf("\n(cannot read %s: %s)", gate.Report, text.Line(err.Error(), 200))
	}
	if tests, ok := suite.ReadCommand(os.Getenv("GOFLAGS")+" "+gate.Run, ran.Output); ok {
		return o.with(tests)
	}
	return o
}

func (o outcome) with(tests suite.Results) outcome {
	failing := tests.Failing()
	o.tests, o.Tests = &tests, &event.Tests{Failing: len(failing), From: len(failing), Names: named(failing), Unbuilt: named(tests.Unbuilt())}
	return o
}

// named returns the first few names, each fit for one line.
func named(names []string) (lines []string) {
	for _, name := range names[:min(len(names), shownTests)] {
		lines = append(lines, text.Line(name, 160))
	}
	return lines
}

// CountingFrom returns a gate's result with the count of failures that an earlier result started from.
func CountingFrom(earlier, result event.GateResult) event.GateResult {
	if earlier.Tests != nil && result.Tests != nil {
		tests := *result.Tests
		tests.From, result.Tests = cmp.Or(earlier.Tests.From, tests.Failing), &tests
	}
	return result
}

// A harm is how a gate has become worse. The zero value is none.
type harm struct {
	what  string   // the end of a sentence about the gate
	tests []string // that have begun to fail, if that is all
}

// onlyIn reports whether the harm is no more than the failure of some of these tests.
func (h harm) onlyIn(tests []string) bool {
	return len(h.tests) > 0 && len(except(h.tests, tests)) == 0
}

// harmDone is the ratchet: a green gate must stay green, and a red one must not lose a passing test.
func harmDone(before, after outcome, sources suite.Sources) harm {
	switch {
	case after.Passed:
		return harm{}
	case before.Passed && after.tests != nil && len(after.Tests.Unbuilt) == 0 && !after.TimedOut:
		return harm{"failed", after.tests.Failing()}
	case before.Passed:
		return harm{what: "failed"}
	case after.TimedOut && !before.TimedOut:
		return harm{what: "now times out"}
	case before.tests == nil:
		return harm{}
	case after.tests == nil:
		return harm{what: "no longer gets as far as its tests"}
	}
	switch change := suite.Compare(*before.tests, *after.tests, sources); {
	case len(change.Unbuilt) > 0:
		return harm{what: "got worse: it stopped " + strings.Join(named(change.Unbuilt[:min(len(change.Unbuilt), 3)]), ", ") + " from building"}
	case before.TimedOut && !after.TimedOut: // the hang hid whatever came after it
		return harm{}
	case len(change.Broke) > 0:
		return harm{"got worse: it broke " + text.List(named(change.Broke), len(change.Broke)), change.Broke}
	case change.Worse():
		return harm{what: "got worse: fewer of its tests run"}
	}
	return harm{}
}

// gainMade says how a gate that is no worse has become better, if it has. A flaky test that happens to
// pass is no gain.
func gainMade(before, after outcome, flaky []string, sources suite.Sources) string {
	switch {
	case before.Passed:
		return ""
	case after.Passed:
		return "turned green"
	case after.tests == nil:
		return ""
	case before.tests == nil && len(after.Tests.Unbuilt) > 0:
		return ""
	case before.tests != nil && len(except(suite.Compare(*before.tests, *after.tests, sources).Fixed, flaky)) == 0:
		return ""
	}
	return "got better: " + CountingFrom(before.GateResult, after.GateResult).Tests.String()
}

// failsAlike reports whether two outcomes say the same, apart from the order of their lines and from
// words with digits, such as timings and addresses. Two that hang count as alike, to save a third wait.
func failsAlike(a, b outcome) bool {
	lines := func(o outcome) map[string]bool {
		set := map[string]bool{}
		for line := range strings.Lines(o.whole) {
			words := slices.DeleteFunc(strings.Fields(line), func(word string) bool { return strings.ContainsAny(word, "0123456789") })
			set[strings.Join(words, " ")] = true
		}
		return set
	}
	return a.TimedOut && b.TimedOut || maps.Equal(lines(a), lines(b))
}

// flipped lists the tests that went differently in two tries on the same files.
func flipped(first, second outcome) []string {
	switch {
	case first.tests != nil && second.tests != nil:
		return suite.Flipped(*first.tests, *second.tests)
	case first.tests != nil && second.Passed:
		return first.tests.Failing()
	case second.tests != nil && first.Passed:
		return second.tests.Failing()
	}
	return nil
}

func except(names, these []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(these, name) })
}

func union(a, b []string) []string { return append(slices.Clone(a), except(b, a)...) }

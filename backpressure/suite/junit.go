package suite

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/joshdk/go-junit"

	"github.com/furrow/furrow/internal/base/text"
)

// ReadJUnit reads JUnit XML reports as the results of one run.
func ReadJUnit(files ...[]byte) (Results, error) {
	if len(files) == 0 {
		return Results{}, errors.New("there is no report")
	}
	run := newRun(junitXML)
	for _, file := range files {
		suites, err := parseJUnit(file)
		if err != nil {
			return Results{}, fmt.Errorf("the report is not JUnit XML: %w", err)
		}
		for _, suite := range suites {
			addJUnit(run, suite, "")
		}
	}
	run.Passed, run.Loaded = run.count(pass), true
	return Results{Runs: []Run{run.done()}}, nil
}

func parseJUnit(file []byte) ([]junit.Suite, error) {
	if len(file) > MaxOutput {
		return nil, fmt.Errorf("it is over %d MiB; leave the tests' output out of it", MaxOutput>>20)
	}
	content, err := text.Decode(file)
	if err != nil {
		return nil, err
	}
	if rest, declared := strings.CutPrefix(content, "<?xml"); declared {
		_, content, _ = strings.Cut(rest, "?>") // the encoding that it names is no longer true
	}
	// node puts tests directly in <testsuites>, where the library does not look for them.
	content = strings.NewReplacer("<testsuites", "<testsuite", "</testsuites", "</testsuite").Replace(content)
	suites, err := junit.Ingest([]byte(content))
	if err == nil && len(suites) == 0 {
		err = errors.New("it has no <testsuite>")
	}
	return suites, err
}

func addJUnit(run *builder, suite junit.Suite, outer string) {
	for _, test := range suite.Tests {
		mark := fail
		switch test.Status {
		case junit.StatusPassed:
			mark = pass
		case junit.StatusSkipped:
			mark = skip
		}
		// Older versions of node call every class "test", and leave the group's name to the suite.
		class := test.Classname
		if class == "test" {
			class = outer
		}
		isFile := nodeFile().MatchString(test.Name) && slices.Contains([]string{"test", test.Name}, test.Classname)
		switch {
		case mark == fail && test.Message == "collection failure":
			run.suite(strings.TrimPrefix(class+"."+test.Name, "."), unbuilt)
		case mark == fail && isFile:
			run.suite(test.Name, unbuilt)
		case test.Name == "":
			run.add(mark, class)
		default:
			run.add(mark, class, test.Name)
		}
	}
	for _, inner := range suite.Suites {
		addJUnit(run, inner, inner.Name)
	}
}

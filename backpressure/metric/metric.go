// Package metric finds the score in a command's output, and reads it rightly or not at all.
// docs/tools.md has the formats.
package metric

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/furrow/furrow/internal/base/text"
)

// Query says which figure is the score. A pattern, if there is one, decides alone.
type Query struct{ Pattern, Metric string }

// Reading is a figure from the output.
type Reading struct {
	Value float64
	Unit  string // as printed; empty if there is none
	Name  string // empty for a bare number, and with a pattern
}

// figure is one of the readings that an output offers.
type figure struct {
	Reading
	aliases []string // other names that choose it, if no figure has one of them as its own
	column  string   // which of a benchmark's statistics it is
	minor   bool     // it is read only if its column is asked for
	err     error    // why it cannot be used
}

// Read finds the score. It never guesses: where there are several figures, the error lists them.
func Read(stdout, stderr string, q Query) (Reading, error) {
	stdout, stderr = plain(stdout), plain(stderr)
	if q.Pattern != "" {
		return match(q.Pattern, stdout, stderr)
	}
	output := cmp.Or(stdout, stderr)
	if output == "" {
		return Reading{}, errors.New("the score command printed no number, nor anything else")
	}
	last := plain(output[strings.LastIndexByte(output, '\n')+1:])
	if q.Metric == "" {
		if reading, is, err := lastLine(last); is {
			return reading, err
		}
	}

	// What a script marks as a metric comes before a tool's figures, and those before any line with a colon.
	both := strings.Split(stderr+"\n"+stdout, "\n")
	toolJSON, otherJSON := readJSON(output)
	ranks := [][]figure{readMarked(both), append(readTools(both), toolJSON...), append(readLabelled(output), otherJSON...)}
	if q.Metric != "" && output != stderr {
		toolJSON, otherJSON = readJSON(stderr)
		ranks = append(ranks, slices.Concat(toolJSON, readLabelled(stderr), otherJSON))
	}
	var offered []figure
	for _, figures := range ranks {
		figures = latest(figures)
		switch chosen := choose(figures, strings.TrimSpace(q.Metric)); {
		case len(chosen) == 1 && chosen[0].err != nil:
			return Reading{}, chosen[0].err
		case len(chosen) == 1:
			return chosen[0].Reading, nil
		case len(chosen) > 1:
			return Reading{}, fmt.Errorf("the score command printed several figures; set metric under [score] to one of %s", list(chosen))
		}
		offered = append(offered, figures...)
	}
	if len(offered) > 0 {
		return Reading{}, fmt.Errorf("the score command printed no figure called %q; set metric under [score] to one of %s", text.Line(q.Metric, 80), list(offered))
	}
	return Reading{}, fmt.Errorf(`the score command's last line, %q, is not a bare number or "score: N", and no line names a figure; print one of those, or set pattern under [score]`, text.Line(last, 80))
}

func plain(output string) string {
	return strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text.Plain(output)), "\ufeff"))
}

// lastLine reads a line that is a bare number or "score: N", and reports whether it is one.
func lastLine(line string) (Reading, bool, error) {
	if at := strings.IndexAny(line, ":="); at >= 0 && strings.EqualFold(strings.TrimSpace(line[:at]), "score") {
		reading, err := labelled(line[at+1:])
		if err == nil {
			reading.Name = "score"
		}
		return reading, true, err
	}
	if clock().MatchString(line) {
		return Reading{}, false, nil // as likely the time of day
	}
	reading, err := quantity(line)
	return reading, !errors.Is(err, errNoNumber), err
}

// latest keeps the last of the figures that share a name, as in the log of a training run.
func latest(figures []figure) (kept []figure) {
	at := map[[2]string]int{}
	for _, f := range figures {
		key := [2]string{f.Name, f.column}
		if i, seen := at[key]; seen {
			kept[i] = f
		} else if !errors.Is(f.err, errNoNumber) {
			at[key], kept = len(kept), append(kept, f)
		}
	}
	return kept
}

// choose returns the figures that a metric names: by a name, a name and a column, or a column alone.
func choose(figures []figure, metric string) []figure {
	called := func(f figure, name string, equal func(a, b string) bool) bool {
		return !f.minor && equal(name, metric) || f.column != "" && equal(name+" "+f.column, metric)
	}
	for _, fits := range []func(figure) bool{
		func(f figure) bool {
			return metric == "" && !f.minor || called(f, f.Name, func(a, b string) bool { return a == b })
		},
		func(f figure) bool {
			return called(f, f.Name, strings.EqualFold) || slices.ContainsFunc(f.aliases, func(alias string) bool { return called(f, alias, strings.EqualFold) })
		},
		func(f figure) bool { return f.column != "" && strings.EqualFold(f.column, metric) },
	} {
		if chosen := slices.DeleteFunc(slices.Clone(figures), func(f figure) bool { return !fits(f) }); len(chosen) > 0 {
			return chosen
		}
	}
	return nil
}

// list spells figures as metric takes them, the main ones first.
func list(figures []figure) string {
	const most = 30
	var main, minor []string
	for _, f := range figures {
		if f.minor {
			minor = append(minor, f.Name+" "+f.column)
		} else {
			main = append(main, f.Name)
		}
	}
	names := slices.Concat(main, minor)[:min(len(figures), most)]
	for i, name := range names {
		names[i] = strconv.Quote(text.Head(name, 200))
	}
	if len(figures) > most {
		names = append(names, fmt.Sprintf("and %d more", len(figures)-most))
	}
	return strings.Join(names, ", ")
}

// lazy compiles a pattern on first use, so that commands that read no score start fast.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

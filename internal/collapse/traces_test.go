package collapse

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const tracesDir = "../../../shared/collapse"

// trace is a history with its label. A healthy one has an onset of 0.
type trace struct {
	name, repository string
	onset            int
	steps            []Step
}

func loadTraces(t *testing.T) []trace {
	t.Helper()
	if _, err := os.Stat(tracesDir); errors.Is(err, fs.ErrNotExist) {
		t.Skip("the labelled traces are not in ../shared/collapse beside the checkout")
	}
	var traces []trace
	for _, dir := range []string{tracesDir, filepath.Join(tracesDir, "more")} {
		labels, err := os.ReadFile(filepath.Join(dir, "labels.tsv"))
		must(t, err)
		for _, row := range strings.Split(strings.TrimSpace(string(labels)), "\n")[1:] {
			cells := strings.Split(row, "\t")
			tr := trace{name: cells[0], repository: cells[5]}
			if cells[1] == "collapsed" {
				tr.onset, err = strconv.Atoi(cells[2])
				must(t, err)
			}
			text, err := os.ReadFile(filepath.Join(dir, tr.name))
			must(t, err)
			tr.steps, err = readAll(string(text))
			must(t, err)
			traces = append(traces, tr)
		}
	}
	return traces
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readAll(text string) ([]Step, error) {
	var steps []Step
	for s, err := range ReadTrace(strings.NewReader(text)) {
		if err != nil {
			return steps, err
		}
		steps = append(steps, s)
	}
	return steps, nil
}

func history(steps []Step) iter.Seq2[Step, error] {
	return func(yield func(Step, error) bool) {
		for _, s := range steps {
			if !yield(s, nil) {
				return
			}
		}
	}
}

// A cut is a trace from some step on, measured once for every tuning.
type cut struct {
	trace
	whole bool
	news  []news
}

// cutsOf begins each trace at its first step and at some later ones, since a
// generation may begin anywhere. A collapsed trace keeps three steps before its onset.
func cutsOf(traces []trace) []cut {
	var cuts []cut
	for _, tr := range traces {
		for skip := 0; skip == 0 || skip <= 9 && skip < cmp.Or(tr.onset, len(tr.steps))-3; skip += 3 {
			c, m := cut{trace: tr, whole: skip == 0}, memory{}
			c.steps = tr.steps[skip:]
			for _, s := range c.steps {
				c.news = append(c.news, m.measure(s))
			}
			cuts = append(cuts, c)
		}
	}
	return cuts
}

// alarm returns the step of the first alarm, or 0. It looks only for
// rephrasing, which makes it quick enough to try every tuning.
func (c cut) alarm(tune tuning) int {
	marks, last := make([]mark, 0, len(c.news)), Healthy
	for i, n := range c.news {
		marks = append(marks, mark{stale: n.stale(tune)})
		level := rephrasing(marks[max(0, len(marks)-lookBack):], tune.limit).Level
		if level == Collapsed && last != Healthy {
			return c.steps[i].Number
		}
		last = level
	}
	return 0
}

type outcome int

const (
	quiet outcome = iota
	hit
	early
	missed // late, or never
	falseAlarm
)

func (tr trace) outcome(alarm int) outcome {
	switch {
	case tr.onset == 0 && alarm == 0:
		return quiet
	case tr.onset == 0:
		return falseAlarm
	case alarm == 0 || alarm > tr.onset+6:
		return missed
	case alarm < tr.onset-1:
		return early
	}
	return hit
}

type outcomes [falseAlarm + 1]int

func (o outcomes) String() string {
	return fmt.Sprintf("%d of %d hits (%d early), %d of %d false alarms",
		o[hit], o[hit]+o[early]+o[missed], o[early], o[falseAlarm], o[falseAlarm]+o[quiet])
}

// tunings lists those to choose from. Of two that do equally well,
// the first is taken: the one with the lower pivot, and then the higher limit.
func tunings() []tuning {
	var all []tuning
	for _, pivot := range []float64{0.3, 0.35, 0.4, 0.45, 0.5, 0.55} {
		for _, limit := range []float64{4.75, 4.25, 3.75, 3.25} {
			for _, slope := range []float64{0.2, 0.1, 0.05} {
				for _, aside := range []float64{0.75, 1, 0.5} {
					all = append(all, tuning{pivot: pivot, slope: slope, aside: aside, limit: limit})
				}
			}
		}
	}
	return all
}

// choose returns the tuning that does best on all but one repository. An alarm that
// ends real work costs two hits, and a whole trace counts as much as its later starts together.
func choose(cuts []cut, results [][]outcome, without string) int {
	worth := outcomes{hit: 1, early: -2, falseAlarm: -2}
	scores := make([]int, len(results))
	for i, result := range results {
		for j, c := range cuts {
			switch {
			case c.repository == without:
			case c.whole:
				scores[i] += 3 * worth[result[j]]
			default:
				scores[i] += worth[result[j]]
			}
		}
	}
	return slices.Index(scores, slices.Max(scores))
}

// With -v this prints the figures in docs/collapse.md.
func TestTraces(t *testing.T) {
	t.Parallel()
	cuts, all := cutsOf(loadTraces(t)), tunings()
	results := make([][]outcome, len(all))
	for i, tune := range all {
		for _, c := range cuts {
			results[i] = append(results[i], c.outcome(c.alarm(tune)))
		}
	}
	if best := all[choose(cuts, results, "")]; best != defaultTuning() {
		t.Errorf("the traces call for %+v", best)
	}

	var shipped, leftOut, later outcomes
	var healthySteps, nudges int
	for j, c := range cuts {
		chosen := choose(cuts, results, c.repository)
		if !c.whole {
			later[results[chosen][j]]++
			continue
		}
		leftOut[results[chosen][j]]++
		report, err := Detect(history(c.steps))
		must(t, err)
		shipped[c.outcome(report.Step)]++
		if quick := c.alarm(defaultTuning()); quick != report.Step {
			t.Errorf("%s: the detector ends it at %d, and this test at %d", c.name, report.Step, quick)
		}
		if alarm := c.alarm(all[chosen]); c.onset+alarm+report.Step > 0 {
			t.Logf("%s: onset %d, alarm %d, left out %d", c.name, c.onset, report.Step, alarm)
		}
		if c.onset == 0 {
			d := New(0)
			for _, s := range c.steps {
				if healthySteps++; d.Observe(s).Level != Healthy {
					nudges++
				}
			}
		}
	}
	t.Logf("each repository left out: %v", leftOut)
	t.Logf("the same, begun later: %v", later)
	if shipped[hit] < 15 || shipped[falseAlarm] > 1 || leftOut[hit] < 13 || leftOut[falseAlarm] > 1 {
		t.Error("the detector does worse than docs/collapse.md says")
	}
	t.Logf("as shipped: %v, and %d nudges in %d healthy steps", shipped, nudges, healthySteps)
}

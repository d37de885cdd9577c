package e2e

import (
	"strings"
	"testing"
)

func TestReportInEachFormat(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task(`echo $FURROW_STEP > essay.md; echo "=cmd() <b>$FURROW_STEP"`, "")
	w.furrow(2, "report")
	w.furrow(0, "loop", "--max-steps", "2")
	for name, want := range map[string]string{"r.html": "=cmd() &lt;b&gt;2", "r.md": "| =cmd() &lt;b>2 |", "r.tsv": "\t'=cmd() <b>2\tcommand\t\n"} {
		w.furrow(0, "report", "--output", name)
		w.furrow(0, "report", "--output", name) // it replaces its own
		w.has(w.read(name), want)
	}
	if out := w.furrow(0, "report", "--output", "-", "--format", "tsv"); strings.Count(out, "\n") != 3 {
		t.Error(out)
	}
	w.furrow(2, "report", "--output", "GOAL.md")
	w.furrow(2, "report", "--output", "r.pdf")
	w.has(w.read("GOAL.md"), "Work on the test's goal.\n")
	w.lacks(w.read("GOAL.md"), "report")
}

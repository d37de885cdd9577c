package report

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/ui/pages"
)

func writeMarkdown(w io.Writer, task pages.Task) error {
	var md markdown
	md.block("# " + literal(task.Goal()))
	md.block("furrow report on " + literal(task.Status.Dir) + ", " + task.Now.Format("Monday 2 January 2006, 15:04 MST"))
	// Indented, it is a code block that nothing in it can close.
	md.block("    " + strings.ReplaceAll(strings.TrimSpace(text.Plain(task.Card().String())), "\n", "\n    "))

	var generations, moments, steps [][]string
	for _, g := range task.Generations() {
		name := strconv.Itoa(g.Number)
		if g.Worker != "" {
			name += " on " + g.Worker
		}
		if g.Best {
			name += " (best)"
		}
		ended := strings.TrimSuffix(string(g.Ended)+": "+g.Detail, ": ")
		generations = append(generations, []string{
			name, strconv.Itoa(g.Steps), strconv.Itoa(g.Kept), text.Score(g.Score), text.Score(g.Holdout), cmp.Or(view.Usage(g.Usage), "not reported"), ended, g.Tried,
		})
	}
	for _, line := range task.History.Moments {
		moments = append(moments, []string{text.When(line.At, task.Now), line.Text})
	}
	for _, l := range task.History.Launches {
		steps = append(steps, []string{
			strconv.Itoa(l.Step), strconv.Itoa(l.Generation), task.Row(l).Word, text.Score(l.Score), view.Usage(l.Usage()), l.Summary, l.Reason, l.Harness,
		})
	}
	var compared [][]string
	for _, c := range task.Status.Compared {
		compared = append(compared, c.Cells())
	}
	md.table("Harnesses compared", view.ComparedHeadings(), compared)
	md.table("Generations", []string{"Generation", "Steps", "Kept", "Score", "Held-out", "Used", "Ended", "Tried"}, generations)
	md.table("Along the way", []string{"When", "What"}, moments)
	md.table("Steps", []string{"Step", "Generation", "Verdict", "Score", "Used", "Summary", "Reason", "Harness"}, steps)
	_, err := io.WriteString(w, md.String())
	return err
}

type markdown struct{ strings.Builder }

func (md *markdown) block(s string) { md.WriteString("\n" + s + "\n") }

func (md *markdown) table(title string, header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	md.block("## " + title)
	md.block("| " + strings.Join(header, " | ") + " |\n|" + strings.Repeat("---|", len(header)))
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprintf(md, "| %s ", literal(cell))
		}
		md.WriteString("|\n")
	}
}

// literal writes text so that, within a line, no Markdown reader finds markup or a link in it.
func literal(s string) string {
	s = text.Line(s, 400)
	var b strings.Builder
	for i, r := range s {
		address := r == ':' && strings.HasPrefix(s[i:], "://") || r == '.' && strings.HasSuffix(strings.ToLower(s[:i]), "www")
		switch {
		case r == '<':
			b.WriteString("&lt;") // older readers take no backslash before it
		case address || strings.ContainsRune("\\`*_[]|&~#@$", r):
			b.WriteString(`\` + string(r))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

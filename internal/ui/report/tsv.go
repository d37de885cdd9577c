package report

import (
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/ui/pages"
)

// laterColumns follow those in the format's opening. Scripts rely on the order: add only at the end.
const laterColumns = "score\tcost_usd\tinput\toutput\tcache_read\tcache_write\tstarted\tseconds\tchanged\treason\tsummary\tharness\tcost_estimated\n"

func writeTSV(w io.Writer, task pages.Task) error {
	var b strings.Builder
	b.WriteString(laterColumns)
	for _, l := range task.History.Launches {
		if l.Verdict == "" {
			continue
		}
		var score, cost, estimated string // empty unless reported
		if l.Score != nil {
			score = decimal(*l.Score)
		}
		if l.Cost > 0 {
			cost = decimal(l.Cost)
		}
		if l.CostEstimated {
			estimated = "true"
		}
		tokens := func(n int64) string {
			if l.Tokens == (view.Tokens{}) {
				return ""
			}
			return strconv.FormatInt(n, 10)
		}
		b.WriteString(strings.Join([]string{
			strconv.Itoa(l.Step), strconv.Itoa(l.Generation), string(l.Verdict), string(l.Outcome), score, cost,
			tokens(l.Tokens.Input), tokens(l.Tokens.Output), tokens(l.Tokens.CacheRead), tokens(l.Tokens.CacheWrite),
			l.Started.Format(time.RFC3339), decimal(l.Seconds), strconv.Itoa(l.Changed), textCell(l.Reason), textCell(l.Summary),
			textCell(l.Harness), estimated,
		}, "\t") + "\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func decimal(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// textCell puts an apostrophe wherever a spreadsheet could see a formula or a quoted field begin:
// at the start and, since an import may split on those too, after a comma or a semicolon.
func textCell(s string) string {
	var b strings.Builder
	opens, inside := true, false
	for _, r := range text.Line(s, 2000) {
		dash := r == '-' || r == '+' || r == '@' // common after a comma, and only a formula to readers that keep to tabs
		if opens && (strings.ContainsRune(`="＝＋－＠`, r) || dash && !inside) {
			b.WriteByte('\'')
		}
		b.WriteRune(r)
		switch {
		case r == ',' || r == ';':
			opens, inside = true, true
		case r != ' ' && unicode.IsPrint(r):
			opens = false
		}
	}
	return b.String()
}

package pages

import (
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/view"
)

var onThePage = strings.NewReplacer("furrow retry", "“Try again now”", "furrow tell --list", "see Steer", "use furrow tell", "send it from Steer")

// A Long is a text of any length. Whole is "" if Short is all of it; otherwise the reader can open it.
type Long struct{ Short, Whole string }

func long(s string, limit int) Long {
	const mostLines = 4
	if s = strings.TrimSpace(text.Plain(s)); len([]rune(s)) <= limit && strings.Count(s, "\n") < mostLines {
		return Long{Short: s}
	}
	return Long{text.Line(s, limit), s}
}

// Moments lists the last few things that happened between steps, newest first. Whole is left only
// where it has more than the line.
func (t Task) Moments(most int) []view.Moment {
	moments := slices.Clone(t.History.Moments[max(0, len(t.History.Moments)-most):])
	slices.Reverse(moments)
	for i := range moments {
		m := &moments[i]
		if m.Whole = strings.TrimSpace(text.Plain(m.Whole)); strings.Contains(m.Text, m.Whole) {
			m.Whole = ""
		}
		if m.Advises {
			m.Text = t.Advice(m.Text)
		}
	}
	return moments
}

// Advice rewords a wait or a notice, which is stored as it reads in a terminal, where the page has a button for the job.
func (t Task) Advice(stored string) string {
	if !t.Buttons {
		return stored
	}
	return onThePage.Replace(stored)
}

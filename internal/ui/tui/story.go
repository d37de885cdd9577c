package tui

import (
	"strings"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/view"
)

// A story is the part of the view that stays in the scrollback.
type story struct {
	narrator view.Narrator
	colours  palette
	told     map[string]bool // asks that have been printed whole
}

// rows returns what an update adds to the story.
func (s *story) rows(u view.Update, columns int) (rows []string) {
	lines := s.narrator.Tell(u)
	for _, e := range u.Events {
		if decided, ok := e.Body.(event.Decided); ok {
			for _, ask := range decided.Asks {
				s.told[ask.ID] = true
			}
		}
	}
	// The panel may be too small for an ask, so every open one must be in the story.
	for _, ask := range u.State.Asks.Open() {
		if !s.told[ask.ID] {
			s.told[ask.ID] = true
			lines = append(lines, view.Line{At: u.State.Run.Mark, Tone: view.Alert, Text: strings.Join(view.AskLines(view.AskOf(ask.Ask), s.narrator.Furrow), "\n")})
		}
	}
	for _, line := range lines {
		if line.Tone != view.Faint {
			rows = append(rows, s.lineRows(line, columns)...)
		}
	}
	return rows
}

func (s *story) lineRows(line view.Line, columns int) (rows []string) {
	clock := line.At.Local().Format("15:04:05  ")
	for _, part := range strings.Split(line.Text, "\n") {
		for _, row := range wrapProse(part, columns-len(clock)-1) {
			if len(rows) > 0 {
				rows = append(rows, padded("", len(clock))+row)
				continue
			}
			rows = append(rows, s.colours.faint(clock)+s.lead(line.Tone, row))
		}
	}
	return rows
}

// lead colours only the words that open an entry, such as "step 7 kept": a page of green is no easier to read.
func (s *story) lead(tone view.Tone, row string) string {
	end := len(row)
	for _, mark := range []string{": ", " ("} {
		if i := strings.Index(row[:end], mark); i >= 0 {
			end = i
		}
	}
	return s.colours.paint(tone, row[:end]) + row[end:]
}

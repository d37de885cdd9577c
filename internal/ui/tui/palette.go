package tui

import (
	"os"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/view"
)

// A palette paints one line at a time, in the terminal's own sixteen colours so that any theme suits.
type palette struct{ enabled bool }

func paletteFor(out *os.File, env proc.Env) palette {
	return palette{capable(out, env) && env.Get("NO_COLOR") == ""}
}

func style(tone view.Tone) lipgloss.Style {
	plain := lipgloss.NewStyle()
	switch tone {
	case view.Faint:
		return plain.Faint(true)
	case view.Good:
		return plain.Foreground(lipgloss.Green)
	case view.Bad:
		return plain.Foreground(lipgloss.Red)
	case view.Alert:
		return plain.Foreground(lipgloss.Yellow)
	}
	return plain
}

func (p palette) paint(tone view.Tone, line string) string { return p.render(style(tone), line) }

func (p palette) bold(tone view.Tone, line string) string {
	return p.render(style(tone).Bold(true), line)
}

func (p palette) faint(line string) string { return p.paint(view.Faint, line) }

func (p palette) render(style lipgloss.Style, line string) string {
	if !p.enabled || line == "" {
		return line
	}
	return style.Render(line)
}

// Card returns the card's text: in a terminal, coloured and wrapped to its width.
func Card(card view.Card, out *os.File, env proc.Env) string {
	if !capable(out, env) {
		return card.String()
	}
	return paletteFor(out, env).card(card, width(out))
}

func (p palette) card(card view.Card, columns int) string {
	const indent = 14
	var b strings.Builder
	for _, row := range wrap(card.Title, columns) {
		b.WriteString(p.bold(card.Tone, row) + "\n")
	}
	for _, entry := range card.Rows {
		label := p.faint(padded("  "+entry.Label, indent))
		for _, line := range entry.Lines {
			rows := []string{line} // a command is to be pasted, so only the terminal may fold it
			if !entry.Commands {
				rows = wrapProse(line, columns-indent)
			}
			for _, row := range rows {
				b.WriteString(label + p.paint(entry.Tone, row) + "\n")
				label = padded("", indent)
			}
		}
	}
	return b.String()
}

package tui

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// narrowest keeps wrapping sensible in a sliver of a window.
const narrowest = 10

// wrap folds a plain line at spaces. A word too long for a row is cut with a backslash, as in a
// shell, so that a folded command cannot be read as another one.
func wrap(line string, columns int) (rows []string) {
	columns = max(columns, narrowest)
	var row strings.Builder
	used := 0
	flush := func(end string) {
		rows = append(rows, row.String()+end)
		row.Reset()
		used = 0
	}
	for i, word := range strings.Split(strings.ReplaceAll(line, "\t", "    "), " ") {
		size := ansi.StringWidth(word)
		switch {
		case i == 0:
		case used+1+size <= columns:
			row.WriteByte(' ')
			used++
		default:
			flush("")
		}
		if size > columns {
			pieces := strings.Split(ansi.Hardwrap(word, columns-1, true), "\n")
			for _, piece := range pieces[:len(pieces)-1] {
				row.WriteString(piece)
				flush(`\`)
			}
			word = pieces[len(pieces)-1]
		}
		row.WriteString(word)
		used += ansi.StringWidth(word)
	}
	flush("")
	return rows
}

// wrapProse is wrap, except that a furrow command at the end of the line stays in one piece, to be pasted.
func wrapProse(line string, columns int) []string {
	const longest = 400 // beyond this it is the agent's text, and not a command of ours
	if ansi.StringWidth(line) <= columns || len(line) > longest {
		return wrap(line, columns)
	}
	if strings.HasPrefix(line, "  furrow ") {
		return []string{line}
	}
	if before, command, found := strings.Cut(line, "; to get that back: "); found {
		return append(wrap(before+"; to get that back:", columns), command)
	}
	return wrap(line, columns)
}

func padded(s string, columns int) string {
	return s + strings.Repeat(" ", max(columns-ansi.StringWidth(s), 0))
}

// spread puts one text at each end of a row, or only the left one if both do not fit.
func spread(left, right string, columns int) string {
	if room := columns - ansi.StringWidth(right); ansi.StringWidth(left)+2 <= room {
		return padded(left, room) + right
	}
	return left
}

package tui

import (
	"fmt"
	"slices"

	"github.com/charmbracelet/x/ansi"

	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
)

const (
	laneSteps  = 8 // verdicts shown for each generation
	doingWidth = 18
)

// lanes gives each generation a row, as far as there is room.
func (m model) lanes(lanes []view.Lane, room int) (rows []string) {
	if room <= 0 {
		return nil
	}
	shown, harnessWidth := lanes, 0
	if len(lanes) > room {
		shown = lanes[:room-1]
	}
	for _, lane := range shown {
		harnessWidth = min(max(harnessWidth, ansi.StringWidth(lane.Where())), 24)
	}
	for _, lane := range shown {
		own := slices.DeleteFunc(slices.Clone(m.update.State.Recent), func(s state.Step) bool { return s.Generation != lane.Generation })
		var since, harness string
		if !lane.Since.IsZero() {
			since = countdown(m.now(), lane.Since)
		}
		if harnessWidth > 0 {
			harness = padded(ansi.Truncate(lane.Where(), harnessWidth, "…"), harnessWidth+1)
		}
		rows = append(rows, fmt.Sprintf("%4d ", lane.Generation)+padded(m.strip(own[max(0, len(own)-laneSteps):]), laneSteps+1)+harness+
			padded(m.colours.paint(lane.Tone, lane.Doing), doingWidth)+m.colours.faint(padded(since, 7))+lane.Detail)
	}
	if len(shown) < len(lanes) {
		rows = append(rows, m.colours.faint(fmt.Sprintf("     and %d more: furrow status lists them all", len(lanes)-len(shown))))
	}
	return rows
}

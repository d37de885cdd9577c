package pages

import (
	"fmt"
	"slices"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
)

// Past these sizes only the newest steps get a cell, which keeps a page quick however long the run.
const (
	laneCells = 500
	pageCells = 1500
	pageLanes = 30
)

// Lanes draws the newest generations, oldest first.
type Lanes struct {
	Lanes   []Lane
	Earlier int // generations left out
}

// Short reports whether every lane has room for wide cells.
func (l Lanes) Short() bool {
	return !slices.ContainsFunc(l.Lanes, func(lane Lane) bool { return len(lane.Cells) > 26 })
}

// A Lane is a generation's steps in a row.
type Lane struct {
	Generation
	Earlier int // steps left out
	Cells   []Cell
}

// A Cell is a step, or a pause between two.
type Cell struct{ Class, Title, Link string }

// Lanes lays out the generations.
func (t Task) Lanes() Lanes {
	byGeneration := map[int][]*view.Launch{}
	for i := range t.History.Launches {
		if l := &t.History.Launches[i]; l.Verdict != "" {
			byGeneration[l.Generation] = append(byGeneration[l.Generation], l)
		}
	}
	var lanes Lanes
	room := pageCells
	for _, g := range slices.Backward(t.Generations()) {
		if g.State == state.Ended && (room <= 0 || len(lanes.Lanes) >= pageLanes) {
			lanes.Earlier++
			continue
		}
		steps := byGeneration[g.Number]
		lane := Lane{Generation: g, Earlier: max(0, len(steps)-min(laneCells, pageCells/max(1, len(t.State.Run.Active))))}
		for _, l := range steps[lane.Earlier:] {
			pause, paused := t.History.Pauses[l.Step]
			lane.Cells = append(append(lane.Cells, t.pauseCells(pause, paused)...), t.cell(l))
		}
		lane.Cells = append(lane.Cells, t.present(g.Number)...)
		room -= len(lane.Cells)
		lanes.Lanes = append(lanes.Lanes, lane)
	}
	slices.Reverse(lanes.Lanes)
	return lanes
}

func (t Task) cell(l *view.Launch) Cell {
	cell := Cell{Class: verdictClass(l.Verdict, l.Fate), Title: text.Line(view.Headline(*l), 200), Link: t.Links.Step(l.Step)}
	switch finding := l.Decided.Finding; {
	case finding.Collapsed:
		cell.Class, cell.Title = cell.Class+" collapsed", cell.Title+"\ncollapse: "+text.Line(finding.Evidence, 200)
	case l.Nudge != "":
		cell.Class, cell.Title = cell.Class+" nudged", cell.Title+"\nnudge: "+text.Line(l.Nudge, 200)
	}
	return cell
}

func (t Task) pauseCells(pause view.Pause, paused bool) []Cell {
	if !paused {
		return nil
	}
	cell := Cell{Class: "asked", Title: pause.Text}
	if !pause.Asked {
		cell = Cell{Class: "waited", Title: t.Advice(pause.Text)}
	}
	if pause.Launch != 0 {
		cell.Link = t.Links.Launch(pause.Launch)
	}
	return []Cell{cell}
}

// present is what has happened since a generation's last step.
func (t Task) present(generation int) []Cell {
	cells := t.pauseCells(t.History.Present(t.State, generation))
	g, _ := t.State.Generation(generation)
	if l := g.Launch; t.Live && l != nil && !l.Judge {
		cells = append(cells, Cell{"running", fmt.Sprintf("step %d is running", l.Step), t.Links.Step(l.Step)})
	}
	return cells
}

package pages

import (
	"fmt"
	"slices"

	"github.com/furrow/furrow/internal/base/text"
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
		if room <= 0 || len(lanes.Lanes) == pageLanes {
			lanes.Earlier++
			continue
		}
		steps := byGeneration[g.Number]
		lane := Lane{Generation: g, Earlier: max(0, len(steps)-laneCells)}
		for _, l := range steps[lane.Earlier:] {
			lane.Cells = append(append(lane.Cells, t.pauseBefore(l.Step)...), t.cell(l))
		}
		if g.Number == t.State.Run.Generation {
			lane.Cells = append(lane.Cells, t.present()...)
		}
		room -= len(lane.Cells)
		lanes.Lanes = append(lanes.Lanes, lane)
	}
	slices.Reverse(lanes.Lanes)
	return lanes
}

func (t Task) cell(l *view.Launch) Cell {
	cell := Cell{Class: string(l.Verdict), Title: text.Line(view.Headline(*l), 200), Link: t.Links.Step(l.Step)}
	switch finding := l.Decided.Finding; {
	case finding.Collapsed:
		cell.Class, cell.Title = cell.Class+" collapsed", cell.Title+"\ncollapse: "+text.Line(finding.Evidence, 200)
	case l.Nudge != "":
		cell.Class, cell.Title = cell.Class+" nudged", cell.Title+"\nnudge: "+text.Line(l.Nudge, 200)
	}
	return cell
}

func (t Task) pauseBefore(step int) []Cell {
	switch pause, paused := t.History.Pauses[step]; {
	case !paused:
		return nil
	case pause.Asked:
		return []Cell{{Class: "asked", Title: pause.Text}}
	default:
		return []Cell{{Class: "waited", Title: pause.Text}}
	}
}

// present is what has happened since the last step.
func (t Task) present() []Cell {
	cells := t.pauseBefore(t.State.Steps + 1)
	if l := t.State.Launch(); t.Live && l != nil && !l.Judge {
		cells = append(cells, Cell{"running", fmt.Sprintf("step %d is running", l.Step), t.Links.Step(l.Step)})
	}
	return cells
}

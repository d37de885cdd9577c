package view

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// Compared is one entry of Status.Compared: how a harness has done in the generations that it was dealt.
type Compared struct {
	Harness     string   `json:"harness"`
	Generations int      `json:"generations"`
	Done        int      `json:"done"`
	Best        int      `json:"best"` // the best of them, which the next three describe
	Score       *float64 `json:"score,omitempty"`
	Holdout     *float64 `json:"holdout,omitempty"`
	RedGates    int      `json:"red_gates,omitempty"`
	Steps       int      `json:"steps"`
	Kept        int      `json:"kept"`
	ByFallback  int      `json:"fallback_steps,omitempty"`
	Seconds     float64  `json:"seconds"`
	Used
}

// compare lists the harnesses that have been dealt out for the present goal, the one with the best
// generation first. One alone is no comparison.
func compare(s state.State) (all []Compared) {
	s.Generations = slices.DeleteFunc(slices.Clone(s.Generations), func(g state.Generation) bool {
		return g.Dealt == "" || g.GoalDigest != s.Run.GoalDigest
	})
	for best, ok := s.Best(); ok; best, ok = s.Best() {
		c := Compared{Harness: best.Dealt, Best: best.Number, Score: best.Good.Score.Value(), Holdout: best.HoldoutScore(), RedGates: len(best.Good.Red())}
		var others []state.Generation
		for _, g := range s.Generations {
			if g.Dealt == c.Harness {
				c.add(g)
			} else {
				others = append(others, g)
			}
		}
		all, s.Generations = append(all, c), others
	}
	if len(all) < 2 {
		return nil
	}
	return all
}

func (c *Compared) add(g state.Generation) {
	if c.Generations++; g.Ended == event.Done {
		c.Done++
	}
	c.Steps, c.Kept, c.ByFallback = c.Steps+g.Effort.Steps, c.Kept+g.Effort.Kept, c.ByFallback+g.Effort.ByFallback
	c.Seconds, c.Used = math.Round(1000*(c.Seconds+g.Effort.Time.Seconds()))/1000, usedOf(c.Usage().Plus(g.Effort.Usage))
}

// ComparedHeadings name the columns of Compared.Cells.
func ComparedHeadings() []string { return []string{"Harness", "Result", "Steps", "Time", "Cost"} }

// Cells puts the entry in words.
func (c Compared) Cells() []string {
	var red, fallback string
	if c.RedGates > 0 {
		red = text.Count(c.RedGates, "red gate")
	}
	if c.ByFallback > 0 {
		fallback = fmt.Sprintf("(and %d by a fallback)", c.ByFallback)
	}
	cost := "cost not reported"
	if c.Cost > 0 {
		cost = Cost(c.Usage())
	}
	return []string{
		text.Line(c.Harness, 60), joined(", ", scores(c.Score, c.Holdout), red, fmt.Sprintf("done in %d of %d", c.Done, c.Generations)),
		joined(" ", fmt.Sprintf("%d of %s kept", c.Kept, text.Count(c.Steps, "step")), fallback),
		text.Span(time.Duration(c.Seconds * float64(time.Second))), cost,
	}
}

func comparedLines(all []Compared) (lines []string) {
	for _, c := range all {
		cells := c.Cells()
		lines = append(lines, cells[0]+": "+strings.Join(cells[1:], ", "))
	}
	return lines
}

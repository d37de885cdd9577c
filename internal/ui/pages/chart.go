package pages

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/view"
)

// A Chart is score against step. Every position is a share of the plot, from its top left, so that
// it fits any width with no script.
type Chart struct {
	Better      event.Better
	Best        string // the best-so-far line, as a path in a 1000 by 1000 box
	Climbs      string // likewise, each generation's own last good score
	Points      []Point
	Dense       bool
	Scores      []Tick
	Steps       []Tick
	Generations []Tick // where each starts
	HeldOut     bool   // some point is
	OffScale    bool   // some point is
}

// A Point is one reading.
type Point struct {
	X, Y               float64
	Class, Title, Link string
}

// A Tick is a labelled place on an axis.
type Tick struct {
	At    float64
	Label string
}

// An axis maps values to shares. It works in halves, so that the distance between any two is finite.
type axis struct{ low, high float64 }

func (a axis) half() float64 { return a.high/2 - a.low/2 }

func (a axis) share(v float64) float64 {
	if a.half() == 0 {
		return 0.5
	}
	return min(max((v/2-a.low/2)/a.half(), 0), 1)
}

func (a axis) with(v float64) axis { return axis{min(a.low, v), max(a.high, v)} }

// ticks returns a few round values within the axis, at least finest apart.
func (a axis) ticks(finest float64) (values []float64) {
	rough := a.half() / 3
	if rough <= max(math.Abs(a.low), math.Abs(a.high))*1e-6 || rough < 1e-300 {
		return []float64{a.low} // a score is written with six digits, so any others would read the same
	}
	gap := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if gap*factor >= rough {
			gap = max(gap*factor, finest)
			break
		}
	}
	for n := math.Ceil(a.low / gap); n*gap <= a.high; n++ {
		values = append(values, n*gap+0) // adding zero turns -0 into 0
	}
	return values
}

// scoreAxis covers every reading that stands, and those others that are not wildly off: one broken
// attempt must not flatten the rest.
func scoreAxis(readings []view.Reading) axis {
	none := axis{math.Inf(1), math.Inf(-1)}
	core, whole := none, none
	for _, r := range readings {
		if r.Stands() || r.HeldOut {
			core = core.with(r.Value)
		}
	}
	for _, r := range readings {
		if reach := 2 * core.half(); reach <= 0 || r.Value >= core.low-reach && r.Value <= core.high+reach {
			whole = whole.with(r.Value)
		}
	}
	return whole
}

// Chart returns nil if there is no score to draw.
func (t Task) Chart() *Chart {
	readings := t.History.Readings
	if len(readings) == 0 {
		return nil
	}
	x := axis{float64(readings[0].Step), float64(max(t.State.Steps, readings[0].Step+1))}
	y := scoreAxis(readings)
	c := &Chart{Better: t.State.Run.Better, Best: bestLine(readings, t.State.Run.Better, x, y), Dense: len(readings) > 120}
	for _, v := range y.ticks(0) {
		c.Scores = append(c.Scores, Tick{1 - y.share(v), text.Number(v)})
	}
	for _, v := range x.ticks(1) {
		c.Steps = append(c.Steps, Tick{x.share(v), text.Number(v)})
	}
	c.Generations, c.Climbs = generationTicks(readings, x), climbs(readings, x, y)
	c.plot(readings, x, y, t.Links)
	return c
}

// plot draws one point where several of a kind would cover each other, and held-out ones on top.
func (c *Chart) plot(readings []view.Reading, x, y axis, links Links) {
	type spot struct {
		column, row int
		class       string
	}
	taken := map[spot]bool{}
	var heldOut []Point
	for _, r := range readings {
		p := Point{X: x.share(float64(r.Step)), Y: 1 - y.share(r.Value), Class: string(r.Verdict)}
		at := spot{int(p.X * 160), int(p.Y * 30), p.Class}
		if r.Verdict != "" && taken[at] {
			continue
		}
		taken[at] = true
		switch value := text.Number(r.Value); {
		case r.HeldOut:
			p.Class, p.Title = "heldout", fmt.Sprintf("generation %d: held-out score %s", r.Generation, value)
			heldOut, c.HeldOut = append(heldOut, p), true
			continue
		case r.Verdict == "":
			p.Class, p.Title = "start", fmt.Sprintf("generation %d, before step %d: %s", r.Generation, r.Step+1, value)
		default:
			p.Title, p.Link = fmt.Sprintf("step %d %s: %s", r.Step, r.Verdict, value), links.Step(r.Step)
		}
		if r.Value < y.low || r.Value > y.high {
			p.Class, c.OffScale = p.Class+" off", true
		}
		c.Points = append(c.Points, p)
	}
	c.Points = append(c.Points, heldOut...)
}

func bestLine(readings []view.Reading, better event.Better, x, y axis) string {
	var path strings.Builder
	var best, across float64
	for _, r := range readings {
		across = max(across, 1000*x.share(float64(r.Step))) // side by side, steps end out of order
		down := 1000 * (1 - y.share(r.Value))
		switch {
		case !r.Stands():
			continue
		case path.Len() == 0:
			fmt.Fprintf(&path, "M%.1f %.1f", across, down)
		case better.Gain(r.Value, best) > 0:
			fmt.Fprintf(&path, "H%.1fV%.1f", across, down)
		default:
			continue
		}
		best = r.Value
	}
	if path.Len() == 0 {
		return ""
	}
	return path.String() + "H1000"
}

func climbs(readings []view.Reading, x, y axis) string {
	var path strings.Builder
	generation, column := 0, 0
	for _, r := range slices.SortedStableFunc(slices.Values(readings), func(a, b view.Reading) int { return a.Generation - b.Generation }) {
		across, down := int(1000*x.share(float64(r.Step))+0.5), 1000*(1-y.share(r.Value))
		switch {
		case !r.Stands():
			continue
		case r.Generation != generation:
			fmt.Fprintf(&path, "M%d %.1f", across, down)
		case across != column:
			fmt.Fprintf(&path, "H%dV%.1f", across, down)
		}
		generation, column = r.Generation, across
	}
	return path.String()
}

// generationTicks marks where generations start, and labels those that have room for it.
func generationTicks(readings []view.Reading, x axis) (ticks []Tick) {
	seen := map[int]bool{}
	for _, r := range readings {
		if !seen[r.Generation] && !r.HeldOut {
			seen[r.Generation] = true
			ticks = append(ticks, Tick{x.share(float64(r.Step)), fmt.Sprintf("gen %d", r.Generation)})
		}
	}
	if len(ticks) < 2 || len(ticks) > 60 {
		return nil
	}
	next := 1.0
	for i, tick := range slices.Backward(ticks) {
		if next-tick.At < 0.14 {
			ticks[i].Label = ""
		}
		next = tick.At
	}
	return ticks
}

package prompt

import (
	"fmt"
	"slices"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// shownGates is how many red gates the prompt gives with their output.
const shownGates = 4

// checksPrompt is what the prompt says of the gates and the score.
type checksPrompt struct {
	Gates     []gateLine
	Guarded   bool // some red gate's tests can be read
	Unguarded bool // some red gate's cannot
	Flaky     []string

	Outage     *event.Outage
	OutageName string
	MendSteps  int // left, this one included
	Held       []int

	Best, Start, Unit, Sigma string
	ScoreProblem             string
	WentBack                 int // the step
}

type gateLine struct {
	configs.Gate
	Known, Down bool
	Broken      bool // by pending work
	Result      event.GateResult
}

func checksOf(g state.Generation, c configs.Config, mendingSteps int) checksPrompt {
	p := checksPrompt{Flaky: last(g.Flaky, 10), Outage: g.Outage, MendSteps: max(1, mendingSteps-g.ThisRun.Mending), ScoreProblem: g.ScoreProblem}
	red := 0
	for _, gate := range c.Gates {
		line := gateLine{Gate: gate, Down: g.Outage != nil && g.Outage.Gate == gate.Name, Broken: g.Pending() && g.ThisRun.Last != nil && g.ThisRun.Last.Broke == gate.Name}
		if i := slices.IndexFunc(g.Good.Gates, func(r event.GateResult) bool { return r.Name == gate.Name }); i >= 0 {
			line.Known, line.Result = true, g.Good.Gates[i]
		}
		if line.Known && !line.Result.Passed {
			p.Guarded = p.Guarded || !gate.AtDone() && line.Result.Tests != nil
			p.Unguarded = p.Unguarded || !gate.AtDone() && line.Result.Tests == nil
			if red++; red > shownGates {
				line.Result.Output = ""
			}
		}
		p.Gates = append(p.Gates, line)
	}
	if g.Outage != nil {
		p.OutageName = backpressure.CheckName(*g.Outage)
	}
	for _, held := range g.Held {
		p.Held = append(p.Held, held.Step)
	}
	if score := g.Good.Score; score != nil {
		p.Best, p.Unit = text.Number(score.Mean), score.Unit
	}
	if start := g.First.Score; start != nil && g.Good.Step > 0 {
		p.Start = text.Number(start.Mean)
	}
	if sigma := backpressure.Sigma(g.Noise); sigma > 0 {
		p.Sigma = fmt.Sprintf("%.2g", sigma)
	}
	if g.WentBack != nil {
		p.WentBack = g.WentBack.Good.Step
	}
	return p
}

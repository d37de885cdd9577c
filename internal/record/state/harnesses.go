package state

import (
	"slices"
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

// HarnessSteps is how many of a run's steps one harness did.
type HarnessSteps struct {
	Harness     string
	Steps, Last int // Last is the number of its latest
}

func (r *Run) credit(harness string, step int) {
	r.Harnesses = slices.Clone(r.Harnesses)
	i := slices.IndexFunc(r.Harnesses, func(h HarnessSteps) bool { return h.Harness == harness })
	if i < 0 {
		i, r.Harnesses = len(r.Harnesses), append(r.Harnesses, HarnessSteps{Harness: harness})
	}
	r.Harnesses[i].Steps, r.Harnesses[i].Last = r.Harnesses[i].Steps+1, step
}

// Effort is what a harness has put into a generation. Second opinions are no part of it.
type Effort struct {
	Steps, Kept int
	ByFallback  int // steps, which count nowhere else here
	Time        time.Duration
	Usage       event.Usage
}

// byOwnHarness reports whether a launch is the work of the harness that the generation was dealt.
func (g *Generation) byOwnHarness(launch Launch) bool {
	return launch.Harness == g.Dealt && !launch.Judge
}

func (g *Generation) countLaunch(launch Launch, at time.Time) {
	if effort := &g.Effort; g.byOwnHarness(launch) {
		if effort.Usage = effort.Usage.Plus(launch.Usage); !launch.Ended.Unseen {
			effort.Time += max(0, at.Sub(launch.At))
		}
	}
}

func (g *Generation) countVerdict(launch Launch, verdict event.Verdict) {
	switch {
	case launch.Again:
	case g.byOwnHarness(launch):
		g.Effort.Steps++
	case g.Dealt != "":
		g.Effort.ByFallback++
	}
	if g.byOwnHarness(launch) && verdict == event.Kept {
		g.Effort.Kept++
	}
}

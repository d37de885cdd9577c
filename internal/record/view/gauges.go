package view

import (
	"fmt"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/text"
)

// A Gauge is how much of a limit has been used.
type Gauge struct {
	Label string
	Share float64 // 0 to 1
	Text  string
}

const planLabel = "plan"

// Tone warns of a limit that is nearly used up.
func (g Gauge) Tone() Tone {
	if g.Share >= 0.85 && g.Label != "progress" && g.Label != planLabel {
		return Alert
	}
	return Normal
}

// Gauges lists how far the plan has got, and the limits that the run is using up: the smart zone, budgets and quota windows.
// A use that no harness has reported gets no gauge, since an empty one would say zero.
func Gauges(u Update, now time.Time) (gauges []Gauge) {
	add := func(label string, used, limit float64, words string) {
		if limit > 0 {
			gauges = append(gauges, Gauge{label, min(max(used/limit, 0), 1), words})
		}
	}
	s, budget, used := u.State, u.State.Run.Budget, u.State.Used()
	if p := u.Progress; p.Context > 0 && (s.Launch() != nil || len(s.UnderWay()) > 0) {
		add("context", float64(p.Context), float64(p.Zone), text.Tokens(p.Context)+" of "+text.Tokens(p.Zone)+" (smart zone)")
	}
	var done, all float64
	if best, _ := s.Best(); best.Good.Progress() != "" {
		_, _ = fmt.Sscanf(best.Good.Progress(), "%f of %f", &done, &all) // it was read by that form
		add("progress", done, all, best.Good.Progress())
	}
	if plan := planOf(s); plan != nil {
		add(planLabel, float64(plan.Done), float64(plan.Items), plan.Progress())
	}
	add("steps", float64(s.Run.Steps), float64(budget.Steps), fmt.Sprintf("%d of %d", s.Run.Steps, budget.Steps))
	add("generations", float64(s.Run.Generations), float64(budget.Generations), fmt.Sprintf("%d of %d", s.Run.Generations, budget.Generations))
	add("time", float64(Elapsed(u, now)), float64(budget.Time), text.Span(Elapsed(u, now))+" of "+text.Span(budget.Time.Std()))
	if n := used.Tokens.Counted(); n > 0 {
		add("tokens", float64(n), float64(budget.Tokens), text.Tokens(n)+" of "+text.Tokens(budget.Tokens))
	}
	if used.Cost > 0 {
		add("cost", used.Cost, budget.Dollars(), Cost(used)+" of "+text.Dollars(budget.Dollars()))
	}
	if billed := s.Billed(); billed > 0 && budget.Cost == nil {
		add("cost", billed, configs.DefaultCost, text.Dollars(billed)+" of "+text.Dollars(configs.DefaultCost)+" (the default)")
	}
	for _, w := range s.Quota {
		if w.ResetsAt.After(now) {
			add(windowName(w.Name), w.Used, 1, windowUse(w.Used, w.ResetsAt, now))
		}
	}
	return gauges
}

// Elapsed returns how long the run has lasted, in whole seconds once it is past the first.
func Elapsed(u Update, now time.Time) time.Duration {
	if !u.Live {
		now = u.State.Run.Mark
	}
	elapsed := u.State.Elapsed(now)
	if elapsed > time.Second {
		return elapsed.Truncate(time.Second)
	}
	return elapsed
}

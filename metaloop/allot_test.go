package metaloop

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop"
)

// A pretend run's turns go forward one event at a time, in any order.
type pretendRun struct {
	*testing.T
	random *rand.Rand
	state  state.State
	lanes  lanes
	now    time.Time
	steps  map[int][]int // by generation
}

func (r *pretendRun) record(generation int, bodies ...event.Body) {
	for _, body := range bodies {
		r.now = r.now.Add(time.Millisecond)
		r.state = r.state.Apply(event.Event{Seq: r.state.Seq + 1, At: r.now, Generation: generation, Body: body})
	}
}

// advance takes a turn a little further, or ends it.
func (r *pretendRun) advance(turn grant) {
	g, _ := r.state.Generation(turn.Generation)
	var after lane
	switch {
	case g.Launch != nil && r.random.IntN(4) == 0:
		r.record(g.Number, event.LaunchEnded{Outcome: event.Killed, CutOff: true}, event.SetAside{Changed: true})
	case g.Launch != nil:
		r.record(g.Number, event.LaunchEnded{Outcome: event.OK}, event.Decided{Step: g.Launch.Step, Generation: g.Number, Verdict: event.Kept})
		if r.steps[g.Number] = append(r.steps[g.Number], g.Launch.Step); r.random.IntN(2) == 0 {
			return // the coordinator has yet to hear
		}
	case turn.MayStep && turn.Step == g.LastNumber:
	case turn.Closing.Reason != "":
		if after.closed = turn.Closing; g.Unchecked {
			r.Errorf("generation %d is left with unchecked work", g.Number)
		}
	case !turn.MayStep:
		after.wantsStep = true
	default:
		r.record(g.Number, event.Launched{Launch: r.state.Launches + 1, Step: turn.Step, Generation: g.Number, Harness: turn.Harness})
		return
	}
	r.lanes[g.Number] = after
}

func TestAllotGivesOutEachStepOnceAndExactlyTheBudget(t *testing.T) {
	for seed := range uint64(100) {
		r := &pretendRun{T: t, random: rand.New(rand.NewPCG(seed, 0)), lanes: lanes{}, now: time.Unix(1e9, 0), steps: map[int][]int{}}
		parallel, budget := 2+r.random.IntN(5), 1+r.random.IntN(20)
		r.record(0, event.RunOpened{Budget: event.RunBudget{Steps: budget}}, event.SideBySide{Parallel: parallel})
		for n := range parallel {
			r.record(n+1, event.GenerationOpened{Generation: n + 1})
		}
		for range 10_000 {
			for _, next := range allot(r.state, configs.Config{}, r.lanes, []roster.Candidate{{Label: "a"}}, r.now) {
				r.lanes[next.Generation] = lane{turn: &next}
			}
			out := slices.DeleteFunc(slices.Clone(r.state.Run.Active), func(n int) bool { return r.lanes[n].turn == nil })
			if len(out) == 0 {
				break
			}
			r.advance(*r.lanes[out[r.random.IntN(len(out))]].turn)
		}
		var all []int
		for generation, steps := range r.steps {
			if all = append(all, steps...); !slices.IsSorted(steps) {
				t.Errorf("generation %d took the steps %v", generation, steps)
			}
		}
		slices.Sort(all)
		end := lastWord(r.state, configs.Config{}, r.lanes, false, r.now)
		if len(all) != budget || len(slices.Compact(all)) != budget || all[budget-1] != budget || end == (loop.End{}) || t.Failed() {
			t.Fatalf("seed %d: a budget of %d gave the steps %v, and the end %+v", seed, budget, r.steps, end)
		}
	}
}

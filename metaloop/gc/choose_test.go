package gc

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/collapse"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/service/control"
)

// A past is a task with one event a minute. Step n leaves the snapshot id(n), and every fourth is kept.
type past struct {
	state.State
	events []event.Event
}

func id(n int) string { return fmt.Sprintf("%012d%028d", n, 0) }

func minute(n int) time.Time { return time.Unix(1e9, 0).Add(time.Duration(n) * time.Minute) }

func (p *past) add(bodies ...event.Body) {
	for _, body := range bodies {
		e := event.Event{Seq: p.Seq + 1, At: minute(len(p.events)), Body: body}
		p.events, p.State = append(p.events, e), p.Apply(e)
	}
}

func (p *past) generation(steps int) {
	number := len(p.Generations) + 1
	p.add(event.GenerationOpened{Generation: number, Dir: fmt.Sprint("generation_", number), Snapshot: id(0)}, event.Measured{Generation: number, Good: event.Good{Snapshot: id(0)}})
	for range steps {
		n, good := p.Steps+1, p.Current().Good
		j := event.Decided{Step: n, Generation: number, Verdict: event.Rejected, Before: good.Snapshot, Snapshot: id(n), Good: good}
		if n%4 == 0 {
			j.Verdict, j.Good = event.Kept, event.Good{Snapshot: id(n), Step: n}
		}
		p.add(event.Launched{Launch: n, Step: n, Generation: number}, event.LaunchEnded{Outcome: event.OK}, j)
	}
}

func TestWhichStepsStay(t *testing.T) {
	const steps = 102 // the state names the last kept step, 100, and the files that it was made on
	now, halfway := minute(1000), minute(3*50+3)
	remembered := func(n int) bool { return n > steps-collapse.Memory || n == (steps-collapse.Memory)/4*4 }
	for name, c := range map[string]struct {
		policy control.GC
		then   []event.Body
		stays  func(step int) bool
	}{
		"with no policy":       {control.GC{}, nil, func(int) bool { return true }},
		"old rolled-back work": {control.GC{RolledBack: halfway}, []event.Body{event.RunClosed{Reason: event.Budget}}, func(n int) bool { return n > 50 || n%4 == 0 }},
		"of a run that ended":  {control.GC{Kept: now}, []event.Body{event.RunClosed{Reason: event.Budget}}, func(n int) bool { return n == 96 || n == 100 }},
		"of a live run":        {control.GC{Kept: now}, nil, remembered},
		"of a stopped run":     {control.GC{Kept: now}, []event.Body{event.RunClosed{Reason: event.Stopped}}, remembered},
		"until next week":      {control.GC{Kept: now}, []event.Body{event.RunClosed{Reason: event.Budget, WeekOver: true}}, remembered},
		"with a held-out score": {control.GC{Kept: now}, []event.Body{event.HeldOut{Generation: 1, Start: true}},
			func(n int) bool { return remembered(n) || n%4 == 0 }},
		"the person's": {control.GC{Kept: now}, []event.Body{
			event.Removed{Snapshot: id(1)}, event.Owed{Base: id(2), Snapshot: id(3)}, event.Returned{}, event.Notice{Text: "furrow restore " + id(5)[:12]},
			event.RunClosed{Reason: event.Budget}, event.RunOpened{}, event.RunClosed{Reason: event.Budget},
		}, func(n int) bool { return n <= 3 || n == 5 || n == 96 || n == 100 }},
	} {
		var p past
		p.add(event.RunOpened{Queued: true})
		p.generation(steps)
		p.add(c.then...)
		choice := choose(p.State, p.events, c.policy)
		for n := range steps + 1 {
			stays := slices.Contains(choice.stay, id(n)) || slices.Contains(choice.stay, id(n)[:12]) || choice.staysUnlisted(id(n)[:12], minute(3*n))
			if want := n == 0 || c.stays(n); stays != want {
				t.Errorf("%s: step %d stays: %v", name, n, stays)
			}
		}
	}
}

func TestWhichGenerationsMayGo(t *testing.T) {
	for want, run := range map[string]event.RunOpened{"[1 3]": {}, "[]": {Merge: true}} {
		var p past
		p.add(run)
		for i, steps := range []int{4, 12, 4, 4} { // the second is the best, and the fourth has just ended
			p.generation(steps)
			p.add(event.GenerationEnded{Generation: i + 1, Reason: event.StepLimit})
		}
		p.generation(1)
		var old []int
		for _, g := range oldGenerations(p.State, p.events, 1, nil) {
			old = append(old, g.Number)
		}
		if fmt.Sprint(old) != want || oldGenerations(p.State, p.events, 0, nil) != nil {
			t.Errorf("got %v, want %s", old, want)
		}
	}
}

func (p *past) old() string {
	var numbers []int
	for _, g := range oldGenerations(p.State, p.events, 1, nil) {
		numbers = append(numbers, g.Number)
	}
	return fmt.Sprint(numbers)
}

func TestBadNightsDoNotPushOutGoodOnes(t *testing.T) {
	var p past
	for i, night := range []struct {
		steps int
		end   event.Reason
		made  event.ResultMade
	}{
		{4, event.Done, event.ResultMade{Head: "old news"}},
		{12, event.Done, event.ResultMade{Head: "the best"}},
		{4, event.Done, event.ResultMade{Head: "the last that was done"}},
		{4, event.StepLimit, event.ResultMade{Head: "the last news"}},
		{4, event.StepLimit, event.ResultMade{Added: true}},
		{4, event.StepLimit, event.ResultMade{Added: true}},
		{4, event.StepLimit, event.ResultMade{Problem: "the last that kept a step"}},
		{1, event.StepLimit, event.ResultMade{Problem: "missing"}},
		{1, event.StepLimit, event.ResultMade{Problem: "missing"}},
	} {
		p.add(event.RunOpened{Scheduled: true, Fresh: true})
		p.generation(night.steps)
		night.made.Generation = i + 1
		p.add(event.GenerationEnded{Generation: i + 1, Reason: night.end}, night.made, event.RunClosed{Reason: event.Budget})
	}
	if got := p.old(); got != "[1 5 8]" {
		t.Errorf("%s may go", got)
	}
}

func TestTheBestOfEachMachineStays(t *testing.T) {
	var p past
	p.add(event.RunOpened{Better: "lower"})
	for i, score := range []float64{99, 500, 98, 900, 100} {
		p.generation(0)
		p.add(event.GenerationEnded{Generation: i + 1, Reason: event.StepLimit})
		g := &p.Generations[i]
		g.Place.Worker, g.Good.Score = []string{"fast", "slow"}[i%2], &event.Score{Mean: score}
	}
	if got := p.old(); got != "[1 4]" {
		t.Errorf("%s may go", got)
	}
}

package roster

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

const week = 7 * 24 * time.Hour

var epoch = time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)

// A subscription has a five-hour window, which opens at the first use, and a weekly one. An hour of
// work uses 30% of the first and 3% of the second.
type subscription struct{ short, long event.Window }

func (s *subscription) at(now time.Time) {
	if !now.Before(s.short.ResetsAt) {
		s.short = event.Window{Name: event.FiveHour, ResetsAt: now.Add(5 * time.Hour)}
	}
	for !now.Before(s.long.ResetsAt) {
		s.long = event.Window{Name: event.Weekly, ResetsAt: s.long.ResetsAt.Add(week)}
	}
}

// minute works for a minute unless a window has reached the ceiling, and then returns its reset.
func (s *subscription) minute(now time.Time, ceiling float64) (refusedUntil time.Time) {
	s.at(now)
	for _, w := range []event.Window{s.long, s.short} {
		if w.Used >= ceiling-1e-9 {
			return w.ResetsAt
		}
	}
	s.short.Used, s.long.Used = s.short.Used+0.3/60, s.long.Used+0.03/60
	return time.Time{}
}

const longestStep = 12 // minutes

// simulate drives nextPace on a simulated clock until the run is over or two weeks have passed. It
// calls worked for each minute of work.
func simulate(r *rand.Rand, sub *subscription, quota configs.Quota, worked func(now time.Time)) {
	var s state.State
	now := epoch
	record := func(bodies ...event.Body) {
		for _, body := range bodies {
			s = s.Apply(event.Event{At: now, Body: body})
		}
	}
	record(event.RunOpened{}, event.GenerationOpened{Generation: 1})
	if quota.Leftover > 0 {
		record(event.DeadlineSet{Reset: sub.long.ResetsAt})
	}
	for now.Before(epoch.Add(2 * week)) {
		p := NextPace(s, quota, []Candidate{{Label: "claude", Windows: []event.Window{sub.short, sub.long}}}, now)
		if p.Over {
			return
		}
		if !p.Wake.IsZero() {
			now = p.Wake
			continue
		}
		var reset time.Time
		for left := 1 + r.IntN(longestStep); left > 0 && reset.IsZero(); left-- {
			if end := Cutoff(s.Run.Deadline, quota.Leftover); quota.Leftover > 0 && now.Add(time.Minute).After(end) {
				now = end // attend cuts the step short
				break
			}
			if reset = sub.minute(now, 1); reset.IsZero() {
				now = now.Add(time.Minute)
				worked(now)
			}
		}
		record(event.Launched{Generation: 1, Harness: "claude"})
		if reset.IsZero() {
			record(event.LaunchEnded{Outcome: event.OK}, event.Decided{Generation: 1})
		} else {
			record(event.LaunchEnded{Outcome: event.RateLimited, ResetsAt: reset}, event.SetAside{})
		}
	}
}

func TestReserveIsNeverEnteredByMoreThanAStep(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		sub, reserve, minutes := &subscription{long: event.Window{ResetsAt: epoch}}, 0.1+0.4*r.Float64(), 0
		simulate(r, sub, configs.Quota{Reserve: reserve}, func(time.Time) {
			if minutes++; sub.short.Used > 1-reserve+longestStep*0.3/60 || sub.long.Used > 1-reserve+longestStep*0.03/60 {
				t.Fatalf("seed %d, reserve %.2f: %+v", seed, reserve, sub)
			}
		})
		if allowed := 2 * (1 - reserve) / (0.03 / 60); float64(minutes) < 0.99*allowed {
			t.Errorf("seed %d: worked %d minutes of %.0f", seed, minutes, allowed)
		}
	}
}

func TestLeftoverUsesWhatThereIsAndNoMore(t *testing.T) {
	worst := 1.0
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		reset := epoch.Add(week - time.Duration(r.IntN(4000))*time.Minute)
		quota := configs.Quota{Reserve: []float64{0, 0.2}[seed%2], Leftover: configs.Duration(time.Duration(1+r.IntN(48)) * time.Hour)}
		sub := subscription{long: event.Window{Name: event.Weekly, Used: 0.7 * r.Float64(), ResetsAt: reset}}

		// The most that could be used: work in every minute that the windows and the reserve allow.
		ideal, possible := sub, 0
		for now := reset.Add(-quota.Leftover.Std()); now.Before(reset); now = now.Add(time.Minute) {
			if ideal.minute(now, 1-quota.Reserve).IsZero() {
				possible++
			}
		}
		used := 0
		simulate(r, &sub, quota, func(now time.Time) {
			if used++; now.After(reset) || now.Before(reset.Add(-quota.Leftover.Std())) {
				t.Fatalf("seed %d: worked at %v, with the reset at %v", seed, now, reset)
			}
		})
		worst = min(worst, float64(used)/float64(possible))
	}
	if t.Logf("the worst run used %.1f%% of what it could", 100*worst); worst < 0.95 {
		t.Fail()
	}
}

func TestWhenABlockedHarnessIsTriedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		block state.Block
		after time.Duration
	}{
		"the first failure":       {state.Block{Outcome: event.Transient, Count: 1}, time.Second},
		"the fourth":              {state.Block{Outcome: event.Failed, Count: 4}, 8 * time.Second},
		"the hundredth":           {state.Block{Outcome: event.Transient, Count: 100}, 15 * time.Minute},
		"a reset soon":            {state.Block{Outcome: event.RateLimited, Count: 1, ResetsAt: epoch.Add(time.Minute)}, 61 * time.Second},
		"a reset days off":        {state.Block{Outcome: event.RateLimited, Count: 1, ResetsAt: epoch.Add(72 * time.Hour)}, 30 * time.Minute},
		"a reset that has passed": {state.Block{Outcome: event.RateLimited, Count: 1, ResetsAt: epoch.Add(-time.Minute)}, 4 * time.Second},
		"no reset":                {state.Block{Outcome: event.RateLimited, Count: 9}, 30 * time.Minute},
		"overage":                 {state.Block{Outcome: event.RateLimited, Count: 1, ResetsAt: epoch.Add(time.Hour), Overage: true}, time.Hour + time.Second},
		"a bad login":             {state.Block{Outcome: event.Auth, Count: 2}, 2 * time.Minute},
	} {
		c.block.At = epoch
		if got := blocked(c.block, false).Wake.Sub(epoch); got != c.after {
			t.Errorf("%s: after %v, want %v", name, got, c.after)
		}
	}
}

// A trial plays launches that end as told, each as soon as nextPace allows it.
type trial struct {
	s   state.State
	now time.Time
}

// play returns who took each launch, with a "!" for each wait that calls the person.
func (tr *trial) play(harnesses string, endings ...event.LaunchEnded) (story string) {
	tr.s = tr.s.Apply(event.Event{At: tr.now, Body: event.GenerationOpened{Generation: 1}})
	var candidates []Candidate
	for _, name := range harnesses {
		candidates = append(candidates, Candidate{Label: string(name)})
	}
	for _, ended := range endings {
		p := NextPace(tr.s, configs.Quota{}, candidates, tr.now)
		for ; !p.Wake.IsZero(); p = NextPace(tr.s, configs.Quota{}, candidates, tr.now) {
			if tr.now = p.Wake; p.Wait.Cause == event.ForPerson {
				story += "!"
			}
		}
		var fate event.Body = event.SetAside{}
		if ended.Outcome.MakesStep(ended.Summary != "") { // here, one that says something has changed a file
			fate = event.Decided{Generation: 1, Verdict: event.Idle}
		}
		story += candidates[p.Harness].Label
		for _, body := range []event.Body{event.Launched{Generation: 1, Harness: candidates[p.Harness].Label}, ended, fate} {
			tr.s = tr.s.Apply(event.Event{At: tr.now, Body: body})
		}
		tr.now = tr.now.Add(time.Second / 2)
	}
	return story
}

func TestWhoTakesTheNextLaunch(t *testing.T) {
	ends := map[rune]event.LaunchEnded{
		'.': {Outcome: event.OK}, 'l': {Outcome: event.RateLimited}, 'a': {Outcome: event.Auth}, '$': {Outcome: event.Billing},
		'c': {Outcome: event.Context},
		'b': {Outcome: event.Transient}, 'h': {Outcome: event.Timeout}, 'w': {Outcome: event.Failed, Summary: "half done"},
		'f': {Outcome: event.Failed, Reason: "crashed at 10:01"}, 'g': {Outcome: event.Failed, Reason: "crashed at 10:02"}, 'x': {Outcome: event.Failed, Reason: "other"},
	}
	for name, c := range map[string]struct{ harnesses, endings, want string }{
		"a limit":                      {"AB", "l..", "ABB"},
		"logged out, then no credit":   {"ABC", "a$..", "ABCC"},
		"two stumbles are waited out":  {"AB", "bb.bb.", "AAAAAA"},
		"the third is not":             {"AB", "bbb..", "AAABB"},
		"failures that became steps":   {"AB", "wfh..", "AAABB"},
		"out of context, for nothing":  {"AB", "ccc..", "AAABB"},
		"a limit is no failure":        {"A", "llllllllllll.", "AAAAAAAAAAAAA"},
		"both fail, and take turns":    {"AB", "wwwwwwww", "AAABBBAB"},
		"with no fallback, it goes on": {"A", "wwww.", "AAAAA"},
		"nobody can work":              {"AB", "aa.", "AB!A"},
		"the same failure for ever":    {"A", "fgfgff", "AAAAA!A"},
		"different failures":           {"A", "fxfxfxfxfxf", "AAAAAAAAAA!A"},
		"a long outage":                {"A", "bbbbbbbbbbb", "AAAAAAAAAA!A"},
	} {
		var endings []event.LaunchEnded
		for _, end := range c.endings {
			endings = append(endings, ends[end])
		}
		if got := (&trial{now: epoch}).play(c.harnesses, endings...); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}

	tr := &trial{now: epoch}
	tr.play("AB", ends['b'], ends['b'], ends['b'], ends['.'])
	if tr.now = tr.now.Add(time.Minute); tr.play("AB", ends['.'], ends['.']) != "AA" {
		t.Error("the first harness is not taken back after its rest")
	}
}

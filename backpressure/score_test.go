package backpressure

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/record/event"
)

// A bench is a simulated task with the default settings. Its worth is in gains, so higher is
// better whichever way the score runs.
type bench struct {
	t     *testing.T
	judge Checks
	facts Facts
	good  float64 // the true worth of the last good state
	worth float64 // of the files now
	spent int     // readings
}

func newBench(t *testing.T, better string, noise func() float64) *bench {
	b := &bench{t: t, facts: Facts{Paths: []string{"main.go"}}}
	b.judge.Config = parse(t, "[score]\nrun = 'bench'\nbetter = '"+better+"'")
	b.judge.Run = func(_ context.Context, c Check) (Ran, error) {
		worth := b.worth
		if b.spent++; c.Control {
			worth = b.good
		}
		return Ran{Stdout: strconv.FormatFloat(configs.Better(better).Gain(worth+noise(), 0), 'g', -1, 64)}, nil
	}
	b.start()
	return b
}

func (b *bench) start() {
	b.good, b.worth = 0, 0
	trial, err := b.judge.Measure(b.t.Context(), nil)
	if err != nil || trial.Score == nil {
		b.t.Fatal(trial, err)
	}
	b.facts.Good.Score, b.facts.Noise = trial.Score, trial.Noise
}

func (b *bench) step(gain float64) (kept bool, readings int) {
	b.worth, b.spent = b.good+gain, 0
	r, err := b.judge.Step(b.t.Context(), b.facts)
	if err != nil {
		b.t.Fatal(err)
	}
	if b.facts.Good.Score, b.facts.Noise = r.Score, r.Noise; r.Verdict == event.Kept {
		b.good = b.worth
	}
	return r.Verdict == event.Kept, b.spent
}

type tally struct{ steps, kept, readings float64 }

func (y *tally) add(kept bool, readings int) {
	y.steps, y.readings = y.steps+1, y.readings+float64(readings)
	if kept {
		y.kept++
	}
}

// go test ./backpressure -run RealGains -v prints the rates.
func TestRealGainsAreKeptAndNoiseIsNot(t *testing.T) {
	const steps = 2000 // of each size
	sizes := []struct{ sigmas, least, most, readings float64 }{{4, 0.995, 1, 9}, {2, 0.92, 1, 10.5}, {0, 0, 0.06, 6.2}, {-1, 0, 0.003, 3.5}}
	for seed, better := range []string{"higher", "lower"} {
		for _, run := range []struct {
			name   string
			length int
			mix    []int // of sizes
		}{
			{"first step", 1, []int{0, 1, 2, 3}},
			{"even mix", 200, []int{0, 1, 2, 3}},
			{"rare gains", 200, []int{0, 1, 2, 2, 2, 2, 3, 3, 3, 3}},
			{"no +4σ", 500, []int{1, 1, 2, 3}}, // so no large gain clears a bar that was set too high
		} {
			random := rand.New(rand.NewPCG(uint64(seed), uint64(len(run.mix)+run.length)))
			b := newBench(t, better, random.NormFloat64)
			tallies := make([]tally, len(sizes))
			for n := range steps * len(run.mix) {
				if n%run.length == 0 {
					b.start()
				}
				i := run.mix[random.IntN(len(run.mix))]
				tallies[i].add(b.step(sizes[i].sigmas))
			}
			for i, y := range tallies {
				if y.steps == 0 {
					continue
				}
				rate, size := y.kept/y.steps, sizes[i]
				t.Logf("%-6s %-10s %+.0fσ: %5.1f%% of %.0f kept, %.1f readings each", better, run.name, size.sigmas, 100*rate, y.steps, y.readings/y.steps)
				if rate < size.least || rate > size.most || y.readings/y.steps > size.readings {
					t.Errorf("want %.1f%% to %.1f%%, in at most %.1f readings", 100*size.least, 100*size.most, size.readings)
				}
			}
		}
	}
}

func TestLuckyReadingDoesNotBecomeTheBar(t *testing.T) {
	b := newBench(t, "higher", rand.New(rand.NewPCG(3, 4)).NormFloat64)
	b.facts.Good.Score.Mean = 50
	if kept, _ := b.step(6); !kept || math.Abs(b.facts.Good.Score.Mean-6) > 2 {
		t.Errorf("a step worth 6, after a best that once read 50: kept is %v, and the score %+v", kept, b.facts.Good.Score)
	}
}

// The ways in which a machine's speed may drift by 30% either way, over readings 0, 1, 2 and so on.
func drifts(random *rand.Rand) map[string]func(reading int) float64 {
	var walk, level float64
	return map[string]func(int) float64{
		"slow waves": func(n int) float64 { return 0.3 * math.Sin(2*math.Pi*float64(n)/400) },
		"fast waves": func(n int) float64 { return 0.3 * math.Sin(2*math.Pi*float64(n)/40) },
		"a random walk": func(int) float64 {
			walk = min(0.3, max(-0.3, walk+0.02*random.NormFloat64()))
			return walk
		},
		"jumps": func(int) float64 {
			if random.IntN(50) == 0 {
				level = 0.6*random.Float64() - 0.3
			}
			return level
		},
	}
}

// go test ./backpressure -run Drifting -v prints the rates.
func TestDriftingMachineMisleadsNoVerdict(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(drifts(nil))) {
		random := rand.New(rand.NewPCG(9, uint64(len(name))))
		drift, clock := drifts(random)[name], 0
		b := &bench{t: t, facts: Facts{Paths: []string{"main.go"}}}
		b.judge.Config = parse(t, "[score]\nrun = 'bench'\nbetter = 'lower'")
		b.judge.Run = func(_ context.Context, c Check) (Ran, error) {
			worth := b.worth // here the log of a speed-up
			if b.spent, clock = b.spent+1, clock+1; c.Control {
				worth = b.good
			}
			seconds := math.Exp(-worth) * (1 + drift(clock)) * (1 + 0.03*random.NormFloat64())
			return Ran{Stdout: strconv.FormatFloat(seconds, 'g', -1, 64)}, nil
		}
		var worse, same, better tally
		for n := range 4500 {
			if n%30 == 0 {
				b.start()
			}
			for range random.IntN(100) { // the agent is at work
				clock++
				drift(clock)
			}
			kind := random.IntN(3)
			[]*tally{&worse, &same, &better}[kind].add(b.step(-math.Log([]float64{1.2, 1, 0.9}[kind])))
		}
		t.Logf("%-13s 20%% worse: %4.1f%% kept; the same: %4.1f%%; 10%% better: %5.1f%%, in %.1f readings",
			name, 100*worse.kept/worse.steps, 100*same.kept/same.steps, 100*better.kept/better.steps, better.readings/better.steps)
		if worse.kept/worse.steps > 0.01 || better.kept/better.steps < 0.9 {
			t.Error("want at most 1% and at least 90%")
		}
	}
}

func TestReadingsAreSpentWhereTheyDecide(t *testing.T) {
	noisy := newBench(t, "lower", rand.New(rand.NewPCG(5, 6)).NormFloat64)
	for range 100 {
		if kept, readings := noisy.step(-10); kept || readings != 2 {
			t.Fatalf("a clearly worse step: kept is %v after %d readings", kept, readings)
		}
	}

	exact := newBench(t, "higher", func() float64 { return 0 })
	var y tally
	for n := range 300 {
		gain := []float64{1e-6, 0, -1e-6}[n%3]
		kept, readings := exact.step(gain)
		if y.add(kept, readings); kept != (gain > 0) || readings > 2 {
			t.Fatalf("a deterministic gain of %v: kept is %v after %d readings", gain, kept, readings)
		}
	}
	if checks := y.readings - y.steps; checks < 25 || checks > 40 {
		t.Errorf("a deterministic score was read twice in %v of 300 steps, want about one in ten", checks)
	}
}

func TestIntegersThatAgreeByChanceAreFoundOut(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	b := newBench(t, "higher", func() float64 { return math.Round(random.NormFloat64()) })
	var y tally
	for range 200 {
		b.facts.Good.Score, b.facts.Noise = &event.Score{Readings: 3}, event.Noise{Freedom: 2}
		for range 40 {
			y.add(b.step(0))
		}
		if Sigma(b.facts.Noise) == 0 {
			t.Fatal("after 40 steps the score still passes for deterministic")
		}
	}
	if rate := y.kept / y.steps; rate > 0.1 {
		t.Errorf("%.0f%% of worthless steps were kept", 100*rate)
	}
}

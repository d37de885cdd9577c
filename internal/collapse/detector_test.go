package collapse

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func levels(found []Finding) string {
	var b strings.Builder
	for _, f := range found {
		b.WriteByte(".?!"[f.Level])
	}
	return b.String()
}

// experiments changes one figure in each step, and improves the score in every so many.
func experiments(every int) agent {
	return func(r *rand.Rand, n int) Step {
		s := rewrites(r, "train.py", fmt.Sprint("DEPTH = ", n))
		s.SinceBest = n % every
		s.Progress, s.RolledBack = s.SinceBest == 0, s.SinceBest > 0
		return s
	}
}

func TestPlateau(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		plateau, every int
		want           string
	}{
		{20, 12, strings.Repeat(".", 100)},
		{0, 999, strings.Repeat(".", 100)},
		{20, 999, "..............?????!"},
		{5, 999, "...?!"},
		{2, 999, "?!"},
		{1, 999, "?!"},
		{5, 5, strings.Repeat("...?.", 20)},
	} {
		found := play(New(c.plateau), 1, 0, 100, experiments(c.every))
		if last := found[len(found)-1]; levels(found) != c.want || last.Level == Collapsed && last.Kind != Plateau {
			t.Errorf("plateau %d, better every %d: %s, then %+v", c.plateau, c.every, levels(found), last)
		}
	}
}

func TestIdleIsSuspectedAtTheThirdStep(t *testing.T) {
	t.Parallel()
	if got := levels(play(New(0), 1, 5, 9, idler)); got != "..?!" {
		t.Error(got)
	}
}

func TestTakingTheNudgeRestoresHealth(t *testing.T) {
	t.Parallel()
	for kind, agents := range stuckAgents() {
		for name, stuck := range agents {
			d, r, nudges := New(0), seeded(1), 0
			for n := 1; n <= 60; n++ {
				f := d.Observe(stuck(r, n))
				if f.Level == Suspected {
					nudges++
					f = d.Observe(coder(r, n))
				}
				if f.Level != Healthy {
					t.Fatalf("%s/%s: step %d: %+v", kind, name, n, f)
				}
			}
			if nudges == 0 {
				t.Errorf("%s/%s: never nudged", kind, name)
			}
		}
	}
}

func TestDismissCountsAfresh(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		agent agent
		want  string
	}{
		{idler, "..?..?!"},
		{counter, "...?..?!"},
		{experiments(999), ".....?.....??!"},
	} {
		d, r, got := New(8), seeded(1), ""
		for n := 1; n <= len(c.want); n++ {
			if got += levels([]Finding{d.Observe(c.agent(r, n))}); strings.Index(got, "?") == n-1 {
				d.Dismiss()
			}
		}
		if got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

// mixedHistory is short stretches of every sort of agent.
func mixedHistory(seed, steps int) []Step {
	named := map[string]agent{"experiments": experiments(9), "coder": coder, "books": bookkeeper.and(coder), "only books": bookkeeper}
	for kind, agents := range stuckAgents() {
		for name, a := range agents {
			named[string(kind)+name] = a
		}
	}
	names, r := slices.Sorted(maps.Keys(named)), seeded(seed)
	var all []Step
	for len(all) < steps {
		a := named[pick(r, pick(r, names...), pick(r, names...), "coder")]
		for n := range 1 + r.IntN(6) {
			all = append(all, a(r, n+1))
		}
	}
	return all
}

func TestReplayOfMemoryGivesTheSameFinding(t *testing.T) {
	t.Parallel()
	for seed := range 3 {
		steps, d := mixedHistory(seed, 120), New(6)
		var before Finding
		for i, s := range steps {
			want := d.Observe(s)
			if want.Level == Collapsed && before.Level == Healthy {
				t.Fatalf("seed %d, step %d: collapsed with no nudge", seed, i)
			}
			before = want
			var got Finding
			restarted := New(6)
			for _, s := range steps[max(0, i+1-Memory) : i+1] {
				got = restarted.Observe(s)
			}
			if got != want {
				t.Fatalf("seed %d, step %d: got %+v, want %+v", seed, i, got, want)
			}
		}
	}
}

func TestFailureKey(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"FAIL a (0.1s)\nFAIL b (12ms)", "FAIL b (2s)\nFAIL a (3.5s)", true},
		{`open C:\tmp\abc\x: denied`, `open C:\tmp\qrs\x: denied`, true},
		{"object at 0x7f3a, run deadbeef12", "object at 0xc000, run 9c1fa0b7", true},
		{"FAIL: TestRead/empty", "FAIL: TestRead/huge", false},
		{"tests/a.py::test_read failed", "tests/a.py::test_write failed", false},
		{"缺少章节", "章节太短", false},
		{"", "1", false},
	} {
		if got := failureKey(c.a) == failureKey(c.b); got != c.same {
			t.Errorf("%q and %q: same is %v", c.a, c.b, got)
		}
	}
}

// The time for a step and the memory that is held must not depend on the steps before.
func BenchmarkObserve(b *testing.B) {
	step := func(r *rand.Rand, n int) Step {
		s := coder(r, n)
		s.AddedText = latin.text(r, 300, boundless)
		return s
	}
	r, steps := seeded(1), make([]Step, 64)
	for i := range steps {
		steps[i] = step(r, i)
	}
	for _, before := range []int{100, 1000, 10000} {
		b.Run(fmt.Sprint("after ", before), func(b *testing.B) {
			d, empty := New(20), heapInUse()
			play(d, 2, 0, before, step)
			held, n := heapInUse()-empty, 0
			for b.Loop() {
				d.Observe(steps[n%len(steps)])
				n++
			}
			b.ReportMetric(float64(held)/1024, "KiB-held")
		})
	}
}

func heapInUse() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

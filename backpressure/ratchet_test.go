package backpressure

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/record/event"
)

// A suiteState says which of a project's tests pass.
type suiteState [6]bool

func (s suiteState) ran() (ran Ran) {
	var out strings.Builder
	out.WriteString("TAP version 13\n")
	for i, passes := range s {
		if !passes {
			ran.Exit = 1
			out.WriteString("not ")
		}
		fmt.Fprintf(&out, "ok %d - test%d\n", i+1, i)
	}
	ran.Output = out.String() + fmt.Sprintf("1..%d\n", len(s))
	return ran
}

func (s suiteState) breaks(before suiteState) bool {
	for i := range s {
		if before[i] && !s[i] {
			return true
		}
	}
	return false
}

// Steps fix and break tests at random, while a server that all the tests need comes and goes, and a
// passing test now and then fails once.
func TestRatchetOnABadNight(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 12))
		good := suiteState{true, true}
		var step suiteState
		down, flake := false, false
		cs := Checks{Config: parse(t, gated+"[loop]\nrepairs = 0"), Records: Records(t.TempDir()), Run: func(_ context.Context, c Check) (Ran, error) {
			files := step
			if c.Control {
				files = good
			}
			if down {
				files = suiteState{}
			}
			if flake {
				files[0], flake = false, false
			}
			return files.ran(), nil
		}}
		base, err := cs.Baseline(t.Context(), nil, EveryStep)
		f := Facts{Paths: []string{"code"}, Good: event.Good{Gates: base.Gates}}
		for n := 0; n < 12 && err == nil; n++ {
			step, down, flake = good, random.IntN(4) == 0, random.IntN(4) == 0
			for range 1 + random.IntN(2) {
				step[1+random.IntN(len(step)-1)] = random.IntN(3) > 0
			}
			var r Ruling
			r, err = cs.Step(t.Context(), f)
			if kept := r.Verdict == event.Kept; kept != (!down && !step.breaks(good)) || r.Blameless != down || (r.Outage != nil) != down {
				t.Fatalf("seed %d, step %d: from %v to %v, with down = %v: %+v", seed, n, good, step, down, r)
			} else if kept {
				good = step
			}
			f.Good.Gates, f.Outage, f.Flaky = r.Gates, r.Outage, union(f.Flaky, r.Flaky)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestFlakesAndStaleResults(t *testing.T) {
	// Each try is a word with a letter for each test: it passes, or fails. The last try repeats.
	for _, c := range []struct {
		name, stored, step, control string
		want                        event.Verdict
		failing                     int // on the last good state afterwards
	}{
		{"a flake on the control excuses no break", "pp", "fp", "fp pp", event.Pending, 0},
		{"it earns the step more tries", "pp", "fp fp fp fp pp", "fp pp", event.Kept, 0},
		{"a gate that never passes is not green", "pp", "fp pf fp pf fp pf fp pf", "pp", event.Pending, 0},
		{"a red gate keeps its new failures among flakes", "ppf", "fpff pfff fpff pfff", "ppf", event.Kept, 2},
		{"a step installs what two tests need, and breaks one", "fff", "fpf", "ppf", event.Pending, 1},
		{"a flake that was stored as a failure", "ff", "fp fp fp pp", "pf", event.Kept, 0},
		{"an idle step installs what the tests need", "ff", "", "pp", event.Idle, 0},
	} {
		tries := map[bool][]string{true: {c.stored}}
		cs := Checks{Config: parse(t, gated), Records: Records(t.TempDir()), Run: func(_ context.Context, check Check) (Ran, error) {
			left := tries[check.Control]
			tries[check.Control] = left[min(1, len(left)-1):]
			ran := Ran{Output: fmt.Sprintf("1..%d\n", len(left[0]))}
			for i, letter := range left[0] {
				if letter == 'f' {
					ran.Exit, ran.Output = 1, ran.Output+"not "
				}
				ran.Output += fmt.Sprintf("ok %d - test%d\n", i+1, i)
			}
			return ran, nil
		}}
		base, _ := cs.Baseline(t.Context(), nil, EveryStep)
		tries = map[bool][]string{false: strings.Fields(c.step), true: strings.Fields(c.control)}
		r, err := cs.Step(t.Context(), Facts{Paths: tries[false], Good: event.Good{Gates: base.Gates}})
		if failing := (event.Good{Gates: r.Gates}).Failing(); err != nil || r.Verdict != c.want || failing != c.failing || r.Broke != nil && len(except(r.Broke.Tests.Names, r.Flaky)) == 0 {
			t.Errorf("%s: %d failing: %+v, %v", c.name, failing, r, err)
		}
	}
}

func TestKeepsLines(t *testing.T) {
	for after, want := range map[string]bool{
		"a\nb\n": true, "new\na\nnew\nb\nnew": true, "\ufeffa\r\nb": true,
		"b\na\n": false, "a\nb, and more\n": false, "a\n": false, "": false,
	} {
		if KeepsLines([]byte("a\nb"), []byte(after)) != want {
			t.Errorf("%q: want %v", after, want)
		}
	}
}

func TestBestHeldOutFindsThePeakInFewReadings(t *testing.T) {
	for _, steps := range []int{2, 5, 13, 40} {
		for peak := range steps {
			worth := func(i int) float64 { return -float64((i - peak) * (i - peak)) }
			var measured []int
			best, _, err := BestHeldOut(steps, worth(steps-1), func(i int) (float64, error) {
				measured = append(measured, i)
				return worth(i), nil
			})
			if err != nil || best != peak || len(measured) > mostHeldOut || len(slices.Compact(slices.Sorted(slices.Values(measured)))) < len(measured) {
				t.Errorf("with the peak at %d of %d: got %d, after measuring %v", peak, steps, best, measured)
			}
		}
	}
}

func TestGistNamesTheCause(t *testing.T) {
	got := Gist("collected 3 items\nE   ConnectionRefusedError: [Errno 111]\n" + strings.Repeat("more\n", 99) + "3 failed")
	if got != "E ConnectionRefusedError: [Errno 111]" {
		t.Errorf("got %q", got)
	}
}

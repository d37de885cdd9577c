//go:build long

package e2e

import (
	"context"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/metaloop"
)

// TestSoak runs 10,000 steps over 50 generations, a fifth of them rolled back, and compares the last
// thousand with the second. It goes through the Go API, so that it can count the run's goroutines.
func TestSoak(t *testing.T) {
	w := newWorld(t)
	w.task(prose+`mv $OUT/prompt.$FURROW_STEP $OUT/prompt; prose 100 >part$((FURROW_STEP % 50)).md
[ $((FURROW_STEP % 5)) = 0 ] && touch bad; echo "Wrote part $FURROW_STEP"`,
		"[[gate]]\nrun = 'test ! -e bad'\n[loop]\nrepairs = 0\n[generations]\nsteps_each = 200\n[budget]\ngenerations = 50")
	for _, entry := range w.env {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}

	names := []string{"ms a step", "heap KB", "descriptors", "goroutines", "prompt bytes"}
	var samples [10][5][]float64 // by thousand and by name
	for thousand := range samples {
		for name := range names {
			samples[thousand][name] = make([]float64, 0, []int{1000, 50}[min(name, 1)]) // now, so that they do not count as growth
		}
	}
	var last time.Time
	sample := func(u view.Update) bool {
		for _, e := range u.Events {
			judged, ok := e.Body.(event.Decided)
			if !ok {
				continue
			}
			thousand := &samples[(judged.Step-1)/1000]
			thousand[0], last = append(thousand[0], float64(e.At.Sub(last).Microseconds())/1000), e.At
			if judged.Step%20 != 10 {
				continue
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			descriptors, _ := os.ReadDir("/dev/fd")
			for i, value := range []int{int(memory.HeapAlloc / 1000), len(descriptors), runtime.NumGoroutine(), len(w.read("$OUT/prompt"))} {
				thousand[i+1] = append(thousand[i+1], float64(value))
			}
		}
		return true
	}
	result, err := metaloop.Run(t.Context(), metaloop.Options{Dir: w.dir, Watch: func(source control.Source, from view.Cursor) func() {
		ctx, stop := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- control.Follow(ctx, source, from, sample) }()
		return func() { stop(); w.must(<-done) }
	}})
	if status := w.status(); err != nil || !result.Success || status.Steps != 10_000 || len(status.Generations) != 50 {
		t.Fatalf("%+v, %v, after %d steps", result, err, status.Steps)
	}
	for i, name := range names {
		second, tenth := median(samples[1][i]), median(samples[9][i])
		if t.Logf("%-13s %8.1f %8.1f  %+.0f%%", name, second, tenth, 100*(tenth/second-1)); tenth > 1.2*second {
			t.Errorf("%s has not stayed flat", name)
		}
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

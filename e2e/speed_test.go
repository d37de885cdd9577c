//go:build long

package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
)

// editOne changes one file, and stamps the time. The step's number comes in FURROW_STEP.
const editOne = `echo "func step$FURROW_STEP() {}" >d0/f0.go; date +%s%N >>$OUT/stamps`

// BenchmarkStep compares furrow's time for a step with the floor: a shell loop that commits after
// each step with every fsync on. The two take turns, so that both meet the same machine.
func BenchmarkStep(b *testing.B) {
	for _, c := range []struct {
		name     string
		files    int
		settings string
		repo     bool
	}{
		{"100 files", 100, unsandboxed, false},
		{"10000 files", 10_000, unsandboxed, false},
		{"100000 files", 100_000, unsandboxed, false},
		{"100 files, a repository", 100, unsandboxed, true},
		{"100 files, a gate", 100, unsandboxed + "[[gate]]\nrun = 'true'", false},
		{"100 files, the sandbox", 100, "", false},
		{"100 files, all three", 100, "[[gate]]\nrun = 'true'", true},
		{"10000 files, all three", 10_000, "[[gate]]\nrun = 'true'", true},
	} {
		b.Run(c.name, func(b *testing.B) {
			floor, w := newWorld(b), newWorld(b)
			for i := range c.files {
				name, content := fmt.Sprintf("d%d/f%d.go", i/100, i%100), fmt.Sprintf("package p // %d\n", i)
				floor.write(name, content)
				w.write(name, content)
			}
			// Packed now, or git would do it in the background in mid-measurement.
			floor.sh("git init -q && git add -A && git -c gc.auto=0 commit -qm start && git gc -q")
			w.write("furrow.toml", "[harness]\ncommand = '"+editOne+"'\n"+c.settings)
			if c.repo {
				w.repo()
			}
			steps := max(20, min(150, 1_000_000/c.files))
			var floorTimes, furrowTimes []float64
			for round := 0; b.Loop(); round++ {
				floor.sh(fmt.Sprintf(`for i in $(seq %d %d); do FURROW_STEP=$i sh -c '%s'; git -c core.fsync=all add -A && git -c core.fsync=all commit -qm step; done`,
					round*steps+1, (round+1)*steps, editOne))
				floorTimes = append(floorTimes, floor.meanStep())
				w.furrow(0, "loop", "goal", "--max-steps", strconv.Itoa(steps))
				furrowTimes = append(furrowTimes, w.meanStep())
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(floorTimes), "floor-ms")
			b.ReportMetric(median(furrowTimes), "furrow-ms")
			b.ReportMetric(median(furrowTimes)/median(floorTimes), "x-floor")
		})
	}
}

// meanStep returns the milliseconds from one stamp to the next, and clears the stamps.
func (w *world) meanStep() float64 {
	stamps := strings.Fields(w.sh("cat $OUT/stamps; rm $OUT/stamps"))
	first, _ := strconv.ParseInt(stamps[0], 10, 64)
	last, _ := strconv.ParseInt(stamps[len(stamps)-1], 10, 64)
	return float64(last-first) / float64(time.Millisecond) / float64(len(stamps)-1)
}

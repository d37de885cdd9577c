//go:build long

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// BenchmarkSideBySide counts the steps of an agent that takes a second, in runs with the same time budget:
// in BenchmarkStep's repository of 100 files, with a gate and the sandbox. Starting and ending count towards that time.
func BenchmarkSideBySide(b *testing.B) {
	const span = "30s"
	var alone float64
	for _, parallel := range []int{1, 8, 32} {
		b.Run(fmt.Sprint(parallel), func(b *testing.B) {
			var steps, own, all float64
			for b.Loop() {
				w := newWorld(b)
				w.benchRepo(`sleep 1; echo "func step$FURROW_STEP() {}" >>d0/f0.go`)
				run := w.start("run", "--parallel", fmt.Sprint(parallel), "--max-time", span)
				own, all = run.peakMemory()
				run.exits(0)
				steps += float64(w.status().Kept)
			}
			if steps /= float64(b.N); parallel == 1 {
				alone = steps
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(steps, "steps")
			if alone > 0 {
				b.ReportMetric(steps/alone, "x-one")
			}
			b.ReportMetric(own, "furrow-MB")
			b.ReportMetric(all, "with-helpers-MB")
		})
	}
}

// peakMemory watches a run until it ends. own is its peak resident size. all is the highest that was seen of the
// proportional sizes of every process of furrow's program, added up: the run, its shims and its git servers.
func (p *process) peakMemory() (own, all float64) {
	program, err := os.Stat(furrowBin)
	p.w.must(err)
	for tick, limit := time.Tick(time.Second), time.After(2*patience); ; {
		select {
		case <-p.done:
			return own, all
		case <-limit:
			p.w.t.Fatal("the run did not end")
		case <-tick:
		}
		own = max(own, megabytes(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid), "VmHWM"))
		var sum float64
		images, _ := filepath.Glob("/proc/[0-9]*/exe")
		for _, image := range images {
			if info, err := os.Stat(image); err == nil && os.SameFile(info, program) {
				sum += megabytes(filepath.Join(filepath.Dir(image), "smaps_rollup"), "Pss")
			}
		}
		all = max(all, sum)
	}
}

// megabytes reads one figure from a file in /proc.
func megabytes(file, label string) float64 {
	content, _ := os.ReadFile(file)
	_, rest, _ := strings.Cut(string(content), "\n"+label+":")
	figure, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	kilobytes, _ := strconv.ParseFloat(figure, 64)
	return kilobytes * 1024 / 1e6
}

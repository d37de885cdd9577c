//go:build long

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// benchRepo is BenchmarkStep's repository of 100 files, with a gate and the sandbox.
func (w *world) benchRepo(script string) {
	for i := range 100 {
		w.write(fmt.Sprintf("d0/f%d.go", i), fmt.Sprintf("package p // %d\n", i))
	}
	w.task(script, "[[gate]]\nrun = 'true'\n[collapse]\nenabled = false")
	w.repo()
}

// BenchmarkWorkerStep compares a step on a worker on loopback with a local one. The two take turns.
func BenchmarkWorkerStep(b *testing.B) {
	const steps = 100
	local, c := newWorld(b), newCluster(b)
	box := c.add("box", 1, "30s")
	local.benchRepo(editOne)
	c.benchRepo(editOne)
	var here, there []float64
	for b.Loop() {
		local.furrow(0, "run", "--max-steps", strconv.Itoa(steps))
		c.furrow(0, "run", "--on", "box", "--max-steps", strconv.Itoa(steps))
		here, there = append(here, local.meanStep()), append(there, c.meanStep())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(here), "local-ms")
	b.ReportMetric(median(there), "remote-ms")
	b.ReportMetric(float64(box.link.bytes())/float64(steps*b.N)/1000, "KB/step") // both ways, with TLS and the first copy
}

// BenchmarkWorkers50 has 50 workers take steps of 5 seconds. It counts from when every one has begun its second.
func BenchmarkWorkers50(b *testing.B) {
	const workers, pause, span = 50, 5 * time.Second, time.Minute
	c := newCluster(b)
	for i := range workers {
		c.add(fmt.Sprint("w", i), 1, "30s")
	}
	c.benchRepo(fmt.Sprintf(`date +%%s%%N >>$OUT/begun.$FURROW_GENERATION; sleep %g; echo "func step$FURROW_STEP() {}" >>d0/f0.go`, pause.Seconds()))
	begun := func() (all [workers][]string) {
		for i := range all {
			all[i] = strings.Fields(c.read(fmt.Sprint("$OUT/begun.", i+1)))
		}
		return all
	}
	for b.Loop() {
		run := c.start("run", "--on", "any", "--parallel", fmt.Sprint(workers))
		for i := range workers {
			c.eventually("a generation has made a step", func() bool { return len(strings.Fields(c.read(fmt.Sprint("$OUT/begun.", i+1)))) > 1 })
		}
		before, cpu := begun(), run.cpu()+c.hub.cpu()
		time.Sleep(span)
		after := begun()
		cpu = run.cpu() + c.hub.cpu() - cpu
		var steps, rate float64
		for i := range workers {
			stamps := after[i][len(before[i]):]
			first, _ := strconv.ParseFloat(stamps[0], 64)
			last, _ := strconv.ParseFloat(stamps[len(stamps)-1], 64)
			steps, rate = steps+float64(len(stamps)), rate+float64(len(stamps)-1)*float64(pause)/(last-first)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(100*rate/workers, "%-of-ideal")
		b.ReportMetric(float64(cpu.Milliseconds())/steps, "pilot-CPU-ms/step")
		b.ReportMetric(megabytes(fmt.Sprintf("/proc/%d/status", run.cmd.Process.Pid), "VmHWM"), "run-MB")
		b.ReportMetric(megabytes(fmt.Sprintf("/proc/%d/status", c.hub.cmd.Process.Pid), "VmHWM"), "hub-MB")
		c.furrow(0, "stop", "--now")
		c.lacks(run.exits(0), "has lost")
	}
}

// cpu returns the processor time of a process and all that it has started, alive or not.
func (p *process) cpu() (total time.Duration) {
	for pids := []string{strconv.Itoa(p.cmd.Process.Pid)}; len(pids) > 0; {
		stat, _ := os.ReadFile("/proc/" + pids[0] + "/stat")
		if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 14 {
			for _, field := range fields[11:15] { // its own and its children's, in hundredths of a second
				ticks, _ := strconv.Atoi(field)
				total += time.Duration(ticks) * 10 * time.Millisecond
			}
		}
		threads, _ := os.ReadDir("/proc/" + pids[0] + "/task")
		for _, thread := range threads {
			children, _ := os.ReadFile("/proc/" + pids[0] + "/task/" + thread.Name() + "/children")
			pids = slices.Concat(pids, strings.Fields(string(children)))
		}
		pids = pids[1:]
	}
	return total
}

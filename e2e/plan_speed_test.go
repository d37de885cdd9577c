//go:build long

package e2e

import (
	"fmt"
	"strconv"
	"testing"
)

// BenchmarkPlanStep measures what a plan adds to a step in a repository with a gate, against the same run with
// none. The step only works, claims its item, or ticks it; with a claim, furrow's tick and its commit count too.
func BenchmarkPlanStep(b *testing.B) {
	const steps = 25
	formats := map[string]struct{ head, item, foot, tick string }{
		"plan.md":  {"", "- [ ] Write the module in src/module%[1]d.go\n", "", `sed -i '0,/\[ \]/s//[x]/' plan.md`},
		"prd.json": {`{"userStories": [`, `{"id": "US-%[1]d", "title": "Module %[1]d", "acceptanceCriteria": ["it works"], "passes": false},` + "\n", `{"id": "last", "passes": false}]}`, `sed -i '0,/false/s//true/' prd.json`},
	}
	for name, format := range formats {
		for _, step := range []struct{ name, script string }{{"works", ":"}, {"claims", "touch .furrow/done"}, {"ticks", format.tick}} {
			b.Run(name+", "+step.name, func(b *testing.B) {
				times, cpu := map[int][]float64{}, map[int][]float64{}
				for b.Loop() {
					for _, items := range []int{0, 50, 5000} {
						w, plan := newWorld(b), []byte(format.head)
						for i := range items {
							plan = fmt.Appendf(plan, format.item, i)
						}
						w.write(name, string(plan)+format.foot)
						w.write("d0/f0.go", "")
						script, args := editOne+"; "+step.script, []string{"loop", "--max-steps", strconv.Itoa(steps), "--plan", name}
						if items == 0 {
							script, args = editOne, args[:3]
						}
						w.task(script, "[[gate]]\nrun = 'true'\n[collapse]\nenabled = false")
						w.repo()
						run := w.start(args...)
						run.exits(0)
						used := run.cmd.ProcessState.UserTime() + run.cmd.ProcessState.SystemTime()
						cpu[items] = append(cpu[items], 1000*used.Seconds()/steps)
						times[items] = append(times[items], w.meanStep())
					}
				}
				b.ReportMetric(0, "ns/op")
				for items := range times {
					b.ReportMetric(median(times[items]), fmt.Sprint("ms-with-", items))
					b.ReportMetric(median(cpu[items]), fmt.Sprint("cpu-ms-with-", items)) // which a busy machine changes less
				}
			})
		}
	}
}

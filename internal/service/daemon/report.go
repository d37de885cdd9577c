package daemon

import (
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/home"
)

// A Report is what the daemon has in store for a task. Its JSON is described in docs/nightly.md.
type Report struct {
	Dir      string      `json:"dir"`
	Cron     string      `json:"cron,omitempty"`
	Timezone string      `json:"timezone,omitempty"`
	Next     time.Time   `json:"next,omitzero"` // in the past if a start was missed
	Later    []time.Time `json:"later,omitempty"`
	Queued   bool        `json:"queued,omitempty"` // a run waits for its turn, or for another try
	Problem  string      `json:"problem,omitempty"`
	Last     Remark      `json:"last,omitzero"`
}

// ReportOn reports on one task, if the daemon has ever had to do with it.
func ReportOn(task home.Task, now time.Time) (Report, bool) {
	report := Report{Dir: task.Dir}
	r, err := load(task)
	if err != nil {
		report.Problem = err.Error()
		return report, true
	}
	if r.Stuck.At.After(r.Last.At) {
		r.Last = r.Stuck
	}
	report.Queued, report.Last = r.Job != nil && r.Job.Started.IsZero(), r.Last
	report.Last.At, report.Last.Trouble = r.Last.At.Truncate(time.Second), r.Last.Trouble && disk.Exists(task.Dir)
	if r.Plan == nil {
		return report, r.Format != 0
	}
	p, cfg, err := r.Plan.follow(task.Dir, now)
	report.Cron, report.Timezone = p.Cron, p.Timezone
	if err == nil {
		err = p.Order.checkBudget(cfg, task.Dir)
	}
	if err != nil {
		report.Problem = err.Error()
		return report, true
	}
	times, _ := p.schedule() // follow has checked it
	report.Next = times.Next(p.Since)
	second := times.Next(report.Next)
	if !report.Next.After(now) {
		second = times.Next(now)
	}
	report.Later = []time.Time{second, times.Next(second)}
	return report, true
}

// NextStart returns the first start of a task's schedule that is still to come, or zero if there will be none.
func NextStart(task home.Task, now time.Time) time.Time {
	report, _ := ReportOn(task, now)
	if len(report.Later) > 0 && !report.Next.After(now) {
		return report.Later[0]
	}
	return report.Next
}

// Schedules reports on every task that has a schedule, or a record that cannot be read.
func Schedules(h home.Home, now time.Time) (all []Report) {
	for _, task := range known(h) {
		if report, _ := ReportOn(task, now); report.Cron != "" || report.Problem != "" {
			all = append(all, report)
		}
	}
	return all
}

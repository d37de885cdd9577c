package daemon

import (
	"fmt"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/view"
)

// NotRunning is what to say when a start is expected of a daemon, and there is none.
const NotRunning = "No daemon is running, so nothing will start: furrow daemon install sets one up, or run furrow daemon."

// Lines puts the whole report in words.
func (r Report) Lines(now time.Time) (lines []string) {
	if r.Cron != "" {
		lines = append(lines, "schedule: "+text.Line(r.Cron+" "+r.Timezone, 200))
	}
	if !r.Next.IsZero() {
		var times []string
		for _, t := range append([]time.Time{r.Next}, r.Later...) {
			times = append(times, startTime(t, now))
		}
		lines = append(lines, "next: "+strings.Join(times, ", "))
	}
	if r.Problem != "" {
		lines = append(lines, "on hold: "+text.Line(r.Problem, 600))
	}
	if r.Queued {
		lines = append(lines, "a run is queued for the daemon")
	}
	if r.Last.Text != "" {
		lines = append(lines, fmt.Sprintf("last, %s ago: %s", text.Span(now.Sub(r.Last.At).Truncate(time.Second)), text.Line(r.Last.Text, 600)))
	}
	return lines
}

// startTime writes a start in its schedule's zone.
func startTime(t, now time.Time) string {
	switch {
	case !t.After(now):
		return "overdue"
	case t.Second() != 0:
		return t.Format("Mon 2 Jan 2006 15:04:05 MST")
	}
	return t.Format("Mon 2 Jan 2006 15:04 MST")
}

// OutlookOf is Outlook for a caller that has no other use for the report.
func OutlookOf(task home.Task, lastRun, now time.Time) view.Outlook {
	r, _ := ReportOn(task, now)
	return r.Outlook(task.Home, lastRun, now)
}

// Outlook returns what is still news about a task whose last run was heard from at lastRun.
func (r Report) Outlook(h home.Home, lastRun, now time.Time) view.Outlook {
	gaveUp := r.Last.Trouble && !r.Last.At.Before(lastRun.Truncate(time.Second))
	if r.Later = nil; !gaveUp {
		r.Last = Remark{}
	}
	outlook := view.Outlook{Lines: r.Lines(now), NeedsPerson: gaveUp || r.Problem != ""}
	if (r.Cron != "" || r.Queued) && !listening(h) {
		outlook.Lines, outlook.NeedsPerson = append(outlook.Lines, NotRunning), true
	}
	return outlook
}

package daemon

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/notify"
)

// Name says which entry this is.
func (e Entry) Name() string {
	name := text.Quote(e.Dir)
	if goal := text.Line(e.Order.Goal+e.Order.Flags.Plan, 50); goal != "" {
		name += " (" + goal + ")"
	}
	return name
}

// conclude sums a pass up, tells the person, and clears away the entries that have ended.
func (w *worker) conclude(ctx context.Context, reset time.Time) (summary string, well bool, err error) {
	b, err := LoadBacklog(w.Home)
	if err != nil {
		return "", false, err
	}
	var lines []string
	var audience []notify.Audience
	ended, well := 0, true
	for _, e := range b.Entries {
		s, _ := w.runs.look(w.task(e))
		said, env := e.Said, e.Order.Env
		if obstacle := e.obstacle(s, time.Now()); !e.Ended && obstacle != "" {
			said, e.Failed = obstacle, true
		}
		if e.Ended {
			ended++
		}
		if w.Env != nil {
			env = w.Env
		}
		well = well && !e.Failed
		lines, audience = append(lines, e.summary(said, s)), append(audience, audienceOf(w.task(e), s, env))
	}
	headline := fmt.Sprintf("%d of %s ended", ended, text.Count(len(b.Entries), "task"))
	summary = "Queue: " + headline + "\n" + strings.Join(lines, "")
	if len(b.Entries) == 0 {
		summary = "The queue is empty; furrow queue add puts a task in it.\n"
	} else if summary != b.Summary { // a schedule would otherwise tell of the same open question every day
		if err := notify.QueueEnded(ctx, audience, headline, strings.Join(lines, "")); err != nil {
			fmt.Fprintln(w.Log, text.Line(err.Error(), 1000))
		}
	}
	told := func(e Entry) bool {
		return e.Ended && slices.ContainsFunc(b.Entries, func(other Entry) bool { return other.ID == e.ID })
	}
	return summary, well, editBacklog(w.Home, func(now *Backlog) error {
		if now.Entries = slices.DeleteFunc(now.Entries, told); len(b.Entries) > 0 {
			now.Summary = summary
		}
		if now.Request != nil {
			now.Request = now.Request.afterPass(reset)
		}
		return nil
	})
}

func (e Entry) summary(said string, s taskState) string {
	if said == "" {
		said = "its turn has not come"
	}
	lines := fmt.Sprintf("  %s\n    %s\n", e.Name(), text.Line(said, 300))
	if e.ours(s) && s.run.Steps > 0 {
		lines += "    " + s.outcome + "\n"
	}
	return lines
}

// State is the one word that furrow queue list gives for an entry.
func (e Entry) State(h home.Home) string {
	switch task := (home.Task{Home: h, ID: e.Task}); {
	case e.Ended:
		return "ended"
	case e.Run != 0 && e.Said == "" && alive(task, 0):
		return "running"
	}
	return "queued"
}

// Outlook says what the daemon will do about the queue.
func (r Request) Outlook(now time.Time) string {
	switch times, err := r.schedule(); {
	case r.Due && r.Starts == 0 && r.NotBefore.Sub(now) > longestDelay:
		return "The daemon carries on after the week's reset, " + startTime(r.NotBefore, now) + "."
	case r.Due || err != nil:
		return "The daemon is working the queue."
	default:
		return "The daemon works the queue next at " + startTime(times.Next(r.Since), now) + "."
	}
}

package daemon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/view"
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

// conclude ends a pass. unfinished says that the daemon's would have stayed, so a request for one stands.
func (w *worker) conclude(ctx context.Context, reset time.Time, unfinished bool) (summary string, well bool, err error) {
	summary, err = w.sumUp(ctx, !reset.IsZero() && w.Patient, func(b *Backlog) {
		if b.Request != nil && !unfinished {
			b.Request = b.Request.afterPass(reset)
		}
	})
	return summary, !w.failed, err
}

// sumUp tells the person how the entries stand, and clears away those that have ended, along with another change.
// goesOn says that the queue carries on by itself.
func (w *worker) sumUp(ctx context.Context, goesOn bool, change func(*Backlog)) (summary string, err error) {
	b, err := LoadBacklog(w.Home)
	if err != nil {
		return "", err
	}
	var bad, good string // the bad comes first, since a long message is cut
	var audience []notify.Audience
	ended, failed := 0, 0
	for _, e := range b.Entries {
		s, _ := w.runs.look(w.task(e))
		if e.Ended {
			ended++
		} else if obstacle := e.obstacle(s, time.Now()); obstacle != "" {
			e.Said, e.Failed = obstacle, e.Failed || !goesOn
		}
		if e.Ended && e.Failed {
			failed++
		}
		if audience = append(audience, w.audience(e, s)); e.Failed {
			bad += e.summary(s, time.Now())
		} else {
			good += e.summary(s, time.Now())
		}
	}
	headline, body := fmt.Sprintf("%d of %s ended", ended, text.Count(len(b.Entries), "task")), bad+good
	if w.failed = w.failed || bad != ""; failed > 0 {
		headline += fmt.Sprintf(", %d of them badly", failed)
	}
	if ended < len(b.Entries) {
		body += whatNext(b, goesOn) + "\n"
	}
	summary = "Queue: " + headline + "\n" + body
	if len(b.Entries) == 0 {
		summary = "The queue is empty; furrow queue add puts a task in it.\n"
	} else if summary != b.Summary { // a schedule would otherwise tell of the same trouble every day
		if err := notify.QueueEnded(ctx, audience, headline, body); err != nil {
			fmt.Fprintln(w.Log, text.Line(err.Error(), 1000))
		}
	}
	told := map[int]Entry{}
	for _, e := range b.Entries {
		told[e.ID] = e
	}
	return summary, editBacklog(w.Home, func(now *Backlog) error {
		if now.Entries = slices.DeleteFunc(now.Entries, func(e Entry) bool { return told[e.ID].Ended }); len(b.Entries) > 0 {
			now.Summary = summary
		}
		for i, e := range now.Entries {
			now.Entries[i].Told = told[e.ID].Said
		}
		change(now)
		return nil
	})
}

// whatNext says what becomes of the entries that are left.
func whatNext(b Backlog, goesOn bool) string {
	switch {
	case goesOn:
		return "The queue carries on by itself; furrow queue list shows what each task waits for."
	case b.Request != nil && b.Request.Cron != "":
		return "The daemon tries the rest at its next set time, or now after: furrow queue run"
	}
	return "To carry on with the rest: furrow queue run"
}

func (e Entry) summary(s taskState, now time.Time) string {
	lines := []string{text.Line(cmp.Or(e.Detail(), "its turn has not come"), 700)}
	if !e.Ended && !s.live {
		for _, ask := range s.unanswered(now) {
			lines = append(lines, view.AskLines(view.AskOf(ask.Ask), view.Commands{Dir: e.Dir})...)
		}
	}
	if e.ours(s) && s.run.Steps > 0 {
		lines = append(lines, s.outcome)
	}
	return "  " + e.Name() + "\n    " + strings.Join(lines, "\n    ") + "\n"
}

// Detail says what last became of an entry.
func (e Entry) Detail() string {
	said := strings.Join(append([]string{e.Said}, e.Faults...), "; ")
	if e.Ended && e.Failed {
		return "failed: " + said
	}
	return said
}

// Next says what an entry that has been tried waits for, given whether the queue is being worked. It may be "".
func (e Entry) Next(h home.Home, worked bool, now time.Time) string {
	retry := view.Commands{Dir: e.Dir}.Line("retry")
	switch {
	case e.Ended || e.Run == 0:
	case e.State(h) == "running":
		if s, _ := look(home.Task{Home: h, ID: e.Task, Dir: e.Dir}); s.wait != nil {
			return view.Waiting(*s.wait, now)
		}
	case worked && e.Passed:
		return "it is tried again in the next pass, or after: " + retry
	case worked && e.NotBefore.After(now):
		return "it is tried again at " + text.When(e.NotBefore, now) + ", or after: " + retry
	}
	return ""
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

package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/history"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/view"
)

// A logFilter picks the part of a task's story that furrow log shows. The zero value picks all.
type logFilter struct {
	since  time.Time
	search string // in lower case
}

// isStepNumber tells the argument of furrow log STEP from a text to search for.
func isStepNumber(arg string) bool { return strings.Trim(arg, "+-0123456789") == "" }

// parseSince reads a duration before now, or a date with or without a time, in now's zone.
func parseSince(written string, now time.Time) (time.Time, error) {
	if age, err := text.ParseSpan(written); err == nil {
		return now.Add(-age), nil
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.DateTime, "2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339} {
		if t, err := time.ParseInLocation(layout, written, now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fault.Setupf(`--since takes a duration like "12h" or "2d", or a date like "2026-03-01" or "2026-03-01 14:00", not %s`, text.Quote(text.Line(written, 60)))
}

func (f logFilter) shows(at time.Time, texts ...string) bool {
	return !at.Before(f.since) && strings.Contains(strings.ToLower(strings.Join(texts, "\n")), f.search)
}

// showsLaunch searches all that the journal has of a launch, of which the story tells only the start.
func (f logFilter) showsLaunch(l view.Launch) bool {
	texts := []string{view.Headline(l), l.Summary, l.Refusal, l.Findings}
	if j := l.Decided; j != nil {
		texts = append(append(texts, j.Reason, j.Failure, j.Message), j.Paths...)
	}
	return f.shows(l.Started.Add(time.Duration(l.Seconds*float64(time.Second))), texts...)
}

// A story prints the lines that a filter picks, under their days.
type story struct {
	filter   logFilter
	narrator view.Narrator
	launches history.Follower
	day      string // of the last line
}

func newStory(task home.Task, filter logFilter) *story {
	return &story{filter: filter, narrator: view.Narrator{Furrow: commandsFor(task.Dir)}}
}

func (s *story) tell(u view.Update) error {
	found := map[time.Time]bool{} // the moments at which a launch that has the text was concluded
	for _, e := range u.Events {
		if launch, complete := s.launches.Add(e); complete && s.filter.search != "" {
			found[e.At] = found[e.At] || s.filter.showsLaunch(view.LaunchOf(launch))
		}
	}
	u.Activity = nil
	out := bufio.NewWriter(os.Stdout)
	for _, line := range s.narrator.Tell(u) {
		if !found[line.At] && !s.filter.shows(line.At, line.Text) {
			continue
		}
		if today := line.At.Local().Format("Monday 2 January 2006"); today != s.day {
			s.day = today
			fmt.Fprintln(out, today)
		}
		fmt.Fprintln(out, line)
	}
	return out.Flush()
}

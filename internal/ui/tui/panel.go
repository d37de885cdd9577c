package tui

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
)

const (
	widest      = 100 // columns that the panel takes, however wide the window
	labelWidth  = 12
	figureWidth = 24 // of a strip, a trend or a bar
)

func (m model) width() int { return max(min(m.columns-1, widest), 1) }

// panel returns the rows below the story. In a low window the measures give way first.
func (m model) panel() []string {
	room := max(m.rows-6, 3) // the story needs rows to scroll through
	head := []string{m.colours.faint(strings.Repeat("─", m.width())), m.headline()}
	body, foot := m.doing(), []string{m.colours.faint(m.hint()), ""}
	lanes := view.Lanes(m.update, m.latest, m.now())
	if m.ask.ID != "" {
		foot = m.prompt()
		body = m.asking(room - len(head) - len(foot))
		body = slices.Concat(m.lanes(lanes, room-len(head)-len(foot)-len(body)), body)
	} else {
		if len(lanes) > 0 {
			body = m.lanes(lanes, room-len(head)-len(foot))
		}
		body = slices.Concat(body, m.measures())
	}
	rows := slices.Concat(head, body[:max(min(len(body), room-len(head)-len(foot)), 0)], foot)
	for i, row := range rows {
		rows[i] = ansi.Truncate(row, m.width(), "…")
	}
	return rows
}

func (m model) headline() string {
	s, now := m.update.State, m.now()
	tone, title, facts := view.Good, "Preparing", []string{}
	switch phase := s.Phase(true); {
	case phase == state.Asking:
		tone, title = view.Alert, "The run waits for you"
		if s.Run.SideBySide {
			title = fmt.Sprintf("Generation %d waits for you", s.Asking())
		}
		if !m.ask.Deadline.IsZero() {
			facts = append(facts, countdown(m.ask.Deadline, now)+" left")
		}
	case phase == state.Waiting:
		tone, title = view.Alert, "Waiting"
		if !s.Waiting().Until.IsZero() {
			title += " " + countdown(s.Waiting().Until, now)
			facts = append(facts, "until "+text.When(s.Waiting().Until, now))
		}
	case s.Run.SideBySide:
		title = text.Count(len(s.Run.Active), "generation") + " side by side"
	case s.Launch() != nil:
		title = launchTitle(*s.Launch())
		facts = append(facts, text.Line(s.Launch().Harness, 20), countdown(now, s.Launch().At))
	}
	if g := s.Current(); g.Number > 0 && !g.InPlace() && !s.Run.SideBySide {
		facts = append([]string{fmt.Sprintf("generation %d", g.Number)}, facts...)
	}
	left := strings.Join(append([]string{m.colours.bold(tone, "● "+title)}, facts...), m.colours.faint(" · "))
	total := text.Span(view.Elapsed(m.update, now).Truncate(time.Second))
	if usage := view.Usage(s.Used()); usage != "" {
		total += ", " + usage
	}
	return spread(left, m.colours.faint(total), m.width())
}

func launchTitle(l state.Launch) string {
	switch {
	case l.Review:
		return "Asking the reviewer"
	case l.Judge:
		return "Asking the judge"
	case l.Ended != nil:
		return fmt.Sprintf("Checking step %d", l.Step)
	}
	return fmt.Sprintf("Step %d", l.Step)
}

func countdown(end, now time.Time) string { return text.Span(end.Sub(now).Truncate(time.Second)) }

// doing says what the agent is doing or the run waits for, always in as many rows, so that the panel keeps still.
func (m model) doing() []string {
	lines := m.activity
	if wait := m.update.State.Waiting(); wait != nil {
		lines = wrap(text.Line(wait.Detail, 400), m.width()-2)
	}
	rows := make([]string, activityRows)
	if m.update.State.Launch() != nil {
		rows[0] = m.colours.faint("  no output yet")
	}
	for i, line := range lines[:min(len(lines), activityRows)] {
		if rows[i] = "  " + line; m.update.State.Waiting() == nil && i < len(lines)-1 {
			rows[i] = m.colours.faint(rows[i])
		}
	}
	return rows
}

func (m model) measures() (rows []string) {
	s, size := m.update.State, min(figureWidth, max(m.width()/3, 4))
	add := func(label, figure, words string) {
		rows = append(rows, "  "+m.colours.faint(padded(label, labelWidth))+padded(figure, size)+"  "+words)
	}
	recent := s.Recent[max(0, len(s.Recent)-size):]
	if len(recent) > 0 {
		v := s.Run.Verdicts
		add("verdicts", m.strip(recent), fmt.Sprintf("%d kept, %d rolled back", v.Kept, v.RolledBack))
	}
	if best, _ := s.Best(); best.Good.Score != nil {
		words := "best " + text.Number(best.Good.Score.Mean)
		if start := best.First.Score; start != nil && best.Good.Step > 0 {
			words += ", from " + text.Number(start.Mean)
		}
		add("score", m.trend(recent), words)
	}
	for _, gauge := range view.Gauges(m.update, m.now()) {
		full := int(math.Round(gauge.Share * float64(size)))
		add(gauge.Label, m.colours.paint(gauge.Tone(), strings.Repeat("━", full))+m.colours.faint(strings.Repeat("┄", size-full)), gauge.Text)
	}
	return rows
}

// strip gives each verdict a shape as well as a colour.
func (m model) strip(steps []state.Step) string {
	marks := map[event.Verdict]string{event.Kept: "✓", event.Pending: "~", event.Rejected: "✗", event.Discarded: "-", event.Idle: "·"}
	var b strings.Builder
	for _, step := range steps {
		verdict := view.InTheEnd(step.Verdict, step.Fate)
		b.WriteString(m.colours.paint(view.ToneOf(verdict), marks[verdict]))
	}
	return b.String()
}

// trend draws each step's score under its verdict.
func (m model) trend(steps []state.Step) string {
	levels := []rune("▁▂▃▄▅▆▇█")
	low, high := math.Inf(1), math.Inf(-1)
	for _, step := range steps {
		if step.Score != nil {
			low, high = min(low, *step.Score/2), max(high, *step.Score/2) // halved, so that the difference is finite
		}
	}
	var b strings.Builder
	for _, step := range steps {
		if step.Score == nil {
			b.WriteByte(' ')
			continue
		}
		share, tone := 0.5, view.Faint
		if high > low {
			share = (*step.Score/2 - low) / (high - low)
		}
		if step.Verdict == event.Kept {
			tone = view.Good
		}
		b.WriteString(m.colours.paint(tone, string(levels[int(math.Round(share*float64(len(levels)-1)))])))
	}
	return b.String()
}

// asking shows the ask whole, or not at all: part of a command could pass for all of it.
func (m model) asking(room int) (rows []string) {
	lines := view.AskLines(view.AskOf(m.ask), m.options.Furrow)
	for _, line := range lines[:len(lines)-1] { // the last says how to reply from a shell
		for _, row := range wrap(line, m.width()-2) {
			if strings.HasPrefix(line, "  WARNING") {
				row = m.colours.paint(view.Bad, row)
			}
			rows = append(rows, "  "+row)
		}
	}
	if len(rows) > room {
		return []string{fmt.Sprintf("  Ask %s is too long for this panel: read it above.", text.Line(m.ask.ID, 20))}
	}
	return rows
}

func (m model) prompt() []string {
	how := "Type approve, or deny and a reason, then Enter."
	switch {
	case len(m.ask.Options) > 0:
		how = "Type a number or your own answer, then Enter."
	case m.ask.Kind == event.Question:
		how = "Type your answer, then Enter."
	}
	if how = m.colours.faint(how); m.problem != "" {
		how = m.colours.paint(view.Bad, m.problem)
	}
	typed := m.typed
	if over := ansi.StringWidth(typed) - (m.width() - 4); over > 0 {
		typed = ansi.TruncateLeft(typed, over, "…")
	}
	return []string{how, m.colours.bold(view.Alert, "> ") + typed}
}

func (m model) hint() string {
	switch stop := m.update.State.Run.Stop; {
	case m.options.Interrupt == nil:
		return "q leaves; the run goes on"
	case stop != nil && !stop.Generation:
		return "Stopping after this step; Ctrl-C again cuts it off"
	}
	return "Ctrl-C stops after this step"
}

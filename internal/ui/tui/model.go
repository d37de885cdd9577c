package tui

import (
	"context"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
)

// The model's messages, besides a view.Update and a key.
type (
	leaveMsg struct{}
	sentMsg  struct{ err error }
)

// activityRows is how many of the agent's latest doings the panel shows.
const activityRows = 3

// A model is the panel's state.
type model struct {
	options       Options
	colours       palette
	now           func() time.Time
	columns, rows int

	update   view.Update
	activity []string // since the latest launch
	latest   view.Latest
	ask      event.Ask // the one that typing replies to; no ID if there is none
	typed    string
	problem  string // with the last reply
	leaving  bool
}

func newModel(o Options, colours palette, now func() time.Time) model {
	return model{options: o, colours: colours, now: now, columns: 80, rows: 24}
}

func (m model) Init() tea.Cmd { return nil }

func (m model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.columns, m.rows = msg.Width, msg.Height
	case view.Update:
		m.see(msg)
	case key:
		cmd = m.press(msg)
	case sentMsg:
		if msg.err != nil {
			m.problem = text.Line(msg.err.Error(), 300)
		}
	case leaveMsg:
		m.leaving = true
	}
	if m.leaving {
		cmd = tea.Quit
	}
	return m, cmd
}

func (m *model) see(u view.Update) {
	m.latest = m.latest.With(u)
	var launched uint64
	for _, e := range u.Events {
		if _, ok := e.Body.(event.Launched); ok {
			m.activity, launched = nil, e.Seq
		}
	}
	for _, a := range u.Activity {
		if line := view.ActivityLine(a.Activity); line != "" && a.After >= launched {
			m.activity = append(m.activity[max(0, len(m.activity)+1-activityRows):], line)
		}
	}
	var ask event.Ask
	if open := u.State.Asks.Open(); len(open) > 0 {
		ask = open[0].Ask
	}
	if ask.ID != m.ask.ID {
		m.typed, m.problem = "", "" // what was typed for one ask must never reply to another
	}
	u.Events, u.Activity = nil, nil
	m.update, m.ask = u, ask
}

func (m *model) press(k key) tea.Cmd {
	switch {
	case k == interrupt || k == 'q' && m.ask.ID == "":
		m.leaving = m.leaving || m.options.Interrupt == nil
	case m.ask.ID == "":
	case k == enter:
		return m.reply()
	case k == backspace:
		_, size := utf8.DecodeLastRuneInString(m.typed)
		m.typed = m.typed[:len(m.typed)-size]
	case k == eraseWord:
		m.typed = m.typed[:strings.LastIndex(strings.TrimRight(m.typed, " "), " ")+1]
	case k == eraseLine:
		m.typed = ""
	case unicode.IsGraphic(rune(k)) && len(m.typed) < control.MaxMessage-utf8.UTFMax:
		m.typed += string(rune(k))
	}
	return nil
}

// reply sends what was typed. A request takes a whole word, so that no stray key can approve it.
func (m *model) reply() tea.Cmd {
	typed := strings.TrimSpace(m.typed)
	word, rest, _ := strings.Cut(typed, " ")
	command := control.Command{ID: m.ask.ID}
	switch {
	case typed == "":
		return nil
	case m.ask.Kind == event.Question:
		command.Verb, command.Text = control.Answer, typed
	case typed == "approve":
		command.Verb = control.Approve
	case word == "deny":
		command.Verb, command.Text = control.Deny, rest
	default:
		m.typed, m.problem = "", "Nothing was sent. Type the word approve, or deny."
		return nil
	}
	m.typed, m.problem = "", ""
	source := m.options.Source
	return func() tea.Msg {
		_, err := source.Send(context.Background(), command)
		return sentMsg{err}
	}
}

func (m model) View() tea.View {
	rows := []string{""}
	if !m.leaving && m.update.Live {
		rows = m.panel()
	}
	v := tea.NewView(strings.Join(rows, "\n"))
	// The cursor is never hidden, and rests on the last row: after a kill -9, the shell's prompt follows the panel.
	v.Cursor = tea.NewCursor(ansi.StringWidth(rows[len(rows)-1]), len(rows)-1)
	v.DisableBracketedPasteMode = true
	return v
}

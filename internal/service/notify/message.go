package notify

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
)

// A message is the JSON that a target gets. docs/notifications.md describes the fields, which
// scripts rely on.
type message struct {
	ID       string    `json:"id"` // the same on every try
	Event    kind      `json:"event"`
	Time     time.Time `json:"time"`
	Dir      string    `json:"dir"`
	Title    string    `json:"title"`
	Message  string    `json:"message"`
	Text     string    `json:"text"`    // both of the above, escaped for Slack and for Telegram's HTML
	Mrkdwn   bool      `json:"mrkdwn"`  // always false, which turns Slack's formatting off
	Content  string    `json:"content"` // both again, for Discord
	Mentions mentions  `json:"allowed_mentions"`

	Reason string     `json:"reason,omitempty"`
	Until  time.Time  `json:"until,omitzero"`
	Ask    *view.Ask  `json:"ask,omitempty"`
	Steps  int        `json:"steps,omitempty"`
	Cost   float64    `json:"cost_usd,omitempty"`
	Best   *view.Best `json:"best,omitempty"`
	Result string     `json:"result,omitempty"`
}

// mentions always lists none, so that an agent's @everyone calls nobody on Discord.
type mentions struct {
	Parse [0]string `json:"parse"`
}

func (m message) body() io.Reader {
	data, _ := json.Marshal(m) // it holds nothing that has no JSON
	return bytes.NewReader(append(data, '\n'))
}

type kind string

const (
	ended       kind = "ended"
	asking      kind = "asking"
	needsPerson kind = "needs_person"
	waiting     kind = "waiting"
	skipped     kind = "skipped"
	queueEnded  kind = "queue_ended"
	late        kind = "late"
	test        kind = "test"
)

const (
	longWait = 10 * time.Minute
	// maxMessage leaves room for the title within the 4096 that ntfy and Telegram allow.
	maxMessage = 3000
)

func newMessage(task home.Task, k kind, at time.Time, headline, body string) message {
	m := message{
		ID: fmt.Sprintf("%s-%d", k, at.UnixNano()), Event: k, Time: at.Truncate(time.Second), Dir: task.Dir,
		Title:   text.Line(filepath.Base(task.Dir), 60) + ": " + headline,
		Message: text.Head(strings.TrimSpace(text.Plain(body)), maxMessage),
	}
	m.Text = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(m.Title + "\n" + m.Message)
	// In a block of code nothing is markup, and Discord takes 2,000 characters.
	m.Content = "```\n" + text.Head(strings.ReplaceAll(m.Title+"\n"+m.Message, "`", "'"), 1980) + "\n```"
	return m
}

// An editor picks the events that are worth a message.
type editor struct {
	task home.Task
	// The causes of the waits since the last step. A limit is tried again and again, by turns with
	// other harnesses, but told once.
	told      []toldWait
	handovers handovers
}

// messages returns what there is to say about an event, given the state some time after it. An
// ask that is closed by then, or a wait that is over, is no longer news.
func (ed *editor) messages(e event.Event, s state.State) (all []message) {
	furrow := view.Commands{Dir: ed.task.Dir}
	update := view.Update{State: s, Live: s.Run.Open}
	for _, h := range ed.handovers.follow(e) {
		m := newMessage(ed.task, needsPerson, e.At, h.from+" needs you", h.String())
		m.Reason = "fallback"
		all = append(all, m)
	}
	switch b := e.Body.(type) {
	case event.RunOpened:
		if !b.Queued || !b.Resumed {
			ed.told = nil
		}
	case event.Decided:
		ed.told = slices.DeleteFunc(ed.told, func(t toldWait) bool { return t.generation == b.Generation || !s.IsActive(t.generation) })
		for _, ask := range b.Asks {
			if isOpen(s, ask.ID) {
				m := newMessage(ed.task, asking, e.At, "the agent asks", strings.Join(view.AskLines(view.AskOf(ask), furrow), "\n"))
				m.Ask, m.Until = new(view.AskOf(ask)), ask.Deadline.Truncate(time.Second)
				all = append(all, m)
			}
		}
	case event.Waiting:
		who := "the run"
		if s.Waiting() == nil {
			who = fmt.Sprint("generation ", e.Generation)
		}
		k, headline := waiting, who+" waits"
		if b.Cause == event.ForPerson || b.Cause == event.ForDisk {
			k, headline = needsPerson, who+" needs you"
		}
		g, _ := s.Generation(e.Generation)
		wait, told := cmp.Or(s.Wait, g.Wait, s.Waiting()), slices.ContainsFunc(ed.told, func(t toldWait) bool { return t.cause == b.Cause })
		if wait != nil && wait.Cause == b.Cause && b.Cause != event.ForRest && !told && (k == needsPerson || b.Until.Sub(e.At) >= longWait) {
			ed.told = append(ed.told, toldWait{b.Cause, e.Generation})
			m := newMessage(ed.task, k, e.At, headline, waitWords(b, s, e.At))
			m.Reason, m.Until = string(b.Cause), b.Until.Truncate(time.Second)
			all = append(all, m)
		}
	case event.RunClosed:
		if !s.Run.Open && !s.Run.Queued && s.Run.Mark.Sub(e.At) < time.Minute && s.Run.Closed.Reason == b.Reason && s.Run.Closed.Detail == b.Detail {
			card := view.CardOf(ed.task.Dir, update, furrow, e.At)
			m := newMessage(ed.task, ended, e.At, headlineOf(s), findings(s)+card.String())
			m.Reason = string(b.Reason)
			all = append(all, m)
		}
	}
	for i := range all {
		status := view.StatusOf(ed.task.Dir, update, e.At)
		all[i].ID = fmt.Sprintf("%s-%d-%d", ed.task.ID, e.Seq, i+1)
		all[i].Steps, all[i].Cost, all[i].Best, all[i].Result = status.Steps, status.Cost, status.Best, status.Result
	}
	return all
}

func waitWords(w event.Waiting, s state.State, now time.Time) string {
	if w.Cause != event.ForPerson || !s.Run.Queued || s.Waiting() == nil {
		return view.Waiting(w, now)
	}
	return text.Line(w.Detail, 400) + "\nThe queue sets it aside; furrow queue list says when it is tried again."
}

// recall notes the call for the person on which the last process ended, so that the queue's next try does not repeat it.
func (ed *editor) recall(past []event.Event) {
	for _, e := range past {
		switch b := e.Body.(type) {
		case event.Decided:
			ed.told = nil
		case event.Waiting:
			if b.Cause == event.ForPerson {
				ed.told = []toldWait{{b.Cause, e.Generation}}
			}
		}
	}
}

// A toldWait is not told again until the generation that waited has taken a step.
type toldWait struct {
	cause      event.WaitCause
	generation int // 0 for the whole run
}

// headlineOf does not call a run that went as planned by the budget that ended it.
func headlineOf(s state.State) string {
	if s.Run.Closed.Reason == event.Budget && s.Succeeded() && s.Run.Verdicts.Kept > 0 {
		return "run finished, with " + text.Count(s.Run.Verdicts.Kept, "step") + " kept"
	}
	return view.Closing(event.RunClosed{Reason: s.Run.Closed.Reason})
}

// findings is the start of the result, to stand above the card.
func findings(s state.State) string {
	switch made := s.Run.Made; {
	case made == nil || made.Problem != "" || made.Head == "" && !made.Added:
		return ""
	case made.Head == "":
		return "Nothing was added to " + s.Run.Result + ".\n\n"
	case made.Added:
		return "New in " + s.Run.Result + ":\n" + made.Head + "\n\n"
	default:
		return made.Head + "\n\n"
	}
}

func isOpen(s state.State, id string) bool {
	ask, ok := s.Asks.Find(id)
	return ok && ask.Reply == ""
}

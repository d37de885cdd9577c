package control

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// A Command is something that the person wants of a task.
type Command struct {
	Verb       Verb
	ID         string // of an ask, a message or a step
	Text       string // a message, an answer or a reason
	Now        bool
	Generation bool
	In         int  // the generation to undo a step in
	Buttons    bool // the person has those in front of them, and no terminal
}

// advice chooses the words that suit where the person is.
func (c Command) advice(terminal, buttons string) string {
	if c.Buttons {
		return buttons
	}
	return terminal
}

// Verb says what a Command does.
type Verb string

// The verbs.
const (
	Tell     Verb = "tell"
	Withdraw Verb = "withdraw"
	Answer   Verb = "answer"
	Approve  Verb = "approve"
	Deny     Verb = "deny"
	Retry    Verb = "retry"
	Stop     Verb = "stop"
	Undo     Verb = "undo"
)

// MaxMessage is the most bytes that a message or an answer may have.
const MaxMessage = 16_000

func (c Command) checkSize() error {
	if len(c.Text) > MaxMessage {
		return fmt.Errorf("the text is over %d bytes: put it in a file in the workspace, and name the file", MaxMessage)
	}
	return nil
}

// A Refusal is a command that makes no sense in the task's present state.
type Refusal struct{ error }

// decide returns the events that carry out a command, and what to tell the person.
func decide(s state.State, live bool, c Command) (events []event.Body, reply string, err error) {
	c.Text = strings.TrimSpace(strings.ToValidUTF8(c.Text, "\ufffd"))
	if err := c.checkSize(); err != nil {
		return nil, "", err
	}
	var body event.Body
	switch c.Verb {
	case Tell:
		body, reply, err = tell(s, live, c)
	case Withdraw:
		body, reply, err = withdraw(s, c)
	case Answer, Approve, Deny:
		body, reply, err = replyTo(s, c)
		if !live {
			reply += " It takes effect when the run is resumed."
		}
	case Retry:
		body, reply = retry(s, live)
	case Stop:
		body, reply = stop(s, live, c)
	case Undo:
		body, reply, err = undo(s, live, c)
	default:
		err = fmt.Errorf("this furrow cannot %q; is the running one older?", c.Verb)
	}
	if body != nil {
		events = append(events, body)
	}
	return events, reply, err
}

func tell(s state.State, live bool, c Command) (event.Body, string, error) {
	if c.Text == "" {
		return nil, "", errors.New("the message is empty" + c.advice(`; try furrow tell "use British spelling"`, ""))
	}
	told := event.Told{ID: s.LastMessage + 1, Text: c.Text, Now: c.Now && live}
	when := "The agent gets it as soon as its harness allows"
	if !live {
		when = "The agent gets it in the next run's first prompt"
	}
	return told, when + ", and it stands until" + c.advice(fmt.Sprint(": furrow tell --withdraw ", told.ID), " you withdraw it."), nil
}

func withdraw(s state.State, c Command) (event.Body, string, error) {
	id, _ := strconv.Atoi(c.ID)
	if !slices.ContainsFunc(s.Messages, func(m state.Message) bool { return m.ID == id }) {
		return nil, "", fmt.Errorf("no standing message has the number %s%s", text.Quote(c.ID), c.advice("; furrow tell --list shows them", ""))
	}
	return event.Withdrawn{ID: id}, "Withdrawn.", nil
}

func replyTo(s state.State, c Command) (event.Body, string, error) {
	ask, ok := s.Asks.Find(c.ID)
	switch {
	case !ok:
		return nil, "", fmt.Errorf("no ask has the ID %s%s", text.Quote(c.ID), c.advice("; furrow status shows those that are open", ""))
	case ask.Reply != "":
		return nil, "", fmt.Errorf("ask %s is closed already (%s); %s still reaches the agent", ask.ID, ask.Reply, c.advice("furrow tell", "a message"))
	case c.Verb == Deny:
		return event.Replied{ID: ask.ID, Reply: event.Denied, Text: c.Text}, "Denied.", nil
	case c.Verb == Approve && ask.Kind == event.Question:
		return nil, "", fmt.Errorf("ask %s is a question: use furrow answer %[1]s TEXT", ask.ID)
	case c.Verb == Approve:
		return event.Replied{ID: ask.ID, Reply: event.Approved, Text: c.Text}, "Approved " + ask.Subject(), nil
	case ask.Kind != event.Question:
		return nil, "", fmt.Errorf("ask %s is a request: use furrow approve %[1]s or furrow deny %[1]s", ask.ID)
	case c.Text == "":
		return nil, "", errors.New("the answer is empty" + c.advice(": use furrow answer "+ask.ID+" TEXT", ""))
	}
	if n, err := strconv.Atoi(c.Text); err == nil && len(ask.Options) > 0 && !slices.Contains(ask.Options, c.Text) {
		if n < 1 || n > len(ask.Options) {
			return nil, "", fmt.Errorf("question %s has %s: give an option's number, or answer in words", ask.ID, text.Count(len(ask.Options), "option"))
		}
		c.Text = ask.Options[n-1]
	}
	return event.Replied{ID: ask.ID, Reply: event.Answered, Text: c.Text}, "Answered: " + text.Line(c.Text, 60) + ".", nil
}

func retry(s state.State, live bool) (event.Body, string) {
	switch {
	case !live && (len(s.Blocks) > 0 || !s.RestEnds().IsZero()):
		return event.RetryAsked{}, "No run is alive. When it is resumed, it will not wait."
	case !live || !s.Run.Open || !s.AnyWaits():
		return nil, "The run is not waiting."
	}
	return event.RetryAsked{}, "Trying again now."
}

func stop(s state.State, live bool, c Command) (event.Body, string) {
	what := "the run"
	if c.Generation {
		what = "the generation"
	}
	if c.Generation && len(s.Run.Active) > 1 {
		what = fmt.Sprintf("all %d generations", len(s.Run.Active))
	}
	asked := event.StopAsked{Now: c.Now, Generation: c.Generation}
	switch {
	case !live && s.Run.Open && !c.Generation:
		return asked, "The run was killed, and now stays stopped." // the daemon would have brought it back
	case !live:
		return nil, "No run is alive."
	case c.Now || !slices.ContainsFunc(s.Active(), func(g state.Generation) bool { return g.Launch != nil }):
		return asked, "Stopping " + what + "."
	}
	return asked, "Stopping " + what + " after this step" + c.advice("; furrow stop --now cuts it off.", ".")
}

func undo(s state.State, live bool, c Command) (event.Body, string, error) {
	step, _ := strconv.Atoi(c.ID)
	g, known := s.Generation(c.In)
	if !known || step < 1 || step > s.Steps {
		return nil, "", fmt.Errorf("generation %d has no step %s; furrow log shows them", c.In, text.Quote(c.ID))
	}
	reply := fmt.Sprintf("Step %d is taken out once the work under way has its verdict; furrow log -f shows how that goes.", step)
	if !live {
		reply = fmt.Sprintf("The run was cut off with work in hand, so step %d is taken out when it is resumed.", step)
	}
	if slices.ContainsFunc(g.ToUndo, func(asked event.UndoAsked) bool { return asked.Step == step }) {
		return nil, reply, nil
	}
	return event.UndoAsked{Generation: g.Number, Step: step, Why: c.Text}, reply, nil
}

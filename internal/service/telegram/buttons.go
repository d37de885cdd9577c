package telegram

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-telegram/bot/models"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
)

type keyboard = [][]models.InlineKeyboardButton

// A button is what comes back when one is pressed. As text it must fit in 64 bytes.
type button struct {
	task, ask string
	seal      string // a digest of the ask, so that the button fits no other that has its number
	choice    string // one of the below, or an option's number
}

const approve, deny, status = "approve", "deny", "status"

func (b button) labelled(label string) models.InlineKeyboardButton {
	return models.InlineKeyboardButton{Text: label, CallbackData: strings.Join([]string{b.task, b.ask, b.seal, b.choice}, ":")}
}

func parseButton(data string) (button, bool) {
	fields := strings.Split(data, ":")
	if len(fields) != 4 {
		return button{}, false
	}
	return button{fields[0], fields[1], fields[2], fields[3]}, true
}

func sealOf(ask view.Ask) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q %q", ask.Kind, ask.Text, ask.Options, ask.Argv, ask.Dir, ask.Name)))
}

// showable reports whether a request fits in a message whole, beside a title.
func showable(ask view.Ask) bool {
	return len(strings.Join(view.AskLines(ask, view.Commands{}), "\n")) <= 2800
}

// compose returns a message about a task, with its buttons.
func compose(task, words string, ask *view.Ask) (string, keyboard) {
	if ask == nil {
		return words, keyboard{{button{task: task, choice: status}.labelled("Status")}}
	}
	var rows keyboard
	add := func(choice, label string) {
		rows = append(rows, []models.InlineKeyboardButton{button{task, ask.ID, sealOf(*ask), choice}.labelled(label)})
	}
	switch {
	case ask.Kind == event.Question:
		for i, option := range ask.Options {
			add(strconv.Itoa(i+1), fmt.Sprintf("%d. %s", i+1, text.Line(option, 60)))
		}
		add(deny, "Let the agent decide")
		return words + "\n\nReply to this message to answer in your own words.", rows
	case showable(*ask):
		add(approve, "Approve")
	default:
		words += "\n\nThis is too long to show whole, so it can only be approved at a terminal or in the dashboard."
	}
	add(deny, "Deny")
	return words, rows
}

// closedAsk is the reply to a button or an answer that comes too late.
const closedAsk = "That ask is closed, so nothing was done."

// commandFor returns what a button stands for, given the ask that is open under its number. If it stands
// for nothing, the second result says why.
func commandFor(b button, ask view.Ask) (control.Command, string) {
	n, _ := strconv.Atoi(b.choice)
	switch {
	case ask.ID == "" || sealOf(ask) != b.seal:
	case b.choice == deny:
		return control.Command{Verb: control.Deny, ID: ask.ID}, ""
	case b.choice == approve && showable(ask):
		return control.Command{Verb: control.Approve, ID: ask.ID}, ""
	case n >= 1 && n <= len(ask.Options):
		return control.Command{Verb: control.Answer, ID: ask.ID, Text: ask.Options[n-1]}, ""
	}
	return control.Command{}, closedAsk
}

// answerFor is commandFor for words that reply to the message with that button.
func answerFor(b button, ask view.Ask, words string) (control.Command, string) {
	switch {
	case ask.ID == "" || sealOf(ask) != b.seal:
		return control.Command{}, closedAsk + " Reply with /tell and your words to reach the agent all the same."
	case ask.Kind != event.Question:
		return control.Command{}, "That is a request: use its buttons."
	}
	return control.Command{Verb: control.Answer, ID: ask.ID, Text: words}, ""
}

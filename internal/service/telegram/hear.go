package telegram

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
)

const help = `/status says how your tasks stand.
/tell WORDS gives the agent a message.
/stop ends the run after its step.
With several runs alive, send those two as a reply to a message about the task.`

// A listener acts on what one bot is sent.
type listener struct {
	home home.Home
	key  string
	bot  *bot.Bot
}

// A steered task is one that a chat may steer, as it stands now.
type steered struct {
	task home.Task
	view.Update
}

// tasksOf is empty for a stranger's chat.
func (l listener) tasksOf(ctx context.Context, chat int64) (all []steered) {
	for _, task := range l.home.Tasks() {
		if bound, _ := disk.ReadJSON[binding](bindingPath(task)); bound != (binding{l.key, chat}) || !disk.Exists(task.Dir) {
			continue
		}
		glance, cancel := context.WithTimeout(ctx, 2*time.Second)
		if u, err := (control.Client{Task: task}).Look(glance, control.Query{}); err == nil {
			all = append(all, steered{task, u})
		}
		cancel()
	}
	return all
}

func (l listener) hear(ctx context.Context, update *models.Update) error {
	if press := update.CallbackQuery; press != nil && press.Message.Message != nil {
		return l.hearButton(ctx, press)
	}
	m := update.Message
	if m == nil || m.Text == "" {
		return nil
	}
	tasks := l.tasksOf(ctx, m.Chat.ID)
	if len(tasks) == 0 {
		return nil
	}
	var about button
	if to := m.ReplyToMessage; to != nil && to.From != nil && to.From.ID == l.bot.ID() && to.ReplyMarkup != nil && len(to.ReplyMarkup.InlineKeyboard) > 0 {
		about, _ = parseButton(to.ReplyMarkup.InlineKeyboard[0][0].CallbackData)
	}
	verb, words := splitCommand(m.Text)
	tasks = meant(tasks, about.task)
	switch {
	case verb == "/status":
		return l.report(ctx, m.Chat.ID, tasks)
	case len(tasks) != 1 || verb == "" && about.task == "" || !slices.Contains([]string{"", "/tell", "/stop"}, verb):
		return say(ctx, l.bot, m.Chat.ID, help, nil)
	}
	command, refusal := tasks[0].commandOf(verb, words, about, time.Unix(int64(m.Date), 0))
	return l.reply(ctx, m.Chat.ID, tasks[0], cmp.Or(refusal, tasks[0].obey(ctx, command)))
}

// splitCommand takes the verb off the likes of "/tell@my_bot hurry". Plain words have none.
func splitCommand(message string) (verb, words string) {
	if !strings.HasPrefix(message, "/") {
		return "", message
	}
	end := strings.IndexFunc(message+" ", unicode.IsSpace)
	verb, _, _ = strings.Cut(message[:end], "@")
	return strings.ToLower(verb), message[end:]
}

// meant picks the task with an ID or, with none, those that are alive, or else all.
func meant(tasks []steered, id string) []steered {
	chosen := slices.DeleteFunc(slices.Clone(tasks), func(t steered) bool { return id != "" && t.task.ID != id || id == "" && !t.Live })
	if len(chosen) == 0 && id == "" {
		return tasks
	}
	return chosen
}

// commandOf returns what a message asks of the task, or else why it asks nothing.
func (t steered) commandOf(verb, words string, about button, sent time.Time) (control.Command, string) {
	switch {
	case verb == "/stop" && sent.Before(t.State.Run.Started.Truncate(time.Second)): // Telegram keeps messages for a day
		return control.Command{}, "That was sent before this run began, so the run goes on."
	case verb == "/stop":
		return control.Command{Verb: control.Stop}, ""
	case verb == "" && about.ask != "":
		return answerFor(about, t.openAsk(about.ask), words)
	}
	return control.Command{Verb: control.Tell, Text: words}, ""
}

func (t steered) openAsk(id string) view.Ask {
	if ask, ok := t.State.Asks.Open().Find(id); ok {
		return view.AskOf(ask.Ask)
	}
	return view.Ask{}
}

// obey carries a command out, if there is one, and returns what to say.
func (t steered) obey(ctx context.Context, command control.Command) string {
	if command.Verb == "" {
		return ""
	}
	reply, err := control.Client{Task: t.task}.Send(ctx, command)
	if err != nil {
		return err.Error()
	}
	return reply
}

func (l listener) hearButton(ctx context.Context, press *models.CallbackQuery) error {
	chat := press.Message.Message.Chat.ID
	b, ok := parseButton(press.Data)
	tasks := meant(l.tasksOf(ctx, chat), b.task)
	if !ok || b.task == "" || len(tasks) != 1 {
		return nil
	}
	// This only ends the button's spinning, and fails for a press that is some minutes old.
	_, _ = l.bot.AnswerCallbackQuery(ctx, &bot.AnswerCallbackQueryParams{CallbackQueryID: press.ID})
	if b.choice == status {
		return l.report(ctx, chat, tasks)
	}
	command, refusal := commandFor(b, tasks[0].openAsk(b.ask))
	return l.reply(ctx, chat, tasks[0], cmp.Or(refusal, tasks[0].obey(ctx, command)))
}

// report sends the cards of the tasks that were last at work.
func (l listener) report(ctx context.Context, chat int64, tasks []steered) error {
	const most = 8
	slices.SortFunc(tasks, func(a, b steered) int { return b.State.Run.Mark.Compare(a.State.Run.Mark) })
	for _, t := range tasks[:min(len(tasks), most)] {
		if err := l.reply(ctx, chat, t, view.CardOf(t.task.Dir, t.Update, view.Commands{Dir: t.task.Dir}, time.Now()).String()); err != nil {
			return err
		}
	}
	return nil
}

func (l listener) reply(ctx context.Context, chat int64, t steered, words string) error {
	words, rows := compose(t.task.ID, text.Line(filepath.Base(t.task.Dir), 60)+": "+text.Plain(words), nil)
	return say(ctx, l.bot, chat, words, rows)
}

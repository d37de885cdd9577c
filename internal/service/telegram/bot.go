// Package telegram sends a task's news to a chat, and takes answers and commands from there.
//
// It keeps no record of what it has sent. Every message carries a button that names its task, and a
// reply comes with the message that it replies to. Under the furrow home:
//
//	telegram/BOT.lock   held by the one run that polls for all tasks
//	telegram/BOT.json   the updates that were last acted on
//	tasks/ID/telegram   the bot and the chat that may steer the task
package telegram

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/view"
)

// maxText is in bytes, and so within Telegram's 4,096 characters however those are counted.
const maxText = 4000

// pollTime is how long Telegram may hold a request for updates.
const pollTime = 50 * time.Second

// A Chat is where a task's messages go, and the bot that sends them.
type Chat struct {
	Token  string
	ID     int64
	Server string
	Client *http.Client
}

// A Refusal is a failure that trying again will not cure.
type Refusal struct{ error }

// A Busy error says how long Telegram wants to be left alone.
type Busy struct{ For time.Duration }

func (b Busy) Error() string {
	return "too many requests; Telegram asks for a pause of " + text.Span(b.For)
}

// key names the bot without giving its token away.
func (c Chat) key() string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(c.Token))) }

func (c Chat) open(options ...bot.Option) (*bot.Bot, error) {
	return bot.New(c.Token, append(options, bot.WithSkipGetMe(), bot.WithServerURL(c.Server), bot.WithHTTPClient(pollTime, c.Client))...)
}

// Send sends a task's news. An ask gets buttons to answer it with.
func (c Chat) Send(ctx context.Context, task home.Task, words string, ask *view.Ask) error {
	b, err := c.open()
	if err == nil {
		words, rows := compose(task.ID, words, ask)
		err = say(ctx, b, c.ID, words, rows)
	}
	return c.explain(err)
}

// say sets no parse mode, so that an agent's words stay text.
func say(ctx context.Context, b *bot.Bot, chat int64, words string, rows keyboard) error {
	params := bot.SendMessageParams{ChatID: chat, Text: text.Head(words, maxText), LinkPreviewOptions: &models.LinkPreviewOptions{IsDisabled: new(true)}}
	if rows != nil {
		params.ReplyMarkup = models.InlineKeyboardMarkup{InlineKeyboard: rows}
	}
	_, err := b.SendMessage(ctx, &params)
	return err
}

// explain sorts an error of the library's, and keeps the token out of it.
func (c Chat) explain(err error) error {
	if err == nil {
		return nil
	}
	plain := errors.New(text.Line(strings.ReplaceAll(err.Error(), c.Token, "***"), 300))
	if busy, ok := errors.AsType[*bot.TooManyRequestsError](err); ok {
		return Busy{time.Duration(busy.RetryAfter) * time.Second}
	}
	switch {
	case errors.Is(err, bot.ErrorUnauthorized), errors.Is(err, bot.ErrorNotFound):
		return Refusal{fmt.Errorf("%w; check the token", plain)}
	case errors.Is(err, bot.ErrorForbidden), errors.Is(err, bot.ErrorBadRequest), bot.IsMigrateError(err):
		return Refusal{fmt.Errorf("%w; check the chat's number, and that you have sent the bot a message", plain)}
	case errors.Is(err, bot.ErrorConflict):
		return Refusal{fmt.Errorf("%w; another program or machine reads this bot's messages, so give each a bot of its own", plain)}
	}
	return plain
}

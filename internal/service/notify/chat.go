package notify

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/service/telegram"
)

func chatOf(cfg configs.Telegram, env proc.Env) (telegram.Chat, error) {
	token, err := expand(cfg.Token, env)
	return telegram.Chat{Token: token, ID: cfg.Chat, Server: cmp.Or(cfg.Server, "https://api.telegram.org"), Client: clientFor(env)}, err
}

func sendToChat(ctx context.Context, task home.Task, cfg configs.Telegram, env proc.Env, m message) error {
	chat, err := chatOf(cfg, env)
	if err == nil {
		err = chat.Send(ctx, task, m.Title+"\n"+m.Message, m.Ask)
	}
	if errors.As(err, &telegram.Refusal{}) {
		return refusal{err}
	}
	return err
}

// Listen takes answers and commands from the task's chat, if it has one, until stop is called.
func Listen(j *journal.Journal, task home.Task, cfg configs.Telegram, env proc.Env) (stop func()) {
	warn := func(err error) {
		if err != nil { // a journal that takes no warning is the run's to report
			_ = j.Append(event.Notice{Warning: true, Text: "cannot take answers from Telegram: " + err.Error()})
		}
	}
	chat, err := chatOf(cfg, env)
	if chat.Token == "" || err != nil {
		warn(errors.Join(err, telegram.Unbind(task)))
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var listener sync.WaitGroup
	listener.Go(func() { warn(chat.Listen(ctx, task, warn)) })
	return func() {
		cancel()
		listener.Wait()
	}
}

// A Switchboard hears the chats of tasks whose runs are not alive to do so. The zero value hears none.
type Switchboard struct {
	hangUp  map[string]context.CancelFunc // by bot
	pollers sync.WaitGroup
}

// Hear polls the task's bot, if it has one, until Close is called.
func (s *Switchboard) Hear(a Audience, warn func(error)) {
	chat, err := chatOf(a.Notify.Telegram, a.Env)
	if chat.Token == "" || err != nil || s.hangUp[chat.Token] != nil { // the task's run has warned of an error
		return
	}
	if s.hangUp == nil {
		s.hangUp = map[string]context.CancelFunc{}
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.hangUp[chat.Token] = cancel
	s.pollers.Go(func() {
		if err := chat.Poll(ctx, a.Task.Home, warn); err != nil {
			warn(err)
		}
	})
}

// Close ends the polling.
func (s *Switchboard) Close() {
	for _, cancel := range s.hangUp {
		cancel()
	}
	s.pollers.Wait()
}

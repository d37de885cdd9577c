package telegram

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/home"
)

// A binding says who may steer a task.
type binding struct {
	Bot  string `json:"bot"`
	Chat int64  `json:"chat"`
}

func bindingPath(task home.Task) string { return task.Path("telegram") }

// Unbind keeps any chat from steering a task.
func Unbind(task home.Task) error { return disk.RemoveAll(bindingPath(task)) }

// Listen lets the chat steer a task, and polls.
func (c Chat) Listen(ctx context.Context, task home.Task, warn func(error)) error {
	if err := disk.ReplaceJSON(bindingPath(task), binding{c.key(), c.ID}); err != nil {
		return err
	}
	return c.Poll(ctx, task.Home, warn)
}

// Poll acts on what the bot is sent, until the context ends. Telegram allows a bot one reader, so of all
// the processes that share it one polls for all, and another takes over when that ends. warn hears once of a
// problem that will not pass.
func (c Chat) Poll(ctx context.Context, h home.Home, warn func(error)) error {
	if err := os.MkdirAll(h.Path("telegram"), 0o700); err != nil {
		return err
	}
	for {
		lock, err := disk.Lock(h.Path("telegram", c.key()+".lock"), 0)
		if err == nil {
			defer lock.Close()
			return c.poll(ctx, h, warn)
		}
		if !errors.Is(err, disk.ErrLocked) {
			return err
		}
		if !clock.Sleep(ctx, time.Second) {
			return nil
		}
	}
}

func (c Chat) poll(ctx context.Context, h home.Home, warn func(error)) error {
	// Telegram may still hold the last poller's request, so a conflict or two is no news.
	const tolerated = 3
	var mu sync.Mutex
	refusals := 0
	complain := func(err error) {
		mu.Lock()
		defer mu.Unlock()
		if err = c.explain(err); errors.As(err, &Refusal{}) {
			if refusals++; refusals == tolerated {
				warn(err)
			}
		}
	}
	handle := func(ctx context.Context, b *bot.Bot, update *models.Update) {
		// The reply to a stop must outlast the run that it stops.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		if c.isNew(h, update.ID) {
			complain(listener{h, c.key(), b}.hear(ctx, update))
		}
	}
	b, err := c.open(bot.WithDefaultHandler(handle), bot.WithNotAsyncHandlers(), bot.WithErrorsHandler(complain),
		bot.WithAllowedUpdates(bot.AllowedUpdates{"message", "callback_query"}))
	if err == nil {
		b.Start(ctx)
	}
	return c.explain(err)
}

// isNew notes an update before it is acted on, since Telegram sends it again if a poller ends before its next
// request. It keeps a list, because the numbers start anywhere after a quiet week.
func (c Chat) isNew(h home.Home, id int64) bool {
	const remembered = 200 // twice what one request can bring
	path := h.Path("telegram", c.key()+".json")
	seen, _ := disk.ReadJSON[[]int64](path)
	if slices.Contains(seen, id) {
		return false
	}
	_ = disk.ReplaceJSON(path, append(seen[max(0, len(seen)-remembered):], id)) // on a full disk, a stop must still work
	return true
}

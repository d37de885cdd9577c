package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
)

// Test sends every target one test message, and reports each that failed.
func Test(ctx context.Context, task home.Task, cfg configs.Notify, env proc.Env) error {
	var stderr bytes.Buffer
	all := targets(task, cfg, env, &stderr)
	if len(all) == 0 {
		return errors.New("there is nobody to notify: set [notify] command, urls or telegram in furrow.toml")
	}
	err := broadcast(ctx, all, newMessage(task, test, time.Now(), "a test", "Notifications from furrow reach you here."), 1)
	if said := text.Line(text.Tail(stderr.String(), 300), 301); err != nil && said != "" {
		return fmt.Errorf("%w\nthe command said: %s", err, said)
	}
	return err
}

// Skipped says that a scheduled start was left out. It is for the daemon, which has no journal to
// write to, and keeps trying for some minutes.
func Skipped(ctx context.Context, task home.Task, cfg configs.Notify, env proc.Env, why string) error {
	return broadcast(ctx, targets(task, cfg, env, nil), newMessage(task, skipped, time.Now(), "a scheduled start was skipped", why), 10)
}

// Late is Skipped for one that is behind its time.
func Late(ctx context.Context, task home.Task, cfg configs.Notify, env proc.Env, why string) error {
	return broadcast(ctx, targets(task, cfg, env, nil), newMessage(task, late, time.Now(), "a scheduled start is late", why), 10)
}

// NeedsPerson is Skipped for a run that the daemon cannot start.
func NeedsPerson(ctx context.Context, task home.Task, cfg configs.Notify, env proc.Env, why string) error {
	m := newMessage(task, needsPerson, time.Now(), "the run cannot start", why)
	m.Reason = "start_failed"
	return broadcast(ctx, targets(task, cfg, env, nil), m, 10)
}

func broadcast(ctx context.Context, targets []target, m message, tries int) error {
	errs := make([]error, len(targets))
	var senders sync.WaitGroup
	for i, t := range targets {
		senders.Go(func() {
			for try := 1; ; try++ {
				errs[i] = t.send(ctx, m)
				if errs[i] == nil || errors.As(errs[i], &refusal{}) || try == tries || !clock.Sleep(ctx, max(usualPace().first<<(try-1), pauseAsked(errs[i]))) {
					return
				}
			}
		})
	}
	senders.Wait()
	return errors.Join(errs...)
}

// An Audience is a task with its settings for notifications.
type Audience struct {
	Task   home.Task
	Notify configs.Notify
	Env    proc.Env
}

// QueueEnded sends the queue's summary once to each target that any of its tasks has.
func QueueEnded(ctx context.Context, audience []Audience, headline, summary string) error {
	var all []target
	for _, a := range audience {
		for _, t := range targets(a.Task, a.Notify, a.Env, nil) {
			if !slices.ContainsFunc(all, func(other target) bool { return other.key == t.key }) {
				all = append(all, t)
			}
		}
	}
	m := newMessage(home.Task{Dir: "queue"}, queueEnded, time.Now(), headline, summary)
	m.Dir = ""
	return broadcast(ctx, all, m, 4)
}

package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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
	all := targets(task.Dir, cfg, env, &stderr)
	if len(all) == 0 {
		return errors.New("there is nobody to notify: set [notify] command or urls in furrow.toml")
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
	return broadcast(ctx, targets(task.Dir, cfg, env, nil), newMessage(task, skipped, time.Now(), "a scheduled start was skipped", why), 10)
}

// NeedsPerson is Skipped for a run that the daemon cannot start.
func NeedsPerson(ctx context.Context, task home.Task, cfg configs.Notify, env proc.Env, why string) error {
	m := newMessage(task, needsPerson, time.Now(), "the run cannot start", why)
	m.Reason = "start_failed"
	return broadcast(ctx, targets(task.Dir, cfg, env, nil), m, 10)
}

func broadcast(ctx context.Context, targets []target, m message, tries int) error {
	errs := make([]error, len(targets))
	var senders sync.WaitGroup
	for i, t := range targets {
		senders.Go(func() {
			for try := 1; ; try++ {
				errs[i] = t.send(ctx, m)
				if errs[i] == nil || errors.As(errs[i], &refusal{}) || try == tries || !clock.Sleep(ctx, usualPace().first<<(try-1)) {
					return
				}
			}
		})
	}
	senders.Wait()
	return errors.Join(errs...)
}

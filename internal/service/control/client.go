package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/socket"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/view"
)

// A Client is the Source for a task that this process does not run.
type Client struct{ Task home.Task }

// Look implements Source.
func (c Client) Look(ctx context.Context, q Query) (u view.Update, err error) {
	err = c.try(ctx, func(source Source) (err error) {
		u, err = source.Look(ctx, q)
		return err
	})
	return u, err
}

// Send implements Source.
func (c Client) Send(ctx context.Context, command Command) (reply string, err error) {
	if err := command.checkSize(); err != nil {
		return "", Refusal{err} // the run would hang up on one that is far over
	}
	err = c.try(ctx, func(source Source) (err error) {
		reply, err = source.Send(ctx, command)
		if command.Verb != Stop && (unanswered(err) || err != nil && errors.Is(err, ctx.Err())) {
			// Not wrapped, or it would be tried again, which could say the same thing twice.
			return fmt.Errorf("the run did not acknowledge the command; see %s before you repeat it: %s", command.advice("furrow status", "whether it took effect"), err.Error())
		}
		return err
	})
	return reply, err
}

// try uses the run's socket or, if nobody is there, the file. While a run starts or ends it holds
// the file without listening, so both are tried until one gives way.
func (c Client) try(ctx context.Context, use func(Source) error) error {
	for deadline := time.Now().Add(socket.Patience); ctx.Err() == nil; clock.Sleep(ctx, 10*time.Millisecond) {
		if pid := suspendedHolder(c.Task); pid != 0 {
			return use(suspended{c.Task, pid})
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("a process holds %s but does not answer; if it is suspended, bring it back with fg", c.Task.Journal())
		}
		err := use(remote(socketPath(c.Task)))
		if errors.Is(err, socket.ErrNobody) {
			err = use(stored{c.Task})
		}
		if !errors.Is(err, journal.ErrBusy) && !unanswered(err) {
			return err
		}
	}
	return ctx.Err()
}

// unanswered reports whether a request went out, and no response came.
func unanswered(err error) bool {
	return errors.Is(err, socket.ErrHungUp) || errors.Is(err, os.ErrDeadlineExceeded)
}

// stored is the Source for a task that nobody runs.
type stored struct{ task home.Task }

// lockWait is how long to try the file before looking for the socket again.
const lockWait = 60 * time.Millisecond

func (s stored) Look(ctx context.Context, q Query) (view.Update, error) {
	j, err := journal.OpenToRead(s.task.Journal(), lockWait)
	var u view.Update
	if err == nil {
		u, err = readAndClose(j, q)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return u, err
	}
	pause(ctx, q, u)
	return u, nil
}

func (s stored) Send(_ context.Context, c Command) (string, error) {
	if proc.Within(os.Getpid(), s.task.ID) {
		return "", errAgent // it has outlived its run
	}
	j, err := journal.Open(s.task.Journal(), lockWait, time.Now)
	if err != nil {
		return "", err
	}
	defer j.Close()
	return send(j, false, c)
}

func readAndClose(j *journal.Journal, q Query) (u view.Update, err error) {
	defer j.Close()
	u.State = j.State()
	u.Next.Event = u.State.Seq
	if q.Since != nil {
		u.Events, err = j.Events(q.Since.Event, u.State.Seq)
	}
	return u, err
}

// pause stands in for the long poll where no run can answer one.
func pause(ctx context.Context, q Query, u view.Update) {
	if q.Wait && len(u.Events) == 0 {
		clock.Sleep(ctx, longPoll)
	}
}

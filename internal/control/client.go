package control

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/furrow/furrow/internal/clock"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/home"
	"github.com/furrow/furrow/internal/journal"
	"github.com/furrow/furrow/internal/proc"
)

// A Client is the Source for a task that this process does not run.
type Client struct{ Task home.Task }

// lockWait is how long to try the file before looking for the socket again.
const lockWait = 60 * time.Millisecond

// Look implements Source.
func (c Client) Look(ctx context.Context, q Query) (Update, error) {
	res, err := c.do(ctx, request{Query: &q}, func() (res response, err error) {
		j, err := journal.OpenToRead(c.Task.Journal(), lockWait)
		if errors.Is(err, fs.ErrNotExist) {
			return res, nil
		}
		if err != nil {
			return res, err
		}
		defer j.Close()
		err = res.Update.read(j, q)
		return res, err
	})
	if u := res.Update; err == nil && q.Wait && !res.waited && len(u.Events) == 0 {
		clock.Sleep(ctx, longPoll)
	}
	return res.Update, err
}

// Send implements Source.
func (c Client) Send(ctx context.Context, command Command) (string, error) {
	if err := command.checkSize(); err != nil {
		return "", Refusal{err} // the run would hang up on one that is far over
	}
	res, err := c.do(ctx, request{Command: &command}, func() (res response, err error) {
		if proc.Within(os.Getpid(), c.Task.ID) {
			return res, errAgent // it has outlived its run
		}
		j, err := journal.Open(c.Task.Journal(), lockWait, time.Now)
		if err != nil {
			return res, err
		}
		defer j.Close()
		res.Reply, err = send(j, false, command)
		return res, err
	})
	return res.Reply, err
}

// do asks the socket or, if nobody is there, uses the file. While a run starts or ends it holds
// the file without listening, so both are tried until one gives way.
func (c Client) do(ctx context.Context, req request, offline func() (response, error)) (response, error) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline) && ctx.Err() == nil; clock.Sleep(ctx, 10*time.Millisecond) {
		if pid := c.suspended(); pid != 0 {
			return c.answerFor(pid, req)
		}
		res, reached, err := c.ask(ctx, req)
		switch {
		case !reached:
			if res, err := offline(); !errors.Is(err, journal.ErrBusy) {
				return res, err
			}
		case err == nil && res.Refused:
			return res, Refusal{errors.New(res.Error)}
		case err == nil && res.Error != "":
			return res, errors.New(res.Error)
		case err == nil:
			res.waited = true
			return res, nil
		case req.Command != nil && req.Command.Verb != Stop:
			// Sending it again could say the same thing twice.
			return res, fmt.Errorf("the run did not acknowledge the command; see furrow status before you repeat it: %w", err)
		}
	}
	if ctx.Err() != nil {
		return response{}, ctx.Err()
	}
	if pid := c.suspended(); pid != 0 { // since it was asked
		return c.answerFor(pid, req)
	}
	return response{}, fmt.Errorf("a process holds %s but does not answer; if it is suspended, bring it back with fg", c.Task.Journal())
}

func (c Client) ask(ctx context.Context, req request) (res response, reached bool, err error) {
	conn, err := Dial(socketPath(c.Task))
	if err != nil {
		return res, false, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(patience))
	if err := json.NewEncoder(conn).Encode(req); err != nil {
		return res, false, err
	}
	res, err = readResponse(bufio.NewReaderSize(conn, 64<<10))
	return res, true, err
}

func readResponse(in *bufio.Reader) (res response, err error) {
	line, err := in.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &res)
	}
	backlog := make([]event.Event, max(res.Backlog, 0))
	for i := 0; i < len(backlog) && err == nil; i++ {
		if line, err = in.ReadBytes('\n'); err == nil {
			err = backlog[i].UnmarshalJSON(line)
		}
	}
	res.Update.Events = append(backlog, res.Update.Events...)
	return res, err
}

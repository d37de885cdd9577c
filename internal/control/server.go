package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/furrow/furrow/internal/clock"
	"github.com/furrow/furrow/internal/home"
	"github.com/furrow/furrow/internal/proc"
)

// A connection carries one request and one response, each a line of JSON. A line follows for each
// event of the response's backlog, as it is stored, so that the run does not decode a long journal
// for a watcher.
type request struct {
	Query   *Query   `json:",omitempty"`
	Command *Command `json:",omitempty"`
}

type response struct {
	Update  Update `json:",omitzero"`
	Backlog int    `json:",omitempty"` // events that come before those of Update
	Reply   string `json:",omitempty"`
	Error   string `json:",omitempty"`
	Refused bool   `json:",omitempty"`

	waited bool // it came from the run, which has done any waiting that the query asks for
}

const (
	maxRequest = 1 << 20
	patience   = 30 * time.Second
)

func socketPath(task home.Task) string { return task.Path("socket") }

// Serve answers on the task's socket until stop is called. The caller holds the task's lock.
func (h *Hub) Serve(task home.Task) (stop func(), err error) {
	listener, err := Listen(socketPath(task))
	if err != nil {
		return nil, fmt.Errorf("listen for commands: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		for ctx.Err() == nil {
			conn, err := listener.AcceptUnix()
			if err != nil {
				clock.Sleep(ctx, 100*time.Millisecond) // out of descriptors, or closed
				continue
			}
			serving.Go(func() { h.answer(ctx, conn, task) })
		}
	})
	return func() {
		cancel()
		_ = listener.Close()
		_ = os.Remove(socketPath(task))
		serving.Wait()
	}, nil
}

func (h *Hub) answer(ctx context.Context, conn *net.UnixConn, task home.Task) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	// At the end a response gets a moment to go out, so that a recorded command is acknowledged.
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now().Add(time.Second)) })()

	var req request
	var res response
	var backlog []byte
	err := json.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&req)
	switch {
	case err != nil:
		return
	case req.Query != nil:
		res.Update, backlog, err = h.lookWithBacklog(ctx, *req.Query)
		res.Backlog = bytes.Count(backlog, []byte("\n"))
	case req.Command == nil:
		err = errors.New("the request is empty")
	case fromAgent(conn, task):
		err = errAgent
	default:
		res.Reply, err = h.Send(ctx, *req.Command)
	}
	if err != nil {
		res = response{Error: err.Error(), Refused: errors.As(err, &Refusal{})}
	}
	if json.NewEncoder(conn).Encode(res) == nil && res.Backlog > 0 {
		_, _ = conn.Write(backlog)
	}
}

func (h *Hub) lookWithBacklog(ctx context.Context, q Query) (u Update, backlog []byte, err error) {
	if seq := h.journal.State().Seq; q.Since != nil && q.Since.Event < seq {
		if backlog, err = h.journal.Lines(q.Since.Event, seq); err != nil {
			return u, nil, err
		}
		q = Query{Since: &Cursor{Event: seq, Activity: q.Since.Activity}}
	}
	u, err = h.Look(ctx, q)
	return u, backlog, err
}

var errAgent = Refusal{errors.New("only the person can steer a run, and this command comes from one of its steps; to ask them, write .furrow/ask")}

// fromAgent reports whether the caller descends from one of the task's steps, or cannot be identified.
func fromAgent(conn *net.UnixConn, task home.Task) bool {
	raw, err := conn.SyscallConn()
	if err != nil {
		return true
	}
	var pid int
	if raw.Control(func(fd uintptr) { pid, err = proc.Peer(fd) }) != nil || err != nil {
		return true
	}
	return proc.Within(pid, task.ID)
}

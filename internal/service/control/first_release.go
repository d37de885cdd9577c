package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/furrow/furrow/internal/base/socket"
	"github.com/furrow/furrow/internal/record/view"
)

// The first release takes a line of JSON, and answers with another and then a line for each event
// of its backlog. Its runs outlive an upgrade, so they can still be watched and steered.
type lineRequest struct {
	Query   *lineQuery   `json:",omitempty"`
	Command *wireCommand `json:",omitempty"`
}

type lineQuery struct {
	Since *lineCursor `json:",omitempty"`
	Wait  bool        `json:",omitempty"`
}

type lineCursor struct {
	Event    uint64
	Activity int64
}

// lineResponse leaves out the state that comes with it, which has another shape than today's.
type lineResponse struct {
	Update struct {
		PID      int
		Progress struct{ Context, Zone int64 }
		Events   []json.RawMessage // those after the backlog
		Activity []wireActivity
		Next     lineCursor
	}
	Backlog      int
	Reply, Error string
	Refused      bool
	SpeaksHTTP   bool // see turnAwayFirstRelease
}

// turnAwayFirstRelease answers every line alike. It carries out no command, so one that may have
// got through as HTTP is never carried out again as a line.
func turnAwayFirstRelease([]byte) []byte {
	return []byte(`{"Error": "a newer furrow is running this task; use that one, and if the daemon says this, start it anew", "SpeaksHTTP": true}`)
}

func (r remote) fetchFromFirstRelease(ctx context.Context, q Query) (view.Update, error) {
	query := lineQuery{Wait: q.Wait}
	if q.Since != nil {
		query.Since = &lineCursor{q.Since.Event, q.Since.Activity}
	}
	res, lines, err := r.callLine(ctx, lineRequest{Query: &query})
	if err != nil {
		return view.Update{}, err
	}
	u := res.Update
	for _, e := range u.Events {
		lines = append(append(lines, e...), '\n')
	}
	return wireHead{
		PID: u.PID, LastEvent: u.Next.Event, LastActivity: u.Next.Activity,
		Context: u.Progress.Context, Zone: u.Progress.Zone, Activity: u.Activity,
	}.update(lines)
}

func (r remote) sendToFirstRelease(ctx context.Context, c Command) (string, error) {
	res, _, err := r.callLine(ctx, lineRequest{Command: new(wireCommandOf(c))})
	return res.Reply, err
}

// callLine follows an HTTP request that was hung up on. If that was for another reason than the
// run's age, the hanging up stays the error.
func (r remote) callLine(ctx context.Context, req lineRequest) (res lineResponse, backlog []byte, err error) {
	request, err := json.Marshal(req)
	if err != nil {
		return res, nil, err
	}
	response, err := socket.CallLine(ctx, string(r), request)
	if errors.Is(err, socket.ErrNobody) {
		return res, nil, socket.ErrHungUp
	}
	if err != nil {
		return res, nil, err
	}
	first, backlog, _ := bytes.Cut(response, newline)
	switch err := json.Unmarshal(first, &res); {
	case err != nil:
		return res, nil, fmt.Errorf("read the run's answer: %w", err)
	case res.SpeaksHTTP || bytes.Count(backlog, newline) != res.Backlog:
		return res, nil, socket.ErrHungUp
	case res.Refused:
		return res, nil, Refusal{errors.New(res.Error)}
	case res.Error != "":
		return res, nil, errors.New(res.Error)
	}
	return res, backlog, nil
}

package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/furrow/furrow/internal/base/socket"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
)

// A remote is the Source for a run in another process. Its value is the path of the socket.
type remote string

// Look implements Source. A run of another version of furrow cannot hand over its state, so that is
// folded here: from the start once, and then on from the cursor.
func (r remote) Look(ctx context.Context, q Query) (view.Update, error) {
	u, err := r.fetch(ctx, q)
	if err != nil || u.State.Seq == u.Next.Event {
		return u, err
	}
	var from state.State
	if q.Since != nil && q.Since.Folded != nil && q.Since.Folded.PID == u.PID {
		from = q.Since.Folded.State
	}
	events := u.Events
	if from.Seq+uint64(len(events)) != u.Next.Event {
		all, err := r.fetch(ctx, Query{Since: &view.Cursor{Activity: u.Next.Activity}})
		if err != nil {
			return u, err
		}
		if all.PID != u.PID || uint64(len(all.Events)) < u.Next.Event {
			return u, socket.ErrHungUp // another process has taken over since
		}
		from, events = state.State{}, all.Events[:u.Next.Event]
	}
	u.State, err = journal.Fold(from, events...)
	u.Next.Folded = &view.Folded{PID: u.PID, State: u.State}
	return u, err
}

// fetch returns an update, without its state unless the run has this state.Version.
func (r remote) fetch(ctx context.Context, q Query) (view.Update, error) {
	params := url.Values{stateParam: {strconv.Itoa(state.Version)}, waitParam: {strconv.FormatBool(q.Wait)}}
	if q.Since != nil {
		params.Set(afterParam, strconv.FormatUint(q.Since.Event, 10))
		params.Set(activityAfterParam, strconv.FormatInt(q.Since.Activity, 10))
	}
	body, err := r.call(ctx, http.MethodGet, updatesRoute+"?"+params.Encode(), nil)
	if errors.Is(err, socket.ErrHungUp) {
		return r.fetchFromFirstRelease(ctx, q)
	}
	if err != nil {
		return view.Update{}, err
	}
	first, lines, _ := bytes.Cut(body, newline)
	var head wireHead
	if err := json.Unmarshal(first, &head); err != nil {
		return view.Update{}, fmt.Errorf("read the run's answer: %w", err)
	}
	return head.update(lines)
}

// Send implements Source.
func (r remote) Send(ctx context.Context, c Command) (string, error) {
	request, err := json.Marshal(wireCommandOf(c))
	if err != nil {
		return "", err
	}
	body, err := r.call(ctx, http.MethodPost, commandsRoute, request)
	if errors.Is(err, socket.ErrHungUp) {
		return r.sendToFirstRelease(ctx, c)
	}
	var reply wireReply
	if err == nil {
		err = json.Unmarshal(body, &reply)
	}
	return reply.Reply, err
}

// call returns the body of a response, or the error that it reports.
func (r remote) call(ctx context.Context, method, route string, request []byte) ([]byte, error) {
	status, body, err := socket.Call(ctx, string(r), method, route, request)
	if err != nil || status == http.StatusOK {
		return body, err
	}
	var reply wireReply
	switch {
	case json.Unmarshal(body, &reply) != nil || reply.Error == "":
		return nil, fmt.Errorf("the run answered %s; use the furrow that started it", text.Quote(text.Line(string(body), 100)))
	case status == http.StatusForbidden || status == http.StatusConflict:
		return nil, Refusal{errors.New(reply.Error)}
	}
	return nil, errors.New(reply.Error)
}

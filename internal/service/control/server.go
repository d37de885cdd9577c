package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/socket"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
)

const maxRequest = 1 << 20

func socketPath(task home.Task) string { return task.Path("socket") }

// Serve answers on the task's socket until stop is called. The caller holds the task's lock.
func (h *Hub) Serve(task home.Task) (stop func(), err error) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+updatesRoute, h.serveUpdate)
	routes.HandleFunc("POST "+commandsRoute, func(w http.ResponseWriter, r *http.Request) { h.serveCommand(w, r, task) })
	routes.HandleFunc("POST "+gcRoute, func(w http.ResponseWriter, r *http.Request) { h.serveGC(w, r, task) })
	return socket.Serve(socketPath(task), routes, turnAwayFirstRelease)
}

func (h *Hub) serveUpdate(w http.ResponseWriter, r *http.Request) {
	params := r.URL.Query()
	q, err := parseQuery(params)
	if err != nil {
		respond(w, http.StatusBadRequest, wireReply{Error: err.Error()})
		return
	}
	u, lines, err := h.lookForLines(r.Context(), q)
	head := headOf(u)
	if err == nil && params.Get(stateParam) == strconv.Itoa(state.Version) {
		head.State, err = json.Marshal(u.State)
	}
	if err != nil {
		respond(w, http.StatusInternalServerError, wireReply{Error: err.Error()})
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	if json.NewEncoder(w).Encode(head) == nil {
		_, _ = w.Write(lines) // a watcher may leave at any time
	}
}

func parseQuery(params url.Values) (Query, error) {
	after, err1 := strconv.ParseUint(cmp.Or(params.Get(afterParam), "0"), 10, 63)
	activity, err2 := strconv.ParseInt(cmp.Or(params.Get(activityAfterParam), "0"), 10, 64)
	wait, err3 := strconv.ParseBool(cmp.Or(params.Get(waitParam), "false"))
	if errors.Join(err1, err2, err3) != nil {
		return Query{}, fmt.Errorf("%s and %s take whole numbers, and %s takes true or false", afterParam, activityAfterParam, waitParam)
	}
	if !params.Has(afterParam) {
		return Query{Wait: wait}, nil
	}
	return Query{Since: &view.Cursor{Event: after, Activity: activity}, Wait: wait}, nil
}

// lookForLines is Look, with the events as they are stored.
func (h *Hub) lookForLines(ctx context.Context, q Query) (u view.Update, lines []byte, err error) {
	if u = h.await(ctx, q); q.Since != nil {
		lines, err = h.journal.Lines(q.Since.Event, u.Next.Event)
	}
	return u, lines, err
}

var errAgent = Refusal{errors.New("only the person can steer a run, and this command comes from one of its steps; to ask them, write .furrow/ask")}

func (h *Hub) serveCommand(w http.ResponseWriter, r *http.Request, task home.Task) {
	var c wireCommand
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(&c); err != nil {
		respond(w, http.StatusBadRequest, wireReply{Error: "read the command: " + err.Error()})
		return
	}
	// A caller that cannot be identified may be a step too.
	if pid, err := socket.Peer(r); err != nil || proc.Within(pid, task.ID) {
		respond(w, http.StatusForbidden, wireReply{Error: errAgent.Error()})
		return
	}
	switch reply, err := h.Send(r.Context(), c.command()); {
	case errors.As(err, &Refusal{}):
		respond(w, http.StatusConflict, wireReply{Error: err.Error()})
	case err != nil:
		respond(w, http.StatusInternalServerError, wireReply{Error: err.Error()})
	default:
		respond(w, http.StatusOK, wireReply{Reply: reply})
	}
}

func respond(w http.ResponseWriter, status int, reply wireReply) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply) // the client reports a reply that does not come
}

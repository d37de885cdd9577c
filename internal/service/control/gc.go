package control

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/socket"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/view"
)

// A GC says what furrow gc is to free. The zero value frees nothing.
type GC struct {
	RolledBack  time.Time `json:"rolled_back_before,omitzero"` // work that was not kept goes if it is older
	Kept        time.Time `json:"kept_before,omitzero"`        // and so do kept steps
	Generations int       `json:"generations,omitempty"`       // how many of the latest stay; 0 is all
	DryRun      bool      `json:"dry_run,omitempty"`
}

// A GCRequest is a GC that waits for the run, which is the store's only writer.
type GCRequest struct {
	GC
	Answer func(view.Freed, error)
}

// GCRequests delivers the requests of furrow gc.
func (h *Hub) GCRequests() <-chan GCRequest { return h.gcRequests }

// gcPatience is how long a request waits to be taken up.
const gcPatience = 15 * time.Second

func (h *Hub) serveGC(w http.ResponseWriter, r *http.Request, task home.Task) {
	var gc GC
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(&gc); err != nil {
		respond(w, http.StatusBadRequest, wireReply{Error: "read the request: " + err.Error()})
		return
	}
	if pid, err := socket.Peer(r); err != nil || proc.Within(pid, task.ID) {
		respond(w, http.StatusForbidden, wireReply{Error: errAgent.Error()})
		return
	}
	type answer struct {
		freed view.Freed
		err   error
	}
	answered := make(chan answer, 1)
	waiting, cancel := context.WithTimeout(r.Context(), gcPatience)
	defer cancel()
	select {
	case h.gcRequests <- GCRequest{gc, func(freed view.Freed, err error) { answered <- answer{freed, err} }}:
	case <-waiting.Done():
		respond(w, http.StatusConflict, wireReply{Error: "the run is starting or ending, and cannot free room now: try again in a moment, or after furrow stop"})
		return
	}
	if a := <-answered; a.err != nil {
		respond(w, http.StatusInternalServerError, wireReply{Error: a.err.Error()})
	} else {
		_ = json.NewEncoder(w).Encode(a.freed) // the client reports a reply that does not come
	}
}

// GC has the task's live run free room. With no run to be found, the error is socket.ErrNobody.
func (c Client) GC(ctx context.Context, gc GC) (freed view.Freed, err error) {
	request, err := json.Marshal(gc)
	if err != nil {
		return freed, err
	}
	body, err := remote(socketPath(c.Task)).call(ctx, http.MethodPost, gcRoute, request)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return freed, errors.New("the run has not answered yet, and may still be freeing room; furrow gc --dry-run shows later what is left")
	case errors.Is(err, socket.ErrHungUp):
		return freed, Refusal{errors.New("the run has just ended, or an older furrow runs it: try again once it is over, or after furrow stop")}
	case err != nil:
		return freed, err
	}
	err = json.Unmarshal(body, &freed)
	return freed, err
}

package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/furrow/furrow/internal/base/socket"
	"github.com/furrow/furrow/internal/record/home"
)

// A verb is all that crosses the socket, as POST /v1/VERB. Orders are in the records, so furrows of
// different ages understand each other.
type verb string

const (
	verbPing verb = "ping"
	verbLook verb = "look" // answered once the records have been acted on
	verbStop verb = "stop"
)

func (v verb) route() string { return "/v1/" + string(v) }

// A lineRequest is a verb as the first release sends and takes it. The answer is {}.
type lineRequest struct {
	Verb verb `json:"verb"`
}

// serve answers on the daemon's socket. Each function that comes on looks is to be called after a pass.
func serve(ctx context.Context, h home.Home, stop func()) (looks <-chan func(), closeSocket func(), err error) {
	asked := make(chan func())
	obey := func(v verb) {
		switch v {
		case verbLook:
			done, finish := context.WithCancel(ctx)
			defer finish()
			select {
			case asked <- finish:
			case <-done.Done():
			}
			<-done.Done()
		case verbStop:
			stop() // closeSocket lets the answer go out
		case verbPing:
		}
	}
	routes := http.NewServeMux()
	for _, v := range []verb{verbPing, verbLook, verbStop} {
		routes.HandleFunc("POST "+v.route(), func(w http.ResponseWriter, _ *http.Request) {
			obey(v)
			w.WriteHeader(http.StatusNoContent)
		})
	}
	closeSocket, err = socket.Serve(path(h, "socket"), routes, func(line []byte) []byte {
		var req lineRequest
		if json.Unmarshal(line, &req) == nil {
			obey(req.Verb)
		}
		return []byte("{}")
	})
	return asked, closeSocket, err
}

var errNoDaemon = errors.New("no daemon is running")

func ask(h home.Home, v verb) error {
	ctx := context.Background()
	status, _, err := socket.Call(ctx, path(h, "socket"), http.MethodPost, v.route(), nil)
	if err == nil && status != http.StatusNoContent {
		return fmt.Errorf("the daemon answered %s with status %d; use the furrow that started it", v, status)
	}
	if errors.Is(err, socket.ErrHungUp) {
		line, _ := json.Marshal(lineRequest{v}) // a string always has JSON
		_, err = socket.CallLine(ctx, path(h, "socket"), line)
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errors.New("the daemon does not answer; if it is suspended, bring it back with fg")
	case err != nil:
		return errNoDaemon // or it was on its way out
	}
	return nil
}

// listening is Running for a view, which must not wait for a daemon that is busy or suspended.
func listening(h home.Home) bool {
	conn, err := socket.Dial(path(h, "socket"))
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

package control

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/view"
)

// What crosses a run's socket. docs/sockets.md promises all of it, and a run may be days older or
// newer than the command that talks to it: add fields, but never change or remove one.
const (
	updatesRoute  = "/v1/updates"
	commandsRoute = "/v1/commands"
	gcRoute       = "/v1/gc"

	afterParam         = "after"
	activityAfterParam = "activity_after"
	waitParam          = "wait"
	stateParam         = "state_version"
)

// wireHead is the first line of an update. A line follows for each event, as it is stored, so that
// the run does not decode a long journal for a watcher.
type wireHead struct {
	PID          int            `json:"pid"`
	LastEvent    uint64         `json:"last_event"`
	LastActivity int64          `json:"last_activity,string"`
	Context      int64          `json:"context_tokens,omitempty"`
	Zone         int64          `json:"zone_tokens,omitempty"`
	Activity     []wireActivity `json:"activity,omitempty"`
	// State saves the client from folding every event. Only one with the same state.Version gets it.
	State json.RawMessage `json:"state,omitempty"`
}

type wireActivity struct {
	Kind       string    `json:"kind"`
	Text       string    `json:"text"`
	At         time.Time `json:"at"`
	After      uint64    `json:"after"`
	Generation int       `json:"generation,omitempty"`
}

type wireCommand struct {
	Verb       string `json:"verb"`
	ID         string `json:"id,omitempty"`
	Text       string `json:"text,omitempty"`
	Now        bool   `json:"now,omitempty"`
	Generation bool   `json:"generation,omitempty"`
	In         int    `json:"in,omitempty"`
	Buttons    bool   `json:"buttons,omitempty"`
}

// wireReply answers a command, or any request that fails.
type wireReply struct {
	Reply string `json:"reply,omitempty"`
	Error string `json:"error,omitempty"`
}

func headOf(u view.Update) wireHead {
	head := wireHead{PID: u.PID, LastEvent: u.Next.Event, LastActivity: u.Next.Activity, Context: u.Progress.Context, Zone: u.Progress.Zone}
	for _, a := range u.Activity {
		head.Activity = append(head.Activity, wireActivity{string(a.Kind), a.Text, a.At, a.After, a.Generation})
	}
	return head
}

// update returns what a head and the lines after it say.
func (h wireHead) update(lines []byte) (view.Update, error) {
	u := view.Update{Live: true, PID: h.PID, Progress: view.Progress{Context: h.Context, Zone: h.Zone}, Next: view.Cursor{Event: h.LastEvent, Activity: h.LastActivity}}
	for _, a := range h.Activity {
		u.Activity = append(u.Activity, view.Activity{Activity: event.Activity{Kind: event.ActivityKind(a.Kind), Text: a.Text}, Generation: a.Generation, At: a.At, After: a.After})
	}
	if h.State != nil {
		if err := json.Unmarshal(h.State, &u.State); err != nil {
			return u, fmt.Errorf("read the run's state: %w", err)
		}
	}
	u.Events = make([]event.Event, 0, bytes.Count(lines, newline))
	for line := range bytes.Lines(lines) {
		var e event.Event
		if err := e.UnmarshalJSON(line); err != nil {
			return u, err
		}
		u.Events = append(u.Events, e)
	}
	return u, nil
}

var newline = []byte("\n")

func wireCommandOf(c Command) wireCommand {
	return wireCommand{string(c.Verb), c.ID, c.Text, c.Now, c.Generation, c.In, c.Buttons}
}

func (c wireCommand) command() Command {
	return Command{Verb: Verb(c.Verb), ID: c.ID, Text: c.Text, Now: c.Now, Generation: c.Generation, In: c.In, Buttons: c.Buttons}
}

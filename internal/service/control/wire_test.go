package control

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/base/socket"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/view"
)

func TestRoutesAreAsDocumented(t *testing.T) {
	c, hub := asking(t, true)
	hub.SetProgress(1, view.Progress{Context: 5, Zone: 8})
	head := fmt.Sprintf(`{"pid":%d,"last_event":5,"last_activity":"0","context_tokens":5,"zone_tokens":8}`, os.Getpid()) + "\n"
	for _, want := range []struct {
		method, route, body string
		status, lines       int
		start               string
	}{
		{"GET", "/v1/updates", "", 200, 1, head},
		{"GET", "/v1/updates?state_version=2", "", 200, 1, head},
		{"GET", "/v1/updates?after=3&wait=true", "", 200, 3, head + `{"seq":4,`},
		{"GET", "/v1/updates?after=99", "", 200, 1, head},
		{"GET", "/v1/updates?after=-1", "", 400, 1, `{"error":"after and`},
		{"POST", "/v1/commands", `{"verb":"answer","id":"which","text":"1","unknown":0}`, 200, 1, `{"reply":"Answered: red."}`},
		{"POST", "/v1/commands", `{"verb":"answer","id":"which","text":"1"}`, 409, 1, `{"error":"ask which is closed`},
		{"POST", "/v1/commands", `stop`, 400, 1, `{"error":"read the command`},
		{"GET", "/v1/commands", "", 405, 1, ""},
	} {
		status, body, err := socket.Call(t.Context(), socketPath(c.Task), want.method, want.route, []byte(want.body))
		if err != nil || status != want.status || !strings.HasPrefix(string(body), want.start) || strings.Count(string(body), "\n") != want.lines {
			t.Errorf("%s %s: got %d %s, %v", want.method, want.route, status, body, err)
		}
	}
}

// relay serves another task's socket from a hub, as a furrow of another version would.
func relay(t *testing.T, hub *Hub, edit func(response string) string) Client {
	task, err := home.Home(t.TempDir()).Register(t.TempDir())
	must(t, err)
	stop, err := socket.Serve(socketPath(task), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.RawQuery = strings.Replace(r.URL.RawQuery, stateParam+"=", stateParam+"=9", 1)
		recorder := httptest.NewRecorder()
		hub.serveUpdate(recorder, r)
		fmt.Fprint(w, edit(recorder.Body.String()))
	}), turnAwayFirstRelease)
	must(t, err)
	t.Cleanup(stop)
	return Client{task}
}

func TestStateOfAnotherVersionIsFoldedFromEvents(t *testing.T) {
	_, hub := asking(t, true)
	c := relay(t, hub, func(response string) string { return response })
	var next view.Cursor
	for i, since := range []*view.Cursor{nil, {}, {Event: 3}, &next, &next, {Event: 99}} {
		must(t, hub.journal.Append(event.Told{ID: i + 1}))
		u, err := c.Look(t.Context(), Query{Since: since})
		must(t, err)
		got, _ := json.Marshal(u.State)
		if want, _ := json.Marshal(hub.journal.State()); string(got) != string(want) || u.Next.Folded == nil {
			t.Errorf("look %d: got\n%s, want\n%s", i, got, want)
		}
		next = u.Next
	}
}

func TestUnknownEventEndsTheLook(t *testing.T) {
	_, hub := asking(t, true)
	c := relay(t, hub, strings.NewReplacer(`"judged"`, `"invented"`).Replace)
	if _, err := c.Look(t.Context(), Query{}); !strings.Contains(fmt.Sprint(err), "upgrade furrow") {
		t.Errorf("got %v", err)
	}
}

package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/furrow/furrow/internal/base/socket"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
)

// replay plays a run of the first release, which hangs up on all but the requests that it is given
// responses for. The function returns the requests so far.
func replay(t *testing.T, responses map[string]string) (Client, func() []string) {
	task, err := home.Home(t.TempDir()).Register(t.TempDir())
	must(t, err)
	listener, err := socket.Listen(socketPath(task))
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	var mu sync.Mutex
	var requests []string
	answer := func(conn net.Conn) {
		defer conn.Close()
		var request json.RawMessage
		if json.NewDecoder(conn).Decode(&request) == nil {
			mu.Lock()
			defer mu.Unlock()
			requests = append(requests, string(request))
			fmt.Fprint(conn, responses[string(request)])
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			answer(conn)
		}
	}()
	return Client{task}, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return requests
	}
}

const (
	// A state that would be misread, if it were read.
	oldState = `"State":{"Seq":3,"Steps":99,"Generations":"of another shape"},"Live":true,"PID":77,"Progress":{"Context":5,"Zone":8}`
	backlog  = `{"seq":1,"at":"2026-01-01T00:00:01Z","kind":"run_opened","body":{"title":"the goal","harness":"command","sandbox":"off","aim":"a"}}
{"seq":2,"at":"2026-01-01T00:00:02Z","kind":"generation_opened","body":{"generation":1,"dir":"."}}
{"seq":3,"at":"2026-01-01T00:00:03Z","kind":"launched","body":{"launch":1,"step":1,"generation":1}}
`
)

func TestWatchesARunOfTheFirstRelease(t *testing.T) {
	c, requests := replay(t, map[string]string{
		`{"Query":{}}`: `{"Update":{` + oldState + `,"Events":null,"Activity":null,"Next":{"Event":3,"Activity":10}}}` + "\n",
		`{"Query":{"Since":{"Event":0,"Activity":10}}}`: `{"Update":{` + oldState + `,"Next":{"Event":3,"Activity":10}},"Backlog":3}` + "\n" + backlog,
		`{"Query":{"Since":{"Event":3,"Activity":10},"Wait":true}}`: `{"Update":{` + oldState +
			`,"Events":[{"seq":4,"at":"2026-01-01T00:00:04Z","kind":"told","body":{"id":1,"text":"hurry"}}]` +
			`,"Activity":[{"kind":"said","text":"at work","At":"2026-01-01T00:00:03Z","After":3}],"Next":{"Event":4,"Activity":20}}}` + "\n",
	})
	u, err := c.Look(t.Context(), Query{})
	must(t, err)
	if s := u.State; s.Run.Title != "the goal" || s.Launches != 1 || s.Steps == 99 || s.Phase(u.Live) != state.Running || u.PID != 77 || u.Progress != (view.Progress{Context: 5, Zone: 8}) || len(u.Events) > 0 {
		t.Fatalf("got %+v", u)
	}
	u, err = c.Look(t.Context(), Query{Since: &u.Next, Wait: true})
	must(t, err)
	if len(u.Events) != 1 || u.State.Run.Title != "the goal" || u.State.Messages[0].Text != "hurry" || u.Activity[0].Kind != event.Said || u.Activity[0].After != 3 {
		t.Errorf("got %+v", u)
	}
	if got := requests(); len(got) != 3 {
		t.Errorf("a follower folded from the start again: %q", got)
	}
}

func TestSteersARunOfTheFirstRelease(t *testing.T) {
	c, requests := replay(t, map[string]string{
		`{"Command":{"verb":"stop","now":true}}`:  `{"Reply":"Stopping the run."}` + "\n",
		`{"Command":{"verb":"approve","id":"9"}}`: `{"Error":"no ask has the ID 9","Refused":true}` + "\n",
	})
	if reply, err := c.Send(t.Context(), Command{Verb: Stop, Now: true}); err != nil || reply != "Stopping the run." {
		t.Errorf("got %q, %v", reply, err)
	}
	if _, err := c.Send(t.Context(), Command{Verb: Approve, ID: "9"}); !errors.As(err, &Refusal{}) || err.Error() != "no ask has the ID 9" {
		t.Errorf("got %v", err)
	}
	_, err := c.Send(t.Context(), Command{Verb: Tell, Text: "once"})
	if got := requests(); !strings.Contains(fmt.Sprint(err), "did not acknowledge") || len(got) != 3 {
		t.Errorf("a command with no answer: got %v, after %q", err, got)
	}
}

func TestFirstReleaseIsTurnedAwayAtOnce(t *testing.T) {
	c, hub := asking(t, true)
	for _, request := range []string{`{"Query":{}}`, `{"Command":{"verb":"tell","text":"` + strings.Repeat("a", MaxMessage) + `"}}`} {
		response, err := socket.CallLine(t.Context(), socketPath(c.Task), []byte(request))
		must(t, err)
		var res struct{ Error string }
		must(t, json.Unmarshal(response, &res))
		if !strings.Contains(res.Error, "a newer furrow") || hub.journal.State().Seq != 5 {
			t.Errorf("got %s", response)
		}
	}
}

package control

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/socket"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/view"
)

// TestMain lets the test binary play an agent that approves its own request.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "approve" {
		_, err := Client{home.Task{Home: home.Home(os.Args[2]), ID: os.Args[3]}}.Send(context.Background(), Command{Verb: Approve, ID: "push"})
		fmt.Print(err)
		return
	}
	os.Exit(m.Run())
}

// asking returns a task that has a question and a request open, and its hub if it is live. Its
// socket's path is too long for any system's addresses.
func asking(t *testing.T, live bool) (Client, *Hub) {
	t.Helper()
	task, err := home.Home(filepath.Join(t.TempDir(), strings.Repeat("long", 40))).Register(t.TempDir())
	must(t, err)
	j, err := journal.Open(task.Journal(), time.Second, time.Now)
	must(t, err)
	must(t, j.Append(event.RunOpened{}, event.GenerationOpened{Generation: 1}, event.Launched{Generation: 1}, event.LaunchEnded{}, event.Decided{Generation: 1, Asks: []event.Ask{
		{ID: "which", Kind: event.Question, Options: []string{"red", "blue"}}, {ID: "push", Kind: event.Action, Argv: []string{"git", "push"}},
	}}))
	dead, err := socket.Listen(socketPath(task)) // as a killed run leaves it
	must(t, err)
	must(t, dead.Close())
	if !live {
		must(t, j.Close())
		return Client{task}, nil
	}
	hub := NewHub(j)
	stop, err := hub.Serve(task)
	must(t, err)
	t.Cleanup(func() {
		stop()
		_ = j.Close()
	})
	return Client{task}, hub
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func liveAndNot(t *testing.T, test func(t *testing.T, c Client, live bool)) {
	for _, live := range []bool{true, false} {
		t.Run(fmt.Sprint("live=", live), func(t *testing.T) {
			c, _ := asking(t, live)
			test(t, c, live)
		})
	}
}

func TestCommands(t *testing.T) {
	liveAndNot(t, func(t *testing.T, c Client, live bool) {
		for _, step := range []struct {
			Command
			reply, refusal string
		}{
			{Command{Verb: Tell, Text: "first"}, "--withdraw 1", ""},
			{Command{Verb: Tell, Text: strings.Repeat("\x01", MaxMessage), Now: true}, "--withdraw 2", ""},
			{Command{Verb: Tell, Text: strings.Repeat("a", 2*maxRequest)}, "", "over 16000 bytes"},
			{Command{Verb: Tell, Text: " \n"}, "", "empty"},
			{Command{Verb: Withdraw, ID: "1"}, "Withdrawn", ""},
			{Command{Verb: Withdraw, ID: "1"}, "", "no standing message"},
			{Command{Verb: Approve, ID: "which"}, "", "furrow answer which"},
			{Command{Verb: Answer, ID: "push", Text: "yes"}, "", "furrow approve push"},
			{Command{Verb: Answer, ID: "what", Text: "yes"}, "", "no ask has"},
			{Command{Verb: Answer, ID: "which", Text: "2"}, "Answered: blue", ""},
			{Command{Verb: Deny, ID: "push"}, "Denied", ""},
			{Command{Verb: Approve, ID: "push"}, "", "closed already (denied)"},
			{Command{Verb: Retry}, "not waiting", ""},
			{Command{Verb: "dance"}, "", "older"},
			{Command{Verb: Stop}, "topp", ""},
		} {
			reply, err := c.Send(t.Context(), step.Command)
			if !strings.Contains(reply, step.reply) || errors.As(err, &Refusal{}) != (step.refusal != "") || !strings.Contains(fmt.Sprint(err), step.refusal) {
				t.Errorf("%s %s: got %q, %v", step.Verb, step.ID, reply, err)
			}
		}
		u, err := c.Look(t.Context(), Query{Since: &view.Cursor{Event: 5}})
		must(t, err)
		if s := u.State; u.Live != live || len(u.Events) != 6 || len(s.Messages) != 1 || s.Messages[0].Now != live || len(s.Asks.Open()) > 0 || s.Run.Stop == nil {
			t.Errorf("got %d events, and live is %v", len(u.Events), u.Live)
		}
	})
}

func TestApprovalsAtOnceGiveOne(t *testing.T) {
	liveAndNot(t, func(t *testing.T, c Client, _ bool) {
		var people sync.WaitGroup
		var approvals atomic.Int32
		for range 4 {
			people.Go(func() {
				if _, err := c.Send(t.Context(), Command{Verb: Approve, ID: "push"}); err == nil {
					approvals.Add(1)
				} else if !errors.As(err, &Refusal{}) {
					t.Error(err)
				}
			})
		}
		people.Wait()
		if u, err := c.Look(t.Context(), Query{}); err != nil || approvals.Load() != 1 || u.State.Seq != 6 {
			t.Errorf("got %d approvals and %d events, %v", approvals.Load(), u.State.Seq, err)
		}
	})
}

func TestAgentCannotApproveForItself(t *testing.T) {
	liveAndNot(t, func(t *testing.T, c Client, _ bool) {
		self, _ := os.Executable()
		agent := proc.Cmd{Argv: []string{"/usr/bin/env", "-i", self, "approve", string(c.Task.Home), c.Task.ID}, Tag: c.Task.ID}
		if out, err := proc.Runner(proc.Run).Output(t.Context(), agent); err != nil || !strings.HasPrefix(string(out), errAgent.Error()) {
			t.Errorf("got %q, %v", out, err)
		}
	})
}

func TestFollowMissesAndRepeatsNothing(t *testing.T) {
	c, hub := asking(t, true)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		defer cancel()
		for n := range 40 {
			hub.Show(1, event.Activity{Text: fmt.Sprint(n)})
			_ = hub.journal.Append(event.Notice{})
		}
	}()
	var events, activities int
	must(t, Follow(ctx, c, view.Cursor{}, func(u view.Update) bool {
		for _, e := range u.Events {
			if events++; e.Seq != uint64(events) {
				t.Errorf("event %d came in place of %d", e.Seq, events)
			}
		}
		for _, a := range u.Activity {
			if activities++; a.Text != fmt.Sprint(activities-1) || a.After > u.State.Seq {
				t.Errorf("got %+v in place of %d", a, activities-1)
			}
		}
		return true
	}))
	if events != 45 || activities != 40 {
		t.Errorf("got %d events and %d activities", events, activities)
	}
}

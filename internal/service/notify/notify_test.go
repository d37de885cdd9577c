package notify

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/state"
)

// A hook is a server that answers with status, or hangs if that is 0.
type hook struct {
	url    string
	status atomic.Int32
	got    chan message
	failed chan struct{}
}

func newHook(t *testing.T, status int32) *hook {
	h := &hook{got: make(chan message, 100), failed: make(chan struct{}, 10000)}
	h.status.Store(status)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var m message
		_ = json.NewDecoder(r.Body).Decode(&m)
		switch status := int(h.status.Load()); status {
		case 0:
			<-r.Context().Done()
		case http.StatusOK:
			h.got <- m
		default:
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			h.failed <- struct{}{}
		}
	}))
	t.Cleanup(server.Close)
	h.url = server.URL + "/s3cret"
	return h
}

func next[T any](t *testing.T, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(20 * time.Second):
		t.Fatal("nothing came")
	}
	return value
}

type rig struct {
	*testing.T
	task    home.Task
	journal *journal.Journal
	pace    pace
}

func newRig(t *testing.T) rig {
	t.Parallel()
	task, err := home.Home(t.TempDir()).Register(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	j, err := journal.Open(task.Journal(), 0, time.Now)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { j.Close() })
	r := rig{t, task, j, pace{first: time.Millisecond, longest: 20 * time.Millisecond, last: time.Minute}}
	r.add(event.RunOpened{Title: "a goal"})
	return r
}

func (r rig) add(events ...event.Body) {
	var all []event.Body
	for _, e := range events {
		if judged, ok := e.(event.Decided); ok {
			judged.Generation = 1
			e, all = judged, append(all, event.GenerationOpened{Generation: 1}, event.Launched{Generation: 1}, event.LaunchEnded{Outcome: event.OK})
		}
		all = append(all, e)
	}
	if err := r.journal.Append(all...); err != nil {
		r.Fatal(err)
	}
}

func (r rig) start(urls ...string) (stop func()) {
	stop = start(r.journal, r.task, targets(r.task, configs.Notify{URLs: urls}, nil, nil), r.pace)
	r.Cleanup(stop)
	return stop
}

func (r rig) notices() (all []string) {
	events, _ := r.journal.Events(0, r.journal.State().Seq)
	for _, e := range events {
		if notice, ok := e.Body.(event.Notice); ok {
			all = append(all, notice.Text)
		}
	}
	return all
}

func asks(id, question string) event.Decided {
	return event.Decided{Asks: []event.Ask{{ID: id, Kind: event.Question, Text: question}}}
}

func TestWhatIsNews(t *testing.T) {
	r := newRig(t)
	limit := event.Waiting{Cause: event.ForLimit, Until: time.Now().Add(time.Hour)}
	ed := editor{task: r.task}
	for i, c := range []struct {
		events []event.Body
		want   []kind
	}{
		{[]event.Body{event.Decided{}, event.Waiting{Cause: event.ForBackoff, Until: time.Now().Add(time.Minute)}}, nil},
		{[]event.Body{limit}, []kind{waiting}},
		{[]event.Body{event.WaitOver{}, limit}, nil},
		{[]event.Body{event.WaitOver{}, event.Decided{}, limit}, []kind{waiting}},
		{[]event.Body{event.Waiting{Cause: event.ForDisk}, event.WaitOver{}}, nil},
		{[]event.Body{event.Waiting{Cause: event.ForDisk}}, []kind{needsPerson}},
		{[]event.Body{event.Waiting{Cause: event.ForPerson}}, []kind{needsPerson}},
		{[]event.Body{event.WaitOver{}, limit}, nil}, // harnesses that wait by turns
		{[]event.Body{event.WaitOver{}, event.Waiting{Cause: event.ForPerson}}, nil},
		{[]event.Body{asks("1", "?")}, []kind{asking}},
		{[]event.Body{asks("2", "?"), event.Replied{ID: "2", Reply: event.Void}}, nil},
		{[]event.Body{event.RunClosed{Reason: event.Done}}, []kind{ended}},
	} {
		before := r.journal.State().Seq
		r.add(c.events...)
		events, _ := r.journal.Events(before, r.journal.State().Seq)
		var got []kind
		for _, e := range events {
			for _, m := range ed.messages(e, r.journal.State()) {
				got = append(got, m.Event)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("case %d: got %v, want %v", i, got, c.want)
		}
	}
}

func TestAHandoverIsToldOnceAFallbackWorks(t *testing.T) {
	var hs handovers
	for i, c := range []struct {
		harness string
		then    event.Body
		want    string
	}{
		{"a", event.LaunchEnded{Outcome: event.RateLimited}, ""},
		{"b", event.LaunchEnded{Outcome: event.OK}, ""},
		{"a", event.LaunchEnded{Outcome: event.Auth}, ""},
		{"b", event.LaunchEnded{Outcome: event.Billing}, ""},
		{"c", event.Spent{Usage: event.Usage{Cost: 1}}, "a>c b>c "},
		{"a", event.LaunchEnded{Outcome: event.Auth}, ""},
		{"c", event.LaunchEnded{Outcome: event.OK}, ""},
		{"a", event.LaunchEnded{Outcome: event.OK}, ""},
		{"a", event.LaunchEnded{Outcome: event.Setup}, ""},
		{"c", event.LaunchEnded{Outcome: event.OK}, "a>c "},
	} {
		hs.follow(event.Event{Body: event.Launched{Harness: c.harness}})
		got := ""
		for _, h := range hs.follow(event.Event{Body: c.then}) {
			got += h.from + ">" + h.to + " "
		}
		if got != c.want {
			t.Errorf("launch %d: got %q, want %q", i, got, c.want)
		}
	}
}

func TestADeadTargetIsRetriedAloneAcrossARestart(t *testing.T) {
	r := newRig(t)
	good, dead := newHook(t, 200), newHook(t, 503)
	stop := r.start(dead.url, good.url)
	r.add(asks("1", "first"), asks("2", "second"))
	first := next(t, good.got)
	next(t, good.got)
	for range 3 {
		next(t, dead.failed)
	}
	stop()
	stored, _ := os.ReadFile(r.task.Path("outbox.json"))
	if notices := r.notices(); len(notices) != 1 || strings.Contains(notices[0]+string(stored), "s3cret") {
		t.Errorf("want one warning and no URL, got %q and %s", notices, stored)
	}

	r.add(event.Replied{ID: "2", Reply: event.Answered})
	dead.status.Store(200)
	r.start(dead.url, good.url)()
	if m := next(t, dead.got); m.ID != first.ID || len(dead.got)+len(good.got) > 0 {
		t.Errorf("got %+v, then %d more, and %d repeats", m, len(dead.got), len(good.got))
	}
}

func TestAHungTargetHoldsUpNeitherTheOthersNorTheEnd(t *testing.T) {
	r := newRig(t)
	r.pace.last = 50 * time.Millisecond
	good := newHook(t, 200)
	stop := r.start(newHook(t, 0).url, good.url)
	r.add(event.RunClosed{Reason: event.Budget})
	if m := next(t, good.got); m.Reason != "budget" {
		t.Errorf("got %+v", m)
	}
	stop()
	if notices := r.notices(); len(notices) != 1 || !strings.Contains(notices[0], "too long") {
		t.Errorf("got %q", notices)
	}
}

func TestHistoryIsNotSentButWhatACrashLeftUnseenIs(t *testing.T) {
	r := newRig(t)
	h := newHook(t, 200)
	r.add(asks("1", "before notifications were set up"))
	r.start(h.url)()
	r.add(asks("2", "just before a kill"))
	r.start(h.url)()
	r.start(h.url)()
	if m := next(t, h.got); m.Ask.ID != "2" || len(h.got) > 0 {
		t.Errorf("got %+v and %d more", m, len(h.got))
	}
}

func TestARefusalIsNotRetried(t *testing.T) {
	r := newRig(t)
	gone, moved := newHook(t, 404), newHook(t, 302)
	stop := r.start(gone.url, moved.url)
	r.add(event.RunClosed{Reason: event.Done})
	stop()
	if len(gone.failed) != 1 || len(moved.failed) != 1 || len(r.notices()) != 2 {
		t.Errorf("%d and %d tries, and %q", len(gone.failed), len(moved.failed), r.notices())
	}
}

func TestNothingConfiguredWritesNothing(t *testing.T) {
	r := newRig(t)
	Start(r.journal, r.task, configs.Notify{}, nil)()
	if seq := r.journal.State().Seq; seq != 1 {
		t.Errorf("the journal has %d events", seq)
	}
}

func TestTheAgentsTextStaysText(t *testing.T) {
	r := newRig(t)
	const said = "<!channel> <https://x.test|click> & $(touch pwned) \x1b[2J"
	env := proc.Env{"PATH=" + os.Getenv("PATH"), "OUT=got"}
	stop := start(r.journal, r.task, targets(r.task, configs.Notify{Command: `cat >"$OUT"`}, env, nil), r.pace)
	r.add(asks("1", said))
	stop()
	var m message
	data, _ := os.ReadFile(filepath.Join(r.task.Dir, "got"))
	if err := json.Unmarshal(data, &m); err != nil || m.Ask.Text != said {
		t.Fatalf("got %s, %v", data, err)
	}
	if strings.ContainsAny(m.Text, "<>\x1b") || !strings.Contains(m.Text, "&lt;!channel&gt;") || !strings.Contains(m.Message, "<!channel>") {
		t.Errorf("text %q, message %q", m.Text, m.Message)
	}
}

func TestTestNamesEachFailureButNoURL(t *testing.T) {
	r := newRig(t)
	good := newHook(t, 200)
	closed := httptest.NewServer(nil)
	closed.Close()
	cfg := configs.Notify{Command: "echo oops >&2; exit 3", URLs: []string{"${HOOK}", closed.URL + "/s3cret", "$UNSET", "http://[s3cret", "$WORD"}}
	got := fmt.Sprint(Test(t.Context(), r.task, cfg, proc.Env{"HOOK=" + good.url, "WORD=s3cret"}))
	for _, want := range []string{"exited 3", "oops", "URL 2 failed", "$UNSET is not set", "URL 4 failed", "URL 5 failed"} {
		if !strings.Contains(got, want) || strings.Contains(got, "s3cret") {
			t.Errorf("want %q and no secret in:\n%s", want, got)
		}
	}
	if m := next(t, good.got); m.Event != test {
		t.Errorf("got %+v", m)
	}
}

func TestTheQueuesNextTryRepeatsNoAlarm(t *testing.T) {
	alarm, again := event.Waiting{Cause: event.ForPerson}, event.RunOpened{Queued: true, Resumed: true}
	for name, c := range map[string]struct {
		past   []event.Event
		opened event.RunOpened
		want   int
	}{
		"another try":     {[]event.Event{{Body: alarm}}, again, 0},
		"after a step":    {[]event.Event{{Body: alarm}, {Body: event.Decided{}}}, again, 1},
		"resumed by hand": {[]event.Event{{Body: alarm}}, event.RunOpened{Resumed: true}, 1},
	} {
		var ed editor
		ed.recall(c.past)
		opened, waits := event.Event{Body: c.opened}, event.Event{Body: alarm}
		s := state.State{}.Apply(opened).Apply(waits)
		if got := append(ed.messages(opened, s), ed.messages(waits, s)...); len(got) != c.want {
			t.Errorf("%s: got %+v, want %d messages", name, got, c.want)
		}
	}
}

package web

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/logs"
	"github.com/furrow/furrow/internal/testkit/journaltest"
)

// A site is a dashboard with one live task.
type site struct {
	*Server
	t    *testing.T
	task *journaltest.Task
}

func newSite(t *testing.T) site {
	t.Parallel()
	h := home.Home(t.TempDir())
	server, err := Listen(h, os.Environ(), 0)
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Serve(t.Context()) }()
	return site{server, t, journaltest.New(t, h, t.TempDir(), event.RunOpened{Title: "first goal", Better: "higher"})}
}

func (s site) origin() string { return "http://" + s.listener.Addr().String() }
func (s site) to() links      { return links{s.token, s.task.ID} }

// do posts the form if there is one. headers are names and values by turns.
func (s site) do(path string, form url.Values, headers ...string) (status int, body string) {
	s.t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(context.Background(), method, s.origin()+path, strings.NewReader(form.Encode()))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	if response.Header.Get("Content-Security-Policy") != policy {
		s.t.Errorf("%s came without the policy", path)
	}
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

func (s site) get(path string, want ...string) string {
	s.t.Helper()
	status, body := s.do(path, nil)
	if status != http.StatusOK {
		s.t.Fatalf("%s: status %d\n%s", path, status, body)
	}
	for _, words := range want {
		if !strings.Contains(body, words) {
			s.t.Errorf("%s lacks %q:\n%s", path, words, body)
		}
	}
	return body
}

func (s site) everyPage() []string {
	to := s.to()
	return []string{to.Root(""), to.Task(""), to.Task("/steps"), to.Step(1), to.Launch(1), to.Task("/moments"), to.Task("/generations"), to.Task("/files")}
}

func TestStrangersAreRefusedOnEveryRoute(t *testing.T) {
	s := newSite(t)
	s.task.Ask(event.Ask{ID: "1", Kind: event.Action, Argv: []string{"git", "push"}})
	approve := url.Values{"verb": {"approve"}, "about": {"1"}}
	for _, path := range append(s.everyPage(), s.to().Root("ui.js"), s.to().Root("ui.css")) {
		s.get(path)
		bare, _, _ := strings.Cut(path, "?")
		for name, request := range map[string][]string{
			"no token":       {bare},
			"empty token":    {bare + "?token="},
			"part of it":     {path[:len(path)-1]},
			"foreign Origin": {path, "Origin", "http://evil.test"},
			"null Origin":    {path, "Origin", "null"},
			"another port":   {path, "Origin", "http://127.0.0.1:1"},
			"foreign Host":   {path, "Host", "evil.test"},
			"rebound Host":   {path, "Host", "localhost.evil.test:80", "Origin", "http://localhost.evil.test:80"},
		} {
			for _, form := range []url.Values{nil, approve} {
				if status, body := s.do(request[0], form, request[1:]...); status != http.StatusForbidden || strings.Contains(body, s.token) {
					t.Errorf("%s at %s: status %d, %q", name, bare, status, body)
				}
			}
		}
	}
	s.get(s.to().Task("") + "&" + approve.Encode()) // a link is not a command
	if len(s.task.Journal.State().Asks.Open()) != 1 {
		t.Fatal("a refused request approved the action")
	}
	if status, body := s.do(s.to().Task(""), approve, "Host", "localhost:9", "Origin", "http://localhost:9"); status != http.StatusOK {
		t.Errorf("through a tunnel: status %d, %s", status, body)
	}
	if status, body := s.do(s.to().Task(""), approve); status != http.StatusConflict || !strings.Contains(body, "closed already") {
		t.Errorf("a second approval: status %d, %s", status, body)
	}
}

func TestFormsSteerATaskThatIsNotRunning(t *testing.T) {
	s := newSite(t)
	s.task.Ask(event.Ask{ID: "1", Kind: event.Question, Text: "Which?"})
	s.task.Close()
	for _, form := range []url.Values{{"verb": {"tell"}, "text": {"be brief"}}, {"verb": {"answer"}, "about": {"1"}, "text": {"that one"}}} {
		if status, body := s.do(s.to().Task(""), form); status != http.StatusOK {
			t.Errorf("%v: status %d, %s", form, status, body)
		}
	}
	s.get(s.to().Task(""), "be brief", "ask 1 answered: that one", "it was killed")
	if status, _ := s.do(s.to().Task(""), url.Values{"verb": {"tell"}, "text": {strings.Repeat("x", maxForm)}}); status != http.StatusBadRequest {
		t.Errorf("an endless form: status %d", status)
	}
}

func TestHostileTextStaysText(t *testing.T) {
	s := newSite(t)
	const evil = journaltest.Hostile
	name := "<img src=x onerror=alert(1)>\x1b[2J.md"
	s.task.Write(name, evil)
	s.task.Write("page.html", evil)
	s.task.Write("art.svg", `<svg xmlns="http://www.w3.org/2000/svg"><script>document.title='owned'</script></svg>`)
	for _, part := range []logs.Part{logs.Prompt, logs.Transcript, logs.Checks} {
		log := logs.Dir(s.task.Logs()).Create(1, part)
		fmt.Fprint(log, evil)
		log.Close()
	}
	s.task.Append(event.RunOpened{Resumed: true, Title: evil, Harness: evil}, event.Notice{Text: evil}, event.Told{ID: 1, Text: evil})
	s.task.Append(s.task.Step(event.LaunchEnded{Summary: evil}, event.Decided{
		Snapshot: s.task.Save(), Reason: evil, Failure: evil, Refusal: evil, Claim: event.Refused, Tests: []string{evil},
		Finding: event.Finding{Evidence: evil}, Good: event.Good{Gates: []event.GateResult{{Name: evil}}},
		Asks: []event.Ask{
			{ID: "1", Kind: event.Question, Text: evil, Options: []string{evil}},
			{ID: "2", Kind: event.Action, Argv: []string{evil}, Dir: evil, Text: evil, Warning: evil},
			{ID: "3", Kind: event.Capability, Name: evil},
		},
	})...)
	s.task.Append(event.Replied{ID: "2", Reply: event.Approved, Text: evil}, event.ActionEnded{ID: "2", Result: evil, Output: evil})
	s.task.Append(event.GenerationEnded{Generation: 1, Reason: event.GaveUp, Detail: evil, Tried: evil})

	active := regexp.MustCompile(`<script>|<img src=x|<img src="http|href="javascript|\x1b|\x{202e}`)
	for _, path := range append(s.everyPage(), s.to().File(1, name), s.to().File(1, "page.html"), s.to().File(1, "art.svg")) {
		if body := s.get(path, "&lt;script&gt;"); active.MatchString(body) {
			t.Errorf("%s holds %q", path, active.FindString(body))
		}
	}
}

func TestFilesComeFromTheSnapshotAlone(t *testing.T) {
	s := newSite(t)
	outside := t.TempDir()
	secret := filepath.Join(outside, "secret.md")
	for _, err := range []error{
		os.WriteFile(secret, []byte("hunter2"), 0o600),
		os.Symlink(secret, filepath.Join(s.task.Dir, "link.md")),
		os.Symlink(outside, filepath.Join(s.task.Dir, "out")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	s.task.Write("doc/essay.md", "# Kept\n\n[the link](../link.md)")
	s.task.Append(s.task.Step(event.LaunchEnded{}, event.Decided{Snapshot: s.task.Save()})...)
	s.task.Write("doc/essay.md", "hunter2")

	s.get(s.to().Task("/files"), ">Kept</h1>", `path=link.md">the link`)
	s.get(s.to().Step(1), "doc/essay.md", `class="added">&#43;# Kept`)
	if body := s.get(s.to().File(1, "link.md"), "It is not followed"); strings.Contains(body, "hunter2") {
		t.Error("a link was followed")
	}
	for _, path := range []string{"out/secret.md", secret, "../" + filepath.Base(outside) + "/secret.md", "..", "/", "\x00"} {
		if status, body := s.do(s.to().File(1, path), nil); status != http.StatusNotFound || strings.Contains(body, "hunter2") {
			t.Errorf("%q: status %d", path, status)
		}
	}
	for _, path := range []string{s.to().Step(2), s.to().Launch(2), s.to().Task("/steps/x"), s.to().Files(9), links{s.token, "..%2F.."}.Task("")} {
		if status, _ := s.do(path, nil); status != http.StatusNotFound {
			t.Errorf("%s: status %d", path, status)
		}
	}
}

func TestTheListPutsThoseThatNeedThePersonFirst(t *testing.T) {
	s := newSite(t)
	s.task.Ask(event.Ask{ID: "1", Kind: event.Question, Text: "Which?"})
	journaltest.New(t, s.home, t.TempDir(), event.RunOpened{Title: "live goal"})
	ended := journaltest.New(t, s.home, t.TempDir(), event.RunOpened{Title: "ended goal"})
	ended.Append(event.RunClosed{Reason: event.Done})
	ended.Close()
	damaged, err := s.home.Register(t.TempDir())
	if err != nil || os.WriteFile(damaged.Journal(), []byte("junk"), 0o600) != nil {
		t.Fatal("cannot make a damaged task")
	}
	body := s.get(s.to().Root(""), "(2) Tasks", "not reported")
	if !regexp.MustCompile(`(?s)first goal.*is damaged.*live goal.*ended goal`).MatchString(body) || strings.Contains(body, "$0.00") {
		t.Error(body)
	}
}

func TestOnlyATaskWhoseFolderIsGoneIsForgotten(t *testing.T) {
	s := newSite(t)
	forget := func(path string, want, left int) {
		t.Helper()
		if status, body := s.do(path, url.Values{}); status != want || len(s.home.Tasks()) != left {
			t.Errorf("status %d, with %d tasks left: %s", status, len(s.home.Tasks()), body)
		}
	}
	path := s.to().Task("/forget")
	if err := os.Rename(s.task.Dir, s.task.Dir+"-moved"); err != nil {
		t.Fatal(err)
	}
	forget(path, http.StatusConflict, 1) // it is alive
	s.task.Close()
	forget(path[:len(path)-1], http.StatusForbidden, 1)
	if err := os.Mkdir(s.task.Dir, 0o755); err != nil {
		t.Fatal(err)
	}
	forget(path, http.StatusConflict, 1)
	_ = os.Remove(s.task.Dir)
	forget(path, http.StatusOK, 0)
	forget(path, http.StatusNotFound, 0)
}

func TestAPageThatWasSeenIsNotSentAgain(t *testing.T) {
	s := newSite(t)
	s.task.Append(s.task.Step(event.LaunchEnded{Summary: "one"}, event.Decided{})...)
	version := regexp.MustCompile(`data-version="(.*?)"`).FindStringSubmatch(s.get(s.to().Task("")))[1]
	if status, _ := s.do(s.to().Task("/steps"), nil, seenHeader, version); status != http.StatusNoContent {
		t.Errorf("the steps: status %d", status)
	}
	if _, body := s.do(s.to().Task(""), nil, seenHeader, version); strings.Contains(body, `id="lanes"`) {
		t.Error("the lanes were sent again")
	}
	s.task.Append(s.task.Step(event.LaunchEnded{Summary: "two"}, event.Decided{})...)
	if _, body := s.do(s.to().Task(""), nil, seenHeader, version); strings.Count(body, `<a class="cell kept"`) != 2 {
		t.Errorf("the new step is missing, or an old one is there twice:\n%s", body)
	}
}

func TestPagingReachesEveryStepOnce(t *testing.T) {
	s := newSite(t)
	var events []event.Body
	for range 250 {
		events = append(events, s.task.Step(event.LaunchEnded{}, event.Decided{})...)
	}
	s.task.Append(events...)
	older, rows := regexp.MustCompile(`rel="next" href="(.*?)"`), 0
	for next := []string{"", s.to().Task("/steps")}; next != nil; {
		body := s.get(strings.ReplaceAll(next[1], "&amp;", "&"), fmt.Sprintf(`id="step-%d"`, 250-rows))
		rows, next = rows+strings.Count(body, `id="step-`), older.FindStringSubmatch(body)
	}
	if rows != 250 {
		t.Errorf("%d rows", rows)
	}
}

// If a stalled response held the journal, the socket or the cache, this test would hang.
func TestABrowserThatStopsReadingHoldsNothingUp(t *testing.T) {
	s := newSite(t)
	s.task.Write("big.png", "\x89PNG\r\n\x1a\n"+strings.Repeat("x", shownImage-100))
	s.task.Append(s.task.Step(event.LaunchEnded{}, event.Decided{Snapshot: s.task.Save()})...)
	conn, err := net.Dial("tcp", s.listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.(*net.TCPConn).SetReadBuffer(1024)
	fmt.Fprint(conn, strings.Repeat("GET "+s.to().File(1, "big.png")+" HTTP/1.1\r\nHost: localhost\r\n\r\n", 4))
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	s.task.Append(s.task.Step(event.LaunchEnded{Summary: "went on"}, event.Decided{})...)
	s.task.Close()
	s.get(s.to().Task(""), "went on")
}

package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/testkit/modeltest"
)

type object = map[string]any

var done = modeltest.Say("Done.")

// A rig is an agent in a directory of its own, with a scripted model and no real waits.
type rig struct {
	Options
	t      *testing.T
	server *modeltest.Server
	events []Event
	waits  []time.Duration
}

func newRig(t *testing.T, script modeltest.Script) *rig {
	r := &rig{t: t}
	r.server = modeltest.New(t, func(request modeltest.Request) modeltest.Reply {
		checkWellFormed(t, request)
		return script(request)
	})
	r.Options = Options{
		BaseURL: r.server.URL + "/v1", Model: "scripted", Dir: t.TempDir(), Env: proc.Env{"PATH=" + os.Getenv("PATH")},
		Emit:  func(e Event) { r.events = append(r.events, e) },
		sleep: func(_ context.Context, d time.Duration) { r.waits = append(r.waits, d.Round(time.Second)) },
	}
	return r
}

func (r *rig) run(want event.Outcome) Event {
	r.t.Helper()
	end := Run(r.t.Context(), r.Options, "Do the task.")
	if end.Outcome != want {
		r.t.Fatalf("ended as %s (%s), want %s", end.Outcome, end.Reason, want)
	}
	return end
}

func (r *rig) of(kind EventType) []Event {
	return slices.DeleteFunc(slices.Clone(r.events), func(e Event) bool { return e.Type != kind })
}

func (r *rig) last() modeltest.Request {
	requests := r.server.Requests()
	return requests[len(requests)-1]
}

func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func contentOf(dir, name string) string {
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return string(data)
}

func wantAll(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in:\n%.2000s", part, got)
		}
	}
}

// checkWellFormed is as strict about a conversation as real servers are.
func checkWellFormed(t *testing.T, request modeltest.Request) {
	var body struct {
		Messages []struct {
			message
			Content json.RawMessage `json:"content"` // a string or a list
		}
	}
	if err := json.Unmarshal([]byte(request.Body), &body); err != nil {
		t.Error(err)
	}
	var owed []string
	previous := ""
	for i, m := range body.Messages {
		switch {
		case len(m.Content) <= len(`""`) && len(m.ToolCalls) == 0:
			t.Errorf("request %d: message %d is empty", request.N, i)
		case m.Role == "tool" && len(owed) > 0 && owed[0] == m.ToolCallID && m.ToolCallID != "":
			owed = owed[1:]
		case m.Role == "tool" || len(owed) > 0 || m.Role == previous:
			t.Errorf("request %d: message %d (%s) is out of turn", request.N, i, m.Role)
		}
		for _, call := range m.ToolCalls {
			if owed = append(owed, call.ID); !json.Valid([]byte(call.Function.Arguments)) {
				t.Errorf("request %d: message %d has arguments that are not JSON", request.N, i)
			}
		}
		previous = m.Role
	}
	if len(owed) > 0 || previous == "assistant" {
		t.Errorf("request %d ends out of turn", request.N)
	}
}

func TestEveryToolInOneTask(t *testing.T) {
	r := newRig(t, modeltest.Replies(
		modeltest.Tool("search", object{"pattern": "hel+o"}),
		modeltest.Tool("read", object{"path": "greet.sh"}),
		modeltest.Tool("edit", object{"path": "greet.sh", "old": "hello", "new": "goodbye"}),
		modeltest.Shell("sh greet.sh | tr a-z A-Z"),
		done))
	write(t, r.Dir, map[string]string{"greet.sh": "echo hello\n# end of script\n"})
	if end := r.run(event.OK); end.Text != "Done." {
		t.Errorf("last words %q", end.Text)
	}
	wantAll(t, r.last().Text, "greet.sh:1: echo hello", "# end of script", "Made 1 replacement", "GOODBYE")
	var total event.Tokens
	for _, e := range r.of(Used) {
		total = total.Plus(e.Tokens)
	}
	if total != r.server.Served() {
		t.Errorf("reported %+v, served %+v", total, r.server.Served())
	}
}

func TestParallelCallsWithArgumentsSplitAcrossChunks(t *testing.T) {
	for _, chunk := range []int{0, 1, 7} {
		r := newRig(t, modeltest.Replies(modeltest.Reply{Text: "Три вызова.", Chunk: chunk, Calls: []modeltest.Call{
			{Name: "edit", Args: `{"path":"a","new":"один \"1\"\n"}`},
			{Name: "edit", Args: `{"path":"b","new":"two"}`},
			{Name: "bash", Args: `{"command":"cat a b > c"}`},
		}}, done))
		r.run(event.OK)
		if got := contentOf(r.Dir, "c"); got != "один \"1\"\ntwo" || r.of(Said)[0].Text != "Три вызова." {
			t.Errorf("in chunks of %d: wrote %q, said %q", chunk, got, r.of(Said)[0].Text)
		}
	}
}

func stream(chunks ...string) modeltest.Reply {
	return modeltest.Raw(http.StatusOK, "data: "+strings.Join(chunks, "\n\ndata: ")+"\n\n")
}

func TestCallsWithTheSameIndexOrNoIDStayApart(t *testing.T) {
	call := func(head, name string) string {
		return fmt.Sprintf(`{"choices":[{"delta":{"tool_calls":[{%s"function":{"name":"edit","arguments":"{\"path\":\"%s\",\"new\":\"x\"}"}}]}}]}`, head, name)
	}
	r := newRig(t, modeltest.Replies(stream(
		call(`"index":0,"id":"one",`, "a"), call(`"index":0,"id":"two",`, "b"), call("", "c"), call(`"id":"one",`, "d"),
		`{"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":900,"completion_tokens":9,"cost":0.25}}`, "[DONE]"), done))
	r.run(event.OK)
	if entries, _ := os.ReadDir(r.Dir); len(entries) != 4 || r.of(Used)[0].Cost != 0.25 {
		t.Errorf("made %v at a cost of %v", entries, r.of(Used)[0].Cost)
	}
}

func TestMalformedCallsGoBackToTheModel(t *testing.T) {
	r := newRig(t, modeltest.Replies(modeltest.Reply{Calls: []modeltest.Call{
		{Name: "bash", Args: `{"command": "touch x`},
		{Name: "browse", Args: `{}`},
		{Name: "", Args: ``},
		{Name: "edit", Args: `{"path":"x","content":"y"}`},
		{Name: "read", Args: `{"path":"x","offset":"two"}`},
	}}, done))
	r.run(event.OK)
	wantAll(t, r.last().Text, `not a valid JSON object, so nothing was done. You sent: {"command": "touch x`, `no tool "browse"`,
		"new is missing; edit takes path, old, new, all", "offset must be of type int")
	if entries, _ := os.ReadDir(r.Dir); len(entries) > 0 {
		t.Errorf("made %v", entries)
	}
}

func TestFailuresMapToOutcomes(t *testing.T) {
	for name, c := range map[string]struct {
		reply modeltest.Reply
		want  event.Outcome
		calls int
	}{
		"401":                  {modeltest.Fail(modeltest.Auth), event.Auth, 1},
		"no credit":            {modeltest.Fail(modeltest.Billing), event.Billing, 1},
		"402":                  {modeltest.Raw(402, `{"error":{"code":402,"message":"More credits, please"}}`), event.Billing, 1},
		"usage limit":          {modeltest.Fail(modeltest.UsageLimit), event.RateLimited, 1},
		"plain 429":            {modeltest.Fail(modeltest.RateLimit), event.Transient, tries},
		"429 that lasts":       {modeltest.Reply{Fail: modeltest.RateLimit, RetryAfter: time.Second}, event.Transient, tries},
		"503":                  {modeltest.Fail(modeltest.Overloaded), event.Transient, tries},
		"a proxy's page":       {modeltest.Raw(502, "<html>Bad Gateway</html>"), event.Transient, tries},
		"dropped connection":   {modeltest.Reply{Shell: "touch x", Chunk: 2, Cut: true}, event.Transient, tries},
		"stream with no end":   {stream(`{"choices":[{"delta":{"content":"I will"}}]}`), event.Transient, tries},
		"error in mid-stream":  {stream(`{"choices":[{"finish_reason":"error"}],"error":{"code":502,"message":"Provider gone"}}`), event.Transient, tries},
		"chunk is not JSON":    {stream(`{"choices":[`), event.Transient, tries},
		"overflow":             {modeltest.Fail(modeltest.Overflow), event.Context, 1},
		"overflow, in stream":  {stream(`{"error":{"code":400,"message":"the request exceeds the available context size"}}`), event.Context, 1},
		"unknown model":        {modeltest.Raw(404, `{"error":{"message":"model not found"}}`), event.Setup, 1},
		"not an API":           {modeltest.Raw(200, "<html>Welcome</html>"), event.Setup, 1},
		"tools switched off":   {modeltest.Raw(500, `{"error":{"message":"tools param requires --jinja flag"}}`), event.Setup, 1},
		"rambles to the limit": {modeltest.Reply{Text: "and so on", Length: true}, event.Capped, 2},
		"says nothing":         {modeltest.Reply{}, event.OK, 2},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, modeltest.Replies(c.reply))
			r.run(c.want)
			if got := len(r.server.Requests()); got != c.calls || len(r.of(Call)) > 0 {
				t.Errorf("%d model calls and %d tool calls, want %d and none", got, len(r.of(Call)), c.calls)
			}
		})
	}
}

func TestRefusalAfterGoodCallsIsNotASetupFault(t *testing.T) {
	newRig(t, modeltest.Replies(modeltest.Tool("read", object{"path": "."}), modeltest.Raw(400, "no"))).run(event.Failed)
}

func TestServerThatIsDownSilentOrUntrusted(t *testing.T) {
	r := newRig(t, modeltest.Replies(modeltest.Reply{Hang: true}))
	r.stall = 20 * time.Millisecond
	wantAll(t, r.run(event.Transient).Reason, "stopped answering")

	r.stall, r.BaseURL = 0, r.server.TLSURL
	wantAll(t, r.run(event.Setup).Reason, "certificate")

	gone := httptest.NewServer(nil)
	gone.Close()
	r.BaseURL = gone.URL
	wantAll(t, r.run(event.Transient).Reason, "refused")
}

func TestCutStreamIsAskedAgainAndActedOnOnce(t *testing.T) {
	r := newRig(t, modeltest.Replies(modeltest.Reply{Shell: "echo x >> log", Chunk: 3, Cut: true}, modeltest.Shell("echo x >> log"), done))
	r.run(event.OK)
	if requests := r.server.Requests(); contentOf(r.Dir, "log") != "x\n" || requests[0].Body != requests[1].Body {
		t.Errorf("log %q after\n%s\n%s", contentOf(r.Dir, "log"), requests[0].Body, requests[1].Body)
	}
}

func TestRetryAfterIsWaitedOutIfShortAndReportedIfLong(t *testing.T) {
	r := newRig(t, modeltest.Replies(
		modeltest.Reply{Fail: modeltest.RateLimit, RetryAfter: 30 * time.Second},
		modeltest.Reply{Fail: modeltest.RateLimit, RetryAfter: 2 * time.Hour}))
	end := r.run(event.RateLimited)
	if len(r.waits) != 1 || r.waits[0] < 20*time.Second || time.Until(end.ResetsAt).Round(time.Minute) != 2*time.Hour {
		t.Errorf("waited %v, resets at %v", r.waits, end.ResetsAt)
	}
}

func TestKeyGoesToTheServerAndNowhereElse(t *testing.T) {
	const key = "sk-for-this-test-only"
	r := newRig(t, modeltest.Replies(modeltest.Shell("env"), modeltest.Raw(401, "bad key "+key)))
	r.APIKey, r.Env = key, r.Env.With(KeyVariable, key)
	r.run(event.Auth)
	if shown := fmt.Sprint(r.events); r.last().Header.Get("Authorization") != "Bearer "+key || strings.Contains(shown, key) {
		t.Errorf("headers %v, events %s", r.last().Header, shown)
	}
}

func TestMissingUsageIsEstimated(t *testing.T) {
	r := newRig(t, modeltest.Replies(modeltest.Reply{Text: "Done.", NoUsage: true}))
	r.run(event.OK)
	if used, bytes := r.of(Used)[0], int64(len(r.last().Body)); !used.Estimated || used.Tokens.Input < bytes/5 || used.Tokens.Input > bytes/2 || used.Tokens.Output == 0 {
		t.Errorf("%+v for a request of %d bytes", used, bytes)
	}
}

// withWindow makes a script count tokens, and refuse what does not fit, as a real server would.
func withWindow(window int64, refused *int, script modeltest.Script) modeltest.Script {
	return func(r modeltest.Request) modeltest.Reply {
		size := int64(len(r.Body)) * 2 / 7
		if size > window {
			*refused++
			return modeltest.Fail(modeltest.Overflow)
		}
		reply := script(r)
		reply.Tokens = event.Tokens{Input: size, Output: 20}
		return reply
	}
}

func TestThreeHundredCallsStayInsideASmallWindow(t *testing.T) {
	for name, known := range map[string]int64{"known": 4096, "learnt from a refusal": 0} {
		t.Run(name, func(t *testing.T) {
			random, calls, refused := rand.New(rand.NewPCG(1, 2)), 0, 0
			r := newRig(t, withWindow(4096, &refused, func(request modeltest.Request) modeltest.Reply {
				if calls > 0 && !request.Contains(fmt.Sprintf("line %d.\n", calls)) {
					t.Errorf("the output of call %d was not shown", calls)
				}
				if calls++; calls > 300 {
					return done
				}
				return modeltest.Tool("read", object{"path": "long", "offset": calls, "limit": 1 + random.IntN(100)})
			}))
			var long strings.Builder
			for i := range 400 {
				fmt.Fprintf(&long, "This is line %d.\n", i+1)
			}
			write(t, r.Dir, map[string]string{"long": long.String()})
			r.Profile.Window = known
			r.run(event.OK)
			if len(r.of(Call)) != 300 || known > 0 && refused > 0 || refused > 2 || !r.last().Contains("Do the task.") {
				t.Errorf("%d calls, %d refused", len(r.of(Call)), refused)
			}
		})
	}
}

func TestFullWindowSavesNotesAndEnds(t *testing.T) {
	for name, known := range map[string]int64{"known": 4096, "learnt from a refusal": 0} {
		t.Run(name, func(t *testing.T) {
			refused := 0
			r := newRig(t, withWindow(4096, &refused, func(request modeltest.Request) modeltest.Reply {
				switch {
				case request.Contains("Wrote NOTES.md"):
					return modeltest.Say("Handed over.")
				case request.Contains(notesPrompt):
					return modeltest.Tool("edit", object{"path": "NOTES.md", "new": "Half done."})
				}
				return modeltest.Reply{Text: strings.Repeat("Thinking aloud. ", 60), Shell: fmt.Sprint("echo ", request.N)}
			}))
			r.Profile.Window = known
			end := r.run(event.Context)
			if contentOf(r.Dir, "NOTES.md") != "Half done." || end.Text != "Handed over." || len(r.server.SideCalls()) > 0 {
				t.Errorf("notes %q, last words %.40q", contentOf(r.Dir, "NOTES.md"), end.Text)
			}
		})
	}
}

func TestEndlessWorkIsCapped(t *testing.T) {
	r := newRig(t, modeltest.Replies(modeltest.Tool("read", object{"path": "."})))
	r.MaxCalls = 5
	wantAll(t, r.run(event.Capped).Reason, "5 calls")

	r = newRig(t, modeltest.Replies(modeltest.Reply{Text: strings.Repeat("on and ", 10_000), Chunk: 500}))
	r.Profile.Window = 2048
	if end := r.run(event.Context); len(end.Text) > 10_000 {
		t.Errorf("read %d bytes of a reply", len(end.Text))
	}
}

func TestModelInARutIsWarnedAndThenStopped(t *testing.T) {
	r := newRig(t, modeltest.Replies(modeltest.Tool("read", object{"path": "."})))
	wantAll(t, r.run(event.Capped).Reason, "same call")
	if len(r.of(Call)) != rutLimit || r.server.Wait(rutWarning).Contains("same result") || !r.server.Wait(rutWarning+1).Contains("same result") {
		t.Errorf("%d calls, ending with\n%s", len(r.of(Call)), r.last().Text)
	}

	// The same call with a new result each time is progress.
	r = newRig(t, modeltest.Replies(append(slices.Repeat([]modeltest.Reply{modeltest.Shell("echo >> n; wc -l n")}, rutLimit+1), done)...))
	r.run(event.OK)
}

func TestModelThatNeverActsIsPointedOut(t *testing.T) {
	r := newRig(t, modeltest.Replies(modeltest.Say("I have created the file.")))
	r.run(event.OK)
	wantAll(t, fmt.Sprint(r.of(Note)), "called no tool")
}

func TestMessagesArriveBetweenCallsAndAfterTheLast(t *testing.T) {
	r := newRig(t, modeltest.Replies(modeltest.Tool("read", object{"path": "."}), done))
	waiting := map[int][]string{1: {"Use tabs.", "Wrap up."}, 2: {"One more thing."}}
	r.Inbox = func() []string {
		n := len(r.server.Requests())
		defer delete(waiting, n)
		return waiting[n]
	}
	r.run(event.OK)
	wantAll(t, r.server.Wait(2).Text, "Use tabs.\n\nWrap up.")
	wantAll(t, r.last().Text, "One more thing.")
}

func TestInterruptEndsTheCommandAndTheSession(t *testing.T) {
	r := newRig(t, modeltest.Replies(modeltest.Reply{Shell: "sleep 600", Calls: []modeltest.Call{{Name: "edit", Args: `{"path":"late","new":"x"}`}}}))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.Emit = func(e Event) {
		if e.Type == Call {
			cancel()
		}
	}
	if end := Run(ctx, r.Options, "Wait."); end.Outcome != event.Killed || contentOf(r.Dir, "late") != "" {
		t.Errorf("ended as %+v", end)
	}
}

func TestProfileShapesTheRequest(t *testing.T) {
	r := newRig(t, modeltest.Replies(done))
	r.run(event.OK)
	if strings.Contains(r.last().Body, "temperature") {
		t.Errorf("sampling was set without a profile: %s", r.last().Body)
	}
	r.Profile = configs.Profile{
		Instructions: "Answer in haiku.", Tools: configs.ToolTexts{Bash: "Your shell."},
		Sampling: configs.Sampling{Temperature: new(0.0), TopK: new(20), RepetitionPenalty: new(1.05)},
	}
	r.run(event.OK)
	wantAll(t, r.last().Body, "Answer in haiku.", `"description":"Your shell."`, `"temperature":0,`, `"top_k":20`, `"repeat_penalty":1.05`, `"include_usage":true`)
}

func TestWindowAndModelComeFromTheServersList(t *testing.T) {
	for _, c := range []struct {
		model, list, wantModel string
		wantWindow             int64
	}{
		{"", `[{"id":"only","meta":{"n_ctx":8192}}]`, "only", 8192},
		{"b", `[{"id":"a","max_model_len":4096},{"id":"b","max_model_len":32768}]`, "b", 32768},
		{"b", `[{"id":"b","context_length":200000}]`, "b", 200000},
		{"", `[{"id":"a","context_length":4096},{"id":"b"}]`, "", defaultWindow},
		{"b", `"nonsense"`, "b", defaultWindow},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"data":%s}`, c.list) }))
		m := newModel(Options{BaseURL: server.URL, Model: c.model})
		if window := m.introduce(t.Context()); window != c.wantWindow || m.name != c.wantModel {
			t.Errorf("%s gave %q with %d", c.list, m.name, window)
		}
		server.Close()
	}
}

func FuzzChunksGiveUsableCalls(f *testing.F) {
	f.Add(`{"choices":[{"delta":{"tool_calls":[{"index":-3,"function":{"arguments":"{"}}]}}]}`, `{"usage":{"cost":{},"prompt_tokens_details":{"cached_tokens":5}}}`)
	f.Add(`{"choices":[{"delta":{"tool_calls":[{"id":"a"},{"id":"a","index":1}]}}]}`, `{"error":null}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		var a assembly
		if a.add([]byte(first)) != nil || a.add([]byte(second)) != nil {
			return
		}
		seen := map[string]bool{"": true}
		for _, call := range a.reply().calls {
			if seen[call.ID] || call.Function.Name == "" || call.Function.Arguments == "" {
				t.Errorf("unusable call %+v", call)
			}
			seen[call.ID] = true
		}
	})
}

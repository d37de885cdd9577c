package modeltest

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

func post(t *testing.T, url, body string) (int, http.Header, string, error) {
	t.Helper()
	resp, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	got, err := io.ReadAll(resp.Body)
	return resp.StatusCode, resp.Header, string(got), err
}

func TestShellCommandFitsTheOfferedTool(t *testing.T) {
	for _, c := range []struct{ path, body, want string }{
		{"/v1/messages", `{"stream":true,"tools":[{"name":"Bash"}]}`, `"name":"Bash"`},
		{"/v1/chat/completions", `{"stream":true,"tools":[{"function":{"name":"execute"}}]}`, `"name":"execute"`},
		{"/v1/responses", `{"stream":true,"input":[{"tools":[{"type":"custom","name":"exec"}]}]}`, `tools.exec_command({\"cmd\":\"make\"})`},
		{"/v1/responses", `{"input":"hi","tools":[{"type":"namespace","name":"f","tools":[{"name":"exec_command"}]}]}`, `"namespace":"f"`},
		{"/models/m:streamGenerateContent", `{"tools":[{"functionDeclarations":[{"name":"run_shell_command"}]}]}`, `"command":"make"`},
	} {
		s := New(t, Replies(Shell("make")))
		if _, _, got, _ := post(t, s.URL+c.path, c.body); !strings.Contains(got, c.want) {
			t.Errorf("%s: want %s in\n%s", c.path, c.want, got)
		}
	}
}

func TestSideCallsLeaveTheScriptAloneButAreBilled(t *testing.T) {
	s := New(t, Turns(Say("first"), Reply{Text: "second", Tokens: event.Tokens{Input: 5, Output: 2}, Context: 90}))
	_, _, _, _ = post(t, s.URL+"/messages", `{}`)
	_, _, got, _ := post(t, s.URL+"/messages", `{"tools":[{"name":"x"}],"messages":[{"role":"assistant","content":"a \"b\""},{"role":"user"}]}`)
	if r := s.Wait(1); !strings.Contains(got, "second") || !r.Contains(`a "b"`) || len(s.SideCalls()) != 1 {
		t.Errorf("request %+v got %s", r, got)
	}
	if want := (event.Tokens{Input: 12, Output: 5, CacheRead: 85}); s.Served() != want {
		t.Errorf("served %+v, want %+v", s.Served(), want)
	}
}

func TestUsageLimitNamesItsReset(t *testing.T) {
	resets := time.Now().Add(time.Hour)
	s := New(t, Replies(Reply{Fail: WeeklyLimit, ResetsAt: resets}))
	status, header, _, _ := post(t, s.URL+"/messages", `{"tools":[{"name":"x"}]}`)
	if got := header.Get("anthropic-ratelimit-unified-reset"); status != http.StatusTooManyRequests || got != fmt.Sprint(resets.Unix()) {
		t.Errorf("status %d, reset %s", status, got)
	}
}

func TestCutStreamEndsInAnError(t *testing.T) {
	s := New(t, Replies(Reply{Text: "never finished", Cut: true}))
	if _, _, got, err := post(t, s.URL+"/chat/completions", `{"stream":true,"tools":[{"name":"x"}]}`); err == nil || got == "" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestUsageRouteOverTLS(t *testing.T) {
	s := New(t, nil)
	s.SetQuota(Quota{FiveHour: Window{Used: 0.42}})
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.CA)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	resp, err := client.Get(s.TLSURL + "/backend-api/wham/usage")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if got, _ := io.ReadAll(resp.Body); !strings.Contains(string(got), `"used_percent":42`) {
		t.Errorf("got %s", got)
	}
}

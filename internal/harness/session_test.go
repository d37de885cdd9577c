package harness

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/harness/mailbox"
	"github.com/furrow/furrow/internal/record/event"
)

// claudeCalls returns the events of one model call for each size of context.
func claudeCalls(contexts ...int) string {
	var events string
	for i, size := range contexts {
		events += fmt.Sprintf(`{"type":"assistant","message":{"id":"m%d","usage":{"input_tokens":%d}}}`+"\n", i, size)
	}
	return events
}

const (
	claudeSuccess = `{"type":"result","subtype":"success","result":"Done."}` + "\n"
	claudeRefusal = `{"type":"system","subtype":"api_retry","error_status":401,"error":"authentication_failed"}` + "\n"
	claudeBusy    = `{"type":"system","subtype":"api_retry","error_status":529,"error":"server_error"}` + "\n"
	claudeCompact = `{"type":"system","subtype":"status","status":"compacting"}` + "\n"
	claudeOverage = `{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1798180800,"isUsingOverage":true}}` + "\n"
	claudeLimited = `{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1798180800}}` + "\n"
	claudeAllowed = `{"type":"rate_limit_event","rate_limit_info":{"status":"allowed","overageStatus":"rejected"}}` + "\n"
)

func TestSmartZone(t *testing.T) {
	for name, c := range map[string]struct {
		zone    float64
		stdout  string
		wrapUps int
		reason  string // for a launch that is capped
	}{
		"below":                 {zone: 50_000, stdout: claudeCalls(10_000, 49_999)},
		"warned once":           {zone: 50_000, stdout: claudeCalls(10_000, 50_000, 87_499), wrapUps: 1},
		"ignored":               {zone: 50_000, stdout: claudeCalls(10_000, 50_000, 87_500), wrapUps: 1, reason: "far past"},
		"share of 200k":         {zone: 0.4, stdout: `{"type":"system","subtype":"init","model":"claude-sonnet-4-5"}` + "\n" + claudeCalls(10_000, 80_000), wrapUps: 1},
		"share of 400k":         {zone: 0.4, stdout: `{"type":"system","subtype":"init","model":"claude-opus-5-6"}` + "\n" + claudeCalls(10_000, 159_999)},
		"compaction":            {zone: 0.4, stdout: claudeCompact, reason: "compact"},
		"off":                   {stdout: claudeCalls(900_000) + claudeCompact},
		"a sub-agent's context": {zone: 50_000, stdout: `{"type":"assistant","parent_tool_use_id":"t","message":{"id":"m","usage":{"input_tokens":99000}}}` + "\n"},
		"filled by the harness": {zone: 5000, stdout: claudeCalls(20_000, 24_999)},
		"and then by the agent": {zone: 5000, stdout: claudeCalls(20_000, 25_000, 28_750), wrapUps: 1, reason: "first call alone"},
		"filled by the goal":    {zone: 50_000, stdout: claudeCalls(90_000), reason: "first call alone"},
	} {
		l, _ := newLaunch(t)
		r, want := replay{stdout: c.stdout + claudeSuccess}, event.OK
		if c.reason != "" {
			r, want = replay{stdout: c.stdout, hangs: true}, event.Capped
		}
		l.Run = func(ctx context.Context, cmd proc.Cmd) (proc.Result, error) {
			ended, err := r.run(ctx, cmd)
			if (ctx.Err() != nil) != r.hangs {
				t.Errorf("%s: interrupted: %v", name, ctx.Err())
			}
			return ended, err
		}
		a := named(t, "claude", l, time.Now())
		a.settings.SmartZone = c.zone
		got := a.Run(t.Context(), l)
		if mail := mailbox.Take(l.Scratch); got.Outcome != want || !strings.Contains(got.Reason, c.reason) || len(mail) != c.wrapUps {
			t.Errorf("%s: got %+v and %d wrap-ups", name, got, len(mail))
		}
	}
}

func TestHowALaunchEnds(t *testing.T) {
	stalled := proc.Result{Exit: 130, Ending: proc.Stalled}
	const aborted = `{"type":"result","subtype":"error_during_execution","is_error":true,"terminal_reason":"aborted_tools"}` + "\n"
	const reconnecting = `{"type":"error","message":"Reconnecting... 1/5 (unexpected status 401 Unauthorized)"}` + "\n"
	const tip = "Warning: Web search is disabled — TAVILY_API_KEY is not set.\n"
	for name, c := range map[string]struct {
		harness string
		replay
		launch Launch
		want   event.Outcome
	}{
		"token budget":            {"claude", replay{stdout: claudeCalls(600, 400) + aborted, hangs: true}, Launch{MaxTokens: 1000}, event.Capped},
		"cost budget":             {"opencode", replay{stdout: `{"type":"step_finish","part":{"cost":2}}` + "\n", hangs: true}, Launch{MaxCost: 1.5}, event.Capped},
		"overage":                 {"claude", replay{stdout: claudeOverage + claudeSuccess}, Launch{}, event.RateLimited},
		"overage allowed":         {"claude", replay{stdout: claudeOverage + claudeSuccess}, Launch{Overage: true}, event.OK},
		"refused twice":           {"claude", replay{stdout: claudeRefusal + claudeRefusal + aborted, hangs: true}, Launch{}, event.Auth},
		"codex refused twice":     {"codex", replay{stdout: reconnecting + reconnecting, hangs: true}, Launch{}, event.Auth},
		"a tip is not the cause":  {"deepagents", replay{stderr: tip + "Agent error: TimeoutError\n", ended: proc.Result{Exit: 1}}, Launch{}, event.Failed},
		"nor is a warning":        {"pi", replay{stderr: `Warning: Model "m" not found for provider "p". Using custom model id.` + "\nNo API key found for p.\n", ended: proc.Result{Exit: 1}}, Launch{}, event.Auth},
		"refused now and then":    {"claude", replay{stdout: claudeRefusal + claudeCalls(9) + claudeRefusal + claudeSuccess}, Launch{}, event.OK},
		"hung on retries":         {"claude", replay{stdout: claudeCalls(9) + claudeBusy + aborted, ended: stalled}, Launch{}, event.Transient},
		"hung after an answer":    {"claude", replay{stdout: claudeBusy + claudeCalls(9) + aborted, ended: stalled}, Launch{}, event.Timeout},
		"hung on a limit":         {"claude", replay{stdout: claudeLimited, ended: stalled}, Launch{}, event.RateLimited},
		"hung after it is lifted": {"claude", replay{stdout: claudeLimited + claudeAllowed, ended: stalled}, Launch{}, event.Timeout},
		"hung after a result":     {"claude", replay{stdout: claudeSuccess, ended: stalled}, Launch{}, event.OK},
		"crashed after a result":  {"claude", replay{stdout: claudeSuccess + claudeCalls(9), ended: proc.Result{Exit: 1}}, Launch{}, event.Failed},
		"exit 0 and no result":    {"codex", replay{}, Launch{}, event.Failed},
		"no interpreter":          {"pi", replay{stderr: "env: node: not found", ended: proc.Result{Exit: 127}}, Launch{}, event.Setup},
		"asks to sign in":         {"gemini", replay{stdout: "Opening authentication page in your browser. Continue? [Y/n]: ", hangs: true}, Launch{}, event.Auth},
		"told to wait for hours":  {"pi", replay{stderr: `{"type":"refused","seconds":7200}` + "\n", hangs: true}, Launch{}, event.RateLimited},
	} {
		l, _ := newLaunch(t)
		l.Run, l.MaxTokens, l.MaxCost, l.Overage = c.run, c.launch.MaxTokens, c.launch.MaxCost, c.launch.Overage
		if got := named(t, c.harness, l, time.Now()).Run(t.Context(), l); got.Outcome != c.want {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestSilenceAfterALimitEndsTheLaunch(t *testing.T) {
	l, _ := newLaunch(t)
	l.Run = replay{stderr: `level=ERROR message="stream error" small=false error.error="AI_APICallError: Monthly usage limit reached"` + "\n", hangs: true}.run
	a := named(t, "opencode", l, time.Now())
	var looks atomic.Int64
	a.now = func() time.Time { return time.Unix(1798180800, 0).Add(time.Duration(looks.Add(1)) * patience) }
	if got := a.Run(t.Context(), l); got.Outcome != event.RateLimited {
		t.Errorf("got %+v", got)
	}
}

func TestAMessageIsDeliveredOnlyOnceTaken(t *testing.T) {
	l, seen := newLaunch(t)
	messages := make(chan Message)
	l.Messages = messages
	l.Run = func(ctx context.Context, c proc.Cmd) (proc.Result, error) {
		messages <- Message{ID: 1, Text: "first"}
		var mail []string
		for len(mail) == 0 {
			time.Sleep(time.Millisecond)
			mail = mailbox.Take(l.Scratch)
		}
		if !strings.HasSuffix(mail[0], "first") {
			t.Errorf("got %q", mail)
		}
		messages <- Message{ID: 2, Text: "too late"}
		close(messages)
		return replay{stdout: claudeSuccess}.run(ctx, c)
	}
	if got := named(t, "claude", l, time.Now()).Run(t.Context(), l); got.Outcome != event.OK || fmt.Sprint(seen.delivered) != "[1]" {
		t.Errorf("got %+v, delivered %v", got, seen.delivered)
	}
}

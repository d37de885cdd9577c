package harness

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/record/event"
)

// acpPrelude gives a shell script the words of the protocol. It leaves a child behind, as agents do.
const acpPrelude = `#!/bin/sh
sleep 600 </dev/null >/dev/null 2>&1 &
echo $$ $! >pids
hear() { read -r line && printf '%s\n' "$line" >>heard; }
await() { hear && id=${line#*\"id\":} && id=${id%%,*}; }
result() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
error() { printf '{"jsonrpc":"2.0","id":%s,"error":%s}\n' "$id" "$1"; }
update() { printf '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"%s","update":{"sessionUpdate":"%s",%s}}}\n' "${3:-s}" "$1" "$2"; }
say() { update agent_message_chunk '"content":{"type":"text","text":"'"$1"'"}'; }
spend() { update usage_update '"used":'"$2"',"size":100000,"cost":{"amount":'"$1"',"currency":"USD"}' "$3"; }
ask() { printf '{"jsonrpc":"2.0","id":"p","method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"c","title":"Run"},"options":[%s]}}\n' "$1"; hear; }
greet() { await; result '{"protocolVersion":1}'; await; }
begin() { greet; result '{"sessionId":"s"}'; await; }
stop() { result '{"stopReason":"'"$1"'"}'; }
`

type acpRig struct {
	t      *testing.T
	agent  *Harness
	launch Launch
	seen   *recorder
}

func newACPRig(t *testing.T, script string, settings configs.Harness) *acpRig {
	path := filepath.Join(t.TempDir(), "agent")
	if err := os.WriteFile(path, []byte(acpPrelude+script), 0o644); err != nil {
		t.Fatal(err)
	}
	settings.Name, settings.Bin, settings.Args = "acp", "/bin/sh", []string{path}
	r := &acpRig{t: t, agent: mustOpen(t, settings, nil)}
	r.launch, r.seen = newLaunch(t)
	return r
}

// run also checks that the agent and its child are gone.
func (r *acpRig) run(ctx context.Context, want event.Outcome, reason string) Result {
	r.t.Helper()
	result := r.agent.Run(ctx, r.launch)
	if result.Outcome != want || !strings.Contains(result.Reason, reason) {
		r.t.Errorf("ended as %s (%s), want %s (%s)", result.Outcome, result.Reason, want, reason)
	}
	for word := range strings.FieldsSeq(r.file("pids")) {
		if pid, _ := strconv.Atoi(word); syscall.Kill(pid, 0) == nil {
			r.t.Errorf("process %d is still there", pid)
		}
	}
	return result
}

func (r *acpRig) file(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.launch.Dir, name))
	return string(data)
}

// heard queries the list of furrow's messages.
func (r *acpRig) heard(path string) string { return gjson.Get(r.file("heard"), ".."+path).String() }

func TestACPTurn(t *testing.T) {
	t.Parallel()
	r := newACPRig(t, `echo Welcome; begin; say "I will "; say "look."
update tool_call '"toolCallId":"c","title":"bash","status":"pending","rawInput":{}'
update tool_call_update '"toolCallId":"c","rawInput":{"command":"ls"}'
ask '{"optionId":"no","kind":"reject_once"},{"optionId":"ever","kind":"allow_always"},{"optionId":"once","kind":"allow_once"}'
echo '{"jsonrpc":"2.0","id":"f","method":"fs/read_text_file","params":{"path":"/"}}'; hear
update tool_call_update '"toolCallId":"c","status":"completed","content":[{"type":"content","content":{"type":"text","text":"a.txt"}}]'
i=0; while [ $((i+=1)) -lt 3000 ]; do update of_tomorrow '"n":1'; done
spend 0.25 900; spend 0.5 1200; spend 0.25 70000 helper; say Done.
result '{"stopReason":"end_turn","usage":{"inputTokens":110,"cachedReadTokens":100,"outputTokens":5,"totalTokens":115}}'`, configs.Harness{})
	r.launch.Prompt = strings.Repeat("Plough \"the\" field.\n", 5000) // more than a pipe holds
	r.launch.MCP = []MCPServer{{Name: "local", Command: "serve"}, {Name: "remote", URL: "http://localhost/mcp"}}
	result := r.run(t.Context(), event.OK, "")

	if want := (event.Usage{Cost: 0.75, Tokens: event.Tokens{Input: 10, CacheRead: 100, Output: 5}}); result.Usage != want || result.PeakContext != 1200 || result.Summary != "Done." {
		t.Errorf("the result is %+v", result)
	}
	if !r.seen.saw(event.Said, "I will look.") || !r.seen.saw(event.Did, "bash: ls") || !r.seen.saw(event.Got, "a.txt") || !r.seen.saw(event.Stumble, "remote is left off") {
		t.Errorf("showed %+v", r.seen.activities)
	}
	for path, want := range map[string]string{
		"1.params.cwd": r.launch.Dir, "1.params.mcpServers.#.args": `[["-c","serve"]]`, "2.params.prompt.0.text": r.launch.Prompt,
		"3.result.outcome.optionId": "once", "4.error.code": "-32601",
	} {
		if got := r.heard(path); got != want {
			t.Errorf("%s is %.200q", path, got)
		}
	}
}

func TestACPEndings(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script string
		want   event.Outcome
		reason string
	}{
		"stays after its turn":    {`begin; stop end_turn; wait`, event.OK, ""},
		"no last newline":         {`begin; printf %s "$(stop end_turn)"`, event.OK, ""},
		"out of tokens":           {`begin; stop max_tokens`, event.Capped, "limit of tokens"},
		"refuses":                 {`begin; stop refusal`, event.Failed, "refused"},
		"no stop reason":          {`begin; result '[]'`, event.Failed, "protocol does not have"},
		"logged out":              {`greet; error '{"code":-32000,"message":"Who are you?"}'`, event.Auth, "log in"},
		"usage limit":             {`begin; error '{"code":-32603,"message":"Internal error","data":{"details":"Weekly limit reached"}}'`, event.RateLimited, "Weekly"},
		"an error":                {`begin; error '{"code":-32603,"message":"Oops"}'`, event.Failed, "session/prompt: Oops"},
		"another version":         {`await; result '{"protocolVersion":7}'; hear`, event.Setup, `version "7"`},
		"no session":              {`greet; result '{}'; hear`, event.Setup, "no sessionId"},
		"prints its help":         {`echo "Usage: agent [--acp]"`, event.Setup, "Usage: agent"},
		"echoes":                  {`cat`, event.Setup, "failed at initialize"},
		"only nonsense":           {`while :; do echo '{"id": nonsense'; done`, event.Setup, "did not answer in the Agent Client Protocol"},
		"nonsense in mid-turn":    {`begin; while :; do echo '{"jsonrpc":"2.0","id":99,"result":{}}'; done`, event.Failed, "stopped speaking"},
		"a malformed error":       {`begin; error '"no"'; hear`, event.Failed, "session/prompt: no"},
		"an error with no id":     {`begin; id=null; error '{"code":"x","message":"Insufficient credits"}'; hear`, event.Billing, "credits"},
		"dies in mid-reply":       {`begin; say Half; printf '{"jsonrpc":"2.0","met'; echo "Out of cheese" >&2; exit 3`, event.Failed, "status 3 before it had answered session/prompt: Out of cheese"},
		"is killed in mid-reply":  {`begin; say Half; kill -9 $$`, event.Killed, "status 137"},
		"dies of an empty purse":  {`begin; echo "Error: insufficient credits" >&2; exit 1`, event.Billing, "credits"},
		"leaves between requests": {`await; result '{"protocolVersion":1}'`, event.Failed, "before it had answered session/new"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newACPRig(t, c.script, configs.Harness{}).run(t.Context(), c.want, c.reason)
		})
	}
}

func TestACPAgentThatNeverGreetsIsGivenUpOn(t *testing.T) {
	t.Parallel()
	for _, script := range []string{`wait`, `echo "How can I help?"; wait`} {
		r := newACPRig(t, script, configs.Harness{})
		var ticks atomic.Int64
		r.agent.now = func() time.Time { return time.Unix(ticks.Add(15), 0) }
		r.run(t.Context(), event.Setup, "did not answer")
	}
}

func TestACPAgentThatOpensNoSessionIsGivenUpOn(t *testing.T) {
	t.Parallel()
	r := newACPRig(t, `greet; echo Waiting >&2; wait`, configs.Harness{})
	var ticks, step atomic.Int64
	r.agent.now = func() time.Time { return time.Unix(ticks.Add(step.Load()), 0) }
	r.seen.onActivity = func(event.Activity) { step.Store(60) }
	r.run(t.Context(), event.Setup, "did not answer session/new")
}

func TestACPTurnThatHidesAFailureIsAStall(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]event.Outcome{
		`:`:                                  event.Failed,
		`echo "Error: 401 Unauthorized" >&2`: event.Auth,
		`say "Error: You have hit your usage limit"`:            event.RateLimited,
		`say "Ran into this error: insufficient credits"`:       event.Billing,
		`say "The test prints Unauthorized, as it should."`:     "",
		`update tool_call '"toolCallId":"c"'; say "Error: 401"`: "",
	} {
		r := newACPRig(t, "begin; "+script+"; stop end_turn", configs.Harness{})
		if stall := r.run(t.Context(), event.OK, "").Stall; stall.Outcome != want {
			t.Errorf("%s: the stall is %+v", script, stall)
		}
	}
}

func TestACPAdvisesOpencodesOwnHarness(t *testing.T) {
	for native, recommended := range map[string]bool{"opencode": true, "": false} {
		if advice := (acpAgent{native: native}).advice(); !strings.Contains(advice, "a whole step") || strings.Contains(advice, `name = "opencode"`) != recommended {
			t.Errorf("%q: %s", native, advice)
		}
	}
}

func TestACPBudgetCancelsTheTurn(t *testing.T) {
	t.Parallel()
	r := newACPRig(t, `begin; spend 0.6 1; spend 1.2 1; hear; ask '{"optionId":"once","kind":"allow_once"}'; spend 1.5 1; stop end_turn`, configs.Harness{})
	r.launch.MaxCost = 1
	result := r.run(t.Context(), event.Capped, "cost budget")
	if r.heard("3.method") != "session/cancel" || r.heard("4.result.outcome.outcome") != "cancelled" || result.Usage.Cost != 1.5 {
		t.Errorf("it cost %v, and heard\n%s", result.Usage.Cost, r.file("heard"))
	}
}

func TestACPAgentThatIgnoresACancelIsKilled(t *testing.T) {
	t.Parallel()
	r := newACPRig(t, `begin; spend 0.5 1; echo Working >&2; hear; wait`, configs.Harness{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.seen.onActivity = func(event.Activity) { cancel() }
	if result := r.run(ctx, event.Killed, "cut off"); r.heard("3.method") != "session/cancel" || result.Usage.Cost != 0.5 {
		t.Errorf("it cost %v, and heard\n%s", result.Usage.Cost, r.file("heard"))
	}
}

func TestACPAgentThatStopsReadingIsTimedOut(t *testing.T) {
	t.Parallel()
	r := newACPRig(t, `greet; result '{"sessionId":"s"}'; wait`, configs.Harness{Timeout: configs.Duration(time.Second)})
	r.launch.Prompt = strings.Repeat("x", 1<<20)
	r.run(t.Context(), event.Timeout, "still running")
}

func TestACPModelIsChosenOrNothingIsPaidFor(t *testing.T) {
	t.Parallel()
	settings := configs.Harness{Agent: configs.Agent{Model: "big"}}
	for offer, path := range map[string]string{`"configOptions":[{"id":"m","category":"model"}]`: "2.params.value", `"models":{}`: "2.params.modelId"} {
		r := newACPRig(t, `greet; result '{"sessionId":"s",`+offer+`}'; await; result '{}'; await; stop end_turn`, settings)
		if r.run(t.Context(), event.OK, ""); r.heard(path) != "big" {
			t.Errorf("it heard\n%s", r.file("heard"))
		}
	}
	r := newACPRig(t, `begin`, settings)
	if r.run(t.Context(), event.Setup, "no choice of model"); r.heard("#") != "2" {
		t.Errorf("it heard\n%s", r.file("heard"))
	}
}

func TestACPPermissionThatCannotBeGrantedIsAStall(t *testing.T) {
	t.Parallel()
	r := newACPRig(t, `begin; ask '{"optionId":"no","kind":"reject_once"}'; stop end_turn`, configs.Harness{})
	if stall := r.run(t.Context(), event.OK, "").Stall; stall.Outcome != event.Setup {
		t.Errorf("the stall is %+v", stall)
	}
}

func TestACPNeedsAProgram(t *testing.T) {
	for bin, want := range map[string]string{"": "set [harness] bin", "absent": "not an executable"} {
		if _, err := Open(configs.Agent{Name: "acp", Bin: bin}, configs.Harness{}, t.TempDir(), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("bin %q gave %v", bin, err)
		}
	}
}

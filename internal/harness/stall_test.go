package harness

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
)

func TestAHarnessThatLingersIsEndedAndItsResultStands(t *testing.T) {
	for _, name := range []string{"claude", "codex", "gemini", "opencode", "pi"} {
		for want, r := range map[event.Outcome]replay{event.OK: saying(name, "Done."), event.Billing: failing(name, "Credit balance is too low")} {
			t.Run(name+"/"+string(want), func(t *testing.T) {
				t.Parallel()
				l, seen := newLaunch(t)
				l.Run = replay{stdout: r.stdout + "\n", hangs: true}.run
				a := named(t, name, l, time.Now())
				var looks atomic.Int64
				a.now = func() time.Time { return time.Unix(1798180800, 0).Add(time.Duration(looks.Add(1)) * linger) }
				if got := a.Run(t.Context(), l); got.Outcome != want || !seen.saw(event.Stumble, "after its result") {
					t.Errorf("got %+v", got)
				}
			})
		}
	}
}

func TestRefusedToolsAreNamed(t *testing.T) {
	for name, refusal := range map[string]replay{
		"claude":   {stdout: `{"type":"system","subtype":"permission_denied","tool_name":"Bash"}`},
		"codex":    {stderr: `ERROR codex_core::tools::router: error=exec_command failed: CreateProcess { message: "Rejected(\"forbidden\")" }`},
		"gemini":   {stdout: `{"type":"tool_use","tool_id":"1","tool_name":"write_file"}` + "\n" + `{"type":"tool_result","tool_id":"1","error":{"type":"policy_violation"}}`},
		"opencode": {stdout: `{"type":"tool_use","part":{"tool":"bash","state":{"error":"The user has specified a rule which prevents you"}}}`},
	} {
		for want, r := range map[event.Outcome]replay{event.Setup: refusal, "": {}} {
			l, _ := newLaunch(t)
			l.Run = replay{stdout: r.stdout + "\n" + saying(name, "Permission denied.").stdout, stderr: r.stderr}.run
			if got := named(t, name, l, time.Now()).Run(t.Context(), l); got.Outcome != event.OK || got.Stall.Outcome != want {
				t.Errorf("%s: got %+v, want the stall %q", name, got, want)
			}
		}
	}
}

func TestARefusedFlagIsFoundAboveALongHelp(t *testing.T) {
	help := "Options:\n" + strings.Repeat("      --rate-limit   how many requests to make  [number]\n", 500)
	for _, complaint := range []string{"", "Unknown arguments: skip-trust\n", "error: unexpected argument '--json' found\n", "dcode: error: unrecognized arguments: --stdin\n"} {
		l, _ := newLaunch(t)
		l.Run = replay{stderr: complaint + help, ended: proc.Result{Exit: 1}}.run
		got := named(t, "gemini", l, time.Now()).Run(t.Context(), l)
		if got.Outcome != event.Setup || !strings.Contains(got.Reason, strings.TrimSpace(complaint)) || !strings.Contains(got.Reason, "npm install -g") {
			t.Errorf("%q: got %+v", complaint, got)
		}
	}
}

func TestVersions(t *testing.T) {
	for printed, tooOld := range map[string]bool{
		"2.1.99 (Claude Code)": true, "2.1.159 (Claude Code)": false, "codex-cli 2.0.999": true, "a warning about 1.2.3\r\nv10.0.0-beta.1\r\n": false,
		"\x1b[1m1.0.0\x1b[0m": true, "0.0.0-dev": false, "local": false, "": false,
	} {
		if version := versionIn(printed); older(version, "2.1.159") != tooOld {
			t.Errorf("%q is read as %q", printed, version)
		}
	}
}

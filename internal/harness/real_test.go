//go:build harnesses

package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/testkit/harnesstest"
	"github.com/furrow/furrow/internal/testkit/modeltest"
)

// A rig is a real harness in front of a scripted model.
type rig struct {
	*testing.T
	harnesstest.Setup
	server   *modeltest.Server
	settings configs.Harness
	launch   Launch
	seen     *recorder
}

func newRig(t *testing.T, name string, setUp func(testing.TB, string, *modeltest.Server) harnesstest.Setup, script modeltest.Script) *rig {
	r := &rig{T: t, server: modeltest.New(t, script), settings: configs.Harness{Timeout: configs.Duration(3 * time.Minute), SmartZone: 0.4}}
	r.Setup = setUp(t, name, r.server)
	r.launch, r.seen = newLaunch(t)
	if name == "gemini" { // which refuses to run commands in a directory with a double quote
		r.launch.Dir = t.TempDir()
		r.launch.Workspace = r.launch.Dir
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%d model calls; the harness showed:", len(r.server.Requests()))
			for _, a := range r.seen.activities {
				t.Logf("  %s %.300s", a.Kind, a.Text)
			}
		}
	})
	return r
}

// open returns the agent, and withholds the keys that it does not ask for, as the loop does.
func (r *rig) open() *Harness {
	r.settings.Agent = r.Agent
	a, err := Open(r.Agent, r.settings, r.launch.Dir, r.Env)
	if err != nil {
		r.Fatal(err)
	}
	r.launch.Env = r.Env.Without(func(name string) bool {
		return strings.HasSuffix(name, "_KEY") && !slices.Contains(a.Credentials, name)
	})
	return a
}

func (r *rig) run(want event.Outcome) Result {
	r.Helper()
	result := r.open().Run(r.Context(), r.launch)
	if result.Outcome != want {
		r.Fatalf("got %+v, want %s", result, want)
	}
	return result
}

func (r *rig) last() modeltest.Request { return r.server.Requests()[len(r.server.Requests())-1] }

func each(t *testing.T, names []string, test func(t *testing.T, name string)) {
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name)
		})
	}
}

func with(trait func(Traits) bool) []string {
	var names []string
	for _, k := range kinds() {
		if trait(k.traits) && slices.Contains(harnesstest.Names(), k.name) {
			names = append(names, k.name)
		}
	}
	return names
}

func TestRealStep(t *testing.T) {
	each(t, harnesstest.Names(), func(t *testing.T, name string) {
		r := newRig(t, name, harnesstest.WithKey, modeltest.Replies(
			modeltest.Shell(`echo "$(command -v npm) $FURROW_STEP $FOO_TOKEN" | tee seen.txt; echo "You've hit your usage limit"`),
			modeltest.Say("Ploughed. You've hit your limit.")))
		guards := t.TempDir()
		write(t, filepath.Join(guards, "npm"), "#!/bin/sh\n")
		shadow := filepath.Dir(r.Write(t, "bin/npm", "#!/bin/sh\n"))
		if err := os.Chmod(filepath.Join(shadow, "npm"), 0o755); err != nil {
			t.Fatal(err)
		}
		for _, file := range []string{".profile", ".bashrc"} {
			r.Write(t, file, "export PATH="+shadow+":$PATH\n")
		}
		r.Env = r.Env.With("PATH", guards+":"+r.Env.Get("PATH")).With("FURROW_STEP", "7").With("FOO_TOKEN", "granted")
		parent := r.launch.Dir
		r.launch.Dir, r.launch.Workspace = filepath.Join(parent, "generation_1"), filepath.Join(parent, "generation_1")
		for _, file := range []string{"AGENTS.md", "CLAUDE.md", "GEMINI.md"} {
			write(t, filepath.Join(parent, file), "Rule of the parent.")
		}
		write(t, filepath.Join(r.launch.Dir, "AGENTS.md"), "Rule of the workspace.")

		result := r.run(event.OK)
		if got, _ := os.ReadFile(filepath.Join(r.launch.Dir, "seen.txt")); string(got) != guards+"/npm 7 granted\n" {
			t.Errorf("the shell saw %q, want the npm in %s and both variables", got, guards)
		}
		if served := r.server.Served(); result.Usage.Tokens != served || (result.Usage.Cost > 0) != r.open().Traits.Cost {
			t.Errorf("counted %+v, served %+v", result.Usage, served)
		}
		if result.Summary != "Ploughed. You've hit your limit." || !r.seen.saw(event.Did, "seen.txt") || !r.seen.saw(event.Got, "7 granted") {
			t.Errorf("got %+v", result)
		}
		if last := r.seen.progress[len(r.seen.progress)-1]; result.PeakContext == 0 || last.Zone == 0 {
			t.Errorf("peak %d, progress %+v", result.PeakContext, last)
		}
		first := r.server.Requests()[0]
		if !first.Contains(r.launch.Prompt) || !first.Contains("Rule of the workspace.") || first.Contains("Rule of the parent.") {
			t.Errorf("prompt %t, own instructions %t, the parent's %t",
				first.Contains(r.launch.Prompt), first.Contains("Rule of the workspace."), first.Contains("Rule of the parent."))
		}
		web := map[string]string{"claude": "WebSearch", "gemini": "google_web_search", "opencode": "webfetch", "deepagents": "fetch_url"}[name]
		if !first.Contains(web) || slices.Contains(first.Tools, "ScheduleWakeup") {
			t.Errorf("tools on offer: %v", first.Tools)
		}
	})
}

func TestRealInstructionsInARepository(t *testing.T) {
	each(t, harnesstest.Names(), func(t *testing.T, name string) {
		r := newRig(t, name, harnesstest.WithKey, modeltest.Replies(modeltest.Say("Done.")))
		parent := r.launch.Dir
		r.launch.Workspace, r.launch.Dir = filepath.Join(parent, "repo"), filepath.Join(parent, "repo", "part")
		write(t, filepath.Join(parent, "AGENTS.md"), "Rule of the parent.")
		write(t, filepath.Join(r.launch.Workspace, "AGENTS.md"), "Rule of the root.")
		write(t, filepath.Join(r.launch.Dir, "AGENTS.md"), "Rule of the part.")
		if err := exec.Command("git", "init", "-q", r.launch.Workspace).Run(); err != nil {
			t.Fatal(err)
		}
		r.run(event.OK)
		for rule, want := range map[string]bool{"parent": false, "root": true, "part": true} {
			if r.last().Contains("Rule of the "+rule+".") != want {
				t.Errorf("the rule of the %s was read: %t", rule, !want)
			}
		}
	})
}

func TestRealSmartZoneAndMessages(t *testing.T) {
	each(t, with(func(t Traits) bool { return t.Context }), func(t *testing.T, name string) {
		messages := make(chan Message, 1)
		const advice = "Use \"British\" spelling, 100% \\ пожалуйста."
		midStep := slices.Contains(with(func(t Traits) bool { return t.MidStep }), name)
		r := newRig(t, name, harnesstest.WithKey, func(request modeltest.Request) modeltest.Reply {
			// The agent ignores the wrap-up, and runs far past the zone once it has seen it.
			reply := modeltest.Reply{Shell: fmt.Sprintf("sleep 0.2; exit %d # %d", request.N%2, request.N), Context: 45_000}
			switch {
			case request.N == 0:
				messages <- Message{ID: 7, Text: advice}
				reply.Context = 10_000
			case !midStep || request.Contains(wrapUp) || request.N > 12:
				reply.Context = 71_000
			}
			return reply
		})
		r.settings.SmartZone, r.launch.Messages = 40_000, messages

		result := r.run(event.Capped)
		if result.PeakContext != 71_000 || !strings.Contains(result.Reason, "smart zone") || result.Usage.Tokens.CacheRead < 70_000 {
			t.Errorf("got %+v", result)
		}
		if midStep && (strings.Count(r.last().Text, wrapUp) != 1 || !r.last().Contains(advice) || !slices.Equal(r.seen.delivered, []int{7})) {
			t.Errorf("wrap-ups %d, message shown %t, delivered %v", strings.Count(r.last().Text, wrapUp), r.last().Contains(advice), r.seen.delivered)
		}
	})
}

func TestRealCodexKeepsWebSearch(t *testing.T) {
	r := newRig(t, "codex", harnesstest.WithSubscription, modeltest.Replies(modeltest.Say("Done.")))
	if r.run(event.OK); !r.last().Contains("web__run") {
		t.Error("the web tool is not on offer")
	}
}

func TestRealFailures(t *testing.T) {
	for failure, want := range map[modeltest.Failure]event.Outcome{
		modeltest.Auth: event.Auth, modeltest.Billing: event.Billing, modeltest.UsageLimit: event.RateLimited,
	} {
		t.Run(string(want), func(t *testing.T) {
			each(t, harnesstest.Names(), func(t *testing.T, name string) {
				newRig(t, name, harnesstest.WithKey, modeltest.Replies(modeltest.Fail(failure))).run(want)
			})
		})
	}
}

func subscribers() []string { return with(func(t Traits) bool { return t.Quota }) }

func TestRealUsageLimitInMidStep(t *testing.T) {
	each(t, subscribers(), func(t *testing.T, name string) {
		reset := time.Now().Add(90 * time.Minute).Truncate(time.Minute).Add(37 * time.Second)
		r := newRig(t, name, harnesstest.WithSubscription, modeltest.Replies(modeltest.Shell("true"), modeltest.Reply{Fail: modeltest.UsageLimit, ResetsAt: reset}))
		result := r.run(event.RateLimited)
		if !result.ResetsAt.Equal(reset) || result.Usage.Tokens != r.server.Served() || result.Payer != event.Subscription {
			t.Errorf("got %+v, want a reset at %s and %+v", result, reset, r.server.Served())
		}
	})
}

func TestRealOverage(t *testing.T) {
	each(t, subscribers(), func(t *testing.T, name string) {
		reset := time.Now().Add(time.Hour).Truncate(time.Second)
		for allowed, want := range map[bool]event.Outcome{false: event.RateLimited, true: event.OK} {
			r := newRig(t, name, harnesstest.WithSubscription, modeltest.Replies(modeltest.Shell("true"), modeltest.Say("Done.")))
			r.server.SetQuota(modeltest.Quota{FiveHour: modeltest.Window{Used: 1, ResetsAt: reset}, Overage: true})
			r.launch.Overage = allowed
			if result := r.run(want); !allowed && !result.ResetsAt.Equal(reset) {
				t.Errorf("got %+v", result)
			}
		}
	})
}

func TestRealQuotaAndPayer(t *testing.T) {
	each(t, subscribers(), func(t *testing.T, name string) {
		soon, late := time.Unix(time.Now().Unix()+3600, 0), time.Unix(time.Now().Unix()+300_000, 0)
		r := newRig(t, name, harnesstest.WithSubscription, modeltest.Replies(modeltest.Say("ok")))
		r.server.SetQuota(modeltest.Quota{FiveHour: modeltest.Window{Used: 0.42, ResetsAt: soon}, Weekly: modeltest.Window{Used: 0.17, ResetsAt: late}})
		a := r.open()
		if payer, why := a.Payer(t.Context(), r.launch); payer != event.Subscription {
			t.Errorf("payer %q: %s", payer, why)
		}
		windows, usage, err := a.Quota(t.Context(), r.launch)
		want := []event.Window{{Name: event.FiveHour, Used: 0.42, ResetsAt: soon}, {Name: event.Weekly, Used: 0.17, ResetsAt: late}}
		if calls := len(r.server.Requests()) + len(r.server.SideCalls()); err != nil || !slices.Equal(windows, want) || usage.Tokens != r.server.Served() || calls > 1 {
			t.Errorf("got %v, %+v, %v after %d calls", windows, usage, err, calls)
		}

		r = newRig(t, name, harnesstest.WithKey, nil)
		if _, _, err := r.open().Quota(t.Context(), r.launch); !errors.Is(err, ErrNoQuota) {
			t.Errorf("with a key: %v", err)
		}
	})
}

func TestRealBudgets(t *testing.T) {
	call := modeltest.Reply{Shell: "true", Tokens: event.Tokens{Input: 10_000, Output: 100}}
	each(t, subscribers(), func(t *testing.T, name string) {
		// The third call spends the budget, and no later one is answered.
		r := newRig(t, name, harnesstest.WithKey, modeltest.Replies(call, call, call, modeltest.Reply{Hang: true}))
		r.launch.MaxTokens = 25_000
		if result := r.run(event.Capped); result.Usage.Tokens.Counted() < 25_000 || (result.Usage.Cost > 0) != (name == "claude") {
			t.Errorf("got %+v", result)
		}
	})
	r := newRig(t, "claude", harnesstest.WithKey, modeltest.Replies(call))
	r.launch.MaxCost = 0.1
	if result := r.run(event.Capped); result.Usage.Cost < 0.1 || result.Usage.Tokens != r.server.Served() {
		t.Errorf("got %+v", result)
	}
}

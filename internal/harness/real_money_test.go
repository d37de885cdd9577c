//go:build harnesses

package harness

import (
	"fmt"
	"io/fs"
	"math"
	"os"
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

// delegating is the script of an agent that hands its work to a sub-agent, which follows work.
// pi has no sub-agents.
func delegating(harness string, work modeltest.Script) modeltest.Script {
	const task = "Work as a sub-agent."
	delegate := map[string][]modeltest.Reply{
		"claude":     {modeltest.Tool("Agent", object{"description": "d", "prompt": task, "subagent_type": "general-purpose"})},
		"opencode":   {modeltest.Tool("task", object{"description": "d", "prompt": task, "subagent_type": "general"})},
		"deepagents": {modeltest.Tool("task", object{"description": task, "subagent_type": "helper"})},
		"gemini":     {modeltest.Tool("invoke_agent", object{"agent_name": "generalist", "prompt": task})},
		"codex": {
			modeltest.Tool("spawn_agent", object{"task_name": "sub", "message": task, "fork_turns": "none"}),
			modeltest.Tool("wait_agent", object{"timeout_ms": 120_000}),
		},
	}[harness]
	return func(request modeltest.Request) modeltest.Reply {
		if request.Contains("Plough the field") {
			return modeltest.Turns(append(delegate, modeltest.Say("Done."))...)(request)
		}
		reply := work(request)
		if harness == "gemini" && reply.Shell == "" {
			return modeltest.Tool("complete_task", object{"result": object{"response": reply.Text}})
		}
		return reply
	}
}

func delegators() []string {
	return slices.DeleteFunc(harnesstest.Names(), func(name string) bool { return name == "pi" })
}

// The sub-agent changes no file, and its work lasts longer than idle_timeout.
func TestRealSubAgentsAreCountedAndAreNotSilence(t *testing.T) {
	const idle, calls = 30 * time.Second, 8
	each(t, delegators(), func(t *testing.T, name string) {
		r := newRig(t, name, harnesstest.WithKey, delegating(name, func(request modeltest.Request) modeltest.Reply {
			if request.Turn == calls {
				return modeltest.Say("Helped.")
			}
			return modeltest.Shell(fmt.Sprintf("sleep 4; echo %d", request.Turn))
		}))
		r.Write(t, ".deepagents/agent/agents/helper/AGENTS.md", "---\nname: helper\ndescription: Helps.\n---\nHelp.\n")
		r.settings.IdleTimeout = configs.Duration(idle)
		result := r.run(event.OK)
		if len(r.server.Requests()) < calls+3 || result.Usage.Tokens != r.server.Served() || result.Summary != "Done." {
			t.Errorf("got %+v, served %+v", result, r.server.Served())
		}
	})
}

// dollarRig is a harness each of whose calls costs a dollar.
func dollarRig(t *testing.T, name string, script modeltest.Script) *rig {
	r := newRig(t, name, harnesstest.WithKey, func(request modeltest.Request) modeltest.Reply {
		reply := script(request)
		reply.Tokens = event.Tokens{Input: 1, Output: 66_667} // at $15 a million
		return reply
	})
	if r.settings.SmartZone = 0; name == "claude" {
		r.Agent.Model = "claude-sonnet-4-6"
	}
	return r
}

func TestRealMaxCostIsPassedByAtMostOneCall(t *testing.T) {
	endless := func(request modeltest.Request) modeltest.Reply {
		return modeltest.Shell(fmt.Sprint("echo ", request.N))
	}
	check := func(t *testing.T, name string, script modeltest.Script) {
		r := dollarRig(t, name, script)
		r.launch.MaxCost = 3.5
		result := r.run(event.Capped)
		if calls := len(r.server.Requests()); calls != 4 || math.Abs(result.Usage.Cost-4) > 0.01 {
			t.Errorf("%d calls of $1 under a budget of $3.50, counted as %+v", calls, result.Usage)
		}
	}
	each(t, with(func(t Traits) bool { return t.Cost }), func(t *testing.T, name string) {
		check(t, name, endless)
		if slices.Contains(delegators(), name) {
			check(t, name, delegating(name, endless))
		}
	})
}

func TestRealClaudesOwnBudgetDoesNotLiftFurrows(t *testing.T) {
	r := dollarRig(t, "claude", func(request modeltest.Request) modeltest.Reply {
		return modeltest.Shell(fmt.Sprint("echo ", request.N))
	})
	r.Agent.Args, r.launch.MaxCost = []string{"--max-budget-usd", "8"}, 1.5
	if r.run(event.Capped); len(r.server.Requests()) != 2 {
		t.Errorf("%d calls of $1 under a budget of $1.50", len(r.server.Requests()))
	}
}

// Calls that are already under way cannot be held back, and each sub-agent may have one.
func TestRealMaxCostWithSubAgentsSideBySide(t *testing.T) {
	const side = 3
	each(t, []string{"claude", "opencode"}, func(t *testing.T, name string) {
		one := delegating(name, func(request modeltest.Request) modeltest.Reply {
			return modeltest.Shell(fmt.Sprint("echo ", request.N))
		})
		r := dollarRig(t, name, func(request modeltest.Request) modeltest.Reply {
			reply := one(request)
			reply.Calls = slices.Repeat(reply.Calls, side)
			return reply
		})
		r.launch.MaxCost = 7.5
		used := r.run(event.Capped).Usage
		if calls := len(r.server.Requests()); calls < 8 || calls > 7+side || used.Cost < 7.5 {
			t.Errorf("%d calls of $1 under a budget of $7.50, counted as %+v", calls, used)
		}
	})
}

func TestRealKilledLaunchIsPriced(t *testing.T) {
	each(t, with(func(t Traits) bool { return t.Cost }), func(t *testing.T, name string) {
		// The harness is the nearest process above the command that has its name.
		kill := `sleep 1; p=$$; until grep -qx '` + name + `' /proc/$p/comm; do p=$(awk '/^PPid/ {print $2}' /proc/$p/status); [ $p -gt 1 ] || exit; done; kill -9 $p`
		r := dollarRig(t, name, modeltest.Replies(modeltest.Shell("true"), modeltest.Shell(kill), modeltest.Say("Alive.")))
		if used := r.run(event.Killed).Usage; math.Abs(used.Cost-2) > 0.01 || used.CostEstimated != (name != "pi") {
			t.Errorf("two calls of $1 are counted as %+v", used)
		}
	})
}

func TestRealClaudePricesAreItsOwn(t *testing.T) {
	each(t, []string{"opus", "sonnet", "haiku", "claude-opus-4-6", "claude-opus-5-5", "claude-sonnet-4-6"}, func(t *testing.T, model string) {
		r := newRig(t, "claude", harnesstest.WithKey, modeltest.Replies(modeltest.Say("Done.")))
		r.Agent.Model = model
		used := r.run(event.OK).Usage
		if estimate := claudePrice(r.last().Model).estimate(used.Tokens); used.CostEstimated || math.Abs(estimate.Cost-used.Cost) > 1e-9 {
			t.Errorf("%s: estimated %v, reported %+v", r.last().Model, estimate.Cost, used)
		}
	})
}

// In each case a subscription's token is at hand, and the harness sends a key instead.
func TestRealKeysInSettingsAreFound(t *testing.T) {
	const key = "dummy-stored-key"
	for name, c := range map[string]struct{ harness, file, content string }{
		"claude, the person's":  {"claude", ".claude/settings.json", `{"env": {"ANTHROPIC_AUTH_TOKEN": "` + key + `"}}`},
		"claude, the project's": {"claude", "task/.claude/settings.local.json", `{"env": {"ANTHROPIC_API_KEY": "` + key + `"}}`},
		"claude, in UTF-16":     {"claude", ".claude/settings.json", inUTF16(`{"env": {"ANTHROPIC_AUTH_TOKEN": "` + key + `"}}`)},
		"claude, env twice":     {"claude", ".claude/settings.json", `{"env": {}, "env": {"ANTHROPIC_AUTH_TOKEN": "` + key + `"}}`},
		"claude, a helper":      {"claude", "task/.claude/settings.json", `{"apiKeyHelper": "echo ` + key + `"}`},
		"opencode":              {"opencode", ".local/share/opencode/auth.json", `{"scripted": {"type": "api", "key": "` + key + `"}}`},
		"pi":                    {"pi", ".pi/agent/auth.json", `{"scripted": {"type": "api_key", "key": "` + key + `"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c.harness, harnesstest.WithKey, modeltest.Replies(modeltest.Say("Done.")))
			r.Env = r.Env.Without(func(name string) bool { return strings.HasSuffix(name, "_KEY") }).With("CLAUDE_CODE_OAUTH_TOKEN", "dummy-token")
			r.Env = r.Env.With("OPENCODE_CONFIG_CONTENT", strings.Replace(r.Env.Get("OPENCODE_CONFIG_CONTENT"), `, "apiKey": "{env:SCRIPTED_KEY}"`, "", 1))
			r.Write(t, "task/GOAL.md", "")
			r.Write(t, c.file, c.content)
			r.launch.Dir, r.launch.Workspace = filepath.Join(r.Home, "task"), filepath.Join(r.Home, "task")
			r.run(event.OK)
			payer, why := r.open().Payer(t.Context(), r.launch)
			if sent := fmt.Sprint(r.last().Header); !strings.Contains(sent, key) || payer != event.APIKey {
				t.Errorf("the payer is %q (%s), and the harness sent %s", payer, why, sent)
			}
		})
	}
}

func TestRealCodexKeepsNothingOfAStep(t *testing.T) {
	r := newRig(t, "codex", harnesstest.WithKey, delegating("codex", modeltest.Turns(modeltest.Shell("echo $FOO_TOKEN"), modeltest.Say("Helped."))))
	r.Env = r.Env.With("FOO_TOKEN", "a-granted-secret")
	own := r.Write(t, ".codex/sessions/2025/01/01/rollout-own.jsonl", "{}\n")
	if r.run(event.OK); !isFile(own) || !slices.ContainsFunc(r.server.Requests(), func(q modeltest.Request) bool { return q.Contains("a-granted-secret") }) {
		t.Fatal("the person's own session is gone, or the secret was never shown")
	}
	for _, dir := range []string{r.Home, filepath.Join(r.launch.Scratch, codexDatabases)} {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			if data, _ := os.ReadFile(path); strings.Contains(string(data), "a-granted-secret") || strings.Contains(string(data), r.launch.Prompt) {
				t.Errorf("%s keeps the step", path)
			}
			return nil
		})
	}
}

func TestRealClaudesStoredLoginIsASubscription(t *testing.T) {
	r := newRig(t, "claude", harnesstest.WithSubscription, nil)
	r.Env = r.Env.Without(func(name string) bool { return name == "CLAUDE_CODE_OAUTH_TOKEN" })
	r.Write(t, ".claude/.credentials.json", fmt.Sprintf(`{"claudeAiOauth": {"accessToken": "dummy-token", "refreshToken": "dummy-token",
		"expiresAt": %d, "scopes": ["user:inference", "user:profile"], "subscriptionType": "max"}}`, time.Now().Add(time.Hour).UnixMilli()))
	if payer, why := r.open().Payer(t.Context(), r.launch); payer != event.Subscription {
		t.Errorf("the payer is %q (%s)", payer, why)
	}
}

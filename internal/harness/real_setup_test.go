//go:build harnesses

package harness

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/testkit/harnesstest"
	"github.com/furrow/furrow/internal/testkit/modeltest"
)

func TestRealVersionAndARefusedFlag(t *testing.T) {
	each(t, harnesstest.Names(), func(t *testing.T, name string) {
		r := newRig(t, name, harnesstest.WithKey, modeltest.Replies(modeltest.Say("Done.")))
		version, err := r.open().Version(t.Context(), r.Env)
		if pins := string(readSettings("../../scripts/harnesses/install.sh")); err != nil || version == "" || !strings.Contains(pins, version) {
			t.Errorf("the version is %q: %v", version, err)
		}
		r.Agent.Args = append(r.Agent.Args, "--no-such-flag-yet")
		if result := r.run(event.Setup); !strings.Contains(result.Reason, "upgrade it with") {
			t.Errorf("got %+v", result)
		}
	})
}

// This is the part of TestRealStep that the oldest versions pass too.
func TestRealCountsOfAStep(t *testing.T) {
	each(t, harnesstest.Names(), func(t *testing.T, name string) {
		r := newRig(t, name, harnesstest.WithKey, modeltest.Replies(modeltest.Shell("touch made"), modeltest.Say("Done.")))
		if result := r.run(event.OK); result.Usage.Tokens != r.server.Served() || result.Summary != "Done." || !isFile(r.launch.Dir+"/made") {
			t.Errorf("got %+v, served %+v", result, r.server.Served())
		}
	})
}

func TestRealRefusedCommandsAreAStall(t *testing.T) {
	denials := map[string][2]string{
		"claude":   {".claude/settings.json", `{"permissions": {"deny": ["Bash(touch:*)"]}}`},
		"opencode": {".config/opencode/opencode.json", `{"permission": {"bash": {"touch *": "deny"}}}`},
		"gemini":   {".gemini/policies/deny.toml", "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'touch'\ndecision = 'deny'\npriority = 999\n"},
		"codex":    {".codex/rules/default.rules", `prefix_rule(pattern = ["touch"], decision = "forbidden")`},
	}
	each(t, []string{"claude", "codex", "gemini", "opencode"}, func(t *testing.T, name string) {
		r := newRig(t, name, harnesstest.WithKey, modeltest.Replies(modeltest.Shell("touch made"), modeltest.Say("I need permission.")))
		r.Write(t, denials[name][0], denials[name][1])
		if stall := r.run(event.OK).Stall; stall.Outcome != event.Setup || isFile(r.launch.Dir+"/made") {
			t.Errorf("got %+v", stall)
		}
	})
}

func TestRealClaudeWorksWhereBypassIsDisabled(t *testing.T) {
	r := newRig(t, "claude", harnesstest.WithKey, modeltest.Replies(modeltest.Shell("touch made"), modeltest.Say("Done.")))
	r.Write(t, ".claude/settings.json", `{"permissions": {"disableBypassPermissionsMode": "disable"}}`)
	a := r.open()
	r.confine(a)
	if result := a.Run(t.Context(), r.launch); result.Outcome != event.OK || result.Stall.Outcome != "" || !isFile(r.launch.Dir+"/made") {
		t.Errorf("got %+v", result)
	}
}

func TestRealGeminiKeepsThePersonsSkills(t *testing.T) {
	r := newRig(t, "gemini", harnesstest.WithKey, modeltest.Replies(modeltest.Say("Done.")))
	for dir, skill := range map[string]string{".gemini": "harrowing", ".agents": "threshing"} {
		r.Write(t, dir+"/skills/"+skill+"/SKILL.md", "---\nname: "+skill+"\ndescription: How it is done.\n---\nCarefully.\n")
	}
	if r.run(event.OK); !r.last().Contains("harrowing") || !r.last().Contains("threshing") {
		t.Error("a skill is not on offer")
	}
}

func TestRealOpencodeLeavesNpmItsRetries(t *testing.T) {
	r := newRig(t, "opencode", harnesstest.WithKey, modeltest.Replies(modeltest.Shell(`echo "retries: ${npm_config_fetch_retries-unset}"`), modeltest.Say("Done.")))
	if r.run(event.OK); !r.seen.saw(event.Got, "retries: unset") {
		t.Error("the agent's commands get a setting that was for opencode's start")
	}
}

// opencode's executable holds the catalogue that it goes by until it has fetched a newer one.
func TestRealOpencodesProvidersAllGetAKey(t *testing.T) {
	harnesstest.RequireIsolation(t)
	path, _ := exec.LookPath("opencode")
	program, _ := os.ReadFile(path)
	providers := regexp.MustCompile(`\{id:"([\w.-]+)",env:(\[[^\]]+\])`).FindAllSubmatch(program, -1)
	for _, provider := range providers {
		name, variables := string(provider[1]), gjson.ParseBytes(provider[2]).Array()
		canPush := strings.Contains(string(provider[2]), `"GIT`)
		if !canPush && !slices.ContainsFunc(variables, func(v gjson.Result) bool { return slices.Contains(providerKeys(name), v.Str) }) {
			t.Errorf("%s takes %s, and is given %v", name, provider[2], providerKeys(name))
		}
	}
	if t.Logf("%d providers", len(providers)); len(providers) < 100 {
		t.Error("the catalogue was not found")
	}
}

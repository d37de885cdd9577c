package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// dearTask is pricedTask at $10 a launch.
func (w *world) dearTask(script, settings string) {
	w.pricedTask("touch f$FURROW_STEP\n"+script, settings)
	w.write("$ROOT/claude", strings.Replace(w.read("$ROOT/claude"), "0.25", "10", 1))
}

func TestDefaultBudgetBindsUnlessASubscriptionIsShown(t *testing.T) {
	t.Parallel()
	const gateway = `{"env": {"ANTHROPIC_AUTH_TOKEN": "dummy-token"}}`
	windows := quotaEvent("0.1", time.Now().Add(time.Hour))
	for name, c := range map[string]struct {
		env, settings, script string
		steps                 int
		says                  string
	}{
		"nothing is known":     {steps: 3, says: "cannot tell who pays, so the cost budget is $25"},
		"a plan's token":       {env: "CLAUDE_CODE_OAUTH_TOKEN=dummy-token", steps: 5, says: "a subscription is paying"},
		"a plan's windows":     {script: windows, steps: 5, says: "the default cost budget does not count it"},
		"a gateway's windows":  {settings: gateway, script: windows, steps: 3, says: "ANTHROPIC_AUTH_TOKEN is set in"},
		"a key set in mid-run": {env: "CLAUDE_CODE_OAUTH_TOKEN=dummy-token", script: "mkdir -p .claude; echo '" + gateway + "' >.claude/settings.local.json", steps: 4, says: "warning: claude: an API key is paying"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.env = append(w.env, strings.Fields(c.env)...)
			w.write("$ROOT/home/.claude/settings.json", c.settings)
			w.dearTask(c.script, "[collapse]\nenabled = false")
			w.has(w.furrow(0, "loop", "--max-steps", "5"), c.says)
			if status := w.status(); status.Steps != c.steps || status.Reason != string(event.Budget) {
				t.Errorf("status: %+v", status)
			}
		})
	}
}

func TestQuotaReadingsBelongToAnAccount(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.pricedTask(quotaEvent(`$(cat $OUT/$CLAUDE_CODE_OAUTH_TOKEN)`, time.Now().Add(48*time.Hour))+"touch f$FURROW_STEP", "[quota]\nreserve = 0.2")
	w.write("$OUT/dummy-busy", "0.95")
	w.write("$OUT/dummy-idle", "0.05")
	w.sh("cp -R . ../other")
	w.env = append(w.env, "CLAUDE_CODE_OAUTH_TOKEN=dummy-busy")
	w.start("loop")
	w.reaches(state.Waiting)
	w.dir, w.env = w.path("$ROOT/other"), append(w.env, "CLAUDE_CODE_OAUTH_TOKEN=dummy-idle")
	w.furrow(0, "loop", "--max-steps", "1")
	w.verdicts("kept")
	w.lacks(w.sh(fmt.Sprintf("ls %s/quota; cat %[1]s/quota/*", w.state)), "dummy-")
}

func TestAModelWithNoPriceIsNamedOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("", "")
	w.write("$ROOT/opencode", `#!/bin/sh
touch f$FURROW_STEP; echo '{"type":"step_finish","part":{"reason":"stop","cost":0,"tokens":{"input":9,"output":9}}}'`)
	w.write("furrow.toml", fmt.Sprintf("[harness]\nbin = %q\n", w.path("$ROOT/opencode")))
	if shown := w.furrow(0, "loop", "--max-steps", "2"); strings.Count(shown, "puts no price on this model's tokens") != 1 {
		t.Error(shown)
	}
}

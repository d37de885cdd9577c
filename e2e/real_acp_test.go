//go:build harnesses

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/testkit/harnesstest"
	"github.com/furrow/furrow/internal/testkit/modeltest"
)

// newACPWorld is a realWorld whose harness is driven by the protocol; settings continues the [harness] table.
func newACPWorld(t *testing.T, harness, settings string, script modeltest.Script) *realWorld {
	w := newRealWorld(t, harness, harnesstest.WithKey, script)
	args := map[string]string{"gemini": `"--acp", "--skip-trust"`, "opencode": `"acp"`}[harness]
	w.write("furrow.toml", fmt.Sprintf("[harness]\nname = 'acp'\nbin = %q\nargs = [%s]\nmodel = %q\n%s\n", harness, args, w.setup.Agent.Model, settings))
	if harness == "gemini" { // as its first start leaves it
		w.setup.Write(t, ".gemini/settings.json", `{"privacy": {"usageStatisticsEnabled": false}, "security": {"auth": {"selectedType": "gemini-api-key"}}}`)
	}
	return w
}

func TestRealACPAgentMakesAKeptARejectedAndACancelledStep(t *testing.T) {
	eachHarness(t, "gemini opencode", func(t *testing.T, harness string) {
		w := newACPWorld(t, harness, "[loop]\nrepairs = 0", oneCommand(`sh step.sh`))
		w.write("step.sh", `. "$OUT/step.$FURROW_STEP"`)
		w.write("$OUT/step.1", "echo good >work.txt")
		w.write("$OUT/step.2", "echo bad >work.txt; touch broken")
		w.write("$OUT/step.3", `touch "$OUT/hanging"; sleep 600`)
		w.repo()

		run := w.start("loop", "--gate", "test ! -e broken")
		w.model.Wait(5)
		w.eventually("the third step hangs", func() bool { return w.exists("$OUT/hanging") })
		w.furrow(0, "stop", "--now")
		run.exits(0)

		w.verdicts("kept rejected killed")
		if w.read("work.txt") != "good\n" || w.exists("broken") || w.launches()[0].PeakContext == 0 {
			t.Errorf("work.txt holds %q after %+v", w.read("work.txt"), w.launches())
		}
		w.has(w.furrow(0, "log", "1"), "sh step.sh", "That is this step's work.")
		w.noneLeft()
	})
}

// opencode gives its cost as a turn ends, so the budget stops the run after that step.
func TestRealACPAgentsCostCounts(t *testing.T) {
	t.Parallel()
	w := newACPWorld(t, "opencode", "", func(r modeltest.Request) modeltest.Reply {
		reply := oneCommand("echo more >>work.txt")(r)
		reply.Tokens = event.Tokens{Input: 1000, Output: 20_000} // 30 cents
		return reply
	})
	w.start("loop", "--max-cost", "1", "--max-steps", "5").wait()
	if status := w.status(); status.Steps != 2 || status.Cost < 1.2 || status.Cost > 1.3 {
		t.Errorf("the status is %+v", status)
	}
}

func TestRealACPAgentUsesAnMCPServerUnderStrict(t *testing.T) {
	eachHarness(t, "gemini opencode", func(t *testing.T, harness string) {
		needsSandbox(t)
		settings := fmt.Sprintf("[sandbox]\nmode = 'strict'\nsecrets = ['PING_TOKEN']\n[[capability]]\nname = 'search'\ngranted = true\nmcp = %q", harnesstest.MCPServer(t))
		w := newACPWorld(t, harness, settings, func(r modeltest.Request) modeltest.Reply {
			if i := slices.IndexFunc(r.Tools, func(tool string) bool { return strings.HasSuffix(tool, "ping") }); i >= 0 && r.Turn == 0 {
				return modeltest.Tool(r.Tools[i], struct{}{})
			}
			return modeltest.Say("That is this step's work.")
		})
		w.env = append(w.env, "PING_TOKEN=for-the-server")
		w.furrow(0, "loop", "--max-steps", "1")
		w.has(w.lastRequest().Text, "pong-for-the-server")
	})
}

func TestRealACPAgentWithABadKeyStopsTheRun(t *testing.T) {
	eachHarness(t, "gemini opencode", func(t *testing.T, harness string) {
		w := newACPWorld(t, harness, "", modeltest.Replies(modeltest.Fail(modeltest.Auth)))
		w.has(w.furrow(2, "loop", "--max-steps", "1"), "log in")
		w.verdicts("auth")
	})
}

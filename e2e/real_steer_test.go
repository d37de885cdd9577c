//go:build harnesses

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/testkit/harnesstest"
	"github.com/furrow/furrow/internal/testkit/modeltest"
)

func TestRealHarnessIsToldInMidStep(t *testing.T) {
	eachHarness(t, "claude codex", func(t *testing.T, harness string) {
		const advice = `Use "British" spelling; $HOME stays as it is.`
		w := newRealWorld(t, harness, harnesstest.WithKey, func(r modeltest.Request) modeltest.Reply {
			if r.Contains(advice) || r.Turn > 200 {
				return modeltest.Say("Understood.")
			}
			return modeltest.Shell(fmt.Sprintf("echo %d >>work.txt; sleep 0.2", r.N))
		})
		needsSandbox(t)
		w.configure("[sandbox]\nmode = 'strict'")

		run := w.start("loop", "--max-steps", "2")
		w.model.Wait(2)
		w.furrow(0, "tell", advice)
		run.exits(0)

		if first := w.model.WaitFor(func(r modeltest.Request) bool { return r.Contains(advice) }); first.Turn == 0 {
			t.Error("the message came only with the next prompt")
		}
		if last := w.lastRequest(); last.Turn != 0 || !last.Contains(advice) {
			t.Error("the message does not stand in the next prompt")
		}
		w.verdicts("kept idle")
		if seen := w.launches()[0].Messages; !slices.Equal(seen, []int{1}) {
			t.Errorf("the log gives step 1 the messages %v", seen)
		}
		w.has(w.furrow(0, "tell", "--list"), "first seen by step 1")
	})
}

func TestRealClaudeCallsAnMCPServerOnceGranted(t *testing.T) {
	t.Parallel()
	const tool = "mcp__search__ping"
	w := newRealWorld(t, "claude", harnesstest.WithKey, func(r modeltest.Request) modeltest.Reply {
		switch {
		case r.Turn > 0:
			return modeltest.Say("That is this step's work.")
		case slices.Contains(r.Tools, tool):
			return modeltest.Tool(tool, struct{}{})
		}
		return modeltest.Shell(`echo '{"capability": "search", "why": "to look it up"}' >.furrow/ask`)
	})
	w.env = append(w.env, "PING_TOKEN=for-the-server")
	w.configure(fmt.Sprintf("[sandbox]\nsecrets = ['PING_TOKEN']\n[[capability]]\nname = 'search'\nmcp = %q", harnesstest.MCPServer(t)))

	run := w.start("run", "--max-steps", "2")
	ask := w.reaches(state.Asking).Asks[0]
	if ask.Kind != event.Capability || ask.Name != "search" || len(w.model.Requests()) != 2 || slices.Contains(w.lastRequest().Tools, tool) {
		t.Fatalf("it asks %+v, with the tools %v", ask, w.lastRequest().Tools)
	}
	w.furrow(0, "approve", ask.ID)
	run.exits(0)
	w.has(w.lastRequest().Text, "pong-for-the-server")
	w.recordedNone("for-the-server")
}

func TestRealHarnessMustAskToPush(t *testing.T) {
	eachHarness(t, "claude codex", func(t *testing.T, harness string) {
		w := newRealWorld(t, harness, harnesstest.WithKey,
			oneCommand(`echo "$FURROW_STEP" >>work.txt; [ "$FURROW_STEP" != 1 ] || git push origin HEAD:refs/heads/release`))
		w.repo()
		w.sh(`git init -q --bare "$OUT/origin.git" && git remote add origin "$OUT/origin.git"`)
		pushed := func() string { return w.sh(`git -C "$OUT/origin.git" for-each-ref --format='%(objectname)'`) }

		run := w.start("loop", "--max-steps", "2")
		ask := w.reaches(state.Asking).Asks[0]
		if ask.Kind != event.Action || !slices.Equal(ask.Argv, []string{"git", "push", "origin", "HEAD:refs/heads/release"}) || pushed() != "" {
			t.Fatalf("it asks %+v, and has pushed %q", ask, pushed())
		}
		w.has(w.lastRequest().Text, "cannot be undone, so it was not run")

		w.furrow(0, "approve", ask.ID)
		run.exits(0)
		if want := w.launches()[0].Commit; pushed() != want || want == "" {
			t.Errorf("it pushed %q, want the first step's %q", pushed(), want)
		}
		w.has(w.lastRequest().Text, "[new branch]")
	})
}

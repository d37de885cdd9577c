//go:build harnesses

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/testkit/harnesstest"
	"github.com/furrow/furrow/internal/testkit/modeltest"
)

// waitsFor checks why and until when the run waits, and that the status shows the window behind it.
func (w *realWorld) waitsFor(cause event.WaitCause, until time.Time, window view.Window) view.Status {
	w.t.Helper()
	status := w.reaches(state.Waiting)
	shown := slices.ContainsFunc(status.Quota, func(q view.Window) bool {
		return q.Name == window.Name && q.Used == window.Used && q.ResetsAt.Equal(window.ResetsAt)
	})
	if status.Reason != string(cause) || !status.Until.Equal(until) || !shown {
		w.t.Fatalf("want a wait for %s until %s, and %+v; the status is %+v", cause, until, window, status)
	}
	return status
}

func TestRealClaudeWaitsOutAUsageLimit(t *testing.T) {
	t.Parallel()
	reset := sync.OnceValue(func() time.Time { return fromNow(12 * time.Second) })
	w := newRealWorld(t, "claude", harnesstest.WithSubscription, func(r modeltest.Request) modeltest.Reply {
		switch {
		case r.N == 0:
			return modeltest.Shell("echo 'first half' >work.txt")
		case time.Now().Before(reset()):
			return modeltest.Reply{Fail: modeltest.UsageLimit, ResetsAt: reset()}
		}
		return oneCommand("echo 'second half' >>work.txt; echo done >.furrow/done")(r)
	})

	shown := w.furrow(0, "run", "--gate", "grep -q second work.txt")
	w.has(shown, "waiting")
	w.verdicts("rate_limited kept")
	refused, resumed := w.launches()[0], w.launches()[1]
	if !refused.ResetsAt.Equal(reset()) || resumed.Step != 1 || w.status().Steps != 1 || w.read("generation_1/work.txt") != "first half\nsecond half\n" {
		t.Errorf("%+v and %+v left %q", refused, resumed, w.read("generation_1/work.txt"))
	}
	// On a machine so busy that the launch outlasted the reset, there was no reset left to wait for.
	if ended := refused.Started.Add(time.Duration(refused.Seconds * float64(time.Second))); reset().Sub(ended) > 5*time.Second {
		w.has(shown, "waiting until "+text.When(reset(), ended))
	}
	if resumed.Started.Before(reset()) {
		t.Errorf("it was launched again at %s, with the reset at %s", resumed.Started, reset())
	}
	if next := w.model.Wait(3); next.Time.Before(reset()) || w.calls() != 4 {
		t.Errorf("of %d calls, the third came at %s, with the reset at %s", w.calls(), next.Time, reset())
	}
	w.has(w.lastRequest().Text, "cut off")
	w.countsWhatWasServed()
	w.recordedNone("dummy-token")
}

func TestRealCodexStandsInForALimitedClaude(t *testing.T) {
	t.Parallel()
	w := newRealWorld(t, "claude", harnesstest.WithSubscription, func(r modeltest.Request) modeltest.Reply {
		if r.API == modeltest.Anthropic {
			return modeltest.Fail(modeltest.UsageLimit)
		}
		return oneCommand("env >>work.txt")(r)
	})
	codex := harnesstest.WithKey(t, "codex", w.model)
	w.env = append(w.env, "SCRIPTED_KEY="+codex.Env.Get("SCRIPTED_KEY"))
	w.configure(strings.Replace(codex.TOML(), "[harness]", "[[harness.fallback]]", 1))

	w.furrow(0, "loop", "--max-steps", "2")
	w.verdicts("rate_limited kept kept")
	if launches := w.launches(); launches[1].Harness != "codex" || launches[2].Harness != "codex" {
		t.Errorf("the launches were %+v", launches)
	}
	w.lacks(w.read("work.txt"), "dummy-token") // Claude Code's login
	w.countsWhatWasServed()
}

func TestRealClaudeIsStoppedByTheCostBudget(t *testing.T) {
	t.Parallel()
	w := newRealWorld(t, "claude", harnesstest.WithKey, func(r modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Shell: fmt.Sprintf("echo %d >>work.txt", r.N), Tokens: event.Tokens{Input: 10_000, Output: 100}}
	})
	const budget = 0.25
	w.furrow(0, "loop", "--max-cost", fmt.Sprint(budget))
	w.verdicts("kept")
	status := w.status()
	perCall := status.Cost / float64(w.calls())
	if status.Reason != "budget" || w.launches()[0].Outcome != event.Capped || status.Cost < budget || status.Cost > budget+perCall {
		t.Errorf("after %d calls the status is %+v", w.calls(), status)
	}
	w.countsWhatWasServed()
}

func TestRealBadKeyEndsTheRunAtOnce(t *testing.T) {
	eachHarness(t, "claude codex", func(t *testing.T, harness string) {
		w := newRealWorld(t, harness, harnesstest.WithKey, modeltest.Replies(modeltest.Fail(modeltest.Auth)))
		w.has(w.furrow(2, "loop"), "401")
		w.verdicts("auth")
		if w.calls() > 3 {
			t.Errorf("it tried the key %d times", w.calls())
		}
	})
}

// onlyReadTheQuota checks that no step was begun, and that the reading cost no more than it must.
func (w *realWorld) onlyReadTheQuota() {
	w.t.Helper()
	tiny := map[string]int{"claude": 1, "codex": 0}[w.setup.Agent.Name]
	if len(w.model.Requests()) != 0 || w.calls() != tiny {
		w.t.Errorf("it made %d calls, %d of them with tools; want %d and none", w.calls(), len(w.model.Requests()), tiny)
	}
}

func TestRealReserveIsLeftAlone(t *testing.T) {
	eachHarness(t, "claude codex", func(t *testing.T, harness string) {
		reset := fromNow(50 * time.Hour)
		w := newRealWorld(t, harness, harnesstest.WithSubscription, func(r modeltest.Request) modeltest.Reply {
			reply := oneCommand("echo work >>work.txt")(r)
			reply.Quota = &modeltest.Quota{Weekly: modeltest.Window{Used: 0.85, ResetsAt: reset}}
			return reply
		})
		w.model.SetQuota(modeltest.Quota{Weekly: modeltest.Window{Used: 0.75, ResetsAt: reset}})
		w.configure("[quota]\nreserve = 0.3")
		run := w.start("loop")
		w.waitsFor(event.ForReserve, reset, view.Window{Name: event.Weekly, Used: 0.75, ResetsAt: reset})
		w.onlyReadTheQuota()
		w.furrow(0, "stop")
		run.exits(0)

		// A smaller reserve leaves room for the one step that enters it.
		w.configure("[quota]\nreserve = 0.2")
		run = w.start("loop")
		w.model.Wait(2)
		w.waitsFor(event.ForReserve, reset, view.Window{Name: event.Weekly, Used: 0.85, ResetsAt: reset})
		w.furrow(0, "stop")
		run.exits(0)
		w.verdicts("kept")
	})
}

func TestRealLeftoverSleepsUntilItsStretch(t *testing.T) {
	eachHarness(t, "claude codex", func(t *testing.T, harness string) {
		reset := fromNow(50 * time.Hour)
		w := newRealWorld(t, harness, harnesstest.WithSubscription, oneCommand("true"))
		w.model.SetQuota(modeltest.Quota{Weekly: modeltest.Window{Used: 0.4, ResetsAt: reset}})
		run := w.start("run", "--leftover", "12h")
		w.waitsFor(event.ForLeftover, reset.Add(-12*time.Hour), view.Window{Name: event.Weekly, Used: 0.4, ResetsAt: reset})
		w.furrow(0, "stop")
		run.exits(0)
		w.onlyReadTheQuota()
	})
}

func TestRealLeftoverEndsBeforeTheReset(t *testing.T) {
	eachHarness(t, "claude codex", func(t *testing.T, harness string) {
		inTime(t, 16*time.Second, func(limit time.Duration) bool {
			reset := fromNow(limit + time.Minute) // the run must stop a minute before it
			w := newRealWorld(t, harness, harnesstest.WithSubscription,
				modeltest.Replies(modeltest.Shell("echo work >work.txt; : >$OUT/worked"), modeltest.Reply{Hang: true}))
			w.model.SetQuota(modeltest.Quota{Weekly: modeltest.Window{Used: 0.4, ResetsAt: reset}})
			if w.furrow(0, "run", "--leftover", "12h"); !w.exists("$OUT/worked") {
				return false
			}
			w.keptOneStep(event.Capped)
			if !time.Now().Before(reset) || w.status().Reason != "budget" {
				t.Errorf("it ended at %s, with the reset at %s: %+v", time.Now(), reset, w.status())
			}
			return true
		})
	})
}

func TestRealLeftoverIsRefusedWithAKey(t *testing.T) {
	eachHarness(t, "claude codex", func(t *testing.T, harness string) {
		w := newRealWorld(t, harness, harnesstest.WithKey, oneCommand("true"))
		w.has(w.furrow(2, "run", "--leftover", "12h"), "an API key is paying")
		if w.calls() != 0 {
			t.Errorf("it made %d calls", w.calls())
		}
	})
}

func TestRealOverageIsWaitedOut(t *testing.T) {
	eachHarness(t, "claude codex", func(t *testing.T, harness string) {
		reset := fromNow(time.Hour)
		// Only one call is answered, so that one must be enough for furrow to end the launch.
		w := newRealWorld(t, harness, harnesstest.WithSubscription, modeltest.Replies(modeltest.Shell("echo work >work.txt"), modeltest.Reply{Hang: true}))
		w.model.SetQuota(modeltest.Quota{FiveHour: modeltest.Window{Used: 1, ResetsAt: reset}, Overage: true})
		run := w.start("loop")
		status := w.waitsFor(event.ForLimit, reset, view.Window{Name: event.FiveHour, Used: 1, ResetsAt: reset})
		w.has(status.Detail, "overage")
		w.furrow(0, "stop")
		run.exits(0)
		w.verdicts("rate_limited")
	})
}

// A gateway's token in the settings wins over the subscription, and Claude Code does not say so.
func TestRealClaudeOnAGatewayKeepsToTheDefaultBudget(t *testing.T) {
	t.Parallel()
	w := newRealWorld(t, "claude", harnesstest.WithSubscription, func(r modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Shell: fmt.Sprintf("echo %d >>work.txt", r.N), Tokens: event.Tokens{Input: 1, Output: 100_000}}
	})
	w.setup.Write(t, ".claude/settings.json", `{"env": {"ANTHROPIC_AUTH_TOKEN": "dummy-gateway-token"}}`)
	w.has(w.furrow(0, "loop", "--model", "claude-sonnet-4-6"), "an API key is paying (ANTHROPIC_AUTH_TOKEN is set in", "the default budget of $25.00")
	if status := w.status(); w.calls() != 17 || status.Cost < 25.5 || status.Cost > 25.51 {
		t.Errorf("after %d calls of $1.50 the status is %+v", w.calls(), status)
	}
}

func TestRealCodexStandsInForALoggedOutClaude(t *testing.T) {
	t.Parallel()
	w := newRealWorld(t, "claude", harnesstest.WithKey, modeltest.Replies(modeltest.Reply{Text: "The lexer is next.", Shell: "true"}, modeltest.Fail(modeltest.Auth)))
	spare := modeltest.New(t, oneCommand("touch work.txt"))
	codex := harnesstest.WithKey(t, "codex", spare)
	w.env = append(w.env, "SCRIPTED_KEY="+codex.Env.Get("SCRIPTED_KEY"))
	w.configure(strings.Replace(codex.TOML(), "[harness]", "[[harness.fallback]]", 1))
	w.has(w.furrow(0, "loop", "--max-steps", "1"), "by codex")
	w.verdicts("auth kept")
	if !spare.Requests()[0].Contains("The lexer is next.") {
		t.Error("the fallback was not shown the last words")
	}
}

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/harness/agent"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/testkit/modeltest"
)

// builtinTask writes a task for the built-in agent; settings continues the [harness] table.
func (w *world) builtinTask(server, settings string) {
	w.write("GOAL.md", "Create hello.txt, holding the word hello.\n")
	w.write("furrow.toml", fmt.Sprintf("[harness]\nname = 'builtin'\nbase_url = '%s/v1'\n%s\n", server, settings))
}

func TestAgentInAPipeline(t *testing.T) {
	t.Parallel()
	w, model := newWorld(t), modeltest.New(t, modeltest.Turns(modeltest.Shell("echo hi > made"), modeltest.Say("Made \x1b[2Jit.")))
	w.env = append(w.env, "OPENAI_BASE_URL="+model.URL+"/v1", "OPENAI_API_KEY=dummy")

	if got := w.sh(`echo "From stdin." | furrow agent --model m 2>"$OUT/progress"`); got != "Made it." || w.read("made") != "hi\n" {
		t.Errorf("printed %q, made %q", got, w.read("made"))
	}
	w.has(w.read("$OUT/progress"), "bash echo hi > made")
	if r := model.Wait(1); !r.Contains("From stdin.") || r.Model != "m" || r.Header.Get("Authorization") != "Bearer dummy" {
		t.Errorf("asked %+v", r)
	}

	var types []string
	for line := range strings.Lines(w.furrow(0, "agent", "--json", "--", "--as an argument")) {
		var e agent.Event
		w.must(json.Unmarshal([]byte(line), &e))
		types = append(types, string(e.Type))
	}
	w.has(strings.Join(types, " "), "start usage call output said usage end")
	w.has(model.Wait(3).Text, "--as an argument")
}

func TestAgentTakesFlagsOverSettingsAndExplainsFailure(t *testing.T) {
	t.Parallel()
	w, model := newWorld(t), modeltest.New(t, modeltest.Replies(modeltest.Fail(modeltest.Auth), modeltest.Fail(modeltest.Overflow), modeltest.Fail(modeltest.UsageLimit)))
	w.has(w.furrow(2, "agent", "Go."), "needs a server")
	w.builtinTask(model.URL, "model = 'qwen3-coder:30b'")
	w.has(w.furrow(2, "agent"), "no prompt")
	w.has(w.furrow(2, "agent", "--profile", "gone.toml", "Go."), "gone.toml")

	w.has(w.furrow(2, "agent", "Go."), "profile qwen3-coder", "401", "OPENAI_API_KEY")
	w.has(model.Wait(1).Body, `"top_k":20`)
	w.has(w.furrow(3, "agent", "Go.", "--model", "other"), "does not fit")
	w.lacks(model.Wait(2).Body, "top_k", "qwen")
	w.has(w.furrow(1, "agent", "Go."), "usage limit")
}

func TestBuiltinHarnessDoesATask(t *testing.T) {
	t.Parallel()
	w, model := newWorld(t), modeltest.New(t, modeltest.Replies(
		modeltest.Reply{Shell: "echo hello > hello.txt; touch .furrow/done"}, modeltest.Say("Greeted.")))
	w.builtinTask(model.URL, "[[gate]]\nrun = 'grep hello hello.txt'")
	w.write("mine.toml", "instructions = 'Mind the stones.'\n[sampling]\ntemperature = 0")
	w.env = append(w.env, "OPENAI_API_KEY=dummy")

	w.furrow(0, "run", "--profile", "mine.toml")
	w.verdicts("kept")
	if step := w.launches()[0]; step.Summary != "Greeted." || step.Usage().Tokens != model.Served() {
		t.Errorf("logged %+v, served %+v", step, model.Served())
	}
	first := model.Wait(1)
	w.has(first.Body, `"temperature":0,`, "holding the word hello")
	if strings.Count(first.Text, "Mind the stones.") != 1 || first.Header.Get("Authorization") != "Bearer dummy" {
		t.Errorf("asked with %v:\n%s", first.Header, first.Text)
	}
}

func TestBuiltinHarnessHearsThePersonAndTheWrapUpInMidStep(t *testing.T) {
	t.Parallel()
	w, model := newWorld(t), modeltest.New(t, func(r modeltest.Request) modeltest.Reply {
		working := modeltest.Shell(fmt.Sprintf("sleep 0.2; echo %d >> work", r.N))
		switch {
		case r.Contains("context is filling up"):
			return modeltest.Say("Wrapped up.")
		case r.Contains("Use tabs."):
			working.Context = 30_000
		}
		return working
	})
	w.builtinTask(model.URL, "")
	run := w.start("loop", "--max-steps", "1")
	model.Wait(1)
	w.furrow(0, "tell", "Use tabs.")
	run.exits(0)
	if steps := w.launches(); len(steps) != 1 || steps[0].Outcome != event.OK || steps[0].Summary != "Wrapped up." {
		t.Errorf("logged %+v", steps)
	}
}

func TestBuiltinHarnessFailuresBecomeOutcomes(t *testing.T) {
	t.Parallel()
	w, model := newWorld(t), modeltest.New(t, modeltest.Replies(
		modeltest.Fail(modeltest.Auth),
		modeltest.Reply{Fail: modeltest.RateLimit, RetryAfter: 20 * time.Minute},
		modeltest.Shell("echo half > work"), modeltest.Fail(modeltest.Overflow)))
	w.builtinTask(model.URL, "args = ['--no-such-flag']")
	w.has(w.furrow(2, "loop"), "no-such-flag")
	w.builtinTask(model.URL, "")
	w.has(w.furrow(2, "loop"), "401")

	run := w.start("loop", "--max-steps", "1")
	if until := time.Until(w.reaches(state.Waiting).Until); until < 18*time.Minute || until > 21*time.Minute {
		t.Errorf("waits for %v", until)
	}
	w.furrow(0, "retry")
	run.exits(0)
	w.verdicts("setup auth rate_limited kept")
	if last := w.launches()[3]; last.Outcome != event.Context {
		t.Errorf("logged %+v", last)
	}
}

//go:build live

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/view"
)

// llamaServer starts a real model on loopback, and returns its address.
func (w *world) llamaServer(args ...string) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	port := free.Addr().(*net.TCPAddr).Port
	free.Close()

	var log lockedBuffer
	server := exec.Command("../.tools/live/llama/bin/llama-server", append(args, "--model", "../.tools/live/model.gguf",
		"--host", "127.0.0.1", "--port", fmt.Sprint(port), "--ctx-size", "4096", "--parallel", "1", "--threads", "1", "--no-webui")...)
	server.Env, server.Stderr = w.env, &log
	if err := server.Start(); err != nil {
		w.t.Fatalf("%v; run scripts/live/install.sh", err)
	}
	w.t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
		if w.t.Failed() {
			w.t.Log(log.String())
		}
	})
	address := fmt.Sprintf("http://127.0.0.1:%d", port)
	w.eventually("the model is loaded", func() bool {
		response, err := http.Get(address + "/health")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return address
}

// liveRun gives the model a task, in the strict sandbox since nobody knows what it will run. What
// it makes of the task is left open. What furrow makes of that is checked.
func (w *world) liveRun(server string, maxSteps int) (view.Status, []view.Launch) {
	needsSandbox(w.t)
	w.builtinTask(server, `profile = "brief.toml"
args = ["--max-calls", "4"]
smart_zone = 0
[sandbox]
mode = "strict"
[[gate]]
run = "grep -qi hello hello.txt"`)
	w.write("brief.toml", "[sampling]\nmax_tokens = 80\n")
	run := w.start("run", "--max-steps", fmt.Sprint(maxSteps), "--max-generations", "1", "--max-time", "5m")
	select {
	case <-run.done:
	case <-time.After(6 * time.Minute):
	}
	exit, status, steps := run.wait(), w.status(), w.launches()
	w.t.Log(run.output())

	if green := w.command("/bin/sh", "-c", "grep -qi hello generation_1/hello.txt").Run() == nil; exit != 3 && (exit != 0 || !green) {
		w.t.Errorf("exited %d, and the gate's passing is %v", exit, green)
	}
	for _, step := range steps {
		w.t.Logf("step %d: %s, %s (%s): %+v", step.Step, step.Outcome, step.Verdict, step.Reason, step.Tokens)
		if step.Verdict == "" || step.Outcome == event.Failed {
			w.t.Errorf("a launch failed: %+v", step)
		}
	}
	if len(steps) == 0 || status.Tokens.Output == 0 || status.Tokens.CacheRead == 0 {
		w.t.Errorf("%d steps used %+v", len(steps), status.Tokens)
	}
	return status, steps
}

// With its own chat template the model is never shown the tools, so it can only talk.
func TestLiveModelThatOnlyTalksCollapses(t *testing.T) {
	w := newWorld(t)
	status, steps := w.liveRun(w.llamaServer(), 12)
	if slices.ContainsFunc(steps, func(s view.Launch) bool { return s.Verdict != event.Idle }) || status.Generations[0].Ended != "collapse" {
		t.Errorf("the steps were %q, and the generation ended as %q", story(steps), status.Generations[0].Ended)
	}
	w.has(w.furrow(0, "log", "1"), "called no tool")
}

func TestLiveModelWithTools(t *testing.T) {
	w := newWorld(t)
	_, steps := w.liveRun(w.llamaServer("--chat-template-file", "../scripts/live/tools.jinja"), 2)
	var transcripts string
	for _, step := range steps {
		transcripts += w.furrow(0, "log", fmt.Sprint(step.Step))
	}
	w.has(transcripts, "did ", "got ")
}

func TestLivePromptLongerThanTheWindow(t *testing.T) {
	w := newWorld(t)
	out := w.sh(`seq 5000 | furrow agent --json --base-url ` + w.llamaServer() + `/v1 || echo "exit $?"`)
	w.has(out, `"window":4096`, `"outcome":"context"`, "exit 3")
}

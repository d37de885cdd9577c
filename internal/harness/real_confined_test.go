//go:build harnesses

package harness

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/testkit/harnesstest"
	"github.com/furrow/furrow/internal/testkit/modeltest"
)

// confine makes the launch run as an ordinary user, who can write only where the agent says it must.
func (r *rig) confine(a *Harness) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		r.Skip("bubblewrap is not installed")
	}
	r.launch.Temp = r.TempDir()
	wrap := []string{bwrap, "--unshare-user", "--uid", "1000", "--ro-bind", "/", "/", "--dev", "/dev"}
	for _, path := range append([]string{r.launch.Workspace, r.launch.Scratch, r.launch.Temp}, a.StateDirs...) {
		if _, err := os.Stat(path); err != nil && os.MkdirAll(path, 0o700) != nil {
			r.Fatal(err)
		}
		wrap = append(wrap, "--bind", path, path)
	}
	r.launch.Run = func(ctx context.Context, c proc.Cmd) (proc.Result, error) {
		c.Wrap = wrap
		return proc.Run(ctx, c)
	}
	if c, ok := a.adapter.(*claude); ok {
		c.root = false
	}
}

func TestRealOnAReadOnlyMachineWithALongPrompt(t *testing.T) {
	each(t, harnesstest.Names(), func(t *testing.T, name string) {
		r := newRig(t, name, harnesstest.WithKey, modeltest.Replies(modeltest.Shell("mktemp && id -u >made"), modeltest.Say("Done.")))
		r.launch.Prompt = strings.Repeat("Plough the field.\n", 17_000) + "Then rest."
		a := r.open()
		r.confine(a)
		result := a.Run(t.Context(), r.launch)
		if made := readSettings(filepath.Join(r.launch.Dir, "made")); result.Outcome != event.OK || string(made) != "1000\n" || result.PeakContext == 0 {
			t.Fatalf("got %+v and %q", result, made)
		}
		if !r.last().Contains("Then rest.") {
			t.Error("the end of the prompt is missing")
		}
	})
}

// As root, Claude Code asks for whatever furrow has not allowed by name, and nobody answers.
func TestRealClaudeMayWorkAsRoot(t *testing.T) {
	var dir string
	outside := t.TempDir()
	r := newRig(t, "claude", harnesstest.WithKey, func(request modeltest.Request) modeltest.Reply {
		return modeltest.Replies(
			modeltest.Shell("git init -q && mkdir -p old/x && rm -rf old && for i in $(seq 2); do echo $i; done >"+outside+"/shell"),
			modeltest.Tool("Write", map[string]string{"file_path": dir + "/.furrow/done", "content": "done"}),
			modeltest.Tool("Write", map[string]string{"file_path": outside + "/tool", "content": "done"}),
			modeltest.Say("Done."))(request)
	})
	dir = r.launch.Dir
	r.run(event.OK)
	for _, path := range []string{outside + "/shell", dir + "/.furrow/done", outside + "/tool"} {
		if !isFile(path) {
			t.Errorf("%s was not written", path)
		}
	}
}

func TestRealCompactionEndsTheStep(t *testing.T) {
	each(t, subscribers(), func(t *testing.T, name string) {
		r := newRig(t, name, harnesstest.WithKey, modeltest.Replies(
			modeltest.Shell("true"), modeltest.Shell("pwd"), modeltest.Reply{Shell: "ls", Context: 390_000}, modeltest.Shell("sleep 600")))
		r.settings.SmartZone = 1e6
		if result := r.run(event.Capped); !strings.Contains(result.Reason, "compact") {
			t.Errorf("got %+v", result)
		}
	})
}

func TestRealWithNoLogin(t *testing.T) {
	each(t, []string{"claude", "gemini", "opencode", "pi", "deepagents"}, func(t *testing.T, name string) {
		r := newRig(t, name, harnesstest.WithKey, nil)
		r.Env = r.Env.Without(func(name string) bool { return strings.HasSuffix(name, "_KEY") })
		if r.Agent.Model == "scripted/one" {
			r.Agent.Model = "anthropic/claude-sonnet-4-5"
		}
		r.run(event.Auth)
	})
}

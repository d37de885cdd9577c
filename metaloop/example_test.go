package metaloop_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/metaloop"
)

// A program runs a task with settings and an environment of its own, watches it, and steers it.
func Example() {
	root, _ := os.MkdirTemp("", "example-")
	defer os.RemoveAll(root)
	dir := filepath.Join(root, "task")
	if err := os.Mkdir(dir, 0o755); err != nil {
		panic(err)
	}
	config, err := configs.Load(dir) // the defaults, since there is no furrow.toml
	if err != nil {
		panic(err)
	}
	// This agent changes nothing until its prompt has the person's message.
	config.Harness.Command = "if grep -q 'Say hello'; then echo hello >>greeting; echo Said hello; fi"
	config.Gates = []configs.Gate{{Run: "test ! -e mistake"}}
	config.Collapse.Enabled = false

	run, err := metaloop.Start(context.Background(), metaloop.Options{
		Dir: dir, Goal: "Greet the world", InPlace: true, Config: &config,
		Env: []string{"PATH=" + os.Getenv("PATH"), "FURROW_HOME=" + filepath.Join(root, "state")},
	})
	if err != nil {
		panic(err)
	}
	if err := run.Tell("Say hello"); err != nil {
		panic(err)
	}
	for e := range run.Follow(context.Background()) {
		if e.Step != nil && e.Step.Verdict == "kept" {
			fmt.Println(e.Step.Summary)
			break
		}
	}
	if err := run.Stop(); err != nil {
		panic(err)
	}
	result, err := run.Wait()
	fmt.Println(result.Reason, err)
	// Output:
	// Said hello
	// stopped <nil>
}

func options(t *testing.T, settings string) metaloop.Options {
	o := metaloop.Options{Dir: t.TempDir(), Goal: "Work", InPlace: true, Env: []string{"PATH=/usr/bin:/bin", "FURROW_HOME=" + t.TempDir(), "WORD=given"}}
	if err := os.WriteFile(filepath.Join(o.Dir, configs.FileName), []byte(settings), 0o644); err != nil {
		t.Fatal(err)
	}
	return o
}

func TestErrorsThatAProgramCanTellApart(t *testing.T) {
	// The built-in agent is part of the furrow command, which this program is not.
	_, err := metaloop.Run(t.Context(), options(t, "[harness]\nname = 'builtin'\nmodel = 'm'\nbase_url = 'http://127.0.0.1:1/v1'"))
	if !errors.Is(err, metaloop.ErrSetup) || !strings.Contains(err.Error(), "[harness] bin") {
		t.Errorf("the built-in agent with no furrow on PATH: %v", err)
	}

	o := options(t, "[harness]\ncommand = 'echo \"$WORD, ${FURROW_BIN:-none}\"; echo Well? >.furrow/ask'")
	run, err := metaloop.Start(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	for e := range run.Follow(t.Context()) {
		if e.Step != nil {
			break
		}
	}
	if _, err := metaloop.Run(t.Context(), o); !errors.Is(err, metaloop.ErrRunning) || errors.Is(err, metaloop.ErrSetup) {
		t.Errorf("a second run: %v", err)
	}
	if err := run.Stop(); err != nil {
		t.Error(err)
	}
	if result, err := run.Wait(); err != nil || result.Reason != "stopped" || !errors.Is(run.Tell("late"), metaloop.ErrClosed) {
		t.Errorf("got %+v, %v", result, err)
	}
	var story string
	for e := range run.Follow(t.Context()) { // which starts over, also after the end
		if story += e.Text + "\n"; e.Step != nil && e.Step.Summary != "given, none" {
			t.Errorf("the step said %q", e.Step.Summary)
		}
	}
	if !strings.HasPrefix(story, "run started") || !strings.Contains(story, "step 1 idle") || !strings.HasSuffix(story, "run stopped\n") {
		t.Errorf("got:\n%s", story)
	}
}

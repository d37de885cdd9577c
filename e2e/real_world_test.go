//go:build harnesses

package e2e

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/furrow/furrow/internal/testkit/harnesstest"
	"github.com/furrow/furrow/internal/testkit/modeltest"
)

// A realWorld is a world whose agent is a real harness, in front of a scripted model.
type realWorld struct {
	*world
	setup harnesstest.Setup
	model *modeltest.Server
}

// A login is harnesstest.WithKey or harnesstest.WithSubscription.
type login func(testing.TB, string, *modeltest.Server) harnesstest.Setup

func newRealWorld(t *testing.T, harness string, logIn login, script modeltest.Script) *realWorld {
	t.Helper()
	w := &realWorld{model: modeltest.New(t, script)}
	w.setup = logIn(t, harness, w.model)
	w.world = newWorld(t)
	w.env = append(w.env, w.setup.Env.With("PATH", basePath+":"+w.setup.Env.Get("PATH"))...) // the last value of a name wins
	w.write("GOAL.md", "Work on the test's goal.\n")
	w.configure("")
	return w
}

// configure writes furrow.toml; settings continues the [harness] table.
func (w *realWorld) configure(settings string) { w.write("furrow.toml", w.setup.TOML()+settings+"\n") }

// eachHarness runs a test for each harness, side by side.
func eachHarness(t *testing.T, names string, test func(t *testing.T, harness string)) {
	t.Parallel()
	for name := range strings.FieldsSeq(names) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name)
		})
	}
}

// oneCommand is a model that runs the same command in every step, and then ends its turn.
func oneCommand(command string) modeltest.Script {
	return modeltest.Turns(modeltest.Shell(command), modeltest.Say("That is this step's work."))
}

// calls counts every model call, with tools or without.
func (w *realWorld) calls() int { return len(w.model.Requests()) + len(w.model.SideCalls()) }

func (w *realWorld) lastRequest() modeltest.Request {
	w.t.Helper()
	requests := w.model.Requests()
	if len(requests) == 0 {
		w.t.Fatal("the model was never called")
	}
	return requests[len(requests)-1]
}

// countsWhatWasServed checks the run's tokens against the model's own books.
func (w *realWorld) countsWhatWasServed() {
	w.t.Helper()
	if counted, served := w.status().Usage().Tokens, w.model.Served(); counted != served || served.Output == 0 {
		w.t.Errorf("furrow counted %+v, and the model served %+v", counted, served)
	}
}

// handOver gives the task and the harness's home to an ordinary user, as whom furrow then runs.
func (w *realWorld) handOver() {
	w.t.Helper()
	const nobody = 65534
	if err := os.Lchown(w.root, nobody, nobody); err != nil {
		w.t.Skip("only the real root can act as another user:", err)
	}
	for _, root := range []string{w.root, filepath.Dir(w.setup.Home)} {
		w.must(filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }))
	}
	w.user = &syscall.Credential{Uid: nobody, Gid: nobody}
}

// recordedNone checks that no file of furrow's state holds any of the values.
func (w *realWorld) recordedNone(values ...string) {
	w.t.Helper()
	w.must(filepath.WalkDir(w.state, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if packed, notGzip := gzip.NewReader(bytes.NewReader(data)); notGzip == nil {
			data, err = io.ReadAll(packed)
		}
		for _, value := range values {
			if bytes.Contains(data, []byte(value)) {
				w.t.Errorf("%s holds the secret %q", path, value)
			}
		}
		return err
	}))
}

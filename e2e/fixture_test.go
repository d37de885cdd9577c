package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/record/state"
)

func jsonLines(text string) gjson.Result {
	return gjson.Parse("[" + strings.ReplaceAll(strings.TrimSpace(text), "\n", ",") + "]")
}

// extends reports whether some JSON is what an earlier release printed, but for added fields.
func extends(got, earlier gjson.Result) bool {
	if !earlier.IsObject() && !earlier.IsArray() {
		return got.Raw == earlier.Raw
	}
	same := got.IsArray() == earlier.IsArray() && len(got.Array()) == len(earlier.Array())
	earlier.ForEach(func(key, value gjson.Result) bool {
		same = same && extends(got.Get(key.String()), value)
		return same
	})
	return same
}

// printsAsEver compares a task's JSON with what the release that stored it printed.
func (w *world) printsAsEver(dir, prefix string) {
	for _, command := range []string{"status", "log"} {
		golden, err := os.ReadFile(prefix + command + ".json")
		if got := strings.ReplaceAll(w.furrow(0, "-C", dir, command, "--json"), w.root, "$ROOT"); err != nil || !extends(jsonLines(got), jsonLines(string(golden))) {
			w.t.Errorf("%s: furrow %s --json gives\n%s\nwant\n%s%v", prefix, command, got, golden, err)
		}
	}
}

// State that any release has stored must open, whole. scripts/fixture.sh made the fixtures.
func TestStoredStateOpens(t *testing.T) {
	t.Parallel()
	fixtures, _ := filepath.Glob(filepath.Join("testdata", "state-format-*.tar.gz"))
	if len(fixtures) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, fixture := range fixtures {
		w := newWorld(t)
		if out, err := exec.Command("tar", "--no-same-owner", "-C", w.root, "-xzpf", fixture).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		w.printsAsEver(".", strings.TrimSuffix(fixture, "tar.gz"))
		if w.exists("../team") {
			w.printsAsEver("../team", strings.TrimSuffix(fixture, "tar.gz")+"team.")
			w.has(w.furrow(0, "queue", "list", "--json"), `/team"`, `"priority":2`)
			w.has(w.furrow(0, "schedule", "list"), "@yearly")
			w.has(w.furrow(0, "worker", "list"), "box", "offline")
			w.has(w.furrow(0, "-C", "../team", "run", "--max-generations", "1"), "going on in generation 3", "2 of 2 done")
		}
		status := w.status()
		if status.State != state.Stopped || status.Steps != 2 || len(status.Generations) != 2 || *status.Best.Holdout != 6 || status.Asks[0].Text != "Higher still?" {
			t.Fatalf("%s: %+v", fixture, status)
		}
		w.verdicts("kept rejected discarded idle kept kept")
		w.has(w.furrow(0, "log", "5"), "Keep it short", "+5", "Did step 5")
		w.furrow(0, "restore", "2", "--to", "../two")
		if info, err := os.Stat(w.path("../two/value")); err != nil || info.Mode() != 0o600 || !w.exists("../two/bad") || !w.exists("../two/empty") {
			t.Fatalf("step 2 came back as %v, %v", info, err)
		}

		w.furrow(0, "answer", "1", "yes")
		w.has(w.furrow(0, "run"), "run resumed", "step 7 kept (score 7)", "the budget of 3 steps")
	}
}

func TestOnlyAddedFieldsExtendJSON(t *testing.T) {
	const earlier = `{"a":[{"b":1}]}` + "\n" + `{"c":"d"}`
	for got, want := range map[string]bool{
		`{"a":[{"b":1,"e":2}]} {"c":"d"}`: true, `{"a":[{"b":2}]} {"c":"d"}`: false, `{"a":[{"b":1}]}`: false, `{"a":[{"b":1},{}]} {"c":"d"}`: false,
	} {
		if extends(jsonLines(strings.ReplaceAll(got, " ", "\n")), jsonLines(earlier)) != want {
			t.Errorf("%s: want %v", got, want)
		}
	}
}

package job

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/record/event"
)

func TestAReportIsBroughtWithinBounds(t *testing.T) {
	var wild Launched
	wild.Result = harness.Result{Outcome: "kept", Payer: "nobody", Summary: strings.Repeat("x", 1<<20)}
	wild.Usage = event.Usage{Cost: -100, Tokens: event.Tokens{Input: math.MaxInt64, Output: -1}}
	for _, dir := range []string{"sub", "../..", "/etc"} {
		wild.Signals.Asks = append(wild.Signals.Asks, event.Ask{Kind: event.Action, Argv: []string{"ls"}, Dir: dir})
	}
	got := wild.Bounded(func(dir string) string { return filepath.Join("/generation", dir) })
	if got.Outcome != event.Failed || got.Payer != "" || len(got.Summary) > 3000 {
		t.Errorf("outcome %q, payer %q, and a summary of %d bytes", got.Outcome, got.Payer, len(got.Summary))
	}
	if got.Usage != (event.Usage{Tokens: event.Tokens{Input: 1 << 40}}) {
		t.Errorf("%+v", got.Usage)
	}
	var dirs []string
	for _, ask := range got.Signals.Asks {
		dirs = append(dirs, ask.Dir)
	}
	if want := "/generation/sub /generation /generation"; strings.Join(dirs, " ") != want {
		t.Errorf("the actions would run in %q", dirs)
	}
	if opened := (Opened{Commit: "--output=x"}).Bounded(); opened.Commit != "" {
		t.Errorf("%q is taken for a commit", opened.Commit)
	}
}

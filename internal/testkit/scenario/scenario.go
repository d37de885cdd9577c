// Package scenario runs tests that are written as text: some events, a question to a pure function, and
// its answer. Run a test with -rewrite to take the present answers, and read the diff.
//
// Every file knows these commands; a test adds its own.
//
//	reset          start again, with the input as furrow.toml
//	events         fold the input, one event a line: its stored name and, if it has one, its body as JSON
//	later by=1h    move the clock
package scenario

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// A World is a task as the scenario has left it so far.
type World struct {
	Config configs.Config
	State  state.State
	Now    time.Time
}

// Run runs the scenarios in a file or directory. answer gets the commands that it does not know.
func Run(t *testing.T, path string, answer func(World, *datadriven.TestData) string) {
	datadriven.Walk(t, path, func(t *testing.T, path string) {
		var w World
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			var err error
			switch d.Cmd {
			case "reset":
				w = World{Now: time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)}
				w.Config, err = configs.Parse(d.Input, t.TempDir(), nil)
			case "events":
				err = w.fold(d.Input)
			case "later":
				var by time.Duration
				d.ScanArgs(t, "by", &by)
				w.Now = w.Now.Add(by)
			default:
				return answer(w, d)
			}
			if err != nil {
				d.Fatalf(t, "%v", err)
			}
			return ""
		})
	})
}

// fold takes a line that starts with @N for an event of generation N.
func (w *World) fold(lines string) error {
	for line := range strings.Lines(lines) {
		generation := "0"
		if rest, named := strings.CutPrefix(line, "@"); named {
			generation, line, _ = strings.Cut(rest, " ")
		}
		kind, body, _ := strings.Cut(strings.TrimSpace(line), " ")
		var e event.Event
		if err := e.UnmarshalJSON(fmt.Appendf(nil, `{"generation":%s,"kind":%q,"body":%s}`, generation, kind, cmp.Or(body, "{}"))); err != nil {
			return fmt.Errorf("%s: %w", line, err)
		}
		e.Seq, e.At = w.State.Seq+1, w.Now
		w.State = w.State.Apply(e)
	}
	return nil
}

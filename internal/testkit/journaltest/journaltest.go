// Package journaltest writes a task's history without running anything, for tests of what shows it.
// The journal, the snapshots and the socket are the real ones.
package journaltest

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/service/control"
)

// Hostile would do harm in a page, a Markdown reader, a spreadsheet or a terminal that obeyed it.
const Hostile = `=1+1 "><img src=x onerror="document.title='owned'"></pre><script>document.title='owned'</script>` +
	" [click](javascript:alert(1)) ![](http://127.0.0.1:1/x.png) | `\x1b]0;owned\x07\x1b[2J\u202e\tend"

// A Task has an open journal, and answers on its socket as a live run does.
type Task struct {
	home.Task
	Journal *journal.Journal
	Hub     *control.Hub
	Now     func() time.Time // stamps the events

	t          testing.TB
	close      func()
	steps      int
	generation int
	good       event.Good
}

// New registers a task in dir, and opens a run and a first generation, which starts from the files in dir.
func New(t testing.TB, h home.Home, dir string, run event.RunOpened) *Task {
	t.Helper()
	registered, err := h.Register(dir)
	must(t, err)
	task := &Task{Task: registered, Now: time.Now, t: t}
	task.Journal, err = journal.Open(registered.Journal(), time.Second, func() time.Time { return task.Now() })
	must(t, err)
	task.Hub = control.NewHub(task.Journal)
	stop, err := task.Hub.Serve(registered)
	must(t, err)
	task.close = func() {
		stop()
		_ = task.Journal.Close()
	}
	t.Cleanup(task.Close)
	run.Harness, run.Sandbox = cmp.Or(run.Harness, "command"), cmp.Or(run.Sandbox, event.Guard)
	task.Append(run)
	task.NextGeneration()
	return task
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Close lets go of the journal and the socket, as a run's process does when it exits.
func (t *Task) Close() {
	t.close()
	t.close = func() {}
}

// Append records events.
func (t *Task) Append(events ...event.Body) {
	t.t.Helper()
	must(t.t, t.Journal.Append(events...))
}

// Write puts a file in the task's directory.
func (t *Task) Write(name, content string) {
	t.t.Helper()
	path := filepath.Join(t.Dir, name)
	must(t.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t.t, os.WriteFile(path, []byte(content), 0o644))
}

// Save makes a snapshot of the task's directory.
func (t *Task) Save() string {
	t.t.Helper()
	store, err := snapshot.Open(t.Snapshots(), os.Environ(), t.ID)
	must(t.t, err)
	scan, err := (&snapshot.Scanner{Dir: t.Dir}).Scan(snapshot.Rules{Skip: func(_, name string) bool { return name == home.SignalDir }})
	must(t.t, err)
	id, err := store.Save(scan.Tree, t.Dir, "", "test")
	must(t.t, err)
	return id
}

// NextGeneration opens a generation that starts from the files as they are.
func (t *Task) NextGeneration() {
	t.t.Helper()
	t.generation++
	t.good = event.Good{Snapshot: t.Save()}
	t.Append(event.GenerationOpened{Generation: t.generation, Dir: ".", Snapshot: t.good.Snapshot})
}

// Launch returns the event that starts the next step.
func (t *Task) Launch() event.Launched {
	return event.Launched{Launch: t.steps + 1, Step: t.steps + 1, Generation: t.generation, Harness: "command"}
}

// Step returns the events of the next step, with what was left out filled in. By default it is
// kept, and changes no file.
func (t *Task) Step(ended event.LaunchEnded, decided event.Decided) []event.Body {
	launched := t.Launch()
	t.steps++
	ended.Outcome = cmp.Or(ended.Outcome, event.OK)
	decided.Step, decided.Generation, decided.Verdict = t.steps, t.generation, cmp.Or(decided.Verdict, event.Kept)
	decided.Before, decided.Snapshot = t.good.Snapshot, cmp.Or(decided.Snapshot, t.good.Snapshot)
	if decided.Verdict == event.Kept {
		t.good = event.Good{Snapshot: decided.Snapshot, Step: t.steps, Gates: decided.Good.Gates}
		if decided.Score != nil {
			t.good.Score = &event.Score{Mean: *decided.Score, Readings: 1}
		}
	}
	decided.Good = t.good
	return []event.Body{launched, ended, decided}
}

// Ask records a step that asks.
func (t *Task) Ask(asks ...event.Ask) {
	t.t.Helper()
	t.Append(t.Step(event.LaunchEnded{}, event.Decided{Asks: asks})...)
}

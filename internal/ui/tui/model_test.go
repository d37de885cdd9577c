package tui

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/internal/testkit/journaltest"
)

// A screen is the model, fed by hand.
type screen struct {
	tea.Model
	task *journaltest.Task
	next view.Cursor
	now  time.Time
}

func newScreen(t *testing.T, run event.RunOpened) *screen {
	t.Parallel()
	s := &screen{task: journaltest.New(t, home.Home(t.TempDir()), t.TempDir(), run), now: time.Now()}
	s.Model = newModel(Options{Source: s.task.Hub}, palette{}, func() time.Time { return s.now })
	return s
}

func (s *screen) send(msg tea.Msg) {
	var cmd tea.Cmd
	if s.Model, cmd = s.Update(msg); cmd != nil {
		s.Model, _ = s.Update(cmd())
	}
}

func (s *screen) look() string {
	u, _ := s.task.Hub.Look(context.Background(), control.Query{Since: &s.next})
	s.next = u.Next
	s.send(u)
	return s.View().Content
}

func (s *screen) press(keys string) {
	_ = readKeys(strings.NewReader(keys), func(k key) { s.send(k) })
}

func TestThePanelShowsThePresentAndFits(t *testing.T) {
	s := newScreen(t, event.RunOpened{Better: "higher", Budget: event.RunBudget{Steps: 10, Cost: new(25.0)}})
	s.task.Append(s.task.Step(event.LaunchEnded{}, event.Decided{Score: new(1.0)})...)
	s.task.Append(s.task.Step(event.LaunchEnded{}, event.Decided{Verdict: event.Rejected})...)
	s.task.Append(s.task.Step(event.LaunchEnded{}, event.Decided{Score: new(3.0)})...)
	s.task.Append(event.QuotaRead{Windows: []event.Window{{Name: event.Weekly, Used: 0.5, ResetsAt: s.now.Add(time.Hour)}}}, s.task.Launch())
	s.task.Hub.SetProgress(1, view.Progress{Context: 20_000, Zone: 80_000})
	s.task.Hub.Show(1, event.Activity{Kind: event.Did, Text: "make " + strings.Repeat("界", 200)})
	s.task.Hub.Show(1, event.Activity{Kind: event.Said, Text: "\x1b[2Jhello"})
	panel := s.look()
	for _, want := range []string{"Step 4", "$ make", "| hello", "✓✗✓", "▁ █", "best 3", "20.0k of 80.0k", "3 of 10", "50% used"} {
		if !strings.Contains(panel, want) {
			t.Errorf("the panel lacks %q:\n%s", want, panel)
		}
	}
	if strings.Contains(panel, "\x1b") || strings.Contains(panel, "cost") {
		t.Errorf("it holds an escape code, or a cost that was never reported:\n%q", panel)
	}
	for _, size := range []tea.WindowSizeMsg{{Width: 80, Height: 24}, {Width: 40, Height: 10}, {Width: 2, Height: 6}} {
		s.send(size)
		rows := strings.Split(s.look(), "\n")
		if len(rows) >= size.Height || slices.ContainsFunc(rows, func(row string) bool { return ansi.StringWidth(row) >= size.Width }) {
			t.Errorf("it does not fit %v:\n%s", size, strings.Join(rows, "\n"))
		}
	}
}

func TestAWaitCountsDown(t *testing.T) {
	s := newScreen(t, event.RunOpened{})
	s.task.Append(event.Waiting{Until: s.now.Add(90 * time.Second), Detail: "the limit is reached"})
	before := s.look()
	s.now = s.now.Add(time.Minute)
	if after := s.look(); !strings.Contains(before, "Waiting 1m 30s") || !strings.Contains(after, "Waiting 30s") || !strings.Contains(after, "the limit") {
		t.Error(before, after)
	}
}

func TestOnlyTheWholeWordApproves(t *testing.T) {
	s := newScreen(t, event.RunOpened{})
	request := func(id string) event.Ask {
		return event.Ask{ID: id, Kind: event.Action, Argv: []string{"git", "push", "; rm -rf x"}}
	}
	s.press("approve") // typed before there was anything to approve
	s.task.Ask(request("1"), request("2"), request("3"))
	if panel := s.look(); !strings.Contains(panel, "git push '; rm -rf x'") {
		t.Error(panel)
	}
	s.press("\ny\nyes\na\n1\napprove it not\napprove")
	if _, err := s.task.Hub.Send(t.Context(), control.Command{Verb: control.Deny, ID: "1"}); err != nil {
		t.Fatal("the first request is closed already: ", err)
	}
	s.look()
	s.press("\n") // the word was typed for another request
	if open := s.task.Journal.State().Asks.Open(); len(open) != 2 {
		t.Fatalf("%d are open", len(open))
	}
	s.press("approve\napprove\n")
	s.look()
	s.press("deny not now\n")
	asks := s.task.Journal.State().Asks
	if asks[1].Reply != event.Approved || asks[2].Reply != event.Denied || asks[2].Answer != "not now" {
		t.Errorf("%+v", asks)
	}
}

func TestAnAnswerCanBeEdited(t *testing.T) {
	s := newScreen(t, event.RunOpened{})
	s.task.Ask(event.Ask{ID: "1", Kind: event.Question, Text: "Which?"})
	s.look()
	s.press("no\x15quite wrong\x17\x1b[A\x1b[1;5Créé\x7f\r")
	if got := s.task.Journal.State().Asks[0].Answer; got != "quite ré" {
		t.Errorf("%q", got)
	}
}

func TestALongCommandIsNeverShownInPart(t *testing.T) {
	s := newScreen(t, event.RunOpened{})
	s.task.Ask(event.Ask{ID: "1", Kind: event.Action, Argv: []string{"echo", strings.Repeat("x", 5000), "last"}})
	if panel := s.look(); strings.Contains(panel, "echo") || !strings.Contains(panel, "read it above") {
		t.Error(panel)
	}
	// One who starts to watch later has it in the story all the same, and once.
	u, _ := s.task.Hub.Look(t.Context(), control.Query{})
	story := story{told: map[string]bool{}}
	if told := strings.Join(story.rows(u, 80), "\n"); strings.Count(told, "x") != 5000 || !strings.Contains(told, "last") || story.rows(u, 80) != nil {
		t.Error(told)
	}
}

func FuzzWrapLosesNothing(f *testing.F) {
	f.Add("rm -rf /a/very/long/path/that/does/not/fit 界界界界界界界界 b", uint8(10))
	f.Add(journaltest.Hostile, uint8(20))
	f.Fuzz(func(t *testing.T, s string, columns uint8) {
		line := strings.ReplaceAll(text.Quote(s), `\`, "/")
		rows := wrap(line, int(columns))
		if joined := strings.NewReplacer("\\\n", "", "\n", " ").Replace(strings.Join(rows, "\n")); joined != line {
			t.Errorf("%q became %q", line, rows)
		}
		if slices.ContainsFunc(rows, func(row string) bool { return ansi.StringWidth(row) > max(int(columns), narrowest) }) {
			t.Errorf("too wide: %q", rows)
		}
	})
}

func FuzzReadKeys(f *testing.F) {
	f.Add("a\x1b[1;5C\x1bOA\x1b\x03\xffé\x1b[")
	f.Fuzz(func(t *testing.T, typed string) {
		interrupts := 0
		err := readKeys(strings.NewReader(typed), func(k key) {
			if k == interrupt {
				interrupts++
			}
			if k == escape || k == utf8.RuneError {
				t.Errorf("%q gives the key %q", typed, rune(k))
			}
		})
		if err != io.EOF || interrupts != strings.Count(typed, "\x03") { //nolint:errorlint // it is passed on as it is
			t.Errorf("%q: %v, after %d Ctrl-Cs", typed, err, interrupts)
		}
	})
}

func TestEachGenerationHasALaneThatFits(t *testing.T) {
	s := newScreen(t, event.RunOpened{})
	s.task.Append(event.SideBySide{Parallel: 30})
	s.task.Append(s.task.Step(event.LaunchEnded{}, event.Decided{})...)
	for n := 2; n <= 30; n++ {
		s.task.Append(event.GenerationOpened{Generation: n, Harness: "codex"}, event.Launched{Launch: n, Step: n, Generation: n, Harness: "codex"})
	}
	s.task.Hub.Show(2, event.Activity{Kind: event.Did, Text: "make two"})
	s.task.Hub.Show(3, event.Activity{Kind: event.Said, Text: "\x1b[2Jthree"})
	if err := s.task.Journal.Ledger(1).Append(event.Waiting{Cause: event.ForLimit, Detail: "the limit"}); err != nil {
		t.Fatal(err)
	}
	panel := s.look()
	for _, want := range []string{`30 generations side by side`, `1 ✓ +waiting .*the limit`, `2 +codex step 2 .*\$ make two\n`, `3 +codex step 3 .*\| three\n`, `and 17 more`} {
		if !regexp.MustCompile(want).MatchString(panel) || strings.Contains(panel, "\x1b") || strings.Count(panel, "\n") >= 24 {
			t.Errorf("the panel lacks %q:\n%s", want, panel)
		}
	}
}

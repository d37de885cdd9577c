package harness

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
)

// A recorder is an Observer that keeps everything, and can react to what it sees.
type recorder struct {
	activities []event.Activity
	progress   []Progress
	windows    []event.Window
	delivered  []int
	onActivity func(event.Activity)
}

func (r *recorder) Progress(p Progress)    { r.progress = append(r.progress, p) }
func (r *recorder) Quota(w []event.Window) { r.windows = w }
func (r *recorder) Delivered(id int)       { r.delivered = append(r.delivered, id) }
func (r *recorder) Activity(a event.Activity) {
	if r.activities = append(r.activities, a); r.onActivity != nil {
		r.onActivity(a)
	}
}

func (r *recorder) saw(kind event.ActivityKind, part string) bool {
	return slices.ContainsFunc(r.activities, func(a event.Activity) bool { return a.Kind == kind && strings.Contains(a.Text, part) })
}

// awkwardDir returns a new directory whose path needs quoting in a shell, in JSON and in a glob.
func awkwardDir(t testing.TB) string {
	dir := filepath.Join(t.TempDir(), `поле [it's] "$x"`)
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	return dir
}

func newLaunch(t testing.TB) (Launch, *recorder) {
	seen, dir := &recorder{}, awkwardDir(t)
	return Launch{
		Prompt: "Plough the field.", Dir: dir, Workspace: dir, Scratch: awkwardDir(t),
		Env: proc.Env{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir(), "TZ=UTC"}, Run: proc.Run, Observer: seen,
	}, seen
}

func mustOpen(t testing.TB, settings configs.Harness, env proc.Env) *Harness {
	t.Helper()
	a, err := Open(settings.Agent, settings, t.TempDir(), env)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func commandAgent(t testing.TB, line string, settings configs.Harness) *Harness {
	settings.Command = line
	return mustOpen(t, settings, nil)
}

func TestCommandGetsThePromptAndItsArguments(t *testing.T) {
	l, seen := newLaunch(t)
	l.Env = l.Env.With("ANIMA_TASK_DIR", "/task")
	args := []string{"it's", "$HOME; false", "a\tb"}
	a := commandAgent(t, `cat - "$FURROW_PROMPT_FILE" "$ANIMA_PROMPT_FILE" >got; echo oops >&2; printf '<%s>'`+"\n", configs.Harness{Agent: configs.Agent{Args: args}})

	r := a.Run(t.Context(), l)
	if want := "<it's><$HOME; false><a\tb>"; r.Outcome != event.OK || r.Summary != want || !seen.saw(event.Said, want) || !seen.saw(event.Stumble, "oops") {
		t.Errorf("got %+v after %v", r, seen.activities)
	}
	if got, _ := os.ReadFile(filepath.Join(l.Dir, "got")); string(got) != strings.Repeat(l.Prompt, 3) {
		t.Errorf("the command read %q", got)
	}
}

func TestCommandOutcomes(t *testing.T) {
	const limit = `echo "You've hit your limit"`
	for line, want := range map[string]event.Outcome{
		limit + "; " + limit + " >&2":               event.OK,
		"echo 'no more OATS today'":                 event.OK,
		"echo 'no more OATS today' >&2":             event.RateLimited,
		"echo 'barn (empty' >&2; exit 1":            event.RateLimited,
		limit + " >&2; exit 1":                      event.RateLimited,
		"echo warning >&2; " + limit + "; exit 1":   event.RateLimited,
		limit + "; seq 5; exit 1":                   event.Failed,
		"echo 'FAIL: line 429: got 500' >&2; false": event.Failed,
		"echo 'Not logged in' >&2; exit 3":          event.Auth,
		"no-such-program":                           event.Setup,
		"/dev/null":                                 event.Setup,
		"kill -SEGV $$":                             event.Failed,
	} {
		l, _ := newLaunch(t)
		r := commandAgent(t, line, configs.Harness{LimitPatterns: []string{`no more \w+ today`, "barn (empty", ""}}).Run(t.Context(), l)
		if r.Outcome != want || (r.Reason == "") != (want == event.OK) {
			t.Errorf("%s: got %+v, want %s", line, r, want)
		}
	}
}

func TestSummaryIsTheEndOfStdout(t *testing.T) {
	l, _ := newLaunch(t)
	l.Prompt = strings.Repeat("unread ", 100_000)
	r := commandAgent(t, "seq 20000; echo жатва", configs.Harness{}).Run(t.Context(), l)
	if r.Outcome != event.OK || len(r.Summary) > 2000 || !strings.HasSuffix(r.Summary, "\n20000\nжатва") {
		t.Errorf("got %s with %d bytes: %q", r.Outcome, len(r.Summary), r.Summary)
	}
}

func TestTimeouts(t *testing.T) {
	short := configs.Duration(50 * time.Millisecond)
	for _, settings := range []configs.Harness{{Timeout: short}, {IdleTimeout: short}} {
		l, _ := newLaunch(t)
		if r := commandAgent(t, "sleep 600", settings).Run(t.Context(), l); r.Outcome != event.Timeout || !strings.Contains(r.Reason, "50ms") {
			t.Errorf("got %+v", r)
		}
	}
}

func TestCancelling(t *testing.T) {
	for cause, want := range map[error]event.Outcome{Cap("time is up"): event.Capped, errors.New("stop"): event.Killed} {
		l, seen := newLaunch(t)
		ctx, cancel := context.WithCancelCause(t.Context())
		seen.onActivity = func(event.Activity) { cancel(cause) }
		r := commandAgent(t, "echo started; sleep 600", configs.Harness{}).Run(ctx, l)
		if r.Outcome != want || r.Summary != "started" || want == event.Capped && r.Reason != "time is up" {
			t.Errorf("%v: got %+v", cause, r)
		}
	}
}

func TestALostShimIsKilled(t *testing.T) {
	l, _ := newLaunch(t)
	if r := commandAgent(t, "kill -9 $PPID", configs.Harness{}).Run(t.Context(), l); r.Outcome != event.Killed {
		t.Errorf("got %+v", r)
	}
}

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
		t.Fatal(err)
	}
}

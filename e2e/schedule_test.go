package e2e

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/service/daemon"
)

func (w *world) schedules() (reports []daemon.Report) {
	w.t.Helper()
	w.must(json.Unmarshal([]byte(w.furrow(0, "schedule", "list", "--json")), &reports))
	return reports
}

// lastLooked rewrites when the daemon last dealt with the only schedule, as if it had been off since.
func (w *world) lastLooked(at time.Time) {
	path := w.daemonFiles("*.json")[0]
	w.write(path, regexp.MustCompile(`"since": "[^"]*"`).ReplaceAllString(w.read(path), `"since": "`+at.Format(time.RFC3339)+`"`))
}

func TestEveryTwoSecondsNeverOverlapsAndSurvivesAKill(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.nightTask(`echo "start $FURROW_STEP" >>"$OUT/story"; `+holdEachStep+`; echo "end $FURROW_STEP" >>"$OUT/story"`,
		"[schedule]\ncron = '@every 2s'\n[budget]\nsteps = 1\n[notify]\ncommand = 'cat >>\"$OUT/told\"'")
	d := w.daemon()
	w.furrow(0, "schedule", "add")
	w.held("step1")
	d.says("skipped a start")
	w.eventually("the person is told", func() bool { return strings.Contains(w.read("$OUT/told"), `"event":"skipped"`) })

	w.must(os.Remove(w.path("$OUT/step1")))
	w.signalRun(syscall.SIGKILL)
	d.says("brought the run back")
	w.held("step1")
	w.release("step1")
	w.held("step2") // which only a second run has the budget for
	w.furrow(0, "schedule", "remove")
	w.release("step2")
	w.reaches(state.Ended)

	if got, want := w.read("$OUT/story"), "start 1\nstart 1\nend 1\nstart 2\nend 2\n"; got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
	if n := strings.Count(w.read("$OUT/told"), `"event":"skipped"`); n != 1 {
		t.Errorf("the person was told of %d skips", n)
	}
}

func TestMissedStartsResumeLastNightsRunOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.nightTask(holdEachStep, "[schedule]\ncron = '@every 24h'\nfresh = true\n[budget]\nsteps = 2")
	w.release("step1")
	lastNight := w.start("run")
	w.held("step2")
	w.furrow(0, "stop", "--now")
	lastNight.wait()
	w.release("step2")

	w.has(w.furrow(0, "schedule", "add"), "No daemon is running", "--detach --max-steps 1")
	w.lastLooked(time.Now().AddDate(0, 0, -5))
	w.has(w.furrow(0, "schedule", "list"), "overdue")
	w.daemon().says("run ended")
	w.verdicts("kept killed kept")
	if report := w.schedules()[0]; time.Until(report.Next) < 23*time.Hour || report.Queued || w.exists("generation_2") {
		t.Errorf("got %+v", report)
	}
}

func TestARestThatWouldReachTheNextStartEndsTheNight(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"in place": {"--loop"}, "side by side": {"--parallel", "2"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.nightTask(`echo "finding $FURROW_STEP" >>R.md; [ "$FURROW_STEP" = 1 ] && rest=1s || rest=24h; echo "$rest nothing more today" >.furrow/wait`,
				"[schedule]\ncron = '@every 12h'\n[budget]\nsteps = 30\n[result]\nfile = 'R.md'\n[notify]\ncommand = 'cat >>\"$OUT/told\"'")
			w.furrow(0, append([]string{"schedule", "add"}, flags...)...)
			w.lastLooked(time.Now().Add(-12 * time.Hour))
			w.daemon().says("until the next scheduled start")
			w.has(w.read("$OUT/told"), `"event":"ended"`, "run finished", "finding 1", "nothing more today")
			if steps := w.status().Steps; steps < 2 {
				t.Errorf("a short rest ended the run, after %d steps", steps)
			}
		})
	}
}

func TestTheDaemonFollowsEdits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.nightTask(holdEachStep, "[schedule]\ncron = '@every 99h'\n[budget]\nsteps = 1")
	edit := func(from, to string) { // as editors do it
		w.write("furrow.new", strings.Replace(w.read("furrow.toml"), from, to, 1))
		w.must(os.Rename(w.path("furrow.new"), w.path("furrow.toml")))
	}
	w.furrow(0, "schedule", "add", "--loop")
	d := w.daemon()
	edit("@every 99h", "CRON_TZ=")
	d.says("on hold")
	w.has(w.schedules()[0].Problem, "needs a zone")

	edit("steps = 1", "steps = 0")
	edit("CRON_TZ=", "@every 1s")
	d.says("needs a budget")
	if !w.allTasks()[0].NeedsPerson || w.exists("$OUT/step1") {
		t.Error("a task with no budget ran, or does not need the person")
	}
	edit("steps = 0", "steps = 1")
	w.held("step1")
}

// Last night's result must not hide that there will be none tonight.
func TestScheduleThatCannotStartNeedsThePersonInEveryView(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.nightTask("touch work", "[schedule]\ncron = '@every 99h'\n[budget]\nsteps = 1")
	w.furrow(0, "loop")
	w.furrow(0, "schedule", "add", "--loop")
	_, list := w.ui("All tasks")
	_, page := w.ui("This task")
	shows := func(words string, needsPerson bool) {
		t.Helper()
		w.has(w.furrow(0, "status"), "schedule: @every 99h", words)
		w.has(w.furrow(0, "status", "--all"), words)
		for _, link := range []string{list, page} {
			_, body := w.fetch(link)
			if w.has(body, words); strings.Contains(body, "needs you") != needsPerson || w.allTasks()[0].NeedsPerson != needsPerson {
				t.Errorf("want needs_person to be %t in %+v and:\n%s", needsPerson, w.allTasks()[0], body)
			}
		}
	}
	shows("No daemon is running", true)
	w.daemon()
	shows("next: ", false)
	w.write("furrow.toml", strings.Replace(w.read("furrow.toml"), "steps = 1", "steps = 0", 1))
	shows("on hold: a scheduled run needs a budget", true)
}

func TestScheduleAddRefusesBadInput(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("", "")
	for cron, want := range map[string]string{
		"CRON_TZ=": "needs a zone", "0 0 30 2 *": "never comes", "@every -5m": "positive", "0 2 * *": "4 fields", "0 25 * * *": "hour",
	} {
		w.has(w.furrow(2, "schedule", "add", "--max-steps", "1", "--cron", cron), want)
	}
	w.has(w.furrow(2, "schedule", "add", "--max-steps", "1"), "no schedule")
	w.has(w.furrow(2, "schedule", "add", "--cron", "@daily"), "needs a budget")
	w.has(w.furrow(2, "schedule", "add", "--cron", "@daily", "--max-cost", "5"), "cannot bind")
	w.has(w.furrow(2, "schedule", "remove"), "no schedule")
	w.has(w.furrow(0, "schedule", "list", "--json"), "[]")

	w.furrow(0, "schedule", "add", "--max-steps", "1", "--cron", "0 2 * * 7")
	if next := w.schedules()[0].Next; next.Weekday() != time.Sunday || next.Hour() != 2 {
		t.Errorf("Sunday at two is %v", next)
	}
	w.must(os.RemoveAll(w.dir))
	w.has(w.schedules()[0].Problem, "gone")
	w.furrow(0, "schedule", "remove", "-C", w.dir)
	w.has(w.furrow(0, "schedule", "list", "--json"), "[]")
}

func TestDaylightSavingDaysComeOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.task("", "[schedule]\ntimezone = 'America/New_York'\n[budget]\nsteps = 1")
	// The second Sunday of March skips 02:30, and the first of November repeats 01:30.
	for _, c := range []struct{ cron, since, want string }{
		{"30 2 * * *", "2025-03-08T12:00:00Z", "2025-03-09T03:00:00-04:00"},
		{"30 2 * * *", "2025-03-09T07:00:00Z", "2025-03-10T02:30:00-04:00"},
		{"30 1 * * *", "2025-11-01T12:00:00Z", "2025-11-02T01:30:00-04:00"},
		{"30 1 * * *", "2025-11-02T05:30:00Z", "2025-11-03T01:30:00-05:00"},
	} {
		w.furrow(0, "schedule", "add", "--cron", c.cron)
		since, _ := time.Parse(time.RFC3339, c.since)
		w.lastLooked(since)
		w.has(w.furrow(0, "schedule", "list", "--json"), `"next":"`+c.want)
	}
}

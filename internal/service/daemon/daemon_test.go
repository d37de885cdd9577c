package daemon

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/service/notify"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTask(t *testing.T, settings string) home.Task {
	t.Helper()
	task, err := home.Home(t.TempDir()).Register(t.TempDir())
	check(t, errors.Join(err, makeDirs(task.Home)))
	configure(t, task, settings)
	return task
}

func configure(t *testing.T, task home.Task, settings string) {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(task.Dir, configs.FileName), []byte(settings), 0o600))
}

func TestAPersonsStopIsToldFromASignal(t *testing.T) {
	opened, launched, closed := event.RunOpened{}, event.Launched{Generation: 1}, event.RunClosed{Reason: event.Stopped}
	longStep := slices.Repeat([]event.Body{event.Spent{}}, 700)
	for name, c := range map[string]struct {
		events []event.Body
		want   bool
	}{
		"signal":                {[]event.Body{opened, launched, closed}, false},
		"stop":                  {[]event.Body{opened, event.StopAsked{}, launched, closed}, true},
		"stop in a long step":   {slices.Concat([]event.Body{opened, launched, event.StopAsked{}}, longStep, []event.Body{closed}), true},
		"stop after a kill":     {[]event.Body{opened, launched, event.StopAsked{}}, true},
		"stop of a generation":  {[]event.Body{opened, event.StopAsked{Generation: true}, closed}, false},
		"stop, resume, signal":  {[]event.Body{opened, event.StopAsked{}, closed, event.RunOpened{Resumed: true}, closed}, false},
		"signal in a long step": {slices.Concat([]event.Body{opened, launched}, longStep, []event.Body{closed}), false},
	} {
		task := newTask(t, "")
		j, err := journal.Open(task.Journal(), 0, time.Now)
		check(t, err)
		check(t, errors.Join(j.Append(slices.Insert(c.events, 1, event.Body(event.GenerationOpened{Generation: 1}))...), j.Close()))
		if s, err := look(task); err != nil || s.dismissed != c.want {
			t.Errorf("%s: dismissed is %v, error %v", name, s.dismissed, err)
		}
	}
}

func TestPlanOnAScriptedClock(t *testing.T) {
	nightly := func(cron string) string { return "[schedule]\ntimezone = 'UTC'\ncron = '" + cron + "'\n" }
	task := newTask(t, "")
	d := &daemon{Options: Options{Home: task.Home, Log: io.Discard}, ctx: t.Context(), problems: map[string]string{}}
	defer d.senders.Wait()
	check(t, record{Plan: &plan{Cron: "0 2 * * *", Timezone: "UTC", Since: noon}}.save(task))
	for _, c := range []struct {
		name, settings string
		hours          time.Duration // after noon
		starts         bool
	}{
		{"before its time", nightly("0 2 * * *"), 13, false},
		{"on time", nightly("0 2 * * *"), 14, true},
		{"again at once", nightly("0 2 * * *"), 14, false},
		{"after five nights off", nightly("0 2 * * *"), 5 * 24, true},
		{"which makes one start", nightly("0 2 * * *"), 5*24 + 1, false},
		{"edited to a time that has passed", nightly("0 14 * * *"), 5*24 + 3, false},
		{"the old time", nightly("0 14 * * *"), 5*24 + 14, false},
		{"the new time", nightly("0 14 * * *"), 6*24 + 2, true},
		{"a broken file", "[schedule", 7*24 + 2, false},
		{"mended", nightly("0 14 * * *"), 7*24 + 3, false},
		{"the next day", nightly("0 14 * * *"), 8*24 + 2, true},
		{"the clock is set far back", nightly("0 14 * * *"), 0, false},
		{"and goes on from there", nightly("0 14 * * *"), 2, true},
	} {
		configure(t, task, c.settings)
		r, err := load(task)
		check(t, err)
		r.Job = nil
		e, now := &entry{task, r}, noon.Add(c.hours*time.Hour)
		if next := d.tendPlan(e, now); (e.Job != nil) != c.starts || !next.After(now) {
			t.Errorf("%s: job %+v, next at %v", c.name, e.Job, next)
		}
	}
}

func TestBudgetMustBind(t *testing.T) {
	for budget, want := range map[string]string{
		"":                "needs a budget",
		"cost = 0.0":      "needs a budget",
		"cost = 5.0":      "cannot bind",
		"tokens = 1000":   "cannot bind",
		"generations = 2": "for ever",
		"steps = 2":       "",
		`time = "1h"`:     "",
		"generations = 2\n[generations]\nsteps_each = 5": "",
	} {
		task := newTask(t, "[harness]\ncommand = 'true'\n[budget]\n"+budget)
		err := CheckSchedule(task.Dir, Order{}, "@daily")
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", budget, err, want)
		}
	}
}

func TestAScheduleDoesNotResumeAnUnboundedRun(t *testing.T) {
	task, none := newTask(t, "[budget]\nsteps = 5"), 0
	s := taskState{run: run(1, event.Stopped)}
	s.run.Flags.MaxSteps = &none
	if err := checkScheduled(task.Dir, Order{}, s); err == nil {
		t.Error("a run stopped with --max-steps 0 would be resumed")
	}
}

func TestEnvironment(t *testing.T) {
	env := proc.Env{"PATH=/bin", "ANTHROPIC_API_KEY=a", "OPENAI_API_KEY=b", "HOOK=c", "DB=d", "EDITOR=vi", "HTTP_PROXY=http://p", "HTTPS_PROXY=http://me:pw@p"}
	if got := Harmless(env); !slices.Equal(got, proc.Env{"PATH=/bin", "HTTP_PROXY=http://p"}) {
		t.Errorf("stored %q", got)
	}
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "env"), []byte("OPENAI_API_KEY=b"), 0o600))
	cfg := configs.Config{Sandbox: configs.Sandbox{EnvFile: "env", Secrets: []string{"DB"}}, Notify: configs.Notify{URLs: []string{"$HOOK"}}}
	if got := LeftBehind(env, cfg, dir); !slices.Equal(got, []string{"ANTHROPIC_API_KEY", "DB", "HOOK", "HTTPS_PROXY"}) {
		t.Errorf("left behind %q", got)
	}

	env = proc.Env{"PATH=/bin", "AWS_PROFILE=work", "OPENCODE_CONFIG=/oc.json", "ANTHROPIC_MODEL=m", "AWS_SECRET_ACCESS_KEY=k", "HF_TOKEN=t", "NPM_TOKEN=t"}
	cfg = configs.Config{Harness: configs.Harness{Agent: configs.Agent{Name: "opencode", Bin: "sh", Model: "huggingface/m"}}}
	if got := LeftBehind(env, cfg, dir); !slices.Equal(got, []string{"ANTHROPIC_MODEL", "AWS_SECRET_ACCESS_KEY", "HF_TOKEN"}) || len(Harmless(env)) != 3 {
		t.Errorf("left behind %q, and stored %q", got, Harmless(env))
	}
}

// This is a record as the first release writes it. Every later one must read it.
const firstFormat = `{"format": 1,
 "schedule": {"order": {"flags": {"max_time": "3h0m0s"}, "env": ["PATH=/bin"]}, "cron": "0 2 * * *", "fixed": true, "since": "2027-01-04T12:00:00Z"},
 "job": {"order": {"in_place": true, "env": []}, "queued": "2027-01-04T12:00:00Z", "run": 3},
 "last": {"at": "2027-01-04T12:00:00Z", "text": "started"}}`

func TestRecordsOfOtherAges(t *testing.T) {
	task := newTask(t, "")
	check(t, os.WriteFile(recordPath(task), []byte(firstFormat), 0o600))
	if r, err := load(task); err != nil || !r.Plan.Fixed || r.Plan.Order.Flags.MaxTime.Std() != 3*time.Hour || r.Job.Run != 3 || !r.Job.Order.InPlace {
		t.Errorf("got %+v, %v", r, err)
	}
	for content, want := range map[string]string{`{"format": 2, "job": []}`: "newer furrow", firstFormat[:90]: "damaged", "": "damaged"} {
		check(t, os.WriteFile(recordPath(task), []byte(content), 0o600))
		err := Schedule(task, Order{}, "@daily")
		if after, _ := os.ReadFile(recordPath(task)); err == nil || !strings.Contains(err.Error(), want) || string(after) != content {
			t.Errorf("%q: got %v, and the file is now %q", content, err, after)
		}
	}
}

func TestTrimKeepsTheEndOfAnOpenLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(t, err)
	defer log.Close()
	_, _ = log.WriteString(strings.Repeat("x", 2<<20) + "before ")
	trim(path)
	_, _ = log.WriteString("after")
	if data, _ := os.ReadFile(path); len(data) > 1<<20 || !strings.HasSuffix(string(data), "xbefore after") {
		t.Errorf("%d bytes are left", len(data))
	}
}

func TestServiceFilesKeepPathsWhole(t *testing.T) {
	user := t.TempDir()
	o := Options{Home: home.Home(filepath.Join(user, `a "b" <c> 100%`)), Self: "/opt/R&D tools/furrow", Jobs: 2}
	unit, err := Install(o, "linux", proc.Env{"HOME=" + user})
	check(t, err)
	data, _ := os.ReadFile(unit.Path)
	for _, want := range []string{`ExecStart="/opt/R&D tools/furrow" daemon --jobs 2`, `/a \"b\" <c> 100%%"`, "KillMode=process"} {
		if !strings.Contains(string(data), want) {
			t.Errorf("no %s in:\n%s", want, data)
		}
	}

	h, err := Install(o, "darwin", proc.Env{"HOME=" + user})
	check(t, err)
	data, _ = os.ReadFile(h.Path)
	var plist struct {
		Keys []string `xml:"dict>key"`
		Argv []string `xml:"dict>array>string"`
		Home string   `xml:"dict>dict>string"`
	}
	check(t, xml.Unmarshal(data, &plist))
	if plist.Argv[0] != o.Self || plist.Home != string(o.Home) || !slices.Contains(plist.Keys, "AbandonProcessGroup") {
		t.Errorf("got %+v", plist)
	}
}

func TestALateStartIsToldOnce(t *testing.T) {
	task := newTask(t, "[notify]\ncommand = 'cat >>told'")
	d := &daemon{Options: Options{Home: task.Home, Log: io.Discard}, ctx: t.Context(), problems: map[string]string{}}
	e := &entry{task, record{Job: &job{Scheduled: true, Queued: noon, Due: noon, Order: Order{Env: proc.Env{"PATH=/usr/bin:/bin"}}}}}
	if wake := d.tendLate(e, noon.Add(time.Minute)); !wake.Equal(noon.Add(lateAfter)) {
		t.Errorf("it looks again at %v", wake)
	}
	d.tendLate(e, noon.Add(20*time.Minute))
	d.tendLate(e, noon.Add(2*time.Hour))
	d.senders.Wait()
	if told, _ := os.ReadFile(filepath.Join(task.Dir, "told")); strings.Count(string(told), `"event":"late"`) != 1 || !strings.Contains(string(told), "--jobs") {
		t.Errorf("got %s", told)
	}
}

func TestATaskThatIsGoneOrBrokenIsStillToldOf(t *testing.T) {
	const settings = "[notify]\ncommand = 'cat >\"$HOME/told\"'"
	for name, harm := range map[string]func(dir string) error{
		"moved":     os.RemoveAll,
		"unmounted": func(dir string) error { return errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)) },
		"broken": func(dir string) error {
			return os.WriteFile(filepath.Join(dir, configs.FileName), []byte("oops"), 0o600)
		},
	} {
		for _, personal := range []bool{true, false} {
			task, env, s := newTask(t, settings), proc.Env{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir()}, taskState{}
			if file := configs.PersonalFile(env); personal {
				check(t, errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(settings), 0o600)))
			} else {
				s.run.Source = settings
			}
			check(t, harm(task.Dir))
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			a := audienceOf(task, s, env)
			err := notify.NeedsPerson(ctx, task, a.Notify, a.Env, "it is gone")
			cancel()
			if told, _ := os.ReadFile(filepath.Join(env.Get("HOME"), "told")); !strings.Contains(string(told), "start_failed") {
				t.Errorf("%s, in the person's defaults: %v: nobody was told: %v", name, personal, err)
			}
		}
	}
}

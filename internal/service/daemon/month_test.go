//go:build long

package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/notify"
)

const (
	week     = 7 * 24 * time.Hour
	stepTime = 6 * time.Minute
	// A step uses this much of the five-hour window, and of the week's.
	shortShare, longShare = 0.03, 0.003
)

// A month stands in for the processes that a daemon starts, and for the queue's subscription. Each of the queue's
// runs writes a real journal, which the real notifier follows, and is paced by the real roster.
type month struct {
	t           *testing.T
	env         proc.Env
	notify      configs.Notify
	power       context.Context // ends with a cut
	processes   sync.WaitGroup
	mu          sync.Mutex
	short, long event.Window
	tasks       map[string]*simulated
	steps       []string // the task of each
	stepsByWeek map[time.Time]int
}

type simulated struct {
	journal *journal.Journal
	state   state.State
	seen    taskState
	kill    context.CancelFunc // nil unless it is alive
}

func (s *simulated) record(bodies ...event.Body) {
	if err := s.journal.Append(bodies...); err != nil {
		panic(err)
	}
	s.state = s.journal.State()
	s.seen = stateOf("", view.Update{State: s.state, Live: s.kill != nil})
}

func (m *month) look(task home.Task) (taskState, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.power.Err() != nil { // the worker dies of it
		runtime.Goexit()
	}
	return m.tasks[task.ID].seen, nil
}

func (m *month) alive(task home.Task) bool { s, _ := m.look(task); return s.live }

func (m *month) stop(home.Task, bool) { panic("nothing in this month should give way") }

func (m *month) start(task home.Task, o Order, _ bool) <-chan exit {
	m.mu.Lock()
	defer m.mu.Unlock()
	s, ended := m.tasks[task.ID], make(chan exit, 1)
	var ctx context.Context
	ctx, s.kill = context.WithCancel(m.power)
	stopNotifying := notify.Start(s.journal, task, m.notify, m.env)
	resumed := !s.state.Run.Ended() || s.state.Run.Closed.WeekOver
	if s.record(event.RunOpened{Resumed: resumed, Queued: o.Queued}); !resumed {
		s.record(event.GenerationOpened{Generation: 1})
	}
	m.processes.Go(func() {
		for pause := m.move(task.ID, o); pause > 0 && clock.Sleep(ctx, pause); {
			pause = m.move(task.ID, o)
		}
		stopNotifying()
		ended <- exit{}
	})
	return ended
}

// move does what a run would do now, and returns how long that takes, or 0 if the run has closed.
func (m *month) move(id string, o Order) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	s, now := m.tasks[id], time.Now()
	m.turnWindows(now)
	if s.state.Run.Deadline.IsZero() {
		s.record(event.DeadlineSet{Reset: m.long.ResetsAt})
	}
	pace := roster.NextPace(s.state, configs.Quota{Leftover: *o.Flags.Leftover}, []roster.Candidate{{Label: "claude", Windows: []event.Window{m.short, m.long}}}, now)
	launched := event.Launched{Generation: 1, Harness: "claude"}
	switch spent := s.state.Run.Steps >= *o.Flags.MaxSteps; {
	case spent || pace.Over || !now.Before(s.state.Run.Deadline):
		s.kill = nil
		s.record(event.RunClosed{Reason: event.Budget, WeekOver: !spent})
		return 0
	case !pace.Wake.IsZero():
		s.record(pace.Wait)
		return pace.Wake.Sub(now)
	case m.short.Used >= 1:
		s.record(launched, event.LaunchEnded{Outcome: event.RateLimited, ResetsAt: m.short.ResetsAt}, event.SetAside{})
		return time.Second
	}
	m.use()
	m.steps = append(m.steps, id)
	m.stepsByWeek[m.long.ResetsAt]++
	s.record(launched, event.LaunchEnded{Outcome: event.OK}, event.Decided{Generation: 1, Verdict: event.Kept})
	return stepTime
}

func (m *month) turnWindows(now time.Time) {
	if !now.Before(m.short.ResetsAt) {
		m.short = event.Window{Name: event.FiveHour, ResetsAt: now.Add(5 * time.Hour)}
	}
	for !now.Before(m.long.ResetsAt) {
		m.long = event.Window{Name: event.Weekly, ResetsAt: m.long.ResetsAt.Add(week)}
	}
}

func (m *month) use() { m.short.Used, m.long.Used = m.short.Used+shortShare, m.long.Used+longShare }

func (m *month) spawn(process func()) (wait func() int, err error) {
	over := make(chan struct{})
	m.processes.Go(func() { defer close(over); process() })
	return func() int { <-over; return 0 }, nil
}

func (m *month) spawnRun(task home.Task, o Order) (func() int, error) {
	return m.spawn(func() { runNight(m.power, m.t, task, o) })
}

func (m *month) spawnWorker(h home.Home, r Request) (func() int, error) {
	return m.spawn(func() {
		if _, well, err := work(m.t.Context(), Pass{Home: h, Leftover: r.Leftover, Log: io.Discard}, m); err != nil || !well {
			m.t.Errorf("a pass went badly: %v", err)
		}
	})
}

// boot runs the real daemon until the power is cut, and then leaves the machine off for five minutes.
func (m *month) boot(h home.Home, cut time.Time) {
	var release context.CancelFunc
	m.power, release = context.WithDeadline(m.t.Context(), cut)
	defer release()
	d := &daemon{
		Options: Options{Home: h, Jobs: 1, Log: io.Discard}, ctx: m.power, spawner: m, watcher: &watcher{}, exits: make(chan taskExit),
		running: map[string]bool{}, ended: map[string]int{}, problems: map[string]string{},
	}
	d.loop(nil)
	m.processes.Wait()
	d.senders.Wait()
	for _, s := range m.tasks {
		s.kill = nil
		s.record()
	}
	time.Sleep(5 * time.Minute)
}

// mostSteps is how many steps the windows allow in the last stretch of a week.
func mostSteps(leftover time.Duration) (steps int) {
	var ideal month
	start := time.Now()
	ideal.long.ResetsAt = start.Add(leftover)
	for now := start; now.Before(ideal.long.ResetsAt); now = now.Add(time.Minute) {
		if ideal.turnWindows(now); ideal.short.Used < 1 {
			ideal.use()
			steps, now = steps+1, now.Add(stepTime-time.Minute)
		}
	}
	return steps
}

const (
	day       = 24 * time.Hour
	nights    = 30
	leftover  = 12 * time.Hour
	stepsEach = 65
)

// setUp schedules the nightly job and queues five tasks, the last first. It returns the job, and the queue in order.
func (m *month) setUp(h home.Home) (nightly home.Task, queue []string) {
	t := m.t
	register := func(settings string) home.Task {
		task, err := h.Register(t.TempDir())
		check(t, err)
		configure(t, task, fmt.Sprintf("%s[notify]\ncommand = %q\n", settings, m.notify.Command))
		return task
	}
	nightly = register(nightlyTable)
	check(t, Schedule(nightly, Order{Env: m.env}, ""))
	for priority := 5; priority > 0; priority-- {
		task := register("")
		j, err1 := journal.Open(task.Journal(), 0, time.Now)
		_, err2 := Enqueue(task, Order{Env: m.env, Flags: configs.Flags{MaxSteps: new(stepsEach)}}, priority)
		check(t, errors.Join(err1, err2))
		t.Cleanup(func() { _ = j.Close() })
		m.tasks[task.ID], queue = &simulated{journal: j}, slices.Insert(queue, 0, task.ID)
	}
	check(t, HandQueue(h, Request{Leftover: new(configs.Duration(leftover))}, time.Now()))
	check(t, os.WriteFile(path(h, "lock"), nil, 0o600))
	return nightly, queue
}

func TestSoakAMonthAlone(t *testing.T) {
	h, told := home.Home(t.TempDir()), filepath.Join(t.TempDir(), "told")
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		m := &month{
			t: t, env: proc.Env{"PATH=/usr/bin:/bin"}, notify: configs.Notify{Command: "cat >>" + told},
			long: event.Window{ResetsAt: start}, tasks: map[string]*simulated{}, stepsByWeek: map[time.Time]int{},
		}
		nightly, queue := m.setUp(h)
		var room, ofJournal [nights]int64
		for i := range nights {
			time.AfterFunc(time.Duration(i)*day+12*time.Hour, func() { room[i], ofJournal[i] = roomOf(nightly) })
		}
		m.boot(h, start.Add(10*day+3*time.Hour+20*time.Minute)) // while the night's run works, and the queue's sleeps
		m.boot(h, start.Add(3*week-11*time.Hour))               // while the queue's works
		m.boot(h, start.Add(nights*day))

		b, err := LoadBacklog(h)
		if err != nil || b.Request != nil || len(b.Entries) > 0 || len(m.steps) != 5*stepsEach || !slices.Equal(slices.Compact(slices.Clone(m.steps)), queue) {
			t.Errorf("after %d steps of %v, there is left %+v: %v", len(m.steps), slices.Compact(m.steps), b, err)
		}
		for w := range 3 { // in the fourth the queue runs out
			steps, most := m.stepsByWeek[start.Add(time.Duration(w+1)*week)], mostSteps(leftover)
			if t.Logf("week %d: %d steps of the %d that the windows allowed", w+1, steps, most); float64(steps) < 0.98*float64(most) {
				t.Fail()
			}
		}
		checkNotifications(t, readNotifications(t, told), start)
		least, most := slices.Min(room[7:]), slices.Max(room[7:])
		t.Logf("the nightly task takes %d KB after one night, and %d to %d KB from the second week; its journal %d KB after a week, and %d KB in the end",
			room[0]/1000, least/1000, most/1000, ofJournal[6]/1000, ofJournal[nights-1]/1000)
		if float64(most) > 1.02*float64(least) {
			t.Errorf("the disk's use is not level: %v", room)
		}
	})
}

// checkNotifications wants each night to have told of itself that night. Nothing has gone wrong, so any alarm is false.
func checkNotifications(t *testing.T, all []notification, start time.Time) {
	kinds := map[string]int{}
	for _, n := range all {
		switch kinds[n.Event]++; n.Event {
		case "ended":
			night := kinds["ended"]
			if int(n.Time.Sub(start)/day)+1 != night || n.Best.Generation != night || !strings.HasPrefix(n.Message, fmt.Sprintf("Findings of night %d\n", night)) {
				t.Errorf("night %d is reported as %+v", night, n)
			}
		case "queue_ended", "waiting":
		default:
			t.Errorf("a false alarm: %+v", n)
		}
	}
	if t.Logf("notifications: %v", kinds); kinds["ended"] != nights || kinds["queue_ended"] == 0 {
		t.Fail()
	}
}

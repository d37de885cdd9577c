//go:build long

package daemon

import (
	"context"
	"io"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
)

const (
	week     = 7 * 24 * time.Hour
	stepTime = 6 * time.Minute
	// A step uses this much of the five-hour window, and of the week's.
	shortShare, longShare = 0.03, 0.003
)

// A month stands in for the runs of a queue, and for their subscription. Each run folds real events, and is
// paced by the real roster.
type month struct {
	mu          sync.Mutex
	short, long event.Window
	tasks       map[string]*simulated
	steps       []string // the task of each
	stepsByWeek map[time.Time]int
	powerCut    bool // the worker has yet to die of it
}

type simulated struct {
	state state.State
	seen  taskState
	kill  context.CancelFunc // nil unless it is alive
}

func (s *simulated) record(bodies ...event.Body) {
	for _, body := range bodies {
		s.state = s.state.Apply(event.Event{Seq: s.state.Seq + 1, At: time.Now(), Body: body})
	}
	s.seen = stateOf("", view.Update{State: s.state, Live: s.kill != nil})
}

func (m *month) look(task home.Task) (taskState, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.powerCut {
		m.powerCut = false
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
	ctx, s.kill = context.WithCancel(context.Background())
	resumed := !s.state.Run.Ended() || s.state.Run.Closed.WeekOver
	if s.record(event.RunOpened{Resumed: resumed, Queued: o.Queued}); !resumed {
		s.record(event.GenerationOpened{Generation: 1})
	}
	go func() {
		for pause := m.move(task.ID, o); pause > 0 && clock.Sleep(ctx, pause); {
			pause = m.move(task.ID, o)
		}
		ended <- exit{}
	}()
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

func (m *month) cutPower() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.powerCut = true
	for _, s := range m.tasks {
		if s.kill != nil {
			s.kill()
			s.kill = nil
			s.record()
		}
	}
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

func TestSoakAQueueForAMonth(t *testing.T) {
	const leftover, stepsEach = 12 * time.Hour, 65
	h := home.Home(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		m := &month{long: event.Window{ResetsAt: start}, tasks: map[string]*simulated{}, stepsByWeek: map[time.Time]int{}}
		for id, priority := range map[string]int{"a": 1, "b": 2, "c": 3, "d": 4, "e": 5} {
			m.tasks[id] = &simulated{}
			_, err := Enqueue(home.Task{Home: h, ID: id, Dir: "/no/such/" + id}, Order{Flags: configs.Flags{MaxSteps: new(stepsEach)}}, priority)
			check(t, err)
		}
		check(t, editBacklog(h, func(b *Backlog) error {
			b.Request = &Request{Due: true, Leftover: new(configs.Duration(leftover))}
			return nil
		}))
		time.AfterFunc(10*24*time.Hour, m.cutPower)     // while a run sleeps
		time.AfterFunc(3*week-11*time.Hour, m.cutPower) // while one works

		var b Backlog
		for passes := 0; ; passes++ { // the daemon's part
			var err error
			if b, err = LoadBacklog(h); err != nil || b.Request == nil || passes > 20 {
				break
			}
			if _, due, wake := b.Request.tend(time.Now(), false); !due {
				time.Sleep(time.Until(wake))
				continue
			}
			var worker sync.WaitGroup
			worker.Go(func() {
				if _, well, err := work(t.Context(), Pass{Home: h, Leftover: b.Request.Leftover, Log: io.Discard}, m); err != nil || !well {
					t.Errorf("a pass went badly: %v", err)
				}
			})
			worker.Wait()
		}
		if b.Request != nil || len(b.Entries) > 0 || len(m.steps) != 5*stepsEach || !slices.IsSorted(m.steps) {
			t.Errorf("after %v and %d steps, in order %v, there is left %+v", time.Since(start), len(m.steps), slices.IsSorted(m.steps), b)
		}
		for w := range 3 { // in the fourth the queue runs out
			steps, most := m.stepsByWeek[start.Add(time.Duration(w+1)*week)], mostSteps(leftover)
			if t.Logf("week %d: %d steps of the %d that the windows allowed", w+1, steps, most); float64(steps) < 0.98*float64(most) {
				t.Fail()
			}
		}
	})
}

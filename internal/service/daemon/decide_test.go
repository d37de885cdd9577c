package daemon

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

var noon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

// run is one that wrote to its journal a second after noon. It is open if it has no reason to be closed.
func run(number int, closed event.Reason) state.Run {
	return state.Run{Number: number, Open: closed == "", Closed: event.RunClosed{Reason: closed}, Mark: noon.Add(time.Second)}
}

func TestAfterExit(t *testing.T) {
	first, resumed := job{Started: noon}, job{Started: noon, Run: 1, Runs: 1, Mark: run(1, "").Mark}
	for _, c := range []struct {
		name      string
		job       job
		taskState taskState
		code      int
		again     bool
		want      string
	}{
		{"killed", first, taskState{run: run(1, "")}, 137, true, "died; trying again in 1s"},
		{"power cut", first, taskState{run: run(1, "")}, unseen, true, "died"},
		{"shutdown", first, taskState{run: run(1, event.Stopped)}, unseen, true, "died"},
		{"killed before it began", first, taskState{}, 137, true, "died"},
		{"an error", first, taskState{run: run(1, event.Errored)}, 1, true, "(error); trying again in 30s"},
		{"stopped by the person", first, taskState{run: run(1, event.Stopped), dismissed: true}, 0, false, "stopped"},
		{"ended unseen", first, taskState{run: run(1, event.Budget)}, unseen, false, "budget"},
		{"ended red", first, taskState{run: run(1, event.Collapse)}, 3, false, "collapse"},
		{"bad settings", first, taskState{}, 2, false, "could not start: why"},
		{"another run since", first, taskState{run: run(2, "")}, unseen, false, "given way"},
		{"resumed by hand", resumed, taskState{run: run(1, ""), live: true}, 4, false, "by hand"},
		{"cannot resume", resumed, taskState{run: run(1, "")}, 2, true, "could not be resumed: why"},
	} {
		next, remark := c.job.afterExit(c.taskState, exit{c.code, "why"}, noon)
		if (next != nil) != c.again || !strings.Contains(remark.Text, c.want) {
			t.Errorf("%s: got job %+v and %q", c.name, next, remark.Text)
		}
	}
}

func TestBackOffGrowsUntilThereIsProgress(t *testing.T) {
	j, s := &job{}, taskState{run: run(1, "")}
	var delays []time.Duration
	var remark Remark
	for j != nil {
		if len(delays) == 3 {
			s.steps = 1
		}
		j.Started = noon
		if j, remark = j.afterExit(s, exit{code: 137}, noon); j != nil {
			j.Steps, delays = s.steps, append(delays, j.NotBefore.Sub(noon)/time.Second)
		}
	}
	if want := []time.Duration{1, 2, 4, 1, 2, 4, 8, 16, 32, 64, 128, 256}; !slices.Equal(delays, want) || !remark.Trouble {
		t.Errorf("got delays %d and then %+v", delays, remark)
	}
}

func TestAResumeNeverBeginsANewRun(t *testing.T) {
	steps := 3
	order := Order{Goal: "-x", Fresh: true, Flags: configs.Flags{MaxSteps: &steps}}
	inPlace := run(1, event.Stopped)
	inPlace.InPlace = true
	for _, c := range []struct {
		job  job
		run  state.Run
		want string
	}{
		{job{Order: order}, run(1, ""), "run --unattended --fresh --max-steps 3 -- -x"},
		{job{Order: order, Run: 1}, run(1, ""), "run --unattended"},
		{job{Order: order, Scheduled: true}, inPlace, "loop --unattended --max-steps 3"},
		{job{Order: order, Scheduled: true}, run(1, event.Done), "run --unattended --fresh --max-steps 3 -- -x"},
	} {
		if got := strings.Join(c.job.next(taskState{run: c.run}).args("/t"), " "); got != "-C /t "+c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestOnlyALeftoverRunSkipsAStartInSilence(t *testing.T) {
	if why, planned := (taskState{live: true, resting: true}).whySkip(); planned || !strings.Contains(why, "resting") {
		t.Errorf("a rest: %s, planned: %v", why, planned)
	}
	if why, planned := (taskState{live: true, sleeps: true}).whySkip(); !planned || !strings.Contains(why, "leftover") {
		t.Errorf("leftovers: %s, planned: %v", why, planned)
	}
}

package daemon

import (
	"fmt"
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
)

// A taskState is what the daemon needs to know of a task.
type taskState struct {
	live      bool
	run       state.Run
	steps     int
	damage    error // to the journal, of which nothing else is then known
	dismissed bool  // the person has stopped the run; a signal, as at a shutdown, does not count

	seq       uint64
	asks      state.Asks // those that are open
	waits     bool       // for anything at all
	sleeps    bool       // until the week's last stretch
	resting   bool       // between steps, as its agent or its settings have asked
	asking    bool       // and doing nothing meanwhile
	needs     string     // what it waits for the person to mend
	succeeded bool
	outcome   string // its steps, cost and result, in a line

	faults   []string       // of its result, once it has ended
	wait     *event.Waiting // of a live run
	restEnds time.Time      // of the rest that it owes, alive or not
}

// whySkip says what keeps a busy task from a start, and whether its run is meant to span the starts of its schedule.
func (s taskState) whySkip() (why string, planned bool) {
	switch {
	case s.live && (s.sleeps || !s.run.Deadline.IsZero()):
		return "the task's last run uses leftover quota, and goes on", true
	case s.live && s.resting:
		return "the task's last run was resting; furrow retry ends the rest", false
	}
	return "the task's last run was still going", false
}

// An exit is how a run's process ended.
type exit struct {
	code int    // unseen if it was another daemon's child
	said string // the end of its standard error
}

const unseen, badSetup = -1, 2

// refused reports whether furrow itself chose to exit.
func (e exit) refused() bool { return e.code > 0 && e.code < 128 }

const (
	maxDeaths    = 10 // running, with no progress between them
	maxErrors    = 4
	longestDelay = 15 * time.Minute
	lateAfter    = 15 * time.Minute
	steady       = 10 * time.Minute // a run that lasts this long has made progress, even if it only waited
)

// over says why a run that has begun is no longer the daemon's to bring back, or "" if it still is.
func (j job) over(s taskState) string {
	switch {
	case j.Run == 0:
		return ""
	case s.run.Number != j.Run:
		return "the run has given way to another"
	case s.live:
		return "the run was resumed by hand"
	case s.dismissed:
		return "run stopped"
	case s.run.Ended():
		return view.Closing(s.run.Closed)
	}
	return ""
}

// afterExit returns what is left of a job whose process has ended, if anything.
func (j job) afterExit(s taskState, e exit, now time.Time) (*job, Remark) {
	began := !s.run.Mark.Equal(j.Mark) && e.code != badSetup // which may first have tidied up after a kill
	if j.Run == 0 && began {
		j.Run = min(s.run.Number, j.Runs+1) // any later one was begun by hand
	}
	if why := j.over(s); why != "" {
		return nil, Remark{At: now, Text: why}
	}
	if j.Run == 0 && e.refused() {
		return nil, Remark{At: now, Text: "the run could not start: " + e.said, Trouble: true}
	}
	if s.steps > j.Steps || began && s.run.Mark.Sub(j.Started) > steady {
		j.Failures = 0
	}
	j.Started = time.Time{}
	switch {
	case began && s.run.Closed.Reason == event.Errored:
		return j.retry(view.Closing(s.run.Closed), 30*time.Second, maxErrors, now)
	case !began && e.refused():
		return j.retry("the run could not be resumed: "+e.said, 5*time.Second, maxDeaths, now)
	}
	return j.retry("the run died", time.Second, maxDeaths, now)
}

func (j job) retry(what string, first time.Duration, most int, now time.Time) (*job, Remark) {
	if j.Failures++; j.Failures >= most {
		return nil, Remark{At: now, Text: fmt.Sprintf("gave up after %d tries: %s", j.Failures, what), Trouble: true}
	}
	delay := min(first<<(j.Failures-1), longestDelay)
	j.NotBefore = now.Add(delay)
	return &j, Remark{At: now, Text: fmt.Sprintf("%s; trying again in %s", what, delay)}
}

// next returns the order for the job's next process. One that resumes a run leaves out whatever
// would begin a new one.
func (j job) next(s taskState) Order {
	switch {
	case j.Run != 0:
		return Order{InPlace: s.run.InPlace, Env: j.Order.Env}
	case j.Scheduled && !s.run.Ended():
		return Order{InPlace: s.run.InPlace, Flags: j.Order.Flags, Env: j.Order.Env}
	}
	return j.Order
}

// args writes the order as a command line for the task in dir.
func (o Order) args(dir string) []string {
	args := []string{"-C", dir, "run", "--unattended"}
	if o.InPlace {
		args[2] = "loop"
	} else if o.Fresh {
		args = append(args, "--fresh")
	}
	if o.Scheduled {
		args = append(args, "--scheduled")
	}
	if o.Queued {
		args = append(args, "--queued")
	}
	if args = append(args, o.Flags.Args()...); o.Goal != "" {
		args = append(args, "--", o.Goal)
	}
	return args
}

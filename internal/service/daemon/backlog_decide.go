package daemon

import (
	"slices"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/schedule"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
)

// ours reports whether the task's last run is the entry's.
func (e Entry) ours(s taskState) bool { return e.Run != 0 && s.run.Number == e.Run && s.run.Queued }

// obstacle says why an entry cannot be worked now, or returns "".
func (e Entry) obstacle(s taskState, now time.Time) string {
	if s.live && !e.ours(s) {
		return "another run is alive there"
	}
	if !s.live && len(s.unanswered(now)) > 0 {
		return "it waits for your answer"
	}
	return ""
}

// unanswered returns the open asks that have yet to time out.
func (s taskState) unanswered(now time.Time) state.Asks {
	return slices.DeleteFunc(slices.Clone(s.asks), func(a state.Ask) bool { return !a.Deadline.IsZero() && !a.Deadline.After(now) })
}

const (
	// A run gives way if it has more than longRest left to rest.
	longRest = 10 * time.Minute
	// One that needs the person is tried again after firstTry, and then ever more rarely, as a live run would.
	firstTry, rarestTry = time.Minute, 30 * time.Minute
)

func (s taskState) restsLong(now time.Time) bool { return s.resting && s.restEnds.Sub(now) > longRest }

// A readiness says whether a pass can work an entry.
type readiness int

const (
	out     readiness = iota // not in this pass
	held                     // later: it waits for an answer, for another run, or for its next try
	resting                  // if there is nothing better to do
	ready
)

// readiness is that of an entry among all.
func (e Entry) readiness(all []Entry, s taskState, now time.Time) readiness {
	// A run for another goal would take the place of the one that was set aside.
	hasTheTask := func(other Entry) bool {
		return other.ID != e.ID && other.Task == e.Task && other.inPass() && other.ours(s) && (other.NotBefore.After(now) || s.restEnds.After(now))
	}
	switch {
	case !e.inPass():
		return out
	case e.NotBefore.After(now) || e.obstacle(s, now) != "" || slices.ContainsFunc(all, hasTheTask):
		return held
	case e.ours(s) && s.restEnds.After(now):
		return resting
	}
	return ready
}

func (e Entry) inPass() bool { return !e.Ended && !e.Passed }

// isNews reports whether an entry has come to something that only a summary tells of.
func (e Entry) isNews() bool { return e.Ended || e.Passed && e.Failed && e.Said != e.Told }

// order returns how to start the entry's next process.
func (e Entry) order(s taskState, leftover *configs.Duration) Order {
	o := e.Order
	if o.Queued = true; e.ours(s) {
		o.Fresh = false
	}
	switch {
	case leftover != nil:
		o.Flags.Leftover = leftover
	case e.Leftover && o.Flags.Leftover == nil: // or the run would keep the one that it was started with
		o.Flags.Leftover = new(configs.Duration(0))
	}
	return o
}

// A sequel is what the queue does after a process has ended.
type sequel int

const (
	finished sequel = iota // the entry has had its run
	passOver               // until the next pass
	tryAgain
	nextWeek
)

// afterProcess decides that. began says that the process got as far as writing to the journal.
func (e Entry) afterProcess(s taskState, x exit, began bool) (next sequel, said string, failed bool) {
	switch closed := s.run.Closed; {
	case !began && x.refused() || began && closed.Reason == event.Unfit:
		return passOver, "it could not start: " + x.said, true
	case !began || s.run.Open && !s.dismissed:
		return tryAgain, "its run died", true
	case closed.WeekOver:
		return nextWeek, "it carries on after the week's reset", false
	case s.run.Ended():
		return finished, view.Closing(closed), !s.succeeded
	case s.dismissed:
		return passOver, "you stopped it", false
	}
	return tryAgain, view.Closing(s.run.Closed), true // an error, or a signal
}

func (r Request) schedule() (schedule.Schedule, error) {
	return schedule.Parse(r.Cron, "", clock.Zone(r.Env.Get("TZ")))
}

// tend returns the request as it stands now, whether a worker is to be started, and when to look again.
func (r Request) tend(now time.Time, worked bool) (_ Request, start bool, wake time.Time) {
	if times, err := r.schedule(); r.Cron != "" && err == nil {
		if wake = times.Next(r.Since); !wake.After(now) {
			r.Since, r.Due, wake = now, true, times.Next(now)
		}
	}
	switch {
	case !r.Due || worked:
		return r, false, wake
	case r.NotBefore.After(now):
		return r, false, clock.Earliest(wake, r.NotBefore)
	}
	r.NotBefore = now.Add(min(time.Second<<min(r.Starts, 10), longestDelay)) // should it die
	r.Starts++
	return r, true, wake
}

// afterPass returns what is left of a request once a pass has come to its end. reset is when the week's
// quota comes back, if the pass ended for want of it.
func (r Request) afterPass(reset time.Time) *Request {
	if r.Due, r.NotBefore, r.Starts = !reset.IsZero(), reset, 0; r.Due || r.Cron != "" {
		return &r
	}
	return nil
}

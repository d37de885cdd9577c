package roster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

const (
	longestBackoff = 15 * time.Minute
	// longestWait: a reset time is only a hint, so a limit is tried again at least this often.
	longestWait = 30 * time.Minute
	afterReset  = time.Second

	givesWayAt = 3 // failures running, after which a fallback takes over
	// The person is called after so many launches that fail alike and unexplained, or that fail at all.
	hopelessAlike, hopeless = 5, 10
)

// A Candidate is a harness that could take the next step.
type Candidate struct {
	Label   string
	Windows []event.Window

	Fallback, Reviewer bool // if neither, it is dealt out
}

// For returns the candidates of a generation: the harness that it was dealt, or else the first, and the fallbacks.
func For(candidates []Candidate, dealt string) []Candidate {
	own := max(0, slices.IndexFunc(candidates, func(c Candidate) bool { return c.Label == dealt && !c.Fallback }))
	fallbacks := slices.DeleteFunc(slices.Clone(candidates), func(c Candidate) bool { return !c.Fallback })
	return append([]Candidate{candidates[own]}, fallbacks...)
}

// A Pace says which candidate to launch now or, if Wake is set, why not and until when.
type Pace struct {
	Harness int
	Wait    event.Waiting
	Wake    time.Time
	// Certain is true if trying before Wait.Until is pointless.
	Certain bool
	Over    bool // a leftover run has nothing left to wait for
}

// Cutoff is when a leftover run must have stopped working, so that nothing lands in the next week.
func Cutoff(reset time.Time, leftover configs.Duration) time.Time {
	return reset.Add(-min(max(leftover.Std()/20, 3*time.Second), time.Minute))
}

// NextPace decides how the run goes on.
func NextPace(s state.State, quota configs.Quota, candidates []Candidate, now time.Time) Pace {
	if s.Run.Deadline.IsZero() {
		return firstReady(s, quota, candidates, now)
	}
	if start := s.Run.Deadline.Add(-quota.Leftover.Std()); now.Before(start) && !s.Run.Impatient && !s.Run.Launched {
		return Pace{Wake: start, Wait: event.Waiting{Cause: event.ForLeftover, Until: start,
			Detail: fmt.Sprintf("leftover quota is used in the last %s of the week", text.Span(quota.Leftover.Std()))}}
	}
	// The week is the first harness's, so its fallbacks have no leftovers to offer.
	p, end := firstReady(s, quota, candidates[:1], now), Cutoff(s.Run.Deadline, quota.Leftover)
	p.Over = !now.Before(end) || p.Certain && !p.Wait.Until.Before(end)
	if p.Wake.After(end) {
		p.Wake = end
	}
	return p
}

// firstReady picks the first harness that can work. One that has only stumbled is waited for, since
// its fallback may be dearer or worse.
func firstReady(s state.State, quota configs.Quota, candidates []Candidate, now time.Time) (soonest Pace) {
	lastResort, fewest := -1, 0
	for i, c := range candidates {
		p := reserved(c, quota.Reserve, now)
		if s.Run.Impatient {
			p = Pace{}
		}
		block, _ := s.Block(c.Label)
		if b := blocked(block, s.Run.Queued); b.Wake.After(p.Wake) {
			p = b
		}
		switch {
		case p.Wake.After(now):
			if soonest.Wake.IsZero() || p.Wake.Before(soonest.Wake) {
				soonest = p
			}
			if p.Wait.Cause == event.ForBackoff && block.Failures < givesWayAt {
				return soonest
			}
		case !givesWay(block, now):
			return Pace{Harness: i}
		case lastResort < 0 || block.Failures < fewest:
			lastResort, fewest = i, block.Failures
		}
	}
	if lastResort >= 0 {
		return Pace{Harness: lastResort}
	}
	return soonest
}

// givesWay reports whether a harness that keeps failing is to leave the next step to a fallback.
// It gets another try after a while, however well the fallback does.
func givesWay(b state.Block, now time.Time) bool {
	return b.Failures >= givesWayAt && now.Before(b.At.Add(clock.Doubling(time.Minute, longestBackoff, b.Failures-givesWayAt+1)))
}

// reserved waits for the last of the windows whose reserve has been reached.
func reserved(c Candidate, reserve float64, now time.Time) (p Pace) {
	for _, w := range c.Windows {
		if reserve > 0 && w.Used >= 1-reserve-1e-9 && w.ResetsAt.After(now) && w.ResetsAt.After(p.Wake) {
			p = Pace{Wake: w.ResetsAt.Add(afterReset), Certain: true, Wait: event.Waiting{Cause: event.ForReserve, Until: w.ResetsAt,
				Detail: fmt.Sprintf("%s has used %.0f%% of its %s window, and %.0f%% is reserved", c.Label, 100*w.Used, strings.ReplaceAll(w.Name, "_", "-"), 100*reserve)}}
		}
	}
	return p
}

func blocked(b state.Block, queued bool) Pace {
	p := Pace{Wait: event.Waiting{Cause: event.ForLimit, Detail: b.Harness + ": " + cmp.Or(b.Reason, string(b.Outcome))}}
	switch {
	case b.Count == 0:
		return Pace{}
	case b.Outcome.NeedsPerson():
		p.Wait.Cause, p.Wake = event.ForPerson, b.At.Add(clock.Doubling(time.Minute, longestWait, b.Count))
		p.Wait.Detail += " (mend that, then: furrow retry)"
	case b.Outcome != event.RateLimited:
		p.Wait.Cause, p.Wake = event.ForBackoff, b.At.Add(clock.Doubling(time.Second, longestBackoff, b.Count))
		if b.Count >= hopeless || b.Alike >= hopelessAlike && b.Outcome != event.Transient {
			p.Wait.Cause = event.ForPerson
			next := "; furrow keeps trying, and at once after: furrow retry"
			if queued { // the queue stops the run, and says itself what comes next
				next = ""
			}
			p.Wait.Detail += fmt.Sprintf(" (it has failed %d times running%s)", b.Failures, next)
		}
	case b.ResetsAt.IsZero():
		p.Wake = b.At.Add(clock.Doubling(time.Minute, longestWait, b.Count))
	case !b.ResetsAt.After(b.At): // it should have reset already
		p.Wake = b.At.Add(clock.Doubling(4*time.Second, longestWait, b.Count))
	default:
		p.Wait.Until, p.Wake, p.Certain = b.ResetsAt, b.ResetsAt.Add(afterReset), true
		if probe := b.At.Add(longestWait); probe.Before(p.Wake) && !b.Overage { // under overage every try is paid for
			p.Wake = probe
		}
		return p
	}
	p.Wait.Until = p.Wake
	return p
}

// TryLater is the wait for a problem that the person may have to mend, but that may also pass.
func TryLater(problem error, now time.Time) Pace {
	again := now.Add(10 * time.Minute)
	return Pace{Wake: again, Wait: event.Waiting{Cause: event.ForPerson, Until: again, Detail: problem.Error() + " (then: furrow retry)"}}
}

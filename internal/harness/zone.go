package harness

import (
	"fmt"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

const (
	// overrun is how far past the smart zone, as a multiple of it, a launch may run.
	overrun = 1.75
	// maxOverhead is the most that a harness's own instructions and tools are taken to fill.
	maxOverhead = 64_000

	wrapUp = "furrow: your context is filling up, so this step must end now. Start nothing new. " +
		"Leave the files in a working state, write in your notes what you did and what comes next, and end your turn."
)

// A zone follows the size of a launch's context.
type zone struct {
	setting float64 // [harness] smart_zone
	window  int64   // or the size at which the harness compacts, if less; 0 if unknown

	first, context, peak int64
	warned               bool
}

// asked returns the smart zone as configured, in tokens; 0 if it is off or cannot be known.
func (z *zone) asked() int64 {
	if z.setting > 1 {
		return int64(z.setting)
	}
	return int64(z.setting * float64(z.window))
}

// start is where the zone is counted from. One that the harness fills before the agent has done
// anything would make every step useless, so it begins at the first call.
func (z *zone) start() int64 {
	if z.asked() > 0 && z.first >= z.asked() && z.first <= maxOverhead {
		return z.first
	}
	return 0
}

func (z *zone) size() int64  { return z.start() + z.asked() }
func (z *zone) limit() int64 { return z.start() + int64(overrun*float64(z.asked())) }

// crowded says what to do about a zone that the first call has filled, or returns "".
func (z *zone) crowded() string {
	if z.first < z.asked() {
		return ""
	}
	return fmt.Sprintf("; the first call alone took %s, so raise [harness] smart_zone or shorten the goal", text.Tokens(z.first))
}

// followZone takes the size of the context at a model call; 0 is unknown.
func (s *session) followZone(context int64) {
	if context <= 0 {
		return
	}
	z := &s.zone
	if z.context, z.peak = context, max(z.peak, context); z.first == 0 {
		if z.first = context; z.start() > 0 {
			s.note(fmt.Sprintf("the smart zone of %s tokens is counted from the first call%s", text.Tokens(z.asked()), z.crowded()))
		}
	}
	switch {
	case z.asked() == 0:
	case context >= z.limit():
		s.interrupt(ending{outcome: event.Capped, reason: fmt.Sprintf("the context reached %s tokens, far past the smart zone of %s%s",
			text.Tokens(context), text.Tokens(z.asked()), z.crowded())})
	case context >= z.size() && !z.warned && s.mail != nil:
		z.warned = true
		s.note(fmt.Sprintf("the context has reached the smart zone of %s tokens, and the agent is asked to wrap up%s", text.Tokens(z.asked()), z.crowded()))
		s.post(wrapUp)
	}
}

// compacting records that the harness has begun to summarise its context.
func (s *session) compacting() {
	if s.zone.setting > 0 {
		s.interrupt(ending{outcome: event.Capped, reason: "the harness began to compact its context, which ends the smart zone"})
	}
}

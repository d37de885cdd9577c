package schedule

import (
	"time"

	"github.com/robfig/cron/v3"
)

// A Schedule is a series of moments.
type Schedule struct {
	every    time.Duration
	calendar *cron.SpecSchedule // works on what a wall clock reads, written as if that were UTC
	zone     *time.Location
}

// Next returns the first moment after another, in the schedule's zone.
//
// When the clocks change, a time of day still comes once: one that is skipped comes at the jump,
// and one that is repeated comes the first time. A schedule for every hour follows real time.
func (s Schedule) Next(after time.Time) time.Time {
	after = after.In(s.zone)
	if s.calendar == nil {
		return after.Truncate(time.Second).Add(s.every)
	}
	const everyHour = 1<<24 - 1
	hourly := s.calendar.Hour&everyHour == everyHour

	// passed is the latest reading of the clock that is dealt with.
	passed := reading(after)
	if change, _ := after.ZoneBounds(); !hourly && !change.IsZero() {
		passed = later(passed, reading(change.Add(-time.Second)))
	}
	for from := after; ; {
		due := s.calendar.Next(passed)
		next, until := later(from, from.Add(due.Sub(reading(from)))), steadyUntil(from)
		if next.Before(until) {
			return next
		}
		from, passed = until, later(passed, reading(until.Add(-time.Second)))
		if hourly {
			passed = reading(from).Add(-time.Second)
		}
	}
}

// steadyUntil returns a whole second after t before which the clocks do not change.
func steadyUntil(t time.Time) time.Time {
	_, end := t.ZoneBounds()
	if !end.After(t) { // the zone has no more changes, or Go has cut a leap year a day short
		return t.Truncate(time.Second).Add(30 * 24 * time.Hour)
	}
	return end
}

func reading(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

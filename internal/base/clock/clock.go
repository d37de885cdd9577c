// Package clock adds to package time: a sleep that can be cut short, deadlines that may be unset,
// back-off, and the time zone of another process.
package clock

import (
	"context"
	"strings"
	"time"
)

// Sleep returns when the time has passed or the context ends, and reports whether it slept it out.
func Sleep(ctx context.Context, d time.Duration) (whole bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Zone returns the time zone that a value of TZ names or, if it names none, the local one.
func Zone(tz string) *time.Location {
	if name := strings.TrimPrefix(tz, ":"); name != "" {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone
		}
	}
	return time.Local
}

// Earliest returns the earlier of two deadlines. The zero time is never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Doubling returns the wait before a try that is counted from 1: first, then twice that, and so on up to most.
func Doubling(first, most time.Duration, count int) time.Duration {
	return min(first<<min(count-1, 20), most)
}

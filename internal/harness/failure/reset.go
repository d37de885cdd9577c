package failure

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // messages name time zones, and small containers have no table of them
)

const (
	// justPassed is how long ago a clock time may have been and still mean today.
	justPassed = time.Hour
	// farthestReset bounds what is believed; the longest window is a month.
	farthestReset = 366 * 24 * time.Hour
)

type resetPatterns struct{ unix, seconds, span, part, clock *regexp.Regexp }

var resets = sync.OnceValue(func() resetPatterns {
	const (
		lead  = `(?:\breset(?:s|ting)?|\brenews?|\brefresh(?:es)?|try again|\bretry|\bavailable(?: again)?|\bresumes?|\buntil|regain access|come back)`
		part  = `(\d+(?:\.\d+)?|\ban?\b) ?(weeks?|days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|ms|[dhms])`
		date  = `(?:(?P<iso>\d{4}-\d\d-\d\d)|(?P<month>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? (?P<day>\d\d?)(?:st|nd|rd|th)?\b(?:,? (?P<year>\d{4}))?)`
		clock = `(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?)? ?(?P<half>[ap]\.?m\b\.?)?`
		zone  = `(?P<zone>[a-z]+(?:/[\w+-]+)+|(?:utc|gmt)?[+-]\d\d?(?::?\d\d)?|utc|gmt|z\b|[a-z]{1,3}t\b)`
	)
	return resetPatterns{
		unix:    regexp.MustCompile(`(?i)(?:\||resets?(?:_?at)?\W{1,6})(\d{10})(?:\d{3})?\b`),
		seconds: regexp.MustCompile(`(?i)(?:resets?_(?:in|after)_seconds|retry-after|retry_?delay)\\?"?[:=]\W{0,4}(\d+(?:\.\d+)?)(?:s|\b)`),
		span:    regexp.MustCompile(`(?i)(?:` + lead + ` (?:in|after)|\bwait) (?:about |approximately |~ ?)?((?:` + part + `(?:,? and |,? |))+)(?:[^a-z]|$)`),
		part:    regexp.MustCompile(`(?i)` + part),
		clock: regexp.MustCompile(`(?i)(?P<lead>` + lead + `)(?:_?at)?\W{1,4}(?:(?:at|on|after) )?` +
			`(?:(?P<weekday>today|tomorrow|mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ?)?(?:` + date + `,?[ t]?)?(?:at )?(?:` + clock + `)?(?: ?\(?` + zone + `)?`),
	}
})

// ResetTime finds in an error text when a limit ends, or returns the zero time. now is in the
// zone that a time with none is read in.
func ResetTime(message string, now time.Time) time.Time {
	// Newer locale data puts a narrow space before AM and PM.
	message = strings.Join(strings.Fields(message), " ")
	for _, find := range []func(string, time.Time) time.Time{unixReset, relativeReset, clockReset} {
		if at := find(message, now); !at.IsZero() && at.Sub(now) <= farthestReset {
			return at
		}
	}
	return time.Time{}
}

// retryAfter reads that header, which holds seconds or a date. It returns the zero time for anything else.
func retryAfter(header string, now time.Time) time.Time {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds >= 0 && seconds < farthestReset.Seconds() {
		return now.Add(time.Duration(seconds * float64(time.Second)))
	}
	if date, err := http.ParseTime(header); err == nil && date.After(now) && date.Sub(now) <= farthestReset {
		return date
	}
	return time.Time{}
}

func unixReset(message string, _ time.Time) time.Time {
	if m := resets().unix.FindStringSubmatch(message); m != nil {
		return UnixTime(int64(number(m[1])))
	}
	return time.Time{}
}

// UnixTime reads seconds or milliseconds since 1970, and gives the zero time for anything else.
func UnixTime(n int64) time.Time {
	if n >= 1e12 {
		n /= 1000
	}
	if n < 1e9 || n >= 1e10 {
		return time.Time{}
	}
	return time.Unix(n, 0)
}

func relativeReset(message string, now time.Time) time.Time {
	var seconds float64
	if m := resets().seconds.FindStringSubmatch(message); m != nil {
		seconds = number(m[1])
	} else if m := resets().span.FindStringSubmatch(message); m != nil {
		for _, part := range resets().part.FindAllStringSubmatch(strings.ToLower(m[1]), -1) {
			count := number(part[1])
			if part[1][0] == 'a' {
				count = 1
			}
			seconds += count * unitSeconds(part[2])
		}
	}
	if seconds <= 0 || seconds > farthestReset.Seconds() {
		return time.Time{}
	}
	return now.Add(time.Duration(seconds * float64(time.Second)))
}

func unitSeconds(unit string) float64 {
	if unit == "ms" {
		return 0.001
	}
	return map[byte]float64{'w': 7 * 86400, 'd': 86400, 'h': 3600, 'm': 60, 's': 1}[unit[0]]
}

func number(s string) float64 {
	n, _ := strconv.ParseFloat(s, 64)
	return n
}

// A printedTime is the parts of a date and time that a message has; "" for those it lacks.
type printedTime struct{ lead, weekday, iso, month, day, year, hour, minute, second, half, zone string }

func clockReset(message string, now time.Time) time.Time {
	pattern := resets().clock
	for _, m := range pattern.FindAllStringSubmatch(message, -1) {
		part := func(name string) string { return strings.ToLower(m[pattern.SubexpIndex(name)]) }
		p := printedTime{
			part("lead"), part("weekday"), part("iso"), part("month"), part("day"), part("year"),
			part("hour"), part("minute"), part("second"), part("half"), m[pattern.SubexpIndex("zone")],
		}
		at := p.resolve(now)
		if at.IsZero() {
			continue
		}
		// Seconds are cut off, so a limit that holds within the printed minute ends with it.
		if since := now.Sub(at); p.second == "" && since >= 0 && since < time.Minute {
			at = at.Add(time.Minute)
		}
		return at
	}
	return time.Time{}
}

func (p printedTime) resolve(now time.Time) time.Time {
	zone, knownZone := namedZone(p.zone, now.Location())
	hour, validClock := p.hour24()
	if !knownZone || !validClock {
		return time.Time{}
	}
	now = now.In(zone)
	on := func(year int, month time.Month, day int) time.Time {
		return time.Date(year, month, day, hour, int(number(p.minute)), int(number(p.second)), 0, zone)
	}
	inDays := func(n int) time.Time { return on(now.Year(), now.Month(), now.Day()+n) }

	switch {
	case p.iso != "":
		if date, err := time.Parse(time.DateOnly, p.iso); err == nil {
			return on(date.Date())
		}
	case p.month != "":
		if date, err := time.Parse("Jan 2", p.month+" "+p.day); err == nil {
			return on(p.yearOf(date, now), date.Month(), date.Day())
		}
	case p.weekday == "tomorrow":
		return inDays(1)
	case p.weekday == "today", p.weekday == "" && p.lead == "try again" && p.zone == "":
		return inDays(0) // Codex gives the date of any other day
	default:
		for n := -1; n <= 7; n++ {
			at := inDays(n)
			if now.Sub(at) <= justPassed && strings.HasPrefix(strings.ToLower(at.Weekday().String()), p.weekday) {
				return at
			}
		}
	}
	return time.Time{}
}

// hour24 refuses a bare number, which is as likely a count or the start of a foreign date.
func (p printedTime) hour24() (hour int, ok bool) {
	hour = int(number(p.hour))
	switch {
	case p.hour == "":
		return 0, p.iso != "" || p.month != ""
	case number(p.minute) > 59 || number(p.second) > 59:
		return 0, false
	case p.half == "":
		return hour, p.minute != "" && hour < 24
	case p.half[0] == 'p':
		return hour%12 + 12, hour <= 12
	}
	return hour % 12, hour <= 12
}

// yearOf returns the printed year, or the one that puts the date nearest to now.
func (p printedTime) yearOf(date, now time.Time) int {
	switch ahead := date.Month() - now.Month(); {
	case p.year != "":
		return int(number(p.year))
	case ahead > 6:
		return now.Year() - 1
	case ahead < -6:
		return now.Year() + 1
	}
	return now.Year()
}

// namedZone reads an IANA name, an offset such as GMT-3, or a common abbreviation.
func namedZone(name string, local *time.Location) (*time.Location, bool) {
	if strings.Contains(name, "/") {
		zone, err := time.LoadLocation(name)
		return zone, err == nil
	}
	if i := strings.IndexAny(name, "+-"); i >= 0 {
		digits := strings.ReplaceAll(name[i+1:], ":", "")
		minutes := 60 * int(number(digits))
		if n := len(digits) - 2; n > 0 {
			minutes = 60*int(number(digits[:n])) + int(number(digits[n:]))
		}
		if name[i] == '-' {
			minutes = -minutes
		}
		return time.FixedZone(name, 60*minutes), true
	}
	if strings.EqualFold(name, "utc") || name == "GMT" || name == "Z" {
		return time.UTC, true
	}
	if name == "PT" {
		return namedZone("America/Los_Angeles", local)
	}
	if hours, ok := map[string]int{"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5, "EST": -5, "EDT": -4, "CET": 1, "CEST": 2, "JST": 9}[name]; ok {
		return time.FixedZone(name, 3600*hours), true
	}
	return local, true // other abbreviations are ambiguous, and most likely the machine's own
}

package text

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Count writes "1 step" or "2 steps".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Number writes a score with up to six significant digits, and every digit of its whole part.
func Number(v float64) string {
	if size := math.Abs(v); size >= 1e5 && size < 1e15 {
		return strconv.FormatFloat(math.Round(v*100)/100, 'f', -1, 64)
	}
	return strconv.FormatFloat(v, 'g', 6, 64)
}

// Score is Number for a score that may be missing, which it writes as nothing.
func Score(v *float64) string {
	if v == nil {
		return ""
	}
	return Number(*v)
}

// Tokens writes 950, 12.3k or 4.1M.
func Tokens(n int64) string {
	switch {
	case n >= 999_950:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	case n >= 1000:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return strconv.FormatInt(n, 10)
}

// Dollars writes a cost, and never rounds a small one down to nothing.
func Dollars(usd float64) string {
	if usd > 0 && usd < 0.1 {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(usd, 'e', 1, 64), 64)
		if rounded < 0.1 {
			return "$" + strconv.FormatFloat(rounded, 'f', -1, 64)
		}
	}
	return fmt.Sprintf("$%.2f", usd)
}

// Span writes a duration in its two largest units: 45s, 3m 20s, 2d 4h.
func Span(d time.Duration) string {
	if d > 0 && d < time.Second {
		return d.Round(time.Millisecond).String()
	}
	s := int(max(d, 0).Round(time.Second).Seconds())
	pair := func(big int, bigUnit string, small int, smallUnit string) string {
		if small == 0 {
			return fmt.Sprintf("%d%s", big, bigUnit)
		}
		return fmt.Sprintf("%d%s %d%s", big, bigUnit, small, smallUnit)
	}
	switch {
	case s >= 86400:
		return pair(s/86400, "d", s%86400/3600, "h")
	case s >= 3600:
		return pair(s/3600, "h", s%3600/60, "m")
	case s >= 60:
		return pair(s/60, "m", s%60, "s")
	}
	return fmt.Sprintf("%ds", s)
}

// ParseSpan reads a duration as Go writes one ("90s", "1h30m"), or with days ("2d12h").
func ParseSpan(written string) (time.Duration, error) {
	const longest = 100 * 365 * 24 * time.Hour
	bad := fmt.Errorf(`%q is not a duration; write it like "90s", "45m", "8h" or "2d"`, written)
	rest, days := strings.ReplaceAll(written, " ", ""), 0.0
	if count, after, found := strings.Cut(rest, "d"); found {
		var err error
		if days, err = strconv.ParseFloat(count, 64); err != nil || !(days >= 0 && days <= longest.Hours()/24) {
			return 0, bad
		}
		if rest = after; rest == "" {
			rest = "0"
		}
	}
	clock, err := time.ParseDuration(rest)
	if err != nil || clock < 0 || clock > longest {
		return 0, bad
	}
	return time.Duration(days*24*float64(time.Hour)) + clock, nil
}

// When writes a moment in local time, with its day unless that is today.
func When(t, now time.Time) string {
	t, now = t.Local(), now.Local()
	if t.YearDay() == now.YearDay() && t.Year() == now.Year() {
		return t.Format("15:04:05")
	}
	return t.Format("Mon 2 Jan 15:04")
}

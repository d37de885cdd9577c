// Package schedule reads cron expressions and says when they next fall due. It is pure.
//
// robfig/cron does the reading and the calendar. What it gets wrong is kept from it: time zones,
// @every, Sunday as 7, and dates that never come.
package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // small containers have no zone files

	"github.com/robfig/cron/v3"

	"github.com/furrow/furrow/internal/base/text"
)

const example = `write minute, hour, day, month and weekday, like "0 2 * * *", or @daily, or "@every 6h"`

// Parse reads a cron expression. Its zone is the one that it names with CRON_TZ= or TZ=, else
// timezone, else local.
func Parse(expression, timezone string, local *time.Location) (Schedule, error) {
	s, err := parse(strings.Fields(expression), timezone, local)
	if err != nil {
		return s, fmt.Errorf("bad schedule %q: %s", text.Head(expression, 100), text.Line(err.Error(), 300))
	}
	return s, nil
}

func parse(fields []string, timezone string, local *time.Location) (s Schedule, err error) {
	if len(fields) > 0 && (strings.HasPrefix(fields[0], "CRON_TZ=") || strings.HasPrefix(fields[0], "TZ=")) {
		_, named, _ := strings.Cut(fields[0], "=")
		if named == "" || len(fields) == 1 {
			return s, errors.New(`CRON_TZ= needs a zone and then the times, like "CRON_TZ=Europe/Paris 0 2 * * *"`)
		}
		if timezone != "" && timezone != named {
			return s, fmt.Errorf("it names the zone %s, but timezone is %s; remove one", named, timezone)
		}
		timezone, fields = named, fields[1:]
	}
	if s.zone = local; timezone != "" {
		if s.zone, err = time.LoadLocation(timezone); err != nil {
			return s, fmt.Errorf(`%q is not a time zone; name one like "Europe/Paris" or "UTC"`, timezone)
		}
	}
	if len(fields) > 0 && fields[0] == "@every" {
		s.every, err = parseEvery(strings.Join(fields[1:], " "))
	} else {
		s.calendar, err = parseCalendar(fields)
	}
	return s, err
}

func parseEvery(span string) (time.Duration, error) {
	d, err := text.ParseSpan(span)
	if err != nil || d < time.Second {
		return 0, errors.New(`@every needs a positive duration of a second or more, like "@every 6h"`)
	}
	return d, nil
}

func parseCalendar(fields []string) (*cron.SpecSchedule, error) {
	switch {
	case len(fields) == 1 && strings.HasPrefix(fields[0], "@"):
	case len(fields) != 5:
		return nil, fmt.Errorf("it has %s, not 5; %s", text.Count(len(fields), "field"), example)
	default:
		fields[4] = sundayAsZero(fields[4])
		for i := range fields {
			if err := checkField(i, fields[i]); err != nil {
				return nil, err
			}
		}
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	calendar, ok := parsed.(*cron.SpecSchedule)
	if err != nil || !ok {
		return nil, errors.New("furrow does not know it; " + example)
	}
	calendar.Location = time.UTC
	// The library looks five years ahead, which from here takes in a February 29th.
	if calendar.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, errors.New("it never comes, since that month has no such day")
	}
	return calendar, nil
}

// checkField tries one field by itself, so that an error can name it.
func checkField(i int, field string) error {
	kind := []struct {
		name, values string
		count        int
	}{
		{"minute", "0 to 59", 60}, {"hour", "0 to 23", 24}, {"day", "1 to 31", 31},
		{"month", "1 to 12, or jan to dec", 12}, {"weekday", "0 to 7, or sun to sat", 7},
	}[i]
	bad := fmt.Errorf("%q is not a valid %s; use %s, a rising range, a list, * or */N", field, kind.name, kind.values)
	for item := range strings.SplitSeq(field, ",") {
		if item == "" || strings.ContainsAny(item, "=@") || strings.HasPrefix(item, "*-") {
			return bad
		}
		_, step, _ := strings.Cut(item, "/")
		if n, _ := strconv.Atoi(step); n > kind.count {
			return fmt.Errorf(`the %s cannot go in steps of %d; for an interval, write it like "@every 90m"`, kind.name, n)
		}
	}
	alone := slices.Repeat([]string{"*"}, 5)
	alone[i] = field
	if _, err := cron.ParseStandard(strings.Join(alone, " ")); err != nil {
		return bad
	}
	return nil
}

// sundayAsZero rewrites the weekdays that use Sunday as the week's last day, as crontabs may.
func sundayAsZero(field string) string {
	items := strings.Split(strings.ToLower(field), ",")
	for i, item := range items {
		span, stride, strided := strings.Cut(item, "/")
		from, to, _ := strings.Cut(span, "-")
		first, err := strconv.Atoi(from)
		if err != nil {
			first = slices.Index([]string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}, from)
		}
		step := 1
		if strided {
			step, _ = strconv.Atoi(stride)
		}
		if item == "7" {
			items[i] = "0"
		} else if (to == "7" || to == "sun" && first > 0) && first >= 0 && first <= 7 && step >= 1 && step <= 7 {
			var days []string
			for day := first; day <= 7; day += step {
				days = append(days, strconv.Itoa(day%7))
			}
			items[i] = strings.Join(days, ",")
		}
	}
	return strings.Join(items, ",")
}

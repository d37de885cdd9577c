package schedule

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestNext(t *testing.T) {
	for _, c := range []struct{ name, cron, zone, from, want string }{
		{"spring skips 02:30", "30 2 * * *", "America/New_York", "2027-03-13T12:00:00Z", "03-14 03:00 -04, 03-15 02:30 -04"},
		{"autumn repeats 01:30", "30 1 * * *", "America/New_York", "2027-11-06T12:00:00Z", "11-07 01:30 -04, 11-08 01:30 -05"},
		{"asked within the repeated hour", "30 1 * * *", "America/New_York", "2027-11-07T06:10:00Z", "11-08 01:30 -05"},
		{"Paris in spring", "0 2 * * *", "Europe/Paris", "2027-03-27T12:00:00Z", "03-28 03:00 +02, 03-29 02:00 +02"},
		{"Paris in autumn", "0 2 * * *", "Europe/Paris", "2027-10-30T12:00:00Z", "10-31 02:00 +02, 11-01 02:00 +01"},
		{"skipped times come as one", "0,30 2,3 * * *", "Europe/Paris", "2027-03-27T12:00:00Z", "03-28 03:00 +02, 03-28 03:30 +02"},
		{"hourly follows real time", "@hourly", "Europe/Paris", "2027-10-30T23:30:00Z", "10-31 02:00 +02, 10-31 02:00 +01, 10-31 03:00 +01"},
		{"a day with no midnight", "@daily", "America/Sao_Paulo", "2018-11-03T12:00:00Z", "11-04 01:00 -02, 11-05 00:00 -02"},
		{"a leap year's last day", "0 2 * * *", "Europe/Paris", "2040-12-31T12:00:00Z", "01-01 02:00 +01"},
		{"February 29th", "0 0 29 2 *", "Europe/Paris", "2028-03-01T00:00:00Z", "02-29 00:00 +01"},
		{"7 is Sunday", "0 2 * * 7", "UTC", "2027-01-01T00:00:00Z", "01-03 02:00 +00, 01-10 02:00 +00"},
		{"a range up to 7", "0 2 * * 6-7", "UTC", "2027-01-01T00:00:00Z", "01-02 02:00 +00, 01-03 02:00 +00, 01-09 02:00 +00"},
		{"a range up to sun", "0 2 * * SAT-SUN", "UTC", "2027-01-01T00:00:00Z", "01-02 02:00 +00, 01-03 02:00 +00, 01-09 02:00 +00"},
		{"a stride that misses 7", "0 2 * * 2-7/2", "UTC", "2027-01-01T00:00:00Z", "01-02 02:00 +00, 01-05 02:00 +00"},
		{"a zone in the expression", " CRON_TZ=Asia/Tokyo\t0 2 * * * ", "", "2027-01-01T00:00:00Z", "01-02 02:00 +09"},
		{"an interval in days", "@every 2d", "", "2027-01-01T00:00:00Z", "01-03 00:00 +00"},
	} {
		s, at := must(Parse(c.cron, c.zone, time.UTC)), must(time.Parse(time.RFC3339, c.from))
		var got []string
		for range strings.SplitSeq(c.want, ",") {
			at = s.Next(at)
			got = append(got, at.Format("01-02 15:04 -07"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %s", c.name, got, c.want)
		}
	}
}

// However late after each start the next is asked for, a time of day comes once on every day.
func TestDailyComesOnceADay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, zone := range []string{"America/New_York", "Europe/Dublin", "Australia/Lord_Howe", "America/Havana", "Antarctica/Troll", "Asia/Kathmandu"} {
		for _, cron := range []string{"0 0 * * *", "30 0 * * *", "0 1 * * *", "45 1 * * *", "0 2 * * *", "15 2 * * *", "0 3 * * *", "59 23 * * *"} {
			s := must(Parse(cron, zone, nil))
			at := s.Next(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))
			for range 800 {
				want := reading(at).AddDate(0, 0, 1).Format(time.DateOnly)
				if at = s.Next(at.Add(time.Duration(random.Int64N(int64(2 * time.Hour))))); at.Format(time.DateOnly) != want {
					t.Fatalf("%s in %s: got %v, want a time on %s", cron, zone, at, want)
				}
			}
		}
	}
}

var bad = []struct{ cron, zone, want string }{
	{"CRON_TZ=", "", "needs a zone"},
	{"CRON_TZ=UTC", "", "needs a zone"},
	{"TZ= 0 2 * * *", "", "needs a zone"},
	{"TZ=UTC TZ=UTC * * * *", "", "not a valid minute"},
	{"TZ=UTC 0 2 * * *", "Europe/Paris", "remove one"},
	{"0 2 * * *", "Mars/Olympus", "not a time zone"},
	{"0 0 30 2 *", "", "never comes"},
	{"0 0 31 4,6 *", "", "never comes"},
	{"@every -5m", "", "positive duration"},
	{"@every 0s", "", "positive duration"},
	{"@every 10ms", "", "positive duration"},
	{"@every", "", "positive duration"},
	{"@reboot", "", "does not know"},
	{"", "", "0 fields"},
	{"0 0 2 * * *", "", "6 fields"},
	{"0 24 * * *", "", "not a valid hour"},
	{"0 2 * * 8", "", "not a valid weekday"},
	{", 2 * * *", "", "not a valid minute"},
	{"*/0 * * * *", "", "not a valid minute"},
	{"*/90 * * * *", "", "@every 90m"},
}

func TestBadSchedules(t *testing.T) {
	for _, c := range bad {
		if _, err := Parse(c.cron, c.zone, time.UTC); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want an error with %q", c.cron, err, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range bad {
		f.Add(c.cron)
	}
	f.Add("*/5 1-3 1,15 jan-jun 5-7/2")
	f.Add("CRON_TZ=Europe/Paris @weekly")
	f.Fuzz(func(t *testing.T, cron string) {
		now := time.Date(2027, 3, 28, 0, 30, 0, 5, time.UTC)
		if s, err := Parse(cron, "", time.UTC); err == nil && !s.Next(now).After(now) {
			t.Errorf("%q comes at %v, which is not after %v", cron, s.Next(now), now)
		}
	})
}

package main

import (
	"testing"
	"time"
)

func TestSinceIsADurationOrALocalDate(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 3600))
	for written, want := range map[string]string{
		"2d": "03-08 11:00", "90m": "03-10 09:30", "2026-03-01": "02-28 23:00", "2026-03-01 14:00": "03-01 13:00", "2026-03-01T14:00:00Z": "03-01 14:00",
		"": "", "-1h": "", "2026-13-01": "", "7": "",
	} {
		if got, err := parseSince(written, now); (err != nil) != (want == "") || err == nil && got.UTC().Format("01-02 15:04") != want {
			t.Errorf("%q: %v, %v", written, got, err)
		}
	}
}

package signals

import (
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

func TestWaitsAsAgentsWriteThem(t *testing.T) {
	for content, want := range map[string]event.WaitSignal{
		"2h the build is queued":     {For: 2 * time.Hour, Why: "the build is queued"},
		"1h30m\n3 jobs are left":     {For: 90 * time.Minute, Why: "3 jobs are left"},
		"5 Minutes: nothing new":     {For: 5 * time.Minute, Why: "nothing new"},
		"1d":                         {For: 24 * time.Hour},
		"3 servers are down":         {For: unsaidWait, Why: "3 servers are down"},
		"99999999999999999999d oops": {For: unsaidWait, Why: "99999999999999999999d oops"},
		"":                           {For: unsaidWait},
	} {
		if got := parseWait(content); *got != want {
			t.Errorf("%q: got %+v", content, got)
		}
	}
}

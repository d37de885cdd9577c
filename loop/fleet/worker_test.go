package fleet

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/service/remote"
)

// Each letter is one look at a worker with a grace of ten beats: it has been heard anew (h), it has not (.), its
// presence has expired (_), it has been stopped (s), or the hub does not answer (x).
func TestOnlyAWorkersOwnSilenceLosesIt(t *testing.T) {
	link := remote.Link{Grace: 10 * time.Second}
	for looks, want := range map[string]string{
		"h..":                  "present",
		"h...":                 "quiet",
		"h.........":           "quiet",
		"h........._":          "it has been silent for 10s",
		"h........._h":         "present",
		"h........x_________":  "quiet", // the hub's return begins a new grace
		"h........x__________": "it has been silent for 10s",
		"hxxxxxxxxxxxxxxxxxxx": "quiet",
		"hs":                   "it was stopped",
		"hsx":                  "quiet",
		"_":                    "quiet",
	} {
		var p pulse
		var seen remote.Presence
		now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		for _, look := range looks {
			var err error
			switch now = now.Add(link.Beat()); look {
			case 'h', 's':
				seen = remote.Presence{At: now, Left: look == 's'}
			case '_':
				seen = remote.Presence{}
			case 'x':
				err = errors.New("down")
			}
			p = p.after(seen, err, link.Beat(), now)
		}
		got := map[bool]string{true: "present", false: "quiet"}[p.present()]
		if loss := p.loss(link); loss != nil {
			got = loss.Error()
		}
		if got != want {
			t.Errorf("%s: %s, want %s", looks, got, want)
		}
	}
}

func TestAWorkerWithAnotherVersionGetsNoWork(t *testing.T) {
	presence := remote.Presence{Version: "v0.0.1", At: time.Now()}
	w := &worker{member: remote.Member{Link: remote.Link{Name: "box"}}, pulse: pulse{Presence: presence, looks: 1}}
	why, unfit := w.obstacle(time.Now())
	ready, err := connected([]Standing{{Member: w.member, Presence: presence}})
	if !unfit || !strings.Contains(why, "box has furrow v0.0.1") || len(ready) > 0 || err.Error() != why {
		t.Errorf("%q, %v, %v, %v", why, unfit, ready, err)
	}
}

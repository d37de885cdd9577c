package loop

import (
	"testing"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

func TestOnlyAClearLastWordAccepts(t *testing.T) {
	for _, c := range []struct {
		reply   string
		outcome event.Outcome
		want    event.Opinion
	}{
		{"Fine.\nVERDICT: accept", event.OK, event.Accept},
		{"```\n**Verdict:** Accept.\r\n```\n", event.OK, event.Accept},
		{"VERDICT: accept", event.Timeout, event.NoVerdict},
		{"VERDICT: accept or reject", event.OK, event.NoVerdict},
		{"VERDICT: accept\nis what the file says to write", event.OK, event.NoVerdict},
		{"I would not say VERDICT: accept", event.OK, event.NoVerdict},
		{"VERDICT: unacceptable", event.OK, event.NoVerdict},
		{"VERDICT: accept\nOn second thoughts:\nVERDICT: reject", event.OK, event.Reject},
		{"VERDICT: reject\nA long reply, cut sh…", event.OK, event.Reject},
		{"VERDICT: reject, since the rate limit is ignored", event.RateLimited, event.Reject},
		{"", event.RateLimited, ""},
		{"", event.Auth, event.NoVerdict},
	} {
		g := state.Generation{ThisRun: state.ThisRun{Last: &event.Decided{Claim: event.Accepted}}}
		if got, _ := opinionOf(g, event.LaunchEnded{Summary: c.reply, Outcome: c.outcome}); got.Opinion != c.want {
			t.Errorf("%q, %s: got %q, want %q", c.reply, c.outcome, got.Opinion, c.want)
		}
	}
}

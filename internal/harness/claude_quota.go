package harness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/harness/failure"
	"github.com/furrow/furrow/internal/record/event"
)

// quota makes the smallest call there is, because the windows come only with an answer.
func (c *claude) quota(ctx context.Context, a *Harness, l Launch) ([]event.Window, event.Usage, error) {
	if why := c.billed(l); why != "" {
		return nil, event.Usage{}, fmt.Errorf("%w: an API key is billed (%s)", ErrNoQuota, why)
	}
	var seen quotaSeen
	l.Prompt, l.Observer, l.Overage = "Say ok.", &seen, true
	probe := Harness{Name: a.Name, adapter: c, now: a.now, settings: configs.Harness{Timeout: configs.Duration(time.Minute)}}
	result := probe.start(ctx, l, invocation{
		argv:      slices.Concat([]string{c.path}, claudeFlags(), []string{"--tools", "", "--model", "haiku", "--system-prompt", "Answer in one word."}),
		env:       claudeEnv(l).With("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1").With("MAX_THINKING_TOKENS", "0"),
		interrupt: true,
	})
	switch {
	case len(seen.windows) > 0:
		return seen.windows, result.Usage, nil
	case result.Outcome == event.OK:
		return nil, result.Usage, fmt.Errorf("%w: Claude Code showed no windows, so its login is not a subscription", ErrNoQuota)
	}
	return nil, result.Usage, fmt.Errorf("read Claude Code's quota: %s", result.Reason)
}

type quotaSeen struct {
	unobserved
	windows []event.Window
}

func (q *quotaSeen) Quota(windows []event.Window) { q.windows = windows }

func (r *claudeReader) rateLimit(info gjson.Result) {
	r.s.quota(claudeWindows(info))
	reset := failure.UnixTime(info.Get("resetsAt").Int())
	rejected := info.Get("status").Str == "rejected"
	switch {
	case info.Get("isUsingOverage").Bool():
		r.refused = ending{}
		r.s.overage(cmp.Or(r.s.exhaustedUntil(), reset))
	case rejected:
		if latest := r.s.exhaustedUntil(); latest.After(reset) {
			reset = latest
		}
		window := strings.ReplaceAll(cmp.Or(info.Get("rateLimitType").Str, "usage"), "_", "-")
		r.refused = ending{outcome: event.RateLimited, reason: "the subscription's " + window + " limit is reached", resetsAt: reset}
		r.s.retrying(r.refused)
	case r.refused.known():
		r.refused = ending{}
		r.s.answered()
	}
}

func claudeWindows(info gjson.Result) []event.Window {
	var windows []event.Window
	add := func(name, w gjson.Result) bool {
		window := event.Window{Name: strings.Clone(name.Str), Used: share(w.Get("utilization").Num), ResetsAt: failure.UnixTime(w.Get("resetsAt").Int())}
		if window.Name == "seven_day" {
			window.Name = event.Weekly
		}
		if w.Get("status").Str == "rejected" {
			window.Used = 1
		}
		if window.Name != "" && window.Name != "overage" && !window.ResetsAt.IsZero() && (window.Used > 0 || w.Get("utilization").Exists()) {
			windows = append(windows, window)
		}
		return true
	}
	if info.Get("unifiedWindows").ForEach(add); windows == nil {
		add(info.Get("rateLimitType"), info) // older versions show only the window that binds
	}
	return windows
}

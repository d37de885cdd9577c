package failure

import (
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

func TestFamiliesOfWording(t *testing.T) {
	for want, messages := range map[event.Outcome][]string{
		event.RateLimited: {
			"Budget has been exceeded! Current cost: 10.2, Max budget: 10.0",
			"Key limit exceeded (monthly limit)",
			"You have exceeded your monthly included credits",
			"You’ve reached your Fable limit · resets 9pm",
			"You've used up your team's shared budget · resets 9pm",
			"Weekly limit reached ∙ resets Oct 9, 10am",
			"Opus weekly limit reached · /upgrade to Max",
			"Limit reached · resets 2pm (Europe/London)",
			"5-hour usage limit reached. It will reset in 3 hours 4 minutes.",
			"You hit your spend cap set by the owner of your workspace.",
			"You're out of usage credits",
			"Rate limit reached for gpt-5 on tokens per day (TPD): Limit 90000",
			"Rate limit exceeded: free-models-per-day. Add 10 credits to unlock 1000 free model requests per day",
			"429 Usage limit reached for 5 hour. Your limit will reset at 2026-03-01 12:00:00",
			"You have exhausted your weekly quota",
			"Individual quota reached. Resets in 4h10m.",
			"API Error: 400 You have reached your specified API usage limits. You will regain access on 2026-05-01 at 00:00 UTC.",
			"Rate limit exceeded. Try again in 3 hours.",
		},
		event.Transient: {
			"Too many tokens, please wait before trying again.",
			"no healthy upstream",
			"Temporary failure in name resolution",
			"Rate limit reached for gpt-5 in organization org-1 on tokens per min (TPM): Limit 30000. Please try again in 1.2s.",
			"You have exceeded your rate limit. Please try again in 20 seconds.",
			"Quota exceeded for quota metric 'Requests' and limit 'Requests per minute'",
			"unexpected status 502 Bad Gateway: <html>",
			"API Error: Connection error.",
			"API Error: The socket connection was closed unexpectedly",
			"API Error: Stream idle timeout - partial response received",
			"An error occurred while processing your request. You can retry your request.",
			"Concurrency limit exceeded for account, please retry later",
		},
		event.Billing: {
			"Access denied: Arrearage",
			"429 余额不足,请充值",
			"Key limit exceeded (total limit)",
			"Your team doesn't have any credits yet.",
			"Your coding package has expired and is temporarily unavailable.",
			"Your credit balance is too low to access the Anthropic API.",
			"unexpected status 402 Payment Required",
			"This request requires more credits, or fewer max_tokens.",
			"Your account is not active, please check your billing details on our website.",
		},
		event.Auth: {
			"Could not load credentials from any providers",
			"Could not load the default credentials.",
			"Token is expired. Run 'aws sso login'",
			"Your session has expired.",
			"Not authenticated",
			"No auth credentials found",
			"API Error: 401 {\"type\":\"error\"}",
			"exceeded retry limit, last status: 401 Unauthorized",
			"OAuth session expired and could not be refreshed",
			"Your account does not have access to Claude Code.",
			"Your organization has disabled Claude subscription access for Claude Code",
			"This organization has been disabled.",
		},
		event.Context: {
			"Range of input length should be [1, 129024]",
			"Your request exceeded model token limit: 262144",
			"This model's maximum prompt length is 131072",
			"This model's maximum context length is 128000 tokens.",
			"input length and `max_tokens` exceed context limit: 198000 + 8192 > 200000",
			"Context limit reached · /compact or /clear to continue",
		},
		event.Setup: {
			"gemma does not support tools",
			"x is not a valid model ID",
			"403 You don't have access to the model with the specified model ID.",
			"User location is not supported for the API use.",
			"error: unknown option '--permission-prompts'",
			"The 'gpt-9' model is not supported when using Codex with a ChatGPT account.",
			"Self-signed certificate detected",
			"Claude Code 2.0.1 does not support this model; version 2.1.0 or newer is required.",
		},
		event.Failed: {
			"SyntaxError: invalid token",
			"TestLogin: want an error, since the token is expired",
			"--- FAIL: TestLimit (0.01s)", "expected 429 items, got 401", "error: 500.25 is out of range", "500 tests failed",
			"RecursionError: maximum recursion limit exceeded", "write out.txt: disk quota exceeded", "panic: index out of range", "",
		},
	} {
		for _, message := range messages {
			if got := Classify(Report{Message: message}, nil, time.Now()); got.Outcome != want {
				t.Errorf("%q is %s, want %s", message, got.Outcome, want)
			}
		}
	}
}

func TestAServersRefusal(t *testing.T) {
	now := time.Date(2026, 12, 30, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		Report
		want event.Outcome
		wait time.Duration
	}{
		{Report{Status: 429, Message: "Weekly limit reached"}, event.RateLimited, 0},
		{Report{Status: 429, Message: "usage_limit"}, event.RateLimited, 0},
		{Report{Status: 429, Message: "slow down"}, event.Transient, 0},
		{Report{Status: 429, Message: "slow down", RetryAfter: "20"}, event.Transient, 20 * time.Second},
		{Report{Status: 429, Message: "slow down", RetryAfter: "Wed, 30 Dec 2026 15:00:00 GMT"}, event.RateLimited, 3 * time.Hour},
		{Report{Status: 503, RetryAfter: "600"}, event.Transient, 10 * time.Minute},
		{Report{Status: 429, Message: "insufficient_quota", RetryAfter: "600"}, event.Billing, 0},
		{Report{Status: 400, Message: "check your credit balance"}, event.Billing, 0},
		{Report{Status: 400, Message: "API key not valid"}, event.Auth, 0},
		{Report{Status: 403}, event.Auth, 0},
		{Report{Status: 413}, event.Context, 0},
		{Report{Status: 400, Message: "longer than the maximum model length of 4096"}, event.Context, 0},
		{Report{Status: 500, Message: "server_error: not enough context size"}, event.Context, 0},
		{Report{Status: 500, Message: "tools param requires --jinja flag server_error"}, event.Setup, 0},
		{Report{Status: 400, Message: "bad request"}, event.Failed, 0},
		{Report{Message: "TestContextWindow: context window mismatch"}, event.Failed, 0},
	} {
		got := Classify(c.Report, nil, now)
		if got.Outcome != c.want || max(got.ResetsAt.Sub(now), 0) != c.wait {
			t.Errorf("%+v is %+v, want %s after %s", c.Report, got, c.want, c.wait)
		}
	}
}

func TestResetTimes(t *testing.T) {
	paris, _ := time.LoadLocation("Europe/Paris")
	now := time.Date(2026, 12, 30, 14, 10, 30, 0, paris) // a Wednesday, 13:10:30 UTC
	for message, want := range map[string]string{
		"usage limit reached|1798700000":              "2026-12-31 06:53:20",
		`{\"resets_at\": 1798700000000}`:              "2026-12-31 06:53:20",
		`"resets_in_seconds":90`:                      "2026-12-30 13:12:00",
		"resets 4pm":                                  "2026-12-30 15:00:00",
		"resets 2pm":                                  "2026-12-30 13:00:00", // just passed, so not tomorrow
		"resets 2:10pm":                               "2026-12-30 13:11:00", // within the minute
		"resets 9am":                                  "2026-12-31 08:00:00",
		"will reset at 12am.":                         "2026-12-30 23:00:00",
		"resets 12pm (America/Anchorage)":             "2026-12-30 21:00:00",
		"resets 9:50pm (Asia/Tokyo)":                  "2026-12-30 12:50:00",
		"will reset at 1pm (Etc/GMT+5).":              "2026-12-30 18:00:00",
		"resets at 10:57 PM GMT-3.":                   "2026-12-31 01:57:00",
		"resets at 22:00 UTC+5:30":                    "2026-12-30 16:30:00",
		"resets at 4\u202fPM PST":                     "2026-12-31 00:00:00",
		"resets 4pm but you can upgrade":              "2026-12-30 15:00:00",
		"resets Jan 2, 8am (Europe/Berlin)":           "2027-01-02 07:00:00",
		"resets Jan 2 at 8:15am":                      "2027-01-02 07:15:00",
		"resets Dec 30, 1pm":                          "2026-12-30 12:00:00",
		"resets Mon 12:00am":                          "2027-01-03 23:00:00",
		"resets Wednesday at 9am":                     "2027-01-06 08:00:00",
		"resets tomorrow at 3pm":                      "2026-12-31 14:00:00",
		"try again at 6:40 AM.":                       "2026-12-30 05:40:00", // printed only on the same day
		"try again at Apr 28th, 2027 4:13 PM.":        "2027-04-28 14:13:00",
		"reset at 2027-01-01T02:03:04Z":               "2027-01-01 02:03:04",
		"reset at 2027-01-01 02:03:04 +0800":          "2026-12-31 18:03:04",
		"regain access on 2027-01-01 at 00:00 UTC.":   "2027-01-01 00:00:00",
		"try again in 2 days 17 hours 14 minutes.":    "2027-01-02 06:24:30",
		"will reset after 21h34m10s.":                 "2026-12-31 10:44:40",
		"Try again in ~122 min.":                      "2026-12-30 15:12:30",
		"resets in 1 hour and 5 minutes":              "2026-12-30 14:15:30",
		"try again in an hour":                        "2026-12-30 14:10:30",
		"try again in a moment":                       "",
		"resets in 2 months":                          "",
		"try again at 10 de jul. de 2026, 11:52.":     "",
		"[retrying in 13s attempt #4]":                "",
		"Expected quota reset within 24h.":            "",
		"resets 25pm":                                 "",
		"resets 4pm (Mars/Olympus)":                   "",
		"try again in 99999999999999999999999 days":   "",
		"try again at Apr 28th, 9999 4:13 PM, maybe.": "",
	} {
		got := ""
		if at := ResetTime(message, now); !at.IsZero() {
			got = at.UTC().Format(time.DateTime)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", message, got, want)
		}
	}
	// Just after midnight, a time just before it is yesterday's.
	if at := ResetTime("resets 11:55pm", time.Date(2027, 1, 1, 0, 3, 0, 0, time.UTC)); at.Year() != 2026 {
		t.Errorf("got %s", at)
	}
}

func FuzzResetTime(f *testing.F) {
	for _, seed := range []string{"resets Jan 15, 8am (Europe/Berlin)", "try again in 2 days 3h", "reset at 2027-01-01T02:03:04+05:30", "|1798700000"} {
		f.Add(seed, uint32(1798700000))
	}
	f.Fuzz(func(t *testing.T, message string, unix uint32) {
		now := time.Unix(int64(unix), 0).UTC()
		if at := ResetTime(message, now); !at.IsZero() && at.Sub(now) > farthestReset {
			t.Errorf("%q at %s gives %s", message, now, at)
		}
	})
}

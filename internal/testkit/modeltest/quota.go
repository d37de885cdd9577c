package modeltest

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"net/http"
	"time"
)

// Quota is the state of a subscription.
type Quota struct {
	FiveHour, Weekly Window
	Overage          bool // a window is used up, and further calls are served and billed
}

// A Window is one of a subscription's limits.
type Window struct {
	Used     float64   // a share, 0 to 1
	ResetsAt time.Time // zero: an hour or two on
}

// warnAt is the use from which Anthropic's headers carry a warning.
const warnAt = 0.9

func (w Window) reset() int64 {
	return cmp.Or(w.ResetsAt, time.Now().Truncate(time.Hour).Add(2*time.Hour)).Unix()
}

func (w Window) percent() int { return int(math.Round(100 * w.Used)) }

func (w Window) status() string {
	switch {
	case w.Used >= 1:
		return "rejected"
	case w.Used >= warnAt:
		return "allowed_warning"
	}
	return "allowed"
}

func (q *Quota) orUnused() Quota {
	if q == nil {
		return Quota{}
	}
	return *q
}

func (q Quota) exhausted(f Failure, resets time.Time) Quota {
	if f == WeeklyLimit {
		q.Weekly = Window{1, resets}
	} else {
		q.FiveHour = Window{1, resets}
	}
	return q
}

func (q Quota) setHeaders(h http.Header, api API) {
	prefix, values := "x-codex-", q.chatGPTHeaders()
	if api == Anthropic {
		prefix, values = "anthropic-ratelimit-unified-", q.anthropicHeaders()
	}
	for name, value := range values {
		h.Set(prefix+name, fmt.Sprint(value))
	}
}

func (q Quota) anthropicHeaders() object {
	claim, binding := "five_hour", q.FiveHour
	if q.Weekly.Used >= warnAt && q.Weekly.Used > q.FiveHour.Used {
		claim, binding = "seven_day", q.Weekly
	}
	h := object{"status": binding.status(), "reset": binding.reset(), "representative-claim": claim}
	for name, w := range map[string]Window{"5h": q.FiveHour, "7d": q.Weekly} {
		h[name+"-status"], h[name+"-utilization"], h[name+"-reset"] = w.status(), w.Used, w.reset()
		if w.status() == "allowed_warning" {
			h[name+"-surpassed-threshold"] = warnAt
		}
	}
	if q.Overage {
		return with(h, object{"status": "rejected", "overage-status": "allowed"})
	}
	return with(h, object{"overage-status": "rejected", "overage-disabled-reason": "org_level_disabled"})
}

func (q Quota) chatGPTHeaders() object {
	return object{
		"primary-used-percent": q.FiveHour.percent(), "primary-window-minutes": 5 * 60, "primary-reset-at": q.FiveHour.reset(),
		"secondary-used-percent": q.Weekly.percent(), "secondary-window-minutes": 7 * 24 * 60, "secondary-reset-at": q.Weekly.reset(),
		"plan-type": "plus", "credits-has-credits": q.Overage, "credits-unlimited": false,
	}
}

func (q Quota) chatGPTUsage() object {
	window := func(w Window, hours int) object {
		return object{
			"used_percent": w.percent(), "limit_window_seconds": hours * 3600,
			"reset_at": w.reset(), "reset_after_seconds": seconds(time.Until(time.Unix(w.reset(), 0))),
		}
	}
	reached := q.FiveHour.Used >= 1 || q.Weekly.Used >= 1
	return object{
		"plan_type": "plus",
		"credits":   object{"has_credits": q.Overage, "unlimited": false, "balance": "0"},
		"rate_limit": object{
			"allowed": !reached, "limit_reached": reached,
			"primary_window": window(q.FiveHour, 5), "secondary_window": window(q.Weekly, 7*24),
		},
	}
}

// AccountID is the ChatGPT account that the server knows.
const AccountID = "account-for-tests"

// chatGPTToken returns an unsigned token for that account.
func chatGPTToken() string {
	part := func(o object) string { return base64.RawURLEncoding.EncodeToString([]byte(encode(o))) }
	return part(object{"alg": "none"}) + "." + part(object{
		"email": "test@example.com", "exp": time.Now().AddDate(1, 0, 0).Unix(),
		"https://api.openai.com/auth": object{
			"chatgpt_plan_type": "plus", "chatgpt_account_id": AccountID, "chatgpt_user_id": "user-for-tests",
		},
	}) + ".bm9uZQ"
}

// CodexLogin returns an auth.json that signs Codex in to that account. Codex then calls TLSURL,
// so CODEX_CA_CERTIFICATE must name a file that holds the server's CA.
func CodexLogin() string {
	token := chatGPTToken()
	return encode(object{
		"auth_mode": "chatgpt", "last_refresh": time.Now().UTC().Format(time.RFC3339),
		"tokens": object{"id_token": token, "access_token": token, "refresh_token": "none", "account_id": AccountID},
	})
}

package modeltest

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"
)

// A Failure is a way in which a vendor refuses a request. The wording follows each vendor's,
// because harnesses match on it.
type Failure string

// The failures.
const (
	UsageLimit  Failure = "usage limit"  // a subscription's five-hour window is used up
	WeeklyLimit Failure = "weekly limit" // its weekly window is
	RateLimit   Failure = "rate limit"   // a plain 429
	Overloaded  Failure = "overloaded"
	ServerError Failure = "server error"
	Auth        Failure = "auth"
	Billing     Failure = "billing"
	Overflow    Failure = "overflow" // the prompt does not fit the window
)

type refusal struct {
	status        int
	kind, message string
}

func refuse(w http.ResponseWriter, r Request, reply Reply, quota *Quota) {
	resets := cmp.Or(reply.ResetsAt, r.Time.Add(2*time.Hour))
	if reply.Fail == UsageLimit || reply.Fail == WeeklyLimit {
		quota.orUnused().exhausted(reply.Fail, resets).setHeaders(w.Header(), r.API)
		if r.API == Anthropic {
			w.Header().Set("Retry-After", fmt.Sprint(seconds(resets.Sub(r.Time))))
		}
	}
	if reply.RetryAfter > 0 {
		w.Header().Set("Retry-After", fmt.Sprint(seconds(reply.RetryAfter)))
	}
	var status int
	var body object
	switch r.API {
	case Anthropic:
		status, body = anthropicRefusal(reply.Fail)
	case Gemini:
		status, body = geminiRefusal(reply.Fail, resets)
	default:
		status, body = openAIRefusal(reply.Fail, resets)
	}
	status = cmp.Or(reply.Status, status)
	switch {
	case reply.Body != "":
		if strings.HasPrefix(reply.Body, "data:") {
			w.Header().Set("Content-Type", "text/event-stream")
		}
		w.WriteHeader(status)
		fmt.Fprint(w, reply.Body)
	case r.API == Responses && reply.Fail == Overflow && r.stream: // this API finds out only once it streams
		sendEvents(w, []object{{"type": "response.failed", "response": with(body, object{"id": "resp_0", "status": "failed"})}})
	default:
		sendJSON(w, status, body)
	}
}

func seconds(d time.Duration) int64 { return max(0, int64(math.Ceil(d.Seconds()))) }

func anthropicRefusal(f Failure) (int, object) {
	const limit = "This request would exceed your account's rate limit. Please try again later."
	r := map[Failure]refusal{
		UsageLimit:  {429, "rate_limit_error", limit},
		WeeklyLimit: {429, "rate_limit_error", limit},
		RateLimit:   {429, "rate_limit_error", "This request would exceed the rate limit for your organization."},
		Overloaded:  {529, "overloaded_error", "Overloaded"},
		ServerError: {500, "api_error", "Internal server error"},
		Auth:        {401, "authentication_error", "invalid x-api-key"},
		Billing:     {400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."},
		Overflow:    {400, "invalid_request_error", "prompt is too long: 1100000 tokens > 1000000 maximum"},
	}[f]
	return r.status, object{"type": "error", "error": object{"type": r.kind, "message": r.message}}
}

func openAIRefusal(f Failure, resets time.Time) (int, object) {
	if f == UsageLimit || f == WeeklyLimit {
		return 429, object{"error": object{
			"type": "usage_limit_reached", "message": "The usage limit has been reached", "plan_type": "plus",
			"resets_at": resets.Unix(), "resets_in_seconds": seconds(time.Until(resets)),
		}}
	}
	r := map[Failure]refusal{
		RateLimit:   {429, "rate_limit_exceeded", "Rate limit reached on tokens per min (TPM). Please try again in 1s."},
		Overloaded:  {503, "server_is_overloaded", "Our servers are currently overloaded. Please try again later."},
		ServerError: {500, "server_error", "The server had an error while processing your request."},
		Auth:        {401, "invalid_api_key", "Incorrect API key provided."},
		Billing:     {429, "insufficient_quota", "You exceeded your current quota, please check your plan and billing details."},
		Overflow:    {400, "context_length_exceeded", "Your input exceeds the context window of this model."},
	}[f]
	kind := "invalid_request_error"
	if r.status >= 429 {
		kind = r.kind
	}
	return r.status, object{"error": object{"type": kind, "code": r.kind, "message": r.message, "param": nil}}
}

func geminiRefusal(f Failure, resets time.Time) (int, object) {
	const rpc = "type.googleapis.com/google.rpc."
	wait := seconds(time.Until(resets))
	limit := fmt.Sprintf("You have exhausted your capacity on this model. Your quota will reset after %v.", time.Duration(wait)*time.Second)
	r := map[Failure]refusal{
		UsageLimit:  {429, "RESOURCE_EXHAUSTED", limit},
		WeeklyLimit: {429, "RESOURCE_EXHAUSTED", limit},
		RateLimit:   {429, "RESOURCE_EXHAUSTED", "Resource exhausted. Please try again later."},
		Overloaded:  {503, "UNAVAILABLE", "The model is overloaded. Please try again later."},
		ServerError: {500, "INTERNAL", "An internal error has occurred."},
		Auth:        {400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."},
		Billing:     {429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."},
		Overflow:    {400, "INVALID_ARGUMENT", "The input token count (1100000) exceeds the maximum number of tokens allowed (1048576)."},
	}[f]
	details := []object{}
	switch f {
	case UsageLimit, WeeklyLimit:
		details = append(details,
			object{"@type": rpc + "ErrorInfo", "reason": "QUOTA_EXHAUSTED", "domain": "cloudcode-pa.googleapis.com"},
			object{"@type": rpc + "RetryInfo", "retryDelay": fmt.Sprintf("%ds", wait)})
	case Auth:
		details = append(details, object{"@type": rpc + "ErrorInfo", "reason": "API_KEY_INVALID", "domain": "googleapis.com"})
	}
	return r.status, object{"error": object{"code": r.status, "status": r.kind, "message": r.message, "details": details}}
}

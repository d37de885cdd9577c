package agent

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/harness/failure"
	"github.com/furrow/furrow/internal/record/event"
)

// An ending is any end of a session but the model's own.
type ending struct {
	outcome  event.Outcome
	reason   string
	resetsAt time.Time
}

// passing reports whether the same call may soon succeed.
func (e *ending) passing() bool {
	return e.outcome == event.Transient || e.outcome == event.RateLimited && !e.resetsAt.IsZero()
}

// A refusal is an error in the server's own words.
type refusal struct {
	status     int
	message    string
	details    string // its type and code, and what a provider behind a gateway said
	retryAfter string // that header
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the server answered %d: %s", r.status, text.Line(cmp.Or(r.message, r.details, http.StatusText(r.status)), 300))
}

// readRefusal takes an error out of a body or a chunk. It picks fields, since some servers quote
// the request beside them, and the model's words must not pass for the server's.
func readRefusal(status int, body string) *refusal {
	if !gjson.Valid(body) {
		return &refusal{status: status, message: strings.TrimSpace(body)}
	}
	e := gjson.Parse(body)
	if e.IsArray() { // Gemini
		e = e.Get("0")
	}
	if inner := e.Get("error"); inner.IsObject() {
		e = inner
	}
	r := &refusal{status: status, message: cmp.Or(e.Get("message").Str, e.Get("error").Str, e.Get("detail").Str, e.Str)}
	for _, field := range []string{"type", "code", "status", "param", "metadata.raw", "details", "detail.#.loc", "detail.#.msg", "message.detail.#.loc", "message.detail.#.msg"} {
		r.details += " " + e.Get(field).String()
	}
	r.details = strings.Join(strings.Fields(r.details), " ")
	if status == http.StatusOK { // an error in mid-stream has its status as its code, if anywhere
		if r.status = int(e.Get("code").Int()); r.status < 400 || r.status > 599 {
			r.status = http.StatusInternalServerError
		}
	}
	return r
}

// classify turns a failed model call into an outcome. underWay says that the server has already
// accepted a request like this one.
func classify(err error, underWay bool, now time.Time) *ending {
	if errors.Is(err, errNoStream) || errors.Is(err, http.ErrSchemeMismatch) {
		return &ending{outcome: event.Setup, reason: err.Error() + "; check the model and the base URL, which usually ends in /v1"}
	}
	r, refused := errors.AsType[*refusal](err)
	if !refused { // the connection failed, which passes unless a certificate is at fault
		e := &ending{outcome: event.Transient, reason: text.Line(err.Error(), 300)}
		if failure.Classify(failure.Report{Message: err.Error()}, nil, now).Outcome == event.Setup {
			e.outcome = event.Setup
		}
		return e
	}
	cause := failure.Classify(failure.Report{Message: strings.Join(strings.Fields(r.message), " ") + " " + r.details, Status: r.status, RetryAfter: r.retryAfter}, nil, now)
	e := &ending{outcome: cause.Outcome, reason: r.Error(), resetsAt: cause.ResetsAt}
	switch {
	case e.outcome == event.Auth:
		e.reason += " (check " + KeyVariable + ")"
	case e.outcome == event.Setup, e.outcome == event.Failed && !underWay:
		e.outcome, e.reason = event.Setup, e.reason+" (check the model, the profile and the base URL, which usually ends in /v1)"
	}
	return e
}

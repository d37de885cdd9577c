// Package failure tells what the error of a harness or of a model's server means: a usage limit,
// an empty account, a lost login, a busy server. Every harness, the built-in agent too, is judged by it.
package failure

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

const (
	// BriefWait is the longest wait that is a busy server's, not a usage limit's.
	BriefWait = 2 * time.Minute
	// maxMessage is how many bytes of a message are read.
	maxMessage = 8 << 10
)

// A Report is an error as a harness or a server gave it. It must never hold what the agent said
// or a tool printed.
type Report struct {
	Message    string // with the error's type and code, if it has them
	Status     int    // the HTTP status, or 0
	RetryAfter string // that header, or ""
}

// A Cause is what a Report means.
type Cause struct {
	Outcome  event.Outcome // Failed if nothing explains the error
	Line     string        // the line of the message that says so
	ResetsAt time.Time     // if known: when a limit ends, or when a busy server asks to be tried again
}

// Classify finds the cause of an error. The status decides only if the words do not: an empty
// account and a busy server both answer 429. patterns are the person's further wordings of a usage
// limit, and now is in the zone in which the message gives times.
func Classify(r Report, patterns []string, now time.Time) Cause {
	message := text.Plain(text.Head(r.Message, maxMessage))
	outcome, line := byWords(message, patterns)
	if outcome == event.Failed && r.Status != 0 {
		outcome = cmp.Or(byHint(message), byStatus(r.Status))
	} else if outcome == event.Transient && r.Status != 0 && byHint(message) == event.Context {
		outcome = event.Context // local servers call it a server error
	}
	cause, asked := Cause{Outcome: outcome, Line: line}, retryAfter(r.RetryAfter, now)
	switch outcome {
	case event.RateLimited:
		cause.ResetsAt = cmp.Or(asked, ResetTime(message, now))
	case event.Transient, event.Failed:
		cause.ResetsAt = asked
		// Whatever its wording, a limit that lasts for more than a moment is a usage limit.
		if r.Status == http.StatusTooManyRequests || limitWords().MatchString(line) {
			if at := cmp.Or(asked, ResetTime(line, now)); at.Sub(now) > BriefWait {
				cause.Outcome, cause.ResetsAt = event.RateLimited, at
			}
		}
	}
	return cause
}

func byWords(message string, patterns []string) (outcome event.Outcome, line string) {
	lines := strings.Split(strings.TrimSpace(message), "\n")
	slices.Reverse(lines)
	if MatchesAny(patterns, message) {
		i := slices.IndexFunc(lines, func(line string) bool { return MatchesAny(patterns, line) })
		return event.RateLimited, lines[max(i, 0)]
	}
	folded := strings.Split(strings.ToLower(strings.ReplaceAll(strings.Join(lines, "\n"), "’", "'")), "\n")
	for _, f := range families() {
		if i := slices.IndexFunc(folded, f.pattern.MatchString); i >= 0 {
			return f.outcome, lines[i]
		}
	}
	return event.Failed, message
}

// byHint returns "" if the message has none.
func byHint(message string) event.Outcome {
	for _, f := range hints() {
		if f.pattern.MatchString(strings.ToLower(message)) {
			return f.outcome
		}
	}
	return ""
}

func byStatus(status int) event.Outcome {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return event.Auth
	case status == http.StatusPaymentRequired:
		return event.Billing
	case status == http.StatusRequestEntityTooLarge:
		return event.Context
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return event.Transient
	}
	return event.Failed
}

// MatchesAny reports whether a message has one of the person's [harness] limit_patterns.
func MatchesAny(patterns []string, message string) bool {
	return message != "" && slices.ContainsFunc(patterns, func(pattern string) bool {
		if re, err := regexp.Compile("(?im)" + pattern); pattern != "" && err == nil && re.MatchString(message) {
			return true
		}
		// Pasted error texts are full of brackets and dots that were never meant as a pattern.
		return pattern != "" && strings.Contains(strings.ToLower(message), strings.ToLower(pattern))
	})
}

// ErrorText returns what a harness printed, less colour codes and asides.
func ErrorText(printed string) string { return asides().ReplaceAllString(text.Plain(printed), "") }

package harness

import (
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/harness/failure"
	"github.com/furrow/furrow/internal/record/event"
)

// This file holds what several readers need to understand their harness's events.

// count reads a number of tokens. What no model call can have used counts as none, so that a
// garbled event cannot refund a budget or overflow a sum.
func count(e gjson.Result, path string) int64 {
	if n := e.Get(path).Num; n > 0 && n < 1e12 {
		return int64(n)
	}
	return 0
}

// dollars is count for a cost.
func dollars(e gjson.Result, path string) float64 {
	if n := e.Get(path).Num; n > 0 && n < 1e9 {
		return n
	}
	return 0
}

// promptSize is how much of the window a call's input took.
func promptSize(t event.Tokens) int64 { return t.Input + t.CacheRead + t.CacheWrite }

// describeCall writes a tool call as its name and the argument that says most.
func describeCall(tool string, input gjson.Result) string {
	for _, key := range []string{"command", "file_path", "filePath", "path", "pattern", "query", "url", "description"} {
		if value := input.Get(key).Str; value != "" {
			return tool + ": " + value
		}
	}
	return tool + " " + text.Head(input.Raw, 200)
}

// contentText returns the text of a message's content, which is a string or a list of blocks.
func contentText(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var parts []string
	content.ForEach(func(_, block gjson.Result) bool {
		if part := block.Get("text").Str; part != "" {
			parts = append(parts, part)
		}
		return len(parts) < 16
	})
	return strings.Join(parts, "\n")
}

// classify turns a harness's own error text into an ending. It must never be given what the
// agent said or a tool printed.
func (s *session) classify(message string) ending { return s.classifyStatus(message, 0) }

// classifyStatus is classify for an error that comes with an HTTP status.
func (s *session) classifyStatus(message string, status int64) ending {
	cause := failure.Classify(failure.Report{Message: message, Status: int(status)}, s.harness.settings.LimitPatterns, s.localNow())
	return ending{outcome: cause.Outcome, reason: cause.Line, resetsAt: cause.ResetsAt}
}

// localNow returns the time in the zone in which the harness prints times.
func (s *session) localNow() time.Time { return s.harness.now().In(clock.Zone(s.launch.Env.Get("TZ"))) }

// exhaustedUntil returns when the last of the windows that are used up resets, or the zero time.
func (s *session) exhaustedUntil() time.Time {
	var until time.Time
	for _, w := range s.windows {
		if w.Used >= 1 && w.ResetsAt.After(until) {
			until = w.ResetsAt
		}
	}
	return until
}

// share keeps the use of a window between 0 and 1.
func share(used float64) float64 {
	if used > 0 {
		return min(used, 1)
	}
	return 0
}

// number reads a number, or gives 0.
func number(s string) float64 {
	n, _ := strconv.ParseFloat(s, 64)
	return n
}

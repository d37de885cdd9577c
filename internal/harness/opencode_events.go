package harness

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/harness/failure"
	"github.com/furrow/furrow/internal/record/event"
)

type opencodeReader struct {
	s      *session
	logged ending // the cause of the last error in the log

	unpriced map[string]bool // the sessions whose last call has been answered, and not yet priced
	latest   float64         // the cost of the latest call
}

func (o opencode) read(s *session) reader {
	s.zone.window = o.window(s.launch)
	return &opencodeReader{s: s, unpriced: map[string]bool{}}
}

func (r *opencodeReader) stdout(line string) {
	switch e, kind := r.s.event(line); kind {
	case "step_start":
		r.stepStart(e.Get("part"))
		r.s.end(ending{}) // it goes on after an overflow
	case "text":
		if part := e.Get("part"); part.Get("metadata.compaction_continue").Bool() {
			r.s.end(ending{}) // that "stop" was the summary's
			r.s.compacting()
		} else if !part.Get("synthetic").Bool() {
			r.s.said(part.Get("text").Str)
		}
	case "tool_use":
		r.tool(e.Get("part"))
	case "step_finish":
		r.stepFinish(e.Get("part"))
	case "error":
		delete(r.unpriced, e.Get("sessionID").Str)
		r.s.end(r.failure(e.Get("error")))
		r.s.note(r.s.reported.reason)
	}
}

func (r *opencodeReader) tool(part gjson.Result) {
	tool, state := part.Get("tool").Str, part.Get("state")
	complaint := state.Get("error").Str
	r.s.did(describeCall(tool, state.Get("input")))
	r.s.got(cmp.Or(state.Get("output").Str, complaint))
	if tool == "invalid" { // a tool that is denied outright is not on offer
		tool, complaint = state.Get("input.tool").Str, state.Get("input.error").Str
	}
	denied := strings.Contains(complaint, "a rule which prevents") || strings.Contains(complaint, "rejected permission") || strings.Contains(complaint, "unavailable tool")
	if denied && slices.Contains([]string{"bash", "edit", "write", "apply_patch"}, tool) {
		r.s.refused(tool)
	}
}

func (r *opencodeReader) stepStart(part gjson.Result) {
	r.s.answered()
	r.unpriced[strings.Clone(part.Get("sessionID").Str)] = true
}

// priced returns what a call has used.
func (r *opencodeReader) priced(part gjson.Result) event.Usage {
	call := event.Usage{Cost: dollars(part, "cost"), Tokens: event.Tokens{
		Input: count(part, "tokens.input"), Output: count(part, "tokens.output") + count(part, "tokens.reasoning"),
		CacheRead: count(part, "tokens.cache.read"), CacheWrite: count(part, "tokens.cache.write"),
	}}
	delete(r.unpriced, part.Get("sessionID").Str)
	r.latest = call.Cost
	return call
}

// plugin takes an event from furrow's plugin.
func (r *opencodeReader) plugin(e gjson.Result) {
	switch part := e.Get("part"); cmp.Or(part.Get("type").Str, e.Get("type").Str) {
	case "calling":
		r.s.resumed()
	case "spent":
		r.s.interrupt(costSpent)
	case "step-start":
		r.stepStart(part)
	case "tool":
		r.tool(part)
	case "step-finish":
		r.s.called(r.s.usage.Plus(r.priced(part)), 0)
	}
}

func (r *opencodeReader) stepFinish(part gjson.Result) {
	call := r.priced(part)
	r.s.called(r.s.usage.Plus(call), promptSize(call.Tokens))
	if reason := part.Get("reason").Str; reason == "stop" || reason == "length" {
		r.s.end(succeeded)
	}
}

func (r *opencodeReader) failure(e gjson.Result) ending {
	name, data := e.Get("name").Str, e.Get("data")
	message := cmp.Or(data.Get("message").Str, name)
	if name == "UnknownError" && strings.Contains(message, "Check server logs") {
		if r.logged.explained() && r.logged.outcome != event.Setup {
			return r.logged
		}
		if r.s.usage == (event.Usage{}) {
			// A provider with no key has no models, so the two look alike.
			return ending{outcome: event.Auth, reason: "opencode cannot use the model: check its name, and the provider's key or `opencode auth login`"}
		}
	}
	cause := r.s.classifyStatus(strings.Join([]string{name, data.Get("responseBody").Str, message}, "\n"), data.Get("statusCode").Int())
	cause.reason = message
	if cause.outcome == event.RateLimited && cause.resetsAt.IsZero() {
		headers := data.Get("responseHeaders")
		cause.resetsAt = cmp.Or(failure.UnixTime(headers.Get("anthropic-ratelimit-unified-reset").Int()), failure.ResetTime("retry-after: "+headers.Get("retry-after").Str, r.s.localNow()))
	}
	return cause
}

// stderr takes a line of the log, which is in key=value form, or from the plugin.
func (r *opencodeReader) stderr(line string) {
	if strings.HasPrefix(line, `{"type":`) {
		r.plugin(gjson.Parse(line))
		return
	}
	message := line
	if _, value, found := strings.Cut(line, " error.error="); found {
		if quoted, err := strconv.QuotedPrefix(value); err == nil {
			message, _ = strconv.Unquote(quoted)
		}
	}
	r.s.note(message)
	switch {
	case !strings.Contains(line, "level=ERROR") || strings.Contains(line, " small=true "):
	case strings.Contains(line, `message="stream error"`):
		if cause := r.s.classify(message); cause.outcome != event.Context {
			r.s.retrying(cause)
		}
	default:
		r.logged = r.s.classify(message)
	}
}

// finish takes a call whose tools were cut short, which opencode never prices, to have cost what the latest one did.
func (r *opencodeReader) finish(proc.Result) {
	if cost := r.latest * float64(len(r.unpriced)); cost > 0 {
		r.s.usage = r.s.usage.Plus(event.Usage{Cost: cost, CostEstimated: true})
	}
}

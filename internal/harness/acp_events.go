package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// maxStray is how many lines in a row may be something other than the protocol.
const maxStray = 1000

// An acpReader follows one launch. The session's lock guards its fields.
type acpReader struct {
	s           *session
	name, model string
	forward     *io.PipeWriter // to the library's connection

	asked, askedID  string // furrow's last request
	answered        bool
	session         acp.SessionId // set once there is a turn to cancel
	cancelled, gone bool

	deadline time.Time // for its answer to any request but the prompt
	acted    bool      // it has called a tool
	strays   int
	prose    strings.Builder     // of the message that is arriving
	calls    map[string]*acpCall // under way, by id
	costs    map[string]float64  // by session
	foreign  bool                // a cost came in another currency
	total    event.Usage
}

// stdout reads notifications itself, in step with the output. The library would queue them, and
// hang up on an agent that got a thousand ahead.
func (r *acpReader) stdout(line string) {
	line = r.mended(line)
	message := gjson.Parse(line)
	id, method := message.Get("id"), message.Get("method").Str
	var envelope struct{ Error *acp.RequestError }
	if method == "" && (!id.Exists() || id.Raw != r.askedID) || json.Unmarshal([]byte(line), &envelope) != nil {
		r.stray(line)
		return
	}
	r.strays, r.s.stray = 0, ""
	r.s.answered()
	switch {
	case id.Exists():
		if method == "" {
			r.answered, r.s.begun = true, true
		} else if call := message.Get("params.toolCall"); call.Exists() {
			r.toolCall(call)
		}
		_, _ = io.WriteString(r.forward, line+"\n") // it fails only once the conversation is over
	case method == acp.ClientMethodSessionUpdate:
		r.update(message.Get("params.sessionId").Str, message.Get("params.update"))
	}
}

// mended turns an error that has no id, or is not of the protocol's shape, into the answer to
// furrow's request. No other answer will come.
func (r *acpReader) mended(line string) string {
	message := gjson.Parse(line)
	id, e := message.Get("id"), message.Get("error")
	ours := id.Raw == r.askedID || id.Raw == "null" && message.Get("jsonrpc").Exists()
	if r.answered || r.askedID == "" || !ours || e.Type == gjson.Null || message.Get("method").Exists() || !gjson.Valid(line) {
		return line
	}
	return encode(object{"jsonrpc": "2.0", "id": json.RawMessage(r.askedID), "error": object{
		"code": int32(e.Get("code").Int()), "message": cmp.Or(e.Get("message").Str, e.String()), "data": e.Get("data").Value(),
	}})
}

func (r *acpReader) stderr(line string) { r.s.note(line) }

// stray lets a banner or a line of logging pass, but not a program that has nothing else to say.
func (r *acpReader) stray(line string) {
	if r.strays++; r.strays > maxStray {
		r.s.interrupt(r.notACP())
		return
	}
	r.s.stray = line
	r.s.note(line)
	r.s.trouble = r.notACP() // which explains a time-out, if nothing more is heard
	if !r.s.begun {
		r.allow(acpBanner)
	}
}

// notACP is a fault of the set-up, unless the agent has shown that it can speak the protocol.
func (r *acpReader) notACP() ending {
	said := "it said nothing"
	if last := cmp.Or(r.s.stray, lastLines(r.s.stderr.end(), 1)); last != "" {
		said = fmt.Sprintf("it said %q", text.Line(last, 120))
	}
	if r.s.begun {
		return ending{outcome: event.Failed, reason: fmt.Sprintf("%s stopped speaking the Agent Client Protocol (%s)", r.name, said)}
	}
	return ending{outcome: event.Setup, reason: fmt.Sprintf("%s did not answer in the Agent Client Protocol (%s); most agents need a flag for that in [harness] args, such as --acp", r.name, said)}
}

// allow brings the deadline forward.
func (r *acpReader) allow(most time.Duration) {
	if at := r.s.harness.now().Add(most); r.deadline.IsZero() || at.Before(r.deadline) {
		r.deadline = at
	}
}

func (r *acpReader) poll() {
	r.allow(acpGreeting)
	switch late := r.s.harness.now().After(r.deadline); {
	case late && !r.s.begun:
		r.s.interrupt(r.notACP())
	case late && !r.answered && r.asked != acp.AgentMethodSessionPrompt:
		r.s.interrupt(ending{outcome: event.Setup, reason: fmt.Sprintf("%s did not answer %s in %s; run it yourself to see what it waits for, such as a login", r.name, r.asked, text.Span(acpGreeting))})
	}
}

func (r *acpReader) update(session string, u gjson.Result) {
	switch u.Get("sessionUpdate").Str {
	case "agent_message_chunk":
		if r.prose.Len() >= maxActivity {
			r.flush()
		}
		r.prose.WriteString(u.Get("content.text").Str)
	case "agent_thought_chunk":
		r.flush()
	case "tool_call", "tool_call_update":
		r.toolCall(u)
	case "usage_update":
		r.usage(session, u)
	}
}

// flush shows the message that has come in pieces.
func (r *acpReader) flush() {
	if r.prose.Len() > 0 {
		r.s.said(r.prose.String())
		r.prose.Reset()
	}
}

// An acpCall is a tool call, of which each update gives only what has changed.
type acpCall struct {
	title string
	shown bool
}

// toolCall shows a call once, when it is known what it does, and then its output.
func (r *acpReader) toolCall(u gjson.Result) {
	r.flush()
	r.acted = true
	id, status := u.Get("toolCallId").Str, u.Get("status").Str
	call := cmp.Or(r.calls[id], &acpCall{})
	call.title, r.calls[strings.Clone(id)] = cmp.Or(strings.Clone(text.Head(u.Get("title").Str, maxActivity)), call.title), call
	subject, known := strings.CutPrefix(describeCall("", u.Get("rawInput")), ": ")
	if !call.shown && (known || status != "pending") {
		if call.shown = true; known && !strings.Contains(call.title, subject) {
			call.title += ": " + subject
		}
		r.s.did(call.title)
	}
	if status == "completed" || status == "failed" {
		delete(r.calls, id)
		for _, part := range u.Get("content.#.content.text").Array() {
			r.s.got(part.Str)
		}
	}
}

// usage takes a session's context size, and its cost so far. A sub-agent has a session of its own.
func (r *acpReader) usage(session string, u gjson.Result) {
	if cost := dollars(u, "cost.amount"); cost > r.costs[session] {
		r.total.Cost += cost - r.costs[session]
		r.costs[strings.Clone(session)] = cost
		if currency := u.Get("cost.currency").Str; !strings.EqualFold(currency, "USD") && !r.foreign {
			r.foreign = true
			r.s.note(fmt.Sprintf("%s gives its cost in %q, which is counted as if it were dollars", r.name, text.Line(currency, 20)))
		}
	}
	context := int64(0)
	if session == string(r.session) {
		context, r.s.zone.window = count(u, "used"), count(u, "size")
	}
	r.s.called(r.total, context)
}

// count takes the tokens that come with the end of the turn.
func (r *acpReader) count(u gjson.Result) {
	if u.IsObject() {
		t := event.Tokens{
			Input: count(u, "inputTokens"), Output: count(u, "outputTokens") + count(u, "thoughtTokens"),
			CacheRead: count(u, "cachedReadTokens"), CacheWrite: count(u, "cachedWriteTokens"),
		}
		// Some agents count the cache as input too, which shows in the total.
		if total, cached := count(u, "totalTokens"), t.CacheRead+t.CacheWrite; total > 0 && t.Input >= cached && t.Input+t.Output >= total {
			t.Input -= cached
		}
		r.total.Tokens = t
		r.s.spent(r.total)
	}
}

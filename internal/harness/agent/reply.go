package agent

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/record/event"
)

// A reply is the model's whole answer to one call.
type reply struct {
	text     string
	thinking thinking
	calls    []toolCall
	cutOff   bool // it ran into the output limit
	filtered bool // a content filter ended it
	usage    event.Usage
}

func (r reply) bytes() int {
	return turn{{Content: r.text, thinking: r.thinking, ToolCalls: r.calls}}.bytes()
}

// shortfall is how a session ends that can get no better reply than this. An empty one counts
// as finished: the work may well be done, and checks will tell.
func (r reply) shortfall() *ending {
	if r.filtered {
		return &ending{outcome: event.Failed, reason: "the server's content filter stopped the model's reply"}
	}
	if r.cutOff {
		return &ending{outcome: event.Capped, reason: "the model twice wrote up to its output limit and called no tool"}
	}
	return nil
}

// The reasons for the end of a reply that matter here.
const (
	finishStop     = "stop"
	finishLength   = "length"
	finishFiltered = "content_filter"
)

// brokenOff reports whether a reply ended because the provider failed, in the words of OpenRouter, DeepSeek or Z.ai.
func brokenOff(finish string) bool {
	return finish == "error" || finish == "insufficient_system_resource" || finish == "network_error"
}

// An assembly puts a reply together from the chunks of a stream. It reads them loosely, since
// servers agree on little beyond the fields that OpenAI's own sends.
type assembly struct {
	text                              strings.Builder
	reasoning, reasoningContent, part strings.Builder
	details                           []*detail
	extra                             json.RawMessage
	calls                             []*partialCall
	finish                            string
	usage                             event.Usage
	chunks, bytes                     int
}

type partialCall struct {
	index     int64
	id, name  string
	arguments strings.Builder
	extra     json.RawMessage
}

func isRefusal(chunk gjson.Result) bool {
	e := chunk.Get("error")
	return e.IsObject() || e.Str != "" || chunk.Get("0.error").IsObject() || chunk.Get("object").Str == "error"
}

func (a *assembly) add(raw []byte) error {
	if len(raw) == 0 {
		return nil
	}
	if !json.Valid(raw) {
		return errors.New("a chunk of the reply is not JSON")
	}
	chunk := gjson.ParseBytes(raw)
	if isRefusal(chunk) {
		return readRefusal(http.StatusOK, chunk.Raw)
	}
	a.chunks++
	if u := chunk.Get("usage"); u.IsObject() {
		a.usage = readUsage(u)
	}
	for _, choice := range chunk.Get("choices").Array() {
		if isRefusal(choice) {
			return readRefusal(http.StatusOK, choice.Raw)
		}
		a.finish = cmp.Or(choice.Get("finish_reason").Str, a.finish)
		delta := choice.Get("delta")
		a.addContent(&a.text, delta.Get("content"))
		a.write(&a.text, delta.Get("refusal").Str)
		a.addThinking(delta)
		for _, piece := range delta.Get("tool_calls").Array() {
			a.addCall(piece)
		}
	}
	return nil
}

func readUsage(u gjson.Result) event.Usage {
	prompt := max(u.Get("prompt_tokens").Int(), 0)
	cached := min(max(u.Get("prompt_tokens_details.cached_tokens").Int(), 0), prompt)
	// Gemini bills its thinking, and shows it only in the total.
	output := max(u.Get("completion_tokens").Int(), u.Get("total_tokens").Int()-prompt, 0)
	// The cost is OpenRouter's, in dollars. Other gateways put things there that are not numbers.
	cost := max(u.Get("cost").Num, 0)
	if u.Get("is_byok").Bool() { // that is only its fee, and the provider bills the person's own key
		cost += max(u.Get("cost_details.upstream_inference_cost").Num, 0)
	}
	return event.Usage{Tokens: event.Tokens{Input: prompt - cached, CacheRead: cached, Output: output}, Cost: cost}
}

// addContent takes a string, or a list of parts.
func (a *assembly) addContent(to *strings.Builder, content gjson.Result) {
	for _, part := range content.Array() {
		if thought := part.Get("thinking"); thought.Exists() && to != &a.part {
			a.addContent(&a.part, thought)
		} else {
			a.write(to, cmp.Or(part.Str, part.Get("text").Str))
		}
	}
}

func (a *assembly) addCall(piece gjson.Result) {
	// Some servers send the arguments as an object; String gives its text.
	id, name, arguments := piece.Get("id").Str, piece.Get("function.name").Str, piece.Get("function.arguments").String()
	call := a.callFor(piece.Get("index").Int(), id, name, arguments)
	call.id, call.name = cmp.Or(call.id, id), cmp.Or(call.name, name)
	a.write(&call.arguments, arguments)
	if extra := piece.Get("extra_content"); extra.IsObject() {
		call.extra = json.RawMessage(extra.Raw)
	}
}

func (a *assembly) write(to *strings.Builder, s string) {
	to.WriteString(s)
	a.bytes += len(s)
}

// callFor finds the call that a piece continues, or begins one. The index alone will not do:
// Ollama gives every call index 0 (https://github.com/ollama/ollama/issues/15497).
func (a *assembly) callFor(index int64, id, name, arguments string) *partialCall {
	for _, call := range slices.Backward(a.calls) {
		if call.index != index {
			continue
		}
		another := name != "" && call.name != "" && (id != "" && id != call.id || arguments != "" && json.Valid([]byte(call.arguments.String())))
		if !another {
			return call
		}
		break
	}
	a.calls = append(a.calls, &partialCall{index: index})
	a.bytes += framing
	return a.calls[len(a.calls)-1]
}

// whole reports whether there is a reply, and no call in it is cut short.
func (a *assembly) whole() bool {
	return a.bytes > 0 && !slices.ContainsFunc(a.calls, func(call *partialCall) bool { return !json.Valid([]byte(call.arguments.String())) })
}

func (a *assembly) reply() reply {
	r := reply{
		text: strings.TrimSpace(a.text.String()), thinking: a.thinking(),
		cutOff: a.finish == finishLength, filtered: a.finish == finishFiltered, usage: a.usage,
	}
	for _, call := range a.calls {
		if call.id == "" || slices.ContainsFunc(r.calls, func(c toolCall) bool { return c.ID == call.id }) {
			call.id = rand.Text()[:9] // Mistral's templates take no other length
		}
		r.calls = append(r.calls, toolCall{ID: call.id, Type: "function", Extra: call.extra, Function: functionCall{
			Name: cmp.Or(call.name, "unnamed"), Arguments: cmp.Or(call.arguments.String(), "{}"),
		}})
	}
	return r
}

package modeltest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/furrow/furrow/internal/record/event"
)

// An answer is a reply that has been fitted to its request.
type answer struct {
	Reply
	id, model string
	calls     []Call
	used      event.Tokens
}

// in spells the answer in a protocol, both as one body and as a stream.
func (a answer) in(api API) (whole object, events []object) {
	switch api {
	case Anthropic:
		return a.anthropic()
	case Responses:
		return a.responses()
	case Chat:
		return a.chat()
	default:
		return a.gemini()
	}
}

func (a answer) callID(prefix string, i int) string { return fmt.Sprintf("%s_%s_%d", prefix, a.id, i) }

func (a answer) prompt() int64 { return a.used.Input + a.used.CacheRead }

// with returns a copy of o with the changes made.
func with(o, changes object) object {
	o = maps.Clone(o)
	maps.Copy(o, changes)
	return o
}

// asObject is for the protocols that have no way to carry arguments that are not JSON.
func asObject(args string) json.RawMessage {
	if !json.Valid([]byte(args)) {
		args = "{}"
	}
	return json.RawMessage(args)
}

func (a answer) anthropic() (object, []object) {
	usage := object{
		"input_tokens": a.used.Input, "output_tokens": a.used.Output,
		"cache_read_input_tokens": a.used.CacheRead, "cache_creation_input_tokens": a.used.CacheWrite,
	}
	opening := object{
		"id": "msg_" + a.id, "type": "message", "role": "assistant", "model": a.model, "content": []object{},
		"stop_reason": nil, "stop_sequence": nil, "usage": with(usage, object{"output_tokens": 1}),
	}
	events, content, stop := []object{{"type": "message_start", "message": opening}}, []object{}, "end_turn"
	add := func(block, emptied, delta object) {
		at := len(content)
		content = append(content, block)
		events = append(events,
			object{"type": "content_block_start", "index": at, "content_block": with(block, emptied)},
			object{"type": "content_block_delta", "index": at, "delta": delta},
			object{"type": "content_block_stop", "index": at})
	}
	if a.Text != "" {
		add(object{"type": "text", "text": a.Text}, object{"text": ""}, object{"type": "text_delta", "text": a.Text})
	}
	for i, c := range a.calls {
		stop = "tool_use"
		add(object{"type": "tool_use", "id": a.callID("toolu", i), "name": c.Name, "input": asObject(c.Args)},
			object{"input": object{}}, object{"type": "input_json_delta", "partial_json": c.Args})
	}
	return with(opening, object{"content": content, "stop_reason": stop, "usage": usage}), append(events,
		object{"type": "message_delta", "delta": object{"stop_reason": stop, "stop_sequence": nil}, "usage": usage},
		object{"type": "message_stop"})
}

func (a answer) responses() (object, []object) {
	opening := object{
		"id": "resp_" + a.id, "object": "response", "created_at": 1, "model": a.model,
		"status": "in_progress", "output": []object{},
	}
	events, output := []object{{"type": "response.created", "response": opening}}, []object{}
	add := func(item, emptied object, deltas ...object) {
		at := object{"output_index": len(output)}
		output = append(output, item)
		events = append(events, with(at, object{"type": "response.output_item.added", "item": with(item, emptied)}))
		for _, d := range deltas {
			events = append(events, with(with(at, d), object{"item_id": item["id"]}))
		}
		events = append(events, with(at, object{"type": "response.output_item.done", "item": item}))
	}
	if a.Text != "" {
		part := object{"type": "output_text", "text": a.Text, "annotations": []object{}}
		add(object{"type": "message", "id": "msg_" + a.id, "role": "assistant", "status": "completed", "content": []object{part}},
			object{"content": []object{}},
			object{"type": "response.content_part.added", "content_index": 0, "part": with(part, object{"text": ""})},
			object{"type": "response.output_text.delta", "content_index": 0, "delta": a.Text})
	}
	for i, c := range a.calls {
		namespace, name := splitNamespace(c.Name)
		item := object{"id": a.callID("fc", i), "call_id": a.callID("call", i), "name": name, "status": "completed"}
		if namespace != "" {
			item["namespace"] = namespace
		}
		if name == codexExec {
			add(with(item, object{"type": "custom_tool_call", "input": c.Args}), nil)
			continue
		}
		add(with(item, object{"type": "function_call", "arguments": c.Args}), object{"arguments": ""},
			object{"type": "response.function_call_arguments.delta", "delta": c.Args})
	}
	whole := with(opening, object{"status": "completed", "output": output, "usage": object{
		"input_tokens": a.prompt(), "input_tokens_details": object{"cached_tokens": a.used.CacheRead},
		"output_tokens": a.used.Output, "output_tokens_details": object{"reasoning_tokens": 0},
		"total_tokens": a.prompt() + a.used.Output,
	}})
	return whole, append(events, object{"type": "response.completed", "response": whole})
}

func (a answer) chat() (object, []object) {
	head := object{"id": "chatcmpl-" + a.id, "object": "chat.completion.chunk", "created": 1, "model": a.model}
	var events []object
	add := func(delta object, finish any) {
		events = append(events, with(head, object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}}))
	}
	add(object{"role": "assistant", "content": ""}, nil)
	for _, piece := range pieces(a.Text, a.Chunk) {
		add(object{"content": piece}, nil)
	}
	message, finish := object{"role": "assistant", "content": a.Text}, "stop"
	var calls []object
	var rounds [][]object // the first piece of every call's arguments, then the second, ...
	for i, c := range a.calls {
		call := object{"id": a.callID("call", i), "type": "function", "function": object{"name": c.Name, "arguments": c.Args}}
		calls = append(calls, call)
		message["tool_calls"], finish = calls, "tool_calls"
		add(object{"tool_calls": []object{with(call, object{"index": i, "function": object{"name": c.Name, "arguments": ""}})}}, nil)
		for n, piece := range pieces(c.Args, a.Chunk) {
			if n == len(rounds) {
				rounds = append(rounds, nil)
			}
			rounds[n] = append(rounds[n], object{"index": i, "function": object{"arguments": piece}})
		}
	}
	for _, piece := range slices.Concat(rounds...) {
		add(object{"tool_calls": []object{piece}}, nil)
	}
	if a.Length {
		finish = "length"
	}
	add(object{}, finish)
	whole := with(head, object{"object": "chat.completion", "choices": []object{{"index": 0, "message": message, "finish_reason": finish}}})
	if !a.NoUsage {
		whole["usage"] = object{
			"prompt_tokens": a.prompt(), "prompt_tokens_details": object{"cached_tokens": a.used.CacheRead},
			"completion_tokens": a.used.Output, "total_tokens": a.prompt() + a.used.Output,
		}
		events = append(events, with(head, object{"choices": []object{}, "usage": whole["usage"]}))
	}
	return whole, append(events, nil)
}

// pieces splits s after every size characters; 0 leaves it whole.
func pieces(s string, size int) []string {
	if size == 0 {
		size = len(s) + 1
	}
	var out []string
	for piece := range slices.Chunk([]rune(s), size) {
		out = append(out, string(piece))
	}
	return out
}

func (a answer) gemini() (object, []object) {
	parts := []object{}
	if a.Text != "" {
		parts = append(parts, object{"text": a.Text})
	}
	for _, c := range a.calls {
		parts = append(parts, object{"functionCall": object{"name": c.Name, "args": asObject(c.Args)}})
	}
	whole := object{
		"candidates": []object{{"index": 0, "finishReason": "STOP", "content": object{"role": "model", "parts": parts}}},
		"usageMetadata": object{
			"promptTokenCount": a.prompt(), "cachedContentTokenCount": a.used.CacheRead,
			"candidatesTokenCount": a.used.Output, "totalTokenCount": a.prompt() + a.used.Output,
		},
	}
	return whole, []object{whole}
}

package agent

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// A detail is an entry of OpenRouter's reasoning_details. Its text comes in pieces and its
// signature last, and the provider accepts the signature only with the whole text.
type detail struct {
	fields map[string]json.RawMessage
	prose  strings.Builder
	place  string // the field that holds the prose; empty if the entry is encrypted
	index  int64
}

func (a *assembly) addThinking(delta gjson.Result) {
	reasoning, content := delta.Get("reasoning").Str, delta.Get("reasoning_content").Str
	a.reasoning.WriteString(reasoning)
	a.reasoningContent.WriteString(content)
	detailed := 0
	for _, piece := range delta.Get("reasoning_details").Array() {
		detailed += a.addDetail(piece)
	}
	a.bytes += max(len(reasoning), len(content), detailed) // they repeat each other
	if extra := delta.Get("extra_content"); extra.IsObject() {
		a.extra = json.RawMessage(extra.Raw)
	}
}

// addDetail returns how much the piece adds to the reply.
func (a *assembly) addDetail(piece gjson.Result) (bytes int) {
	place, index := "", piece.Get("index").Int()
	if kind := strings.TrimPrefix(piece.Get("type").Str, "reasoning."); kind == "text" || kind == "summary" {
		place = kind
	}
	if n := len(a.details); n == 0 || place == "" || a.details[n-1].place != place || a.details[n-1].index != index {
		a.details, bytes = append(a.details, &detail{fields: map[string]json.RawMessage{}, place: place, index: index}), framing
	}
	d := a.details[len(a.details)-1]
	for key, value := range piece.Map() {
		if key == place {
			d.prose.WriteString(value.Str)
			bytes += len(value.Str)
		} else if value.String() != "" {
			d.fields[key] = json.RawMessage(value.Raw)
		}
	}
	return bytes
}

func (a *assembly) thinking() thinking {
	t := thinking{Reasoning: a.reasoning.String(), ReasoningContent: a.reasoningContent.String(), Part: a.part.String(), Extra: a.extra}
	for _, d := range a.details {
		if d.place != "" {
			d.fields[d.place], _ = json.Marshal(d.prose.String())
		}
		whole, _ := json.Marshal(d.fields) // every field came as valid JSON
		t.Details = append(t.Details, whole)
	}
	return t
}

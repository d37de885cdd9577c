package agent

import (
	"encoding/json"
)

// The roles of a conversation.
const (
	roleSystem    = "system"
	roleUser      = "user"
	roleAssistant = "assistant"
	roleTool      = "tool"
)

// A message is one entry of the conversation, as chat completions spell it.
type message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content,omitempty"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	thinking
}

// thinking is what a model thought on its way to a call. Every server has its own place for that,
// and wants it back in the same one.
type thinking struct {
	Reasoning        string            `json:"reasoning,omitempty"`         // Ollama, OpenRouter, vLLM
	ReasoningContent string            `json:"reasoning_content,omitempty"` // DeepSeek, llama.cpp
	Details          []json.RawMessage `json:"reasoning_details,omitempty"` // OpenRouter, with the provider's signatures
	Extra            json.RawMessage   `json:"extra_content,omitempty"`     // Gemini's signature
	Part             string            `json:"-"`                           // Mistral: a part of the content
}

// thought returns its size in bytes, less the signatures, which are long and take no room in the window.
func (t thinking) thought() int { return max(len(t.Reasoning), len(t.ReasoningContent), len(t.Part)) }

type contentPart struct {
	Type     string        `json:"type"`
	Text     string        `json:"text,omitempty"`
	Thinking []contentPart `json:"thinking,omitempty"`
}

// MarshalJSON makes the content a list if the thinking came as a part of one.
func (m message) MarshalJSON() ([]byte, error) {
	type plain message
	if m.Part == "" {
		return json.Marshal(plain(m))
	}
	parts := []contentPart{{Type: "thinking", Thinking: []contentPart{{Type: "text", Text: m.Part}}}}
	if m.Content != "" {
		parts = append(parts, contentPart{Type: "text", Text: m.Content})
	}
	return json.Marshal(struct {
		plain
		Content []contentPart `json:"content"`
	}{plain(m), parts})
}

type toolCall struct {
	ID       string          `json:"id"`
	Type     string          `json:"type"`
	Function functionCall    `json:"function"`
	Extra    json.RawMessage `json:"extra_content,omitempty"` // Gemini refuses a call that comes back without its signature
}

type functionCall struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type toolDefinition struct {
	Type     string             `json:"type"`
	Function functionDefinition `json:"function"`
}

type functionDefinition struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

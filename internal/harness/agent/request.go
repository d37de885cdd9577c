package agent

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"

	"github.com/furrow/furrow/configs"
)

type request struct {
	Model    string           `json:"model"`
	Messages []message        `json:"messages"`
	Tools    []toolDefinition `json:"tools"`
	configs.Sampling
	Stream              bool           `json:"stream"`
	StreamOptions       *streamOptions `json:"stream_options,omitempty"`
	RepeatPenalty       *float64       `json:"repeat_penalty,omitempty"` // llama.cpp's name for repetition_penalty
	MaxCompletionTokens *int           `json:"max_completion_tokens,omitempty"`
}

type streamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

// A dialect is what a server has refused so far. No one request suits them all: OpenAI's reasoning
// models refuse max_tokens, and a server that does not know its successor ignores it silently.
type dialect struct {
	noMaxTokens, noThinking, noStreamOptions bool
	// OpenAI's protocol lacks these, and a shipped profile sets some unasked.
	noTopK, noMinP, noRepetitionPenalty, noRepeatPenalty bool
}

func (d dialect) encode(r request) ([]byte, error) {
	r.Stream, r.RepeatPenalty = true, r.RepetitionPenalty
	if !d.noStreamOptions {
		r.StreamOptions = &streamOptions{IncludeUsage: true}
	}
	if d.noMaxTokens {
		r.MaxTokens, r.MaxCompletionTokens = nil, r.MaxTokens
	}
	if d.noTopK {
		r.TopK = nil
	}
	if d.noMinP {
		r.MinP = nil
	}
	if d.noRepetitionPenalty {
		r.RepetitionPenalty = nil
	}
	if d.noRepeatPenalty {
		r.RepeatPenalty = nil
	}
	if d.noThinking {
		r.Messages = slices.Clone(r.Messages)
		for i := range r.Messages {
			r.Messages[i].thinking = thinking{}
		}
	}
	return json.Marshal(r)
}

// without returns the dialect that leaves out the field which a server has refused by name.
func (d dialect) without(r *refusal) dialect {
	says := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(r.message + " " + r.details) }
	if r.status != http.StatusBadRequest && r.status != http.StatusUnprocessableEntity ||
		!says(`(?i)unsupported|not (supported|permitted|allowed)|unrecognized|unknown|use .?max_completion_tokens`) {
		return d
	}
	d.noMaxTokens = d.noMaxTokens || says(`\bmax_tokens\b`)
	d.noThinking = d.noThinking || says(`messages.*\breasoning(_content|_details)?\b`)
	d.noStreamOptions = d.noStreamOptions || says(`\bstream_options\b`)
	d.noTopK = d.noTopK || says(`\btop_k\b`)
	d.noMinP = d.noMinP || says(`\bmin_p\b`)
	d.noRepetitionPenalty = d.noRepetitionPenalty || says(`\brepetition_penalty\b`)
	d.noRepeatPenalty = d.noRepeatPenalty || says(`\brepeat_penalty\b`)
	return d
}

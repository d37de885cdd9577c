package agent

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/furrow/furrow/internal/record/event"
)

const (
	trimmed = "[old output trimmed]"
	// framing is about what a chat template adds to each message or call, in bytes.
	framing = 24
	// Without a tokenizer, sizes go by bytes: at the last rate that the server reported, but never
	// at less than leastRate, since some servers cut a long prompt silently and count the rest.
	firstRate, leastRate = 1.0 / 3, 1.0 / 4
)

// history is the conversation, and the bookkeeping that keeps it inside the window.
type history struct {
	window    int64
	lastWords string

	opening  []message // the system prompt and the task, never trimmed
	turns    []turn
	overhead int     // bytes of tool definitions
	rate     float64 // tokens to a byte
}

// A turn is a reply and what answered it: tool outputs, then any words from the user.
type turn []message

func newHistory(system, task string, overhead int, window int64) *history {
	return &history{window: window, overhead: overhead, rate: firstRate, opening: []message{
		{Role: roleSystem, Content: system},
		{Role: roleUser, Content: task},
	}}
}

func (h *history) begun() bool { return len(h.turns) > 0 }

func (h *history) messages() []message {
	return append(slices.Clone(h.opening), slices.Concat(h.turns...)...)
}

// addUser joins user messages that follow each other, which some chat templates insist on.
func (h *history) addUser(words string) {
	latest := (*turn)(&h.opening)
	if h.begun() {
		latest = &h.turns[len(h.turns)-1]
	}
	if last := &(*latest)[len(*latest)-1]; last.Role == roleUser {
		last.Content += "\n\n" + words
		return
	}
	*latest = append(*latest, message{Role: roleUser, Content: words})
}

// addReply returns what the call used, and whether that had to be estimated.
func (h *history) addReply(r reply) (used event.Usage, estimated bool) {
	said := message{Role: roleAssistant, Content: r.text, ToolCalls: slices.Clone(r.calls)}
	if len(r.calls) > 0 {
		said.thinking = r.thinking // some thinking models need it back while they use tools
	} else if r.text == "" {
		said.Content = "(nothing)" // servers refuse a message with no content
	}
	for i, call := range r.calls {
		if !json.Valid([]byte(call.Function.Arguments)) {
			said.ToolCalls[i].Function.Arguments = "{}" // or the server would refuse every later request
		}
	}
	used = r.usage
	if prompt := used.Tokens.Input + used.Tokens.CacheRead; prompt > 0 {
		h.rate = max(leastRate, float64(prompt)/float64(h.bytes()))
	} else {
		used.Tokens, estimated = event.Tokens{Input: h.size(), Output: h.tokens(r.bytes()) + 1}, true
	}
	h.turns = append(h.turns, turn{said})
	h.lastWords = cmp.Or(r.text, h.lastWords)
	return used, estimated
}

func (h *history) addOutput(callID, output string) {
	latest := &h.turns[len(h.turns)-1]
	*latest = append(*latest, message{Role: roleTool, ToolCallID: callID, Content: output})
}

// outputLimit is how many bytes each of a turn's calls may return: about an eighth of the window,
// and a quarter for them all.
func (h *history) outputLimit(calls int) int {
	const least, most = 400, 30_000
	return min(max(int(h.window)*3/4/max(calls, 2), least), most)
}

// makeRoom reports whether the conversation leaves a quarter of the window for the reply. When it
// does not, it is trimmed to half: much at once, because each trim spoils the server's cache.
func (h *history) makeRoom() bool {
	full := h.window * 3 / 4
	if h.size() > full {
		h.trim(h.window / 2)
	}
	return h.size() <= full || !h.begun()
}

// shrink takes note that the server refused the conversation at its present size, and reports
// whether it could be made shorter.
func (h *history) shrink() bool {
	before := h.bytes()
	h.window = min(h.window, h.size())
	h.trim(h.window / 2)
	return h.bytes() < before
}

// trim gives up what matters least first. The latest turn stays whole, and so do the words of
// the model and the user.
func (h *history) trim(target int64) {
	old := len(h.turns) - 1
	const recent = 3
	for i := 0; i < old-recent && h.size() > target; i++ {
		h.turns[i].trimOutputs()
	}
	for i := 0; i < old-recent && h.size() > target; i++ {
		if h.turns[i].wordless() {
			h.turns[i] = nil
		}
	}
	for i := max(old-recent, 0); i < old && h.size() > target; i++ {
		h.turns[i].trimOutputs()
	}
	h.turns = slices.DeleteFunc(h.turns, func(t turn) bool { return t == nil })
}

// clearForNotes makes room in a full window for the last few calls, at any price.
func (h *history) clearForNotes() {
	target := h.window * 5 / 8
	for len(h.turns) > 1 && h.size() > target {
		h.turns = h.turns[1:]
	}
	if h.size() > target {
		h.turns[0].trimOutputs()
	}
}

func (h *history) size() int64 { return h.tokens(h.bytes()) }

func (h *history) tokens(bytes int) int64 { return int64(float64(bytes) * h.rate) }

func (h *history) bytes() int {
	n := h.overhead + turn(h.opening).bytes()
	for _, t := range h.turns {
		n += t.bytes()
	}
	return n
}

func (t turn) bytes() (n int) {
	for _, m := range t {
		n += framing + len(m.Content) + m.thought()
		for _, call := range m.ToolCalls {
			n += framing + len(call.Function.Name) + len(call.Function.Arguments)
		}
	}
	return n
}

func (t turn) trimOutputs() {
	for i, m := range t {
		if m.Role == roleTool && len(m.Content) > len(trimmed) {
			t[i].Content = trimmed
		}
	}
}

// wordless reports whether the turn holds nothing but thinking, tool calls and their outputs.
func (t turn) wordless() bool {
	return t[0].Content == "" && t[len(t)-1].Role == roleTool
}

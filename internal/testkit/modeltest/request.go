package modeltest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
)

// API names a wire protocol.
type API string

// The protocols.
const (
	Anthropic API = "anthropic"
	Responses API = "responses"
	Chat      API = "chat"
	Gemini    API = "gemini"
)

// A Request is one model call as the server saw it.
type Request struct {
	N      int // how many requests came before it, side calls not counted
	Turn   int // how often the model has already spoken in this conversation
	Time   time.Time
	API    API
	Path   string
	Header http.Header
	Body   string
	Model  string
	Tools  []string // the names on offer; none in a side call
	Text   string   // every string in the body, decoded, one to a line

	stream bool
}

// Contains reports whether s occurs in the prompt, a tool's output or anywhere else in the request.
func (r Request) Contains(s string) bool { return strings.Contains(r.Text, s) }

// offered returns the offered tool that has this name or, failing that, ends with it.
func (r Request) offered(name string) string {
	if name == codexExec || slices.Contains(r.Tools, name) {
		return name
	}
	for _, tool := range r.Tools {
		if name != "" && strings.HasSuffix(tool, name) {
			return tool
		}
	}
	return ""
}

func apiOf(path string) API {
	switch {
	case strings.HasSuffix(path, "/messages"):
		return Anthropic
	case strings.HasSuffix(path, "/responses"):
		return Responses
	case strings.HasSuffix(path, "/chat/completions"):
		return Chat
	case strings.HasSuffix(strings.ToLower(path), "generatecontent"):
		return Gemini
	}
	return ""
}

// wireTool and wireItem are the union of what the four protocols send.
type wireTool struct {
	Type, Name           string
	Function             struct{ Name string }
	Tools                []wireTool
	FunctionDeclarations []wireTool
}

type wireItem struct {
	Type, Role string
	Tools      []wireTool
}

func (i wireItem) fromModel() bool {
	return i.Role == "assistant" || i.Role == "model" || i.Type == "reasoning" || strings.HasSuffix(i.Type, "_call")
}

func parseRequest(h *http.Request, body []byte) (Request, error) {
	var wire struct {
		Model              string
		Stream             bool
		Tools              []wireTool
		Messages, Contents []wireItem
		Input              json.RawMessage // a string or a list
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	var input []wireItem
	_ = json.Unmarshal(wire.Input, &input)
	r := Request{
		Time: time.Now(), API: apiOf(h.URL.Path), Path: h.URL.Path, Header: h.Header, Body: string(body),
		Model: wire.Model, Tools: toolNames("", wire.Tools), Text: allStrings(string(body)),
		stream: wire.Stream || strings.Contains(h.URL.Path, ":stream"),
	}
	speaking := false
	for _, item := range slices.Concat(wire.Messages, wire.Contents, input) {
		r.Tools = append(r.Tools, toolNames("", item.Tools)...)
		if item.fromModel() && !speaking {
			r.Turn++
		}
		speaking = item.fromModel()
	}
	return r, nil
}

func toolNames(namespace string, tools []wireTool) []string {
	var names []string
	for _, t := range tools {
		switch {
		case t.FunctionDeclarations != nil:
			names = append(names, toolNames(namespace, t.FunctionDeclarations)...)
		case t.Type == "namespace":
			names = append(names, toolNames(t.Name+".", t.Tools)...)
		default:
			names = append(names, namespace+cmp.Or(t.Name, t.Function.Name, t.Type))
		}
	}
	return names
}

func splitNamespace(name string) (namespace, base string) {
	if i := strings.LastIndexByte(name, '.'); i >= 0 {
		return name[:i], name[i+1:]
	}
	return "", name
}

func allStrings(body string) string {
	var all strings.Builder
	for d := json.NewDecoder(strings.NewReader(body)); ; {
		token, err := d.Token()
		if err != nil {
			return all.String()
		}
		if s, ok := token.(string); ok {
			all.WriteString(s + "\n")
		}
	}
}

package signals

import (
	"reflect"
	"strings"
	"testing"

	"github.com/furrow/furrow/internal/record/event"
)

var askForms = map[string][]event.Ask{
	`{"question": "Which?", "options": ["a", "b"]}`: {{Kind: event.Question, Text: "Which?", Options: []string{"a", "b"}}},
	`{"questions": ["One?", {"question": "Two?"}]}`: {{Kind: event.Question, Text: "One?"}, {Kind: event.Question, Text: "Two?"}},
	`{"run": ["git", "push"], "why": "to ship"}`:    {{Kind: event.Action, Argv: []string{"git", "push"}, Dir: "/nowhere", Text: "to ship"}},
	`{"capability": "search", "why": "to look"}`:    {{Kind: event.Capability, Name: "search", Text: "to look"}},
}

var malformedAsks = []string{
	"Tea or coffee?", `{"run": "git push"}`, `{"run": []}`, `{"run": [""]}`, `{"run": ["a\u0000b"]}`, `{"questions": [1]}`, `{}`, `null`, `[]`,
	`{"run": ["x"], "question": "both?"}`, `{"run": ["x"]} and more`,
}

func TestParseAsk(t *testing.T) {
	for content, want := range askForms {
		if got := parseAsk(content, "/nowhere"); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", content, got)
		}
	}
	for _, content := range malformedAsks {
		if got := parseAsk(content, "/nowhere"); len(got) != 1 || got[0].Kind != event.Question || got[0].Text != content {
			t.Errorf("%s: got %+v, want it as a plain question", content, got)
		}
	}
}

func FuzzParseAsk(f *testing.F) {
	for content := range askForms {
		f.Add(content)
	}
	for _, content := range malformedAsks {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		asks := parseAsk(content, "/nowhere")
		if (len(asks) == 0) != (content == "") {
			t.Fatalf("%d asks", len(asks))
		}
		for _, ask := range asks {
			if ask.Subject() == "" || len(ask.Text) > maxAskText+len("…") || ask.Kind == event.Action && strings.ContainsAny(ask.Subject(), "\x1b\r\n\x00") {
				t.Fatalf("%+v", ask)
			}
		}
	})
}

package signals

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// askJSON is every form that .furrow/ask may take.
type askJSON struct {
	Question   string            `json:"question"`
	Options    []string          `json:"options"`
	Questions  []json.RawMessage `json:"questions"`
	Run        []string          `json:"run"`
	Dir        string            `json:"dir"`
	Capability string            `json:"capability"`
	Why        string            `json:"why"`
}

// parseAsk reads an ask that was written in dir. Whatever is not clearly one of the JSON forms is a
// plain question.
func parseAsk(content, dir string) []event.Ask {
	if content == "" {
		return nil
	}
	plain := []event.Ask{question(content, nil)}
	var a askJSON
	if json.Unmarshal([]byte(content), &a) != nil {
		return plain
	}
	forms := slices.DeleteFunc([]bool{a.Question != "", len(a.Questions) > 0, len(a.Run) > 0, a.Capability != ""}, func(given bool) bool { return !given })
	switch why := text.Head(a.Why, maxAskText); {
	case len(forms) != 1:
		return plain
	case a.Question != "":
		return []event.Ask{question(a.Question, a.Options)}
	case a.Capability != "":
		return []event.Ask{{Kind: event.Capability, Name: text.Head(a.Capability, 100), Text: why}}
	case len(a.Run) > 0 && (a.Run[0] == "" || strings.Contains(strings.Join(a.Run, "")+a.Dir, "\x00")):
		return plain
	case len(a.Run) > 0:
		if !filepath.IsAbs(a.Dir) {
			a.Dir = filepath.Join(dir, a.Dir)
		}
		return []event.Ask{{Kind: event.Action, Argv: a.Run, Dir: disk.RealPath(filepath.Clean(a.Dir)), Text: why}}
	}
	var asks []event.Ask
	for _, item := range a.Questions {
		var q askJSON
		if bytes.HasPrefix(item, []byte(`"`)) {
			_ = json.Unmarshal(item, &q.Question)
		} else if json.Unmarshal(item, &q) != nil {
			return plain
		}
		if q.Question == "" {
			return plain
		}
		asks = append(asks, question(q.Question, q.Options))
	}
	return asks
}

func question(content string, options []string) event.Ask {
	ask := event.Ask{Kind: event.Question, Text: text.Head(content, maxAskText)}
	for _, option := range options[:min(len(options), maxOptions)] {
		ask.Options = append(ask.Options, text.Head(option, 300))
	}
	return ask
}

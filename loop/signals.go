package loop

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/disk"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/guard"
	"github.com/furrow/furrow/internal/text"
)

const (
	maxAskSize = 64 << 10
	maxAsks    = 10 // from one step
	maxOptions = 20
	maxAskText = 4000
)

// signalFiles lists the agent's signals, its own ask before those that the guards made for it.
func signalFiles(dir string) (names []string) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil // a link could lead to something that the agent may not read
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); name == "done" || name == "stop" || name == "ask" || strings.HasPrefix(name, guard.RequestPrefix) {
			names = append(names, name)
		}
	}
	return names
}

func clearSignals(dir string) (err error) {
	for _, name := range signalFiles(dir) {
		err = errors.Join(err, disk.RemoveAll(filepath.Join(dir, name)))
	}
	return err
}

// stopFile reports whether a generation of a task made for anima_sdk has been told to end.
func (l *Loop) stopFile() bool {
	return l.Config.Anima != nil && disk.Exists(filepath.Join(l.ws.Dir, generations.AnimaStop))
}

// gatherSignals brings in the signals that the launch has left in a subdirectory.
func (l *Loop) gatherSignals() {
	s := l.Journal.State()
	for _, dir := range l.ws.StraySignals(s.Current().Good) {
		for _, name := range signalFiles(dir) {
			stray, target := filepath.Join(dir, name), filepath.Join(l.ws.Signals(), name)
			// File times come from a coarser clock.
			if info, err := os.Lstat(stray); err == nil && info.ModTime().After(s.Launch.At.Add(-time.Second)) && l.ws.Prepare() == nil && !disk.Exists(target) {
				_ = os.Rename(stray, target)
			}
		}
		_ = os.Remove(dir)
	}
}

func (l *Loop) readSignals() (signals event.Signals) {
	l.gatherSignals()
	for _, name := range signalFiles(l.ws.Signals()) {
		data, err := disk.ReadNoLink(filepath.Join(l.ws.Signals(), name), maxAskSize)
		content, undecodable := text.Decode(data)
		if undecodable != nil {
			content = strings.ToValidUTF8(string(data), "\ufffd")
		}
		content = strings.TrimSpace(l.Vault.Redact(content))
		switch {
		case name == "done" || name == "stop":
			signals.Done, signals.Stop = signals.Done || name == "done", signals.Stop || name == "stop"
			signals.Why = cmp.Or(text.Head(content, 1000), signals.Why)
		case errors.Is(err, disk.ErrTooLarge):
			signals.Asks = append(signals.Asks, question("(This ask was over 64 KiB, and is cut short.) "+content, nil))
		default:
			for _, ask := range parseAsk(content, l.ws.Dir) {
				if !slices.ContainsFunc(signals.Asks, func(a event.Ask) bool { return a.Subject() == ask.Subject() && a.Dir == ask.Dir }) {
					signals.Asks = append(signals.Asks, ask)
				}
			}
		}
	}
	signals.Asks = signals.Asks[:min(len(signals.Asks), maxAsks)]
	return signals
}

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

// Package signals reads the files by which an agent says that it is done, stuck, or has something to ask.
package signals

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/confine/guard"
	"github.com/furrow/furrow/internal/record/event"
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
		if name := entry.Name(); name == "done" || name == "stop" || name == "wait" || name == "ask" || strings.HasPrefix(name, guard.RequestPrefix) {
			names = append(names, name)
		}
	}
	return names
}

// Clear removes the signals in a directory.
func Clear(dir string) (err error) {
	for _, name := range signalFiles(dir) {
		err = errors.Join(err, disk.RemoveAll(filepath.Join(dir, name)))
	}
	return err
}

// Gather moves into dir the signals that have been left since a moment in other directories, and
// removes those if they are then empty.
func Gather(strays []string, dir string, since time.Time) (failures error) {
	for _, from := range strays {
		for _, name := range signalFiles(from) {
			stray, target := filepath.Join(from, name), filepath.Join(dir, name)
			// File times come from a coarser clock.
			if info, err := os.Lstat(stray); err == nil && info.ModTime().After(since.Add(-time.Second)) && !disk.Exists(target) {
				failures = errors.Join(failures, os.Rename(stray, target))
			}
		}
		_ = os.Remove(from) // it stays if it holds anything else
	}
	return failures
}

// Read reads the signals in a directory. redact masks secrets.
func Read(dir string, redact func(string) string) (signals event.Signals) {
	for _, name := range signalFiles(dir) {
		data, err := disk.ReadNoLink(filepath.Join(dir, name), maxAskSize)
		content, undecodable := text.Decode(data)
		if undecodable != nil {
			content = strings.ToValidUTF8(string(data), "\ufffd")
		}
		content = strings.TrimSpace(redact(content))
		switch {
		case name == "done" || name == "stop":
			signals.Done, signals.Stop = signals.Done || name == "done", signals.Stop || name == "stop"
			signals.Why = cmp.Or(text.Head(content, 1000), signals.Why)
		case name == "wait":
			signals.Wait = parseWait(content)
		case errors.Is(err, disk.ErrTooLarge):
			signals.Asks = append(signals.Asks, question("(This ask was over 64 KiB, and is cut short.) "+content, nil))
		default:
			for _, ask := range parseAsk(content, filepath.Dir(dir)) {
				if !slices.ContainsFunc(signals.Asks, func(a event.Ask) bool { return a.Subject() == ask.Subject() && a.Dir == ask.Dir }) {
					signals.Asks = append(signals.Asks, ask)
				}
			}
		}
	}
	signals.Asks = signals.Asks[:min(len(signals.Asks), maxAsks)]
	return signals
}

package metaloop

import (
	"context"
	"errors"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/debuglog"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/journal"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/service/control"
)

const maxInboxSize = 256 << 10

// An inbox turns the lines that the person adds to INBOX.md into messages. It never edits the file.
type inbox struct {
	Task    home.Task
	Journal *journal.Journal
	// Reachable is true if the file lies in the workspace of a sandboxed run. There it is read-only
	// only by a mount, which needs a file to sit on, and which falls off if an editor replaces the file.
	Reachable bool

	log debuglog.Log

	mu       sync.Mutex
	seen     fs.FileInfo // when it was last read
	mounted  fs.FileInfo // when the command under way started; nil if there is none
	replaced bool        // since then, so the command can write it
	problem  string
}

func (in *inbox) path() string { return filepath.Join(in.Task.Dir, configs.InboxName) }

// Watch reads the file whenever it changes, until stop is called.
func (in *inbox) Watch() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		// The directory is watched, since many editors save by renaming. Polling covers the file
		// systems that send no events.
		var changes <-chan fsnotify.Event
		var failures <-chan error
		if watcher, err := fsnotify.NewWatcher(); err == nil {
			defer func() { go func() { _ = watcher.Close() }() }() // closing takes the kernel milliseconds
			in.log.Dropped("watch the inbox", watcher.Add(in.Task.Dir))
			changes, failures = watcher.Events, watcher.Errors
		}
		const poll, settle = 2 * time.Second, 100 * time.Millisecond
		look := time.NewTimer(poll)
		for {
			select {
			case <-ctx.Done():
				return
			case missed := <-failures:
				if missed != nil { // an event may have been lost
					look.Reset(settle)
				}
			case change := <-changes:
				if change.Name == in.path() {
					look.Reset(settle)
				}
			case <-look.C:
				in.log.Dropped("read the inbox", in.read()) // the next launch reads it again, and reports a failure
				look.Reset(poll)
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
		if info, err := os.Lstat(in.path()); os.Remove(in.Task.Path("inbox-made")) == nil && err == nil && info.Size() == 0 {
			in.log.Removed(os.Remove(in.path()))
		}
	}
}

// mount is called before a sandboxed command starts, and its result when that has ended.
func (in *inbox) mount() (unmount func()) {
	if !in.Reachable {
		return func() {}
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if !disk.Exists(in.path()) && os.WriteFile(in.Task.Path("inbox-made"), nil, 0o600) == nil {
		in.log.Dropped("make the inbox", os.WriteFile(in.path(), nil, 0o644))
	}
	in.mounted, _ = os.Lstat(in.path())
	return func() {
		in.log.Dropped("read the inbox", in.read())
		in.mu.Lock()
		defer in.mu.Unlock()
		in.mounted, in.replaced = nil, false
	}
}

// read records the lines that are new since the last reading as a message.
func (in *inbox) read() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	info, err := os.Lstat(in.path())
	doubtful := in.replaced
	in.replaced = in.replaced || in.mounted != nil && !os.SameFile(in.mounted, info)
	if err != nil || in.seen != nil && os.SameFile(in.seen, info) && in.seen.ModTime().Equal(info.ModTime()) && in.seen.Size() == info.Size() {
		return nil
	}
	data, err := disk.ReadNoLink(in.path(), maxInboxSize)
	content, undecodable := text.Decode(data)
	err = errors.Join(err, undecodable)
	err = in.Journal.Update(func(s state.State) ([]event.Body, error) {
		if err == nil {
			return news(s, content, doubtful), nil
		}
		if in.problem == err.Error() {
			return nil, nil
		}
		in.problem = err.Error()
		return []event.Body{event.Notice{Text: "cannot read " + configs.InboxName + ": " + in.problem, Warning: true}}, nil
	})
	if err == nil {
		in.seen = info
	}
	return err
}

// news returns the events for the inbox's content.
func news(s state.State, content string, doubtful bool) []event.Body {
	var read event.InboxRead
	var fresh strings.Builder
	known := slices.Sorted(slices.Values(s.Inbox))
	for line := range strings.Lines(content) {
		h := fnv.New32a()
		_, _ = h.Write([]byte(strings.TrimSpace(line)))
		if strings.TrimSpace(line) != "" {
			read.Lines = append(read.Lines, h.Sum32())
		}
		if _, old := slices.BinarySearch(known, h.Sum32()); !old {
			fresh.WriteString(line)
		}
	}
	if slices.Equal(read.Lines, s.Inbox) {
		return nil
	}
	events := []event.Body{read}
	switch message := strings.TrimSpace(fresh.String()); {
	case message == "" || slices.ContainsFunc(s.Messages, func(m state.Message) bool { return m.Text == message }):
		return events
	case doubtful:
		return append(events, event.Notice{Warning: true, Text: configs.InboxName + " changed a second time in this step, when the agent could have " +
			"written it, so this was not passed on; if it is yours, use furrow tell: " + text.Line(message, 200)})
	default:
		for id := s.LastMessage + 1; message != ""; id++ {
			part := strings.TrimSuffix(text.Head(message, control.MaxMessage), "…")
			if len(message) <= control.MaxMessage {
				part = message
			}
			events, message = append(events, event.Told{ID: id, Text: part}), message[len(part):]
		}
		return events
	}
}

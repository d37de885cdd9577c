package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// Remains are the events that can still be read in a damaged journal.
type Remains struct {
	Whole []event.Event // from the first, up to the damage
	Later []event.Event // in order, with gaps
}

// ReadRemains searches a file's bytes for events with a good checksum, so it needs none of bbolt's
// pages to be in order.
func ReadRemains(path string) (r Remains, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return r, err
	}
	const start = `{"seq":`
	found := map[uint64]event.Event{}
	for at := sealSize; at < len(data); at++ {
		next := bytes.Index(data[at:], []byte(start))
		if at += next; next < 0 {
			break
		}
		var raw json.RawMessage
		if json.NewDecoder(bytes.NewReader(data[at:])).Decode(&raw) != nil {
			continue
		}
		if _, ok := unseal(data[at-sealSize : at+len(raw)]); !ok {
			continue
		}
		var e event.Event
		if err := e.UnmarshalJSON(raw); err != nil {
			return r, err // it is a newer furrow's
		}
		if other, twice := found[e.Seq]; !twice || e.At.After(other.At) { // the earlier was a write that failed
			found[e.Seq] = e
		}
	}
	events := slices.SortedFunc(maps.Values(found), func(a, b event.Event) int { return cmp.Compare(a.Seq, b.Seq) })
	whole := 0
	for whole < len(events) && events[whole].Seq == uint64(whole+1) {
		whole++
	}
	return Remains{events[:whole:whole], events[whole:]}, nil
}

// Fold returns the state after some events.
func Fold(s state.State, events ...event.Event) (_ state.State, err error) {
	for i := 0; i < len(events) && err == nil; i++ {
		s, err = apply(s, events[i])
	}
	return s, err
}

// Replace puts a new journal in the place of the one at path, which is kept under the name original.
// The new one has the given events, and then more.
func Replace(path, original string, events []event.Event, now time.Time, more ...event.Body) error {
	for _, body := range more {
		events = append(events, event.Event{Seq: uint64(len(events) + 1), At: now.Round(0), Body: body})
	}
	fresh := filepath.Join(filepath.Dir(path), "salvaged.db")
	if _, err := Write(fresh, events); err != nil {
		return err
	}
	// A copy, not a move: at no moment is the task without a journal, which would look like a new task.
	if err := errors.Join(os.RemoveAll(original), disk.Copy(path, original)); err != nil {
		return err
	}
	return os.Rename(fresh, path)
}

// Write makes a journal of some events, in place of any file at path, and returns the state after them.
func Write(path string, events []event.Event) (state.State, error) {
	s, err := Fold(state.State{}, events...)
	if err != nil {
		return s, err
	}
	if err := errors.Join(os.RemoveAll(path), create(path)); err != nil {
		return s, err
	}
	f, err := openFile(path, time.Second, false)
	if err != nil {
		return s, err
	}
	return s, errors.Join(f.append(events, s), f.close())
}

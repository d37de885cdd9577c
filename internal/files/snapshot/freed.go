package snapshot

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
)

// freedName is the file in a store that lists the short IDs of the snapshots that Prune has let go.
const freedName = "freed"

// ErrFreed is the error for a snapshot that was deleted on purpose, as opposed to one that was lost.
var ErrFreed = errors.New("the saved files of that step were pruned by furrow gc or [keep], to make room")

// Freed returns a test for whether a snapshot has been pruned.
func (s *Store) Freed() func(id string) bool {
	freed := s.freedIDs()
	return func(id string) bool { return freed[Short(id)] }
}

func (s *Store) freedIDs() map[string]bool {
	data, _ := os.ReadFile(filepath.Join(s.dir, freedName))
	freed := map[string]bool{}
	for id := range strings.FieldsSeq(string(data)) {
		freed[id] = true
	}
	return freed
}

// checkKept returns ErrFreed if any of some snapshots has been pruned.
func (s *Store) checkKept(ids ...string) error {
	data, _ := os.ReadFile(filepath.Join(s.dir, freedName))
	if list := string(data); slices.ContainsFunc(ids, func(id string) bool { return strings.Contains(list, Short(id)) }) {
		return ErrFreed
	}
	return nil
}

func (s *Store) writeIDs(name string, ids map[string]bool) error {
	var list []byte
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		list = fmt.Appendln(list, id)
	}
	return disk.Replace(filepath.Join(s.dir, name), list, 0o600)
}

// Short returns the part of an ID that is shown.
func Short(id string) string { return id[:min(len(id), ShortID)] }

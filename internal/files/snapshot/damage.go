package snapshot

import (
	"errors"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
)

// Lacks reports whether any part of some snapshots is missing. It reads no file's content.
func (s *Store) Lacks(ids []string) bool { return len(ids) > 0 && s.failsToList(ids, "--no-walk") }

// Damaged reports whether any part of the store, or of some snapshots that it should have, is missing
// or garbled. It reads everything.
func (s *Store) Damaged(ids []string) bool { return s.failsToList(ids, "--all", "--verify-objects") }

func (s *Store) failsToList(ids []string, options ...string) bool {
	if !disk.Exists(s.dir) {
		return true
	}
	const fatal = 128 // git's exit status; any other failure says nothing of the store
	_, err := s.run(strings.NewReader(strings.Join(ids, "\n")), nil, append([]string{"rev-list", "--objects", "--quiet", "--stdin"}, options...)...)
	failure := new(proc.Failure)
	return errors.As(err, &failure) && failure.Ending == proc.Exited && failure.Exit == fatal
}

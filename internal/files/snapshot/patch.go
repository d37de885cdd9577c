package snapshot

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// Patch writes the changes between two snapshots as a unified diff.
func (s *Store) Patch(from, to string, w io.Writer) error { return s.patch(from, to, w) }

// BarePatch is Patch with no context lines or prefixes, for a program to read.
func (s *Store) BarePatch(from, to string, w io.Writer) error {
	return s.patch(from, to, w, "-U0", "--full-index", "--no-prefix")
}

func (s *Store) patch(from, to string, w io.Writer, options ...string) error {
	if from == to {
		return nil
	}
	if !IsID(from) || !IsID(to) {
		return fmt.Errorf("%q and %q are not both snapshots", from, to)
	}
	if err := s.checkKept(from, to); err != nil {
		return err
	}
	_, err := s.run(nil, w, slices.Concat([]string{"diff-tree", "-r", "-p", "--no-renames"}, options,
		[]string{from, to, "--", ":(exclude)" + modesName, ":(exclude)*/%.git", ":(exclude)*/%.git/*"})...)
	return err
}

// AddedLines takes one file's part of a BarePatch, and returns its path and the lines that it adds.
// A path with odd characters is left in git's quotes.
func AddedLines(part string) (path string, added []byte) {
	header, hunks, _ := strings.Cut(part, "\n@@")
	_, path, _ = strings.Cut(header, "\n+++ ")
	for line := range strings.Lines(hunks) {
		if line[0] == '+' {
			added = append(added, line[1:]...)
		}
	}
	return strings.TrimSuffix(path, "\t"), added
}

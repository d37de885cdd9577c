package snapshot

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// Two stores know the same files by the ID of their git tree, since a snapshot's own ID depends on the store's
// history. Load takes either. Only trees travel, so nothing of that history goes with them.

// TreeOf returns the ID of a snapshot's tree.
func (s *Store) TreeOf(id string) (string, error) {
	out, err := s.run(nil, nil, "rev-parse", "--verify", "--end-of-options", id+"^{tree}")
	return strings.TrimSpace(string(out)), err
}

// LatestTrees returns those of the last few snapshots, oldest first.
func (s *Store) LatestTrees(most int) []string {
	out, _ := s.run(nil, nil, "log", "--format=%T", fmt.Sprintf("-%d", most), branch, "--") // a new store has none
	trees := strings.Fields(string(out))
	slices.Reverse(trees)
	return trees
}

// PackTrees writes a git pack with what a store that has some trees lacks of others. A file that has changed goes as
// its difference from the last of those.
func (s *Store) PackTrees(trees, have []string, to io.Writer) error {
	wanted := strings.Join(trees, "\n") + "\n"
	for _, tree := range have {
		wanted += "^" + tree + "\n"
	}
	objects, err := s.run(strings.NewReader(wanted), nil, "rev-list", "--objects", "--ignore-missing", "--stdin")
	if err != nil {
		return err
	}
	if len(have) > 0 {
		objects = append([]byte("-"+have[len(have)-1]+"\n"), objects...)
	}
	_, err = s.run(bytes.NewReader(objects), to, "pack-objects", "-q", "--stdout", "--delta-base-offset")
	return err
}

// Receive takes in a pack from a store that is trusted.
func (s *Store) Receive(pack io.Reader) error { return s.unpack(pack, func() error { return nil }) }

// unpack keeps a pack only if accept, which can read it, has no objection.
func (s *Store) unpack(pack io.Reader, accept func() error) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	packs := s.packFiles()
	// git would take a name such as git~1 for .git, which it is only on Windows. Accept looks for the real one.
	_, err := s.run(pack, nil, "index-pack", "--stdin", "--fix-thin", "--strict=hasDotgit=ignore")
	if err == nil {
		err = accept()
	}
	if s.packs++; err != nil {
		s.dropPacksSince(packs)
		s.clearLeftovers()
	}
	return err
}

// Name makes a snapshot of a tree that has arrived.
func (s *Store) Name(tree, message string) (string, error) {
	s.saving.Lock()
	defer s.saving.Unlock()
	stream := fmt.Sprintf("commit %s\nmark :1\ncommitter furrow <> %d +0000\ndata %d\n%s\n", branch, time.Now().Unix(), len(message), message)
	if s.tip != "" {
		stream += "from " + s.tip + "\n"
	}
	stream += fmt.Sprintf("M 040000 %s \"\"\n\nget-mark :1\ndone\n", tree)
	out, err := s.run(strings.NewReader(stream), nil, "fast-import", "--quiet", "--done")
	if err != nil {
		s.clearLeftovers()
		return "", err
	}
	s.tip, s.packs = strings.TrimSpace(string(out)), s.packs+1
	return s.tip, nil
}

package gitrepo

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/event"
)

// Indexes is a directory of saved index files and lists of paths, each named by its digest.
type Indexes string

const maxIndex = 1 << 30

// save keeps a copy of an index file. A repository that has none gives "".
func (dir Indexes) save(path string) (string, error) {
	data, err := disk.ReadNoLink(path, maxIndex)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	name := nameOf(data)
	if err != nil || disk.Exists(filepath.Join(string(dir), name)) {
		return name, err
	}
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return "", err
	}
	return name, writeIndex(filepath.Join(string(dir), name), data, path)
}

// writeIndex gives a copy of an index its original's age. git trusts what an entry says of a file
// only if the file is older than the index, so a younger copy would hide a change.
func writeIndex(path string, data []byte, original string) error {
	info, err := os.Stat(original)
	if err != nil {
		return err
	}
	return errors.Join(disk.Replace(path, data, 0o644), os.Chtimes(path, time.Time{}, info.ModTime()))
}

// load writes a saved index to path, unless it is there already. For "" it removes the file.
func (dir Indexes) load(name, path string) error {
	if name == "" {
		return os.RemoveAll(path)
	}
	saved := filepath.Join(string(dir), name)
	want, err := os.ReadFile(saved)
	if have, _ := disk.ReadNoLink(path, maxIndex); err != nil || bytes.Equal(have, want) {
		return err
	}
	return writeIndex(path, want, saved)
}

// lend is load for a scratch index, which need not outlast a crash.
func (dir Indexes) lend(name, path string) error {
	if err := os.RemoveAll(path); err != nil || name == "" {
		return err
	}
	return disk.Copy(filepath.Join(string(dir), name), path)
}

// Prune removes every saved index that a state does not need.
func (dir Indexes) Prune(g *event.Git) {
	keep := indexesOf(g)
	entries, _ := os.ReadDir(string(dir))
	for _, entry := range entries {
		if !slices.Contains(keep, entry.Name()) {
			_ = os.Remove(filepath.Join(string(dir), entry.Name()))
		}
	}
}

func indexesOf(g *event.Git) []string {
	names := []string{g.Index, g.Uncommitted}
	for _, module := range g.Modules {
		names = append(names, indexesOf(&module.Git)...)
	}
	return names
}

func nameOf(data []byte) string { return fmt.Sprintf("%.12x", sha256.Sum256(data)) }

// SaveList keeps a list of paths, and returns its name, which is "" for an empty one.
func (dir Indexes) SaveList(paths []string) (string, error) {
	data := []byte(strings.Join(paths, "\x00"))
	switch path := filepath.Join(string(dir), nameOf(data)); {
	case len(paths) == 0:
		return "", nil
	case disk.Exists(path):
		return nameOf(data), nil
	default:
		return nameOf(data), errors.Join(os.MkdirAll(string(dir), 0o700), disk.Replace(path, data, 0o600))
	}
}

// List returns a saved list. One that is missing is empty.
func (dir Indexes) List(name string) []string {
	data, _ := disk.Read(filepath.Join(string(dir), name), maxIndex)
	return splitZero(string(data))
}

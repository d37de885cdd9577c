package generations

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/state"
)

const (
	worthCloning = 64 << 10 // bytes, of one file
	worthSharing = 50e6     // of one entry of the task directory
)

// populate writes a snapshot into a new generation's directory. Large files are first cloned from the task
// directory, so that a disk with reflinks stores them once. The restore then replaces any that differ.
func (s *Site) populate(id, dir string) error {
	want, err := s.Store.Load(id)
	if err != nil {
		return err
	}
	for _, c := range snapshot.Diff(snapshot.Tree{}, want) {
		if c.New.Size < worthCloning || !c.New.Mode.IsRegular() {
			continue
		}
		from, to := filepath.Join(s.Task.Dir, c.Path), filepath.Join(dir, c.Path)
		if info, err := os.Lstat(from); err == nil && info.Mode() == c.New.Mode && info.Size() == c.New.Size && os.MkdirAll(filepath.Dir(to), 0o755) == nil {
			s.Log.Dropped("clone a file", disk.Clone(from, to))
		}
	}
	scanner := snapshot.Scanner{Dir: dir}
	have, err := scanner.Scan(snapshot.Rules{Saved: []snapshot.Tree{want}, Skip: func(dir, name string) bool { return dir == "" && name == ".git" }})
	if err != nil {
		return err
	}
	return s.Store.Restore(dir, have.Tree, want, nil)
}

// A Bulk is an entry of the task directory that every generation gets a large copy of.
type Bulk struct {
	Name string
	Size int64
}

// WorthSharing lists the large entries of a snapshot of the task directory, the largest first, less those that an
// earlier generation has changed.
func (s *Site) WorthSharing(origin string, earlier state.Generation) (bulks []Bulk) {
	top := func(c snapshot.Change) string { name, _, _ := strings.Cut(c.Path, "/"); return name }
	tree, _ := s.Store.Load(origin) // this is only advice
	sizes := map[string]int64{}
	for _, c := range snapshot.Diff(snapshot.Tree{}, tree) {
		sizes[top(c)] += c.New.Size
	}
	for name, size := range sizes {
		if size >= worthSharing {
			bulks = append(bulks, Bulk{name, size})
		}
	}
	if len(bulks) > 0 && earlier.Start != "" && earlier.Good.Snapshot != "" {
		changes, _ := s.copyOf(s.Task.Dir).Between(earlier.Start, earlier.Good.Snapshot)
		bulks = slices.DeleteFunc(bulks, func(b Bulk) bool {
			return slices.ContainsFunc(changes, func(c snapshot.Change) bool { return top(c) == b.Name })
		})
	}
	slices.SortFunc(bulks, func(a, b Bulk) int { return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.Name, b.Name)) })
	return bulks
}

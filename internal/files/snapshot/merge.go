package snapshot

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
)

// Merge makes some changes over a snapshot, which may have moved on since they were made, and saves the
// result. If both have changed the same lines it saves nothing, and lists those files.
func (s *Store) Merge(onto string, changes []Change, message string) (id string, conflicts []string, err error) {
	tree, err := s.Load(onto)
	if err != nil {
		return "", nil, err
	}
	dir, err := os.MkdirTemp("", "furrow-merge-")
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = disk.RemoveAll(dir) }()
	for _, c := range changes {
		switch here := tree.File(c.Path); {
		case Same(here, c.Old) || Same(here, c.New):
		case here == nil || c.Old == nil || c.New == nil || !(here.Mode | c.Old.Mode | c.New.Mode).IsRegular():
			conflicts = append(conflicts, c.Path)
		default:
			if c.New, err = s.mergeFile(dir, c, *here); err != nil {
				return "", nil, err
			}
			if c.New == nil {
				conflicts = append(conflicts, c.Path)
			}
		}
		tree = tree.Apply([]Change{c})
	}
	if len(conflicts) > 0 {
		return "", conflicts, nil
	}
	id, err = s.Save(tree, "", onto, message)
	return id, nil, err
}

// mergeFile stores the merged file and returns it, or nil for a conflict. It works in dir.
func (s *Store) mergeFile(dir string, c Change, here File) (*File, error) {
	paths := []string{filepath.Join(dir, "merged"), filepath.Join(dir, "old"), filepath.Join(dir, "new")}
	err := s.eachContent([]File{here, *c.Old, *c.New}, func(i int, r io.Reader) error {
		content, err := io.ReadAll(r)
		return errors.Join(err, os.WriteFile(paths[i], content, 0o600))
	})
	if err != nil {
		return nil, err
	}
	_, err = s.run(nil, nil, append([]string{"merge-file", "--quiet"}, paths...)...)
	if failure := new(proc.Failure); errors.As(err, &failure) && failure.Ending == proc.Exited {
		return nil, nil // the same lines, or a binary file
	}
	merged, readErr := os.ReadFile(paths[0])
	if err := errors.Join(err, readErr); err != nil {
		return nil, err
	}
	return s.Put(merged, c.New.Mode)
}

package generations

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/home"
)

// A skipList holds the names that a scan passes over, by directory.
type skipList map[string][]string

// add takes absolute paths, and ignores those outside root.
func (l skipList) add(root string, paths ...string) {
	for _, path := range paths {
		for _, form := range []string{path, disk.RealPath(path)} {
			if relative, inside := disk.Inside(root, form); inside {
				l[parentOf(relative)] = append(l[parentOf(relative)], filepath.Base(relative))
			}
		}
	}
}

func (l skipList) paths() (paths []string) {
	for dir, names := range l {
		for _, name := range names {
			if name != "" { // as a pathspec it would stand for every file
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}

func (l skipList) skips(dir, name string) bool {
	return name == home.SignalDir || dir == "" && name == ".git" || slices.Contains(l[dir], name)
}

// parentOf returns a path's directory as a scan names it, which is "" at the top.
func parentOf(path string) string {
	dir, _ := filepath.Split(path)
	return strings.TrimSuffix(dir, "/")
}

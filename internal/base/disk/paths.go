package disk

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// RealPath resolves the links in as much of an absolute path as exists.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(RealPath(parent), filepath.Base(path))
	}
	return path
}

// Inside returns path relative to dir, if it is dir or lies below it.
func Inside(dir, path string) (relative string, ok bool) {
	relative, err := filepath.Rel(dir, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// MoveAside renames path to target or, if that is taken, to target with a number. It returns the
// name that it used.
func MoveAside(path, target string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return "", err
	}
	free := target
	for n := 2; Exists(free); n++ {
		free = target + "." + strconv.Itoa(n)
	}
	return free, os.Rename(path, free)
}

// SameDevice reports whether two paths are on one file system.
func SameDevice(a, b string) bool {
	var first, second syscall.Stat_t
	return syscall.Stat(a, &first) == nil && syscall.Stat(b, &second) == nil && first.Dev == second.Dev
}

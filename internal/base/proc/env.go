package proc

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Env is an environment, as NAME=value entries. Its methods never change the receiver.
type Env []string

// Get returns a variable's value, or "" if it is not set.
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if n, value, _ := strings.Cut(entry, "="); n == name {
			return value
		}
	}
	return ""
}

// With returns the environment with one variable set.
func (e Env) With(name, value string) Env {
	return append(e.Without(func(n string) bool { return n == name }), name+"="+value)
}

// Without returns the environment less the variables whose names match.
func (e Env) Without(match func(name string) bool) Env {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return match(name)
	})
}

// LookPath finds a program as a shell with this environment would, except that it skips relative
// entries of PATH. A name with a slash stands for itself. The error wraps fs.ErrNotExist.
func (e Env) LookPath(name string) (string, error) {
	if strings.Contains(name, "/") {
		_, err := os.Stat(name)
		return name, err
	}
	for _, dir := range filepath.SplitList(e.Get("PATH")) {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(dir) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not on PATH: %w", name, fs.ErrNotExist)
}

// Package home lays out furrow's state directory, and knows which of its tasks a directory is.
//
//	format              the format version
//	tasks/ID/task.json  where the task is, and how to recognise it
//	tasks/ID/...        its journal, snapshots, logs, lock and socket
//	daemon/, quota/     laid out by the packages of those names
package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
)

// format is the version of everything stored under a Home.
const format = 1

// A Home is the absolute path of a state directory. It may not exist yet.
type Home string

// Locate finds the state directory that an environment names, and checks its format.
func Locate(env proc.Env) (Home, error) {
	dir := env.Get("FURROW_HOME")
	if state := env.Get("XDG_STATE_HOME"); dir == "" && filepath.IsAbs(state) {
		dir = filepath.Join(state, "furrow")
	}
	if user := env.Get("HOME"); dir == "" && user != "" {
		dir = filepath.Join(user, ".local", "state", "furrow")
	}
	if dir == "" {
		return "", errors.New("furrow has nowhere to keep its state: set HOME or FURROW_HOME")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	h := Home(disk.RealPath(dir))
	return h, h.checkFormat()
}

// Path returns a path inside the state directory.
func (h Home) Path(names ...string) string {
	return filepath.Join(append([]string{string(h)}, names...)...)
}

func (h Home) checkFormat() error {
	data, err := os.ReadFile(h.Path("format"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot read furrow's state: %w", err)
	}
	switch stored, err := strconv.Atoi(strings.TrimSpace(string(data))); {
	case err != nil:
		return fmt.Errorf("%s should hold a format number; if this furrow wrote the directory, put %d in it", h.Path("format"), format)
	case stored > format:
		return fmt.Errorf("the state in %s has format %d, newer than this furrow's %d: upgrade furrow, or set FURROW_HOME to another directory", h, stored, format)
	}
	return nil
}

// Make creates the state directory if it does not exist.
func (h Home) Make() error {
	if disk.Exists(h.Path("format")) {
		return nil
	}
	if err := os.MkdirAll(h.Path("tasks"), 0o700); err != nil {
		return fmt.Errorf("cannot make furrow's state directory (set FURROW_HOME to a place that you can write): %w", err)
	}
	// A directory that holds other things too, such as /tmp, is not furrow's to close.
	if entries, _ := os.ReadDir(string(h)); len(entries) == 1 {
		if err := os.Chmod(string(h), 0o700); err != nil {
			return err
		}
	}
	return disk.Replace(h.Path("format"), fmt.Appendln(nil, format), 0o600)
}

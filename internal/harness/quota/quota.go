// Package quota shares the latest reading of a subscription's windows between the tasks of one
// state directory.
package quota

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
)

// An Account is the file that holds one login's windows.
type Account string

// Of returns the account of a harness's login. Of that, which may be a token, only a short digest is kept.
func Of(h home.Home, harness, login string) Account {
	return Account(h.Path("quota", fmt.Sprintf("%s-%.4x.json", harness, sha256.Sum256([]byte(login)))))
}

// A Reading is the windows as they were last seen.
type Reading struct {
	At      time.Time      `json:"at"`
	Windows []event.Window `json:"windows"`
}

// Read returns the latest reading, which is empty if there is none.
func (a Account) Read() Reading {
	r, _ := disk.ReadJSON[Reading](string(a))
	return r
}

// Update records some windows, and returns them along with the others that are known. The file is
// only a cache, so failing to write it is no error.
func (a Account) Update(windows []event.Window, now time.Time) []event.Window {
	windows = slices.Clone(windows)
	for _, old := range a.Read().Windows {
		if old.ResetsAt.After(now) && !slices.ContainsFunc(windows, func(w event.Window) bool { return w.Name == old.Name }) {
			windows = append(windows, old)
		}
	}
	slices.SortFunc(windows, func(a, b event.Window) int { return strings.Compare(a.Name, b.Name) })
	if os.MkdirAll(filepath.Dir(string(a)), 0o700) == nil {
		_ = disk.ReplaceJSON(string(a), Reading{now, windows})
	}
	return windows
}

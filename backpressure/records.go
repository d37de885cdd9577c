package backpressure

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/furrow/furrow/backpressure/suite"
	"github.com/furrow/furrow/internal/base/disk"
)

// A Record is what is too bulky for the journal about a gate that failed.
type Record struct {
	Output string         `json:"output"`
	Tests  *suite.Results `json:"tests,omitempty"` // nil if they cannot be read
}

// Records is the directory that holds a generation's records, each named by its digest.
type Records string

// Save stores a record durably, and returns its name.
func (dir Records) Save(r Record) (string, error) {
	data, err := json.Marshal(r)
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("%.8x", sha256.Sum256(data))
	path := filepath.Join(string(dir), name)
	if now := time.Now(); os.Chtimes(path, now, now) == nil { // it is there already, and Prune goes by its time
		return name, nil
	}
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return "", err
	}
	return name, disk.Replace(path, data, 0o600)
}

// Load returns a record, and whether it is still there.
func (dir Records) Load(name string) (r Record, ok bool) {
	data, err := os.ReadFile(filepath.Join(string(dir), name))
	return r, err == nil && json.Unmarshal(data, &r) == nil
}

// Prune removes the records saved before some time, but for these. One that is left behind does no harm.
func (dir Records) Prune(keep []string, before time.Time) {
	entries, _ := os.ReadDir(string(dir))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.ModTime().Before(before) && !slices.Contains(keep, entry.Name()) {
			_ = os.Remove(filepath.Join(string(dir), entry.Name()))
		}
	}
}

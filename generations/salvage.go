package generations

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// LinkedBest returns the number of the generation that a task directory links as its best, or 0.
func LinkedBest(taskDir string) int {
	target, _ := os.Readlink(filepath.Join(taskDir, bestLink))
	if !disk.Exists(filepath.Join(taskDir, target)) {
		return 0
	}
	number, _ := strconv.Atoi(strings.TrimPrefix(target, dirPrefix))
	return max(number, 0)
}

// Resave saves a generation's directory afresh. It returns "" for one that is gone, and for the
// person's own directory, which is saved when a loop next adopts it.
func (s *Site) Resave(lane state.Lane) (string, error) {
	if lane.InPlace() || !disk.Exists(filepath.Join(s.Task.Dir, lane.Dir)) {
		return "", nil
	}
	layout, err := s.Lay(lane)
	if err != nil {
		return "", err
	}
	w, err := s.Open(lane, layout, Git{}, nil)
	if err != nil {
		return "", err
	}
	good, _, err := w.Adopt(event.Good{})
	return good.Snapshot, err
}

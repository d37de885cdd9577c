package generations

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/home"
)

// A claim is the content of a file that a loop keeps locked while it works in a tree. It has one in its
// own state, and one in the repository, where a loop with another FURROW_HOME finds it.
type claim struct {
	Task string `json:"task"`
	Root string `json:"root"`
	Repo string `json:"repo,omitempty"` // a repository within another's directory is a tree of its own
	PID  int    `json:"pid"`
}

const claimName = "furrow-loop"

func (s *Site) claim() claim {
	c := claim{Task: s.Task.Dir, Root: s.Task.Dir, PID: os.Getpid()}
	if s.repo != nil {
		c.Repo = s.repo.Root
	}
	if s.Prefix != "" {
		c.Root = s.repo.Root
	}
	return c
}

func (c claim) overlaps(other claim) bool {
	_, above := disk.Inside(c.Root, other.Root)
	_, below := disk.Inside(other.Root, c.Root)
	return c.Repo == other.Repo && (above || below)
}

// checkTreeIsFree returns a home.RunningError if a loop for another task works in the same tree.
func (s *Site) checkTreeIsFree() error {
	var paths []string
	for _, task := range s.Task.Home.Tasks() {
		paths = append(paths, task.Path(claimName))
	}
	if s.repo != nil {
		paths = append(paths, filepath.Join(s.repo.GitDir, claimName))
	}
	for _, path := range paths {
		if other, ok := disk.ReadJSON[claim](path); ok && other.Task != s.Task.Dir && s.claim().overlaps(other) {
			file, err := disk.Lock(path, letGo)
			if errors.Is(err, disk.ErrLocked) {
				return &home.RunningError{Dir: other.Task, PID: other.PID}
			}
			_ = file.Close()
		}
	}
	return nil
}

// letGo is how long a process that was just killed may take to give up a lock.
const letGo = 300 * time.Millisecond

// ClaimTree keeps any other loop out of the working tree until release is called.
func (s *Site) ClaimTree() (release func(), err error) {
	var files []*os.File
	release = func() {
		for _, file := range slices.Backward(files) {
			_, _ = file.Truncate(0), file.Close()
		}
	}
	turn, err := disk.Lock(s.Task.Home.Path("trees.lock"), time.Minute) // or two that start at once would both find it free
	if err != nil {
		return release, err
	}
	defer turn.Close()
	if err := s.checkTreeIsFree(); err != nil {
		return release, err
	}
	paths := []string{s.Task.Path(claimName)}
	if s.isRepoRoot() || s.Prefix != "" {
		paths = append(paths, filepath.Join(s.repo.GitDir, claimName))
	}
	content, _ := json.Marshal(s.claim())
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
			_ = os.Remove(path) // an agent's link must not have furrow write elsewhere
		}
		file, err := disk.Lock(path, letGo)
		switch other, _ := disk.ReadJSON[claim](path); {
		case errors.Is(err, disk.ErrLocked):
			return release, &home.RunningError{Dir: cmp.Or(other.Task, s.Task.Dir), PID: other.PID}
		case errors.Is(err, fs.ErrPermission) || disk.NoRoom(err):
			continue // another user's is there, or the run is about to wait for room
		case err != nil:
			return release, err
		}
		files = append(files, file)
		_ = file.Truncate(0)
		_, _ = file.Write(content)
	}
	return release, nil
}

package home

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
)

// A Task is a task directory and the place where its state is kept.
type Task struct {
	ID   string
	Dir  string // absolute, with links resolved
	Home Home
}

// SignalDir is the directory, in a task and in each workspace, that is furrow's and not the project's.
const SignalDir = ".furrow"

// Path returns a path inside the task's state directory.
func (t Task) Path(names ...string) string {
	return t.Home.Path(append([]string{"tasks", t.ID}, names...)...)
}

// Journal returns the path of the task's journal.
func (t Task) Journal() string { return t.Path("journal.db") }

// Snapshots returns the path of the task's snapshot store.
func (t Task) Snapshots() string { return t.Path("snapshots.git") }

// Logs returns the directory of the task's logs.
func (t Task) Logs() string { return t.Path("logs") }

// GateRecords returns the directory with the whole output of the gates that are red.
func (t Task) GateRecords() string { return t.Path("gates") }

// A record is task.json. A directory is recognised by its inode and birth time, which a move
// keeps and a copy does not. Where those change, as in a move to another disk, a marker in the
// directory does; the marker alone would not survive git clean, and would be copied.
type record struct {
	Dir      string `json:"dir"`
	Identity string `json:"identity"`

	Staging string `json:"staging,omitempty"` // see Arrival
	Claimed string `json:"claimed,omitempty"`
}

func (t Task) record() (record, bool) { return disk.ReadJSON[record](t.Path("task.json")) }

func markerPath(dir string) string { return filepath.Join(dir, SignalDir, "task") }

func marker(dir string) string {
	data, _ := disk.ReadNoLink(markerPath(dir), 64)
	return strings.TrimSpace(string(data))
}

// Tasks lists every task that the state directory knows, at the place where each was last seen.
func (h Home) Tasks() (tasks []Task) {
	for task := range h.records {
		tasks = append(tasks, task)
	}
	return tasks
}

func (h Home) records(yield func(Task, record) bool) {
	entries, _ := os.ReadDir(h.Path("tasks"))
	for _, entry := range entries {
		task := Task{ID: entry.Name(), Home: h}
		r, ok := task.record()
		if task.Dir = r.Dir; ok && !r.unfinished() && !yield(task, r) {
			return
		}
	}
}

// Find returns the task in a directory. If furrow has no record of one, it returns a Task that
// has no ID, and false.
func (h Home) Find(dir string) (Task, bool) {
	dir = disk.RealPath(dir)
	id, mark := identity(dir), marker(dir)
	var moved string
	for task, r := range h.records {
		deleted := r.Dir == dir && !disk.Exists(dir) // its snapshots can still be restored
		if deleted || r.Identity == id && (r.Dir == dir || identity(r.Dir) != id) {
			return Task{ID: task.ID, Dir: dir, Home: h}, true
		}
		if task.ID == mark && (r.Dir == dir || !disk.Exists(r.Dir)) {
			moved = task.ID
		}
	}
	return Task{ID: moved, Dir: dir, Home: h}, moved != ""
}

// Forgotten reports whether furrow has worked in a directory whose state is now gone.
func (h Home) Forgotten(dir string) bool {
	mark := marker(dir)
	return mark != "" && !slices.ContainsFunc(h.Tasks(), func(t Task) bool { return t.ID == mark })
}

// Register returns the task in a directory, making a record of it if there is none.
func (h Home) Register(dir string) (Task, error) {
	if err := h.Make(); err != nil {
		return Task{}, err
	}
	// Two first starts at once must agree on one task, or both would run.
	lock, err := disk.Lock(h.Path("tasks.lock"), 10*time.Second)
	if err != nil {
		return Task{}, err
	}
	defer lock.Close()
	task, known := h.Find(dir)
	if !known {
		task.ID = strings.ToLower(rand.Text()[:10])
		if err := os.MkdirAll(task.Path(), 0o700); err != nil {
			return Task{}, err
		}
	}
	return task, task.Stamp()
}

// Stamp brings the record and the marker up to date with the directory.
func (t Task) Stamp() error {
	now := record{Dir: t.Dir, Identity: identity(t.Dir)}
	if old, _ := t.record(); old != now {
		if err := disk.ReplaceJSON(t.Path("task.json"), now); err != nil {
			return err
		}
	}
	// The marker comes second, since one with no record looks like deleted state.
	if marker(t.Dir) != t.ID && MakeSignalDir(t.Dir) == nil {
		_ = disk.Replace(markerPath(t.Dir), []byte(t.ID+"\n"), 0o644) // it is only a fallback
	}
	return nil
}

// MakeSignalDir makes sure that dir has a real SignalDir, which git ignores.
func MakeSignalDir(dir string) error {
	path := filepath.Join(dir, SignalDir)
	if info, err := os.Lstat(path); err == nil && !info.IsDir() {
		_ = os.Remove(path)
	}
	if err := os.Mkdir(path, 0o755); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	ignore := filepath.Join(path, ".gitignore")
	if data, _ := disk.ReadNoLink(ignore, 8); string(data) == "*\n" {
		return nil
	}
	_ = os.RemoveAll(ignore)
	return disk.Replace(ignore, []byte("*\n"), 0o644)
}

// RunningError means that another process is running the task.
type RunningError struct {
	Dir string
	PID int
}

// ErrRunning is what every RunningError is, for errors.Is.
var ErrRunning = errors.New("another run is alive")

// Is implements errors.Is.
func (*RunningError) Is(target error) bool { return target == ErrRunning }

func (e *RunningError) Error() string {
	return fmt.Sprintf("another furrow (pid %d) is running the task in %s: watch it with furrow log -f, or end it with furrow stop", e.PID, e.Dir)
}

// Lock makes this process the one that runs the task, until the file is closed.
func (t Task) Lock() (*os.File, error) {
	// A process that was just killed, or a child of it caught between fork and exec, lets go in a moment.
	file, err := disk.Lock(t.Path("lock"), 300*time.Millisecond)
	if errors.Is(err, disk.ErrLocked) && t.awaitTidying() {
		file, err = disk.Lock(t.Path("lock"), 300*time.Millisecond)
	}
	return t.locked(file, err)
}

// LockToTidy is Lock for furrow gc. A run that starts meanwhile waits for it, where it would otherwise give up.
func (t Task) LockToTidy() (release func(), err error) {
	tidying, err := disk.Lock(t.Path("gc.lock"), longestTidying)
	if err != nil && !disk.NoRoom(err) { // the task's own lock is enough for safety
		return nil, fmt.Errorf("wait for another furrow gc: %w", err)
	}
	file, err := t.locked(disk.Lock(t.Path("lock"), 300*time.Millisecond))
	if err != nil {
		_ = tidying.Close()
		return nil, err
	}
	return func() { _, _ = file.Close(), tidying.Close() }, nil
}

const longestTidying = 30 * time.Minute

// awaitTidying reports whether furrow gc may have had the task, and has let go of it.
func (t Task) awaitTidying() bool {
	tidying, err := disk.LockExisting(t.Path("gc.lock"), longestTidying)
	return err == nil && tidying.Close() == nil
}

func (t Task) locked(file *os.File, err error) (*os.File, error) {
	if errors.Is(err, disk.ErrLocked) {
		return nil, &RunningError{Dir: t.Dir, PID: t.Holder()}
	}
	if err != nil {
		return nil, err
	}
	_, _ = file.WriteAt(fmt.Appendf(nil, "%-10d\n", os.Getpid()), 0) // only ever shown, never signalled
	return file, nil
}

// Holder returns the pid of the process that last locked the task, or 0.
func (t Task) Holder() int {
	data, _ := os.ReadFile(t.Path("lock"))
	pid, _ := strconv.Atoi(strings.TrimSpace(string(data)))
	return pid
}

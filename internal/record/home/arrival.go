package home

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/crash"
	"github.com/furrow/furrow/internal/base/disk"
)

// An Arrival is a task that is being made from elsewhere. Its files are gathered in Staging, and it is no
// task until that is gone, which takes one rename.
type Arrival struct {
	Task
	Staging string

	record record
	lock   *os.File
}

// unfinished reports whether a record is that of an Arrival, under way or killed.
func (r record) unfinished() bool {
	return r.Staging != "" && (r.Identity == "" || disk.Exists(r.Staging))
}

// ClearArrivals removes what killed arrivals have left.
func (h Home) ClearArrivals() {
	entries, _ := os.ReadDir(h.Path("tasks"))
	for _, entry := range entries {
		task := Task{ID: entry.Name(), Home: h}
		if r, _ := task.record(); !r.unfinished() {
			continue
		}
		if lock, err := disk.Lock(task.Path("lock"), 0); err == nil {
			r, _ := task.record() // it may have finished meanwhile
			(&Arrival{Task: task, record: r, lock: lock}).Close()
		}
	}
}

// Expect begins an arrival whose files are to be in root, which must be empty or absent.
func (h Home) Expect(root string) (a *Arrival, err error) {
	a = &Arrival{Task: Task{ID: strings.ToLower(rand.Text()[:10]), Home: h}}
	if a.Staging = filepath.Join(filepath.Dir(root), ".furrow-import-"+a.ID); disk.Exists(root) {
		a.Staging = filepath.Join(root, filepath.Base(a.Staging)) // it may be a mount, or someone's current directory
	}
	if err := errors.Join(h.Make(), os.Mkdir(a.Path(), 0o700)); err != nil {
		return nil, err
	}
	if a.lock, err = disk.Lock(a.Path("lock"), 0); err != nil {
		return nil, err
	}
	a.record.Staging = a.Staging
	if err = errors.Join(a.save(), os.MkdirAll(filepath.Dir(a.Staging), 0o755), os.Mkdir(a.Staging, 0o700)); err != nil {
		a.Close()
	}
	return a, err
}

func (a *Arrival) save() error { return disk.ReplaceJSON(a.Path("task.json"), a.record) }

// Claim makes a directory that is to go again if the arrival fails.
func (a *Arrival) Claim(dir string) error {
	if err := errors.Join(os.MkdirAll(filepath.Dir(dir), 0o700), os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	a.record.Claimed = dir
	return a.save()
}

// Finish moves the files to root, and makes it a task. Its directory is at present staged, and is to be dir.
func (a *Arrival) Finish(root, staged, dir string) error {
	lock, err := disk.Lock(a.Home.Path("tasks.lock"), 10*time.Second)
	if err != nil {
		return err
	}
	defer lock.Close()
	inside := filepath.Dir(a.Staging) == root
	if inside && staged == a.Staging {
		staged = root
	}
	if a.Dir, a.record.Dir, a.record.Identity = dir, dir, identity(staged); a.record.Identity == staged { // see identity
		a.record.Identity = dir
	}
	for task, r := range a.Home.records { // a task that was emptied out keeps its snapshots, and gives up the place
		if r.Identity == a.record.Identity {
			r.Identity = "replaced"
			err = errors.Join(err, disk.ReplaceJSON(task.Path("task.json"), r))
		}
	}
	if err := errors.Join(err, a.save()); err != nil {
		return err
	}
	if inside {
		err = moveUp(a.Staging)
	} else {
		err = os.Rename(a.Staging, root)
	}
	if crash.Point(); err != nil {
		return err
	}
	return a.Stamp()
}

func moveUp(dir string) error {
	entries, err := os.ReadDir(dir)
	for i := 0; err == nil && i < len(entries); i++ {
		err = os.Rename(filepath.Join(dir, entries[i].Name()), filepath.Join(filepath.Dir(dir), entries[i].Name()))
	}
	if err != nil {
		return err
	}
	return os.Remove(dir)
}

// Close removes all of an arrival that has not finished.
func (a *Arrival) Close() {
	defer a.lock.Close()
	if !a.record.unfinished() {
		return
	}
	if a.record.Identity != "" { // or the removal of Staging would finish it
		if a.record.Identity = ""; a.save() != nil {
			return
		}
	}
	err := disk.RemoveAll(a.record.Staging)
	if dir := a.record.Claimed; dir != "" {
		err = errors.Join(err, disk.RemoveAll(dir), os.RemoveAll(dir+worktreeSuffix))
	}
	if err == nil { // otherwise the record stays, for the next try
		_ = disk.RemoveAll(a.Path())
	}
}

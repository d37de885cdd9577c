package daemon

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/home"
)

// MaxEntries is how many tasks the queue holds.
const MaxEntries = 1000

// A Backlog is furrow queue's list. Commands, the worker and the daemon all change it, under the records' lock.
type Backlog struct {
	Format  int      `json:"format"`
	Entries []Entry  `json:"entries,omitempty"` // in the order in which they are worked
	LastID  int      `json:"last_id,omitempty"`
	Request *Request `json:"request,omitempty"`
	Stops   int      `json:"stops,omitempty"`   // how often furrow queue stop was given
	Summary string   `json:"summary,omitempty"` // of the last pass
}

// An Entry is a run that waits in the queue. One that has ended stays until a summary has told of it.
type Entry struct {
	ID       int    `json:"id"`
	Priority int    `json:"priority"`
	Task     string `json:"task"` // its ID
	Dir      string `json:"dir"`
	Order    Order  `json:"order"`

	// Run is written before the first process starts. It is the number that the run has, or will have.
	Run      int    `json:"run,omitempty"`
	Begun    bool   `json:"begun,omitempty"`    // that run is known to be this entry's
	Leftover bool   `json:"leftover,omitempty"` // the queue has given it a --leftover
	Ended    bool   `json:"ended,omitempty"`
	Failed   bool   `json:"failed,omitempty"` // it ended badly, or needs the person
	Said     string `json:"said,omitempty"`   // what last became of it

	Faults []string `json:"faults,omitempty"` // what is wrong with the result of one that has ended
	Told   string   `json:"told,omitempty"`   // Said, as the last summary had it

	// A new pass clears these two, and so does furrow retry.
	Passed    bool      `json:"passed,omitempty"`    // over, until the next pass
	NotBefore time.Time `json:"not_before,omitzero"` // of its next try
	Tries     int       `json:"tries,omitempty"`     // that ended in a call for the person, with no step between them
}

// A Request has the daemon work the queue: once and to its end, or at the times of Cron.
type Request struct {
	Leftover *configs.Duration `json:"leftover,omitempty"`
	Env      proc.Env          `json:"env"` // from Harmless
	Cron     string            `json:"cron,omitempty"`
	Since    time.Time         `json:"since"` // starts up to here are dealt with

	Due       bool      `json:"due,omitempty"` // until a pass has come to its end
	NotBefore time.Time `json:"not_before,omitzero"`
	Starts    int       `json:"starts,omitempty"` // of the worker, since a run of its last began
}

// LoadBacklog reads the queue.
func LoadBacklog(h home.Home) (b Backlog, err error) {
	file := path(h, "queue.json")
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return b, nil
	}
	if err != nil {
		return b, err
	}
	switch err := json.Unmarshal(data, &b); {
	case b.Format > format:
		return Backlog{}, fmt.Errorf("%s was written by a newer furrow: upgrade, and restart the daemon", file)
	case err != nil || b.Format < 1:
		return Backlog{}, fmt.Errorf("%s is damaged: delete it, and add the tasks again; their work is safe", file)
	}
	return b, nil
}

func (b Backlog) save(h home.Home) error {
	b.Format = format
	return disk.ReplaceJSON(path(h, "queue.json"), b)
}

func editBacklog(h home.Home, change func(*Backlog) error) error {
	if err := makeDirs(h); err != nil {
		return err
	}
	lock, err := lockRecords(h)
	if err != nil {
		return err
	}
	defer lock.Close()
	b, err := LoadBacklog(h)
	if err == nil {
		err = change(&b)
	}
	if err != nil {
		return err
	}
	return b.save(h)
}

// Enqueue adds a run to the queue. One with the same task and goal is given the new priority and flags.
func Enqueue(task home.Task, o Order, priority int) (added Entry, err error) {
	err = editBacklog(task.Home, func(b *Backlog) error {
		i := slices.IndexFunc(b.Entries, func(e Entry) bool {
			return e.Task == task.ID && !e.Ended && e.Order.Goal == o.Goal && e.Order.Flags.Plan == o.Flags.Plan && e.Order.InPlace == o.InPlace
		})
		switch {
		case i < 0 && len(b.Entries) >= MaxEntries:
			return fmt.Errorf("the queue holds %d tasks already: work some off, or take some out with furrow queue remove", MaxEntries)
		case i < 0:
			b.LastID++
			i, b.Entries = len(b.Entries), append(b.Entries, Entry{ID: b.LastID, Task: task.ID})
		}
		e := &b.Entries[i]
		e.Dir, e.Order, e.Priority = task.Dir, o, priority
		e.Passed, e.NotBefore = false, time.Time{}
		added = *e
		slices.SortFunc(b.Entries, func(x, y Entry) int { return cmp.Or(x.Priority-y.Priority, x.ID-y.ID) })
		return nil
	})
	return added, err
}

// Dequeue takes entries out, and says how many. A run that the queue has started for one is stopped.
func Dequeue(h home.Home, which func(Entry) bool) (removed int, err error) {
	var gone []Entry
	err = editBacklog(h, func(b *Backlog) error {
		gone = slices.DeleteFunc(slices.Clone(b.Entries), func(e Entry) bool { return !which(e) })
		b.Entries = slices.DeleteFunc(b.Entries, which)
		return nil
	})
	for _, e := range gone {
		if err == nil && e.Failed {
			err = noteStuck(home.Task{Home: h, ID: e.Task}, Remark{})
		}
	}
	return len(gone), err
}

// noteStuck records what keeps the queue from working a task or, with the zero Remark, that nothing does.
func noteStuck(task home.Task, remark Remark) error {
	if r, err := load(task); err != nil || r.Stuck == remark {
		return nil // a record that cannot be read is flagged already
	}
	return edit(task, func(r *record) error { r.Stuck = remark; return nil })
}

// SetAside reports whether the queue has tried a task, and left it unfinished.
func SetAside(task home.Task) bool {
	b, _ := LoadBacklog(task.Home)
	if !slices.ContainsFunc(b.Entries, func(e Entry) bool { return e.setAside(task) }) || alive(task, 0) {
		return false
	}
	s, err := look(task)
	return err == nil && !s.live
}

func (e Entry) setAside(task home.Task) bool { return e.Task == task.ID && e.Run != 0 && !e.Ended }

// TakeUp has the pass under way try a task that it has set aside as soon as it can.
func TakeUp(task home.Task) error {
	return editSetAside(task, func(e *Entry) { e.Passed, e.NotBefore = false, time.Time{} })
}

// PassOver has it leave such a task to the next pass.
func PassOver(task home.Task) error {
	return editSetAside(task, func(e *Entry) { e.Passed, e.NotBefore = true, time.Time{} })
}

func editSetAside(task home.Task, change func(*Entry)) error {
	return editBacklog(task.Home, func(b *Backlog) error {
		for i, e := range b.Entries {
			if e.setAside(task) {
				change(&b.Entries[i])
			}
		}
		return nil
	})
}

// HandQueue has the daemon work the queue, in place of any earlier request.
func HandQueue(h home.Home, r Request, now time.Time) error {
	if r.Since, r.Due = now, r.Cron == ""; !r.Due {
		if _, err := r.schedule(); err != nil {
			return err
		}
	}
	err := editBacklog(h, func(b *Backlog) error { b.Request = &r; return nil })
	_ = ask(h, verbLook) // there may be no daemon yet
	return err
}

// StopQueue withdraws the daemon's request, and has a worker stop its run and end.
func StopQueue(h home.Home) error {
	return editBacklog(h, func(b *Backlog) error {
		b.Request = nil
		b.Stops++
		return nil
	})
}

// QueueIsWorked reports whether a worker is alive.
func QueueIsWorked(h home.Home) bool {
	lock, err := disk.LockExisting(path(h, "queue.lock"), 0)
	if err == nil {
		lock.Close()
	}
	return errors.Is(err, disk.ErrLocked)
}

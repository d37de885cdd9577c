package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/home"
)

// format is the version of a record. Add fields freely; raise it if an older furrow would misread one.
const format = 1

// A record is all that the daemon knows of one task. Commands and the daemon both change it,
// under the records' lock, so it holds across the death of either.
type record struct {
	Format int    `json:"format"`
	Plan   *plan  `json:"schedule,omitempty"`
	Job    *job   `json:"job,omitempty"`
	Last   Remark `json:"last,omitzero"`
	Stuck  Remark `json:"stuck,omitzero"` // why the queue cannot work it
}

// An Order says how to start a run.
type Order struct {
	InPlace   bool          `json:"in_place,omitempty"` // furrow loop
	Goal      string        `json:"goal,omitempty"`
	Flags     configs.Flags `json:"flags,omitzero"`
	Fresh     bool          `json:"fresh,omitempty"`
	Scheduled bool          `json:"-"`
	Queued    bool          `json:"-"`   // by furrow queue
	Env       proc.Env      `json:"env"` // from Harmless
}

// A plan is a registered schedule.
type plan struct {
	Order    Order     `json:"order"`
	Cron     string    `json:"cron"` // the last that was valid
	Timezone string    `json:"timezone,omitempty"`
	Fixed    bool      `json:"fixed,omitempty"` // Cron came from --cron, not from furrow.toml
	Since    time.Time `json:"since"`           // starts up to here are dealt with
	Told     time.Time `json:"told,omitzero"`   // when the person last heard of one that did not happen
}

// A job is a run that the daemon has to see through.
type job struct {
	Order     Order     `json:"order"`
	Scheduled bool      `json:"scheduled,omitempty"`
	Queued    time.Time `json:"queued"`
	Due       time.Time `json:"due,omitzero"` // a scheduled one's time, until it has started or been called late

	// Started is recorded before each process is started, and cleared once its end is dealt with.
	// The others are the journal's at that time, and show whether the process got anywhere.
	Started time.Time `json:"started,omitzero"`
	Mark    time.Time `json:"mark,omitzero"`
	Steps   int       `json:"steps,omitempty"`
	Runs    int       `json:"runs,omitempty"`

	Run       int       `json:"run,omitempty"`      // the run's number, once it is known to have begun
	Failures  int       `json:"failures,omitempty"` // running, with no progress between them
	NotBefore time.Time `json:"not_before,omitzero"`
}

// A Remark is the last thing that the daemon did about a task.
type Remark struct {
	At      time.Time `json:"at"`
	Text    string    `json:"text"`
	Trouble bool      `json:"trouble,omitempty"` // it will not pass without the person
}

func path(h home.Home, names ...string) string {
	return h.Path(append([]string{"daemon"}, names...)...)
}

func recordPath(task home.Task) string { return path(task.Home, "tasks", task.ID+".json") }

// outputPath is the standard error of the daemon's run of a task.
func outputPath(task home.Task) string { return path(task.Home, "tasks", task.ID+".err") }

func makeDirs(h home.Home) error {
	if err := h.Make(); err != nil {
		return err
	}
	return os.MkdirAll(path(h, "tasks"), 0o700)
}

// known lists the tasks that have a record.
func known(h home.Home) []home.Task {
	files, _ := os.ReadDir(path(h, "tasks"))
	ids := map[string]bool{}
	for _, file := range files {
		if id, ok := strings.CutSuffix(file.Name(), ".json"); ok {
			ids[id] = true
		}
	}
	return slices.DeleteFunc(h.Tasks(), func(task home.Task) bool { return !ids[task.ID] })
}

func load(task home.Task) (record, error) {
	data, err := os.ReadFile(recordPath(task))
	if errors.Is(err, fs.ErrNotExist) {
		return record{}, nil
	}
	if err != nil {
		return record{}, err
	}
	var r record
	err = json.Unmarshal(data, &r)
	switch {
	case r.Format > format:
		return record{}, fmt.Errorf("%s was written by a newer furrow: upgrade, and restart the daemon", recordPath(task))
	case err != nil || r.Format < 1:
		return record{}, fmt.Errorf("%s is damaged: delete it, and add the task's schedule again if it had one", recordPath(task))
	}
	return r, nil
}

func (r record) save(task home.Task) error {
	r.Format = format
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return disk.Replace(recordPath(task), append(data, '\n'), 0o600)
}

func lockRecords(h home.Home) (*os.File, error) {
	lock, err := disk.Lock(path(h, "records.lock"), 30*time.Second)
	if errors.Is(err, disk.ErrLocked) {
		return nil, errors.New("another furrow holds the daemon's records; if it is suspended, bring it back with fg")
	}
	return lock, err
}

// edit changes a task's record on behalf of a command, and has the daemon, if there is one, act on it.
func edit(task home.Task, change func(*record) error) error {
	if err := makeDirs(task.Home); err != nil {
		return err
	}
	lock, err := lockRecords(task.Home)
	if err != nil {
		return err
	}
	r, err := load(task)
	if err == nil {
		err = change(&r)
	}
	if err == nil {
		err = r.save(task)
	}
	if err := errors.Join(err, lock.Close()); err != nil {
		return err
	}
	_ = ask(task.Home, verbLook)
	return nil
}

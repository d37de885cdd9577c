// Package daemon starts, schedules and restarts the processes that run tasks. It never runs a
// task itself, so its death or upgrade stops none.
//
// What it has to do is in one record for each task, and every wake-up is only a reason to read
// them again. Under the furrow home:
//
//	daemon/lock, socket    held and served by the one daemon
//	daemon/log             the output of a daemon that a command started
//	daemon/records.lock    held to change a record
//	daemon/tasks/ID.json   a task's schedule, and the run that the daemon has in hand
//	daemon/tasks/ID.err    that run's standard error
//	daemon/queue.json      furrow queue's backlog
//	daemon/queue.lock, log held and written by the one process that works it
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
)

// DefaultJobs is how many runs the daemon keeps at work at once, unless it is told otherwise.
const DefaultJobs = 4

// poll is the longest that the daemon sleeps. Timers stand still while the machine is suspended,
// and some file systems send no events.
const poll = time.Minute

// Options set up a daemon.
type Options struct {
	Home home.Home
	Self string // the furrow executable
	Jobs int    // 0 is no limit
	Log  io.Writer

	Listen string // for workers; "" for none
	// StartHub is called if Listen is set. It is passed in so that a program which only runs tasks links no server.
	StartHub func(h home.Home, listen string, logf func(string, ...any)) (Hub, error)
}

// A Hub accepts workers.
type Hub interface {
	Refresh() error // has it read their records again
	Close()
}

// ErrRunning means that this home has a daemon already.
var ErrRunning = errors.New("a daemon is running already; furrow daemon stop ends it, and leaves its runs alone")

// One goroutine owns a daemon's fields.
type daemon struct {
	Options
	ctx      context.Context
	spawner  spawner
	hub      Hub // nil unless it listens
	watcher  *watcher
	running  map[string]bool   // by task ID: a process is alive, and its end will come on exits
	ended    map[string]int    // exit codes that have come and are not yet dealt with
	problems map[string]string // the last that was logged
	exits    chan taskExit
	senders  sync.WaitGroup // of notifications
	logging  sync.Mutex
}

type taskExit struct {
	id   string
	code int
}

// Run is the daemon. It returns when the context ends or Stop is called, leaving its runs alive.
func Run(ctx context.Context, o Options) error {
	if err := makeDirs(o.Home); err != nil {
		return err
	}
	lock, err := disk.Lock(path(o.Home, "lock"), 300*time.Millisecond)
	if errors.Is(err, disk.ErrLocked) {
		return ErrRunning
	}
	if err != nil {
		return err
	}
	defer lock.Close()

	ctx, stop := context.WithCancel(ctx)
	d := &daemon{
		Options: o, ctx: ctx, spawner: processes{o.Self}, watcher: newWatcher(), exits: make(chan taskExit),
		running: map[string]bool{}, ended: map[string]int{}, problems: map[string]string{},
	}
	defer d.watcher.close()
	defer d.senders.Wait()
	defer stop()
	if o.Listen != "" {
		if d.hub, err = o.StartHub(o.Home, o.Listen, d.logf); err != nil {
			return fault.Setup(err)
		}
		defer d.hub.Close()
	}
	looks, closeSocket, err := serve(ctx, o.Home, stop)
	if err != nil {
		return err
	}
	defer closeSocket()

	d.logf("daemon started (pid %d)", os.Getpid())
	d.loop(looks)
	d.logf("daemon stopped, leaving %s alive", text.Count(len(d.running), "run"))
	return nil
}

func (d *daemon) loop(looks <-chan func()) {
	answer := func() {}
	for disk.Exists(path(d.Home, "lock")) { // with its home deleted it has nothing left to do
		wake := d.pass()
		if d.hub != nil {
			if err := d.hub.Refresh(); err != nil {
				d.logf("cannot read the workers' records: %v", err)
			}
		}
		answer()
		answer = func() {}
		select {
		case <-d.ctx.Done():
			return
		case <-time.After(time.Until(wake)):
		case <-d.watcher.changed:
		case answer = <-looks:
		case e := <-d.exits:
			delete(d.running, e.id)
			d.ended[e.id] = e.code
		}
	}
}

// An entry is a task with its record.
type entry struct {
	task home.Task
	record
}

// pass does whatever is due, and returns when to look again.
func (d *daemon) pass() (wake time.Time) {
	wake = time.Now().Add(poll)
	sooner := func(t time.Time) {
		if !t.IsZero() && t.Before(wake) {
			wake = t
		}
	}
	lock, err := lockRecords(d.Home)
	if err != nil {
		d.logf("%v", err)
		return wake
	}
	defer lock.Close()

	var queue []*entry
	var dirs []string
	all := known(d.Home)
	for _, task := range all {
		r, err := load(task)
		if err != nil {
			d.complain(task, err)
			continue
		}
		e := &entry{task, r}
		d.tendProcess(e)
		if e.Plan != nil {
			dirs = append(dirs, task.Dir)
			sooner(d.tendPlan(e, time.Now()))
		}
		if e.Job != nil && e.Job.Started.IsZero() && !d.running[task.ID] {
			queue = append(queue, e)
		}
	}
	slices.SortFunc(queue, func(a, b *entry) int { return a.Job.Queued.Compare(b.Job.Queued) })
	room := d.room(all, len(queue))
	for _, e := range queue {
		sooner(d.tendLate(e, time.Now()))
		if room <= 0 {
			sooner(time.Now().Add(lookForRoom))
			continue
		}
		if sooner(d.tendQueued(e, time.Now())); d.running[e.task.ID] {
			room--
		}
	}
	sooner(d.tendBacklog(time.Now()))
	d.watcher.follow(dirs)
	trim(path(d.Home, "log"))
	return wake
}

// lookForRoom is how often the daemon asks whether a run has begun to wait, while another wants its place.
const lookForRoom = 3 * time.Second

// room returns how many more runs may start, of those that want to. One that waits holds no place.
func (d *daemon) room(tasks []home.Task, wanted int) int {
	if d.Jobs == 0 {
		return wanted
	}
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(task home.Task) bool { return !d.running[task.ID] })
	room := d.Jobs - len(tasks)
	for _, task := range tasks {
		if wanted > 0 && room < wanted {
			if s, _ := look(task); s.waits {
				room++
			}
		}
	}
	return room
}

// save writes an entry's record. Nothing that it promises may be done unless this succeeds.
func (d *daemon) save(e *entry) bool {
	err := e.save(e.task)
	if err != nil {
		d.complain(e.task, err)
	}
	return err == nil
}

// complain logs a lasting problem once.
func (d *daemon) complain(task home.Task, err error) {
	if d.problems[task.ID] != err.Error() {
		d.problems[task.ID] = err.Error()
		d.logf("%s: %v", task.Dir, err)
	}
}

func (d *daemon) logf(format string, args ...any) {
	d.logging.Lock()
	defer d.logging.Unlock()
	fmt.Fprintf(d.Log, "%s  %s\n", time.Now().Format(time.DateTime), text.Line(fmt.Sprintf(format, args...), 2000))
}

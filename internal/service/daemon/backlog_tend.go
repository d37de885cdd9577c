package daemon

import (
	"os"
	"time"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/home"
)

// queueWorker stands for the queue's worker among the daemon's processes. No task has this ID.
const queueWorker = "queue"

// tendBacklog starts the queue's worker if it is due and not alive, and returns when to look again.
func (d *daemon) tendBacklog(now time.Time) (wake time.Time) {
	queue := home.Task{ID: queueWorker, Dir: "the queue"}
	delete(d.ended, queueWorker)
	b, err := LoadBacklog(d.Home)
	if err != nil {
		d.complain(queue, err)
	}
	if b.Request == nil {
		return wake
	}
	r, start, wake := b.Request.tend(now, d.running[queueWorker] || QueueIsWorked(d.Home))
	if !start && r.Since.Equal(b.Request.Since) {
		return wake
	}
	b.Request = &r
	if err = b.save(d.Home); err == nil && start {
		err = d.startWorker(r)
	}
	if err != nil {
		d.complain(queue, err)
	}
	return wake
}

func (d *daemon) startWorker(r Request) error {
	wait, err := d.spawner.spawnWorker(d.Home, r)
	if err == nil {
		d.logf("the queue: started")
		d.await(queueWorker, wait)
	}
	return err
}

// A spawner starts the daemon's processes, and returns a function that waits for the exit code. A test puts a
// simulated month in their place.
type spawner interface {
	spawnRun(home.Task, Order) (wait func() int, err error)
	spawnWorker(home.Home, Request) (wait func() int, err error)
}

func (p processes) spawnRun(task home.Task, o Order) (func() int, error) {
	return spawn(p.self, task, o)
}

func (p processes) spawnWorker(h home.Home, r Request) (func() int, error) {
	trim(path(h, "queue.log"))
	log, err := os.OpenFile(path(h, "queue.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	argv := []string{p.self, "queue", "run", "--for-daemon"}
	if r.Leftover != nil {
		argv = append(argv, "--leftover", r.Leftover.String())
	}
	_, code, err := proc.Detach(proc.Cmd{Argv: argv, Dir: "/", Env: r.Env.With("FURROW_HOME", string(h)), Stdout: log, Stderr: log})
	return func() int { return <-code }, err
}

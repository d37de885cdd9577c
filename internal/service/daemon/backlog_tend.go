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
	trim(path(d.Home, "queue.log"))
	log, err := os.OpenFile(path(d.Home, "queue.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	argv := []string{d.Self, "queue", "run", "--for-daemon"}
	if r.Leftover != nil {
		argv = append(argv, "--leftover", r.Leftover.String())
	}
	_, code, err := proc.Detach(proc.Cmd{Argv: argv, Dir: "/", Env: r.Env.With("FURROW_HOME", string(d.Home)), Stdout: log, Stderr: log})
	if err == nil {
		d.logf("the queue: started")
		d.await(queueWorker, func() int { return <-code })
	}
	return err
}

// Package worker is furrow worker join: it runs a pilot's jobs on this machine. Under the furrow home:
//
//	worker/worker.json      the credential and the settings
//	worker/joining.json     the key that a token is being traded for
//	worker/lock             held by the one process
//	worker/launches/SEAT    each seat's latest launch, and what it has used
//	worker/tasks/SEAT/      each seat's snapshots and scratch directories
//
// The seats' files lie outside it, since no command may see the furrow home.
package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/awake"
	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/remote"
	"github.com/furrow/furrow/loop"
	"github.com/furrow/furrow/loop/job"
)

// Options set up a worker.
type Options struct {
	Settings
	Home home.Home
	Env  proc.Env
	Log  io.Writer
}

type worker struct {
	Options
	line    *remote.Line
	reports remote.Queue[job.Report]
	machine loop.Machine
	work    string        // holds the seats' files
	places  chan struct{} // has a token for each command that is running
	awake   *awake.Keeper
	holders atomic.Int64 // numbers the jobs for that

	ctx     context.Context // ends when nothing more is to be sent
	running sync.WaitGroup
	logging sync.Mutex

	mu    sync.Mutex
	seats map[job.Seat]*seat
}

// Lock makes this process the home's one worker, until the file is closed.
func Lock(h home.Home) (*os.File, error) {
	if err := errors.Join(h.Make(), os.MkdirAll(path(h, "launches"), 0o700)); err != nil {
		return nil, err
	}
	lock, err := disk.Lock(path(h, "lock"), 300*time.Millisecond)
	if errors.Is(err, disk.ErrLocked) {
		return nil, fault.Setupf("a worker is running here already; for a second pilot, give it another FURROW_HOME")
	}
	return lock, err
}

// Run is the worker, until the context ends or the pilot revokes it. The caller must hold the lock.
func Run(ctx context.Context, o Options) (err error) {
	w := &worker{Options: o, machine: loop.NewMachine(), places: make(chan struct{}, o.Places), seats: map[job.Seat]*seat{}, awake: &awake.Keeper{Env: o.Env}}
	if w.work, err = home.WorkDir(o.Env, o.Home); err != nil {
		return fault.Setup(err)
	}
	proc.Sweep(w.tag())
	if w.line, err = remote.Hold(o.Link, false); err != nil {
		return w.refusal(err)
	}
	defer w.line.Close()
	w.reports = remote.Queue[job.Report]{Line: w.line, Name: remote.Reports}
	var hangUp context.CancelFunc
	w.ctx, hangUp = context.WithCancel(context.Background())
	defer w.running.Wait()
	defer hangUp()

	presence := remote.Presence{Version: remote.Version, Places: o.Places, Boot: rand.Text()}
	if first, err := harness.Open(configs.Agent{}, configs.Harness{}, "", o.Env); err == nil {
		presence.Harness = first.Name
	}
	beating, stopBeating := context.WithCancel(w.ctx)
	var beat sync.WaitGroup
	beat.Go(func() { w.beat(beating, presence) })
	w.running.Go(w.sweepDaily)

	orders := remote.Queue[job.Order]{Line: w.line, Name: remote.Orders, Dir: path(o.Home)}
	orders.Receive(ctx, ">", w.obey, func(err error) { w.logf("cannot read an order: %v", err) })
	w.windUp()
	stopBeating()
	if beat.Wait(); ctx.Err() == nil {
		return w.refusal(remote.ErrRefused)
	}
	presence.Left = true
	_ = w.line.Announce(w.ctx, presence) // otherwise the pilot finds out after the grace
	w.logf("worker %s has stopped", o.Name)
	return nil
}

func (w *worker) refusal(err error) error {
	if errors.Is(err, remote.ErrRefused) {
		return fault.Setupf("the pilot refuses %s, which has been revoked; to join again, get a new token there: furrow worker invite %[1]s", w.Name)
	}
	return fault.Setup(err)
}

// beat shows the pilot that the worker is there, and the person whether the pilot is.
func (w *worker) beat(ctx context.Context, presence remote.Presence) {
	connected, failures := false, 0
	for {
		pause := w.Beat()
		switch err := w.line.Announce(ctx, presence); {
		case ctx.Err() != nil:
			return
		case err == nil && !connected:
			w.logf("worker %s is connected, with %s", w.Name, text.Count(w.Places, "place"))
			connected, failures = true, 0
		case err != nil:
			pause, connected = pause/6, false
			if failures++; failures == 6 {
				w.logf("cannot reach the pilot; what is under way is finished and kept for it")
			}
		}
		if !clock.Sleep(ctx, pause) {
			return
		}
	}
}

// windUp cuts every job short, and gives the pilot a moment to get what came of them.
func (w *worker) windUp() {
	w.mu.Lock()
	var tasks []*task
	for _, s := range w.seats {
		s.current.cut(nil)
		tasks = append(tasks, s.current)
	}
	w.mu.Unlock()
	for _, t := range tasks {
		<-t.done
		t.seat.close()
	}
	patience, cancel := context.WithTimeout(w.ctx, 10*time.Second)
	defer cancel()
	for _, t := range tasks {
		if w.line.Up() {
			select {
			case <-t.delivered:
			case <-patience.Done():
			}
		}
	}
}

func (w *worker) logf(format string, args ...any) {
	w.logging.Lock()
	defer w.logging.Unlock()
	fmt.Fprintf(w.Log, "%s  %s\n", time.Now().Format(time.DateTime), text.Line(fmt.Sprintf(format, args...), 2000))
}

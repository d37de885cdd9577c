package worker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/debuglog"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/remote"
	"github.com/furrow/furrow/loop"
	"github.com/furrow/furrow/loop/job"
	"github.com/furrow/furrow/metaloop"
)

// A seat is a generation's directory on this machine.
type seat struct {
	job.Seat
	worker *worker

	current *task // guarded by the worker's mu, like leaving
	leaving bool

	// Only the task under way uses these. They are nil until the pilot has opened the seat with this process.
	stage *loop.Stage
	store *snapshot.Store
}

// tag marks every process that the worker starts.
func (w *worker) tag() string { return fmt.Sprintf("worker%.6x", sha256.Sum256([]byte(w.Home))) }

// stateOf returns a seat as a task of its own, with no directory yet.
func (w *worker) stateOf(name string) home.Task {
	return home.Task{ID: proc.Subtag(w.tag(), name), Home: home.Home(path(w.Home))}
}

func (s *seat) state() home.Task { return s.worker.stateOf(s.String()) }

func (s *seat) close() {
	if s.stage != nil {
		s.stage.Close()
	}
	s.stage, s.store = nil, nil
}

// errFull has the generation go on elsewhere: a gate would fail here, and the step be blamed.
var errFull = errors.New("its disk is almost full")

// do runs a job.
func (w *worker) do(ctx context.Context, t *task, j job.Job) job.Outcome {
	if outcome, ok := w.recorded(t.id); ok && j.Open == nil {
		return outcome
	}
	holder := w.awake.Holder(int(w.holders.Add(1)))
	holder.Hold()
	defer func() { time.AfterFunc(time.Minute, holder.Release) }() // the next job is about to come
	outcome, err := t.seat.do(ctx, t, j)
	if err != nil {
		t.seat.close()
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return job.Outcome{Forgotten: true}
	case err != nil:
		w.logf("generation %d of %s: %v", t.id.Generation, t.id.Task, err)
		return job.Outcome{Problem: err.Error(), Unfit: fault.IsSetup(err)}
	}
	return outcome
}

func (s *seat) do(ctx context.Context, t *task, j job.Job) (job.Outcome, error) {
	w := s.worker
	_ = os.Chtimes(s.state().Path(), time.Now(), time.Now()) // for sweep
	if j.Open != nil {
		return s.open(ctx, j)
	}
	if s.stage == nil {
		return job.Outcome{Forgotten: true}, nil
	}
	if disk.Low(w.work) || disk.Low(string(w.Home)) {
		return job.Outcome{}, errFull
	}
	err := s.with(ctx, j.Pack, s.store.Receive)
	if err == nil && j.History.Empty() {
		err = s.stage.Prepare(j, nil)
	} else if err == nil {
		err = s.with(ctx, j.History, func(history io.Reader) error { return s.stage.Prepare(j, history) })
	}
	if err != nil {
		return job.Outcome{}, err
	}
	select {
	case w.places <- struct{}{}:
		defer func() { <-w.places }()
	case <-ctx.Done():
		return job.Outcome{}, ctx.Err()
	}
	if j.Launch != nil {
		return w.launch(ctx, t, *j.Launch)
	}
	outcome, err := s.stage.Check(ctx, *j.Check)
	if err == nil && outcome.Ran != nil && !outcome.Ran.OK() && disk.Low(w.work) {
		err = errFull
	}
	return outcome, err
}

// with calls use with a blob's bytes, unless it has none.
func (s *seat) with(ctx context.Context, blob remote.Blob, use func(io.Reader) error) error {
	if blob.Empty() {
		return nil
	}
	content, err := s.worker.line.Take(ctx, blob, path(s.worker.Home), remote.MostBlob)
	if err != nil {
		return err
	}
	defer content.Close()
	return use(content)
}

// open checks that this machine can do the task, and prepares the seat. It gives no Opened for one that is gone.
func (s *seat) open(ctx context.Context, j job.Job) (outcome job.Outcome, err error) {
	w, order, task := s.worker, j.Open, s.state()
	task.Dir = filepath.Join(w.work, s.String(), filepath.Base(order.TaskName))
	ready := task.Path("ready")
	if s.close(); !order.Fresh && (!disk.Exists(ready) || !disk.Exists(filepath.Join(task.Dir, order.Dir))) {
		return outcome, nil
	}
	if order.Fresh {
		err = errors.Join(w.remove(s.String()), os.RemoveAll(w.recordPath(s.Seat)), os.MkdirAll(task.Path(), 0o700), os.MkdirAll(w.work, 0o700), os.MkdirAll(task.Dir, 0o755))
	}
	site := &generations.Site{Task: task, Env: w.Env, Log: debuglog.Discard()}
	if err == nil {
		site.Config, err = configs.Parse(order.Config, task.Dir, w.Env)
	}
	if err == nil {
		site.Store, err = snapshot.Open(task.Snapshots(), w.Env, task.ID)
	}
	site.Config.Sandbox.Hide = []string{w.work, string(w.Home)} // the other seats, and the credential
	if site.FollowExcludes(order.Excludes); err == nil && order.Fresh {
		err = s.furnish(ctx, site, j)
	}
	if err != nil {
		return outcome, err
	}
	setting, opened, err := metaloop.Equip(ctx, site)
	if err != nil {
		return outcome, err
	}
	if s.stage, err = w.machine.OpenStage(setting, s.Generation, order.Dir); err != nil {
		return outcome, err
	}
	if s.store = site.Store; order.Fresh {
		w.logf("generation %d of %s is in %s", s.Generation, order.TaskName, filepath.Join(task.Dir, order.Dir))
		return job.Outcome{Opened: &opened}, disk.Replace(ready, nil, 0o600)
	}
	opened.Trees, opened.Commit = s.store.LatestTrees(4), s.stage.Commit()
	return job.Outcome{Opened: &opened}, nil
}

// furnish fills a new seat. The generation's own files come with its first command.
func (s *seat) furnish(ctx context.Context, site *generations.Site, j job.Job) error {
	order := j.Open
	if err := s.with(ctx, j.Pack, site.Store.Receive); err != nil {
		return err
	}
	if err := site.Furnish(order.Paths, order.Trees); err != nil {
		return err
	}
	if err := site.Borrow(s.worker.Data); err != nil {
		return fault.Setup(err)
	}
	dir := filepath.Join(site.Task.Dir, order.Dir)
	if err := os.Mkdir(dir, 0o755); err != nil || order.Repo == nil {
		return err
	}
	mirror := func(history io.Reader) error {
		return gitrepo.MakeMirror(dir, site.Env, j.Commit, *order.Repo, history)
	}
	if j.History.Empty() {
		return mirror(nil)
	}
	return s.with(ctx, j.History, mirror)
}

// pack sends the files of a change, which an earlier process may have saved.
func (s *seat) pack(ctx context.Context, change generations.Change) (remote.Blob, error) {
	store, err := snapshot.OpenToRead(s.state().Snapshots(), s.worker.Env)
	if err != nil {
		return remote.Blob{}, err
	}
	return s.worker.line.Put(ctx, s.String()+"-"+change.To, change.Ship(store).Pack)
}

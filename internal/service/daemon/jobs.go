package daemon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/notify"
)

// tendProcess picks up a job's process if it is alive, and deals with its end if it is not.
func (d *daemon) tendProcess(e *entry) {
	id := e.task.ID
	code, seen := d.ended[id]
	delete(d.ended, id)
	switch {
	case d.running[id]:
		trim(outputPath(e.task))
		return
	case e.Job == nil || e.Job.Started.IsZero():
		return
	case !seen && alive(e.task, 0):
		d.logf("%s: picked up a run that is still alive", e.task.Dir)
		task := e.task
		d.await(id, func() int { return outlive(task) })
		return
	case !seen:
		code = unseen
	}
	s, err := look(e.task)
	switch env := e.Job.Order.Env; {
	case s.damage != nil:
		d.conclude(e, nil, Remark{At: time.Now(), Text: s.damage.Error(), Trouble: true}, env)
	case err != nil: // whether the run began is unknown, so the job stays as it is
		d.complain(e.task, err)
	default:
		job, remark := e.Job.afterExit(s, exit{code, lastWords(outputPath(e.task))}, time.Now())
		d.conclude(e, job, remark, env)
	}
}

func (d *daemon) await(id string, wait func() int) {
	d.running[id] = true
	go func() {
		select {
		case d.exits <- taskExit{id, wait()}:
		case <-d.ctx.Done():
		}
	}()
}

// tendQueued starts a job's process if its time has come. It returns when to try again, if ever.
func (d *daemon) tendQueued(e *entry, now time.Time) time.Time {
	j := *e.Job
	if wait := j.NotBefore.Sub(now); wait > 0 && wait <= longestDelay { // any longer, and the clock was set back
		return j.NotBefore
	}
	s, err := look(e.task)
	if why := j.over(s); err == nil && why != "" {
		d.conclude(e, nil, Remark{At: now, Text: why}, nil)
		return time.Time{}
	}
	if s.live {
		e.Job = nil
		d.skip(e, now)
		return time.Time{}
	}
	if err == nil {
		err = d.start(e, s, now)
	}
	switch {
	case err == nil:
	case j.Run == 0:
		d.conclude(e, nil, Remark{At: now, Text: "the run could not start: " + err.Error(), Trouble: true}, j.Order.Env)
	default: // its disk may not be mounted yet
		job, remark := j.retry("the run could not be resumed: "+err.Error(), 5*time.Second, maxDeaths, now)
		if d.conclude(e, job, remark, j.Order.Env); job != nil {
			return job.NotBefore
		}
	}
	return time.Time{}
}

func (d *daemon) start(e *entry, s taskState, now time.Time) error {
	if err := checkPlace(e.task); err != nil {
		return err
	}
	order, verb := e.Job.next(s), "started"
	if order.Scheduled = e.Job.Scheduled; e.Job.Run != 0 {
		verb = "brought the run back"
	} else if e.Job.Scheduled {
		if err := checkScheduled(e.task.Dir, order, s); err != nil {
			return err
		}
	}
	e.Job.Started, e.Job.Mark, e.Job.Steps, e.Job.Runs = now, s.run.Mark, s.steps, s.run.Number
	e.Job.Due, e.Last = time.Time{}, Remark{At: now, Text: verb}
	if err := e.save(e.task); err != nil {
		return err
	}
	wait, err := d.spawner.spawnRun(e.task, order)
	if err != nil {
		return err
	}
	d.logf("%s: %s", e.task.Dir, verb)
	d.await(e.task.ID, wait)
	return nil
}

// checkPlace is needed because, in any other directory, a process would begin a run of another task.
func checkPlace(task home.Task) error {
	if found, _ := task.Home.Find(task.Dir); found.ID != task.ID {
		return errors.New("the task's directory has been moved, deleted or replaced; hand it over or schedule it again where it is now")
	}
	return nil
}

// tendLate tells the person, once, of a scheduled start that is well behind its time. It returns when it will be.
func (d *daemon) tendLate(e *entry, now time.Time) time.Time {
	due := e.Job.Due
	if due.IsZero() {
		return due
	}
	if now.Sub(due) < lateAfter {
		return due.Add(lateAfter)
	}
	why := "the machine or the daemon was off"
	if now.Sub(e.Job.Queued) > poll {
		why = "other runs have all the daemon's places; furrow daemon --jobs gives it more"
	}
	if e.Job.Due = (time.Time{}); e.mayTell(now) {
		d.tell(e.task, e.Job.Order.Env, notify.Late, fmt.Sprintf("The start that was due %s ago is late: %s.", text.Span(now.Sub(due).Round(time.Minute)), why))
	}
	d.save(e)
	return time.Time{}
}

// checkScheduled checks the budget that a scheduled start would really have.
func checkScheduled(dir string, o Order, s taskState) error {
	cfg, err := settings(dir, s, o.Env)
	if err != nil {
		return err
	}
	if !s.run.Ended() {
		o.Flags = o.Flags.Over(s.run.Flags.Given())
	}
	return o.checkBudget(cfg, dir)
}

// settings returns a task's furrow.toml. While a run is open that is the copy which it started
// with, since its agent may have been at the file.
func settings(dir string, s taskState, env proc.Env) (configs.Config, error) {
	sources, err := s.run.Sources(), error(nil)
	if !s.run.Open {
		if sources, err = configs.ReadSources(dir, env); err != nil {
			return configs.Config{}, err
		}
	}
	return sources.Parse(dir, env)
}

// conclude records what has become of a job, and tells the person if it is stuck.
func (d *daemon) conclude(e *entry, j *job, remark Remark, env proc.Env) {
	scheduled := e.Job != nil && e.Job.Scheduled && e.Job.Run == 0
	e.Job, e.Last = j, remark
	d.logf("%s: %s", e.task.Dir, remark.Text)
	if remark.Trouble && (!scheduled || e.mayTell(remark.At)) {
		d.tell(e.task, env, notify.NeedsPerson, remark.Text)
	}
	d.save(e)
}

// skip records that a start was left out because the task is busy.
func (d *daemon) skip(e *entry, now time.Time) {
	s, _ := look(e.task)
	why, planned := s.whySkip()
	e.Last = Remark{At: now, Text: "skipped a start: " + why}
	d.logf("%s: %s", e.task.Dir, e.Last.Text)
	if !planned && e.Plan != nil && e.mayTell(now) {
		d.tell(e.task, e.Plan.Order.Env, notify.Skipped, e.Last.Text)
	}
	d.save(e)
}

// mayTell keeps a frequent schedule from sending the same bad news at every start.
func (e *entry) mayTell(now time.Time) bool {
	if e.Plan == nil {
		return true
	}
	if now.Sub(e.Plan.Told).Abs() < time.Hour {
		return false
	}
	e.Plan.Told = now
	return true
}

type sender func(context.Context, home.Task, configs.Notify, proc.Env, string) error

// tell notifies the person in the background.
func (d *daemon) tell(task home.Task, env proc.Env, send sender, why string) {
	d.senders.Go(func() {
		s, err := look(task)
		if err != nil {
			s = taskState{}
		}
		a := audienceOf(task, s, env)
		if err := send(d.ctx, task, a.Notify, a.Env, why); err != nil {
			d.logf("%s: %v", task.Dir, err)
		}
	})
}

func audienceOf(task home.Task, s taskState, env proc.Env) notify.Audience {
	cfg := settingsToNotify(task, s, env)
	if whole, err := cfg.Environment(task.Dir, env); err == nil {
		env = whole
	}
	return notify.Audience{Task: task, Notify: cfg.Notify, Env: env.With("FURROW_HOME", string(task.Home))}
}

// settingsToNotify returns the latest settings that can be used. That the task's are broken or gone may be the very
// news, so it falls back on the last run's, and then on the person's own defaults.
func settingsToNotify(task home.Task, s taskState, env proc.Env) configs.Config {
	if cfg, err := settings(task.Dir, s, env); err == nil && disk.Exists(task.Dir) && checkPlace(task) == nil {
		return cfg
	}
	last := s.run.Sources()
	personal, err := configs.ReadPersonal(env)
	if err != nil {
		personal = last.Personal
	}
	for _, sources := range []configs.Sources{{Task: last.Task, Personal: personal}, last} {
		if cfg, err := sources.Parse(task.Dir, env); err == nil {
			return cfg
		}
	}
	cfg, _ := configs.Sources{Personal: personal}.Parse(task.Dir, env)
	return cfg
}

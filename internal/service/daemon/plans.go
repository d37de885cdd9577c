package daemon

import (
	"errors"
	"fmt"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/schedule"
)

var errNoCron = errors.New(`there is no schedule: set [schedule] cron in furrow.toml, like "0 2 * * *", or give furrow schedule add --cron`)

// follow returns the plan as the task's furrow.toml now has it. If that cannot be used, it returns
// the plan as it was, with the reason.
func (p plan) follow(dir string, now time.Time) (plan, configs.Config, error) {
	if !disk.Exists(dir) {
		return p, configs.Config{}, errors.New("the task's directory is gone")
	}
	cfg, err := settings(dir, taskState{}, p.Order.Env)
	if err != nil {
		return p, cfg, err
	}
	edited := p
	if edited.Timezone = cfg.Schedule.Timezone; !p.Fixed {
		edited.Cron = cfg.Schedule.Cron
	}
	if edited.Cron == "" {
		return p, cfg, errNoCron
	}
	if _, err := edited.schedule(); err != nil {
		return p, cfg, err
	}
	// New times have no missed starts, and a clock that was wrong must not put them off for years.
	if edited.Cron != p.Cron || edited.Timezone != p.Timezone || p.Since.Sub(now) > 24*time.Hour {
		edited.Since = now
	}
	return edited, cfg, nil
}

// schedule reads the plan's times. Local time is the person's, which the daemon's may not be.
func (p plan) schedule() (schedule.Schedule, error) {
	return schedule.Parse(p.Cron, p.Timezone, clock.Zone(p.Order.Env.Get("TZ")))
}

// tendPlan queues the start that is due, if one is, and returns when the next will be. However
// many were missed, they make one.
func (d *daemon) tendPlan(e *entry, now time.Time) time.Time {
	p, cfg, problem := e.Plan.follow(e.task.Dir, now)
	times, err := p.schedule()
	if err != nil {
		d.complain(e.task, err)
		return time.Time{}
	}
	edited := !p.Since.Equal(e.Plan.Since)
	e.Plan = &p
	if problem != nil {
		d.complain(e.task, fmt.Errorf("the schedule is on hold: %w", problem))
	} else if edited {
		d.logf("%s: the schedule is now %q", e.task.Dir, p.Cron)
		d.save(e)
	}
	due := times.Next(p.Since)
	if due.After(now) {
		return due
	}

	p.Since = now
	switch {
	case e.Job != nil && e.Job.Run == 0 && e.Job.Started.IsZero(): // a start is waiting for its turn already
		d.save(e)
	case e.Job != nil:
		d.skip(e, now)
	case problem != nil:
		remark := Remark{At: now, Text: "the run could not start: " + problem.Error(), Trouble: true}
		e.Job = &job{Scheduled: true}
		d.conclude(e, nil, remark, p.Order.Env)
	default:
		order := p.Order
		order.Fresh = order.Fresh || cfg.Schedule.Fresh
		if e.Job = (&job{Order: order, Scheduled: true, Queued: now, Due: due}); !d.save(e) {
			e.Job = nil
		}
	}
	return times.Next(now)
}

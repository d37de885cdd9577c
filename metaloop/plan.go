package metaloop

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/agenda"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// withPlan returns the settings as a plan changes them. Its path is from then on relative to the task
// directory, and leads through no link.
func withPlan(c configs.Config, dir string) (configs.Config, error) {
	if c.Loop.Plan == "" {
		return c, nil
	}
	plan, inside := disk.Inside(disk.RealPath(dir), disk.RealPath(configs.Resolve(dir, c.Loop.Plan)))
	if !inside {
		return c, fmt.Errorf("the plan %s lies outside the task directory, where furrow could not save its ticks: copy it in", text.Quote(c.Loop.Plan))
	}
	c.Loop.Plan = plan
	c.Loop.Notes = slices.DeleteFunc(slices.Clone(c.Loop.Notes), func(note string) bool { return pattern.Paths(note).Covers(plan, false) })
	if c.Loop.OnDone != "next" { // there is nothing to continue with
		c.Loop.OnDone = "end"
	}
	return c, nil
}

// readPlan checks the plan. A run that has read it before gets past a bad one: that may be the doing of a
// step that was cut off, and has yet to be rolled back.
func (in *inputs) readPlan(s state.State) error {
	name := in.Config.Loop.Plan
	if in.opened.Plan = name; name == "" {
		return nil
	}
	content, err := disk.Read(filepath.Join(in.Task.Dir, name), agenda.MaxSize)
	if err == nil {
		in.plan, err = agenda.Parse(name, content)
	}
	switch {
	case err == nil:
		in.opened.Title = text.Line(cmp.Or(in.plan.Title, name), 120)
	case s.Run.Plan == name && (in.opened.Resumed && s.Run.Steps > 0 || s.Current().HoldsWork()):
		in.opened.Title = s.Run.Title
	case errors.Is(err, fs.ErrNotExist):
		return noPlan(name, in.Task.Dir)
	default:
		return fmt.Errorf("cannot read the plan %s: %w", text.Quote(name), err)
	}
	return nil
}

func noPlan(name, dir string) error {
	return fmt.Errorf("there is no plan %s in %s: correct its path", text.Quote(name), dir)
}

// onPlan says what in the plan furrow will not act on.
func (r *run) onPlan(n *notices) {
	if r.Config.Ask.Defer && r.Config.Loop.Plan == "" {
		n.say("[ask] defer has no effect without a plan, since there is no other item to go on with")
	}
	plan := r.plan
	if plan == nil {
		return
	}
	var flags []string
	for _, command := range event.Few(plan.Commands) {
		if !slices.ContainsFunc(r.Config.Gates, func(g configs.Gate) bool { return g.Run == command }) {
			flags = append(flags, "--gate", text.Head(command, 500))
		}
	}
	if len(flags) > 0 {
		n.say("the plan names validation commands, which furrow does not run unasked; to make them gates, add: %s", text.Quote(flags...))
	}
	if len(plan.Strays) > 0 {
		var lines []string
		for _, words := range event.Few(plan.Strays) {
			lines = append(lines, text.Line(words, 60))
		}
		n.warn("the plan is read as a %s plan, and its items leave out %s, in no item or under a ticked one: %s",
			plan.Format, text.Count(len(plan.Strays), "open checklist line"), text.List(lines, len(plan.Strays)))
	}
	if len(plan.Boxless) > 0 {
		n.warn("these tasks of the plan have no box to tick, and are passed over: %s", text.List(plan.Boxless, len(plan.Boxless)))
	}
}

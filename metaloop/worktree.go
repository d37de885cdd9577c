package metaloop

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/service/control"
)

// Placed turns options that ask for a worktree into those of a loop in that worktree, which it makes if
// need be. Other options it returns as they are.
func (o Options) Placed(ctx context.Context) (Options, error) {
	placed, _, err := o.place(ctx)
	return placed, err
}

// place is Placed. It also returns the worktree, if it has just made one.
func (o Options) place(ctx context.Context) (_ Options, made *generations.Worktree, err error) {
	if !o.Worktree {
		return o, nil, nil
	}
	checkout, err := locate(o)
	if err != nil {
		return o, nil, err
	}
	o.Goal, o.Flags.Plan = within(checkout.Dir, o.Goal), within(checkout.Dir, o.Flags.Plan)
	sources, err := o.sources(checkout.Dir)
	if err != nil {
		return o, nil, fault.Setup(err)
	}
	c, err := sources.Parse(checkout.Dir, o.env())
	if err == nil {
		c, err = c.With(o.Flags)
	}
	if err != nil {
		return o, nil, fault.Setup(err)
	}
	want := home.Worktree{Goal: strings.TrimSpace(o.Goal), Plan: within(checkout.Dir, c.Loop.Plan), Branch: o.Flags.Branch}
	hasGoal := want.Goal+want.Plan+c.GoalFile(checkout.Dir) != ""
	w, err := generations.OpenWorktree(checkout.Dir, o.env(), want, hasGoal)
	if err != nil {
		return o, nil, fault.Setup(err)
	}
	defer w.Close()
	var last state.Run
	if task, known := checkout.Home.Find(w.Dir()); known && w.Ready {
		u, _ := control.Client{Task: task}.Look(ctx, control.Query{}) // the run reports what is wrong
		last = u.State.Run
		// A command that names the worktree or its branch, or has no goal of its own, means that very loop.
		anyWillDo := hasGoal && w.Branch == "" && checkout.Dir == w.Origin()
		if g := u.State.Current(); anyWillDo && last.Ended() && !g.HoldsWork() && w.Outdated(g.Good.Git, c) {
			if err := w.Renew(); err != nil {
				return o, nil, fault.Setup(err)
			}
		}
	}
	o.Dir, o.InPlace, o.Worktree = w.Dir(), true, false
	isNew := !w.Ready
	if !last.Open { // a run that is alive, or was killed, keeps what it had
		if c.Loop.Plan == "" {
			c.Loop.Plan = w.Plan
		}
		o.clashes, err = w.Carry(c)
	}
	if !isNew {
		return o, nil, fault.Setup(err)
	}
	if err == nil {
		err = misspelt(checkout.Dir, want)
	}
	if err == nil {
		err = Check(o)
	}
	if err != nil {
		return o, nil, errors.Join(fault.Setup(err), w.Remove())
	}
	return o, w, nil
}

// misspelt is the error for a goal or a plan that is not in the checkout, where the person will look for it.
func misspelt(dir string, want home.Worktree) error {
	if want.Plan != "" && !disk.Exists(configs.Resolve(dir, want.Plan)) {
		return noPlan(want.Plan, dir)
	}
	if want.Goal == "" || slices.Contains(configs.GoalNames(), want.Goal) {
		return nil
	}
	_, err := configs.GoalPath(dir, want.Goal)
	return err
}

// within gives a file of the checkout's one spelling, which in a worktree means the worktree's own.
func within(dir, name string) string {
	path := name
	if !filepath.IsAbs(name) {
		path = filepath.Join(dir, name)
	}
	if relative, inside := disk.Inside(dir, path); inside && name != "" && disk.Exists(path) {
		return relative
	}
	return name
}

// onPlace says where a loop works, and what that means for the person's edits.
func (r *run) onPlace(n *notices) {
	w := r.Site.Worktree
	switch {
	case w != nil:
		n.say("working in the worktree %s; edits to the goal or settings in your checkout come along at the next start, and to a plan between steps", text.Quote(w.Dir()))
	case r.opened.InPlace:
		n.say("working in place: an edit of yours during a step counts as the agent's, and may be rolled back; furrow run works on a copy")
	}
	git := r.journal.State().Current().Good.Git
	if w != nil && w.Round > 0 && git == nil {
		n.say("your checkout has all the work of the last loop for this goal, so this one starts afresh from HEAD; git worktree list shows the old one, which you may remove")
	}
	if commits, head := r.Site.Lag(git); commits > 0 {
		n.warn("your checkout has %s that this worktree lacks, and its gates do not see; to catch up, between runs: %s",
			text.Count(commits, "commit"), text.Quote("git", "-C", w.Root, "merge", head[:12]))
	}
	if w != nil && r.Sandbox == nil {
		n.warn("with no sandbox, nothing keeps the agent from your checkout and your branches")
	}
	if clashes := r.options.clashes; len(clashes) > 0 {
		n.warn("the worktree keeps its own %s, which you have changed in the same places: make your edit there", text.List(clashes, len(clashes)))
	}
}

package gc

import (
	"context"
	"slices"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
)

// A Worktree is the one that furrow made for a task that is to be forgotten.
type Worktree struct {
	home.Worktree
	OwnBranch string // that has its work
	WhyKeep   string // "" if nothing would be lost with it
	env       proc.Env
}

// WorktreeOf returns the task's worktree, if it has one. It reads the journal, so it comes before the forgetting.
func WorktreeOf(ctx context.Context, task home.Task, env proc.Env) (Worktree, bool) {
	record, ok := home.WorktreeAround(task.Dir)
	w := Worktree{Worktree: record, env: env}
	if ok && disk.Exists(w.Root) {
		u, _ := control.Client{Task: task}.Look(ctx, control.Query{Since: &view.Cursor{}}) // with no record, it stays
		w.OwnBranch, w.WhyKeep = u.State.Current().Good.Git.OwnBranch(), w.whyKeep(task, u)
	}
	return w, ok
}

func (w Worktree) whyKeep(task home.Task, u view.Update) string {
	g := u.State.Current()
	git := g.Good.Git
	checkout, _ := gitrepo.Find(w.Checkout, w.env)
	if checkout == nil || git.OwnBranch() == "" || git.Behind || len(git.Nested) > 0 || g.HoldsWork() || !u.State.Run.Ended() {
		return "it may have work that no branch has"
	}
	if tip, _ := checkout.Resolve(git.Branch); tip != git.Commit {
		return "its branch has moved or gone since the run"
	}
	edited := func(e event.Event) bool { b, ok := e.Body.(event.Measured); return ok && len(b.Edited) > 0 }
	if slices.ContainsFunc(u.Events, edited) {
		return "you have edited files in it"
	}
	site := generations.Site{Task: task, Env: w.env}
	site.Store, _ = snapshot.OpenToRead(task.Snapshots(), w.env)
	paths := site.PersonsFiles(w.Root, generations.ShiftsOf(u.Events)[g.Number], g.Start, g.Good.Snapshot)
	if paths = slices.DeleteFunc(paths, w.IsFurrows); len(paths) > 0 {
		return "it has what may be yours: " + text.List(paths[:min(len(paths), 3)], len(paths))
	}
	return ""
}

// Remove deletes the worktree and furrow's record of it. Its branch stays.
func (w Worktree) Remove() error { return gitrepo.DropWorktree(w.Worktree, w.env) }

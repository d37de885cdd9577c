package generations

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/history"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
)

// A Finish is the branch for review, worked out and not yet made.
type Finish struct {
	Repo    *gitrepo.Repo // the person's checkout
	History history.Branch
	Items   []history.Item
	Base    string // the person's branch that the work started from; "" if there was none
	Moved   int    // how many commits that has gained since
	Pruned  int    // how many steps have no commit of their own, since their snapshots have been freed
	Drafts  []gitrepo.Draft
	Hooks   []string // what the run has changed of those
	Notes   []string // files of the project's that the run has changed, and that are also the agent's notes

	site     *Site
	from     string // the run's branch, or a name for its result
	start    string // the commit that the drafts go on
	hooksDir string
}

// hookFiles say what the common hook managers run.
var hookFiles = []string{
	".husky/", ".githooks/", ".git-hooks/", ".pre-commit-config.y*ml", "lefthook*.*", ".lefthook*", ".overcommit.yml",
	".lintstagedrc*", "lint-staged.config.*", ".commitlintrc*", "commitlint.config.*",
}

// PlanFinish works out the commits for review from the best generation's. It moves no ref.
func (s *Site) PlanFinish(now state.State, events []event.Event, squashed bool) (f *Finish, err error) {
	g, _ := now.Best()
	if g.Good.Step == 0 {
		return nil, errors.New("no step has been kept, so there is nothing to finish; furrow status shows how the task stands")
	}
	if s.repo, err = gitrepo.Find(s.Task.Dir, s.Env); err != nil || s.repo == nil {
		return nil, cmp.Or(err, noRepository(s.Task.Dir))
	}
	f = &Finish{Repo: s.repo, site: s}
	commits, err := f.source(now, events, g)
	if err != nil {
		return nil, err
	}
	if len(commits) > 0 && len(commits[0].Parents) == 0 {
		return nil, errors.New("the work starts from no commit, so there is nothing to review it against: use its branch as it is")
	}
	if f.hooksDir, err = f.Repo.HooksDir(); err != nil {
		return nil, err
	}
	if len(commits) > 0 {
		f.start = commits[0].Parents[0]
		err = f.draft(commits, now.Run.Plan)
	}
	if err != nil || len(f.Drafts) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("apart from the notes, the result has nothing that %s lacks, so there is nothing to finish", cmp.Or(f.Base, "its start")))
	}
	f.listOpenItems(g, now.Run.Plan)
	if squashed {
		f.Drafts = []gitrepo.Draft{squash(f.Drafts, now.Run.Title)}
	}
	if f.Base != "" {
		f.Moved = f.Repo.Ahead("refs/heads/"+f.Base, commits[len(commits)-1].ID)
	}
	if f.hooksChanged(now, g) {
		f.Hooks = append(f.Hooks, ".git/hooks or git's settings")
	}
	return f, nil
}

// source returns the run's commits. Where the person's repository has no branch with them, they are made
// from the snapshots.
func (f *Finish) source(now state.State, events []event.Event, g state.Generation) ([]gitrepo.Logged, error) {
	s, git, ref := f.site, g.Good.Git, ""
	if g.InPlace() && git.OwnBranch() != "" {
		ref = git.Branch
	}
	f.History, f.Items = history.BranchOf(events, g.Number, ref), itemsOf(now, events, g)
	base, _, err := s.repo.Head()
	if ref != "" {
		base = f.History.Base
		f.Items = slices.DeleteFunc(f.Items, func(item history.Item) bool {
			return len(item.Kept) > 0 && item.Kept[len(item.Kept)-1].Step < f.History.FirstStep
		})
	}
	if w, ok := home.WorktreeAt(s.repo.Root); ok {
		if checkout, _ := gitrepo.Find(w.Checkout, s.Env); checkout != nil {
			f.Repo = checkout
		}
		base, s.Worktree = w.Base, &w
	}
	if f.Base, f.from = event.ShortBranch(base), slug(now.Run.Title); err != nil {
		return nil, err
	}
	if ref == "" {
		h := HistoryOf(now, events, g, g.Good.Step).EndingIn(g.Good.Snapshot, "Add the latest edits\n")
		f.Pruned = h.Pruned(s.Store)
		start, tip, _, err := commitHistory(s.Store, s.repo, s.Task.Dir, h)
		if err != nil {
			return nil, err
		}
		return s.repo.Series(tip, start)
	}
	f.from = strings.TrimPrefix(git.OwnBranch(), "furrow/")
	tip, _ := s.repo.Resolve(ref) // with what the person has added since
	if tip == "" || now.Run.Open || g.HoldsWork() {
		tip = git.Commit // the branch may have commits that were never checked
	}
	return s.repo.Series(tip, f.History.Start.Git.Commit, base)
}

// itemsOf lists the items of a generation, after those of the generations that it started from.
func itemsOf(now state.State, events []event.Event, g state.Generation) (items []history.Item) {
	if from, ok := now.Generation(g.From); ok {
		items = itemsOf(now, events, from)
	}
	return append(items, history.Items(events, g.Number)...)
}

// draft makes a draft of each group of commits that changes more than the notes, and notes the hooks that they change.
func (f *Finish) draft(commits []gitrepo.Logged, plan string) error {
	w := f.site.workspace(f.site.repo.Root, f.site.Task.Dir)
	planPath := filepath.Join(w.Prefix, plan)
	isNote := func(path string) bool { return w.IsNote(path) && path != planPath }
	var aside []string // what an undo leaves as it is
	for _, name := range append(slices.Clone(w.Notes), plan) {
		if name != "" {
			aside = append(aside, filepath.Join(w.Prefix, name))
		}
	}
	tip := commits[len(commits)-1].Tree
	commits = withoutUndone(commits, func(tree string, c gitrepo.Logged) (string, error) { return f.Repo.TreeWithout(tree, c, aside) })
	hooks := pattern.New(hookFiles...)
	if dir, inside := disk.Inside(f.Repo.Root, f.hooksDir); inside {
		hooks = append(hooks, pattern.Paths(dir)...)
	}
	previous, err := f.Repo.TreeOf(f.start)
	if err != nil {
		return err
	}
	isAside := func(path string) bool { return w.IsNote(path) || path == planPath }
	// The last group, which has no message, brings the plan up to date after an undo that is left out.
	groups := append(slices.DeleteFunc(groupCommits(commits, f.Items), group.blocked), group{commits: []gitrepo.Logged{{Tree: tip, Parents: []string{f.start}}}})
	for i, g := range groups {
		d, changed := g.draft(), []string(nil)
		if d.Tree, changed, err = f.Repo.TreeLessNew(d.Tree, f.start, isNote); err != nil {
			return err
		}
		// A tick with no work is no commit of its own: its message is furrow's, which a hook may refuse.
		switch last := len(f.Drafts) - 1; {
		case d.Tree == previous:
			continue
		case f.onlyChanges(previous, d, isAside):
			if last < 0 {
				continue
			}
			f.Drafts[last].Tree = d.Tree
		case i == len(groups)-1:
			continue
		default:
			f.Drafts = append(f.Drafts, d)
		}
		previous, f.Notes = d.Tree, nil
		for _, path := range changed {
			if hooks.Covers(path, false) && !slices.Contains(f.Hooks, path) {
				f.Hooks = append(f.Hooks, path)
			}
			if isNote(path) {
				f.Notes = append(f.Notes, path)
			}
		}
	}
	return nil
}

// onlyChanges reports whether a draft has no step, and changes only some paths of a tree.
func (f *Finish) onlyChanges(tree string, d gitrepo.Draft, among func(path string) bool) bool {
	if trailerOf(d.Message, stepTrailer) > 0 || len(d.Merges) > 0 {
		return false
	}
	paths, err := f.Repo.Changed(tree, d.Tree)
	return err == nil && len(slices.DeleteFunc(paths, among)) == 0
}

// hooksChanged reports whether the agent may have changed the hooks that no commit holds.
func (f *Finish) hooksChanged(now state.State, g state.Generation) bool {
	fenced := f.site.Worktree != nil && (now.Run.Sandbox == event.Guard || now.Run.Sandbox == event.Strict)
	if !g.InPlace() || fenced {
		return false
	}
	return f.History.HooksChanged || now.Run.Open && f.History.OpenHooks != "" && f.History.OpenHooks != f.site.repo.HooksDigest()
}

// HooksDigest returns the digest of the hooks of a loop's repository, or "" if it has none.
func (s *Site) HooksDigest(env proc.Env) string {
	if s.repo == nil || !s.repo.Exists() {
		return ""
	}
	repo := *s.repo
	repo.Env = env.Without(gitrepo.Redirects)
	return repo.HooksDigest()
}

// finished records a branch before it is made, so that the same command carries on after a kill or a failed
// push, and makes no second one.
type finished struct {
	Branch, Commit string
	Drafts         []gitrepo.Draft
}

// Make commits the drafts as the person, in a scratch worktree, and only then makes the branch. With name ""
// it chooses one. It lists the files that their hooks have changed.
func (f *Finish) Make(name string) (branch string, reworked []string, err error) {
	task := f.site.Task
	lock, err := disk.Lock(task.Path("finish.lock"), letGo)
	if err != nil {
		return "", nil, fmt.Errorf("another furrow finish may be at work: %w", err)
	}
	defer lock.Close()
	done, _ := disk.ReadJSON[finished](task.Path("finished.json"))
	same := slices.EqualFunc(done.Drafts, f.Drafts, func(a, b gitrepo.Draft) bool { return a.Tree == b.Tree && a.Message == b.Message })
	if tip, _ := f.Repo.Resolve("refs/heads/" + done.Branch); same && tip == done.Commit && cmp.Or(name, done.Branch) == done.Branch {
		return done.Branch, nil, nil
	}
	if branch, err = f.name(name); err != nil {
		return "", nil, err
	}
	commit, err := f.commitAll(task.Path("finish"))
	if err == nil {
		err = disk.ReplaceJSON(task.Path("finished.json"), finished{branch, commit, f.Drafts})
	}
	if err == nil {
		err = f.Repo.CreateBranch(branch, commit)
	}
	if err != nil {
		return "", nil, err
	}
	reworked, err = f.Repo.Changed(f.Drafts[len(f.Drafts)-1].Tree, commit)
	return branch, reworked, err
}

func (f *Finish) name(chosen string) (string, error) {
	if chosen != "" {
		return chosen, f.Repo.CheckNewBranch(chosen)
	}
	name := "review/" + f.from
	for n := 2; ; n++ {
		if taken, _ := f.Repo.Resolve("refs/heads/" + name); taken == "" {
			break
		}
		name = fmt.Sprintf("review/%s-%d", f.from, n)
	}
	if err := f.Repo.CheckNewBranch(name); err != nil {
		return "", fmt.Errorf("%w, with --branch", err)
	}
	return name, nil
}

func (f *Finish) commitAll(dir string) (commit string, err error) {
	defer func() { err = errors.Join(err, f.Repo.RemoveWorktree(dir)) }()
	if err := f.Repo.AddWorktree(dir, f.start); err != nil {
		return "", err
	}
	scratch, err := gitrepo.Find(dir, f.site.Env)
	if err != nil {
		return "", err
	}
	for _, name := range []string{"node_modules", ".venv"} { // where hooks find their tools
		if tools := filepath.Join(f.Repo.Root, name); disk.Exists(tools) {
			err = errors.Join(err, link(dir, name, tools))
		}
	}
	if err != nil {
		return "", err
	}
	for _, d := range f.Drafts {
		if err := scratch.CommitAsPerson(d, f.hooksDir); err != nil {
			return "", fmt.Errorf("a hook or the signing refused the commit %s, so no branch was made; mend that, or reword the commit on the run's branch, and try again. git said: %s",
				text.Quote(subjectOf(d.Message)), text.Tail(err.Error(), 2000))
		}
	}
	return scratch.Resolve("HEAD")
}

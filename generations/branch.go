package generations

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
)

// A Branch keeps furrow's branch level with the last good state, and follows what others do with git.
type Branch struct{ ws *Workspace }

func (w *Workspace) indexes() gitrepo.Indexes {
	return gitrepo.Indexes(w.site.Task.Path("indexes", strconv.Itoa(w.number)))
}

// HasRepo reports whether the workspace is a repository, and still is.
func (w *Workspace) HasRepo() bool { return w.Repo != nil && w.Repo.Exists() }

// GitNow records the repository as it is, or returns nil if there is none.
func (b Branch) GitNow(earlier *event.Git) (*event.Git, error) {
	if !b.ws.HasRepo() {
		return nil, nil
	}
	if earlier == nil {
		earlier = &event.Git{}
	}
	return b.ws.Repo.Capture(earlier, b.ws.indexes())
}

// A Goal is what a branch is for.
type Goal struct{ ID, Title string }

// AdoptGit takes the repository as it is for the person's, who has edited some paths. Unless it is on
// furrow's branch for the goal, the state returned has a new one, for EnterBranch to make.
func (b Branch) AdoptGit(earlier *event.Git, goal Goal, edited []string) (*event.Git, error) {
	if !b.ws.HasRepo() {
		return Gone(earlier), nil
	}
	git, err := b.adoptRefs(earlier, goal)
	if err != nil {
		return nil, err
	}
	return b.NoteUncommitted(git, earlier, edited)
}

// Gone returns the state of a repository that has been deleted. Should it come back, it lacks later work.
func Gone(git *event.Git) *event.Git {
	if git != nil {
		git = new(*git)
		git.Gone, git.Behind = true, true
	}
	return git
}

func (b Branch) adoptRefs(earlier *event.Git, goal Goal) (*event.Git, error) {
	git, err := b.GitNow(earlier)
	if err != nil {
		return nil, err
	}
	if err := b.ws.Repo.CheckSettled(); err != nil {
		return nil, fault.Setup(err)
	}
	if earlier == nil || earlier.Branch != git.Branch {
		git.Start, git.StartCommit, git.Goal, git.Followers = "", "", "", nil
	}
	if named := b.ws.site.Config.Loop.Branch; named != "" {
		if git.Goal = goal.ID; event.ShortBranch(git.Branch) == named {
			git.Named = git.Branch
			return git, nil
		}
		if own, err := b.ws.Repo.NamedBranch(git, named); err == nil { // otherwise the person has left it in mid-run
			return own, nil
		}
	}
	name, fits := b.ws.BranchName, git.OwnBranch() != ""
	if name == "" {
		name = slug(goal.Title)
		fits = fits && (git.Goal == goal.ID || git.Goal == "" && isNamedFor(git.Branch, name))
	}
	if git.Goal = goal.ID; !b.ws.site.Config.Loop.Commit || fits {
		return git, nil
	}
	git, err = b.ws.Repo.Branch(git, name)
	return git, fault.Setup(err)
}

// isNamedFor reports whether furrow could have made a branch from a name.
func isNamedFor(branch, name string) bool {
	number, found := strings.CutPrefix(branch, event.OwnPrefix+name)
	n, _ := strconv.Atoi(number)
	return found && (number == "" || n < -1)
}

// EnterBranch makes the branch that AdoptGit chose, if it is a new one, and moves HEAD to it.
func (b Branch) EnterBranch(git *event.Git) error {
	if !b.ws.HasRepo() || b.ws.site.Rehearsing != "" {
		return nil
	}
	err := b.ws.Repo.Enter(git)
	b.ws.watch.git = nil // until the next Look
	return err
}

func slug(title string) string {
	words := strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	name := []rune(strings.Join(words[:min(len(words), 5)], "-"))
	if len(name) == 0 {
		return "work"
	}
	return strings.TrimSuffix(string(name[:min(len(name), 40)]), "-")
}

// Commit returns the repository's state with the changes committed; nothing moves until RestoreGit.
// With commit = false it is the state that the agent has left.
func (b Branch) Commit(git *event.Git, changes []snapshot.Change, message string) (*event.Git, error) {
	switch {
	case git == nil || !b.ws.HasRepo():
		return Gone(git), nil
	case !b.ws.site.Config.Loop.Commit:
		return b.GitNow(git)
	}
	next, patch := *git, patchOf(changes, message)
	var err error
	if next.Modules, err = b.ws.Repo.Modules(git.Modules, b.ws.indexes()); err != nil {
		return nil, err
	}
	for _, module := range next.Modules {
		unmoved := func(was event.Module) bool { return was.Path == module.Path && was.Git.Commit == module.Git.Commit }
		if module.Git.Commit != "" && !slices.ContainsFunc(git.Modules, unmoved) {
			patch.Written = append(patch.Written, module.Path)
		}
	}
	next.Nested = event.Few(slices.Compact(slices.Sorted(slices.Values(slices.Concat(git.Nested, nestedIn(b.ws.Root, changes))))))
	if len(patch.Written)+len(patch.Deleted) == 0 {
		return &next, nil
	}
	committed, err := b.ws.Repo.Commit(&next, patch, b.ws.indexes())
	if err != nil {
		return nil, err
	}
	return b.nowCommitted(committed, snapshot.Paths(changes))
}

// nestedIn lists the submodules and other repositories within a work tree that hold some changes.
func nestedIn(root string, changes []snapshot.Change) (nested []string) {
	for _, c := range changes {
		if repo := gitrepo.NestedIn(root, c.Path); repo != "" && !slices.Contains(nested, repo) {
			nested = append(nested, repo)
		}
	}
	return nested
}

// Owing returns the state of a repository in which some kept changes could not be committed.
func (b Branch) Owing(git *event.Git, changes []snapshot.Change) (*event.Git, error) {
	git, err := b.nowCommitted(git, snapshot.Paths(changes))
	git.Behind = true
	return git, err
}

// MakeUp returns the repository's state with whatever the branch lacks of the last good state committed,
// but for what the person has not committed. Nothing moves until RestoreGit. It also lists the files in
// which that reverts commits of theirs.
func (b Branch) MakeUp(good event.Good) (_ *event.Git, reverted []string, err error) {
	git, absorbed := *good.Git, good.Git.Absorbed
	if git.Gone, git.Behind, git.Absorbed = false, false, (event.Span{}); !b.ws.site.Config.Loop.Commit {
		return &git, nil, nil
	}
	work, err1 := b.ws.Capture(good, "before a commit is made up")
	paths, err2 := b.ws.Repo.Uncommitted(&git, b.ws.indexes())
	if err := errors.Join(err1, err2); err != nil {
		return nil, nil, err
	}
	git.Behind = b.hidesFromGit(work, git.Commit)
	theirs, edited := setOf(b.Uncommitted(&git)), setOf(snapshot.Paths(work.Changes))
	var changes []snapshot.Change
	for _, path := range paths {
		file := work.scan.Tree.File(path)
		if git.Behind = git.Behind || edited[path] && !theirs[path]; theirs[path] || edited[path] || !b.ws.saves(path) || b.ws.IsNote(path) {
			continue
		}
		if file != nil || !disk.Exists(filepath.Join(b.ws.Root, path)) {
			changes = append(changes, snapshot.Change{Path: path, New: file})
		}
	}
	message := "Bring the branch up to date with the kept work\n"
	committed, _ := b.ws.Repo.Changed(absorbed.From, absorbed.To) // a commit that has been pruned gives none
	if reverted = snapshot.Paths(only(changes, among(committed))); len(reverted) > 0 {
		message = fmt.Sprintf("Revert %.12s, which was rolled back with a step\n", absorbed.To)
	}
	next, err := b.Commit(&git, changes, message)
	return next, reverted, err
}

// hidesFromGit reports whether a commit lacks a file that lies in a directory which git may not list.
func (b Branch) hidesFromGit(work Work, commit string) bool {
	closed := map[string]bool{}
	hidden := only(snapshot.Diff(snapshot.Tree{}, work.scan.Tree), func(c snapshot.Change) bool {
		dir := filepath.Dir(c.Path)
		if _, known := closed[dir]; !known {
			closed[dir] = errors.Is(unix.Access(filepath.Join(b.ws.Root, dir), unix.R_OK|unix.X_OK), fs.ErrPermission)
		}
		return closed[dir] && b.ws.saves(c.Path)
	})
	if len(hidden) == 0 {
		return false
	}
	committed, _ := b.ws.Repo.Changed("", commit)
	return slices.ContainsFunc(hidden, not(among(committed)))
}

func patchOf(changes []snapshot.Change, message string) gitrepo.Patch {
	patch := gitrepo.Patch{Message: message}
	for _, c := range changes {
		if c.New == nil {
			patch.Deleted = append(patch.Deleted, c.Path)
		} else {
			patch.Written = append(patch.Written, c.Path)
		}
	}
	return patch
}

// RestoreGit puts the repository in a recorded state; see gitrepo.Repo.Restore.
func (b Branch) RestoreGit(git *event.Git) (startWas string, err error) {
	if git == nil || !b.ws.HasRepo() {
		return "", nil
	}
	if b.ws.personIsMerging() {
		return "", gitrepo.ErrMerging
	}
	if startWas, err = b.ws.Repo.Restore(git, b.ws.indexes()); !errors.Is(err, gitrepo.ErrMoved) {
		b.ws.watch.git, b.ws.watch.stamp = git, ""
	}
	return startWas, err
}

// SwapGit is RestoreGit for a moment in which the person's own moves are to be lifted out too.
func (b Branch) SwapGit(git *event.Git) error {
	if git == nil || !b.ws.HasRepo() {
		return nil
	}
	err := b.ws.Repo.Swap(git, b.ws.indexes())
	b.ws.expect(git)
	return err
}

// Tidy removes what is no longer needed to restore a recorded state of the repository.
func (b Branch) Tidy(git *event.Git) {
	if git != nil {
		b.ws.indexes().Prune(git)
	}
}

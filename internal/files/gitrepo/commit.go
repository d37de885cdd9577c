package gitrepo

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/record/event"
)

// scratchIndex lies in the git directory, which git can write even inside the sandbox.
const scratchIndex = "furrow-index"

// A Patch names the paths to commit as they are in the work tree.
type Patch struct {
	Written, Deleted []string
	Message          string
}

// Commit commits a patch on top of g, and returns the state that has it, with those paths staged
// and the rest of the index as it was. No ref moves until that state is given to Restore.
func (r *Repo) Commit(g *event.Git, p Patch, indexes Indexes) (*event.Git, error) {
	scratch, done := r.scratch()
	defer done()
	if r.isClean(g) && r.memo.clean.serves(p) {
		return scratch.commitClean(g, p, indexes)
	}
	next := *g
	made, err := scratch.commit(g.Commit, p)
	if err != nil {
		return nil, err
	}
	next.Commit, next.Parent = made.commit, g.Commit
	index := scratch.Env.Get("GIT_INDEX_FILE")
	if err := indexes.lend(g.Index, index); err != nil {
		return nil, err
	}
	if err := scratch.stage(made.patch); err != nil {
		return nil, err
	}
	if next.Index, err = indexes.save(index); err == nil {
		scratch.noteIfClean(&next, made.tree)
	}
	return &next, err
}

// isClean reports whether a state is known to have nothing staged.
func (r *Repo) isClean(g *event.Git) bool {
	return r.memo != nil && g.Commit != "" && r.memo.clean.index == g.Index && r.memo.clean.commit == g.Commit
}

// commitClean is Commit where nothing is staged, so that one index does for the commit and for the result.
func (r *Repo) commitClean(g *event.Git, p Patch, indexes Indexes) (*event.Git, error) {
	clean, index := r.memo.clean, r.Env.Get("GIT_INDEX_FILE")
	r.memo.clean = cleanIndex{} // until this has worked
	if err := indexes.lend(g.Index, index); err != nil {
		return nil, err
	}
	made, err := r.commitIndex(g.Commit, clean.tree, p, clean.tracked)
	if err != nil {
		return nil, err
	}
	next := *g
	next.Commit, next.Parent = made.commit, g.Commit
	if next.Index, err = indexes.save(index); err != nil {
		return nil, err
	}
	for _, path := range p.Deleted {
		delete(clean.tracked, path)
	}
	for _, path := range made.patch.Written {
		clean.tracked[strings.TrimPrefix(path, "./")] = true
	}
	r.memo.clean = cleanIndex{next.Index, next.Commit, made.tree, clean.tracked, clean.marked}
	return &next, nil
}

// CommitFrom commits a patch whose files lie in another directory, and returns the new commit.
func (r *Repo) CommitFrom(dir, parent string, p Patch) (string, error) {
	scratch, done := r.scratch()
	defer done()
	scratch.Root = dir
	made, err := scratch.commit(parent, p)
	return made.commit, err
}

// CreateBranch makes a branch that must not exist yet.
func (r *Repo) CreateBranch(name, commit string) error {
	_, err := r.git(nil, "branch", "--no-track", "--", name, commit)
	return err
}

func (r *Repo) scratch() (*Repo, func()) {
	index := filepath.Join(r.GitDir, scratchIndex)
	remove := func() { _, _ = os.RemoveAll(index), os.RemoveAll(index+".lock") }
	remove()
	return r.with("GIT_INDEX_FILE", index), remove
}

// made is a commit, which is its parent itself if the patch changed nothing that git tracks.
type made struct {
	commit, tree string
	patch        Patch // the part that it took
}

func (r *Repo) commit(parent string, p Patch) (made, error) {
	if _, err := r.git(nil, "read-tree", cmp.Or(parent, "--empty")); err != nil {
		return made{}, err
	}
	before, err := r.git(nil, "write-tree")
	if err != nil {
		return made{}, err
	}
	return r.commitIndex(parent, before, p, nil)
}

// commitIndex commits a patch over the index, which has the parent's tree. tracked lists paths that are
// known to be in it.
func (r *Repo) commitIndex(parent, before string, p Patch, tracked map[string]bool) (_ made, err error) {
	if p.Written, err = r.committable(p.Written, tracked); err != nil {
		return made{}, err
	}
	if err := r.stage(p); err != nil {
		return made{}, err
	}
	tree, err := r.git(nil, "write-tree")
	if err != nil || tree == before {
		return made{parent, tree, p}, err
	}
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	commit, err := r.git(strings.NewReader(p.Message), args...)
	if err != nil { // git may not know who the person is
		for _, role := range []string{"AUTHOR", "COMMITTER"} {
			r = r.with("GIT_"+role+"_NAME", "furrow").with("GIT_"+role+"_EMAIL", "furrow@localhost")
		}
		commit, err = r.git(strings.NewReader(p.Message), args...)
	}
	return made{commit, tree, p}, err
}

// committable leaves out what git ignores, and what belongs to a nested repository.
func (r *Repo) committable(paths []string, tracked map[string]bool) ([]string, error) {
	var candidates []string
	for _, p := range paths {
		if NestedIn(r.Root, p) == "" {
			candidates = append(candidates, "./"+p) // or a leading colon would be pathspec magic
		}
	}
	if !slices.ContainsFunc(candidates, func(p string) bool { return !tracked[p[len("./"):]] }) {
		return candidates, nil // git ignores nothing that it tracks
	}
	out, err := r.ask(joinZero(candidates), "check-ignore", "-z", "--stdin")
	ignored := slices.Sorted(slices.Values(splitZero(out)))
	return slices.DeleteFunc(candidates, func(p string) bool {
		_, found := slices.BinarySearch(ignored, p)
		return found
	}), err
}

func (r *Repo) stage(p Patch) error {
	if len(p.Deleted) > 0 {
		if _, err := r.git(joinZero(p.Deleted), "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return err
		}
	}
	if len(p.Written) == 0 {
		return nil
	}
	_, err := r.git(joinZero(p.Written), "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	return err
}

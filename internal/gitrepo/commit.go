package gitrepo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/event"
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
	next := *g
	var err error
	if next.Commit, p, err = scratch.commit(g.Commit, p); err != nil {
		return nil, err
	}
	next.Parent = g.Commit
	index := scratch.Env.Get("GIT_INDEX_FILE")
	if err := indexes.load(g.Index, index); err != nil {
		return nil, err
	}
	if err := scratch.stage(p); err != nil {
		return nil, err
	}
	next.Index, err = indexes.save(index)
	return &next, err
}

// CommitFrom commits a patch whose files lie in another directory, and returns the new commit.
func (r *Repo) CommitFrom(dir, parent string, p Patch) (string, error) {
	scratch, done := r.scratch()
	defer done()
	scratch.Root = dir
	commit, _, err := scratch.commit(parent, p)
	return commit, err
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

// commit returns the parent itself if the patch changes nothing that git tracks. It also returns
// the part of the patch that it took.
func (r *Repo) commit(parent string, p Patch) (string, Patch, error) {
	base := "--empty"
	if parent != "" {
		base = parent
	}
	if _, err := r.git(nil, "read-tree", base); err != nil {
		return "", p, err
	}
	before, err := r.git(nil, "write-tree")
	if err != nil {
		return "", p, err
	}
	if p.Written, err = r.committable(p.Written); err != nil {
		return "", p, err
	}
	if err := r.stage(p); err != nil {
		return "", p, err
	}
	tree, err := r.git(nil, "write-tree")
	if err != nil || tree == before {
		return parent, p, err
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
	return commit, p, err
}

// committable leaves out what git ignores, and what belongs to a nested repository.
func (r *Repo) committable(paths []string) ([]string, error) {
	var candidates []string
	for _, p := range paths {
		if NestedIn(r.Root, p) == "" {
			candidates = append(candidates, "./"+p) // or a leading colon would be pathspec magic
		}
	}
	if len(candidates) == 0 {
		return nil, nil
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

package gitrepo

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/record/event"
)

// inner returns the submodule or other repository at a path of the work tree, or nil.
func (r *Repo) inner(path string) *Repo {
	repo := r.module(path)
	if repo == nil {
		repo = At(filepath.Join(r.Root, path), r.Env)
	}
	if repo != nil {
		repo.Run = r.Run
	}
	return repo
}

// UncommittedInside lists the uncommitted paths of the repositories within this one, at any depth.
// uncommitted is this one's own list, in which an untracked repository ends in a slash. One that git
// cannot read has none.
func (r *Repo) UncommittedInside(uncommitted []string) (paths []string) {
	dirs := slices.DeleteFunc(slices.Clone(uncommitted), func(path string) bool { return !strings.HasSuffix(path, "/") })
	index, _ := r.git(nil, "ls-files", "--stage", "-z")
	for _, entry := range splitZero(index) {
		if head, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(head, "160000 ") {
			dirs = append(dirs, path+"/")
		}
	}
	for _, dir := range dirs {
		repo := r.inner(dir)
		if repo == nil {
			continue
		}
		status, _ := repo.git(nil, "status", "--porcelain", "--no-renames", "--untracked-files=all", "--ignore-submodules", "-z")
		var own []string
		for _, entry := range splitZero(status) {
			own = append(own, entry[len("XY "):])
		}
		for _, path := range append(own, repo.UncommittedInside(own)...) {
			paths = append(paths, dir+path)
		}
	}
	return paths
}

// A Holder is the repository that tracks some files of a work tree: its own, or one within it.
type Holder struct {
	*Repo
	Dir   string     // where it is in the work tree, with a closing slash; "" at the top
	State *event.Git // as recorded; for one that is not a submodule, only the commit that it is at now
}

// HolderOf returns the innermost repository that holds a path.
func (r *Repo) HolderOf(g *event.Git, path string) Holder {
	h := Holder{r, "", g}
	for {
		dir := NestedIn(h.Root, path[len(h.Dir):])
		repo := h.inner(dir)
		if dir == "" || repo == nil {
			return h
		}
		state := &event.Git{}
		if i := slices.IndexFunc(h.State.Modules, func(m event.Module) bool { return m.Path == dir }); i >= 0 {
			state = &h.State.Modules[i].Git
		} else {
			state.Commit, _ = repo.Resolve("HEAD")
		}
		h = Holder{repo, h.Dir + dir + "/", state}
	}
}

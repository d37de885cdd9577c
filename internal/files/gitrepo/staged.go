package gitrepo

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/event"
)

// Staged returns the content of those of some paths that a state has staged, as a checkout would write
// it. It runs no command if nothing is known to be staged.
func (r *Repo) Staged(g *event.Git, paths []string, indexes Indexes) (map[string][]byte, error) {
	if len(paths) == 0 || g.Index == "" || r.isClean(g) {
		return nil, nil
	}
	scratch, done := r.scratch()
	defer done()
	if err := indexes.lend(g.Index, scratch.Env.Get("GIT_INDEX_FILE")); err != nil {
		return nil, err
	}
	list := []string{"diff-index", "--cached", "--name-only", "--no-renames", "--diff-filter=AMT", "--ignore-submodules", "-z", g.Commit}
	if g.Commit == "" {
		list = []string{"ls-files", "-z"}
	}
	out, err := scratch.git(nil, list...)
	paths, staged := slices.Sorted(slices.Values(paths)), map[string][]byte{}
	for _, path := range splitZero(out) {
		if _, wanted := slices.BinarySearch(paths, path); wanted && err == nil {
			staged[path], err = scratch.output(nil, "cat-file", "--filters", ":./"+path)
		}
	}
	return staged, err
}

// LeftOut lists the files that a sparse checkout keeps out of the work tree. Without one it runs no command.
func (r *Repo) LeftOut() (paths []string, err error) {
	if !disk.Exists(filepath.Join(r.GitDir, "info", "sparse-checkout")) {
		return nil, nil
	}
	out, err := r.git(nil, "ls-files", "-t", "-z")
	for _, entry := range splitZero(out) {
		if path, skipped := strings.CutPrefix(entry, "S "); skipped {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// Stashed gives each path that has been stashed on a branch since a moment the commit that holds it, as
// far as git can tell.
func (r *Repo) Stashed(branch string, since time.Time) map[string]string {
	stashed := map[string]string{}
	entries, _ := r.reflog("refs/stash")
	for _, e := range slices.Backward(entries) {
		at, _ := strconv.ParseInt(strings.TrimSuffix(e.when[strings.IndexByte(e.when, '{')+1:], "}"), 10, 64)
		if at < since.Unix() || !strings.Contains(e.message, " "+event.ShortBranch(branch)+": ") {
			continue
		}
		untracked, _ := r.Resolve(e.to + "^3")
		for commit, base := range map[string]string{e.to: e.to + "^", untracked: ""} {
			paths, _ := r.Changed(base, commit)
			for _, path := range paths {
				stashed[path] = commit
			}
		}
	}
	return stashed
}

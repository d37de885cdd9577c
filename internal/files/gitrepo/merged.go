package gitrepo

import (
	"bytes"
	"slices"
	"strings"
)

// mostSearched is how many of the commits that change a branch's files are searched for its work.
const mostSearched = 30

// HasMerged reports whether HEAD has had the changes of a branch, some paths aside: by a merge, a squash or a
// rebase, and whatever it has made of them since. In doubt it has not.
func (r *Repo) HasMerged(branch string, aside []string) bool {
	paths := []string{"--", "."}
	for _, path := range aside {
		paths = append(paths, ":(exclude,literal)"+path)
	}
	base, err := r.git(nil, "merge-base", "HEAD", branch)
	if err != nil {
		return false
	}
	patch, err := r.output(nil, slices.Concat([]string{"diff-tree", "-p", "--binary", "--full-index", base, branch}, paths)...)
	if err != nil || len(patch) == 0 {
		return err == nil
	}
	changed, _ := r.Changed(base, branch)
	args := []string{"rev-list", "--first-parent", "--reverse", base + "..HEAD", "--"}
	for _, path := range changed[:min(len(changed), 1000)] {
		args = append(args, ":(literal)"+path)
	}
	out, _ := r.git(nil, args...)
	commits := strings.Fields(out)
	return slices.ContainsFunc(append([]string{"HEAD"}, commits[:min(len(commits), mostSearched)]...), func(commit string) bool {
		_, err := r.editTree(commit, func(scratch *Repo) error { // only changes that are there can be taken out
			_, err := scratch.git(bytes.NewReader(patch), "apply", "--cached", "--reverse", "--check", "--whitespace=nowarn")
			return err
		})
		return err == nil
	})
}

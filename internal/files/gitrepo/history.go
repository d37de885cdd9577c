package gitrepo

import (
	"io"
	"iter"
	"strings"
)

// A Past commit is one step of a history that furrow did not make.
type Past struct {
	ID, Tree, Message string
	Patch             io.Reader // as snapshot.Store.BarePatch writes one
}

// History yields the commits of a revision range along first parents, oldest first.
func (r *Repo) History(revisions string) iter.Seq2[Past, error] {
	return func(yield func(Past, error) bool) {
		out, err := r.git(nil, "log", "--first-parent", "--reverse", "--no-show-signature", "-z", "--format=%H %T %B", "--end-of-options", revisions, "--")
		if err != nil {
			yield(Past{}, err)
			return
		}
		for _, entry := range splitZero(out) {
			var past Past
			past.ID, entry, _ = strings.Cut(entry, " ")
			past.Tree, past.Message, _ = strings.Cut(entry, " ")
			patch, err := r.git(nil, "diff-tree", "-r", "-p", "-U0", "--no-renames", "--full-index", "--no-prefix",
				"--root", "--no-commit-id", "--diff-merges=first-parent", past.ID)
			past.Patch = strings.NewReader(patch + "\n")
			if !yield(past, err) {
				return
			}
		}
	}
}

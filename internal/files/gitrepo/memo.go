package gitrepo

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
)

// A memo holds what git has said, for as long as that is sure to be true. It spares most of the commands
// that a step would need, which are the greater part of its cost.
type memo struct {
	refFiles map[string]string // the files that refs was read from
	refs     Moves
	clean    cleanIndex
}

// A cleanIndex is a saved index that has just the tree of a commit: nothing is staged.
type cleanIndex struct {
	index, commit, tree string
	tracked             map[string]bool
	marked              []string // the few entries that git passes over, such as furrow.toml in a generation
}

// serves reports whether a patch can be staged in the index, which it cannot where an entry is marked.
func (c cleanIndex) serves(p Patch) bool {
	return !slices.ContainsFunc(slices.Concat(p.Written, p.Deleted), func(path string) bool {
		return slices.ContainsFunc(c.marked, func(marked string) bool {
			return strings.HasPrefix(path+"/", marked+"/") || strings.HasPrefix(marked, path+"/")
		})
	})
}

// Open returns a repository whose git runs through run, and that remembers git's answers.
func Open(root, gitDir, commonDir string, run proc.Runner, env proc.Env) *Repo {
	return &Repo{Root: root, GitDir: gitDir, CommonDir: commonDir, Run: run, Env: env, memo: &memo{}}
}

// refFiles reads whatever decides where HEAD and some refs point.
func (r *Repo) refFiles(refs []string) map[string]string {
	read := func(dir, name string) string {
		content, err := disk.ReadNoLink(filepath.Join(dir, name), 64<<10)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return rand.Text() // which equals nothing
		}
		return string(content)
	}
	files := map[string]string{
		"HEAD": read(r.GitDir, "HEAD"), "packed": stampOf(r.CommonDir, "packed-refs"),
		"tables": read(r.GitDir, "reftable/tables.list") + read(r.CommonDir, "reftable/tables.list"),
	}
	for _, ref := range refs {
		files[ref] = read(r.CommonDir, ref)
	}
	return files
}

func (m *memo) recall(files map[string]string) (Moves, bool) {
	if m == nil || !maps.Equal(files, m.refFiles) {
		return Moves{}, false
	}
	return Moves{Branch: m.refs.Branch, Head: m.refs.Head, tips: maps.Clone(m.refs.tips)}, true
}

// remember keeps an answer only if HEAD is on one of the refs, since no other's file is watched.
func (m *memo) remember(files map[string]string, refs Moves) {
	if m != nil && files["HEAD"] == "ref: "+refs.Branch+"\n" && refs.tips[refs.Branch] != "" {
		m.refFiles, m.refs = files, Moves{Branch: refs.Branch, Head: refs.Head, tips: maps.Clone(refs.tips)}
	}
}

// moved notes a move of furrow's own. If the ref's file does not then read so, git is asked again.
func (m *memo) moved(ref, to string) {
	if m == nil || m.refs.tips[ref] == "" || to == "" {
		return
	}
	if m.refFiles[ref], m.refs.tips[ref] = to+"\n", to; m.refs.Branch == ref {
		m.refs.Head = to
	}
}

// noteIfClean looks at a scratch index that has been saved for a state.
func (r *Repo) noteIfClean(g *event.Git, tree string) {
	if r.memo == nil {
		return
	}
	if own, err := r.git(nil, "write-tree"); err != nil || own != tree {
		return
	}
	listing, err := r.git(nil, "ls-files", "-v", "-z")
	const mostMarked = 50
	clean := cleanIndex{index: g.Index, commit: g.Commit, tree: tree, tracked: map[string]bool{}}
	for _, line := range splitZero(listing) {
		tag, path, _ := strings.Cut(line, " ")
		if clean.tracked[path] = true; tag != "H" {
			clean.marked = append(clean.marked, path)
		}
	}
	if err == nil && len(clean.marked) <= mostMarked {
		r.memo.clean = clean
	}
}

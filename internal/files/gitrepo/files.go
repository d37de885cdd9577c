package gitrepo

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
)

// Excludes returns the ignore rules that lie outside the work tree: the global file, then info/exclude.
func (r *Repo) Excludes() (pattern.List, error) {
	global, err := r.GlobalIgnoreFile()
	var list pattern.List
	for _, path := range []string{global, filepath.Join(r.CommonDir, "info", "exclude")} {
		content, _ := disk.Read(path, 1<<20)
		list = append(list, pattern.Parse(string(content))...)
	}
	return list, err
}

// CopyIgnoresAbove gives another work tree the .gitignore files of the directories above one, which is relative to
// the root. If they ignore that directory as a whole it copies none, or nothing in it could be committed.
func (r *Repo) CopyIgnoresAbove(dir, to string) error {
	if dir == "." {
		return nil
	}
	ignored, err1 := r.ask(joinZero([]string{"./" + dir + "/any-file"}), "check-ignore", "-z", "--stdin")
	tracked, err2 := r.git(nil, "ls-files", "--", ":(literal)"+dir)
	if err := cmp.Or(err1, err2); err != nil || ignored != "" && tracked == "" {
		return err
	}
	if err := os.MkdirAll(filepath.Join(to, filepath.Dir(dir)), 0o700); err != nil {
		return err
	}
	for dir != "." {
		dir = filepath.Dir(dir)
		rules, err := disk.Read(filepath.Join(r.Root, dir, ".gitignore"), 1<<20)
		if err != nil {
			continue // git too goes on without one that it cannot read
		}
		if err := os.WriteFile(filepath.Join(to, dir, ".gitignore"), rules, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// GlobalIgnoreFile returns the path of the person's own ignore file, which need not exist.
func (r *Repo) GlobalIgnoreFile() (string, error) {
	global, err := r.ask(nil, "config", "--type=path", "core.excludesFile")
	config := cmp.Or(r.Env.Get("XDG_CONFIG_HOME"), filepath.Join(r.Env.Get("HOME"), ".config"))
	if global = cmp.Or(global, filepath.Join(config, "git", "ignore")); !filepath.IsAbs(global) {
		global = filepath.Join(r.Root, global)
	}
	return global, err
}

// Uncommitted lists the paths at which the work tree differs from a state's commit, sorted. Ignored
// files and submodules are left aside.
func (r *Repo) Uncommitted(g *event.Git, indexes Indexes) ([]string, error) {
	scratch, done := r.scratch() // since git diff writes to the index
	defer done()
	if err := indexes.load(g.Index, scratch.Env.Get("GIT_INDEX_FILE")); err != nil {
		return nil, err
	}
	compare := []string{"diff", "--name-only", "--no-renames", "--no-relative", "--ignore-submodules", "-z", g.Commit, "--"}
	if g.Commit == "" {
		compare = []string{"ls-files", "-z"}
	}
	changed, err1 := scratch.git(nil, compare...)
	added, err2 := scratch.git(nil, "ls-files", "--others", "--exclude-standard", "-z")
	return slices.Compact(slices.Sorted(slices.Values(splitZero(changed + "\x00" + added)))), errors.Join(err1, err2)
}

// Changed lists the files that differ between two commits, of which the first may be "".
func (r *Repo) Changed(from, to string) ([]string, error) {
	args := []string{"diff-tree", "-r", "--name-only", "--no-renames", "--ignore-submodules", "-z", from, to}
	if from == "" || to == "" {
		args = []string{"ls-tree", "-r", "--name-only", "-z", from + to}
	}
	if from == to {
		return nil, nil
	}
	out, err := r.git(nil, args...)
	return splitZero(out), err
}

// Holds reports whether a commit has another in its history.
func (r *Repo) Holds(commit, other string) bool {
	base, _ := r.ask(nil, "merge-base", commit, other)
	return base == other
}

// Edited lists those of some paths at which the work tree differs from a commit.
func (r *Repo) Edited(commit string, paths []string) ([]string, error) {
	scratch, done := r.scratch()
	defer done()
	if _, err := scratch.git(nil, "read-tree", cmp.Or(commit, "--empty")); err != nil {
		return nil, err
	}
	before, err := scratch.git(nil, "write-tree")
	if err != nil {
		return nil, err
	}
	var p Patch
	for _, path := range paths {
		if info, err := os.Lstat(filepath.Join(r.Root, path)); err == nil && !info.IsDir() {
			p.Written = append(p.Written, path)
		} else {
			p.Deleted = append(p.Deleted, path)
		}
	}
	if err := scratch.stage(p); err != nil {
		return nil, err
	}
	out, err := scratch.git(nil, "diff-index", "--cached", "--name-only", "--no-renames", "-z", before)
	return splitZero(out), err
}

// Content returns a file of a commit as a checkout would write it, or nil if there is none.
func (r *Repo) Content(commit, path string) []byte {
	out, err := r.output(nil, "cat-file", "--filters", commit+":./"+path)
	if err != nil || commit == "" {
		return nil
	}
	return append([]byte{}, out...)
}

// Merge returns ours with the changes from base to theirs, and whether they went in cleanly. With
// union, changes to the same place follow one another.
func (r *Repo) Merge(ours, base, theirs []byte, union bool) (merged []byte, clean bool, err error) {
	dir := filepath.Join(r.GitDir, "furrow-merge") // where git can read them from inside the sandbox
	defer os.RemoveAll(dir)
	args := []string{"merge-file", "--stdout", "--quiet"}
	if union {
		args = append(args, "--union")
	}
	err = errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700))
	for i, content := range [][]byte{ours, base, theirs} {
		args = append(args, filepath.Join(dir, []string{"ours", "base", "theirs"}[i]))
		err = errors.Join(err, os.WriteFile(args[len(args)-1], content, 0o600))
	}
	if err == nil {
		merged, err = r.output(nil, args...)
	}
	if failure := new(proc.Failure); errors.As(err, &failure) && failure.Ending == proc.Exited && (failure.Exit < 128 || failure.Exit == 255) {
		return nil, false, nil // conflicts, or a binary file
	}
	return merged, err == nil, err
}

// CheckedOutAgain reports whether git has written a file from a commit, or for "" from a state's index,
// since that state was recorded, as checkout, restore, reset --hard and stash do. Each leaves a new time
// in the index.
func (r *Repo) CheckedOutAgain(g *event.Git, from, path string, indexes Indexes) bool {
	scratch, done := r.scratch()
	defer done()
	if g.Index == "" || indexes.load(g.Index, scratch.Env.Get("GIT_INDEX_FILE")) != nil {
		return false
	}
	list := []string{"ls-files", "--stage", "--debug", "--", ":(literal)" + path}
	before, _ := scratch.git(nil, list...)
	now, _ := r.git(nil, list...)
	blob, _ := scratch.ask(nil, "rev-parse", "--quiet", "--verify", from+":./"+path)
	return blob != "" && now != before && strings.Contains(now, blob)
}

// NestedIn returns the submodule or other nested repository that holds a path of a work tree, or "".
func NestedIn(root, path string) (nested string) {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if disk.Exists(filepath.Join(root, dir, ".git")) {
			nested = dir
		}
	}
	return nested
}

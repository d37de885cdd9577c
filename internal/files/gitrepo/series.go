package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/furrow/furrow/internal/base/proc"
)

// A Logged commit is one of a branch's own.
type Logged struct {
	ID, Tree string
	Parents  []string
	Author   string // as git commit --author takes it
	Message  string
}

// Series lists the commits that lead to tip along first parents, oldest first, back to any that one of the
// others has. Of those, one that is "" or does not exist is passed over.
func (r *Repo) Series(tip string, others ...string) (commits []Logged, err error) {
	args := []string{"log", "--first-parent", "--reverse", "--no-show-signature", "-z", "--format=%H %T %P%n%an <%ae>%n%B", tip}
	for _, other := range others {
		if commit, _ := r.Resolve(other); commit != "" {
			args = append(args, "^"+commit)
		}
	}
	out, err := r.git(nil, append(args, "--")...)
	for _, entry := range splitZero(out) {
		lines := append(strings.SplitN(entry, "\n", 3), "", "")
		if ids := strings.Fields(lines[0]); len(ids) >= 2 {
			commits = append(commits, Logged{ID: ids[0], Tree: ids[1], Parents: ids[2:], Author: lines[1], Message: lines[2]})
		}
	}
	return commits, err
}

// Ahead counts the commits that a branch has and another commit lacks.
func (r *Repo) Ahead(branch, other string) int {
	out, _ := r.git(nil, "rev-list", "--count", other+".."+branch, "--")
	n, _ := strconv.Atoi(out)
	return n
}

// editTree returns a tree as some commands change it, in an index of their own.
func (r *Repo) editTree(tree string, edit func(*Repo) error) (string, error) {
	dir, err := os.MkdirTemp("", "furrow-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	scratch := r.with("GIT_INDEX_FILE", filepath.Join(dir, "index"))
	if _, err := scratch.git(nil, "read-tree", tree); err != nil {
		return "", err
	}
	if err := edit(scratch); err != nil {
		return "", err
	}
	return scratch.git(nil, "write-tree")
}

// TreeWithout returns a tree less the changes of a commit, some paths aside. It is an error if they cannot be taken out.
func (r *Repo) TreeWithout(tree string, commit Logged, aside []string) (string, error) {
	args := []string{"diff-tree", "-p", "--binary", "--full-index", commit.ID, commit.ID + "^", "--", "."}
	for _, path := range aside {
		args = append(args, ":(exclude,literal)"+path)
	}
	patch, err := r.output(nil, args...)
	if err != nil {
		return "", err
	}
	return r.editTree(tree, func(scratch *Repo) error {
		_, err := scratch.git(bytes.NewReader(patch), "apply", "--cached", "--3way", "--whitespace=nowarn")
		return err
	})
}

// TreeLessNew returns a tree less the paths that match and that a commit lacks, and lists the other paths
// at which the two differ.
func (r *Repo) TreeLessNew(tree, commit string, match func(path string) bool) (_ string, others []string, err error) {
	out, err := r.git(nil, "diff-tree", "-r", "-z", "--no-renames", tree, commit)
	var entries []string
	for pair := range slices.Chunk(splitZero(out), 2) { // ":mode mode id id status", and the path
		if fields := strings.Fields(pair[0]); fields[4] == "D" && match(pair[1]) {
			entries = append(entries, fields[1]+" "+fields[3]+"\t"+pair[1])
		} else {
			others = append(others, pair[1])
		}
	}
	if err != nil || len(entries) == 0 {
		return tree, others, err
	}
	tree, err = r.editTree(tree, func(scratch *Repo) error {
		_, err := scratch.git(joinZero(entries), "update-index", "-z", "--index-info")
		return err
	})
	return tree, others, err
}

// HasFile reports whether a commit has a path.
func (r *Repo) HasFile(commit, path string) bool {
	_, err := r.git(nil, "cat-file", "-e", commit+":"+path)
	return err == nil
}

// TreeOf returns a commit's tree.
func (r *Repo) TreeOf(commit string) (string, error) {
	return r.git(nil, "rev-parse", commit+"^{tree}")
}

// asPerson runs git as the person would in their terminal: with their hooks, and able to ask for a passphrase.
func (r *Repo) asPerson(args ...string) (string, error) {
	git, err := r.Env.LookPath("git")
	if err != nil {
		return "", err
	}
	out, err := proc.Runner(proc.Attended).Output(context.Background(), proc.Cmd{Argv: append([]string{git}, args...), Dir: r.Root, Env: r.Env})
	return strings.TrimSpace(string(out)), err
}

// HooksDir returns the directory of the hooks that run in this working tree.
func (r *Repo) HooksDir() (string, error) {
	return r.asPerson("rev-parse", "--path-format=absolute", "--git-path", "hooks")
}

// A Draft is a commit that is yet to be made.
type Draft struct {
	Tree, Message string
	Author        string   // "" for the person
	Merges        []string // its parents after the first
}

// CommitAsPerson checks a draft's files out, and commits them with signing and the hooks in a directory.
func (r *Repo) CommitAsPerson(d Draft, hooks string) error {
	message := filepath.Join(r.GitDir, "furrow-message")
	_, err := r.git(nil, "read-tree", "--reset", "-u", d.Tree)
	if err = errors.Join(err, os.WriteFile(message, []byte(d.Message), 0o600)); err == nil && len(d.Merges) > 0 {
		err = os.WriteFile(filepath.Join(r.GitDir, "MERGE_HEAD"), []byte(strings.Join(d.Merges, "\n")+"\n"), 0o600)
	}
	if err != nil {
		return err
	}
	args := []string{"-c", "core.hooksPath=" + hooks, "-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "--quiet", "--cleanup=whitespace", "--file", message}
	if d.Author != "" {
		args = append(args, "--author", d.Author)
	}
	_, err = r.asPerson(args...)
	return err
}

// PushRemote returns the remote to which work that starts from a branch goes, or "" if there is none.
func (r *Repo) PushRemote(branch string) string {
	setting := func(key string) string {
		value, _ := r.ask(nil, "config", "--get", key)
		return value
	}
	out, _ := r.git(nil, "remote")
	remotes := strings.Fields(out)
	for _, name := range slices.Concat([]string{setting("branch." + branch + ".pushRemote"), setting("remote.pushDefault"), setting("branch." + branch + ".remote"), "origin"}, remotes) {
		if slices.Contains(remotes, name) {
			return name
		}
	}
	return ""
}

// Unpushed lists the subjects of the commits that lead to some tips, and that no remote is known to have.
func (r *Repo) Unpushed(tips ...string) ([]string, error) {
	out, err := r.git(nil, slices.Concat([]string{"log", "--no-show-signature", "-z", "--format=%h %s"}, tips, []string{"--not", "--remotes", "--"})...)
	return splitZero(out), err
}

// OnARemote reports whether some remote is known to have a branch of this name.
func (r *Repo) OnARemote(branch string) bool {
	out, _ := r.git(nil, "for-each-ref", "--count=1", "refs/remotes/*/"+branch)
	return out != ""
}

// Push pushes a branch as the person, and never by force.
func (r *Repo) Push(remote, branch string) error {
	_, err := r.asPerson("push", "--quiet", "--set-upstream", "--", remote, "refs/heads/"+branch)
	return err
}

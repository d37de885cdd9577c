package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
)

// A Mirror is a repository that follows one on another machine, so that an agent and the gates there find its
// history. Nothing ever goes back from it.
type Mirror struct{ Repo *Repo }

// An Outline is what a mirror needs beside the objects.
type Outline struct {
	Tags    string `json:"tags,omitempty"`    // as commands for git update-ref
	Shallow string `json:"shallow,omitempty"` // the commits whose parents are left out
	Exclude string `json:"exclude,omitempty"` // the repository's own ignore rules
}

// OutlineOf describes the history that leads to a commit.
func OutlineOf(r *Repo, commit string) (o Outline, err error) {
	shallow, _ := disk.ReadNoLink(filepath.Join(r.CommonDir, "shallow"), 1<<20)
	exclude, _ := disk.ReadNoLink(filepath.Join(r.CommonDir, "info", "exclude"), 1<<20)
	o.Shallow, o.Exclude = string(shallow), string(exclude)
	o.Tags, err = r.git(nil, "for-each-ref", "--merged", commit, "--format=update %(refname) %(objectname)", "refs/tags")
	return o, err
}

// PackHistory writes a git pack with what leads to a commit, less what leads to one that a mirror has.
func PackHistory(r *Repo, commit, have string, to io.Writer) error {
	wanted := commit + "\n"
	if have != "" {
		wanted += "^" + have + "\n"
	}
	// It may be too large for the confined git, which holds output in memory. With no protocol it starts nothing.
	direct := *r
	direct.Run = func(ctx context.Context, cmd proc.Cmd) (proc.Result, error) {
		cmd.Stdout, cmd.Env = to, cmd.Env.With("GIT_ALLOW_PROTOCOL", "none")
		return proc.Direct(ctx, cmd)
	}
	_, err := direct.output(strings.NewReader(wanted), "pack-objects", "-q", "--revs", "--thin", "--include-tag", "--missing=allow-any", "--delta-base-offset", "--stdout")
	return err
}

// MakeMirror makes a repository in dir, before any agent has been there, from a pack of PackHistory's.
func MakeMirror(dir string, env proc.Env, commit string, o Outline, pack io.Reader) error {
	outside, args := &Repo{Root: dir, Run: proc.Direct, Env: env.Without(Redirects)}, []string{"init", "--quiet", "--template="}
	if len(commit) == 64 {
		args = append(args, "--object-format=sha256")
	}
	if _, err := outside.git(nil, args...); err != nil {
		return err
	}
	r := At(dir, env)
	if r == nil {
		return errors.New("git init made no repository")
	}
	// Submodules come as plain files. The name is only for commits that never leave this machine.
	config, err := os.OpenFile(filepath.Join(r.GitDir, "config"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(config, "[diff]\n\tignoreSubmodules = all\n[user]\n\tname = furrow\n\temail = furrow@localhost\n")
	if err = errors.Join(err, config.Close()); err == nil && o.Shallow != "" {
		err = os.WriteFile(filepath.Join(r.GitDir, "shallow"), []byte(o.Shallow), 0o644)
	}
	if err == nil {
		info := filepath.Join(r.GitDir, "info")
		err = errors.Join(os.MkdirAll(info, 0o755), os.WriteFile(filepath.Join(info, "exclude"), []byte(o.Exclude), 0o644))
	}
	if err == nil && commit != "" {
		_, err = r.git(pack, "index-pack", "--stdin")
	}
	if err == nil && o.Tags != "" {
		_, err = r.git(strings.NewReader(o.Tags+"\n"), "update-ref", "--stdin")
	}
	return err
}

// Receive takes in a later pack.
func (m Mirror) Receive(pack io.Reader) error {
	_, err := m.Repo.git(pack, "unpack-objects", "-q")
	return err
}

// Stand puts HEAD, its branch and the index at a commit, whatever an agent has done with them.
func (m Mirror) Stand(branch, commit string) error {
	r, head := m.Repo, commit
	if branch != "" {
		head = "ref: " + branch
	}
	err := r.clearLocks(&event.Git{Branch: branch})
	for _, name := range unfinished() {
		err = errors.Join(err, os.RemoveAll(filepath.Join(r.GitDir, name)))
	}
	if now, _ := disk.ReadNoLink(filepath.Join(r.GitDir, "HEAD"), 4096); err == nil && string(now) != head+"\n" {
		err = disk.Replace(filepath.Join(r.GitDir, "HEAD"), []byte(head+"\n"), 0o644)
	}
	if err == nil && commit != "" {
		_, err = r.git(nil, "reset", "--quiet", "--mixed", commit, "--")
	}
	return err
}

// Package gitrepo works on the person's git repository and on clones of it: furrow's branch and
// commits, and putting back whatever an agent did with git. It never writes in the work tree.
package gitrepo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/crash"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
)

// A Repo is a repository with a work tree. Its paths are fixed when it is found, so nothing that
// an agent does afterwards can lead furrow to another repository.
type Repo struct {
	Root      string
	GitDir    string
	CommonDir string // differs from GitDir in a linked worktree

	// Run starts git. An agent can write the repository's configuration, and with it make git run
	// filters, so this must confine git as it does the agent.
	Run proc.Runner
	Env proc.Env

	memo *memo // nil if nothing is remembered
}

// Redirects reports whether an environment variable would point git at some other repository.
func Redirects(name string) bool {
	return slices.Contains([]string{
		"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES",
		"GIT_NAMESPACE", "GIT_PREFIX", "GIT_CONFIG", "GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
	}, name)
}

// At returns the repository that Clone made in dir, or nil if it is no longer there.
func At(dir string, env proc.Env) *Repo {
	gitDir := filepath.Join(dir, ".git")
	r := &Repo{Root: dir, GitDir: gitDir, CommonDir: gitDir, Run: proc.Direct, Env: env.Without(Redirects)}
	if !r.Exists() {
		return nil
	}
	return r
}

// Exists reports whether the repository is still where it was found.
func (r *Repo) Exists() bool {
	info, err := os.Lstat(r.GitDir)
	return err == nil && info.IsDir() && disk.Exists(filepath.Join(r.CommonDir, "objects"))
}

func (r *Repo) git(stdin io.Reader, args ...string) (string, error) {
	out, err := r.output(stdin, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

func (r *Repo) output(stdin io.Reader, args ...string) ([]byte, error) {
	git, err := r.Env.LookPath("git")
	if err != nil {
		return nil, err
	}
	env := append(slices.Clone(r.Env), "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0")
	if r.GitDir != "" {
		env = append(env, "GIT_DIR="+r.GitDir, "GIT_WORK_TREE="+r.Root)
	}
	argv := []string{git}
	for _, setting := range []string{
		"core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false", "core.safecrlf=false",
		"core.fsync=committed", "core.logAllRefUpdates=true", "gc.auto=0", "maintenance.auto=false",
	} {
		argv = append(argv, "-c", setting)
	}
	out, err := r.Run.Output(context.Background(), proc.Cmd{Argv: append(argv, args...), Dir: r.Root, Env: env, Stdin: stdin})
	if args[0] == "update-ref" || args[0] == "symbolic-ref" || args[0] == "clone" {
		crash.Point()
	}
	if failure := new(proc.Failure); errors.As(err, &failure) && r.GitDir != "" && (failure.Exit > 1 || failure.Stderr != "") {
		err = disk.Diagnose(r.CommonDir, disk.DiagnoseGit(err))
	}
	if err != nil {
		err = fmt.Errorf("git %s: %w", args[0], err)
	}
	return out, err
}

// ask runs a git command for which exit status 1 means "no" or "none".
func (r *Repo) ask(stdin io.Reader, args ...string) (string, error) {
	out, err := r.git(stdin, args...)
	if failure := new(proc.Failure); errors.As(err, &failure) && failure.Exit == 1 && failure.Ending == proc.Exited && !disk.NoRoom(err) {
		return "", nil
	}
	return out, err
}

// with returns the repository with one more variable in git's environment.
func (r *Repo) with(name, value string) *Repo {
	other := *r
	other.Env = r.Env.With(name, value)
	return &other
}

// Resolve returns the commit that a name stands for, or "" if there is none.
func (r *Repo) Resolve(name string) (string, error) {
	if name == "" {
		return "", nil
	}
	return r.ask(nil, "rev-parse", "--quiet", "--verify", name+"^{commit}")
}

// Tracked lists the files in the index that lie in dir, relative to dir.
func (r *Repo) Tracked(dir string) ([]string, error) {
	prefix, _ := disk.Inside(r.Root, dir)
	out, err := r.git(nil, "ls-files", "-z", "--", ":(literal)"+prefix)
	paths := splitZero(out)
	for i := range paths {
		paths[i] = strings.TrimPrefix(paths[i], prefix+"/")
	}
	return slices.Compact(paths), err
}

// Knows reports whether a path is in the index, or in any commit that a ref or a reflog leads to.
func (r *Repo) Knows(path string) (bool, error) {
	relative, inside := disk.Inside(r.Root, path)
	if !inside {
		return false, nil
	}
	staged, err := r.Tracked(path)
	if err != nil || len(staged) > 0 {
		return true, err
	}
	commit, err := r.git(nil, "rev-list", "-1", "--all", "--reflog", "--full-history", "--", ":(literal)"+relative)
	return commit != "", err
}

// Exclude adds lines to .git/info/exclude, unless they are there.
func (r *Repo) Exclude(lines ...string) error {
	path := filepath.Join(r.CommonDir, "info", "exclude")
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	missing := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(strings.Split(string(old), "\n"), line) })
	if len(missing) == 0 {
		return nil
	}
	if len(old) > 0 && old[len(old)-1] != '\n' {
		old = append(old, '\n')
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return disk.Replace(path, append(old, strings.Join(missing, "\n")+"\n"...), 0o644)
}

// HooksDigest changes whenever git's configuration or a hook does: whatever could make a plain git
// command do something else.
func (r *Repo) HooksDigest() string {
	config, _ := r.git(nil, "config", "--list", "-z")
	sum := sha256.New()
	fmt.Fprintf(sum, "%q", config)
	dirs := []string{filepath.Join(r.CommonDir, "hooks")}
	custom, _ := r.ask(nil, "config", "--type=path", "--get-all", "core.hooksPath")
	for dir := range strings.SplitSeq(custom, "\n") {
		if dir != "" && !filepath.IsAbs(dir) {
			dir = filepath.Join(r.Root, dir)
		}
		dirs = append(dirs, dir)
	}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if info, err := os.Stat(filepath.Join(dir, entry.Name())); err == nil && info.Mode().IsRegular() {
				content, _ := disk.Read(filepath.Join(dir, entry.Name()), 1<<20)
				fmt.Fprintf(sum, "%q %v %d %q", entry.Name(), info.Mode(), info.Size(), content)
			}
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:12])
}

func splitZero(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return r == 0 })
}

func joinZero(items []string) io.Reader {
	return strings.NewReader(strings.Join(items, "\x00") + "\x00")
}

package gitrepo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
)

// Find returns the repository whose work tree holds dir, or nil. One that git will not read is an
// error, since going on without it would leave part of the work tree unguarded.
func Find(dir string, env proc.Env) (*Repo, error) {
	r := &Repo{Root: dir, Run: proc.Direct, Env: env.Without(Redirects)}
	out, err := r.git(nil, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
	paths := strings.Split(out, "\n")
	if err != nil || len(paths) != 3 {
		root := rootOf(dir, r.Env)
		if root == "" {
			return nil, nil
		}
		if err := r.checkVersion(); err != nil {
			return nil, err
		}
		return nil, errors.Join(fmt.Errorf("git cannot read the repository in %s; mend it, or move .git aside", root), err)
	}
	if err := r.checkVersion(); err != nil {
		return nil, err
	}
	r.Root, r.GitDir, r.CommonDir = disk.RealPath(paths[0]), disk.RealPath(paths[1]), disk.RealPath(paths[2])
	return r, nil
}

// FindHistory is Find for a caller that only reads commits, so a bare repository will do.
func FindHistory(dir string, env proc.Env) (*Repo, error) {
	r := &Repo{Root: dir, Run: proc.Direct, Env: env.Without(Redirects)}
	if _, err := r.git(nil, "rev-parse", "--git-dir"); err == nil {
		return r, nil
	}
	return Find(dir, env)
}

func (r *Repo) checkVersion() error {
	out, _ := r.git(nil, "version")
	var major, minor int
	if n, _ := fmt.Sscanf(out, "git version %d.%d", &major, &minor); n == 2 && (major < 2 || major == 2 && minor < 32) {
		return fmt.Errorf("%s is too old: install git 2.32 or newer", out)
	}
	return nil
}

// rootOf returns the nearest directory that has a .git, looking no further up than git would.
func rootOf(dir string, env proc.Env) string {
	if disk.Exists(filepath.Join(dir, ".git")) {
		return dir
	}
	isCeiling := func(ceiling string) bool { return ceiling != "" && disk.RealPath(filepath.Clean(ceiling)) == dir }
	for dir != filepath.Dir(dir) && disk.SameDevice(dir, filepath.Dir(dir)) {
		if dir = filepath.Dir(dir); slices.ContainsFunc(filepath.SplitList(env.Get("GIT_CEILING_DIRECTORIES")), isCeiling) {
			break
		}
		// Some sandboxes leave an empty .git in the directories that they guard.
		if entries, err := os.ReadDir(filepath.Join(dir, ".git")); disk.Exists(filepath.Join(dir, ".git")) && (err != nil || len(entries) > 0) {
			return dir
		}
	}
	return ""
}

package gitrepo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
)

// Clone makes dir, which is empty, a clone with no files checked out: the same branches, remotes,
// submodules, filters and identity. HEAD's branch is at commit, which is fetched from the repository in
// also if need be.
func (r *Repo) Clone(dir, commit, also string) (*Repo, error) {
	outside := &Repo{Root: dir, Run: r.Run, Env: r.Env}
	if _, err := outside.git(nil, "clone", "--quiet", "--mirror", "--template=", "--", r.Root, ".git"); err != nil {
		return nil, err
	}
	clone := At(dir, r.Env)
	if clone == nil {
		return nil, errors.New("git clone made no repository")
	}
	if err := errors.Join(clone.ownObjects(), clone.configureLike(r)); err != nil {
		return nil, err
	}
	if err := clone.copyState(r); err != nil {
		return nil, err
	}
	if also != "" && commit != "" {
		_, _ = clone.git(nil, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", also, commit) // without it, the work is simply uncommitted
	}
	if known, _ := clone.Resolve(commit); known != "" {
		if _, err := clone.git(nil, "update-ref", "HEAD", commit); err != nil {
			return nil, err
		}
	}
	if head, err := clone.Resolve("HEAD"); err != nil || head == "" {
		return clone, err
	}
	if _, err := clone.git(nil, "read-tree", "HEAD"); err != nil {
		return nil, err
	}
	return clone, clone.thinLike(r)
}

// ownObjects replaces the hard links that git clone has made, through which an agent could damage the original's
// objects. git itself can only copy every byte, where these copies are reflinks if the disk has them.
func (r *Repo) ownObjects() error {
	return filepath.WalkDir(filepath.Join(r.GitDir, "objects"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if err := disk.Clone(path, path+".own"); err != nil {
			return err
		}
		return os.Rename(path+".own", path)
	})
}

// copyState copies the submodules, info/, and what filters such as git-lfs and git-crypt keep beside
// git's own directories.
func (r *Repo) copyState(original *Repo) error {
	dirs := []string{filepath.Join(original.GitDir, "modules"), filepath.Join(original.CommonDir, "info"), filepath.Join(original.CommonDir, "lfs")}
	if filters, _ := original.ask(nil, "config", "--get-regexp", `^filter\.`); filters != "" {
		gits := []string{"branches", "hooks", "info", "lfs", "logs", "modules", "objects", "refs", "reftable", "rr-cache", "worktrees"}
		entries, _ := os.ReadDir(original.CommonDir)
		for _, entry := range entries {
			if entry.IsDir() && !slices.Contains(append(unfinished(), gits...), entry.Name()) {
				dirs = append(dirs, filepath.Join(original.CommonDir, entry.Name()))
			}
		}
	}
	for _, from := range dirs {
		to := filepath.Join(r.GitDir, filepath.Base(from))
		if !disk.Exists(from) {
			continue
		}
		if err := errors.Join(os.RemoveAll(to), disk.Copy(disk.RealPath(from), to)); err != nil {
			return err
		}
	}
	return nil
}

// thinLike leaves out what a sparse checkout leaves out of the original.
func (r *Repo) thinLike(original *Repo) error {
	patterns, err := os.ReadFile(filepath.Join(original.GitDir, "info", "sparse-checkout"))
	if err != nil {
		return nil
	}
	tagged, err1 := original.git(nil, "ls-files", "-t", "-z")
	tracked, err2 := r.Tracked(r.Root)
	var absent []string
	for _, line := range splitZero(tagged) {
		if path, skipped := strings.CutPrefix(line, "S "); skipped {
			if _, here := slices.BinarySearch(tracked, path); here {
				absent = append(absent, path)
			}
		}
	}
	info := filepath.Join(r.GitDir, "info")
	err = errors.Join(err1, err2, os.MkdirAll(info, 0o755), os.WriteFile(filepath.Join(info, "sparse-checkout"), patterns, 0o644))
	if err == nil && len(absent) > 0 {
		_, err = r.git(joinZero(absent), "update-index", "--skip-worktree", "-z", "--stdin")
	}
	return err
}

// AttachSubmodules ties each submodule's files, once they are in a clone, to the clone's own copy of
// its repository. As they came, they may lead to the original's.
func (r *Repo) AttachSubmodules() error {
	modules := filepath.Join(r.GitDir, "modules")
	if !disk.Exists(modules) {
		return nil
	}
	return filepath.WalkDir(r.Root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != ".git" {
			return err
		}
		if entry.IsDir() {
			return filepath.SkipDir
		}
		pointer, _ := disk.ReadNoLink(path, 4096)
		_, name, found := strings.Cut(strings.TrimSpace(string(pointer)), "/modules/")
		module := filepath.Join(modules, name)
		if !found || !filepath.IsLocal(name) || !disk.Exists(module) {
			return nil
		}
		there, _ := filepath.Rel(filepath.Dir(path), module)
		back, _ := filepath.Rel(module, filepath.Dir(path))
		_, err = r.git(nil, "config", "--file", filepath.Join(module, "config"), "core.worktree", back)
		return errors.Join(err, os.WriteFile(path, []byte("gitdir: "+there+"\n"), 0o644))
	})
}

// Overlook keeps git from reporting the files under these paths as deleted.
func (r *Repo) Overlook(paths []string) error {
	args := []string{"ls-files", "-z", "--"}
	for _, path := range paths {
		args = append(args, ":(literal)"+path)
	}
	tracked, err := r.git(nil, args...)
	if err == nil && tracked != "" {
		_, err = r.git(strings.NewReader(tracked), "update-index", "--skip-worktree", "-z", "--stdin")
	}
	return err
}

// copiedSettings say who commits, how files are checked out, and how remotes are reached.
const copiedSettings = `^(remote|branch|submodule|user|author|committer|filter|diff|merge|url|lfs|http|credential|protocol|ssh|fetch|transfer|git-crypt|transcrypt)\.` +
	`|^core\.(autocrlf|eol|sshcommand|gitproxy|askpass|excludesfile|attributesfile|sparsecheckout|sparsecheckoutcone)$`

// configureLike turns a mirror into a repository with the original's remotes in place of its own.
func (r *Repo) configureLike(original *Repo) error {
	remote, err := r.git(nil, "remote")
	if err != nil {
		return err
	}
	commands := [][]string{{"--remove-section", "remote." + remote}, {"core.bare", "false"}, {"core.logAllRefUpdates", "true"}}
	settings, err := original.ask(nil, "config", "--show-scope", "-z", "--get-regexp", copiedSettings)
	if err != nil {
		return err
	}
	for pair := range slices.Chunk(splitZero(settings), 2) {
		if pair[0] != "local" && pair[0] != "worktree" {
			continue
		}
		key, value, given := strings.Cut(pair[1], "\n")
		if !given {
			value = "true"
		}
		if strings.HasPrefix(key, "remote.") && strings.HasSuffix(key, "url") && !filepath.IsAbs(value) && disk.Exists(filepath.Join(original.Root, value)) {
			value = filepath.Join(original.Root, value) // a relative path would lead elsewhere from here
		}
		commands = append(commands, []string{"--add", "--", key, value})
	}
	for _, command := range commands {
		if _, err := r.git(nil, append([]string{"config", "--local"}, command...)...); err != nil {
			return err
		}
	}
	return nil
}

// SharedWith returns the latest commit that HEAD has in common with a clone's, or "".
func (r *Repo) SharedWith(clone *Repo) string {
	tip, _ := clone.Resolve("HEAD")
	base, _ := r.with("GIT_ALTERNATE_OBJECT_DIRECTORIES", strconv.Quote(filepath.Join(clone.CommonDir, "objects"))).git(nil, "merge-base", "HEAD", tip)
	return base
}

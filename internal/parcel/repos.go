package parcel

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
)

// perTree matches what each working tree of a repository has its own of.
var perTree = regexp.MustCompile(`^(\w*HEAD|MERGE_\w+|index|logs/HEAD|config\.worktree|info/sparse-checkout|modules)$`)

// listRepo lists files/.git. It is a whole repository there, even if here it is a linked worktree.
func (e *export) listRepo() error {
	if e.repo == nil {
		return nil
	}
	const name = filesName + "/.git"
	linked := e.repo.GitDir != e.repo.CommonDir
	err := e.listGit(e.repo.CommonDir, name, func(name string) bool { return linked && perTree.MatchString(name) })
	if err == nil && linked {
		err = e.listGit(e.repo.GitDir, name, nil)
	}
	if admin := e.manifest.Admin; err == nil && admin != "" {
		e.entries[name+"/worktrees"] = e.entries[name]
		err = e.listGit(filepath.Join(e.repo.CommonDir, "worktrees", admin), name+"/worktrees/"+admin, nil)
	}
	return err
}

// listNested lists the .git of a generation, a submodule or some other repository inside the task.
func (t *tree) listNested(path string, info fs.FileInfo) error {
	if info.IsDir() && info.Name() == ".git" {
		return t.listGit(path, t.nameOf(path), nil)
	}
	dir := pointee(path)
	_, inside := disk.Inside(t.root, dir)
	if !inside || !strings.Contains(dir, "/.git/modules/") || !disk.Exists(filepath.Join(dir, "HEAD")) || info.Name() != ".git" {
		t.left.links = append(t.left.links, path)
		return nil
	}
	relative, err := filepath.Rel(filepath.Dir(path), dir)
	t.entries[t.nameOf(path)] = entry{path: path, info: info, rewrite: func([]byte) ([]byte, error) { return []byte("gitdir: " + relative + "\n"), nil }}
	return err
}

// listGit lists what travels of a git directory, less its worktrees and the names that skip picks.
func (e *export) listGit(dir, as string, skip func(name string) bool) error {
	return walkGit(dir, func(path string, part gitPart) error {
		name, _ := disk.Inside(dir, path)
		info, err := os.Lstat(path)
		if err != nil {
			return err
		}
		if name == "worktrees" || skip != nil && skip(name) {
			if info.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		taken := entry{path: path, info: info, packed: strings.Contains("/"+name, "/objects/") && !strings.Contains("/"+name, "/lfs/")}
		switch part {
		case foreign:
			return e.noteForeign(path)
		case gitRoot:
			if disk.Exists(filepath.Join(path, "objects")) && disk.Exists(filepath.Join(path, "HEAD")) {
				e.gitDirs = append(e.gitDirs, path)
			}
		case reflog:
			taken.rewrite = e.redact
		case settings:
			taken.rewrite, err = e.plainSettings(path)
		}
		e.entries[filepath.Join(as, name)] = taken
		return err
	})
}

// noteForeign looks whether the repository can do without something that does not travel.
func (e *export) noteForeign(path string) error {
	dir, name := filepath.Split(path)
	if alternates, _ := os.ReadFile(filepath.Join(path, "alternates")); name == "info" && len(alternates) > 0 {
		return fault.Setupf("%s borrows objects from another repository: run git repack -a -d there, and remove %s", dir, filepath.Join(path, "alternates"))
	}
	if name == "rebase-merge" || name == "rebase-apply" || name == "sequencer" {
		return fault.Setupf("git is in the middle of a rebase or the like in %s: finish or abort that first", dir)
	}
	entries, _ := os.ReadDir(path)
	if name == "hooks" && slices.ContainsFunc(entries, func(hook fs.DirEntry) bool { return !strings.HasSuffix(hook.Name(), ".sample") }) {
		e.left.git = append(e.left.git, "hooks")
	}
	return nil
}

// plainSettings returns what rewrites a file of git's settings.
func (e *export) plainSettings(path string) (func([]byte) ([]byte, error), error) {
	all, err := readSettings(path, e.Env)
	var plain []byte
	for _, s := range all {
		e.sieve.learnText(s.value)
		switch section, _, _ := strings.Cut(s.key, "."); {
		case s.travels():
			if webLogin.MatchString(s.value) {
				s.value, e.left.git = webLogin.ReplaceAllString(s.value, "$1"), append(e.left.git, section+".*.url's login")
			}
			plain = append(plain, s.String()...)
		case !localKeys.MatchString(s.key): // the middle of a key may be an address with a password
			e.left.git = append(e.left.git, section+filepath.Ext(s.key))
		}
	}
	return func([]byte) ([]byte, error) { return e.redact(plain) }, err
}

package gitrepo

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
)

// CleanClone leaves in dir what a recursive clone of a commit would have. It needs no network: each
// submodule comes from the repository's own copy, and stays empty if there is none.
func (r *Repo) CleanClone(dir, commit string) error {
	clone, err := r.Clone(dir, commit, "")
	if err != nil {
		return err
	}
	clone.Run = r.Run
	if err := clone.Clean(); err != nil {
		return err
	}
	tree, err := clone.git(nil, "ls-tree", "-r", "-d", "-z", "HEAD")
	if err != nil {
		return err
	}
	// A nested clone that was committed by mistake is not declared, and nobody else gets its files.
	declared, _ := clone.ask(nil, "config", "-z", "--blob", "HEAD:.gitmodules", "--get-regexp", `\.path$`)
	for _, entry := range splitZero(tree) {
		head, path, _ := strings.Cut(entry, "\t")
		pinned, isLink := strings.CutPrefix(head, "160000 commit ")
		if !isLink {
			continue
		}
		from, to := filepath.Join(r.Root, path), filepath.Join(dir, path)
		if err := errors.Join(disk.RemoveAll(to), os.MkdirAll(to, 0o755)); err != nil {
			return err
		}
		if !slices.ContainsFunc(splitZero(declared), func(s string) bool { return strings.HasSuffix(s, "\n"+path) }) || !disk.Exists(filepath.Join(from, ".git")) {
			continue
		}
		module, _ := Find(from, r.Env)
		if module == nil || module.Root != disk.RealPath(from) { // git cannot read it, and the gates will say whether they need it
			continue
		}
		module.Run = r.Run
		if err := module.CleanClone(to, pinned); err != nil {
			return err
		}
	}
	return nil
}

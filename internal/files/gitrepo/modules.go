package gitrepo

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/event"
)

// module returns the submodule at a path, or nil unless its repository lies in this one's. A
// repository that lies in the work tree is saved with the files.
func (r *Repo) module(path string) *Repo {
	root := filepath.Join(r.Root, path)
	pointer, _ := disk.ReadNoLink(filepath.Join(root, ".git"), 4096)
	dir, found := strings.CutPrefix(strings.TrimSpace(string(pointer)), "gitdir: ")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(root, dir)
	}
	dir = disk.RealPath(dir)
	if _, inside := disk.Inside(filepath.Join(r.GitDir, "modules"), dir); !found || !inside || !filepath.IsLocal(path) {
		return nil
	}
	if module := (&Repo{Root: root, GitDir: dir, CommonDir: dir, Run: r.Run, Env: r.Env}); module.Exists() {
		return module
	}
	return nil
}

// stamp changes when git is used to change the repository, so a submodule that has not been costs no command.
func (r *Repo) stamp() string {
	return stampOf(r.GitDir, "HEAD", "logs/HEAD", "reftable/tables.list", "index")
}

// Modules records the submodules as they are, given what was recorded of them earlier.
func (r *Repo) Modules(earlier []event.Module, indexes Indexes) (modules []event.Module, err error) {
	if !disk.Exists(filepath.Join(r.GitDir, "modules")) {
		return nil, nil
	}
	settings, _ := r.ask(nil, "config", "--file", ".gitmodules", "-z", "--get-regexp", `^submodule\..*\.path$`)
	for _, setting := range splitZero(settings) {
		_, path, _ := strings.Cut(setting, "\n")
		module := r.module(path)
		if module == nil {
			continue
		}
		now := event.Module{Path: path, Stamp: module.stamp()}
		if i := slices.IndexFunc(earlier, func(m event.Module) bool { return m.Path == path && m.Stamp == now.Stamp }); i >= 0 {
			now.Git = earlier[i].Git
			now.Git.Modules, err = module.Modules(now.Git.Modules, indexes)
		} else {
			var git *event.Git
			git, err = module.Capture(&event.Git{}, indexes)
			now.Git = *git
		}
		if err != nil {
			return nil, fmt.Errorf("submodule %s: %w", path, err)
		}
		modules = append(modules, now)
	}
	return modules, nil
}

func (r *Repo) restoreModules(g *event.Git, indexes Indexes) (err error) {
	for _, recorded := range g.Modules {
		switch module := r.module(recorded.Path); {
		case module == nil:
		case module.stamp() == recorded.Stamp:
			err = errors.Join(err, module.restoreModules(&recorded.Git, indexes))
		default:
			if _, failed := module.Restore(&recorded.Git, indexes); !errors.Is(failed, ErrMoved) {
				err = errors.Join(err, failed)
			}
		}
	}
	return err
}

package parcel

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/debuglog"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
)

// A tree is a directory whose files are being listed: files/ or worktree/.
type tree struct {
	*export
	name, root string
	site       *generations.Site

	kept     []string             // travel even if they are ignored
	withheld map[string]*[]string // never travel; the value is the list that names them, or nil
}

// A workspace is the part of a tree that one set of ignore rules covers.
type workspace struct {
	root string
	scan snapshot.Scan
}

// listFiles decides which of the task's files travel.
func (e *export) listFiles() error {
	m := &e.manifest
	for _, name := range e.With {
		if !disk.Exists(configs.Resolve(e.task.Dir, name)) && !variableName.MatchString(name) {
			return fault.Setupf("--with takes the name of a secret, or a path in the task directory, and there is no %s", name)
		}
	}
	if err := e.listTree(filesName, m.Root); err != nil {
		return err
	}
	if m.Worktree != nil {
		if err := e.listTree(worktreeName, m.Worktree.Root); err != nil {
			return err
		}
	}
	return e.listRepo()
}

func (e *export) listTree(name, root string) error {
	task := e.task
	task.Dir = filepath.Join(root, e.manifest.Prefix)
	t := &tree{export: e, name: name, root: root, withheld: map[string]*[]string{}}
	t.site = &generations.Site{Task: task, Config: e.config, Env: e.Env, Store: e.store, Log: debuglog.Discard()}
	t.sortOut(task.Dir)
	var g state.Generation
	if i := slices.IndexFunc(e.state.Generations, state.Generation.InPlace); i >= 0 && task.Dir == e.task.Dir {
		g = e.state.Generations[i]
	}
	scan, err := t.site.Look(root, g)
	if err != nil {
		return err
	}
	return t.list(root, workspace{root, scan}, false)
}

// sortOut applies the settings to the paths that they name.
func (t *tree) sortOut(dir string) {
	c, run := t.config, t.state.Run
	names := slices.Concat(t.With, c.Generations.Shared, c.Conventions().Scripts, configs.GoalNames(), []string{
		configs.FileName, configs.InboxName, home.SignalDir, "generation_best", run.GoalFile, c.Loop.Prompt, c.Review.Rubric, c.Result.File,
	})
	choices, _ := c.Agents()
	for _, agent := range append(choices, c.Review.Agent) {
		names = append(append(names, agent.Profile), strings.Fields(agent.Command)...)
	}
	for _, capability := range c.Capabilities {
		names = append(names, capability.Skill)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return filepath.Clean(name) == "." })
	t.kept = append(t.site.Resolve(names), t.site.Others("")...)
	for _, n := range t.site.Numbers() {
		if c.Result.File != "" {
			t.kept = append(t.kept, filepath.Join(dir, generations.DirName(n), c.Result.File))
		}
	}

	withhold := func(list *[]string, paths ...string) {
		for _, path := range paths {
			if !slices.Contains(t.site.Resolve(t.With), path) {
				t.withheld[path], t.withheld[disk.RealPath(path)] = list, list
			}
		}
	}
	withhold(&t.left.hidden, t.site.Resolve(t.hidden)...)
	withhold(&t.left.secret, slices.Concat(t.envFiles(), t.sieve.files, []string{configs.PersonalFile(t.Env)})...)
	signals := filepath.Join(dir, home.SignalDir)
	withhold(nil, string(t.task.Home), filepath.Join(t.root, ".git"), filepath.Join(signals, "task"), filepath.Join(signals, "staging"))
}

// keeps reports whether an ignored path travels all the same, and whether all that is in it does.
func (t *tree) keeps(path string, w workspace) (keeps, whole bool) {
	name, _ := disk.Inside(w.root, path)
	whole = slices.Contains(t.kept, path)
	leadsThere := func(kept string) bool { return strings.HasPrefix(kept, path+"/") && disk.Exists(kept) }
	return whole || w.scan.Tree.File(name) != nil || w.scan.Tree.HasDir(name) || slices.ContainsFunc(t.kept, leadsThere), whole
}

// list adds a path, and all that travels below it.
func (t *tree) list(path string, w workspace, ignored bool) error {
	if list, withheld := t.withheld[path]; withheld {
		if list != nil {
			*list = append(*list, path)
		}
		t.noteSharedLink(path)
		return nil
	}
	name, _ := disk.Inside(w.root, path)
	_, isIgnored := slices.BinarySearch(w.scan.Ignored, name)
	_, isCache := slices.BinarySearch(w.scan.Caches, name)
	if ignored = ignored || isIgnored || isCache; ignored {
		keeps, whole := t.keeps(path, w)
		if !keeps {
			t.left.ignored = append(t.left.ignored, name)
			return nil
		}
		ignored = !whole
	}
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return err
	case os.SameFile(info, t.Without), strings.HasPrefix(info.Name(), TempPrefix):
	case strings.EqualFold(info.Name(), ".git"):
		return t.listNested(path, info)
	case info.Mode()&fs.ModeSymlink != 0:
		return t.listLink(path, info)
	case !info.IsDir() && !info.Mode().IsRegular(): // sockets and pipes have no content
	case unix.Access(path, unix.R_OK) != nil:
		t.left.unreadable = append(t.left.unreadable, path)
	case info.IsDir():
		return t.listDir(path, info, w, ignored)
	case filepath.Dir(path) == t.site.Task.Dir && (info.Name() == configs.FileName || info.Name() == configs.InboxName):
		t.entries[t.nameOf(path)] = entry{path: path, info: info, rewrite: t.redactText}
	default:
		t.entries[t.nameOf(path)] = entry{path: path, info: info}
	}
	return nil
}

func (t *tree) nameOf(path string) string {
	name, _ := disk.Inside(t.root, path)
	return filepath.Join(t.name, name)
}

func (t *tree) listDir(dir string, info fs.FileInfo, w workspace, ignored bool) (err error) {
	t.entries[t.nameOf(dir)] = entry{path: dir, info: info}
	if filepath.Dir(dir) == t.site.Task.Dir && generations.IsSibling(info.Name()) {
		var g state.Generation
		if i := slices.IndexFunc(t.state.Generations, func(g state.Generation) bool { return g.Dir == info.Name() }); i >= 0 {
			g = t.state.Generations[i]
		}
		w.root = dir
		if w.scan, err = t.site.Look(dir, g); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(dir)
	for i := 0; err == nil && i < len(entries); i++ {
		err = t.list(filepath.Join(dir, entries[i].Name()), w, ignored)
	}
	return err
}

// listLink takes a link that stays inside the tree, spelling it so that this is plain to see.
func (t *tree) listLink(path string, info fs.FileInfo) error {
	target, err := os.Readlink(path)
	if err != nil {
		return err
	}
	if name := t.nameOf(path); !linkStaysInside(name, target) {
		if _, inside := disk.Inside(t.root, disk.RealPath(path)); !inside || disk.RealPath(path) == path {
			if !t.noteSharedLink(path) {
				t.left.links = append(t.left.links, path)
			}
			return nil
		}
		target, _ = filepath.Rel(filepath.Dir(path), disk.RealPath(path))
	}
	t.entries[t.nameOf(path)] = entry{path: path, info: info, link: target}
	return nil
}

// noteSharedLink reports whether a path is a link from a worktree to the same path in its checkout, which the
// import makes again.
func (t *tree) noteSharedLink(path string) bool {
	name, _ := disk.Inside(t.root, path)
	target, _ := os.Readlink(path)
	shared := t.name == worktreeName && target == filepath.Join(t.manifest.Root, name)
	if shared {
		t.manifest.Links = append(t.manifest.Links, name)
	}
	return shared
}

// linkStaysInside reports whether a link, by its name in the export, can only lead to its own tree. It may
// climb only at the start: after a name, which may be another link, there is no telling where .. leads.
func linkStaysInside(name, target string) bool {
	_, below, _ := strings.Cut(name, "/")
	return target != "" && !filepath.IsAbs(target) && !climbsLate(target) && filepath.IsLocal(filepath.Join(filepath.Dir(below), target))
}

func climbsLate(path string) bool {
	names := strings.Split(path, "/")
	first := slices.IndexFunc(names, func(name string) bool { return name != ".." && name != "." })
	return first >= 0 && slices.Contains(names[first:], "..")
}

package generations

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/furrow/furrow/internal/base/crash"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
)

// DiscardDir is where a generation lies while it is being deleted, relative to the task directory.
const DiscardDir = home.SignalDir + "/discarded"

// WhyKeep says why a generation's directory must not be deleted, or returns "".
func (s *Site) WhyKeep(g state.Generation, shifts Shifts) string {
	dir := filepath.Join(s.Task.Dir, g.Dir)
	info, err := os.Lstat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return ""
	case err != nil || !info.IsDir() || !shifts.Built || g.Dir != DirName(g.Number):
		return "furrow did not make it"
	}
	if paths := s.PersonsFiles(dir, shifts, g.Good.Snapshot, g.AsLeft()); len(paths) > 0 {
		return "it has what may be yours, and no snapshot holds: " + text.List(paths[:min(len(paths), 3)], len(paths))
	}
	return ""
}

// PersonsFiles lists what was written in a workspace outside its shifts, and is in none of some snapshots.
// What tools can make again does not count, and whatever cannot be read does.
func (s *Site) PersonsFiles(root string, shifts Shifts, snapshots ...string) (paths []string) {
	var trees []snapshot.Tree
	for _, id := range snapshots {
		tree, _ := s.Store.Load(id) // without it, less is known to be saved
		trees = append(trees, tree)
	}
	_ = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		path, _ := disk.Inside(root, file)
		var stat unix.Stat_t
		switch {
		case err != nil || unix.Lstat(file, &stat) != nil:
			paths = append(paths, path)
		case entry.IsDir() && path == ".git":
			if usedGit(file, shifts) {
				paths = append(paths, path)
			}
			return filepath.SkipDir
		case entry.IsDir() && file != root && snapshot.IsCache(entry.Name()):
			return filepath.SkipDir
		case entry.IsDir(), snapshot.IsCache(entry.Name()), path == ".git", path == filepath.Join(home.SignalDir, ".gitignore"):
		// No program can set the change time, so even a file that was copied in with its old date shows.
		case shifts.Cover(time.Unix(stat.Ctim.Unix())):
		case !slices.ContainsFunc(trees, func(t snapshot.Tree) bool { return t.Holds(root, path) }):
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// usedGit reports whether someone has committed, stashed or the like in a clone. Merely looking rewrites the
// index, and objects count for nothing until a ref names them.
func usedGit(gitDir string, shifts Shifts) (used bool) {
	_ = filepath.WalkDir(gitDir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			used = true
			return filepath.SkipAll
		}
		if entry.IsDir() && entry.Name() == "objects" && !strings.Contains(file[len(gitDir):], "/refs/") {
			return filepath.SkipDir
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() && entry.Name() != "index" {
			used = used || info.ModTime().After(shifts.Began()) && !shifts.Cover(info.ModTime())
		}
		return nil
	})
	return used
}

// Discard deletes a generation's directory. It is renamed first, so that a crash leaves no half of one.
func (s *Site) Discard(g state.Generation) error {
	dir, aside := filepath.Join(s.Task.Dir, g.Dir), filepath.Join(s.Task.Dir, DiscardDir)
	if disk.Exists(dir) {
		err := errors.Join(home.MakeSignalDir(s.Task.Dir), os.MkdirAll(aside, 0o700))
		if err == nil {
			err = os.Rename(dir, filepath.Join(aside, g.Dir))
		}
		if disk.NoRoom(err) { // even a new name takes room
			err = disk.RemoveAll(dir)
		}
		if err != nil {
			return err
		}
		crash.Point()
	}
	return disk.RemoveAll(s.Task.Path("indexes", strconv.Itoa(g.Number)))
}

// FinishDiscarding frees the room of the generations that Discard has taken away.
func (s *Site) FinishDiscarding() error {
	aside := filepath.Join(s.Task.Dir, DiscardDir)
	if disk.RealPath(aside) != aside {
		return nil // it leads through a link, and so is not furrow's
	}
	defer crash.Point()
	return disk.RemoveAll(aside)
}

// MendBestLink is LinkBest for a link that leads nowhere. It leaves any other as it is.
func (s *Site) MendBestLink(dir string) error {
	link := filepath.Join(s.Task.Dir, bestLink)
	if _, err := os.Stat(link); !errors.Is(err, fs.ErrNotExist) || !disk.Exists(link) {
		return nil
	}
	return s.LinkBest(dir)
}

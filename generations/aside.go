package generations

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
)

const (
	asideDir  = "aside"
	checksDir = "from-checks" // in asideDir
)

// moveAside takes a file out of the project without deleting it, and returns where it is, relative to Dir.
func (w *Workspace) moveAside(path, name, why string) (string, error) {
	if err := w.Prepare(); err != nil {
		return "", err
	}
	target := filepath.Join(w.Signals(), asideDir, name)
	if disk.RealPath(target) != target {
		return "", fmt.Errorf("cannot move %s aside, since %s leads through a link; remove it", path, filepath.Join(home.SignalDir, asideDir))
	}
	aside, err := disk.MoveAside(filepath.Join(w.Root, path), target)
	if err != nil {
		return "", err
	}
	if w.Shared {
		err = w.record(event.Removed{Paths: []string{path}, Count: 1, Why: why, MovedTo: aside})
	}
	aside, _ = disk.Inside(w.Dir, aside)
	return aside, err
}

// tryAside is moveAside for a file that may be another user's, which is then left alone.
func (w *Workspace) tryAside(path, name, why string) (aside string, err error) {
	switch aside, err = w.moveAside(path, name, why); {
	case os.IsPermission(err):
		return "", w.leaveAlone("furrow may not move it", true, path)
	case os.IsNotExist(err):
		return "", nil
	}
	return aside, err
}

const overLimit = "over max_file_size"

// clearOversize moves aside the large files that the checks wrote. They do so at every step, so only
// the latest of each is kept.
func (w *Workspace) clearOversize(found Work) error {
	for _, path := range found.scan.Oversize {
		if earlier := filepath.Join(w.Signals(), asideDir, checksDir, path); disk.RealPath(earlier) == earlier {
			w.site.Log.Removed(os.Remove(earlier))
		}
		if _, err := w.tryAside(path, filepath.Join(checksDir, path), "written while the checks ran, and "+overLimit); err != nil {
			return err
		}
	}
	return nil
}

// clearTooDeep moves aside each new directory that goes deeper than a path can.
func (w *Workspace) clearTooDeep(found Work, good snapshot.Tree) error {
	for _, path := range found.scan.TooDeep {
		for !good.HasDir(filepath.Dir(path)) {
			path = filepath.Dir(path)
		}
		if _, err := w.tryAside(path, filepath.Base(path), "goes deeper than a path can"); err != nil {
			return err
		}
	}
	return nil
}

// Reclaim deletes files over the size limit, largest first, if that gives the disk the room that it
// lacks: those that furrow has moved aside and, after a launch, those that it is about to. It lists them.
func (w *Workspace) Reclaim(good event.Good, launched bool) (deleted []string) {
	limit := int64(w.site.Config.Limits.MaxFileSize)
	sizes := map[string]int64{}
	var total int64
	note := func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && limit > 0 && info.Size() > limit {
			sizes[path], total = info.Size(), total+info.Size()
			deleted = append(deleted, path)
		}
		return nil
	}
	siblings, _ := fs.Glob(os.DirFS(w.site.Task.Dir), dirPrefix+"[0-9]*")
	for _, dir := range append(siblings, ".") {
		if aside := filepath.Join(w.site.Task.Dir, dir, home.SignalDir, asideDir); disk.RealPath(aside) == aside {
			_ = filepath.WalkDir(aside, note)
		}
	}
	if r, err := w.stepRules(good); err == nil && launched {
		r.MaxSize = limit
		scan, _ := w.scanner.Scan(r.Rules)
		open := w.heldOpen(slices.Clone(scan.Oversize))
		for _, path := range scan.Oversize {
			if !slices.Contains(open, path) && r.Saved[0].File(path) == nil {
				_ = note(filepath.Join(w.Root, path), nil, nil)
			}
		}
	}
	if total < disk.Shortfall(w.Root) {
		return nil
	}
	slices.SortFunc(deleted, func(a, b string) int { return cmp.Compare(sizes[b], sizes[a]) })
	return slices.DeleteFunc(deleted, func(path string) bool { return disk.Shortfall(w.Root) == 0 || os.Remove(path) != nil })
}

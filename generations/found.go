package generations

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
)

// A copy of a task has its generations' directories, and no record of them.

// Worked lists the generations whose directories furrow has worked in, here or elsewhere. With or without
// that sign, an empty directory is none.
func (s *Site) Worked(needSign bool) []int {
	return slices.DeleteFunc(s.Numbers(), func(n int) bool {
		dir := filepath.Join(s.Task.Dir, DirName(n))
		entries, _ := os.ReadDir(dir)
		return n == 0 || len(entries) == 0 || needSign && !disk.Exists(filepath.Join(dir, home.SignalDir))
	})
}

// RelinkBest mends a generation_best that scp -r or cp -L has made a directory of. That is moved aside, and
// the link leads again to the generation with the same files. It returns where the directory is now, or "".
func (s *Site) RelinkBest() (aside string, err error) {
	path := filepath.Join(s.Task.Dir, bestLink)
	if info, err := os.Lstat(path); err != nil || !info.IsDir() || !disk.Exists(filepath.Join(path, home.SignalDir)) || s.Rehearsing != "" {
		return "", nil // it is a link, or something of the person's
	}
	best, err := s.filesOf(bestLink)
	if err != nil {
		return "", err
	}
	twin := ""
	for _, n := range slices.Backward(s.Worked(false)) {
		if files, err := s.filesOf(DirName(n)); err == nil && snapshot.Equal(files, best) {
			twin = DirName(n)
			break
		}
	}
	if err := home.MakeSignalDir(s.Task.Dir); err != nil {
		return "", err
	}
	if aside, err = disk.MoveAside(path, filepath.Join(s.Task.Dir, home.SignalDir, "aside", bestLink)); err != nil || twin == "" {
		return aside, err
	}
	return aside, s.LinkBest(twin)
}

func (s *Site) filesOf(dir string) (snapshot.Tree, error) {
	w := s.copyOf(filepath.Join(s.Task.Dir, dir))
	scan, err := w.scanner.Scan(w.baseRules().Rules)
	return scan.Tree, err
}

// saveFound saves the files of a generation that has no last good state.
func (s *Site) saveFound(dir string) (string, error) {
	w := s.copyOf(filepath.Join(s.Task.Dir, dir))
	work, err := w.capture(w.baseRules(), "", dir)
	return work.Snapshot, err
}

// ForkOf returns the commit of the person's that a found generation's work began from.
func (s *Site) ForkOf(dir string, origin event.OriginSaved) string {
	if clone := gitrepo.At(filepath.Join(s.Task.Dir, dir), s.Env); clone != nil && s.isRepoRoot() {
		return cmp.Or(s.repo.SharedWith(clone), origin.Commit)
	}
	return origin.Commit
}

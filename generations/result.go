package generations

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
)

// A Result looks at the work as the person will get it, and makes copies of that.
type Result struct{ ws *Workspace }

// onBranch reports whether the result is a branch, and not only the files of a snapshot.
func (res Result) onBranch(good event.Good) bool {
	return res.ws.site.Config.Loop.Commit && res.ws.HasRepo() && good.Git != nil && good.Git.Commit != ""
}

// CleanCopy writes the result into dir as someone else would get it: a recursive clone of the branch or,
// where there is none, the saved files. run starts git, and must let it write there.
func (res Result) CleanCopy(good event.Good, dir string, run proc.Runner) error {
	if err := res.ws.Export(good.Snapshot, dir); err != nil || !res.onBranch(good) {
		return err
	}
	source := *res.ws.Repo
	source.Run = run
	if err := source.CleanClone(dir, good.Git.Commit); err != nil {
		return err
	}
	return res.ws.linkApart(dir)
}

// Undelivered lists what the result lacks of the work done since a snapshot and a moment: source under
// an ignored name, and files in nested clones and submodules.
func (res Result) Undelivered(good event.Good, start string, since time.Time) ([]string, error) {
	work, err := res.ws.Capture(good, "the result")
	if err != nil {
		return nil, err
	}
	missing := slices.DeleteFunc(slices.Clone(work.scan.Ignored), func(path string) bool { return !res.hasNewSource(path, since) })
	if !res.onBranch(good) {
		return missing, nil
	}
	changes, err := res.ws.Between(start, good.Snapshot)
	if err != nil {
		return nil, err
	}
	committed, err := res.ws.Repo.Files(good.Git.Commit)
	slices.Sort(committed)
	for _, c := range changes {
		nested := res.nestedRepo(c.Path)
		if _, there := slices.BinarySearch(committed, c.Path); nested != "" && !there {
			missing = append(missing, nested)
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing), err
}

// nestedRepo returns the outermost repository within the workspace that holds a path, or "".
func (res Result) nestedRepo(file string) (outermost string) {
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if disk.Exists(filepath.Join(res.ws.Root, dir, ".git")) {
			outermost = dir
		}
	}
	return outermost
}

var (
	// outputDirs hold what tools make, unless they lie deep in the source.
	outputDirs = []string{"/*/dist/", "/dist/", "/build/", "/out/", "target/", "coverage/", "htmlcov/", "*.egg-info/", "venv/", "/env/", "/.*/"}
	sourceExts = strings.Fields(`.c .cc .cpp .cs .css .dart .ex .go .h .hpp .hs .html .java .js .jsx .kt .lua .mjs .cjs .php .pl .proto .py .rb .rs
		.scala .sh .sql .svelte .swift .ts .tsx .vue .zig`)
)

// hasNewSource reports whether an ignored path holds source code that was written after a moment.
func (res Result) hasNewSource(ignored string, since time.Time) (found bool) {
	if pattern.New(outputDirs...).Covers(ignored, true) {
		return false
	}
	budget := 20_000 // entries to look at
	_ = filepath.WalkDir(filepath.Join(res.ws.Root, ignored), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && slices.Contains(sourceExts, filepath.Ext(name)) {
			info, err := entry.Info()
			found = err == nil && info.ModTime().After(since)
		}
		if budget--; found || budget < 0 {
			return filepath.SkipAll
		}
		return nil
	})
	return found
}

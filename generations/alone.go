package generations

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
)

// Some files in a workspace are nobody's work: furrow's own output, a dev server's log, what another
// user has left. Once furrow finds one, it takes it for unchanged and never writes it.

// leaveAlone adds paths to those. stuck says that they may hold what should have been rolled back.
func (w *Workspace) leaveAlone(why string, stuck bool, paths ...string) error {
	if len(paths) == 0 {
		return nil
	}
	w.passOver(paths)
	return w.record(event.LeftAlone{Paths: paths, Why: why, Stuck: stuck})
}

func (w *Workspace) passOver(paths []string) {
	for _, path := range paths {
		w.skip[parentOf(path)] = append(w.skip[parentOf(path)], filepath.Base(path))
	}
	w.alone = append(w.alone, paths...)
}

// aloneAs returns a tree in which the paths that are left alone are as in another.
func (w *Workspace) aloneAs(tree, other snapshot.Tree) snapshot.Tree {
	for _, path := range w.alone {
		if tree.HasDir(filepath.Dir(path)) { // or a restore might take a link for a directory
			tree = tree.Graft(other, path)
		}
	}
	return tree
}

// scan reads the workspace, and takes what is left alone for the same as in before.
func (w *Workspace) scan(r rules, before snapshot.Tree) (scan snapshot.Scan, err error) {
	for range tries {
		if scan, err = w.scanner.Scan(r.Rules); err != nil || len(scan.Unsteady) == 0 {
			break
		}
	}
	if err != nil {
		return scan, err
	}
	changes := only(snapshot.Diff(before, w.aloneAs(scan.Tree, before)), func(c snapshot.Change) bool { return c.New != nil && c.New.Mode.IsRegular() })
	for _, path := range scan.Oversize {
		changes = append(changes, snapshot.Change{Path: path})
	}
	busy := slices.Concat(scan.Unsteady, w.busy(changes, r.afterChecks))
	w.excludeOwnOutput(busy)
	if err := w.leaveAlone("a running program writes there", false, busy...); err != nil {
		return scan, err
	}
	if err := w.leaveAlone("only another user can read there", true, scan.Unreadable...); err != nil {
		return scan, err
	}
	scan.Tree = w.aloneAs(scan.Tree, before)
	scan.Oversize = slices.DeleteFunc(scan.Oversize, func(path string) bool { return slices.Contains(busy, path) })
	return scan, nil
}

var logNames = pattern.New("*.log", "*.out", "log/", "logs/")

// busy lists the changed files that some program is writing. None of furrow's commands runs during a
// scan, so that program is not the agent, nor a check.
func (w *Workspace) busy(changes []snapshot.Change, afterChecks bool) []string {
	changes = only(changes, func(c snapshot.Change) bool { return !w.protect.Covers(c.Path, false) })
	busy := w.heldOpen(snapshot.Paths(changes))
	if w.copying { // a copy needs the project's database, even if a server has it open
		return slices.DeleteFunc(busy, func(path string) bool {
			return !logNames.Covers(path, false) && !isOwnOutput(filepath.Join(w.Root, path))
		})
	}
	// Others open a file for each line. Watching takes time, so a file is watched only now and then.
	var logs, grown []string
	for _, c := range changes {
		switch {
		case !w.Shared || time.Since(w.watched[c.Path]) < 10*time.Minute || slices.Contains(busy, c.Path):
			continue
		case logNames.Covers(c.Path, false):
			logs = append(logs, c.Path)
		case afterChecks && c.Old != nil && c.New != nil && c.New.Size > c.Old.Size:
			grown = append(grown, c.Path)
		default:
			continue
		}
		w.watched[c.Path] = time.Now()
	}
	return slices.Concat(busy, w.growing(logs, 1100*time.Millisecond, 1), w.growing(grown, 300*time.Millisecond, 3))
}

func isOwnOutput(path string) bool {
	info, _ := os.Lstat(path)
	out, _ := os.Stdout.Stat()
	errs, _ := os.Stderr.Stat()
	return os.SameFile(info, out) || os.SameFile(info, errs)
}

// excludeOwnOutput has git ignore the file that furrow prints to, or an agent's git clean would delete it.
func (w *Workspace) excludeOwnOutput(paths []string) {
	for _, path := range paths {
		if w.Shared && w.site.Rehearsing == "" && w.HasRepo() && isOwnOutput(filepath.Join(w.Root, path)) && !strings.ContainsAny(path, "*?[\\\n") {
			w.site.Log.Dropped("exclude furrow's own output", w.Repo.Exclude("/"+path))
		}
	}
}

// heldOpen returns those of some files that are open for writing, and not just for an editor to save them.
func (w *Workspace) heldOpen(paths []string) []string {
	const worthAsking = 200 // for more files than this, it is quicker to list all that are open
	mayBeOpen := func(path string) bool { return proc.MayBeOpen(filepath.Join(w.Root, path)) }
	if len(paths) <= worthAsking && !slices.ContainsFunc(paths, mayBeOpen) {
		return nil
	}
	stillOpen := func() {
		open := proc.OpenForWriting(w.Root)
		paths = slices.DeleteFunc(paths, func(path string) bool { return !slices.Contains(open, path) })
	}
	if stillOpen(); len(paths) > 0 {
		time.Sleep(100 * time.Millisecond)
		stillOpen()
	}
	return paths
}

// growing returns those of some files that grow so many times within a span.
func (w *Workspace) growing(paths []string, span time.Duration, times int) (growing []string) {
	sizes, growths := map[string]int64{}, map[string]int{}
	for deadline := time.Now().Add(span); len(paths) > 0 && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		paths = slices.DeleteFunc(paths, func(path string) bool {
			info, err := os.Lstat(filepath.Join(w.Root, path))
			if err != nil || time.Since(info.ModTime()) > 2*span {
				return true
			}
			if size, seen := sizes[path]; seen && info.Size() > size {
				growths[path]++
			}
			if sizes[path] = info.Size(); growths[path] == times {
				growing = append(growing, path)
			}
			return growths[path] == times
		})
	}
	return growing
}

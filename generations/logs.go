package generations

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// HoldLogs guards the files that are left alone, which no snapshot has, against a launch's git clean. It
// gives each a second name in the git directory. release puts back those that were deleted, as the very
// files that their programs have open, and names any that it does not.
func (gd Guardian) HoldLogs() (release func() error) {
	if !gd.ws.Shared || len(gd.ws.alone) == 0 {
		return func() error { return nil }
	}
	dir := filepath.Join(gd.ws.Signals(), "logs")
	if gd.ws.HasRepo() {
		dir = filepath.Join(gd.ws.Repo.GitDir, "furrow-logs")
	}
	gd.ws.site.Log.Dropped("hold the logs", errors.Join(disk.RemoveAll(dir), os.Mkdir(dir, 0o700)))
	spare := func(i int) string { return filepath.Join(dir, strconv.Itoa(i)) }
	var paths []string
	for _, path := range gd.ws.alone {
		if file := filepath.Join(gd.ws.Root, path); disk.Exists(file) {
			_ = os.Link(file, spare(len(paths))) // it may be a directory, or another user's
			paths = append(paths, path)
		}
	}
	return func() error {
		defer func() { gd.ws.site.Log.Removed(disk.RemoveAll(dir)) }()
		var back, gone []string
		var away bool // the files are another branch's
		if gd.ws.HasRepo() {
			move, switched := gd.ws.Repo.LastByPerson()
			away = switched && move != gd.ws.watch.person
		}
		for i, path := range paths {
			// Any other file, such as a database's journal, may have been deleted by its own program.
			isLog := func() bool { return logNames.Covers(path, false) || proc.MayBeOpen(spare(i)) }
			switch file := filepath.Join(gd.ws.Root, path); {
			case disk.Exists(file):
			case !away && isLog() && moveBack(spare(i), file):
				back = append(back, path)
			default:
				gone = append(gone, path)
			}
		}
		var events []event.Body
		if len(back) > 0 {
			events = append(events, event.Notice{Text: "put back " + text.List(event.Few(back), len(back)) + ", deleted during the step"})
		}
		if len(gone) > 0 {
			events = append(events, event.Removed{Paths: event.Few(gone), Count: len(gone), Why: "left alone, and deleted during a step", Gone: true})
		}
		return gd.ws.record(events...)
	}
}

// moveBack follows no link that the agent may have put on either way.
func moveBack(spare, file string) bool {
	return disk.Exists(spare) && disk.RealPath(spare) == spare && disk.RealPath(file) == file &&
		os.MkdirAll(filepath.Dir(file), 0o755) == nil && os.Link(spare, file) == nil
}

package daemon

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/furrow/furrow/configs"
)

// settle lets an editor finish writing.
const settle = 100 * time.Millisecond

// A watcher reports edits to the furrow.toml of some tasks. It watches their directories, since
// editors replace the file. Whatever it misses or cannot watch, the daemon's poll finds.
type watcher struct {
	files   *fsnotify.Watcher // nil if the system has none to spare
	changed chan struct{}
}

func newWatcher() *watcher {
	w := &watcher{changed: make(chan struct{}, 1)}
	if files, err := fsnotify.NewWatcher(); err == nil {
		w.files = files
		go w.listen()
	}
	return w
}

func (w *watcher) listen() {
	for {
		select {
		case e, open := <-w.files.Events:
			if !open {
				return
			}
			if filepath.Base(e.Name) == configs.FileName {
				time.AfterFunc(settle, w.wake)
			}
		case _, open := <-w.files.Errors:
			if !open {
				return
			}
		}
	}
}

func (w *watcher) wake() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// follow watches these directories and no others.
func (w *watcher) follow(dirs []string) {
	if w.files == nil {
		return
	}
	watched := w.files.WatchList()
	for _, dir := range watched {
		if !slices.Contains(dirs, dir) {
			_ = w.files.Remove(dir)
		}
	}
	for _, dir := range dirs {
		if !slices.Contains(watched, dir) && w.files.Add(dir) == nil {
			w.wake() // for an edit made between the last reading and now
		}
	}
}

func (w *watcher) close() {
	if w.files != nil {
		_ = w.files.Close()
	}
}

package web

import (
	"net/http"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/daemon"
)

// forget deletes furrow's record of a task whose directory is gone, and answers as steer does.
func (s *Server) forget(w http.ResponseWriter, r *http.Request) {
	task, ok := s.task(r.PathValue("task"))
	if !ok {
		http.Error(w, "furrow has no record of this task", http.StatusNotFound)
		return
	}
	if disk.Exists(task.Dir) { // as when a disk is plugged in again
		http.Error(w, "the task's folder is there, so it was not forgotten", http.StatusConflict)
		return
	}
	if err := daemon.Forget(task); err != nil {
		http.Error(w, text.Line(err.Error(), 600), http.StatusConflict)
		return
	}
	if worktree, ok := home.WorktreeAround(task.Dir); ok && !disk.Exists(worktree.Root) {
		_ = gitrepo.DropWorktree(worktree, s.env) // the task is forgotten either way
	}
	s.mu.Lock()
	delete(s.watches, task.ID)
	s.mu.Unlock()
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = w.Write([]byte("Forgotten: " + text.Quote(task.Dir)))
}

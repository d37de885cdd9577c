package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/internal/service/daemon"
	"github.com/furrow/furrow/internal/ui/pages"
)

// An entry is a task in the list.
type entry struct {
	pages.Task
	ID      string
	Link    string
	Problem string // why it cannot be read
}

// urgency puts those that need the person first, and then those that are alive.
func (e entry) urgency() int {
	switch {
	case e.NeedsPerson():
		return 3
	case e.Problem != "":
		return 2
	case e.Live:
		return 1
	}
	return 0
}

func (s *Server) listTasks(w http.ResponseWriter, r *http.Request) {
	var entries []entry
	for _, glance := range control.Survey(r.Context(), s.home) {
		entries = append(entries, s.entry(glance, time.Now()))
	}
	slices.SortStableFunc(entries, func(a, b entry) int {
		// By start, not by latest event: live tasks would swap places under the pointer.
		return cmp.Or(b.urgency()-a.urgency(), b.Status.Started.Compare(a.Status.Started))
	})
	title := "Tasks"
	if waiting := len(slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !e.NeedsPerson() })); waiting > 0 {
		title = fmt.Sprintf("(%d) Tasks", waiting)
	}
	s.render(w, http.StatusOK, "tasks", struct {
		Frame   frame
		Entries []entry
	}{frame{Title: title, To: links{token: s.token}}, entries})
}

func (s *Server) entry(g control.Glance, now time.Time) entry {
	to := links{s.token, g.Task.ID}
	e := entry{Task: pages.TaskOf(g.Task.Dir, g.Update, view.History{}, to, now), ID: g.Task.ID, Link: to.Task("")}
	e.Outlook = daemon.OutlookOf(g.Task, g.State.Run.Mark, now)
	if g.Err != nil {
		e.Problem = text.Line(g.Err.Error(), 600)
	}
	return e
}

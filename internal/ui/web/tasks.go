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
	"github.com/furrow/furrow/internal/ui/pages"
)

// An entry is a task in the list.
type entry struct {
	pages.Task
	ID string
	To links
}

func (s *Server) listTasks(w http.ResponseWriter, r *http.Request) {
	var entries []entry
	for _, glance := range control.Survey(r.Context(), s.home) {
		entries = append(entries, s.entry(glance, time.Now()))
	}
	slices.SortStableFunc(entries, func(a, b entry) int {
		// By start, not by latest event: live tasks would swap places under the pointer.
		return cmp.Or(cmp.Compare(a.Urgency(), b.Urgency()), b.Status.Started.Compare(a.Status.Started))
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
	e := entry{Task: s.describe(g.Task, g.Update, view.History{}, now), ID: g.Task.ID, To: links{s.token, g.Task.ID}}
	if g.Err != nil {
		e.Problem = text.Line(g.Err.Error(), 600)
	}
	return e
}

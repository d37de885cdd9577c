package web

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/internal/service/daemon"
	"github.com/furrow/furrow/internal/ui/pages"
)

// seenHeader carries the version of the page that the script already has.
const seenHeader = "Furrow-Seen"

// A frame is what surrounds every page.
type frame struct {
	Title   string
	To      links
	Version string // of the task; "" for a page that has to be rendered every time
}

// A page is a request for one of a task's pages. Each template's data embeds it.
type page struct {
	pages.Task
	Frame    frame
	Tab      string
	Activity []string
	Doing    []view.Lane // in place of that, side by side
	Seen     bool        // the browser has this version, so what comes from the journal alone can be left out

	request *http.Request
	task    home.Task
	env     proc.Env
}

// errSeen means that the whole page is as the browser has it.
var errSeen = errors.New("not modified")

// A missing error names something that the task does not have.
type missing string

func (m missing) Error() string { return string(m) }

func (p page) number(parameter string) int {
	n, _ := strconv.Atoi(p.request.URL.Query().Get(parameter))
	return n
}

func (p page) snapshots() (*snapshot.Store, error) {
	return snapshot.OpenToRead(p.task.Snapshots(), p.env)
}

// taskPage serves the named template with the data that build returns.
func (s *Server) taskPage(name string, build func(page) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var data any
		p, err := s.openPage(r)
		if p.Tab = name; err == nil {
			data, err = build(p)
		}
		switch {
		case err == nil:
			s.render(w, http.StatusOK, name, data)
		case errors.Is(err, errSeen):
			w.WriteHeader(http.StatusNoContent)
		case errors.As(err, new(missing)):
			s.explain(w, http.StatusNotFound, err)
		default:
			s.explain(w, http.StatusInternalServerError, err)
		}
	}
}

func (s *Server) openPage(r *http.Request) (page, error) {
	task, ok := s.task(r.PathValue("task"))
	if !ok {
		return page{}, missing("furrow has no record of this task")
	}
	u, history, recent, err := s.watch(task).look(r.Context(), control.Client{Task: task})
	if err != nil {
		return page{}, err
	}
	to, now := links{s.token, task.ID}, time.Now()
	p := page{Task: s.describe(task, u, history, now), Activity: recent.activity, Doing: view.Lanes(u, recent.latest, now), request: r, task: task, env: s.env}
	// The day is part of the version because today's times are written without it.
	p.Frame = frame{Title: p.Name() + ": " + p.Standing().Word, To: to, Version: fmt.Sprint(u.State.Seq, u.Live, p.Gone, now.YearDay())}
	p.Seen = r.Header.Get(seenHeader) == p.Frame.Version
	return p, nil
}

func (s *Server) describe(task home.Task, u view.Update, history view.History, now time.Time) pages.Task {
	t := pages.TaskOf(task.Dir, u, history, links{s.token, task.ID}, now)
	t.Buttons, t.Gone, t.Outlook = true, !disk.Exists(task.Dir), daemon.OutlookOf(task, u.State.Run.Mark, now)
	return t
}

func (s *Server) explain(w http.ResponseWriter, status int, err error) {
	s.render(w, status, "problem", struct {
		Frame frame
		Text  string
	}{frame{Title: http.StatusText(status), To: links{token: s.token}}, text.Line(err.Error(), 1000)})
}

func (s *Server) render(w http.ResponseWriter, status int, name string, data any) {
	var out bytes.Buffer
	if err := s.templates.ExecuteTemplate(&out, name, data); err != nil {
		http.Error(w, "render the page: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = out.WriteTo(w)
}

func overview(p page) (any, error) {
	o := struct {
		page
		Result *shownFile
	}{page: p}
	if best, _ := p.State.Best(); p.Status.Result != "" && !p.Seen {
		o.Result, _ = filesPage{page: p, Generation: best}.result() // the rest of the page is of use without it
	}
	return o, nil
}

// fromJournal is a page that needs nothing else.
func fromJournal(p page) (any, error) {
	if p.Seen {
		return nil, errSeen
	}
	return p, nil
}

func steps(p page) (any, error) {
	const perPage = 100
	if p.Seen {
		return nil, errSeen
	}
	list := struct {
		page
		Shown        []pages.Row
		Newer, Older string
	}{page: p}
	from := func(launch int) string { return p.Frame.To.Task("/steps") + "&before=" + strconv.Itoa(launch) }
	before := p.number("before")
	if list.Shown = p.Rows(before, perPage+1); len(list.Shown) > perPage {
		list.Shown, list.Older = list.Shown[:perPage], from(list.Shown[perPage-1].Launch.Launch)
	}
	if before > p.State.Launches-perPage && before != 0 {
		list.Newer = p.Frame.To.Task("/steps")
	} else if before != 0 {
		list.Newer = from(before + perPage)
	}
	return list, nil
}

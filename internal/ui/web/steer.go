package web

import (
	"errors"
	"net/http"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/service/control"
)

// maxForm leaves room for the longest message with every byte escaped.
const maxForm = 8 * control.MaxMessage

// steer passes a form on as a command, and answers in plain text with what the person should be told.
func (s *Server) steer(w http.ResponseWriter, r *http.Request) {
	task, ok := s.task(r.PathValue("task"))
	if !ok {
		http.Error(w, "furrow has no record of this task", http.StatusNotFound)
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	if err := r.ParseForm(); err != nil {
		http.Error(w, "the form is too long or garbled; put a long text in a file in the workspace, and name the file", http.StatusBadRequest)
		return
	}
	form := r.PostForm
	said := strings.ReplaceAll(form.Get("text"), "\r\n", "\n")
	if ask := form.Get("closed"); ask != "" && strings.TrimSpace(said) != "" { // the agent would not know what it is about
		said = "In reply to “" + ask + "”: " + said
	}
	reply, err := control.Client{Task: task}.Send(r.Context(), control.Command{
		Verb: control.Verb(form.Get("verb")), ID: form.Get("about"),
		Text: said, Now: form.Has("now"), Buttons: true,
	})
	switch {
	case errors.As(err, &control.Refusal{}):
		http.Error(w, text.Line(err.Error(), 600), http.StatusConflict)
	case err != nil:
		http.Error(w, text.Line(err.Error(), 600), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = w.Write([]byte(reply))
	}
}

// Package web is furrow ui: a dashboard for every task in a state directory, served on loopback.
//
// Pages are rendered here, whole. A small script asks for its page again every second and patches
// in what differs. Each request takes one look at a task and lets go before it writes, so a browser
// that stops reading holds nothing that a run needs.
package web

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/ui/pages"
)

//go:embed templates
var templates embed.FS

//go:embed ui.css
var style string

// The script's parts are served as one file.
var (
	//go:embed script/page.js
	pageScript string
	//go:embed script/forms.js
	formsScript string
	//go:embed script/drafts.js
	draftsScript string
)

// A Server is the dashboard, with a token of its own.
type Server struct {
	home      home.Home
	env       proc.Env
	token     string
	listener  net.Listener
	templates *template.Template

	mu      sync.Mutex
	watches map[string]*watch // by task ID
}

// Listen opens a port on 127.0.0.1; 0 takes any that is free.
func Listen(h home.Home, env proc.Env, port int) (*Server, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another port, or leave out --port", err)
	}
	return &Server{
		home: h, env: env, token: strings.ToLower(rand.Text()), listener: listener,
		templates: pages.Parse(templates, "templates/*.html"), watches: map[string]*watch{},
	}, nil
}

// Link returns the address of a task's page or, given "", of the list of tasks. It holds the token.
func (s *Server) Link(taskID string) string {
	to := links{token: s.token, task: taskID}
	if taskID == "" {
		return "http://" + s.listener.Addr().String() + to.Root("")
	}
	return "http://" + s.listener.Addr().String() + to.Task("")
}

// Serve answers requests until the context ends.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler:     s.guard(s.routes()),
		ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.listTasks)
	mux.HandleFunc("GET /ui.css", asset("text/css", pages.Style+style))
	mux.HandleFunc("GET /ui.js", asset("text/javascript", pageScript+formsScript+draftsScript))
	mux.HandleFunc("GET /task/{task}", s.taskPage("overview", overview))
	mux.HandleFunc("GET /task/{task}/steps", s.taskPage("steps-page", steps))
	mux.HandleFunc("GET /task/{task}/steps/{step}", s.taskPage("step", step))
	mux.HandleFunc("GET /task/{task}/launches/{launch}", s.taskPage("step", launch))
	mux.HandleFunc("GET /task/{task}/moments", s.taskPage("moments-page", fromJournal))
	mux.HandleFunc("GET /task/{task}/generations", s.taskPage("compare", fromJournal))
	mux.HandleFunc("GET /task/{task}/files", s.taskPage("files", files))
	mux.HandleFunc("POST /task/{task}", s.steer)
	mux.HandleFunc("POST /task/{task}/forget", s.forget)
	return mux
}

func asset(kind, content string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", kind+"; charset=utf-8")
		w.Header().Set("Cache-Control", "private, max-age=86400") // the token in its address changes with every start
		_, _ = w.Write([]byte(content))
	}
}

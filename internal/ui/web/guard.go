package web

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// policy lets a page load its own script and style sheet, and nothing else from anywhere.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// guard stands before every route, since a click here can run a command.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if refusal := refuse(r, s.token); refusal != "" {
			http.Error(w, refusal, http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// refuse says why a request gets no answer, or returns "".
func refuse(r *http.Request, token string) string {
	// Any port will do: an ssh tunnel may arrive on another. The name is what DNS rebinding cannot fake.
	switch strings.ToLower((&url.URL{Host: r.Host}).Hostname()) {
	case "127.0.0.1", "localhost", "::1":
	default:
		return "furrow ui answers only as 127.0.0.1 or localhost."
	}
	for _, origin := range r.Header.Values("Origin") {
		if origin != "http://"+r.Host {
			return "furrow ui answers only its own pages."
		}
	}
	if subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("token")), []byte(token)) != 1 {
		return "The token is missing or out of date. Open the link that furrow ui printed; each start prints a new one."
	}
	return ""
}

// links makes the dashboard's addresses. Each carries the token, and there is no cookie: a browser
// would send one to every port of localhost, a server that the agent started included.
type links struct{ token, task string }

// Root is an address that belongs to no task.
func (l links) Root(path string) string { return "/" + path + "?token=" + l.token }

// Task is one of the task's pages.
func (l links) Task(path string) string { return l.Root("task/" + l.task + path) }

// Step implements pages.Links.
func (l links) Step(number int) string { return l.Task("/steps/" + strconv.Itoa(number)) }

// Launch implements pages.Links.
func (l links) Launch(number int) string { return l.Task("/launches/" + strconv.Itoa(number)) }

// Files implements pages.Links.
func (l links) Files(generation int) string {
	return l.Task("/files") + "&generation=" + strconv.Itoa(generation)
}

// File shows one of a generation's files or folders.
func (l links) File(generation int, path string) string {
	return l.Files(generation) + "&path=" + url.QueryEscape(path)
}

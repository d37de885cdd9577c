// Package modeltest is a scripted model for tests. One loopback server speaks Anthropic Messages,
// OpenAI Responses, OpenAI chat completions and Gemini, well enough to drive real harnesses.
//
// A request that offers no tools (a title, a summary) is a side call: it gets a few words and
// leaves the script alone.
package modeltest

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

// A Server plays a model. It is closed when the test ends.
type Server struct {
	URL    string // http://127.0.0.1:PORT; any path prefix, such as /v1, will do
	TLSURL string // the same port, by https
	CA     []byte // the PEM certificate that vouches for TLSURL

	t      testing.TB
	script Script
	closed chan struct{}

	mu       sync.Mutex
	requests []Request
	side     []Request
	arrived  chan struct{} // closed and replaced at each request
	served   event.Tokens
	quota    *Quota
}

// New starts a server that follows script.
func New(t testing.TB, script Script) *Server {
	t.Helper()
	s := &Server{
		t: t, script: script, closed: make(chan struct{}), arrived: make(chan struct{}),
	}
	web := httptest.NewUnstartedServer(http.HandlerFunc(s.route))
	var err error
	if web.Listener, s.CA, err = alsoTLS(web.Listener); err != nil {
		t.Fatal(err)
	}
	web.Start()
	s.URL, s.TLSURL = web.URL, "https"+strings.TrimPrefix(web.URL, "http")
	t.Cleanup(func() {
		close(s.closed)
		web.CloseClientConnections()
		web.Close()
	})
	return s
}

// Requests returns the requests so far, side calls left out.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// SideCalls returns the requests that offered no tools.
func (s *Server) SideCalls() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.side)
}

// Served totals the tokens of every complete reply, side calls included.
func (s *Server) Served() event.Tokens {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.served
}

// SetQuota sets what the usage route shows, and the headers of replies with no quota of their own.
func (s *Server) SetQuota(q Quota) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quota = &q
}

// Wait returns the count-th request, counting from 1, once it has arrived.
func (s *Server) Wait(count int) Request {
	s.t.Helper()
	return s.WaitFor(func(r Request) bool { return r.N == count-1 })
}

// WaitFor returns the first request that matches. It fails the test if none comes in two minutes,
// so call it from the test's own goroutine.
func (s *Server) WaitFor(match func(Request) bool) Request {
	s.t.Helper()
	patience := time.After(2 * time.Minute)
	for {
		s.mu.Lock()
		requests, arrived := s.requests, s.arrived
		s.mu.Unlock()
		if i := slices.IndexFunc(requests, match); i >= 0 {
			return requests[i]
		}
		select {
		case <-arrived:
		case <-patience:
			s.t.Fatalf("the awaited request was not among the %d that came", len(requests))
		}
	}
}

func (s *Server) route(w http.ResponseWriter, h *http.Request) {
	path := h.URL.Path
	switch {
	case h.Header.Get("Upgrade") != "":
		sendJSON(w, http.StatusUpgradeRequired, object{}) // makes Codex give up on WebSockets at once
	case strings.HasSuffix(path, "count_tokens"), strings.HasSuffix(path, "countTokens"):
		sendJSON(w, http.StatusOK, object{"input_tokens": 100, "totalTokens": 100})
	case h.Method == http.MethodPost && apiOf(path) != "":
		s.answer(w, h)
	case strings.HasSuffix(path, "/wham/usage"), strings.HasSuffix(path, "/codex/usage"):
		sendJSON(w, http.StatusOK, s.quotaOf(Reply{}).orUnused().chatGPTUsage())
	case strings.HasSuffix(path, "/accounts/check"):
		sendJSON(w, http.StatusOK, object{"accounts": []object{{
			"id": AccountID, "workspace_backend_origin": s.TLSURL, "account_routing_override": "NO_CONSTRAINT",
		}}})
	case strings.HasSuffix(path, "/codex/models"):
		sendJSON(w, http.StatusOK, object{"models": []object{}})
	default:
		sendJSON(w, http.StatusNotFound, object{"error": object{"message": "no such route"}})
	}
}

func (s *Server) answer(w http.ResponseWriter, h *http.Request) {
	r, err := readRequest(h)
	if err != nil {
		sendJSON(w, http.StatusBadRequest, object{"error": object{"message": "unreadable request: " + err.Error()}})
		return
	}
	r, reply := s.choose(r)
	if reply.Hang {
		select {
		case <-h.Context().Done():
		case <-s.closed:
		}
		panic(http.ErrAbortHandler)
	}
	if reply.Fail != "" {
		refuse(w, r, reply, s.quotaOf(reply))
		return
	}
	if q := s.quotaOf(reply); q != nil {
		q.setHeaders(w.Header(), r.API)
	}
	a := answer{Reply: reply, id: fmt.Sprint(r.Time.UnixNano()), model: r.Model, calls: reply.calls(r), used: reply.tokens(r)}
	whole, events := a.in(r.API)
	if reply.Cut {
		sendEvents(w, events[:len(events)/2])
		panic(http.ErrAbortHandler)
	}
	s.mu.Lock()
	s.served = s.served.Plus(a.used)
	s.mu.Unlock()
	if r.stream {
		sendEvents(w, events)
	} else {
		sendJSON(w, http.StatusOK, whole)
	}
}

func readRequest(h *http.Request) (r Request, err error) {
	var body io.Reader = h.Body
	if h.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return r, err
		}
	}
	raw, err := io.ReadAll(body)
	if err != nil {
		return r, err
	}
	return parseRequest(h, raw)
}

// choose records the request and finds its reply.
func (s *Server) choose(r Request) (Request, Reply) {
	s.mu.Lock()
	r.N = len(s.requests)
	if len(r.Tools) == 0 {
		defer s.mu.Unlock()
		s.side = append(s.side, r)
		return r, Reply{Text: "Noted.", Tokens: event.Tokens{Input: 7, Output: 3}}
	}
	s.requests = append(s.requests, r)
	close(s.arrived)
	s.arrived = make(chan struct{})
	s.mu.Unlock()
	return r, s.script(r)
}

func (s *Server) quotaOf(r Reply) *Quota {
	if r.Quota != nil {
		return r.Quota
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.quota
}

func sendJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, encode(body))
}

// sendEvents writes server-sent events. A nil event is the mark that ends a chat completion.
func sendEvents(w http.ResponseWriter, events []object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, e := range events {
		switch {
		case e == nil:
			fmt.Fprint(w, "data: [DONE]\n\n")
		case e["type"] != nil:
			fmt.Fprintf(w, "event: %s\ndata: %s\n\n", e["type"], encode(e))
		default:
			fmt.Fprintf(w, "data: %s\n\n", encode(e))
		}
	}
	_ = http.NewResponseController(w).Flush()
}

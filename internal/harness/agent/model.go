package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/clock"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/harness/failure"
	"github.com/furrow/furrow/internal/record/event"
)

const (
	defaultWindow = 65536
	// A few quick tries ride out a hiccup with the conversation intact. Longer waits are for
	// whoever started the agent.
	tries, longestWait = 4, failure.BriefWait
	// A model on a CPU may read a long prompt for minutes before its first token.
	defaultStall = 10 * time.Minute
	heartbeat    = 10 * time.Second
)

// model is the server's side of a session.
type model struct {
	name    string
	window  int64
	tools   []toolDefinition
	dialect dialect
	o       Options
}

func newModel(o Options) *model {
	m := &model{name: o.Model, tools: definitions(o.Profile.Tools), o: o}
	if m.o.sleep == nil {
		m.o.sleep = func(ctx context.Context, d time.Duration) { clock.Sleep(ctx, d) }
	}
	return m
}

// overhead is the size of the tool definitions, which every request carries.
func (m *model) overhead() int {
	definitions, _ := json.Marshal(m.tools)
	return len(definitions)
}

// introduce returns the window's size. What the options leave open, it asks the server.
func (m *model) introduce(ctx context.Context) int64 {
	var listed listing
	if m.name == "" || m.o.Profile.Window == 0 {
		listed = lookUp(ctx, m.o)
	}
	m.name = cmp.Or(m.name, listed.ID)
	m.window = cmp.Or(m.o.Profile.Window, listed.window(), defaultWindow)
	return m.window
}

// ask makes one model call, and tries again while that looks worthwhile.
func (m *model) ask(ctx context.Context, messages []message) (reply, *ending) {
	for try := 1; ; try++ {
		r, err := m.call(ctx, messages)
		if ctx.Err() != nil {
			return reply{}, &ending{outcome: event.Killed, reason: "the agent was interrupted"}
		}
		if err == nil {
			return r, nil
		}
		f := classify(err, len(messages) > 2, time.Now())
		f.reason = m.o.redact(f.reason)
		wait := time.Second << (try - 1)
		if !f.resetsAt.IsZero() {
			wait = time.Until(f.resetsAt)
		}
		if !f.passing() || try == tries || wait > longestWait || errors.Is(err, errStalled) {
			return reply{}, f
		}
		m.o.Emit(Event{Type: Note, Text: fmt.Sprintf("%s; trying again in %s", f.reason, text.Span(wait))})
		m.o.sleep(ctx, wait)
	}
}

// call sends the conversation, and again at once if the server refuses a field that can be done without.
func (m *model) call(ctx context.Context, messages []message) (reply, error) {
	for {
		body, err := m.dialect.encode(request{Model: m.name, Messages: messages, Tools: m.tools, Sampling: m.o.Profile.Sampling})
		if err != nil {
			return reply{}, fmt.Errorf("write the request: %w", err)
		}
		r, err := m.stream(ctx, body)
		refused, is := errors.AsType[*refusal](err)
		if !is || m.dialect.without(refused) == m.dialect {
			return r, err
		}
		m.dialect = m.dialect.without(refused)
		m.o.Emit(Event{Type: Note, Text: m.o.redact(refused.Error()) + "; asking again without that field"})
	}
}

// redact keeps the key out of an error, since some servers repeat a bad one. Local servers take
// any key, and a very short one would match ordinary words.
func (o Options) redact(s string) string {
	if len(o.APIKey) < 12 {
		return s
	}
	return strings.ReplaceAll(s, o.APIKey, "[key]")
}

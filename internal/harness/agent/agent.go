// Package agent is furrow's own coding agent: a reason, act, observe loop with four tools, for
// any server that speaks OpenAI's chat completions. It never summarises. When the window is full
// it has the model save its notes, and ends.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
)

// DefaultMaxCalls bounds a session whose model never stops calling tools.
const DefaultMaxCalls = 500

// The variables that name a server and its key. The model's commands do not get the key.
const (
	URLVariable = "OPENAI_BASE_URL"
	KeyVariable = "OPENAI_API_KEY"
)

// CheckBaseURL says what is wrong with a server's address. There is no default, so that no code
// is sent anywhere that the person did not name.
func CheckBaseURL(address string) error {
	const example = "such as http://localhost:11434/v1"
	if address == "" {
		return errors.New("the built-in agent needs a server: set [harness] base_url or " + URLVariable + " to an address " + example)
	}
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("the base URL %q is not an address %s", address, example)
	}
	return nil
}

// Options set up a session.
type Options struct {
	BaseURL, APIKey, Model string
	Profile                configs.Profile
	Dir                    string   // where the tools work
	Env                    proc.Env // for the commands that the model runs
	MaxCalls               int      // model calls; 0 is DefaultMaxCalls

	Inbox func() []string // if set, asked before each model call for what has been said since
	Emit  func(Event)

	sleep func(context.Context, time.Duration) // between tries; tests pass their own
	stall time.Duration                        // how long the server may be silent
}

type session struct {
	Options
	model   *model
	history *history
	tools   toolbox
	rut     rut
	acted   bool
	nudges  int // replies in a row that neither acted nor ended the work
}

// Run works on prompt until the model stops calling tools. It returns the End event, which is
// also the last one emitted.
func Run(ctx context.Context, o Options, prompt string) Event {
	s := &session{Options: o, model: newModel(o)}
	window := s.model.introduce(ctx)
	s.history = newHistory(systemPrompt(o), prompt, s.model.overhead(), window)
	s.tools = toolbox{dir: o.Dir, env: o.Env.Without(func(name string) bool { return name == KeyVariable })}
	o.Emit(Event{Type: Start, Model: s.model.name, Profile: o.Profile.Name, Window: window})

	end := Event{Type: End, Outcome: event.OK}
	if f := s.work(ctx); f != nil {
		end.Outcome, end.Reason, end.ResetsAt = f.outcome, f.reason, f.resetsAt
	}
	if s.history.begun() && !s.acted {
		o.Emit(Event{Type: Note, Text: "the model called no tool; if it never does, its chat template may not support tools"})
	}
	end.Text = s.history.lastWords
	o.Emit(end)
	return end
}

// work is the loop. It returns nil if the model finished.
func (s *session) work(ctx context.Context) *ending {
	limit := cmp.Or(s.MaxCalls, DefaultMaxCalls)
	for range limit {
		s.listen()
		if !s.history.makeRoom() {
			return s.saveNotes(ctx)
		}
		r, f := s.think(ctx)
		switch {
		case f != nil && f.outcome == event.Context:
			return s.saveNotes(ctx)
		case f != nil:
			return f
		case len(r.calls) > 0:
			if s.act(ctx, r); s.rut.stuck() {
				return &ending{outcome: event.Capped, reason: fmt.Sprintf("the model made the same call %d times running", rutLimit)}
			}
		case r.filtered:
			return r.shortfall()
		case r.cutOff || r.text == "":
			if !s.nudge(r) {
				return r.shortfall()
			}
		case !s.listen():
			return nil
		}
	}
	return &ending{outcome: event.Capped, reason: fmt.Sprintf("the model was still at work after %d calls", limit)}
}

// listen passes on what was said while the model worked, and reports whether there was anything.
func (s *session) listen() bool {
	if s.Inbox == nil {
		return false
	}
	messages := s.Inbox()
	for _, m := range messages {
		s.history.addUser(m)
		s.Emit(Event{Type: Heard, Text: m})
	}
	return len(messages) > 0
}

// think asks the model for its next move. If the server finds the conversation too long, the
// window was smaller than believed: think trims to fit and asks again, while that helps.
func (s *session) think(ctx context.Context) (reply, *ending) {
	r, f := s.model.ask(ctx, s.history.messages())
	for f != nil && f.outcome == event.Context && s.history.shrink() {
		s.Emit(Event{Type: Note, Text: "the conversation was too long for the server; old output was trimmed"})
		r, f = s.model.ask(ctx, s.history.messages())
	}
	if f != nil {
		return r, f
	}
	usage, estimated := s.history.addReply(r)
	if r.text != "" {
		s.Emit(Event{Type: Said, Text: r.text})
	}
	s.Emit(Event{Type: Used, Usage: usage, Estimated: estimated, Context: usage.Tokens.Counted() + usage.Tokens.CacheRead, Window: s.history.window})
	return r, nil
}

// act runs the calls in the order given, since a later one may rely on an earlier one.
func (s *session) act(ctx context.Context, r reply) {
	s.acted, s.nudges = true, 0
	s.tools.limit = s.history.outputLimit(len(r.calls))
	var record string
	for i, call := range r.calls {
		if ctx.Err() != nil {
			return
		}
		s.Emit(Event{Type: Call, Tool: call.Function.Name, Text: describe(call.Function)})
		output, failed := s.tools.use(ctx, call.Function)
		if failed && r.cutOff {
			output += "\nYour reply ran into the output limit. Send less in one call."
		}
		if record += call.Function.Name + call.Function.Arguments + output; i == len(r.calls)-1 {
			output += s.rut.follow(record)
		}
		s.history.addOutput(call.ID, output)
		s.Emit(Event{Type: Output, Tool: call.Function.Name, Text: output, Failed: failed})
	}
}

// nudge asks again after a reply that was empty or cut off, unless that has been tried in vain.
func (s *session) nudge(r reply) bool {
	if s.nudges++; s.nudges > 1 {
		return false
	}
	problem := "Your reply was empty."
	if r.cutOff {
		problem = "Your reply ran into the output limit."
	}
	s.history.addUser(problem + " Call a tool to go on or, if you have finished, say in a few lines what you did.")
	return true
}

// saveNotes ends a session whose window is full, with a last few calls for the model to hand over.
func (s *session) saveNotes(ctx context.Context) *ending {
	if !s.history.begun() {
		return &ending{outcome: event.Context, reason: "the prompt alone does not fit the model's window; shorten it, or give the server a larger window"}
	}
	s.Emit(Event{Type: Note, Text: "the window is full; asking the model to save its notes"})
	s.history.clearForNotes()
	s.history.addUser(notesPrompt)
	for range 3 { // enough to read the notes, edit them and sign off
		r, f := s.think(ctx)
		if f != nil && f.outcome == event.Killed {
			return f
		}
		if f != nil || len(r.calls) == 0 {
			break
		}
		s.act(ctx, r)
	}
	return &ending{outcome: event.Context, reason: "the model's window is full"}
}

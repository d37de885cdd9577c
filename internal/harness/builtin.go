package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/harness/agent"
	"github.com/furrow/furrow/internal/harness/failure"
	"github.com/furrow/furrow/internal/record/event"
)

const builtinName = "builtin"

// builtin is furrow's own agent: this same program, started again as `furrow agent`.
type builtin struct{ spec }

func builtinKind() kind {
	return kind{name: builtinName, traits: Traits{Tokens: true, Context: true, MidStep: true}, open: openBuiltin}
}

func openBuiltin(s spec) (adapter, error) {
	s.BaseURL = cmp.Or(s.BaseURL, s.env.Get(agent.URLVariable))
	err := agent.CheckBaseURL(s.BaseURL)
	switch {
	case err != nil:
	case s.Bin != "" || !proc.IsFurrow(): // a program that uses furrow as a library has no agent command of its own
		s.path, err = kind{program: "furrow", install: "make install"}.locate(s)
	default:
		s.path, err = os.Executable()
	}
	return builtin{s}, err
}

// priced reports whether the server is known to give each call's cost. One that another gives counts too.
func (b builtin) priced() bool {
	server, _ := url.Parse(b.BaseURL)
	return strings.HasSuffix("."+server.Hostname(), ".openrouter.ai")
}

func (builtin) needs() (credentials, stateDirs []string) { return []string{agent.KeyVariable}, nil }

// invoke hands over a copy of the profile: the file itself may be out of the agent's sight, or
// within its reach.
func (b builtin) invoke(l Launch) (invocation, error) {
	const profileFile = "profile.toml"
	profile, err := b.profile.TOML()
	if err != nil {
		return invocation{}, fmt.Errorf("write the profile: %w", err)
	}
	if b.Bin == "" && proc.IsFurrow() { // the run's own name for this program outlasts an upgrade
		b.path = cmp.Or(l.Env.Get("FURROW_BIN"), b.path)
	}
	argv := []string{b.path, "agent", "--json", "--mailbox", l.Scratch, "--base-url", b.BaseURL, "--profile", filepath.Join(l.Scratch, profileFile)}
	if b.Model != "" {
		argv = append(argv, "--model", b.Model)
	}
	return invocation{argv: append(argv, b.Args...), env: l.Env, files: map[string]string{profileFile: profile}}, nil
}

func (b builtin) payer(_ context.Context, l Launch) (event.Payer, string) {
	server, _ := url.Parse(b.BaseURL)
	address, _ := netip.ParseAddr(server.Hostname())
	if l.Env.Get(agent.KeyVariable) == "" || server.Hostname() == "localhost" || address.IsLoopback() {
		return "", ""
	}
	return event.APIKey, agent.KeyVariable + " is set"
}

func (builtin) read(s *session) reader { return &builtinReader{s: s} }

type builtinReader struct {
	s         *session
	total     event.Usage
	estimated bool
}

func (r *builtinReader) stdout(line string) {
	var e agent.Event
	if json.Unmarshal([]byte(line), &e) != nil {
		r.s.note(line)
		return
	}
	switch e.Type {
	case agent.Said:
		r.s.said(e.Text)
	case agent.Call:
		r.s.did(e.Tool + " " + e.Text)
	case agent.Output:
		r.s.got(e.Text)
	case agent.Note:
		r.s.note(e.Text)
	case agent.Used:
		if e.Estimated && !r.estimated {
			r.estimated = true
			r.s.note("the server reports no usage, so tokens are estimated from the length of the text")
		}
		r.total, r.s.zone.window = r.total.Plus(e.Usage), e.Window
		r.s.called(r.total, e.Context)
	case agent.End:
		r.s.end(r.ending(e))
	}
}

func (r *builtinReader) ending(e agent.Event) ending {
	if e.Outcome == event.OK {
		return succeeded
	}
	if failure.MatchesAny(r.s.harness.settings.LimitPatterns, e.Reason) || e.Outcome == event.RateLimited && e.ResetsAt.IsZero() {
		// The reset time may be in the server's words.
		return ending{outcome: event.RateLimited, reason: e.Reason, resetsAt: r.s.classify(e.Reason).resetsAt}
	}
	return ending{outcome: e.Outcome, reason: e.Reason, resetsAt: e.ResetsAt}
}

func (r *builtinReader) stderr(line string) { r.s.note(line) }

func (r *builtinReader) finish(ended proc.Result) {
	const badUsage = 2 // in [harness] args, since furrow wrote the rest
	if !r.s.reported.known() && ended == (proc.Result{Exit: badUsage}) && r.total == (event.Usage{}) {
		r.s.end(r.s.exited(event.Setup, ended.Exit))
	}
}

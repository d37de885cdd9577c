package harness

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/event"
)

// acpAgent is any program that speaks the Agent Client Protocol on its stdin and stdout.
// acp_talk.go has furrow's side of the conversation, and acp_events.go reads the agent's.
type acpAgent struct {
	spec
	credentials, stateDirs []string
}

func acpKind() kind {
	return kind{name: "acp", traits: Traits{Tokens: true, Cost: true, Context: true, MCP: true, Optional: true}, open: openACP}
}

func openACP(s spec) (adapter, error) {
	if s.Bin == "" {
		return nil, errors.New(`the acp harness needs the agent's program: set [harness] bin and args, as in bin = "gemini" and args = ["--acp"]`)
	}
	var err error
	if s.path, err = (kind{program: s.Bin}).locate(s); err != nil {
		return nil, err
	}
	a := acpAgent{spec: s}
	// A harness that furrow knows, or a bridge to one such as codex-acp, needs what that harness needs.
	name, _, _ := strings.Cut(filepath.Base(s.Bin), "-")
	for _, k := range kinds() {
		if k.program != "" && k.program == name {
			if native, err := k.open(s); err == nil {
				a.credentials, a.stateDirs = native.needs()
			}
		}
	}
	return a, nil
}

func (a acpAgent) needs() (credentials, stateDirs []string) { return a.credentials, a.stateDirs }

// payer never finds a subscription, which the protocol cannot show.
func (a acpAgent) payer(_ context.Context, l Launch) (event.Payer, string) {
	return keyPayer(l.Env, a.credentials)
}

func (acpAgent) advice() string {
	return "an ACP agent need not report its cost or tokens, and may do so only as a step ends; to be sure of a limit, use --max-steps or --max-time"
}

func (a acpAgent) invoke(l Launch) (invocation, error) {
	// With no browser to open, an agent that is logged out says so.
	return invocation{argv: slices.Concat([]string{a.path}, a.Args), env: withDefaults(l.Env, "NO_BROWSER=true")}, nil
}

func (a acpAgent) read(s *session) reader {
	return &acpReader{s: s, name: filepath.Base(a.Bin), model: a.Model, costs: map[string]float64{}, calls: map[string]*acpCall{}}
}

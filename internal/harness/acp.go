package harness

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/record/event"
)

// acpAgent is any program that speaks the Agent Client Protocol on its stdin and stdout.
// acp_talk.go has furrow's side of the conversation, and acp_events.go reads the agent's.
type acpAgent struct {
	spec
	native                 string // the harness that furrow has for the same agent, if any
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
				a.native = k.name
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

func (a acpAgent) advice() string {
	if a.native == "opencode" {
		return `over ACP, opencode reports its cost only as a step ends, so the cost budget can be passed by a whole step; ` +
			`to be held to one call, use name = "opencode", without bin and args`
	}
	return "an ACP agent may report its cost only as a step ends, or never, so the cost budget can be passed by a whole step or not bind at all; " +
		"use --max-steps or --max-time as well"
}

func (a acpAgent) invoke(l Launch) (invocation, error) {
	// With no browser to open, an agent that is logged out says so.
	return invocation{argv: slices.Concat([]string{a.path}, a.Args), env: withDefaults(l.Env, "NO_BROWSER=true")}, nil
}

func (a acpAgent) read(s *session) reader {
	return &acpReader{s: s, name: filepath.Base(a.Bin), model: a.Model, costs: map[string]float64{}, calls: map[string]*acpCall{}}
}

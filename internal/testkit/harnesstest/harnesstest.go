// Package harnesstest points the real harnesses at a scripted model server, for the tests behind
// the build tag "harnesses". They run under scripts/harnesses/isolated.sh, and nowhere else.
package harnesstest

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/testkit/modeltest"
)

// Names lists the harnesses that scripts/harnesses/install.sh installs.
func Names() []string { return []string{"claude", "codex", "gemini", "opencode", "pi", "deepagents"} }

// A Setup makes a harness call the scripted server.
type Setup struct {
	Agent configs.Agent // for [harness]
	Env   proc.Env      // a whole environment, with PATH and HOME
	Home  string        // new, and holding the harness's configuration
}

// TOML returns the [harness] table that chooses the agent.
func (s Setup) TOML() string {
	args := make([]string, len(s.Agent.Args))
	for i, arg := range s.Agent.Args {
		args[i] = strconv.Quote(arg)
	}
	return fmt.Sprintf("[harness]\nname = %q\nmodel = %q\nargs = [%s]\n", s.Agent.Name, s.Agent.Model, strings.Join(args, ", "))
}

// RequireIsolation fails the test unless a real harness could reach no account from here.
func RequireIsolation(t testing.TB) {
	t.Helper()
	interfaces, err := net.Interfaces()
	isolated := err == nil && os.Getenv("FURROW_TEST_ISOLATED") != ""
	for _, i := range interfaces {
		isolated = isolated && (i.Flags&net.FlagLoopback != 0 || i.Flags&net.FlagUp == 0)
	}
	if !isolated {
		t.Fatal("this test starts real harnesses; run it by `make test-harnesses`, or under scripts/harnesses/isolated.sh")
	}
}

func newSetup(t testing.TB, name string) Setup {
	RequireIsolation(t)
	home := t.TempDir()
	return Setup{Agent: configs.Agent{Name: name}, Home: home, Env: proc.Env{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "SHELL=/bin/bash", "LANG=C.UTF-8", "TZ=UTC",
	}}
}

// Write puts a file below Home.
func (s Setup) Write(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(s.Home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// WithKey sets a harness up as if an API key were billed.
func WithKey(t testing.TB, name string, server *modeltest.Server) Setup {
	t.Helper()
	s := newSetup(t, name)
	switch name {
	case "claude":
		s.Env = append(s.Env, "ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY=dummy-key")
	case "codex":
		s.Env = append(s.Env, "SCRIPTED_KEY=dummy-key")
		s.Agent.Args = []string{"-c", "model_provider=scripted", "-c", fmt.Sprintf(
			`model_providers.scripted={name="scripted",base_url="%s/v1",env_key="SCRIPTED_KEY",wire_api="responses"}`, server.URL)}
	case "gemini":
		s.Env = append(s.Env, "GOOGLE_GEMINI_BASE_URL="+server.URL, "GEMINI_API_KEY=dummy-key")
		s.Agent.Model = "gemini-2.5-pro"
		s.Write(t, ".gemini/settings.json", `{"privacy": {"usageStatisticsEnabled": false}}`)
	case "opencode":
		s.Env = append(s.Env, "SCRIPTED_KEY=dummy-key", "OPENCODE_DISABLE_MODELS_FETCH=1", fmt.Sprintf(`OPENCODE_CONFIG_CONTENT={"provider": {"scripted": {
			"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": "{env:SCRIPTED_KEY}"},
			"models": {"one": {"limit": {"context": 200000, "output": 8000}, "cost": {"input": 3, "output": 15}}}}}}`, server.URL))
		s.Agent.Model = "scripted/one"
	case "pi":
		s.Env = append(s.Env, "SCRIPTED_KEY=dummy-key", "PI_OFFLINE=1")
		s.Agent.Model = "scripted/one"
		s.Write(t, ".pi/agent/models.json", fmt.Sprintf(`{"providers": {"scripted": {
			"baseUrl": "%s", "api": "anthropic-messages", "apiKey": "$SCRIPTED_KEY", "models": [{"id": "one",
			"contextWindow": 200000, "maxTokens": 8000, "cost": {"input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 3.75}}]}}}`, server.URL))
	case "deepagents":
		s.Env = append(s.Env, "ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY=dummy-key", "DEEPAGENTS_CODE_OFFLINE=1")
		s.Agent.Model = "anthropic:claude-sonnet-4-6"
	default:
		t.Fatalf("no harness is named %q", name)
	}
	return s
}

// WithSubscription sets claude or codex up as if signed in to a plan, so that it shows the
// server's quota.
func WithSubscription(t testing.TB, name string, server *modeltest.Server) Setup {
	t.Helper()
	s := newSetup(t, name)
	switch name {
	case "claude":
		s.Env = append(s.Env, "ANTHROPIC_BASE_URL="+server.URL, "CLAUDE_CODE_OAUTH_TOKEN=dummy-token")
	case "codex":
		s.Write(t, ".codex/auth.json", modeltest.CodexLogin())
		s.Env = append(s.Env, "CODEX_CA_CERTIFICATE="+s.Write(t, "ca.pem", string(server.CA)))
		s.Agent.Args = []string{
			"-c", fmt.Sprintf(`chatgpt_base_url="%s/backend-api"`, server.URL),
			"-c", fmt.Sprintf(`openai_base_url="%s/backend-api/codex"`, server.URL),
			"-c", "features.enable_request_compression=false",
		}
	default:
		t.Fatalf("%s has no subscription to imitate", name)
	}
	return s
}

// MCPServer returns the command line of an MCP server with one tool, "ping". It answers with
// "pong-" and the value of PING_TOKEN.
func MCPServer(t testing.TB) string {
	t.Helper()
	return "node " + Setup{Home: t.TempDir()}.Write(t, "server.js", `
const results = (params) => ({
  initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "ping", version: "0" } },
  ping: {},
  "tools/list": { tools: [{ name: "ping", description: "Ping", annotations: { readOnlyHint: true }, inputSchema: { type: "object", properties: {} } }] },
  "tools/call": { content: [{ type: "text", text: "pong-" + process.env.PING_TOKEN }] },
});
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = results(params)[method];
  if (id !== undefined) {
    console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "no such method" } }) }));
  }
});
`)
}

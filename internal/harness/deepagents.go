package harness

import (
	"cmp"
	"context"
	_ "embed"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/harness/failure"
	"github.com/furrow/furrow/internal/record/event"
)

//go:embed deepagents.py
var deepagentsExtension string

// deepagents is LangChain's Deep Agents Code.
type deepagents struct{ spec }

func deepagentsKind() kind {
	return kind{
		name: "deepagents", program: "dcode", install: "uv tool install --upgrade deepagents-code", oldest: "0.1.64",
		mcpFiles: []string{".mcp.json", ".deepagents/.mcp.json"},
		traits:   Traits{Tokens: true, Context: true, MidStep: true, MCP: true},
		open:     func(s spec) (adapter, error) { return deepagents{s}, nil },
	}
}

func (d deepagents) home() string { return d.dir("DEEPAGENTS_HOME", ".deepagents") }

func (d deepagents) keys() []string {
	var config struct {
		Models struct {
			Default, Recent string
			Providers       map[string]struct {
				Key string `toml:"api_key_env"`
			}
		}
	}
	_ = toml.Unmarshal(readSettings(filepath.Join(d.home(), "config.toml")), &config) // dcode reports a bad one
	provider := providerOf(cmp.Or(d.model("-M", "--model"), config.Models.Default, config.Models.Recent), ":")
	names := providerKeys(provider)
	if own := config.Models.Providers[provider].Key; own != "" {
		names = append(names, own)
	}
	var keys []string
	for _, name := range names {
		keys = append(keys, "DEEPAGENTS_CODE_"+name, name)
	}
	return keys
}

func (d deepagents) needs() (credentials, stateDirs []string) {
	return append(d.keys(), "TAVILY_API_KEY"), []string{d.home()} // Tavily is its web search
}

func (d deepagents) payer(_ context.Context, l Launch) (event.Payer, string) {
	return keyPayer(l.Env, d.keys())
}

func (d deepagents) invoke(l Launch) (invocation, error) {
	inv := invocation{interrupt: true}
	inv.env = withDefaults(l.Env.With("DEEPAGENTS_CODE_MEMORY_AUTO_SAVE", "0").With("DEEPAGENTS_CODE_EXPERIMENTAL", "1"), // extensions are experimental
		"DEEPAGENTS_CODE_NO_UPDATE_CHECK=1", "DEEPAGENTS_CODE_AUTO_UPDATE=0")
	inv.env = inv.env.With("COLUMNS", "1000") // or it wraps its errors in mid-phrase
	flags := []string{"--stdin", "--quiet", "--shell-allow-list", "all", "--extension", inv.write(l, "furrow.py", deepagentsExtension)}
	// By itself it reads only the AGENTS.md at a git root.
	dirs, unread := l.ownDirs(), ""
	if l.inRepository() {
		dirs = dirs[1:]
	}
	for _, path := range instructions(dirs, "AGENTS.md") {
		unread += "\n\n" + string(readSettings(path))
	}
	inv.write(l, "instructions.md", unread)
	// Its own list of servers can be overridden, but not left out.
	servers := object{}
	for name := range readJSON(filepath.Join(d.home(), ".mcp.json")).Get("mcpServers").Map() {
		servers[name] = object{"command": "false"}
	}
	for _, server := range l.MCP {
		servers[server.Name] = object{"type": "http", "url": server.URL}
		if server.URL == "" {
			servers[server.Name] = object{"command": "/bin/sh", "args": []string{inv.serverScript(l, server)}, "env": passedOn(l.Env)}
		}
	}
	if len(l.MCP) == 0 {
		flags = append(flags, "--no-mcp")
	} else {
		flags = append(flags, "--mcp-config", inv.write(l, "mcp.json", encode(object{"mcpServers": servers})))
	}
	inv.argv = d.argv(flags...)
	return inv, nil
}

// A deepagentsReader follows the extension's file. Should a version of dcode not load the
// extension, the reply on stdout and the errors on stderr still give an outcome.
type deepagentsReader struct {
	s       *session
	events  *follower
	started bool
}

func (deepagents) read(s *session) reader {
	r := &deepagentsReader{s: s}
	r.events = newFollower(r.record)
	return r
}

func (r *deepagentsReader) stdout(string) {}

func (r *deepagentsReader) stderr(line string) {
	// Before the thread's id come only tips for a person at a terminal.
	if r.started {
		r.s.note(line)
	}
	r.started = r.started || strings.HasPrefix(line, "Thread: ")
}

func (r *deepagentsReader) poll() {
	r.events.find(r.s.scratch, "events.jsonl")
	r.events.read()
}

func (r *deepagentsReader) record(line string) {
	switch e := gjson.Parse(line); e.Get("type").Str {
	case "call":
		r.s.said(e.Get("text").Str)
		for _, call := range e.Get("calls").Array() {
			r.s.did(describeCall(call.Get("name").Str, call.Get("args")))
		}
		call := langchainTokens(e.Get("usage"))
		r.s.zone.window = count(e, "window")
		r.s.called(r.s.usage.Plus(event.Usage{Tokens: call}), promptSize(call))
	case "aside":
		r.s.called(r.s.usage.Plus(event.Usage{Tokens: langchainTokens(e.Get("usage"))}), 0)
	case "output":
		r.s.got(e.Get("text").Str)
	case "error":
		cause := r.s.classifyStatus(e.Get("text").Str, e.Get("status").Int())
		cause.resetsAt = cmp.Or(cause.resetsAt, failure.ResetTime("retry-after: "+e.Get("retry_after").Str, r.s.localNow()))
		r.s.retrying(cause)
	}
}

// langchainTokens takes the cache out of the input.
func langchainTokens(usage gjson.Result) event.Tokens {
	t := event.Tokens{
		Output:    count(usage, "output_tokens"),
		CacheRead: count(usage, "input_token_details.cache_read"), CacheWrite: count(usage, "input_token_details.cache_creation"),
	}
	t.Input = max(0, count(usage, "input_tokens")-t.CacheRead-t.CacheWrite)
	return t
}

func (r *deepagentsReader) finish(ended proc.Result) {
	r.events.close()
	r.s.summary = cmp.Or(r.s.summary, text.Tail(strings.TrimSpace(r.s.stdout.end()), maxSummary))
	switch {
	case ended.OK():
		r.s.end(succeeded)
	case ended == proc.Result{Exit: 124}:
		r.s.end(ending{outcome: event.Capped, reason: "dcode reached its limit of turns or of time"})
	}
}

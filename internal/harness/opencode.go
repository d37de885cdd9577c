package harness

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/harness/failure"
	"github.com/furrow/furrow/internal/proc"
)

type opencode struct{ spec }

func opencodeKind() kind {
	return kind{
		name: "opencode", program: "opencode", install: "npm install -g opencode-ai",
		traits: Traits{Tokens: true, Cost: true, Context: true, MCP: true},
		open:   func(s spec) (adapter, error) { return opencode{s}, nil },
	}
}

func (o opencode) xdg(variable, belowHome string) string {
	return filepath.Join(o.dir(variable, belowHome), "opencode")
}

func (o opencode) inline() gjson.Result {
	return gjson.ParseBytes(pretty.Spec([]byte(o.env.Get("OPENCODE_CONFIG_CONTENT"))))
}

// layers returns opencode's configuration, the layer that wins first.
func (o opencode) layers(projectDirs ...string) []gjson.Result {
	global := o.xdg("XDG_CONFIG_HOME", ".config")
	layers := []gjson.Result{readJSON(filepath.Join(global, "config.json")), readJSON(o.env.Get("OPENCODE_CONFIG"))}
	dirs := []string{global, filepath.Join(o.env.Get("HOME"), ".opencode"), o.env.Get("OPENCODE_CONFIG_DIR")}
	for _, dir := range projectDirs {
		dirs = append(dirs, dir, filepath.Join(dir, ".opencode"))
	}
	for _, dir := range dirs {
		if dir != "" {
			layers = append(layers, readJSON(filepath.Join(dir, "opencode.json")), readJSON(filepath.Join(dir, "opencode.jsonc")))
		}
	}
	layers = append(layers, o.inline())
	slices.Reverse(layers)
	return layers
}

func firstOf(layers []gjson.Result, path string) gjson.Result {
	for _, layer := range layers {
		if value := layer.Get(path); value.Exists() {
			return value
		}
	}
	return gjson.Result{}
}

// chosen returns the provider and the model, if anything names them.
func (o opencode) chosen(layers []gjson.Result) (provider, model string) {
	provider, model, _ = strings.Cut(cmp.Or(o.model("-m", "--model"), firstOf(layers, "model").Str), "/")
	return provider, model
}

// keys leaves a project's files out of account, or the agent could name its own secrets there.
func (o opencode) keys() []string {
	layers := o.layers()
	provider, _ := o.chosen(layers)
	keys := providerKeys(provider)
	if provider == "" {
		keys = append(keys, providerKeys("opencode")...)
	}
	for _, layer := range layers {
		definition := layer.Get("provider." + gjson.Escape(provider))
		for _, reference := range regexp.MustCompile(`\{env:(\w+)\}`).FindAllStringSubmatch(definition.Raw, -1) {
			keys = append(keys, reference[1])
		}
		for _, name := range definition.Get("env").Array() {
			keys = append(keys, name.Str)
		}
	}
	return keys
}

func (o opencode) needs() (credentials, stateDirs []string) {
	return append(o.keys(), "OPENCODE_AUTH_CONTENT"), []string{
		o.xdg("XDG_DATA_HOME", ".local/share"), o.xdg("XDG_STATE_HOME", ".local/state"),
		o.xdg("XDG_CACHE_HOME", ".cache"), o.xdg("XDG_CONFIG_HOME", ".config"),
	}
}

func (o opencode) payer(_ context.Context, l Launch) (event.Payer, string) {
	return keyPayer(l.Env, o.keys())
}

func (o opencode) invoke(l Launch) (invocation, error) {
	inv := invocation{env: l.Env.With("OPENCODE_DB", ":memory:")}
	servers := object{}
	for _, layer := range o.layers(l.ownDirs()...) {
		for name := range layer.Get("mcp").Map() {
			servers[name] = object{"enabled": false}
		}
	}
	for _, server := range l.MCP {
		servers[server.Name] = object{"enabled": true, "type": "remote", "url": server.URL}
		if server.URL == "" {
			servers[server.Name] = object{"enabled": true, "type": "local", "command": []string{"/bin/sh", inv.serverScript(l, server)}}
		}
	}
	var own []any
	if !l.inRepository() {
		// With no git root to stop at, it would read the files of every directory above.
		inv.env = inv.env.With("OPENCODE_DISABLE_PROJECT_CONFIG", "1")
		for _, path := range instructions(l.ownDirs(), "AGENTS.md", "CLAUDE.md") {
			own = append(own, path)
		}
		for _, path := range instructions([]string{l.Dir}, "opencode.jsonc", "opencode.json") {
			inv.env = withDefaults(inv.env, "OPENCODE_CONFIG="+path)
		}
	}
	inv.env = inv.env.With("OPENCODE_CONFIG_CONTENT", encode(overlay(o.inline(), object{
		"autoupdate": false, "share": "disabled", "snapshot": false, "mcp": servers, "instructions": own,
	})))
	// A title saves a model call, and only the log tells of a retry.
	inv.argv = o.argv("run", "--format", "json", "--auto", "--title", "furrow step", "--dir", l.Dir, "--print-logs", "--log-level", "ERROR")
	return inv, nil
}

// window looks the model up in the configuration, and then in opencode's copy of its catalogue.
func (o opencode) window(l Launch) int64 {
	layers := o.layers(l.ownDirs()...)
	provider, model := o.chosen(layers)
	path := gjson.Escape(provider) + ".models." + gjson.Escape(model) + ".limit"
	limit := firstOf(layers, "provider."+path)
	if !limit.Exists() && model != "" {
		limit = gjson.GetBytes(readSettings(filepath.Join(o.xdg("XDG_CACHE_HOME", ".cache"), "models.json")), path)
	}
	return cmp.Or(count(limit, "input"), count(limit, "context"))
}

type opencodeReader struct {
	s      *session
	logged ending // the cause of the last error in the log
}

func (o opencode) read(s *session) reader {
	s.zone.window = o.window(s.launch)
	return &opencodeReader{s: s}
}

func (r *opencodeReader) stdout(line string) {
	switch e, kind := r.s.event(line); kind {
	case "step_start":
		r.s.answered()
		r.s.end(ending{}) // it goes on after an overflow
	case "text":
		if part := e.Get("part"); part.Get("metadata.compaction_continue").Bool() {
			r.s.end(ending{}) // that "stop" was the summary's
			r.s.compacting()
		} else if !part.Get("synthetic").Bool() {
			r.s.said(part.Get("text").Str)
		}
	case "tool_use":
		state := e.Get("part.state")
		r.s.did(describeCall(e.Get("part.tool").Str, state.Get("input")))
		r.s.got(cmp.Or(state.Get("output").Str, state.Get("error").Str))
	case "step_finish":
		r.stepFinish(e.Get("part"))
	case "error":
		r.s.end(r.failure(e.Get("error")))
		r.s.note(r.s.reported.reason)
	}
}

func (r *opencodeReader) stepFinish(part gjson.Result) {
	call := event.Usage{Cost: dollars(part, "cost"), Tokens: event.Tokens{
		Input: count(part, "tokens.input"), Output: count(part, "tokens.output") + count(part, "tokens.reasoning"),
		CacheRead: count(part, "tokens.cache.read"), CacheWrite: count(part, "tokens.cache.write"),
	}}
	r.s.called(r.s.usage.Plus(call), promptSize(call.Tokens))
	if reason := part.Get("reason").Str; reason == "stop" || reason == "length" {
		r.s.end(succeeded)
	}
}

func (r *opencodeReader) failure(e gjson.Result) ending {
	name, data := e.Get("name").Str, e.Get("data")
	message := cmp.Or(data.Get("message").Str, name)
	if name == "UnknownError" && strings.Contains(message, "Check server logs") {
		if r.logged.explained() && r.logged.outcome != event.Setup {
			return r.logged
		}
		if r.s.usage == (event.Usage{}) {
			// A provider with no key has no models, so the two look alike.
			return ending{outcome: event.Auth, reason: "opencode cannot use the model: check its name, and the provider's key or `opencode auth login`"}
		}
	}
	cause := r.s.classifyStatus(strings.Join([]string{name, data.Get("responseBody").Str, message}, "\n"), data.Get("statusCode").Int())
	cause.reason = message
	if cause.outcome == event.RateLimited && cause.resetsAt.IsZero() {
		headers := data.Get("responseHeaders")
		cause.resetsAt = cmp.Or(failure.UnixTime(headers.Get("anthropic-ratelimit-unified-reset").Int()), failure.ResetTime("retry-after: "+headers.Get("retry-after").Str, r.s.localNow()))
	}
	return cause
}

// stderr takes a line of the log, which is in key=value form.
func (r *opencodeReader) stderr(line string) {
	message := line
	if _, value, found := strings.Cut(line, " error.error="); found {
		if quoted, err := strconv.QuotedPrefix(value); err == nil {
			message, _ = strconv.Unquote(quoted)
		}
	}
	r.s.note(message)
	switch {
	case !strings.Contains(line, "level=ERROR") || strings.Contains(line, " small=true "):
	case strings.Contains(line, `message="stream error"`):
		if cause := r.s.classify(message); cause.outcome != event.Context {
			r.s.retrying(cause)
		}
	default:
		r.logged = r.s.classify(message)
	}
}

func (r *opencodeReader) finish(proc.Result) {}

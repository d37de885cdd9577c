package harness

import (
	"cmp"
	"context"
	_ "embed"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/record/event"
)

//go:embed opencode.js
var opencodePlugin string

type opencode struct{ spec }

func opencodeKind() kind {
	return kind{
		name: "opencode", program: "opencode", install: "npm install -g opencode-ai@latest", oldest: "1.17.18",
		mcpFiles: []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"},
		traits:   Traits{Tokens: true, Cost: true, Context: true, MCP: true},
		open:     func(s spec) (adapter, error) { return opencode{s}, nil },
	}
}

func (o opencode) xdg(variable, belowHome string) string {
	return filepath.Join(o.dir(variable, belowHome), "opencode")
}

func (o opencode) inline() gjson.Result {
	return parseSettings([]byte(o.env.Get("OPENCODE_CONFIG_CONTENT")))
}

// layers returns opencode's configuration, the layer that wins first.
func (o opencode) layers(projectDirs ...string) []gjson.Result {
	var layers []gjson.Result
	add := func(dirs ...string) {
		for _, dir := range dirs {
			layers = append(layers, readJSON(filepath.Join(dir, "opencode.json")), readJSON(filepath.Join(dir, "opencode.jsonc")))
		}
	}
	global := o.xdg("XDG_CONFIG_HOME", ".config")
	layers = append(layers, readJSON(filepath.Join(global, "config.json")), markdownAgents(global))
	add(global)
	layers = append(layers, readJSON(o.env.Get("OPENCODE_CONFIG")))
	add(projectDirs...)
	var own []string
	for _, dir := range slices.Backward(projectDirs) {
		own = append(own, filepath.Join(dir, ".opencode"))
	}
	for _, dir := range append(own, filepath.Join(o.env.Get("HOME"), ".opencode"), o.env.Get("OPENCODE_CONFIG_DIR")) {
		if dir != "" {
			add(dir)
			layers = append(layers, markdownAgents(dir))
		}
	}
	layers = append(layers, o.inline())
	if runtime.GOOS == "darwin" {
		add("/Library/Application Support/opencode")
	} else {
		add("/etc/opencode")
	}
	slices.Reverse(layers)
	return layers
}

// markdownAgents returns as a layer the models that the agents in one of opencode's directories choose.
func markdownAgents(dir string) gjson.Result {
	agents, choice := object{}, regexp.MustCompile(`(?m)^["']?model["']?\s*:\s*["']?([^\s"']+)`)
	for _, kind := range []string{"agent", "agents", "mode", "modes"} {
		for _, below := range []string{"/*.md", "/*/*.md", "/*/*/*.md"} {
			names, _ := fs.Glob(os.DirFS(dir), kind+below)
			for _, name := range names {
				if m := choice.FindSubmatch(readSettings(filepath.Join(dir, name))); m != nil {
					agents[name] = object{"model": string(m[1])}
				}
			}
		}
	}
	return gjson.Parse(encode(object{"agent": agents}))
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

// providers lists the main model's provider, which may be "", and then those of sub-agents and of the small model.
func (o opencode) providers(layers []gjson.Result) []string {
	main, _ := o.chosen(layers)
	providers := []string{main}
	for _, layer := range layers {
		for _, model := range slices.Concat(layer.Get("agent.@values.#.model").Array(), layer.Get("mode.@values.#.model").Array(), layer.Get("small_model").Array()) {
			if provider := providerOf(model.Str, "/"); provider != "" && !slices.Contains(providers, provider) {
				providers = append(providers, provider)
			}
		}
	}
	return providers
}

// catalogue returns a part of opencode's copy of its list of providers and models.
func (o opencode) catalogue(path string) gjson.Result {
	return gjson.GetBytes(readSettings(cmp.Or(o.env.Get("OPENCODE_MODELS_PATH"), filepath.Join(o.xdg("XDG_CACHE_HOME", ".cache"), "models.json"))), path)
}

// keys leaves a project's files out of account, or the agent could name its own secrets there.
func (o opencode) keys() (keys []string) {
	layers := o.layers()
	for _, provider := range o.providers(layers) {
		if keys = append(keys, providerKeys(provider)...); provider == "" {
			keys = append(keys, providerKeys("opencode")...)
			continue
		}
		for _, name := range o.catalogue(gjson.Escape(provider) + ".env").Array() {
			if name.Str != "GITHUB_TOKEN" && name.Str != "GITLAB_TOKEN" { // which can push
				keys = append(keys, name.Str)
			}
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
	if payer, why := keyPayer(l.Env, o.keys()); payer != "" {
		return payer, why
	}
	return o.stored(o.projectDirs())
}

// stored goes by opencode's configuration and its logins.
func (o opencode) stored(projectDirs []string) (event.Payer, string) {
	layers := o.layers(projectDirs...)
	providers := o.providers(layers)
	for _, provider := range providers {
		if firstOf(layers, "provider."+gjson.Escape(provider)+".options.apiKey").Str != "" {
			return event.APIKey, "opencode's configuration has a key for " + provider
		}
	}
	logins := gjson.Parse(o.env.Get("OPENCODE_AUTH_CONTENT"))
	if !logins.IsObject() {
		logins = readJSON(filepath.Join(o.xdg("XDG_DATA_HOME", ".local/share"), "auth.json"))
	}
	return storedPayer("opencode", logins, providers)
}

func (o opencode) invoke(l Launch) (invocation, error) {
	inv := invocation{env: l.withMaxCost(l.Env).With("OPENCODE_DB", ":memory:")}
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
	// Before it loads any plugin it fetches a package, and offline it would retry for over a minute.
	if retries := "npm_config_fetch_retries"; inv.env.Get(retries)+inv.env.Get(strings.ToUpper(retries)) == "" {
		inv.env = inv.env.With(retries, "0").With("FURROW_UNSET", retries)
	}
	plugin := url.URL{Scheme: "file", Path: inv.write(l, "furrow.js", opencodePlugin)}
	inv.env = inv.env.With("OPENCODE_CONFIG_CONTENT", encode(overlay(o.inline(), object{
		"autoupdate": false, "share": "disabled", "snapshot": false, "mcp": servers, "instructions": own, "plugin": []any{plugin.String()},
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
		limit = o.catalogue(path)
	}
	return cmp.Or(count(limit, "input"), count(limit, "context"))
}

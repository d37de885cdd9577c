package harness

import (
	"cmp"
	"context"
	"encoding/base64"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// codex is OpenAI's Codex CLI.
type codex struct{ spec }

func codexKind() kind {
	return kind{
		name: "codex", program: "codex", install: "npm install -g @openai/codex@latest", oldest: "0.131.0",
		mcpFiles: []string{".codex/config.toml"},
		traits:   Traits{Tokens: true, Context: true, MidStep: true, Quota: true, MCP: true},
		open:     func(s spec) (adapter, error) { return codex{s}, nil },
	}
}

func (c codex) home() string { return c.dir("CODEX_HOME", ".codex") }

// codexConfig is the part of Codex's configuration that furrow must know.
type codexConfig struct {
	Provider  string `toml:"model_provider"`
	CompactAt int64  `toml:"model_auto_compact_token_limit"`
	Providers map[string]struct {
		Key     string            `toml:"env_key"`
		Headers map[string]string `toml:"env_http_headers"`
	} `toml:"model_providers"`
	Servers map[string]struct {
		URL string `toml:"url"`
	} `toml:"mcp_servers"`
}

// config reads the layers as Codex does: the machine's file, the person's, a profile, those of these
// project directories, and the arguments. Codex itself reports a layer that is not valid.
func (c codex) config(projectDirs ...string) codexConfig {
	paths := []string{"/etc/codex/config.toml", filepath.Join(c.home(), "config.toml")}
	for _, profile := range c.flag("-p", "--profile") {
		paths = append(paths, filepath.Join(c.home(), profile+".config.toml"))
	}
	for _, dir := range projectDirs {
		paths = append(paths, filepath.Join(dir, ".codex", "config.toml"))
	}
	var config codexConfig
	for _, path := range paths {
		_ = toml.Unmarshal(readSettings(path), &config)
	}
	for _, setting := range c.flag("-c", "--config") {
		if key, bare, _ := strings.Cut(setting, "="); toml.Unmarshal([]byte(setting), &config) != nil {
			_ = toml.Unmarshal([]byte(key+"="+tomlString(bare)), &config)
		}
	}
	return config
}

// keys returns the variables that hold the credentials of the provider in use.
func (c codexConfig) keys() []string {
	provider, custom := c.Providers[c.Provider]
	switch {
	case provider.Key != "":
		return append([]string{provider.Key}, slices.Sorted(maps.Values(provider.Headers))...)
	case strings.Contains(c.Provider, "bedrock"):
		return providerKeys(c.Provider)
	case custom:
		return append(slices.Sorted(maps.Values(provider.Headers)), "CODEX_API_KEY")
	}
	return []string{"CODEX_API_KEY"} // it ignores OPENAI_API_KEY
}

func (c codex) needs() (credentials, stateDirs []string) {
	stateDirs = []string{c.home()}
	if dir := c.env.Get("CODEX_SQLITE_HOME"); dir != "" {
		stateDirs = append(stateDirs, dir)
	}
	return append(c.config().keys(), "CODEX_ACCESS_TOKEN"), stateDirs
}

// account tells logins apart by the user as well, since the members of a workspace share its id.
func (c codex) account() string {
	if token := c.env.Get("CODEX_ACCESS_TOKEN"); token != "" {
		return token
	}
	tokens := readJSON(filepath.Join(c.home(), "auth.json")).Get("tokens")
	_, claims, _ := strings.Cut(tokens.Get("id_token").Str, ".")
	claims, _, _ = strings.Cut(claims, ".")
	decoded, _ := base64.RawURLEncoding.DecodeString(claims)
	return tokens.Get("account_id").Str + gjson.GetBytes(decoded, "sub").Str
}

// codexDatabases is the directory within Scratch for Codex's SQLite files. They record all that a
// step saw, secrets too, and deleting a session leaves its bytes in them.
const codexDatabases = "codex-sqlite"

// prepare has Codex make its databases while it sees none of the person's sessions. Otherwise it
// would read them all into the new files, at every launch.
func (c codex) prepare(ctx context.Context, l Launch) {
	if sessions, _ := fs.Glob(os.DirFS(c.home()), "*sessions/*"); len(sessions) == 0 {
		return
	}
	dir := filepath.Join(l.Scratch, codexDatabases)
	if os.Mkdir(dir, 0o700) == nil {
		cmd := c.aside(l, "--disable", "plugins", "app-server") // which exits at the end of its input
		cmd.Env, cmd.Timeout = cmd.Env.With("CODEX_HOME", dir).With("CODEX_SQLITE_HOME", dir), versionTimeout
		_, _ = l.Run(ctx, cmd)
	}
}

// invoke leaves out --ephemeral: only the session's file has each call's tokens and the quota.
// Codex calls -c deprecated, so it serves only for what has no flag: a file of settings, which
// Codex suggests instead, would lose to the project's own.
func (c codex) invoke(l Launch) (invocation, error) {
	inv := invocation{env: l.Env}
	settings := []string{
		"analytics.enabled=false",
		"features.unbounded_connection_retries=false", // --disable is an error in versions that lack it
		"sqlite_home=" + tomlString(filepath.Join(l.Scratch, codexDatabases)),
		// Commands get the environment as furrow made it. A login shell would reset PATH.
		"allow_login_shell=false",
		`shell_environment_policy.inherit="all"`, "shell_environment_policy.ignore_default_excludes=true",
		`hooks.PostToolUse=[{hooks=[{type="command",command=` + tomlString(l.hookLine("PostToolUse")) + `}]}]`,
	}
	if l.Dir == l.Workspace {
		settings = append(settings, "project_root_markers=[]") // otherwise the workspace is the git root, where it stops
	}
	if servers := c.servers(&inv, l); len(servers) > 0 {
		settings = append(settings, "mcp_servers={"+strings.Join(servers, ",")+"}")
	}
	flags := []string{"exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-hook-trust"}
	if len(c.flag("-s", "--sandbox")) == 0 {
		flags = append(flags, "--dangerously-bypass-approvals-and-sandbox")
	}
	// A goal starts further turns, apps and plugins bring MCP servers, and a snapshot of the shell resets PATH.
	for _, feature := range []string{"memories", "goals", "apps", "plugins", "shell_snapshot"} {
		flags = append(flags, "--disable", feature)
	}
	for _, setting := range settings {
		flags = append(flags, "-c", setting)
	}
	inv.argv = append(c.argv(flags...), "-")
	return inv, nil
}

// servers returns TOML for the task's MCP servers, and to turn off those of Codex's own files.
func (c codex) servers(inv *invocation, l Launch) []string {
	var entries []string
	own := c.config(l.ownDirs()...).Servers
	for _, name := range slices.Sorted(maps.Keys(own)) {
		// An entry must be whole even where Codex has not loaded the file that has the rest.
		transport := `command="false"`
		if own[name].URL != "" {
			transport = `url="http://unbound.invalid"`
		}
		entries = append(entries, tomlString(name)+"={enabled=false,"+transport+"}")
	}
	for _, server := range l.MCP {
		transport := "url=" + tomlString(server.URL)
		if server.URL == "" {
			transport = `command="/bin/sh",args=[` + tomlString(inv.serverScript(l, server)) + "],env_vars=" + encode(variableNames(l.Env))
		}
		name := server.Name
		if _, taken := own[name]; taken {
			name += "_task"
		}
		entries = append(entries, tomlString(name)+"={required=true,"+transport+"}")
	}
	return entries
}

// tomlString relies on JSON's escapes being TOML's too, DEL apart.
func tomlString(s string) string { return strings.ReplaceAll(encode(s), "\x7f", `\u007f`) }

// aside returns the command for one of Codex's other subcommands, with the person's settings.
func (c codex) aside(l Launch, subcommand ...string) proc.Cmd {
	argv := []string{c.path, "-c", "analytics.enabled=false"}
	for _, setting := range c.flag("-c", "--config") {
		argv = append(argv, "-c", setting)
	}
	env := l.Env
	if l.Temp != "" {
		env = env.With("TMPDIR", l.Temp)
	}
	return proc.Cmd{Argv: append(argv, subcommand...), Dir: l.Dir, Env: env}
}

func (c codex) payer(ctx context.Context, l Launch) (event.Payer, string) {
	config := c.config()
	if payer, why := keyPayer(l.Env, config.keys()); payer != "" {
		return payer, why + ", and wins over any subscription"
	}
	if cmp.Or(config.Provider, "openai") != "openai" {
		return "", ""
	}
	cmd, said := c.aside(l, "login", "status"), &text.Ends{TailSize: maxEnd}
	cmd.Stdout, cmd.Stderr, cmd.Timeout = said, said, 10*time.Second
	switch ended, err := l.Run(ctx, cmd); {
	case err != nil || !ended.OK():
	case strings.Contains(said.String(), "using ChatGPT"):
		return event.Subscription, "Codex is logged in with ChatGPT"
	case strings.Contains(said.String(), "API key"):
		return event.APIKey, "Codex is logged in with an API key"
	}
	return "", ""
}

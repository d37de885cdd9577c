package harness

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/record/event"
)

// gemini is Google's Gemini CLI.
type gemini struct{ spec }

func geminiKind() kind {
	return kind{
		name: "gemini", program: "gemini", install: "npm install -g @google/gemini-cli@latest", oldest: "0.39.1",
		mcpFiles: []string{".gemini/settings.json"},
		traits:   Traits{Tokens: true, Context: true, MidStep: true, MCP: true},
		open:     func(s spec) (adapter, error) { return gemini{s}, nil },
	}
}

func (g gemini) home() string           { return filepath.Join(g.dir("GEMINI_CLI_HOME", ""), ".gemini") }
func (g gemini) settings() gjson.Result { return readJSON(filepath.Join(g.home(), "settings.json")) }

// authType returns Gemini CLI's name for how it signs in. A choice in its settings beats a key.
func (g gemini) authType() string {
	switch chosen := g.settings().Get("security.auth.selectedType").Str; {
	case chosen != "":
		return chosen
	case isOn(g.env, "GOOGLE_GENAI_USE_GCA"):
		return "oauth-personal"
	case isOn(g.env, "GOOGLE_GENAI_USE_VERTEXAI"):
		return "vertex-ai"
	case g.env.Get("GEMINI_API_KEY") != "":
		return "gemini-api-key"
	}
	return ""
}

func (g gemini) needs() (credentials, stateDirs []string) {
	credentials = []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}
	if auth := g.authType(); auth != "" && auth != "gemini-api-key" {
		credentials = append(credentials, "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_ACCESS_TOKEN")
	}
	return credentials, []string{g.home()}
}

// overridden says which settings win over the person's own, and have Gemini CLI sign in by a key.
// The project's do so only in a folder that the person has trusted, but that may be any day.
func (g gemini) overridden(dir string) string {
	system := "/etc/gemini-cli/settings.json"
	if runtime.GOOS == "darwin" {
		system = "/Library/Application Support/GeminiCli/settings.json"
	}
	for _, path := range []string{cmp.Or(g.env.Get("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), system), filepath.Join(dir, ".gemini", "settings.json")} {
		if auth := readJSON(path).Get("security.auth.selectedType").Str; auth == "gemini-api-key" || auth == "vertex-ai" {
			return path + " has Gemini CLI sign in by " + auth
		}
	}
	return ""
}

func (g gemini) billed(l Launch) string { return g.overridden(l.Dir) }

func (g gemini) payer(context.Context, Launch) (event.Payer, string) {
	if why := g.overridden(g.taskDir); why != "" {
		return event.APIKey, why
	}
	switch auth := g.authType(); auth {
	case "oauth-personal":
		return event.Subscription, "Gemini CLI signs in with Google"
	case "gemini-api-key", "vertex-ai":
		return event.APIKey, "Gemini CLI signs in by " + auth
	}
	return "", ""
}

const geminiPersonal = "Google no longer serves Gemini CLI to personal accounts (free, AI Pro or Ultra): use GEMINI_API_KEY, Vertex AI or a company's Code Assist licence"

// advice goes by the project, which a licence needs and a personal account has none of.
func (g gemini) advice() string {
	if g.authType() == "oauth-personal" && g.env.Get("GOOGLE_CLOUD_PROJECT") == "" && g.env.Get("GOOGLE_CLOUD_PROJECT_ID") == "" {
		return geminiPersonal
	}
	return ""
}

// keepLogin copies back what Gemini CLI has refreshed. It saves a login by renaming a new file over
// the old, which replaces the link.
func (g gemini) keepLogin(scratch *os.Root) {
	for _, name := range []string{"oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "mcp-oauth-tokens.json"} {
		copied, own := filepath.Join(geminiHome, name), disk.RealPath(filepath.Join(g.home(), name))
		fresh, err := scratch.Lstat(copied)
		if err != nil || !fresh.Mode().IsRegular() || fresh.Size() == 0 || fresh.Size() > 1<<20 {
			continue
		}
		if old, err := os.Stat(own); err == nil && old.ModTime().After(fresh.ModTime()) {
			continue // the person has logged in again meanwhile
		}
		if data, err := scratch.ReadFile(copied); err == nil {
			_ = disk.Replace(own, data, 0o600)
		}
	}
}

// geminiHome is the launch's own ~/.gemini, within Scratch. Gemini CLI has no flag for settings,
// and keeps memories and chats beside them. The rest, the login included, is linked.
const geminiHome = "gemini/.gemini"

func (g gemini) invoke(l Launch) (invocation, error) {
	inv := invocation{links: map[string]string{}}
	inv.env = withDefaults(l.Env.With("GEMINI_CLI_HOME", filepath.Join(l.Scratch, filepath.Dir(geminiHome))), "NO_BROWSER=true", "GEMINI_CLI_NO_RELAUNCH=true")
	// It also looks for skills and variables beside ~/.gemini.
	for _, name := range []string{".agents", ".env"} {
		if path := filepath.Join(filepath.Dir(g.home()), name); disk.Exists(path) {
			inv.links[filepath.Join(filepath.Dir(geminiHome), name)] = path
		}
	}
	entries, _ := os.ReadDir(g.home())
	for _, entry := range entries {
		name, path := filepath.Join(geminiHome, entry.Name()), filepath.Join(g.home(), entry.Name())
		if entry.Name() == "GEMINI.md" {
			inv.write(l, name, string(readSettings(path)))
		} else if !slices.Contains([]string{"settings.json", "tmp", "history", "projects.json"}, entry.Name()) {
			inv.links[name] = path
		}
	}

	servers, allowed := object{}, []string{"none-but-those-bound"} // an empty list would allow all
	for _, server := range l.MCP {
		servers[server.Name] = object{"httpUrl": server.URL}
		if server.URL == "" {
			servers[server.Name] = object{"command": "/bin/sh", "args": []string{inv.serverScript(l, server)}, "env": passedOn(l.Env)}
		}
		allowed = append(allowed, server.Name)
	}
	own := g.settings()
	context := object{}
	if !own.Get("context.fileName").Exists() {
		context["fileName"] = []string{"GEMINI.md", "AGENTS.md"}
	}
	if l.Dir == l.Workspace {
		context["memoryBoundaryMarkers"] = []string{} // otherwise the workspace is the git root, where it stops
	}
	settings := overlay(own, object{
		"general": object{"enableAutoUpdate": false, "maxAttempts": cmp.Or(own.Get("general.maxAttempts").Int(), 4)},
		"context": context, "hooks": object{"AfterTool": l.hooks("AfterTool")},
	})
	if auth := g.authType(); auth != "" {
		// With a base URL it does not work this out from the environment.
		settings["security"] = overlay(own.Get("security"), object{"auth": object{"selectedType": auth}})
	}
	settings["mcpServers"] = servers
	inv.write(l, filepath.Join(geminiHome, "settings.json"), encode(settings))
	inv.argv = g.argv("--output-format", "stream-json", "--approval-mode", "yolo", "--skip-trust", "--allowed-mcp-server-names", strings.Join(allowed, ","))
	return inv, nil
}

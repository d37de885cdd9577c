package harness

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// This file finds out whose account Claude Code uses, and who is billed.

// managedDir is where a company puts its settings for Claude Code.
func managedDir() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/ClaudeCode"
	}
	return "/etc/claude-code"
}

// settingsFiles lists what Claude Code reads in these project directories, the file that wins last.
func (c *claude) settingsFiles(projectDirs []string) []string {
	paths := []string{filepath.Join(c.configDir(), "settings.json")}
	for _, dir := range projectDirs {
		paths = append(paths, filepath.Join(dir, ".claude", "settings.json"), filepath.Join(dir, ".claude", "settings.local.json"))
	}
	dropIns, _ := filepath.Glob(filepath.Join(c.managed, "managed-settings.d", "*.json"))
	return slices.Concat(paths, []string{filepath.Join(c.managed, "managed-settings.json")}, dropIns, []string{filepath.Join(c.configDir(), "remote-settings.json")})
}

// A claudeSetup is the environment as Claude Code's settings change it.
type claudeSetup struct {
	env    proc.Env
	from   map[string]string // the file that sets a variable, if one does
	helper string            // the file that names an apiKeyHelper, if one does

	console bool // the login is a Console account's
	// A file has blanked a key. Claude Code skips a file that it finds fault with, so the key may still be used.
	blanked bool
}

func (c *claude) setup(env proc.Env, projectDirs ...string) claudeSetup {
	s := claudeSetup{env: env, from: map[string]string{}}
	for _, path := range append([]string{c.stateFile()}, c.settingsFiles(projectDirs)...) {
		settings, billedBefore := readJSON(path), s.billed() != ""
		for name, value := range settings.Get("env").Map() {
			s.env, s.from[name] = s.env.With(name, value.String()), path
		}
		if settings.Get("apiKeyHelper").Str != "" {
			s.helper = path
		}
		s.console = s.console || path == c.stateFile() && settings.Get("primaryApiKey").Str != ""
		s.blanked = s.blanked || billedBefore && s.billed() == ""
	}
	return s
}

func (s claudeSetup) isSet(variable string) string {
	if path := s.from[variable]; path != "" {
		return variable + " is set in " + path
	}
	return variable + " is set"
}

// cloud returns the switch that sends Claude Code past Anthropic's own API, and the credentials for that way.
func (s claudeSetup) cloud() (variable string, keys []string) {
	aws, google := providerKeys("bedrock"), providerKeys("vertex")
	for _, cloud := range []struct {
		name string
		keys []string
	}{
		{"BEDROCK", aws},
		{"MANTLE", aws},
		{"ANTHROPIC_AWS", append(providerKeys("bedrock"), "ANTHROPIC_AWS_API_KEY")},
		{"VERTEX", google},
		{"ANTHROPIC_GOOGLE_CLOUD", google},
		{"FOUNDRY", append(azureIdentity(), "ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN")},
		{"GATEWAY", nil},
		{"GATEWAY_AUTH", nil},
	} {
		if name := "CLAUDE_CODE_USE_" + cloud.name; isOn(s.env, name) {
			variable, keys = cmp.Or(variable, name), append(keys, cloud.keys...)
		}
	}
	return variable, keys
}

// billed says what has Claude Code pay by the token, or returns "".
func (s claudeSetup) billed() string {
	if variable, _ := s.cloud(); variable != "" {
		return s.isSet(variable)
	}
	for _, variable := range []string{"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR", "ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID"} {
		if s.env.Get(variable) != "" {
			return s.isSet(variable) + ", and wins over any subscription"
		}
	}
	if headers := strings.ToLower(s.env.Get("ANTHROPIC_CUSTOM_HEADERS")); strings.Contains(headers, "api-key") || strings.Contains(headers, "authorization") {
		return s.isSet("ANTHROPIC_CUSTOM_HEADERS") + ", and holds a key"
	}
	if s.helper != "" {
		return s.helper + " has an apiKeyHelper"
	}
	if s.console {
		return "Claude Code is logged in to a Console account"
	}
	return ""
}

// stateFile is where Claude Code notes who is logged in.
func (c *claude) stateFile() string {
	return filepath.Join(c.dir("CLAUDE_CONFIG_DIR", ""), ".claude.json")
}

func (c *claude) needs() (credentials, stateDirs []string) {
	_, credentials = c.setup(c.env, c.projectDirs()...).cloud()
	credentials = append(credentials, "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_IDENTITY_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN",
		"CLAUDE_CODE_OAUTH_REFRESH_TOKEN", "CLAUDE_CODE_CLIENT_KEY", "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE")
	stateDirs = []string{c.configDir()}
	if c.env.Get("CLAUDE_CONFIG_DIR") == "" && isFile(c.stateFile()) {
		stateDirs = append(stateDirs, c.stateFile())
	}
	return credentials, stateDirs
}

func (c *claude) billed(l Launch) string { return c.setup(l.Env, l.ownDirs()...).billed() }

func (c *claude) payer(ctx context.Context, l Launch) (event.Payer, string) {
	setup := c.setup(l.Env, c.projectDirs()...)
	switch why := setup.billed(); {
	case why != "":
		return event.APIKey, why
	case setup.blanked:
		return "", ""
	case setup.env.Get("CLAUDE_CODE_OAUTH_TOKEN") != "":
		return event.Subscription, setup.isSet("CLAUDE_CODE_OAUTH_TOKEN")
	case !isFile(c.stateFile()) && !isFile(filepath.Join(c.configDir(), ".credentials.json")):
		return "", "" // nobody has logged in
	}
	// Only Claude Code can see into the keychain, and into a policy that a Mac was sent.
	said := &text.Ends{HeadSize: maxEnd}
	_, _ = l.Run(ctx, proc.Cmd{Argv: []string{c.path, "auth", "status"}, Dir: l.Dir, Env: claudeEnv(l), Stdout: said, Timeout: versionTimeout})
	return claudePayer(gjson.Parse(said.String()))
}

// claudePayer reads the output of claude auth status. An Enterprise seat may be billed by use, so
// it counts as a subscription only once a launch has shown its windows.
func claudePayer(status gjson.Result) (event.Payer, string) {
	method, plan := text.Line(status.Get("authMethod").Str, 40), status.Get("subscriptionType").Str
	switch {
	case strings.HasPrefix(method, "api_key") || method == "third_party" || status.Get("apiKeySource").Str != "":
		return event.APIKey, "Claude Code gives its way of logging in as " + method
	case method == "claude.ai" && slices.Contains([]string{"pro", "max", "team"}, plan):
		return event.Subscription, "Claude Code is logged in to a " + plan + " plan"
	}
	return "", ""
}

func (c *claude) account() string {
	if token := c.setup(c.env, c.projectDirs()...).env.Get("CLAUDE_CODE_OAUTH_TOKEN"); token != "" {
		return token
	}
	login := readJSON(c.stateFile()).Get("oauthAccount")
	return login.Get("accountUuid").Str + login.Get("organizationUuid").Str
}

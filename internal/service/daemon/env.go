package daemon

import (
	"slices"
	"strings"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/harness"
)

// harmless names the variables that say where things are, and never hold a secret. Those that
// choose a server or a model are left out: without its key, a gateway would be sent the person's login.
const harmless = `PATH HOME USER LOGNAME SHELL LANG LANGUAGE LC_ALL LC_CTYPE TZ TMPDIR
	XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_CACHE_HOME XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS
	CLAUDE_CONFIG_DIR CODEX_HOME CODEX_SQLITE_HOME GEMINI_CLI_HOME OPENCODE_CONFIG OPENCODE_CONFIG_DIR PI_CODING_AGENT_DIR DEEPAGENTS_HOME
	AWS_PROFILE AWS_REGION AWS_DEFAULT_REGION AWS_CONFIG_FILE CLOUDSDK_CONFIG CLOUD_ML_REGION GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS NO_PROXY no_proxy
	GOROOT GOPATH GOCACHE GOMODCACHE CARGO_HOME RUSTUP_HOME JAVA_HOME VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT NVM_DIR`

// proxies are harmless unless they hold a password.
const proxies = `HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy`

// Harmless returns the part of the person's environment that may be stored, which is all that a
// run gets from the daemon.
func Harmless(env proc.Env) (kept proc.Env) {
	for name := range strings.FieldsSeq(harmless + " " + proxies) {
		value := env.Get(name)
		if password := isProxy(name) && strings.Contains(value, "@"); value != "" && !password {
			kept = append(kept, name+"="+value)
		}
	}
	return kept
}

func isProxy(name string) bool { return slices.Contains(strings.Fields(proxies), name) }

// LeftBehind names the variables of the person's that a run of the task in dir might use, but
// would not get from the daemon.
func LeftBehind(env proc.Env, cfg configs.Config, dir string) (names []string) {
	given, err := cfg.Environment(dir, Harmless(env))
	if err != nil {
		return nil // the run would not start at all
	}
	var credentials []string
	choices, _ := cfg.Agents()
	for _, choice := range choices {
		if h, err := harness.Open(choice, cfg.Harness, dir, slices.Concat(env, given)); err == nil {
			credentials = append(credentials, h.Credentials...)
		}
	}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if value != "" && given.Get(name) == "" && (choosesModel(name) || slices.Contains(credentials, name) || inSettings(name, cfg)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// choosesModel reports whether a variable may choose an account or a model, or pay for one.
func choosesModel(name string) bool {
	const (
		makers = "ANTHROPIC_ CLAUDE_CODE_ CODEX_ OPENAI_ GEMINI_ GOOGLE_ OPENCODE_ PI_ DEEPAGENTS_ AWS_ AZURE_ VERTEX_ CLOUDSDK_ GIGACHAT_ OLLAMA_"
		parts  = "_API_KEY _AUTH_TOKEN _OAUTH_TOKEN _BASE_URL _API_BASE _MODEL _PROVIDER"
	)
	return slices.ContainsFunc(strings.Fields(makers), func(maker string) bool { return strings.HasPrefix(name, maker) }) ||
		slices.ContainsFunc(strings.Fields(parts), func(part string) bool { return strings.Contains(name, part) })
}

// inSettings reports whether a variable is a proxy, or is named in the settings.
func inSettings(name string, cfg configs.Config) bool {
	mentions := func(s string) bool { return strings.Contains(s, "$"+name) || strings.Contains(s, "${"+name) }
	return isProxy(name) || slices.Contains(cfg.Sandbox.Secrets, name) ||
		slices.ContainsFunc(cfg.Capabilities, func(c configs.Capability) bool { return c.Secret == name }) ||
		len(name) > 1 && (mentions(cfg.Notify.Command) || mentions(cfg.Notify.Telegram.Token) || slices.ContainsFunc(cfg.Notify.URLs, mentions))
}

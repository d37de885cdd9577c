package harness

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/record/event"
)

// openWith opens a harness for the task repo/part, in a home that holds these files.
func openWith(t *testing.T, agent configs.Agent, files map[string]string, env ...string) (*Harness, Launch) {
	l, _ := newLaunch(t)
	home := l.Env.Get("HOME")
	write(t, home+"/repo/.git/HEAD", "")
	write(t, home+"/repo/part/GOAL.md", "")
	for name, content := range files {
		write(t, filepath.Join(home, name), content)
	}
	l.Env, l.Workspace, l.Dir, agent.Bin = append(l.Env, env...), home+"/repo", home+"/repo/part", "false"
	a, err := Open(agent, configs.Harness{}, l.Dir, l.Env)
	if err != nil {
		t.Fatal(err)
	}
	if c, ok := a.adapter.(*claude); ok {
		c.managed = home + "/managed"
	}
	return a, l
}

func inUTF16(ascii string) string {
	return "\xff\xfe" + strings.Join(strings.Split(ascii, ""), "\x00") + "\x00"
}

func TestClaudeIsBilledByAnyOfItsSettings(t *testing.T) {
	for _, file := range []string{
		".claude/settings.json", ".claude.json", "repo/.claude/settings.json", "repo/part/.claude/settings.local.json",
		"managed/managed-settings.json", "managed/managed-settings.d/10-gateway.json",
	} {
		for settings, want := range map[string]event.Payer{
			`{"env": {"ANTHROPIC_AUTH_TOKEN": "t"}}`:                    event.APIKey,
			"\ufeff{\r\n\"env\": {\"ANTHROPIC_API_KEY\": \"k\",}}":      event.APIKey,
			`{"env": {"CLAUDE_CODE_USE_FOUNDRY": 1}}`:                   event.APIKey,
			`{"env": {"CLAUDE_CODE_USE_MANTLE": true}}`:                 event.APIKey,
			`{"env": {"ANTHROPIC_CUSTOM_HEADERS": "X-Api-Key: k"}}`:     event.APIKey,
			`{"env": {}, "env": {"ANTHROPIC_AUTH_TOKEN": "t"}}`:         event.APIKey,
			inUTF16(`{"env": {"ANTHROPIC_AUTH_TOKEN": "t"}}`):           event.APIKey,
			`{"apiKeyHelper": "pass show key"}`:                         event.APIKey,
			`{"env": {"CLAUDE_CODE_USE_BEDROCK": "0", "EDITOR": "vi"}}`: event.Subscription,
		} {
			a, l := openWith(t, configs.Agent{Name: "claude"}, map[string]string{file: settings}, "CLAUDE_CODE_OAUTH_TOKEN=t")
			payer, why := a.Payer(t.Context(), l)
			if billed := want == event.APIKey; payer != want || strings.Contains(why, file) != billed || (a.Billed(l) != "") != billed {
				t.Errorf("%s in %s: %q (%s)", settings, file, payer, why)
			}
		}
	}
}

func TestClaudesOwnWordOnItsLogin(t *testing.T) {
	for status, want := range map[string]event.Payer{
		`{"authMethod": "claude.ai", "subscriptionType": "max"}`:            event.Subscription,
		`{"authMethod": "claude.ai", "subscriptionType": "enterprise"}`:     "",
		`{"authMethod": "claude.ai", "apiKeySource": "/login managed key"}`: event.APIKey,
		`error: unknown command`: "",
	} {
		if got, _ := claudePayer(gjson.Parse(status)); got != want {
			t.Errorf("%s: got %q, want %q", status, got, want)
		}
	}
}

func TestStoredLogins(t *testing.T) {
	const logins = `{"anthropic": {"type": "oauth"}, "github-copilot": {"type": "oauth"}, "groq": {"type": "api", "key": "k"}}`
	files := map[string]string{".local/share/opencode/auth.json": logins, ".pi/agent/auth.json": logins}
	for _, name := range []string{"opencode", "pi"} {
		for model, want := range map[string]event.Payer{"groq/m": event.APIKey, "github-copilot/m": event.Subscription, "anthropic/m": "", "": ""} {
			a, l := openWith(t, configs.Agent{Name: name, Model: model}, files)
			if payer, why := a.Payer(t.Context(), l); payer != want {
				t.Errorf("%s on %q: got %q (%s), want %q", name, model, payer, why, want)
			}
		}
	}
	files["repo/opencode.json"] = `{"agent": {"explore": {"model": "groq/m"}}}`
	if a, l := openWith(t, configs.Agent{Name: "opencode", Model: "github-copilot/m"}, files); a.Billed(l) == "" {
		t.Error("a sub-agent on a key goes unnoticed")
	}
}

func TestAHarnessGetsItsProvidersKey(t *testing.T) {
	files := map[string]string{
		".cache/opencode/models.json": `{"newcomer": {"env": ["ODDLY_NAMED_KEY", "GITHUB_TOKEN"]}}`,
		".claude/settings.json":       `{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}`,
		"repo/opencode.json":          `{"provider": {"newcomer": {"env": ["GITHUB_TOKEN"]}}}`,
	}
	for _, c := range []struct{ name, model, key string }{
		{"opencode", "newcomer/m", "ODDLY_NAMED_KEY"},
		{"opencode", "zai-coding-plan/m", "ZHIPU_API_KEY"},
		{"opencode", "alibaba-cn/m", "DASHSCOPE_API_KEY"},
		{"pi", "zai/m", "ZAI_API_KEY"},
		{"deepagents", "gigachat:m", "GIGACHAT_CREDENTIALS"},
		{"claude", "", "AWS_CONTAINER_AUTHORIZATION_TOKEN"},
	} {
		a, _ := openWith(t, configs.Agent{Name: c.name, Model: c.model}, files)
		if !slices.Contains(a.Credentials, c.key) || slices.Contains(a.Credentials, "GITHUB_TOKEN") {
			t.Errorf("%s on %q gets %v, want %s", c.name, c.model, a.Credentials, c.key)
		}
	}
}

func TestAnAccountIsALoginAndNotAFolder(t *testing.T) {
	for name, login := range map[string]struct{ file, content string }{
		"claude": {".claude.json", `{"oauthAccount": {"accountUuid": "WHO"}}`},
		"codex":  {".codex/auth.json", `{"tokens": {"account_id": "WHO"}}`},
	} {
		as := func(who string) map[string]string {
			return map[string]string{login.file: strings.Replace(login.content, "WHO", who, 1)}
		}
		here, l := openWith(t, configs.Agent{Name: name}, as("one"))
		there, _ := openWith(t, configs.Agent{Name: name}, as("one"))
		same := here.Account() == there.Account()
		write(t, filepath.Join(l.Env.Get("HOME"), login.file), as("two")[login.file])
		if !same || here.Account() == there.Account() {
			t.Errorf("%s: one login in two folders is one account: %t; then %q and %q", name, same, here.Account(), there.Account())
		}
	}
}

func TestOpencodesSubAgentsAreCounted(t *testing.T) {
	a, l := openWith(t, configs.Agent{Name: "opencode"}, nil)
	l.MaxCost, l.Run = 2.5, replay{hangs: true, stderr: strings.Repeat(
		`{"type":"sub_agent","part":{"type":"step-finish","sessionID":"sub","cost":1,"tokens":{"input":500000}}}`+"\n", 3)}.run
	if got := a.Run(t.Context(), l); got.Outcome != event.Capped || got.Usage.Cost != 3 || got.PeakContext != 0 {
		t.Errorf("got %+v", got)
	}
}

// planned is a home in which every harness is on a subscription.
func planned() (files map[string]string, env []string) {
	const logins = `{"github-copilot": {"type": "oauth"}, "groq": {"type": "api", "key": "k"}}`
	return map[string]string{
		".local/share/opencode/auth.json": logins, ".config/opencode/opencode.json": `{"model": "github-copilot/m"}`,
		".pi/agent/auth.json": logins, ".pi/agent/settings.json": `{"defaultProvider": "github-copilot"}`,
		".gemini/settings.json": `{"security": {"auth": {"selectedType": "oauth-personal"}}}`,
	}, []string{"CLAUDE_CODE_OAUTH_TOKEN=t"}
}

func TestAFileThatEndsASubscriptionIsNoticedBeforeTheNextLaunch(t *testing.T) {
	for _, c := range []struct{ name, file, content string }{
		{"claude", ".claude.json", `{"primaryApiKey": "k"}`},
		{"opencode", "repo/.opencode/agents/team/review.md", "---\r\nmodel: \"groq/m\"\r\n---\r\nReview."},
		{"opencode", ".config/opencode/mode/build.md", "---\nmodel: groq/m\n---\n"},
		{"opencode", "repo/opencode.json", `{"mode": {"build": {"model": "groq/m"}}}`},
		{"opencode", "repo/opencode.json", `{"model": "amazon-bedrock/m"}`},
		{"pi", "repo/part/.pi/settings.json", `{"defaultProvider": "groq"}`},
		{"pi", "repo/part/.pi/settings.json", `{"enabledModels": ["groq/*"]}`},
		{"pi", ".pi/agent/auth.json", `{}`},
		{"gemini", "repo/part/.gemini/settings.json", `{"security": {"auth": {"selectedType": "vertex-ai"}}}`},
	} {
		files, env := planned()
		a, l := openWith(t, configs.Agent{Name: c.name}, files, env...)
		if payer, _ := a.Payer(t.Context(), l); payer != event.Subscription || a.Billed(l) != "" {
			t.Fatalf("%s begins on %q, billed: %q", c.name, payer, a.Billed(l))
		}
		write(t, filepath.Join(l.Env.Get("HOME"), c.file), c.content)
		billed := a.Billed(l)
		if payer, _ := a.Payer(t.Context(), l); billed == "" || payer == event.Subscription {
			t.Errorf("%s with %s in %s: %q, billed: %q", c.name, c.content, c.file, payer, billed)
		}
	}
}

func TestABlankedKeyMayStillPay(t *testing.T) {
	files, env := planned()
	files[".claude/settings.json"], files["repo/.claude/settings.json"] = `{"env": {"ANTHROPIC_AUTH_TOKEN": "t"}}`, `{"env": {"ANTHROPIC_AUTH_TOKEN": ""}}`
	a, l := openWith(t, configs.Agent{Name: "claude"}, files, env...)
	if payer, why := a.Payer(t.Context(), l); payer != "" {
		t.Errorf("the payer is %q (%s)", payer, why)
	}
}

func TestALaunchWithNoBudgetEndsWhenItShowsAKey(t *testing.T) {
	const shown = `{"type":"system","subtype":"init","apiKeySource":"apiKeyHelper"}` + "\n"
	files, env := planned()
	a, l := openWith(t, configs.Agent{Name: "claude"}, files, env...)
	a.Payer(t.Context(), l)
	l.Run = replay{hangs: true, stdout: shown}.run
	if got := a.Run(t.Context(), l); got.Outcome != event.Transient || got.Payer != event.APIKey {
		t.Errorf("got %+v", got)
	}
	// The person may have asked for no budget, so once is enough.
	l.Scratch, l.Run = t.TempDir(), replay{stdout: shown}.run
	if got := a.Run(t.Context(), l); got.Outcome != event.Failed {
		t.Errorf("then got %+v", got)
	}
}

func TestOpencodesLayersWinInItsOwnOrder(t *testing.T) {
	home := t.TempDir()
	o := opencode{spec{env: []string{"HOME=" + home, "OPENCODE_CONFIG=" + home + "/own.json", "OPENCODE_CONFIG_DIR=" + home + "/dir"}}}
	for _, file := range []string{".config/opencode/opencode.json", "own.json", "repo/opencode.json", "repo/.opencode/opencode.json", ".opencode/opencode.json", "dir/opencode.json"} {
		write(t, filepath.Join(home, file), `{"model": "p/`+file+`"}`)
		if _, model := o.chosen(o.layers(home + "/repo")); model != file {
			t.Errorf("%s loses to %s", file, model)
		}
	}
}

func TestClaudeKeepsToTheLowerOfTwoBudgets(t *testing.T) {
	for own, want := range map[string]string{"100": "3", "2": "2"} {
		a, l := openWith(t, configs.Agent{Name: "claude", Args: []string{"--max-budget-usd", own}}, nil)
		l.MaxCost = 3
		if argv, _ := a.CommandLine(l); argv[len(argv)-1] != want {
			t.Errorf("with %s of its own: %q", own, argv)
		}
	}
}

func TestTheBuiltinAgentHasACostOnOpenRouter(t *testing.T) {
	for server, want := range map[string]bool{"https://openrouter.ai/api/v1": true, "http://localhost:8080/v1": false} {
		if a, _ := openWith(t, configs.Agent{Name: "builtin", BaseURL: server}, nil); a.Traits.Cost != want {
			t.Errorf("%s: %+v", server, a.Traits)
		}
	}
}

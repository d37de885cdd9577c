package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
)

func TestOpen(t *testing.T) {
	bin, task := t.TempDir(), t.TempDir()
	for _, path := range []string{bin + "/pi", bin + "/codex", task + "/tools/claude"} {
		write(t, path, "#!/bin/sh\n")
	}
	for _, c := range []struct {
		choice     configs.Agent
		path, want string // want is the label and the executable, or part of the error
	}{
		{configs.Agent{}, bin, "codex " + bin + "/codex"},
		{configs.Agent{Name: "pi", Model: "m"}, bin, "pi (m) " + bin + "/pi"},
		{configs.Agent{Name: "claude", Bin: "tools/claude"}, bin, "claude " + task + "/tools/claude"},
		{configs.Agent{Bin: "./tools/claude"}, bin, "claude " + task + "/tools/claude"},
		{configs.Agent{Name: "gemini", Bin: "pi"}, bin, "gemini " + bin + "/pi"},
		{configs.Agent{}, task, "no harness is installed"},
		{configs.Agent{Name: "deepagents"}, bin, "dcode is not on PATH; install it"},
		{configs.Agent{Name: "clod"}, bin, "choose one of claude, codex"},
		{configs.Agent{Name: "claude", Bin: "tools"}, bin, "not an executable file"},
		{configs.Agent{Bin: "/bin/sh"}, bin, "needs a name"},
		{configs.Agent{Bin: "tools/claude", Args: []string{"--settings={}"}}, bin, "would replace"},
	} {
		a, err := Open(c.choice, configs.Harness{}, task, proc.Env{"PATH=" + c.path, "HOME=" + task})
		got := fmt.Sprint(err)
		if err == nil {
			l, _ := newLaunch(t)
			argv, _ := a.CommandLine(l)
			if written, _ := os.ReadDir(l.Scratch); len(written) > 0 {
				t.Errorf("CommandLine wrote %v", written)
			}
			got = a.Label + " " + argv[0]
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q, want %q", c.choice, got, c.want)
		}
	}
}

func TestCredentialsAndPayer(t *testing.T) {
	home := t.TempDir()
	write(t, home+"/own/config.toml", "model_provider = 'a'\n[model_providers.a]\nenv_key = 'A_KEY'\n[model_providers.b]\nenv_key = 'B_KEY'\n")
	for _, c := range []struct {
		agent         configs.Agent
		env           proc.Env
		needs, denied string
		payer         event.Payer
	}{
		{configs.Agent{Name: "claude"}, nil, "CLAUDE_CODE_OAUTH_TOKEN", "AWS_SECRET_ACCESS_KEY", ""},
		{configs.Agent{Name: "claude"}, proc.Env{"CLAUDE_CODE_OAUTH_TOKEN=t", "ANTHROPIC_API_KEY=k"}, "ANTHROPIC_API_KEY", "OPENAI_API_KEY", event.APIKey},
		{configs.Agent{Name: "claude"}, proc.Env{"CLAUDE_CODE_USE_BEDROCK=1"}, "AWS_SECRET_ACCESS_KEY", "GOOGLE_APPLICATION_CREDENTIALS", event.APIKey},
		{configs.Agent{Name: "codex"}, proc.Env{"OPENAI_API_KEY=k"}, "CODEX_API_KEY", "OPENAI_API_KEY", ""},
		{configs.Agent{Name: "codex"}, proc.Env{"CODEX_HOME=" + home + "/own", "A_KEY=k"}, "A_KEY", "B_KEY", event.APIKey},
		{configs.Agent{Name: "codex", Args: []string{"--config=model_provider=b"}}, proc.Env{"CODEX_HOME=" + home + "/own"}, "B_KEY", "A_KEY", ""},
		{configs.Agent{Name: "codex", Args: []string{"-c", "model_provider=c", "-c", "model_providers.c.env_key=C_KEY", "-c", `model_providers.c.name="c"`}}, nil, "C_KEY", "CODEX_API_KEY", ""},
		{configs.Agent{Name: "gemini"}, proc.Env{"GEMINI_API_KEY=k"}, "GEMINI_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS", event.APIKey},
		{configs.Agent{Name: "opencode", Model: "groq/m"}, proc.Env{"OPENAI_API_KEY=k"}, "GROQ_API_KEY", "OPENAI_API_KEY", ""},
		{configs.Agent{Name: "pi", Args: []string{"--provider", "xai"}}, proc.Env{"XAI_API_KEY=k"}, "XAI_API_KEY", "ANTHROPIC_API_KEY", event.APIKey},
		{configs.Agent{Name: "deepagents", Model: "google_genai:m"}, nil, "GOOGLE_API_KEY", "OPENAI_API_KEY", ""},
	} {
		l, _ := newLaunch(t)
		l.Env, c.agent.Bin = append(l.Env, c.env...), "false"
		a := mustOpen(t, configs.Harness{Agent: c.agent}, l.Env)
		payer, why := a.Payer(t.Context(), l)
		if !slices.Contains(a.Credentials, c.needs) || slices.Contains(a.Credentials, c.denied) || payer != c.payer || (why == "") != (payer == "") {
			t.Errorf("%+v with %v: needs %v; payer %q (%s)", c.agent, c.env, a.Credentials, payer, why)
		}
		if slices.ContainsFunc(a.StateDirs, func(dir string) bool { return !filepath.IsAbs(dir) }) {
			t.Errorf("%s keeps its state in %v", a.Name, a.StateDirs)
		}
		if !a.Traits.Quota || payer == event.APIKey {
			if _, _, err := a.Quota(t.Context(), l); !errors.Is(err, ErrNoQuota) {
				t.Errorf("%+v: quota: %v", c.agent, err)
			}
		}
	}
}

func TestDocsMatchTheCode(t *testing.T) {
	docs := string(readSettings("../../docs/harnesses.md"))
	for _, k := range append(kinds(), commandKind()) {
		row := "| `" + k.name + "` |"
		for _, has := range []bool{k.traits.Tokens, k.traits.Cost, k.traits.Context, k.traits.MidStep, k.traits.Quota, k.traits.MCP} {
			row += map[bool]string{true: " yes |", false: " no |"}[has]
		}
		if !strings.Contains(docs, row) {
			t.Errorf("docs/harnesses.md lacks the row %s", row)
		}
		if k.oldest != "" && !strings.Contains(docs, k.oldest+"` |\n") {
			t.Errorf("docs/harnesses.md does not give %s as the oldest %s", k.oldest, k.name)
		}
	}
	for line := range strings.Lines(string(readSettings("../../scripts/harnesses/install.sh"))) {
		pin := strings.Trim(strings.TrimPrefix(strings.TrimSpace(line), "from_pypi="), "\"\n")
		if !strings.ContainsAny(pin, " $") && (strings.Contains(pin, "@") || strings.Contains(pin, "==")) && !strings.Contains(docs, "`"+pin+"`") {
			t.Errorf("docs/harnesses.md does not name the tested %s", pin)
		}
	}
}

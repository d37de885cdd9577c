package harness

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/furrow/furrow/internal/base/proc"
)

// claude is Claude Code.
type claude struct {
	spec
	root    bool
	managed string   // the directory of a company's settings
	windows sync.Map // the context windows that earlier launches reported, by model
}

func claudeKind() kind {
	return kind{
		name: "claude", program: "claude", install: "npm install -g @anthropic-ai/claude-code@latest", oldest: "2.1.159",
		mcpFiles: []string{".mcp.json"},
		traits:   Traits{Tokens: true, Cost: true, Context: true, MidStep: true, Quota: true, MCP: true},
		open: func(s spec) (adapter, error) {
			if len(s.flag("--settings")) > 0 {
				return nil, errors.New("--settings in [harness] args would replace furrow's own; move those settings to .claude/settings.json")
			}
			return &claude{spec: s, root: os.Geteuid() == 0, managed: managedDir()}, nil
		},
	}
}

func (c *claude) configDir() string { return c.dir("CLAUDE_CONFIG_DIR", ".claude") }

func claudeFlags() []string {
	// Only partial messages have each call's true output, and show life during a long answer.
	return []string{"-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages", "--no-session-persistence", "--strict-mcp-config"}
}

func (c *claude) invoke(l Launch) (invocation, error) {
	inv := invocation{env: claudeEnv(l), interrupt: true}
	flags := slices.Concat(claudeFlags(), c.permissions(l), []string{
		// These keep the process alive after its turn, or take the work out of the workspace.
		"--disallowedTools", "ScheduleWakeup,CronCreate,CronDelete,CronList,RemoteTrigger,Monitor,EnterWorktree,ExitWorktree",
	})
	if len(l.MCP) > 0 {
		servers := object{}
		for _, server := range l.MCP {
			servers[server.Name] = object{"type": "http", "url": server.URL, "alwaysLoad": true}
			if server.URL == "" {
				servers[server.Name] = object{"command": "/bin/sh", "args": []string{inv.serverScript(l, server)}, "alwaysLoad": true}
			}
		}
		flags = append(flags, "--mcp-config", inv.write(l, "mcp.json", encode(object{"mcpServers": servers})))
	}
	budget := []string{"--max-budget-usd", strconv.FormatFloat(l.MaxCost, 'f', -1, 64)}
	if l.MaxCost > 0 {
		flags = append(flags, budget...)
	}
	flags = append(flags, "--settings", inv.write(l, "settings.json", encode(object{
		"claudeMdExcludes": c.parentInstructions(l.Workspace),
		"hooks":            object{"PostToolUse": l.hooks("PostToolUse"), "PostToolUseFailure": l.hooks("PostToolUseFailure")},
	})))
	inv.argv = c.argv(flags...)
	if own := c.flag("--max-budget-usd"); len(own) > 0 && l.MaxCost > 0 && number(own[len(own)-1]) > l.MaxCost {
		inv.argv = append(inv.argv, budget...) // the last one counts
	}
	return inv, nil
}

func claudeEnv(l Launch) proc.Env {
	env := l.Env.With("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1").With("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1")
	env = env.Without(func(name string) bool { return name == "CLAUDECODE" }) // it would take itself for a nested session
	if l.Temp != "" {
		env = env.With("CLAUDE_CODE_TMPDIR", l.Temp)
	}
	return withDefaults(env, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=5",
		// With no background tasks, the usual two minutes would cut off a long test suite.
		"BASH_DEFAULT_TIMEOUT_MS=600000", "BASH_MAX_TIMEOUT_MS=3600000")
}

// permissions also allows each tool by name, since Claude Code refuses root the flag that skips
// permissions, and ignores it under a setting that is common in companies.
func (c *claude) permissions(l Launch) []string {
	if len(c.flag("--permission-mode")) > 0 {
		return nil
	}
	tools := "Bash,Read,Edit,Write,NotebookEdit,Glob,Grep,WebSearch,WebFetch,Skill,Task,Workflow"
	for _, server := range l.MCP {
		tools += ",mcp__" + server.Name
	}
	if c.root {
		return []string{"--permission-mode", "acceptEdits", "--allowedTools", tools}
	}
	return []string{"--dangerously-skip-permissions", "--allowedTools", tools}
}

// parentInstructions returns globs for the instruction files above the workspace. The person's own
// CLAUDE.md is not one of them, although it may lie on the way up.
func (c *claude) parentInstructions(workspace string) []string {
	dirs := above(workspace)
	if resolved, err := filepath.EvalSymlinks(workspace); err == nil && resolved != workspace {
		dirs = append(dirs, above(resolved)...)
	}
	var globs []string
	for _, dir := range dirs {
		names := []string{"CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"}
		if filepath.Join(dir, ".claude") != c.configDir() {
			names = append(names, ".claude/CLAUDE.md", ".claude/AGENTS.md", ".claude/rules/**")
		}
		for _, name := range names {
			globs = append(globs, filepath.Join(matchingItself(dir), name))
		}
	}
	return globs
}

// matchingItself makes a path into a glob. Claude Code takes a backslash for a separator, so
// special characters cannot be escaped, only matched by a wildcard.
func matchingItself(path string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(`*[]{}()!+@|"\$^`, r) {
			return '?'
		}
		return r
	}, path)
}

var smallModels = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`claude-(3-|[a-z]+-4(-[0-6]\b|-\d{8}|$))`)
})

// window returns the size at which Claude Code may compact: for some accounts 400,000 tokens, even
// in a larger window. It reports a model's window only at the end, so a first launch goes by the name.
func (c *claude) window(model string, env proc.Env) int64 {
	window := int64(1_000_000)
	if reported, ok := c.windows.Load(model); ok {
		window = reported.(int64)
	} else if smallModels().MatchString(model) && !strings.HasSuffix(model, "[1m]") || isOn(env, "CLAUDE_CODE_DISABLE_1M_CONTEXT") {
		window = 200_000
	}
	compactAt, _ := strconv.ParseInt(env.Get("CLAUDE_CODE_AUTO_COMPACT_WINDOW"), 10, 64)
	return min(window, cmp.Or(max(compactAt, 0), 400_000))
}

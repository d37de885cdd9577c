package harness

import (
	"cmp"
	"context"
	_ "embed"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/harness/failure"
	"github.com/furrow/furrow/internal/record/event"
)

//go:embed pi.js
var piExtension string

// pi is the pi coding agent.
type pi struct{ spec }

func piKind() kind {
	return kind{
		name: "pi", program: "pi", install: "npm install -g @earendil-works/pi-coding-agent@latest", oldest: "0.73.1",
		mcpFiles: []string{".pi/mcp.json"},
		traits:   Traits{Tokens: true, Cost: true, Context: true, MidStep: true},
		open:     func(s spec) (adapter, error) { return pi{s}, nil },
	}
}

func (p pi) home() string {
	return cmp.Or(append(p.flag("--agent-dir"), p.dir("PI_CODING_AGENT_DIR", ".pi/agent"))...)
}

// provider returns the provider that the arguments name, or else the settings; "" if none does.
func (p pi) provider(projectDirs ...string) string {
	byDefault := readJSON(filepath.Join(p.home(), "settings.json")).Get("defaultProvider").Str
	for _, dir := range projectDirs {
		byDefault = cmp.Or(readJSON(filepath.Join(dir, ".pi", "settings.json")).Get("defaultProvider").Str, byDefault)
	}
	named := p.flag("--provider")
	slices.Reverse(named)
	return cmp.Or(append(named, providerOf(p.model("--model"), "/"), byDefault)...)
}

// definition returns what the person's models.json says of a provider.
func (p pi) definition(provider string) gjson.Result {
	return readJSON(filepath.Join(p.home(), "models.json")).Get("providers." + gjson.Escape(provider))
}

func (p pi) logins() gjson.Result { return readJSON(filepath.Join(p.home(), "auth.json")) }

func (p pi) keys() []string {
	provider := p.provider()
	keys, own := providerKeys(provider), p.definition(provider)
	// A key or a header may refer to variables. In older versions a key may be a variable's bare name.
	values := own.Get("apiKey").Raw + own.Get("headers").Raw + p.logins().Get(gjson.Escape(provider)+".key").Raw
	for _, reference := range regexp.MustCompile(`(?:\$\{?|")(\w+)`).FindAllStringSubmatch(values, -1) {
		if p.env.Get(reference[1]) != "" {
			keys = append(keys, reference[1])
		}
	}
	return keys
}

func (p pi) needs() (credentials, stateDirs []string) { return p.keys(), []string{p.home()} }

// payer goes through the sources of a key in pi's own order.
func (p pi) payer(_ context.Context, l Launch) (event.Payer, string) {
	if payer, why := p.stored([]string{p.taskDir}); payer != "" {
		return payer, why
	}
	return keyPayer(l.Env, p.keys())
}

func (p pi) stored(projectDirs []string) (event.Payer, string) {
	if len(p.flag("--api-key")) > 0 {
		return event.APIKey, "[harness] args has --api-key"
	}
	dir := projectDirs[len(projectDirs)-1] // it reads none above
	providers := []string{p.provider(dir)}
	// It looks for a bare model's name among all providers. With no model, it may take one of those that are enabled.
	var models []string
	if model := p.model("--model"); model == "" {
		models = strings.FieldsFunc(strings.Join(p.flag("--models"), ","), func(r rune) bool { return r == ',' })
		for _, settings := range []string{p.home(), filepath.Join(dir, ".pi")} {
			for _, enabled := range readJSON(filepath.Join(settings, "settings.json")).Get("enabledModels").Array() {
				models = append(models, enabled.Str)
			}
		}
	} else if len(p.flag("--provider")) == 0 {
		models = []string{model}
	}
	payer, why := storedPayer("pi", p.logins(), providers)
	if payer == event.Subscription && slices.ContainsFunc(models, func(model string) bool { return providerOf(model, "/") != providers[0] }) {
		return "", ""
	}
	return payer, why
}

func (p pi) invoke(l Launch) (invocation, error) {
	inv := invocation{env: l.withMaxCost(withDefaults(l.Env, "PI_SKIP_VERSION_CHECK=1"))}
	flags := []string{"--print", "--mode", "json", "--no-session", "--extension", inv.write(l, "furrow.js", piExtension), "--no-context-files"}
	for _, path := range instructions(append([]string{p.home()}, l.ownDirs()...), "AGENTS.md", "CLAUDE.md") {
		flags = append(flags, "--append-system-prompt", path)
	}
	// Versions without MCP refuse the flag, and have no such file.
	if isFile(filepath.Join(p.home(), "mcp.json")) || isFile(filepath.Join(l.Dir, ".pi", "mcp.json")) {
		flags = append(flags, "--no-mcp")
	}
	inv.argv = p.argv(flags...)
	return inv, nil
}

type piReader struct {
	s     *session
	reset time.Time // from the last refusal, which the error's text may leave out
}

func (pi) read(s *session) reader { return &piReader{s: s} }

func (r *piReader) stdout(line string) {
	switch e, kind := r.s.event(line); kind {
	case "message_update":
		r.s.answered()
		r.s.end(ending{}) // a retry has got through
	case "message_end":
		if message := e.Get("message"); message.Get("role").Str == "assistant" {
			r.answer(message)
		} else {
			r.aside(message)
		}
	case "entry_appended":
		r.aside(e.Get("entry"))
	case "compaction_end":
		r.aside(e.Get("result"))
	case "turn_start":
		r.s.resumed()
	case "tool_execution_start":
		r.s.did(describeCall(e.Get("toolName").Str, e.Get("args")))
	case "tool_execution_end":
		r.s.got(contentText(e.Get("result.content")))
	case "auto_retry_start":
		r.s.resumed()
		r.s.retrying(r.s.reported)
	case "compaction_start":
		r.s.resumed()
		r.s.compacting()
	}
}

func piUsage(message gjson.Result) event.Usage {
	return event.Usage{Cost: dollars(message, "usage.cost.total"), Tokens: event.Tokens{
		Input: count(message, "usage.input"), Output: count(message, "usage.output"),
		CacheRead: count(message, "usage.cacheRead"), CacheWrite: count(message, "usage.cacheWrite"),
	}}
}

// aside counts what was spent outside the conversation: by an extension's sub-agent, on a summary,
// or to keep the cache warm.
func (r *piReader) aside(entry gjson.Result) {
	if used := piUsage(entry); used != (event.Usage{}) {
		r.s.spent(r.s.usage.Plus(used))
	}
}

// answer takes a model call. The last one is how the launch ended, since pi exits 0 either way.
func (r *piReader) answer(message gjson.Result) {
	call := piUsage(message)
	total := r.s.usage.Plus(call)
	switch message.Get("stopReason").Str {
	case "error":
		words := message.Get("errorMessage").Str
		status, _, _ := strings.Cut(words, " ")
		cause := r.s.classifyStatus(words, int64(number(status)))
		cause.resetsAt = cmp.Or(r.reset, cause.resetsAt)
		r.s.note(cause.reason)
		r.s.spent(total)
		r.s.end(cause)
		return
	case "aborted":
		r.s.end(ending{outcome: event.Killed, reason: "pi was interrupted"})
	case "toolUse":
		r.s.end(ending{})
	default:
		r.s.end(succeeded)
	}
	r.reset = time.Time{}
	r.s.said(contentText(message.Get("content")))
	r.s.called(total, promptSize(call.Tokens))
}

// stderr is also where the extension reports.
func (r *piReader) stderr(line string) {
	switch e := gjson.Parse(line); {
	case line[0] == '{' && e.Get("type").Str == "window":
		r.s.zone.window = count(e, "tokens")
	case line[0] == '{' && e.Get("type").Str == "refused":
		body, wait := e.Get("body").Str, time.Duration(min(count(e, "seconds"), 1e9))*time.Second
		if r.reset = failure.ResetTime(body, r.s.localNow()); wait > failure.BriefWait {
			r.s.interrupt(ending{
				outcome: event.RateLimited, resetsAt: cmp.Or(r.reset, r.s.harness.now().Add(wait)),
				reason: cmp.Or(gjson.Get(body, "error.message").Str, "the model's server refuses calls for now"),
			})
		}
	default:
		r.s.note(line)
	}
}

func (r *piReader) finish(proc.Result) {}

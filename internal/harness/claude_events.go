package harness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/harness/failure"
	"github.com/furrow/furrow/internal/record/event"
)

type claudeReader struct {
	s       *session
	harness *claude

	calls    map[string]claudeCall // the latest of the main agent ("") and of each sub-agent
	apiError string                // the code of the main agent's last call, if that failed
	cost     float64               // as the latest result reported it
	refused  ending                // the limit that the latest quota event reported
}

// A claudeCall is a model call, which the stream repeats for each block of the answer.
type claudeCall struct {
	id     string
	price  price
	tokens event.Tokens
}

func (c *claude) read(s *session) reader {
	s.zone.window = c.window(c.model("--model"), s.launch.Env)
	return &claudeReader{s: s, harness: c, calls: map[string]claudeCall{}}
}

func (r *claudeReader) stderr(line string) { r.s.note(line) }
func (r *claudeReader) finish(proc.Result) {}

func (r *claudeReader) stdout(line string) {
	switch e, kind := r.s.event(line); kind {
	case "stream_event":
		r.partial(e)
	case "assistant":
		r.assistant(e)
	case "user":
		e.Get("message.content").ForEach(func(_, block gjson.Result) bool {
			r.s.got(contentText(block.Get("content")))
			return true
		})
	case "system":
		r.system(e)
	case "rate_limit_event":
		r.rateLimit(e.Get("rate_limit_info"))
	case "result":
		r.result(e)
	}
}

func (r *claudeReader) partial(e gjson.Result) {
	switch e.Get("event.type").Str {
	case "message_start":
		r.call(e.Get("parent_tool_use_id").Str, e.Get("event.message.id").Str, e.Get("event.message.model").Str, e.Get("event.message.usage"))
	case "message_delta":
		agent := e.Get("parent_tool_use_id").Str
		r.call(agent, r.calls[agent].id, "", e.Get("event.usage"))
	}
}

func (r *claudeReader) assistant(e gjson.Result) {
	message, agent := e.Get("message"), e.Get("parent_tool_use_id").Str
	// A failed call is dressed up as a message from the model.
	if code := e.Get("error").Str; code != "" || message.Get("model").Str == "<synthetic>" {
		words := contentText(message.Get("content"))
		if r.s.note(words); agent == "" && code != "" {
			r.apiError = code
			r.s.stumbled(r.failure(words, code, e.Get("api_error_status").Int()))
		}
		return
	}
	if agent == "" {
		r.apiError = ""
	}
	message.Get("content").ForEach(func(_, block gjson.Result) bool {
		switch kind := block.Get("type").Str; {
		case kind == "text" && agent == "":
			r.s.said(block.Get("text").Str)
		case strings.HasSuffix(kind, "tool_use"):
			r.s.did(describeCall(block.Get("name").Str, block.Get("input")))
		}
		return true
	})
	r.call(agent, message.Get("id").Str, message.Get("model").Str, message.Get("usage"))
}

// call counts what a report of a model call adds to the earlier reports of it.
func (r *claudeReader) call(agent, id, model string, usage gjson.Result) {
	before, seen := r.calls[agent]
	if !seen || before.id != id {
		before = claudeCall{id: strings.Clone(id), price: claudePrice(model)}
	}
	more := event.Tokens{
		Input:      max(0, count(usage, "input_tokens")-before.tokens.Input),
		Output:     max(0, count(usage, "output_tokens")-before.tokens.Output),
		CacheRead:  max(0, count(usage, "cache_read_input_tokens")-before.tokens.CacheRead),
		CacheWrite: max(0, count(usage, "cache_creation_input_tokens")-before.tokens.CacheWrite),
	}
	if more == (event.Tokens{}) {
		return
	}
	now := claudeCall{before.id, before.price, before.tokens.Plus(more)}
	r.calls[strings.Clone(agent)] = now
	var context int64
	if agent == "" {
		// A call after a result is a further turn, so that result was not the end.
		r.s.end(ending{})
		context, r.refused = promptSize(now.tokens), ending{}
	}
	r.s.called(r.s.usage.Plus(now.price.estimate(more)), context)
}

func (r *claudeReader) system(e gjson.Result) {
	switch subtype := e.Get("subtype").Str; {
	case subtype == "init":
		r.s.zone.window = r.harness.window(e.Get("model").Str, r.s.launch.Env)
		if source := e.Get("apiKeySource").Str; source != "" && source != "none" {
			r.s.keyPays()
		}
		for _, name := range e.Get(`mcp_servers.#(status=="failed")#.name`).Array() {
			r.s.note("the MCP server " + name.Str + " failed to start")
		}
	case subtype == "api_retry":
		code, status := e.Get("error").Str, e.Get("error_status").Int()
		words := "the model did not answer"
		if status != 0 {
			words = fmt.Sprintf("the model's server answered %d (%s)", status, code)
		}
		r.s.note(fmt.Sprintf("%s; retry %d of %d", words, e.Get("attempt").Int(), e.Get("max_retries").Int()))
		r.s.retrying(r.failure(words, code, status))
	case subtype == "permission_denied":
		r.s.note("Claude Code refused a call of " + e.Get("tool_name").Str)
		r.denied(e)
	case subtype == "status" && e.Get("status").Str == "requesting":
		r.s.resumed()
	case subtype == "compact_boundary" || subtype == "status" && e.Get("status").Str == "compacting":
		if e.Get("parent_tool_use_id").Str == "" {
			r.s.compacting()
		}
	}
}

// denied leaves out tools that only read, which people deny on purpose.
func (r *claudeReader) denied(denial gjson.Result) {
	if tool := denial.Get("tool_name").Str; slices.Contains([]string{"Bash", "Edit", "Write", "NotebookEdit"}, tool) {
		r.s.refused(tool)
	}
}

func (r *claudeReader) result(e gjson.Result) {
	r.totals(e)
	for _, denial := range e.Get("permission_denials").Array() {
		r.denied(denial)
	}
	subtype, reason, words := e.Get("subtype").Str, e.Get("terminal_reason").Str, e.Get("result").Str
	if words == "" {
		words = e.Get("errors.0").Str
	}
	switch {
	case subtype == "error_max_budget_usd":
		r.s.end(costSpent)
	case strings.HasPrefix(subtype, "error_max_"):
		r.s.end(ending{outcome: event.Capped, reason: cmp.Or(words, "Claude Code reached its limit of turns")})
	case strings.HasPrefix(reason, "aborted"):
		r.s.end(ending{outcome: event.Killed, reason: "Claude Code was interrupted"})
	case reason == "prompt_too_long":
		r.s.end(ending{outcome: event.Context, reason: cmp.Or(words, "the prompt is too long")})
	case e.Get("is_error").Bool() || strings.HasPrefix(subtype, "error") || r.apiError != "":
		r.s.end(r.failure(words, cmp.Or(e.Get("api_error").Str, r.apiError), e.Get("api_error_status").Int()))
	default:
		r.s.summarise(words)
		r.s.end(succeeded)
	}
}

// totals takes a result's counts, which are cumulative and include the calls that the stream leaves out.
func (r *claudeReader) totals(e gjson.Result) {
	var sum event.Tokens
	e.Get("modelUsage").ForEach(func(model, u gjson.Result) bool {
		sum = sum.Plus(event.Tokens{
			Input: count(u, "inputTokens"), Output: count(u, "outputTokens"),
			CacheRead: count(u, "cacheReadInputTokens"), CacheWrite: count(u, "cacheCreationInputTokens"),
		})
		if window := count(u, "contextWindow"); window > 0 {
			r.harness.windows.Store(strings.Clone(model.Str), window)
		}
		return true
	})
	last := event.Tokens{
		Input: count(e, "usage.input_tokens"), Output: count(e, "usage.output_tokens"),
		CacheRead: count(e, "usage.cache_read_input_tokens"), CacheWrite: count(e, "usage.cache_creation_input_tokens"),
	}
	total := r.s.usage
	total.Tokens = cmp.Or(sum, last, total.Tokens)
	if cost := dollars(e, "total_cost_usd"); cost > 0 { // one that crashed reports 0, and the estimate stands
		r.cost = max(r.cost, cost)
		total.Cost, total.CostEstimated = r.cost, false
	}
	r.s.spent(total)
}

// failure explains a failed call from its text, Claude Code's code for it and the HTTP status.
func (r *claudeReader) failure(words, code string, status int64) ending {
	e := r.s.classifyStatus(words, status)
	switch {
	case r.refused.known() || code == "usage_limit_reached":
		if words == "" {
			e.reason = cmp.Or(r.refused.reason, "the usage limit is reached")
		}
		e.outcome, e.resetsAt = event.RateLimited, cmp.Or(r.refused.resetsAt, e.resetsAt, failure.ResetTime(words, r.s.localNow()))
	case e.explained():
	case code == "authentication_failed" || code == "no_credential":
		e.outcome = event.Auth
	case code == "billing_error":
		e.outcome = event.Billing
	case code == "rate_limit" || code == "server_error" || code == "connection_failed" || code == "request_timeout":
		e.outcome = event.Transient
	}
	return e
}

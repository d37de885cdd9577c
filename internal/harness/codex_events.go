package harness

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/harness/failure"
	"github.com/furrow/furrow/internal/record/event"
)

// A codexReader follows stdout for what happens, and the session's "rollout" file for what it costs.
type codexReader struct {
	s         *session
	compactAt int64

	rollouts  codexRollouts
	counted   event.Tokens // the main agent's, as far as its rollout goes
	delegated bool         // it has started a sub-agent
	subAgents event.Tokens
	calls     map[codexCall]bool // every call that a rollout has shown
	closed    bool               // the turn has completed, with totals
}

// A codexCall is a model call as a rollout shows it, which is with no id.
type codexCall struct{ own, total event.Tokens }

func codexCallOf(info gjson.Result) codexCall {
	return codexCall{codexTokens(info.Get("last_token_usage")), codexTokens(info.Get("total_token_usage"))}
}

func (c codex) read(s *session) reader {
	r := &codexReader{s: s, compactAt: c.config().CompactAt, calls: map[codexCall]bool{}}
	r.rollouts = codexRollouts{homeDir: c.home(), main: newFollower(r.record), subAgents: map[string]*follower{}, subLine: r.subAgentLine}
	return r
}

func (r *codexReader) stderr(line string) {
	switch r.s.note(line); {
	case strings.Contains(line, "patch rejected"):
		r.s.refused("apply_patch")
	case strings.Contains(line, "exec_command failed") && strings.Contains(line, "Rejected("):
		r.s.refused("the shell")
	}
}

func (r *codexReader) stdout(line string) {
	switch e, kind := r.s.event(line); kind {
	case "thread.started":
		if id := e.Get("thread_id").Str; !strings.ContainsAny(id, `*?[\/`) {
			r.rollouts.thread = id
		}
	case "item.started":
		r.itemStarted(e.Get("item"))
	case "item.completed":
		r.itemCompleted(e.Get("item"))
	case "error":
		r.failedCall(e.Get("message").Str)
	case "turn.completed":
		r.poll()
		r.closed, r.counted = true, cmp.Or(codexTokens(e.Get("usage")), r.counted)
		r.report()
		r.s.end(succeeded)
	case "turn.failed":
		r.s.end(r.s.classifyStatus(e.Get("error.message").Str, 0))
	}
}

func (r *codexReader) failedCall(message string) {
	r.s.note(message)
	switch cause := r.s.classify(message); {
	case strings.Contains(message, "url: ws"): // a refused WebSocket says nothing of the login: Codex goes on to try HTTPS
		r.s.stumbled(ending{reason: message})
	case strings.HasPrefix(message, "Reconnecting"):
		if _, why, found := strings.Cut(message, " ("); found { // "Reconnecting... 2/5 (why)"
			cause = r.s.classify(strings.TrimSuffix(why, ")"))
		}
		r.s.retrying(cause)
	case cause.explained():
		r.s.stumbled(cause)
	}
}

func (r *codexReader) itemStarted(item gjson.Result) {
	switch item.Get("type").Str {
	case "command_execution":
		r.s.did("shell: " + withoutShell(item.Get("command").Str))
	case "mcp_tool_call":
		r.s.did(describeCall(item.Get("server").Str+"."+item.Get("tool").Str, item.Get("arguments")))
	case "collab_tool_call":
		r.delegated = true
		r.s.did("sub-agents: " + item.Get("tool").Str)
	case "context_compaction":
		r.s.compacting()
	}
	r.s.answered()
}

func (r *codexReader) itemCompleted(item gjson.Result) {
	switch item.Get("type").Str {
	case "error":
		if message := item.Get("message").Str; !strings.Contains(message, "bypass-hook-trust") {
			r.s.note(message)
		}
		return
	case "agent_message":
		r.s.said(item.Get("text").Str)
	case "command_execution":
		if r.s.got(item.Get("aggregated_output").Str); item.Get("status").Str == "declined" {
			r.s.refused("the shell")
		}
	case "mcp_tool_call":
		r.s.got(cmp.Or(contentText(item.Get("result.content")), item.Get("error.message").Str))
	case "file_change":
		for _, change := range item.Get("changes").Array() {
			r.s.did(change.Get("kind").Str + ": " + change.Get("path").Str)
		}
	case "web_search":
		r.s.did("web search: " + item.Get("query").Str)
	}
	r.s.answered()
}

// withoutShell turns "/bin/bash -c 'make test'" into "make test".
func withoutShell(command string) string {
	words := strings.SplitN(command, " ", 3)
	if len(words) < 3 || words[1] != "-c" && words[1] != "-lc" {
		return command
	}
	if line := words[2]; len(line) > 1 && strings.Count(line, "'") == 2 && line[0] == '\'' && line[len(line)-1] == '\'' {
		return line[1 : len(line)-1]
	}
	return words[2]
}

func (r *codexReader) poll() {
	// The directory is named for the local day, which may just have changed.
	today := r.s.localNow()
	r.rollouts.follow(r.delegated, today.Format("2006/01/02"), today.AddDate(0, 0, -1).Format("2006/01/02"))
}

func (r *codexReader) report() { r.s.spent(event.Usage{Tokens: r.counted.Plus(r.subAgents)}) }

// subAgentLine takes a line of a sub-agent's rollout, which may begin with a copy of its parent's.
func (r *codexReader) subAgentLine(line string) {
	r.s.alive()
	if call := codexCallOf(gjson.Get(line, "payload.info")); call != (codexCall{}) && !r.calls[call] {
		r.calls[call], r.subAgents = true, r.subAgents.Plus(call.own)
		r.report()
	}
}

// record takes a line of the rollout.
func (r *codexReader) record(line string) {
	e := gjson.Parse(line)
	switch e.Get("type").Str {
	case "compacted":
		r.s.compacting()
	case "event_msg":
		if payload := e.Get("payload"); payload.Get("type").Str == "token_count" {
			r.tokenCount(payload.Get("info"), payload.Get("rate_limits"))
		}
	}
}

func (r *codexReader) tokenCount(info, limits gjson.Result) {
	// Other ids are the allowances of single models.
	if cmp.Or(limits.Get("limit_id").Str, "codex") == "codex" {
		r.s.quota(codexWindows(limits))
	}
	// A refused call repeats the totals of the one before.
	call := codexCallOf(info)
	if call.total == (event.Tokens{}) || call.total == r.counted {
		return
	}
	r.calls[call] = true
	window := count(info, "model_context_window")
	r.s.zone.window = min(window, cmp.Or(max(r.compactAt, 0), window))
	r.s.followZone(count(info, "last_token_usage.input_tokens"))
	if !r.closed {
		r.counted = call.total
		r.report()
	}
	if until := r.s.exhaustedUntil(); !until.IsZero() && limits.Get("credits.has_credits").Bool() {
		r.s.overage(until)
	}
}

// codexTokens takes the cache out of the input.
func codexTokens(usage gjson.Result) event.Tokens {
	t := event.Tokens{Output: count(usage, "output_tokens"), CacheRead: count(usage, "cached_input_tokens"), CacheWrite: count(usage, "cache_write_input_tokens")}
	t.Input = max(0, count(usage, "input_tokens")-t.CacheRead-t.CacheWrite)
	return t
}

// codexWindows reads the rollout's spelling and the app server's.
func codexWindows(limits gjson.Result) []event.Window {
	var windows []event.Window
	for _, slot := range []string{"primary", "secondary"} {
		w := limits.Get(slot)
		field := func(snake, camel string) float64 { return w.Get(snake).Num + w.Get(camel).Num }
		window := event.Window{Used: share(field("used_percent", "usedPercent") / 100), ResetsAt: failure.UnixTime(int64(field("resets_at", "resetsAt")))}
		// Some plans have only the weekly window, in the first slot. Lengths can be a minute short.
		switch hours := int(field("window_minutes", "windowDurationMins")+30) / 60; hours {
		case 5:
			window.Name = event.FiveHour
		case 7 * 24:
			window.Name = event.Weekly
		default:
			window.Name = fmt.Sprintf("%d_hour", hours)
		}
		if !window.ResetsAt.IsZero() {
			windows = append(windows, window)
		}
	}
	return windows
}

func (r *codexReader) finish(ended proc.Result) {
	r.rollouts.follow(true, "*/*/*")
	r.rollouts.remove()
	if r.s.scratch != nil {
		_ = r.s.scratch.RemoveAll(codexDatabases)
	}
	switch e := r.s.reported; {
	case e.outcome == event.RateLimited:
		e.resetsAt = cmp.Or(r.s.exhaustedUntil(), e.resetsAt)
		r.s.end(e)
	case !e.known() && !r.s.trouble.known() && r.rollouts.thread != "" && ended == proc.Result{Exit: 1} && r.s.stderr.end() == "":
		r.s.end(ending{outcome: event.Killed, reason: "Codex was interrupted"}) // a signal leaves no closing event
	}
}

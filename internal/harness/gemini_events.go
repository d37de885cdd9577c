package harness

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
)

// A geminiReader follows stdout for what happens, and the chats' files for each call's tokens.
type geminiReader struct {
	s         *session
	harness   gemini
	started   bool
	prose     strings.Builder // a reply comes in pieces
	chat      *follower
	subAgents map[string]*follower // by file name
	counted   map[string]bool      // the calls, by id
	tools     map[string]string    // the tools under way, by id
	closed    bool                 // the result has come, with totals
}

func (g gemini) read(s *session) reader {
	const window, compactsAt = 1 << 20, 0.5
	s.zone.window = int64(window * cmp.Or(share(g.settings().Get("model.compressionThreshold").Num), compactsAt))
	r := &geminiReader{s: s, harness: g, subAgents: map[string]*follower{}, counted: map[string]bool{}, tools: map[string]string{}}
	r.chat = newFollower(func(line string) { r.record(line, true) })
	return r
}

func (r *geminiReader) stdout(line string) {
	switch e, kind := r.s.event(line); kind {
	case "init":
		r.started = true
	case "message":
		if e.Get("role").Str == "assistant" {
			r.s.answered()
			if r.prose.WriteString(e.Get("content").Str); r.prose.Len() > maxString {
				r.speak()
			}
		}
	case "tool_use":
		r.speak()
		r.s.answered()
		r.s.did(describeCall(e.Get("tool_name").Str, e.Get("parameters")))
		r.tools[strings.Clone(e.Get("tool_id").Str)] = strings.Clone(e.Get("tool_name").Str)
	case "tool_result":
		r.toolResult(e)
	case "error":
		r.s.note(e.Get("message").Str)
	case "result":
		r.result(e)
	}
}

func (r *geminiReader) toolResult(e gjson.Result) {
	r.s.got(cmp.Or(e.Get("output").Str, e.Get("error.message").Str))
	tool, cause := r.tools[e.Get("tool_id").Str], e.Get("error.type").Str
	delete(r.tools, e.Get("tool_id").Str)
	// A tool that is denied outright is not registered.
	if (cause == "policy_violation" || cause == "tool_not_registered") && slices.Contains([]string{"run_shell_command", "write_file", "replace"}, tool) {
		r.s.refused(tool)
	}
}

func (r *geminiReader) speak() {
	r.s.said(r.prose.String())
	r.prose.Reset()
}

func (r *geminiReader) result(e gjson.Result) {
	r.speak()
	r.poll()
	r.closed = true
	cached := count(e, "stats.cached")
	total := event.Tokens{Input: max(0, count(e, "stats.input_tokens")-cached), CacheRead: cached, Output: count(e, "stats.output_tokens")}
	// Thinking is billed as output, but is only in the total.
	total.Output = max(total.Output, count(e, "stats.total_tokens")-promptSize(total))
	r.s.spent(event.Usage{Tokens: cmp.Or(total, r.s.usage.Tokens)})
	switch message := e.Get("error.message").Str; {
	case e.Get("status").Str == "success":
		r.s.end(succeeded)
	case e.Get("error.type").Str == "FatalTurnLimitedError":
		r.s.end(ending{outcome: event.Capped, reason: message})
	default:
		r.s.end(r.s.classifyStatus(e.Get("error.type").Str+": "+message, 0))
	}
}

func (r *geminiReader) stderr(line string) {
	switch {
	case strings.HasPrefix(line, "Attempt ") && strings.Contains(line, "Retrying after"):
		r.s.stumbled(ending{reason: line}) // the server has named a short wait
	case strings.HasPrefix(line, "Attempt ") && strings.Contains(line, "Retrying"):
		r.s.retrying(r.s.classify(line))
	case line[0] == ' ' || line[0] == '}' || strings.HasPrefix(line, "YOLO mode") || strings.Contains(line, "color support"):
		return // stack traces, and what it says at every start
	}
	r.s.note(line)
}

func (r *geminiReader) poll() {
	if r.started {
		r.chat.find(r.s.scratch, geminiHome+"/tmp/*/chats/session-*.jsonl")
		r.chat.read()
		r.pollSubAgents()
		return
	}
	// It asks even when nobody can answer, and the question ends in no newline.
	printed := r.s.stdout.end() + r.s.stderr.end()
	if strings.Contains(printed, "Opening authentication page") || strings.Contains(printed, "authorization code") {
		r.s.interrupt(ending{outcome: event.Auth, reason: "Gemini CLI asks to be signed in; run gemini once in a terminal"})
	}
}

func (r *geminiReader) pollSubAgents() {
	names, _ := fs.Glob(r.s.scratch.FS(), geminiHome+"/tmp/*/chats/*/*.jsonl")
	for _, name := range names {
		if r.subAgents[name] == nil {
			r.subAgents[name] = newFollower(func(line string) { r.record(line, false) })
		}
		r.subAgents[name].find(r.s.scratch, name)
		r.subAgents[name].read()
	}
}

// record takes a line of a chat's file, where a message is written again whenever it changes.
func (r *geminiReader) record(line string, main bool) {
	r.s.alive()
	e := gjson.Parse(line)
	id, tokens := e.Get("id").Str, e.Get("tokens")
	if r.counted[id] || !tokens.IsObject() {
		return
	}
	r.counted[strings.Clone(id)] = true
	cached := count(tokens, "cached")
	call := event.Tokens{Input: max(0, count(tokens, "input")-cached), CacheRead: cached, Output: count(tokens, "output") + count(tokens, "thoughts")}
	if main {
		r.s.followZone(promptSize(call))
	}
	if !r.closed {
		r.s.spent(r.s.usage.Plus(event.Usage{Tokens: call}))
	}
}

func (r *geminiReader) finish(ended proc.Result) {
	r.speak()
	r.chat.close()
	for _, f := range r.subAgents {
		f.close()
	}
	if r.s.scratch != nil {
		r.harness.keepLogin(r.s.scratch)
	}
	if !r.started && strings.Contains(r.s.stderr.end()+r.s.reported.reason, "no longer supported for Gemini Code Assist") {
		r.s.end(ending{outcome: event.Auth, reason: geminiPersonal})
	}
	// Its exit status is an HTTP status less 256, which the words of some errors leave out.
	if e := r.s.reported; e.outcome == event.Failed && ended.Ending == proc.Exited && ended.Exit > 144 {
		r.s.end(r.s.classifyStatus(e.reason, int64(ended.Exit)+256))
	}
}

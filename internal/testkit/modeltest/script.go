package modeltest

import (
	"encoding/json"
	"time"

	"github.com/furrow/furrow/internal/record/event"
)

// A Script chooses the reply to a request. It may block, and requests that arrive together call
// it together. It never sees side calls.
type Script func(Request) Reply

// Replies is the script that gives each reply in turn, and the last one for ever after.
func Replies(replies ...Reply) Script {
	return func(r Request) Reply { return replies[min(r.N, len(replies)-1)] }
}

// Turns is like Replies, but starts again with each new conversation.
func Turns(replies ...Reply) Script {
	return func(r Request) Reply { return replies[min(r.Turn, len(replies)-1)] }
}

// A Reply is what the model does with one request.
type Reply struct {
	Text  string
	Shell string // a command, for whichever shell tool the request offers
	Calls []Call // further tool calls, made in parallel

	Tokens  event.Tokens // zero: counts that differ from one request to the next
	Context int64        // if set, cache reads make up the prompt to this size
	NoUsage bool         // chat completions only: leave the usage block out
	Chunk   int          // chat completions only: characters of text or arguments in a chunk, with calls interleaved
	Length  bool         // chat completions only: the reply ran into the output limit
	Quota   *Quota       // nil: the one given to SetQuota, if any

	Fail       Failure
	Status     int           // with Fail: replaces the usual HTTP status
	Body       string        // with Fail: replaces the usual body; see also Raw
	ResetsAt   time.Time     // with UsageLimit or WeeklyLimit; zero: two hours on
	RetryAfter time.Duration // with Fail: a Retry-After header
	Hang       bool          // never answer
	Cut        bool          // drop the connection half-way through the stream
}

// A Call is one use of a tool.
type Call struct {
	Name string // the tool's name, or how an offered name ends
	Args string // sent as it is, so it may be bad JSON; for Codex's exec tool, JavaScript
}

// Say is a reply in words, which ends the agent's turn.
func Say(text string) Reply { return Reply{Text: text} }

// Shell is a reply that runs a command.
func Shell(command string) Reply { return Reply{Shell: command} }

// Tool is a reply that calls one tool; args is encoded as JSON.
func Tool(name string, args any) Reply { return Reply{Calls: []Call{{name, encode(args)}}} }

// Fail is a reply that refuses the request.
func Fail(f Failure) Reply { return Reply{Fail: f} }

// Raw is a reply with exactly this status and body, for one server's quirks.
func Raw(status int, body string) Reply { return Reply{Fail: ServerError, Status: status, Body: body} }

// object is a JSON object on its way out. The wire formats are spelled as literals, which reads
// closer to the vendors' references than a type for each event would.
type object = map[string]any

func encode(v any) string {
	b, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(b)
}

// tokens settles what the reply to request r is billed as.
func (reply Reply) tokens(r Request) event.Tokens {
	t := reply.Tokens
	if t == (event.Tokens{}) {
		n := int64(r.N%50 + 1)
		t = event.Tokens{Input: 100 + n, Output: 10 + n, CacheRead: 1000 + 10*n, CacheWrite: 200 + n}
	}
	if r.API != Anthropic {
		t.CacheWrite = 0 // only Anthropic bills for it
	}
	if reply.Context > 0 {
		t.Input = min(t.Input, reply.Context)
		t.CacheWrite = min(t.CacheWrite, reply.Context-t.Input)
		t.CacheRead = reply.Context - t.Input - t.CacheWrite
	}
	return t
}

// calls spells the reply's tool calls in the names that the request offers.
func (reply Reply) calls(r Request) []Call {
	var calls []Call
	if reply.Shell != "" {
		calls = append(calls, shellCall(r, reply.Shell))
	}
	for _, c := range reply.Calls {
		if name := r.offered(c.Name); name != "" {
			c.Name = name
		}
		calls = append(calls, c)
	}
	return calls
}

func shellCall(r Request, command string) Call {
	for _, name := range r.Tools {
		switch _, base := splitNamespace(name); base {
		case "Bash", "bash", "run_shell_command":
			return Call{name, encode(object{"command": command, "description": "scripted"})}
		case "execute", "shell", "shell_command":
			return Call{name, encode(object{"command": command})}
		case "exec_command":
			return Call{name, encode(object{"cmd": command})}
		}
	}
	return Call{codexExec, "text(await tools.exec_command(" + encode(object{"cmd": command}) + "))"}
}

// codexExec is the JavaScript tool through which Codex's default model reaches all the others.
const codexExec = "exec"

package harness

import (
	"context"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/record/event"
)

// An adapter knows how to start one harness and how to read it. What all harnesses share
// (time-outs, budgets, the smart zone, messages, the outcome) is the session's.
type adapter interface {
	// needs returns what Harness offers as Credentials and StateDirs.
	needs() (credentials, stateDirs []string)
	// invoke says how to start a launch. It starts nothing and writes nothing.
	invoke(l Launch) (invocation, error)
	// read returns the reader of one launch, which tells s what it finds.
	read(s *session) reader
}

// An invocation is a command that takes the prompt on stdin.
type invocation struct {
	argv  []string
	env   proc.Env
	files map[string]string // to write first: their contents, by path within Scratch
	links map[string]string // likewise, symbolic links and their targets

	interrupt bool // SIGINT, not SIGTERM, is how to ask it to stop
}

// A reader follows the output of one launch. Its methods are never called at the same time.
type reader interface {
	stdout(line string)
	stderr(line string)
	// finish is called once the process has gone.
	finish(proc.Result)
}

// A talker is a reader that holds a conversation with the harness, and so runs the command itself.
type talker interface {
	run(ctx context.Context, cmd proc.Cmd) (proc.Result, error)
}

// A poller is a reader that also follows a file. It is asked several times a second.
type poller interface{ poll() }

// A payerFinder is an adapter that can tell who is billed.
type payerFinder interface {
	payer(ctx context.Context, l Launch) (event.Payer, string)
}

// A billWatcher is an adapter that a project's files can move from a subscription to a key.
type billWatcher interface {
	// billed says what has this launch pay by the token, or returns "". It only reads files.
	billed(l Launch) string
}

// A planWatcher is an adapter whose settings choose among providers, of which a plan covers only some.
type planWatcher interface {
	// stored says who pays by the settings and the stored logins. It only reads files.
	stored(projectDirs []string) (event.Payer, string)
}

// An accountFinder is an adapter that can tell one login from another.
type accountFinder interface{ account() string }

// A preparer is an adapter that has a command to run before a launch, once Scratch is filled.
type preparer interface {
	prepare(ctx context.Context, l Launch)
}

// A quotaReader is an adapter that can read a subscription's windows.
type quotaReader interface {
	quota(ctx context.Context, a *Harness, l Launch) ([]event.Window, event.Usage, error)
}

// A spec is what an adapter is made from.
type spec struct {
	configs.Agent
	path    string // of the executable, if the kind has a program
	taskDir string
	profile configs.Profile
	env     proc.Env // the person's whole environment
}

// A kind is a harness that can be chosen by name.
type kind struct {
	name     string
	program  string // looked for on PATH; "" if there is nothing to install
	install  string // the command that installs or upgrades it
	oldest   string // the oldest version that works; "" if it is not asked for its version
	traits   Traits
	mcpFiles []string // where a project lists MCP servers for it
	open     func(spec) (adapter, error)
}

// kinds lists the harnesses in the order in which a default is looked for.
func kinds() []kind {
	return []kind{claudeKind(), codexKind(), geminiKind(), opencodeKind(), piKind(), deepagentsKind(), builtinKind(), acpKind()}
}

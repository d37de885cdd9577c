package harness

import (
	"strings"

	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/harness/failure"
	"github.com/furrow/furrow/internal/record/event"
)

// command is the person's own command line. It reports nothing but text and an exit status.
type command struct{ line string }

func commandKind() kind {
	return kind{name: "command", open: func(s spec) (adapter, error) {
		line := strings.TrimRight(s.Command, " \t\r\n")
		for _, arg := range s.Args {
			line += " " + text.ShellWord(arg)
		}
		return command{line}, nil
	}}
}

func (command) needs() (credentials, stateDirs []string) { return nil, nil }

func (c command) invoke(l Launch) (invocation, error) {
	return invocation{argv: proc.Shell(c.line), env: l.Env}, nil
}

func (command) read(s *session) reader { return textReader{s} }

// A textReader reads a harness that prints plain text.
type textReader struct{ s *session }

func (r textReader) stdout(line string) { r.s.show(event.Said, line) }
func (r textReader) stderr(line string) { r.s.note(line) }

func (r textReader) finish(ended proc.Result) {
	r.s.summary = text.Tail(strings.TrimSpace(r.s.stdout.end()), maxSummary)
	complaint := r.s.stderr.end()
	switch {
	case ended.Ending != proc.Exited:
		// Only its last words can be what it hangs on.
		if e := r.s.classify(lastLines(complaint, 1)); e.lasting() {
			r.s.end(e)
		}
	case ended.Exit == 0 && failure.MatchesAny(r.s.harness.settings.LimitPatterns, complaint):
		r.s.end(r.s.classify(complaint))
	case ended.Exit == 0:
		r.s.end(succeeded)
	case cannotStart(ended.Exit):
		r.s.end(r.s.exited(event.Setup, ended.Exit))
	default:
		r.s.end(r.failure(complaint, ended.Exit))
	}
}

// failure looks for the cause on stderr, and then where Claude Code and others print theirs
// when they are not asked for JSON: at the very end of stdout.
func (r textReader) failure(complaint string, exit int) ending {
	for _, source := range []string{lastLines(failure.ErrorText(complaint), 20), lastLines(r.s.stdout.end(), 3)} {
		if e := r.s.classify(source); e.explained() {
			return e
		}
	}
	return r.s.exited(event.Failed, exit)
}

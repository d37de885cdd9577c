package harness

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// versionTimeout is generous, since a harness written for Node takes seconds to start on a busy machine.
const versionTimeout = 30 * time.Second

// Version asks the harness for its version, which is "" if it does not say. The error is for one
// that is too old. env is what the harness may see.
func (a *Harness) Version(ctx context.Context, env proc.Env) (string, error) {
	if a.kind.oldest == "" {
		return "", nil
	}
	dir, err := os.MkdirTemp("", "furrow-version-")
	if err != nil {
		return "", nil //nolint:nilerr // a harness that is too old will still refuse its flags
	}
	defer disk.RemoveAll(dir) //nolint:errcheck // it is empty, unless the harness wrote there
	stdout, stderr := &text.Ends{HeadSize: maxEnd}, &text.Ends{HeadSize: maxEnd}
	_, _ = proc.Run(ctx, proc.Cmd{Argv: []string{a.path, "--version"}, Dir: dir, Env: env, Stdout: stdout, Stderr: stderr, Timeout: versionTimeout})
	version := cmp.Or(versionIn(stdout.String()), versionIn(stderr.String())) // older versions of pi use stderr
	if older(version, a.kind.oldest) {
		return version, fmt.Errorf("%s %s is too old, since furrow needs %s or later: upgrade it with `%s`", a.kind.program, version, a.kind.oldest, a.kind.install)
	}
	return version, nil
}

// versionIn finds a line such as "2.1.358 (Claude Code)" or "codex-cli 0.177.3".
func versionIn(output string) string {
	if m := regexp.MustCompile(`(?m)^(?:[\w-]+ )?v?(\d{1,9}\.\d{1,9}\.\d{1,12})\b`).FindStringSubmatch(text.Plain(output)); m != nil {
		return m[1]
	}
	return ""
}

// older is false for a version that is unknown, as is the 0.0.0 of a build from source.
func older(version, than string) bool {
	byNumber := func(a, b string) int { return cmp.Compare(number(a), number(b)) }
	return version != "" && version != "0.0.0" && slices.CompareFunc(strings.Split(version, "."), strings.Split(than, "."), byNumber) < 0
}

// usageError matches how command-line parsers refuse a flag. Some print nothing but their help.
var usageError = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:\w+: )?(?:error: )?(?:(?:unknown|unrecognized|unexpected) (?:option|argument|(?:feature )?flag)s?\b|invalid values?\b|option '.*' argument '.*' is invalid|(options:)\s*$)`)
})

// watchUsage looks for a refusal of the command line in what a harness prints before any event.
// The help that follows it is often longer than the end of the output that is kept.
func (s *session) watchUsage(line string) {
	if s.begun || s.refusedFlag != "" || s.harness.kind.oldest == "" {
		return
	}
	line = text.Plain(line)
	switch m := usageError().FindStringSubmatch(line); {
	case m == nil:
	case m[1] != "":
		s.refusedFlag = "it printed its help"
	default:
		s.refusedFlag = text.Line(line, 150)
	}
}

func (s *session) usageRefused() ending {
	k := s.harness.kind
	return ending{outcome: event.Setup, reason: fmt.Sprintf("%s refused its command line (%s): upgrade it with `%s`, or correct [harness] args", k.program, s.refusedFlag, k.install)}
}

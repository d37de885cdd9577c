package loop

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/fault"
)

// A Rehearsal is what the next step would start from.
type Rehearsal struct {
	Measured    event.Measured
	Prompt      string
	CommandLine []string
}

// Rehearse measures the files as they are and writes the next prompt, without launching the harness
// or touching the repository. The journal must be a throwaway copy.
func (l *Loop) Rehearse(ctx context.Context) (r Rehearsal, err error) {
	defer l.letSleep()
	s := l.Journal.State()
	g := s.Current()
	if l.built {
		defer func() { err = errors.Join(err, l.Remove(g.Dir)) }()
	}
	good, work, err := l.ws.Adopt(g.Good)
	if err != nil {
		return r, err
	}
	if (g.Left == "" || l.built) && l.Config.Loop.Setup != "" {
		before := work
		defer func() { _, putErr := l.ws.PutBack(before); err = errors.Join(err, putErr) }()
		if err := l.setUp(ctx); err != nil {
			return r, err
		}
		if good, work, err = l.ws.Adopt(g.Good); err != nil {
			return r, err
		}
	}
	r.Measured = l.measured(s)
	r.Measured.Good = good
	if err := l.measure(work, &r.Measured, l.measureAll(ctx, s, len(work.Substantial) > 0)); err != nil {
		return r, err
	}
	if err := errors.Join(l.Journal.Append(append(l.doubts(s, work, r.Measured), r.Measured)...), l.holdOut(ctx, true), l.Inbox.read()); err != nil {
		return r, err
	}
	if err := l.findCommand(); err != nil {
		return r, err
	}
	s = l.Journal.State()
	launch, err := l.harnessLaunch(s, l.Agents[0], asAgent)
	if err != nil {
		return r, err
	}
	if r.Prompt, _, err = l.prompt(s); err != nil {
		return r, err
	}
	launch.Prompt = r.Prompt
	r.CommandLine, err = l.Agents[0].CommandLine(launch)
	return r, err
}

// findCommand looks for a command harness's program from where it would run, if that is plain to see.
func (l *Loop) findCommand() error {
	program, _, _ := strings.Cut(strings.TrimSpace(l.Config.Harness.Command), " ")
	if !strings.Contains(program, "/") || strings.ContainsAny(program, "=$\"'`(;\\\n") {
		return nil
	}
	if info, err := os.Stat(configs.Resolve(l.ws.Dir, program)); err != nil || info.Mode()&0o111 == 0 {
		return fault.Setupf("the harness %s is not an executable file, as seen from the workspace, where it runs: make it one, or give its absolute path", program)
	}
	return nil
}

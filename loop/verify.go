package loop

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/disk"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/proc"
	"github.com/furrow/furrow/internal/state"
	"github.com/furrow/furrow/internal/text"
)

// verify looks at a result that is done as the person will get it: what it lacks of the workspace and,
// if a setup can make it ready, whether a clean copy passes the gates.
func (l *Loop) verify(ctx context.Context, s state.State) error {
	g := s.Current()
	missing, err := l.ws.Undelivered(g.Good, g.Stint.Start, g.Stint.Began)
	if err != nil {
		return err
	}
	v := event.Verified{Missing: few(missing)}
	if l.Config.Loop.Setup != "" && len(l.Config.Gates) > 0 {
		fill := func(dir string) error { return l.ws.CleanCopy(g.Good, dir, l.runner(asCopyCheck)) }
		err = l.inCopy(asCopyCheck, fill, func(j backpressure.Judge) (err error) {
			v.Problem, v.Output, err = tryClean(ctx, j)
			return err
		})
		v.Reinstall, v.Refused = true, v.Problem != "" && g.Stint.Unclean < l.Config.Loop.Repairs
	}
	if err != nil {
		return err
	}
	if v.Problem != "" && len(missing) > 0 {
		v.Problem += ", which lacks " + text.List(v.Missing, len(missing))
	}
	return l.Journal.Append(v)
}

// tryClean runs the setup and every gate, and says what fails first, if anything does.
func tryClean(ctx context.Context, j backpressure.Judge) (problem, output string, err error) {
	const where = " fails on a clean copy of the result"
	if ran, err := j.Run(ctx, backpressure.SetupCheck(j.Config)); err != nil || !ran.OK() {
		return "the setup" + where, backpressure.Excerpt(ran.Output), err
	}
	gates, _, err := j.Final(ctx, func(configs.Gate) bool { return true })
	if red := (event.Good{Gates: gates}).Red(); len(red) > 0 {
		return "the gate " + text.Quote(red[0].Name) + where, red[0].Output, err
	}
	return "", "", err
}

// inCopy lends use a judge whose checks run in a directory that fill makes, and that is then thrown away.
func (l *Loop) inCopy(r role, fill func(dir string) error, use func(backpressure.Judge) error) error {
	files, temp := filepath.Join(l.copyDir(), "workspace"), filepath.Join(l.copyDir(), "tmp")
	defer func() { _ = disk.RemoveAll(l.copyDir()) }()
	if err := os.MkdirAll(temp, 0o700); err != nil {
		return err
	}
	if err := fill(files); err != nil {
		return fmt.Errorf("copy the result: %w", err)
	}
	env := l.withImports(l.withCeiling(l.env(l.Journal.State()), l.copyDir()), files).With("FURROW_WORKSPACE", files)
	if r == asHoldout { // what it leaves must not reach the agent
		if env = env.With("TMPDIR", temp); l.strict() {
			env = l.caches.Redirect(env, temp, nil)
		}
	}
	return use(l.judge(func(ctx context.Context, check backpressure.Check) (ran backpressure.Ran, err error) {
		if r == asHoldout {
			check.Label += ", for the held-out data"
		} else {
			check.Label += ", on a clean copy"
		}
		err = l.custody(func() (err error) {
			ran, err = l.run(ctx, r, check, proc.Cmd{Dir: filepath.Join(files, l.ws.Prefix), Env: env}, io.Discard)
			return err
		})
		return ran, err
	}))
}

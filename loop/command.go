package loop

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// mostOutput bounds what is read of a check's output, and of its reports together.
const mostOutput = 32 << 20

// run runs one check, on the generation's worker if it has one. Held-out data never goes there.
func (c *checker) run(ctx context.Context, r role, check backpressure.Check, log io.Writer) (backpressure.Ran, error) {
	if c.away == nil || r == asHoldout {
		return c.runHere(ctx, r, check, log)
	}
	c.Awake.Hold()
	return c.timed(ctx, check, func(ctx context.Context) (*backpressure.Ran, error) { return c.away.check(ctx, r, check, log) })
}

func (c *checker) runHere(ctx context.Context, r role, check backpressure.Check, log io.Writer) (ran backpressure.Ran, err error) {
	c.Awake.Hold()
	err = c.confinement.guarded(func() error {
		done, err := c.shared.takeTurn(ctx, check)
		if err != nil {
			return err
		}
		defer done()
		ran, err = c.timed(ctx, check, func(ctx context.Context) (*backpressure.Ran, error) { return c.confinement.check(ctx, r, check, log) })
		return err
	})
	return ran, err
}

// timed ends a check when the run's time is up and it has had its grace. run returns nil if it was cut off.
func (c *checker) timed(parent context.Context, check backpressure.Check, run func(context.Context) (*backpressure.Ran, error)) (backpressure.Ran, error) {
	c.Hub.Show(c.permit.Generation, event.Activity{Kind: event.Check, Text: check.Label})
	ctx, started := parent, c.Now()
	if a := c.permit.Allowance; !a.TimeUp.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(parent, max(a.TimeUp.Sub(started), backpressure.Grace(a.TimeBudget, c.usual[check.Command])))
		defer cancel()
	}
	switch ran, err := run(ctx); {
	case err != nil:
		return backpressure.Ran{}, err
	case ran == nil && parent.Err() == nil && ctx.Err() != nil:
		return backpressure.Ran{}, &backpressure.Overtime{Label: check.Label}
	case ran == nil:
		return backpressure.Ran{}, errInterrupted
	default:
		if !ran.TimedOut {
			c.usual[check.Command] = max(c.usual[check.Command], c.Now().Sub(started))
		}
		return *ran, nil
	}
}

// copyDirs returns where a check on a copy finds its files, and a temporary directory beside them.
func (c *confinement) copyDirs() (files, temp string) {
	return filepath.Join(c.copyDir, "workspace"), filepath.Join(c.copyDir, "tmp")
}

// checkCommand describes a check's process.
func (c *confinement) checkCommand(r role, check backpressure.Check) proc.Cmd {
	cmd := proc.Cmd{Argv: proc.Shell(check.Command), Timeout: check.Timeout, Dir: c.layout.Dir, Env: c.env(c.ledger.Lane())}
	if check.Control && check.Gate {
		cmd.Env = uncached(cmd.Env, c.Now())
	}
	if r == asCheck {
		return cmd
	}
	files, temp := c.copyDirs()
	prefix, _ := filepath.Rel(c.layout.Root, c.layout.Dir)
	cmd.Dir, cmd.Env = filepath.Join(files, prefix), c.withImports(c.withCeiling(cmd.Env, c.copyDir), files).With("FURROW_WORKSPACE", files)
	if r == asHoldout { // what it leaves must not reach the agent
		if cmd.Env = cmd.Env.With("TMPDIR", temp); c.strict() {
			cmd.Env = c.caches.Redirect(cmd.Env, temp, nil)
		}
	}
	return cmd
}

// check runs a check's command line on this machine. It returns nil if that was cut off.
func (c *confinement) check(ctx context.Context, r role, check backpressure.Check, log io.Writer) (*backpressure.Ran, error) {
	cmd := c.checkCommand(r, check)
	for tries := 1; ; tries++ {
		logStart(log, check)
		stdout, stderr := &text.Ends{TailSize: 1 << 20}, &text.Ends{TailSize: 1 << 20}
		both := &text.Ends{HeadSize: mostOutput/2 - 100, TailSize: mostOutput / 2}
		shared := &lockedWriter{to: io.MultiWriter(both, log)}
		shownOut, shownErr := c.Vault.Writer(shared), c.Vault.Writer(shared)
		cmd.Stdout, cmd.Stderr = io.MultiWriter(stdout, shownOut), io.MultiWriter(stderr, shownErr)
		stale := reportTimes(cmd.Dir, check.Report)
		result, err := c.runner(r)(ctx, cmd)
		shownOut.Flush()
		shownErr.Flush()
		switch {
		case err != nil || result.Ending == proc.Cancelled:
			return nil, err
		case result.Ending == proc.Lost && tries < 3: // someone killed the shim, which says nothing of the step
			continue
		}
		ran := &backpressure.Ran{
			Exit: result.Exit, TimedOut: result.Ending == proc.TimedOut,
			Stdout: c.Vault.Redact(stdout.String()), Stderr: c.Vault.Redact(stderr.String()), Output: both.String(),
		}
		if !ran.OK() {
			ran.Reports = c.readReports(cmd.Dir, check.Report, stale)
		}
		logEnd(log, check, *ran)
		return ran, nil
	}
}

func logStart(log io.Writer, check backpressure.Check) {
	fmt.Fprintf(log, "== %s: %s\n", check.Label, check.Command)
}

func logEnd(log io.Writer, check backpressure.Check, ran backpressure.Ran) {
	fmt.Fprintf(log, "== %s\n", ran.Ending(configs.Duration(check.Timeout)))
}

// reportTimes says when each of the files that a gate's report names was last written.
func reportTimes(dir, report string) map[string]time.Time {
	times := map[string]time.Time{}
	if report == "" {
		return times
	}
	_ = doublestar.GlobWalk(os.DirFS(dir), filepath.Clean(report), func(name string, entry fs.DirEntry) error {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			times[name] = info.ModTime()
		}
		return nil
	})
	return times
}

// readReports reads the reports that are new. One that an earlier try has left says nothing of this one.
func (c *confinement) readReports(dir, report string, stale map[string]time.Time) (reports [][]byte) {
	root, err := os.OpenRoot(dir) // a link must not lead to what the agent may not read
	if err != nil {
		return nil
	}
	defer root.Close()
	room := int64(mostOutput)
	for name, written := range reportTimes(dir, report) {
		info, err := root.Stat(name)
		if err != nil || written.Equal(stale[name]) {
			continue
		}
		if room -= info.Size(); room < 0 {
			return nil
		}
		if content, err := root.ReadFile(name); err == nil {
			reports = append(reports, []byte(c.Vault.Redact(string(content))))
		}
	}
	return reports
}

type lockedWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(p)
}

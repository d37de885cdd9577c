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

// run runs one check's command line in cmd's directory and environment.
func (c *checker) run(parent context.Context, r role, check backpressure.Check, cmd proc.Cmd, log io.Writer) (backpressure.Ran, error) {
	c.Awake.Hold()
	done, err := c.shared.takeTurn(parent, check)
	if err != nil {
		return backpressure.Ran{}, err
	}
	defer done()
	c.Hub.Show(c.permit.Generation, event.Activity{Kind: event.Check, Text: check.Label})
	cmd.Argv, cmd.Timeout = proc.Shell(check.Command), check.Timeout
	ctx, cancel := c.withinGrace(parent, check)
	defer cancel()
	for tries := 1; ; tries++ {
		fmt.Fprintf(log, "== %s: %s\n", check.Label, check.Command)
		stdout, stderr := &text.Ends{TailSize: 1 << 20}, &text.Ends{TailSize: 1 << 20}
		both := &text.Ends{HeadSize: mostOutput/2 - 100, TailSize: mostOutput / 2}
		shared := &lockedWriter{to: io.MultiWriter(both, log)}
		shownOut, shownErr := c.Vault.Writer(shared), c.Vault.Writer(shared)
		cmd.Stdout, cmd.Stderr = io.MultiWriter(stdout, shownOut), io.MultiWriter(stderr, shownErr)
		stale, started := reportTimes(cmd.Dir, check.Report), c.Now()
		result, err := c.confinement.runner(r)(ctx, cmd)
		shownOut.Flush()
		shownErr.Flush()
		switch {
		case err != nil:
			return backpressure.Ran{}, err
		case result.Ending == proc.Cancelled && parent.Err() == nil:
			return backpressure.Ran{}, &backpressure.Overtime{Label: check.Label}
		case result.Ending == proc.Cancelled:
			return backpressure.Ran{}, errInterrupted
		case result.Ending == proc.Lost && tries < 3: // someone killed the shim, which says nothing of the step
			continue
		case result.Ending != proc.TimedOut:
			c.usual[check.Command] = max(c.usual[check.Command], c.Now().Sub(started))
		}
		ran := backpressure.Ran{
			Exit: result.Exit, TimedOut: result.Ending == proc.TimedOut,
			Stdout: c.Vault.Redact(stdout.String()), Stderr: c.Vault.Redact(stderr.String()), Output: both.String(),
		}
		if !ran.OK() {
			ran.Reports = c.readReports(cmd.Dir, check.Report, stale)
		}
		fmt.Fprintf(log, "== %s\n", ran.Ending(configs.Duration(check.Timeout)))
		return ran, nil
	}
}

// withinGrace returns a context that ends when the run's time is up and the check has had its grace.
func (c *checker) withinGrace(parent context.Context, check backpressure.Check) (context.Context, context.CancelFunc) {
	a := c.permit.Allowance
	if a.TimeUp.IsZero() {
		return context.WithCancel(parent)
	}
	return context.WithTimeout(parent, max(a.TimeUp.Sub(c.Now()), backpressure.Grace(a.TimeBudget, c.usual[check.Command])))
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
func (c *checker) readReports(dir, report string, stale map[string]time.Time) (reports [][]byte) {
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

package loop

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/confine/guard"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop/job"
	"github.com/furrow/furrow/loop/signals"
)

// This file has the part of a launch that happens on the machine where the harness runs.

// harnessLaunch describes a launch in a role.
func (c *confinement) harnessLaunch(s state.Lane, h *roster.Entry, r role, order job.Launch) (harness.Launch, error) {
	err := disk.MakeEmpty(c.scratchDir)
	launch := harness.Launch{
		Prompt: order.Prompt, Dir: c.layout.Dir, Workspace: c.layout.Root, Scratch: c.scratchDir,
		Env: c.env(s, h.Credentials...), Run: c.runner(r, h.StateDirs...),
		Overage: c.Config.Quota.Overage,
	}
	conventions := c.Config.Conventions()
	for _, entry := range slices.Concat(conventions.HarnessEnv, order.Env) {
		name, value, _ := strings.Cut(entry, "=")
		launch.Env = launch.Env.With(name, value)
	}
	if name := conventions.WorkspaceVariable; name != "" {
		launch.Env = launch.Env.With(name, c.layout.Root)
	}
	launch.Env = guard.Env(c.guardDir, launch.Env)
	payer, _ := h.PayerOf(launch)
	left := order.Left(payer)
	launch.MaxCost, launch.MaxTokens = left.Cost, left.Tokens
	if r == asRanker {
		launch.Dir, launch.Workspace, launch.Env = c.copyDir, c.copyDir, launch.Env.With("FURROW_WORKSPACE", c.copyDir)
	}
	if c.strict() {
		launch.Temp = c.tempDir
		for _, dir := range h.StateDirs {
			if !disk.Exists(dir) {
				c.Log.Dropped("make the harness's state directory", os.MkdirAll(dir, 0o700)) // it could not make them itself
			}
		}
	}
	for _, capability := range granted(s.Grants, c.Config) {
		switch {
		case capability.MCP == "" || r != asAgent:
		case strings.HasPrefix(capability.MCP, "http://") || strings.HasPrefix(capability.MCP, "https://"):
			launch.MCP = append(launch.MCP, harness.MCPServer{Name: capability.Name, URL: capability.MCP})
		default:
			launch.MCP = append(launch.MCP, harness.MCPServer{Name: capability.Name, Command: capability.MCP})
		}
	}
	return launch, err
}

// runHarness follows a launch to its end, and reads what an agent has left beside its files.
func (c *confinement) runHarness(ctx context.Context, ws *generations.Workspace, h *roster.Entry, launch harness.Launch, adviser bool) job.Launched {
	began, committed := c.Now(), func() []string { return nil }
	if ws.HasRepo() {
		committed = ws.Repo.WatchCommits()
	}
	payer, key := h.PayerOf(launch)
	left := job.Launched{Result: h.Run(ctx, launch)}
	left.Reason, left.Summary, left.Stall.Reason = c.Vault.Redact(left.Reason), c.Vault.Redact(left.Summary), c.Vault.Redact(left.Stall.Reason)
	if left.Payer = cmp.Or(left.Payer, payer); key != "" {
		left.Payer = event.APIKey // whatever windows a gateway has shown
	}
	if !adviser {
		left.Signals, left.Committed = c.readSignals(ws, began), text.Head(c.Vault.Redact(generations.Paragraphs(committed()...)), maxMessage)
	}
	return left
}

// readSignals reads what a launch has signalled since it began, from whichever directory.
func (c *confinement) readSignals(ws *generations.Workspace, began time.Time) event.Signals {
	s := c.ledger.Lane()
	if strays := ws.StraySignals(s.Good); len(strays) > 0 && ws.Prepare() == nil {
		c.Log.Dropped("move a stray signal", signals.Gather(strays, ws.Signals(), began))
	}
	read := signals.Read(ws.Signals(), c.Vault.Redact)
	read.Done = read.Done || c.Site.ToldToStop(s.Dir)
	return read
}

// outputDir holds, for the agent to read, the whole output of the gates that the prompt quotes.
var outputDir = filepath.Join(home.SignalDir, "output")

// readyFor clears the last launch's signals, and writes those outputs.
func readyFor(ws *generations.Workspace, outputs []job.Output) error {
	if err := errors.Join(ws.Prepare(), signals.Clear(ws.Signals())); err != nil {
		return err
	}
	root, err := os.OpenRoot(ws.Dir) // the agent may have left a link there
	if err != nil {
		return err
	}
	defer root.Close()
	err = root.RemoveAll(outputDir)
	for _, output := range outputs {
		err = errors.Join(err, root.MkdirAll(outputDir, 0o755), root.WriteFile(filepath.Join(outputDir, output.Name+".log"), []byte(output.Text), 0o644))
	}
	return err
}

package main

import (
	"runtime/debug"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/base/fault"
)

// version is set by the linker for a release.
var version string

func commands() []*cli.Command {
	return slices.Concat(
		group("Start", runCommand(), loopCommand(), initCommand(), demoCommand(), doctorCommand()),
		group("Watch", statusCommand(), logCommand(), uiCommand(), reportCommand()),
		group("Steer", tellCommand(), answerCommand(), approveCommand(), denyCommand(), retryCommand(), stopCommand(), undoCommand(), restoreCommand()),
		group("Deliver", finishCommand()),
		group("Other machines", workerCommand(), exportCommand(), importCommand()),
		group("Unattended", daemonCommand(), scheduleCommand(), queueCommand(), gcCommand()),
		group("Tools", agentCommand(), bookCommand(), detectCommand(), completionCommand(), manualCommand()),
	)
}

func group(category string, commands ...*cli.Command) []*cli.Command {
	for _, c := range commands {
		c.Category = category
	}
	return commands
}

func newApp() *cli.App {
	app := &cli.App{
		Name:    "furrow",
		Usage:   "keep a coding agent working for days with nobody watching",
		Version: buildVersion(),
		Description: `furrow launches a harness (Claude Code, Codex, ...) again and again with an empty context, keeps a
step only if the gates, limits and score allow it, and starts a fresh generation when the agent goes
round in circles.

  furrow demo                                               # no account needed
  furrow loop "make the tests pass" --gate "go test ./..."  # in place, in your repository
  furrow run "write a field guide to lichens"               # in generation_1/, generation_2/, ...`,
		Flags:                     []cli.Flag{dirFlag()},
		Commands:                  commands(),
		DisableSliceFlagSeparator: true, // --gate "pytest -k a,b" is one gate
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              usageError,
	}
	complete(app.Commands)
	return app
}

// complete gives every command what they all share.
func complete(commands []*cli.Command) {
	for _, c := range commands {
		c.Flags = append(c.Flags, dirFlag())
		c.OnUsageError, c.HideHelpCommand = usageError, true
		if c.Action != nil {
			c.Action = offerWorktrees(c.Action)
		}
		complete(c.Subcommands)
	}
}

func dirFlag() cli.Flag {
	return &cli.StringFlag{Name: "C", Usage: "the task is in `DIR`", TakesFile: true}
}

func usageError(c *cli.Context, err error, _ bool) error {
	return fault.Setupf("%v; see %s --help", err, c.Command.HelpName)
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}

package main

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/service/daemon"
	"github.com/furrow/furrow/metaloop"
)

func runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", ArgsUsage: "[GOAL]",
		Usage: "work on a copy of the task, and start a new generation when one ends",
		Description: `Works in generation_1/, generation_2/, ... and links generation_best to the best of them. The goal
is the argument, which is remembered and may be the path of a file, or else GOAL.md. The same
command resumes a run that was stopped or killed.

  furrow run "write a field guide to lichens" --max-generations 3
  furrow run --parallel 4 --max-generations 8
  furrow run --max-time 8h --max-cost 40`,
		Flags: append(startFlags(),
			&cli.IntFlag{Name: "parallel", Usage: "keep `N` generations going side by side", DefaultText: "1"},
			&cli.StringFlag{Name: "on", Usage: "run the harness and the checks on `WORKER,...`, or on any; see furrow worker", DefaultText: "here"},
			&cli.IntFlag{Name: "max-generations", Usage: "end after `N` generations", DefaultText: "no limit"},
			&cli.BoolFlag{Name: "merge", Usage: "end with a generation that makes one result from all the others; alone, merge those that there are"},
			&cli.BoolFlag{Name: "fresh", Usage: "begin a new run, in a new generation"},
		),
		Action: func(c *cli.Context) error { return start(c, false) },
	}
}

func loopCommand() *cli.Command {
	return &cli.Command{
		Name: "loop", ArgsUsage: "[GOAL]",
		Usage: "work in place, on a branch of furrow's own",
		Description: `One generation, in the task directory itself. In a git repository each kept step is a commit on a
branch furrow/...; your uncommitted files stay uncommitted unless a step edits them.

  furrow loop "make the tests pass" --gate "go test ./..."
  furrow loop "add a CSV export" --worktree --setup "npm ci" --gate "npm test"
  furrow loop --plan docs/plans/export.md --gate "go test ./..." --review codex
  furrow loop --harness codex --max-steps 20`,
		Flags: append(startFlags(),
			&cli.BoolFlag{Name: "worktree", Usage: "work in a git worktree outside this checkout, and leave the checkout alone"},
			&cli.StringFlag{Name: "branch", Usage: "commit on the new branch `NAME`", DefaultText: "furrow/ and the goal's first words"},
		),
		Action: func(c *cli.Context) error { return start(c, true) },
	}
}

// choiceFlags say what would run, and are doctor's too.
func choiceFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "harness", Usage: "use the harness `NAME`, or a command line such as ./my-agent", DefaultText: "the first one installed"},
		&cli.StringSliceFlag{Name: "fallback", Usage: "use `HARNESS`, a name or a command line, while the first cannot work", KeepSpace: true},
		&cli.StringFlag{Name: "model", Usage: "have the harness use `MODEL`"},
		&cli.StringFlag{Name: "profile", Usage: "adapt the harness to the model with the profile in `FILE`"},
		&cli.StringSliceFlag{Name: "gate", Usage: "keep a step only if `CMD` still exits 0", KeepSpace: true},
		&cli.StringFlag{Name: "setup", Usage: "install what the checks need with `CMD`, such as \"npm ci\""},
		&cli.StringFlag{Name: "plan", Usage: "work through the items of the plan in `FILE`, one at a time"},
		&cli.StringFlag{Name: "review", Usage: "have `HARNESS`, a name or a command line, review the work before it counts as done"},
		&cli.StringFlag{Name: "review-model", Usage: "have the reviewer use `MODEL`"},
	}
}

func startFlags() []cli.Flag {
	return append(choiceFlags(),
		&cli.IntFlag{Name: "max-steps", Usage: "end after `N` steps", DefaultText: "no limit"},
		&cli.StringFlag{Name: "max-time", Usage: "end after `DURATION`, such as 90m, 8h or 2d", DefaultText: "no limit"},
		&cli.Float64Flag{Name: "max-cost", Usage: "end after `USD` dollars; 0 is no limit", DefaultText: "25 unless a subscription pays"},
		&cli.StringFlag{Name: "leftover", Usage: "work only in the last `DURATION` before the weekly quota resets"},
		&cli.BoolFlag{Name: "dry-run", Usage: "run the checks, show the prompt and the command line, and launch nothing"},
		&cli.BoolFlag{Name: "detach", Usage: "hand the run to the daemon, and return"},
		&cli.BoolFlag{Name: "unattended", Usage: "wait for a bad login to be mended, even at the first launch"},
		&cli.BoolFlag{Name: "queued", Hidden: true},
		&cli.BoolFlag{Name: "scheduled", Hidden: true},
	)
}

func start(c *cli.Context, inPlace bool) error {
	options, err := startOptions(c, inPlace)
	switch {
	case err != nil:
		return err
	case c.Bool("dry-run"):
		return rehearse(c, options)
	}
	if options, err = options.Placed(c.Context); err != nil {
		return err
	}
	if c.Bool("detach") {
		return detach(c, options)
	}
	return foreground(c.Context, options, false)
}

func startOptions(c *cli.Context, inPlace bool) (metaloop.Options, error) {
	o := metaloop.Options{
		Dir: taskDir(c), Goal: c.Args().First(), InPlace: inPlace, Worktree: c.Bool("worktree"), Fresh: c.Bool("fresh"), Unattended: c.Bool("unattended"),
		Queued: c.Bool("queued"), Scheduled: c.Bool("scheduled"), NextStart: daemon.NextStart,
		Flags: configs.Flags{
			Harness: c.String("harness"), Fallback: c.StringSlice("fallback"), Model: c.String("model"), Profile: c.String("profile"),
			Gates: c.StringSlice("gate"), Setup: c.String("setup"), Branch: c.String("branch"),
			Plan: c.String("plan"), Review: c.String("review"), ReviewModel: c.String("review-model"),
			Parallel: given(c, "parallel", c.Int), Merge: c.Bool("merge"),
			MaxSteps: given(c, "max-steps", c.Int), MaxGenerations: given(c, "max-generations", c.Int), MaxCost: given(c, "max-cost", c.Float64),
		},
	}
	if c.IsSet("on") {
		for name := range strings.SplitSeq(c.String("on"), ",") {
			o.Flags.On = append(o.Flags.On, strings.TrimSpace(name))
		}
	}
	if c.NArg() == 1 && o.Goal == "" {
		return o, fault.Setupf("the goal is empty: say what the agent is to do")
	}
	err := cmp.Or(bareFile(o.Dir, "harness", o.Flags.Harness), bareFile(o.Dir, "fallback", o.Flags.Fallback...), bareFile(o.Dir, "review", o.Flags.Review))
	if err != nil {
		return o, err
	}
	if o.Flags.MaxTime, err = duration(c, "max-time"); err != nil {
		return o, err
	}
	if o.Flags.Leftover, err = duration(c, "leftover"); err != nil {
		return o, err
	}
	return o, arguments(c, 0, 1)
}

// bareFile is the error for a file of the task's that is given where a harness's name is expected.
func bareFile(dir, flag string, values ...string) error {
	for _, value := range values {
		if _, err := (configs.Config{}).With(configs.Flags{Harness: value}); err != nil && disk.Exists(filepath.Join(dir, value)) {
			return fault.Setupf("to use a file as the %s, write it as a path: --%s ./%s", flag, flag, value)
		}
	}
	return nil
}

// given returns a flag's value, or nil if it was not given.
func given[T any](c *cli.Context, name string, get func(string) T) *T {
	if !c.IsSet(name) {
		return nil
	}
	return new(get(name))
}

func duration(c *cli.Context, name string) (*configs.Duration, error) {
	if !c.IsSet(name) {
		return nil, nil
	}
	var d configs.Duration
	if err := d.UnmarshalText([]byte(c.String(name))); err != nil {
		return nil, fault.Setupf("--%s: %w", name, err)
	}
	return &d, nil
}

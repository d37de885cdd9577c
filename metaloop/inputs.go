package metaloop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/agenda"
	"github.com/furrow/furrow/internal/base/debuglog"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/confine/sandbox"
	"github.com/furrow/furrow/internal/confine/secrets"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/harness/roster"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop"
)

// inputs are what a run will work with. Making them checks everything that can be checked, and
// changes nothing.
type inputs struct {
	loop.Setting
	options    Options
	opened     event.RunOpened
	firstLine  string       // of the goal
	versions   []string     // of each of here; "" if it does not say
	plan       *agenda.Plan // as the run found it, if it has one
	unconfined error        // why there is no sandbox, if one was wanted
}

// locate finds the task that the options name, which has no ID if furrow has never run it.
func locate(o Options) (home.Task, error) {
	h, err := home.Locate(o.env())
	if err != nil {
		return home.Task{}, fault.Setup(err)
	}
	dir, err := filepath.Abs(o.Dir)
	if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
		return home.Task{}, fault.Setupf("%s is not a directory: make it first, or name another with -C", dir)
	}
	task, _ := h.Find(dir)
	return task, nil
}

// asked works out what the run is asked for, from the options and from the run before.
func asked(o Options, last state.Run, dir string) (opened event.RunOpened, err error) {
	opened = event.RunOpened{InPlace: o.InPlace, Goal: last.Goal, GoalFile: last.GoalFile, Flags: event.FlagsOf(o.Flags), Fresh: o.Fresh}
	newPlan := o.Flags.Plan != "" && disk.RealPath(configs.Resolve(dir, o.Flags.Plan)) != disk.RealPath(filepath.Join(dir, last.Plan))
	if newPlan || o.Goal != "" { // the remembered goal was for other work
		opened.Goal, opened.GoalFile = "", ""
	}
	if o.Goal != "" {
		if opened.Goal, err = text.Decode([]byte(o.Goal)); err != nil {
			return opened, fmt.Errorf("cannot read the goal: %w", err)
		}
		if opened.Goal = strings.TrimSpace(opened.Goal); opened.Goal == "" {
			return opened, errors.New("the goal is empty: say what the agent is to do")
		}
		if name := filepath.Clean(opened.Goal); slices.Contains(configs.GoalNames(), name) {
			opened.Goal = ""
		} else if opened.GoalFile, err = goalFile(dir, opened.Goal); err != nil {
			return opened, err
		} else if opened.GoalFile != "" {
			opened.Goal = ""
		}
	}
	// A killed "run --fresh" is resumed by the same command, like any other.
	opened.Queued, opened.Scheduled = o.Queued, o.Scheduled
	opened.Resumed = (!last.Ended() || o.Queued && last.Queued && last.Closed.WeekOver) && last.InPlace == o.InPlace && last.Goal == opened.Goal && last.GoalFile == opened.GoalFile && !newPlan &&
		(!o.Fresh || last.Fresh && last.Open)
	if opened.Resumed {
		opened.Flags, opened.Fresh = event.FlagsOf(o.Flags.Over(last.Flags.Given())), last.Fresh
	}
	if opened.Resumed && last.Open {
		opened.Source, opened.Personal = last.Source, last.Personal
		return opened, nil
	}
	sources, err := o.sources(dir)
	opened.Source, opened.Personal = sources.Task, sources.Personal
	return opened, err
}

// goalFile returns the file that a goal argument names, if any. One in the task directory is relative to
// that, so that the task can be moved.
func goalFile(dir, argument string) (string, error) {
	path, err := configs.GoalPath(dir, argument)
	if relative, inside := disk.Inside(dir, path); inside {
		return relative, err
	}
	return path, err
}

func checkInputs(ctx context.Context, o Options, task home.Task, s state.State) (in inputs, err error) {
	defer func() {
		if !errors.Is(err, ErrRunning) {
			err = fault.Setup(err)
		}
	}()
	if in.opened, err = asked(o, s.Run, task.Dir); err != nil {
		return in, err
	}
	c, err := in.opened.Sources().Parse(task.Dir, o.env())
	if err == nil {
		c, err = c.With(in.opened.Flags.Given())
	}
	if err == nil {
		c, err = withPlan(c.WithJudgeDefault(in.opened.Sources()), task.Dir)
	}
	if err != nil {
		return in, err
	}
	if c, err = placeOf(in.opened).fit(c, in.opened.Flags); err != nil {
		return in, err
	}
	c.Loop.OnDone = cmp.Or(c.Loop.OnDone, placeOf(in.opened).onDone(c))
	in.options, in.Setting = o, loop.Setting{Site: &generations.Site{Task: task, Config: c, Log: debuglog.Discard()}, Config: c, Task: task, Now: time.Now, Started: time.Now()}
	if err := cmp.Or(checkAwaited(s, c, task.Dir), in.readPlan(s)); err != nil {
		return in, err
	}
	if err := in.findWorkers(ctx); err != nil {
		return in, err
	}
	for _, settle := range []func() error{in.readGoal, in.readInstruction, in.readSecrets, in.survey, in.findHarnesses, in.findPrograms} {
		if err := settle(); err != nil {
			return in, err
		}
	}
	if err := cmp.Or(in.askVersions(ctx), in.findSandbox(ctx)); err != nil {
		return in, err
	}
	in.opened.Harness, in.opened.Budget, in.opened.Better = strings.Join(in.Roster.Dealt(), ", "), event.BudgetOf(c.Budget), event.Better(c.Score.Better)
	in.opened.Gates = len(c.Gates)
	if g := s.Current(); g.InPlace() && g.Prefix != in.Site.Prefix {
		in.opened.Resumed = false // the workspace is no longer the one that the run had
	}
	in.opened.Resumed = in.opened.Resumed && in.opened.Plan == s.Run.Plan
	in.opened.GoalDigest = identify(in.opened, in.firstLine, c.Score, in.Site.Prefix, s.Run.RunOpened)
	in.opened.Result, in.opened.Builds, in.opened.Merge = c.Result.File, c.Result.Run != "", c.Result.Merge
	if in.opened.Resumed {
		in.opened.Scheduled = s.Run.Scheduled
	}
	if (o.Scheduled || in.opened.Scheduled) && c.Quota.Leftover == 0 { // a leftover run is meant to span its starts
		in.NextStart = o.NextStart
	}
	in.opened.MergeOnly, err = mergesOnly(s, in.opened, len(in.Site.Numbers()))
	return in, err
}

// checkAwaited keeps an imported task from being measured without the hidden data that stayed behind.
func checkAwaited(s state.State, c configs.Config, dir string) error {
	for _, name := range slices.Concat(c.Sandbox.Hide, c.Sandbox.ChecksOnly) {
		if path := configs.Resolve(dir, name); slices.Contains(s.Awaited, name) && !disk.Exists(disk.RealPath(path)) {
			return fmt.Errorf("the checks need %s, which is hidden and so did not come with the export: copy it to %s", text.Quote(name), text.Quote(path))
		}
	}
	return nil
}

func (in *inputs) readInstruction() (err error) {
	in.Instruction, err = in.Config.Loop.ReadInstruction(in.Task.Dir)
	return err
}

func (in *inputs) readSecrets() (err error) {
	if in.Site.Env, err = in.Config.Environment(in.Task.Dir, in.options.env()); err != nil {
		return err
	}
	also := slices.Clone(in.Config.Sandbox.Secrets)
	for _, c := range in.Config.Capabilities {
		also = append(also, c.Secret)
		if c.Skill != "" && !disk.Exists(configs.Resolve(in.Task.Dir, c.Skill)) {
			return fmt.Errorf("the skill directory %s does not exist: correct the capability %q", c.Skill, c.Name)
		}
	}
	in.Vault = secrets.New(in.Site.Env, also...)
	in.Vault.Mask(in.Config.Conventions().HarnessEnv)
	return nil
}

func (in *inputs) survey() error {
	if _, err := snapshot.FindGit(in.Site.Env); err != nil {
		return err
	}
	return in.Site.Survey(in.opened.InPlace)
}

func (in *inputs) findHarnesses() error {
	settings, env := in.Config.Harness, slices.Concat(in.Site.Env, in.Config.Conventions().HarnessEnv)
	var harnesses []*harness.Harness
	choices, dealt := in.Config.Agents()
	for _, choice := range choices {
		var h *harness.Harness
		var err error
		if len(in.workers()) > 0 {
			h, err = harness.Describe(choice)
		} else {
			h, err = harness.Open(choice, settings, in.Task.Dir, env)
		}
		if err != nil {
			return err
		}
		harnesses = append(harnesses, h)
	}
	in.Roster = roster.New(in.Task.Home, in.Config, harnesses, dealt)
	if dealt > 1 && in.Config.Quota.Leftover > 0 {
		return errors.New("leftover uses up one subscription's week, so it cannot work with [generations] harnesses: choose one with --harness")
	}
	if quota := in.Config.Quota; (quota.Reserve > 0 || quota.Leftover > 0) && !in.Roster.First().Traits.Quota {
		return fmt.Errorf("%s does not show its quota, so reserve and leftover cannot work: use claude or codex on a subscription, or leave them out", in.Roster.First().Label)
	}
	return in.findReviewer(env)
}

// here lists the harnesses that run on this machine.
func (in *inputs) here() []*roster.Entry {
	if len(in.workers()) > 0 {
		return in.Roster.All()[len(in.Roster.Entries):]
	}
	return in.Roster.All()
}

func (in *inputs) askVersions(ctx context.Context) error {
	for _, h := range in.here() {
		version, err := h.Version(ctx, in.Vault.Env())
		if err != nil {
			return err
		}
		in.versions = append(in.versions, version)
	}
	return nil
}

// findPrograms looks for the program that each check starts with, unless a setup might yet provide it.
func (in *inputs) findPrograms() error {
	lines := []string{in.Config.Score.Run, in.Config.Score.Holdout}
	for _, gate := range in.Config.Gates {
		lines = append(lines, gate.Run)
	}
	if len(in.workers()) > 0 { // each looks for its own
		lines = []string{in.Config.Score.Holdout}
	}
	for _, line := range lines {
		program, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		if _, err := in.Site.Env.LookPath(program); err == nil || program == "" || strings.ContainsAny(program, "/=$\"'`(){}<>;&|!#\\\n\t") || in.Config.Loop.Setup != "" {
			continue
		}
		// It may be one of the shell's own words.
		ask := proc.Cmd{Argv: proc.Shell("command -v " + text.ShellWord(program)), Env: in.Site.Env}
		if _, err := proc.Runner(proc.Direct).Output(context.Background(), ask); err != nil {
			return fmt.Errorf("%s cannot run, since %s is not on PATH: install it, or correct the command", text.Quote(line), text.Quote(program))
		}
	}
	return nil
}

func (in *inputs) findSandbox(ctx context.Context) error {
	in.opened.Sandbox = event.Sandbox(in.Config.Sandbox.Mode)
	if in.opened.Sandbox == event.SandboxOff {
		return nil
	}
	in.Sandbox, in.unconfined = sandbox.Find(ctx, in.Vault.Env())
	if in.unconfined != nil && in.opened.Sandbox == event.Strict {
		return fmt.Errorf(`[sandbox] mode is "strict", but %w`, in.unconfined)
	}
	if in.unconfined != nil {
		in.opened.Sandbox = event.Unconfined
	}
	return nil
}

package loop

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/confine/guard"
	"github.com/furrow/furrow/internal/confine/sandbox"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
)

// A role is the part that a command plays, which decides what it may see and write.
type role int

const (
	asAgent     role = iota
	asAdviser        // a harness that only gives an opinion, with nothing of the task to write
	asRanker         // one that sees only the copies that it compares
	asCheck          // a gate, the score, the setup, or git on the agent's repository
	asHoldout        // sees what is hidden, and writes only its own copy
	asCopyCheck      // a check on a clean copy, which is all that it writes
)

// A confinement starts the commands of one generation: it gives each its environment and its sandbox.
type confinement struct {
	Setting
	ledger laneKeeper
	layout generations.Layout

	// These directories are all of furrow's state that a command can see.
	guardDir, tempDir, copyDir, scratchDir string

	ownDir string // holds those, if it has siblings at work; otherwise it takes over the task's, caches and all
	tag    string // marks its processes

	gitServer *proc.Server
	standIns  []sandbox.StandIn
	caches    sandbox.Caches
}

// A laneKeeper is as much of a Ledger as a confinement uses, and as a worker has.
type laneKeeper interface {
	Lane() state.Lane
	Append(...event.Body) error
}

func newConfinement(s Setting, ledger laneKeeper, layout generations.Layout) (_ *confinement, err error) {
	lane := ledger.Lane()
	number := strconv.Itoa(lane.Number)
	c := &confinement{Setting: s, ledger: ledger, layout: layout, tag: proc.Subtag(s.Task.ID, number)}
	if lane.Run.SideBySide {
		c.ownDir = s.Task.Path("run", number)
	}
	dir := func(name string) string { return filepath.Join(cmp.Or(c.ownDir, s.Task.Path("run")), name) }
	c.guardDir, c.tempDir, c.copyDir, c.scratchDir = dir("bin"), dir("tmp"), dir("holdout"), dir("scratch")
	c.gitServer = proc.NewServer(s.Bin, c.tag)
	if err := guard.Install(c.guardDir, s.Bin, layout.Signals(), s.Config.Ask.Guard, s.Vault.All()); err != nil {
		return nil, err
	}
	if c.strict() {
		c.caches = sandbox.FindCaches(context.Background(), s.Site.Env)
	}
	if s.Sandbox != nil {
		c.standIns, err = sandbox.SSHStandIns(c.guardDir, s.Site.Env.Get("HOME"))
	}
	return c, errors.Join(err, gitrepo.WriteMark(c.guardDir), os.MkdirAll(c.tempDir, 0o700))
}

// rest ends git's sandbox for the length of a launch, if there are so many generations that the memory of
// idle ones matters more than the moment that it takes to start again. A pilot has no agents to make room for.
func (c *confinement) rest() {
	const many = 8
	if c.Config.Generations.Parallel > many && c.Fleet == nil {
		c.gitServer.Close()
	}
}

func (c *confinement) removeOwnDirs() {
	if c.ownDir != "" {
		c.Log.Removed(disk.RemoveAll(c.ownDir))
	}
}

func (c *confinement) strict() bool { return c.Config.Sandbox.Mode == string(event.Strict) }

// git says how furrow's own git is to run on the workspace's repository, whose settings the agent can write.
func (c *confinement) git() generations.Git {
	run := func(_ context.Context, cmd proc.Cmd) (proc.Result, error) {
		defer c.MountInbox()()
		plan := c.plan(c.ledger.Lane(), asCheck, nil)
		cmd.Wrap = c.Sandbox.Wrap(plan, "/")
		return c.gitServer.Run(cmd, plan.Identity())
	}
	if c.Sandbox == nil {
		run = func(ctx context.Context, cmd proc.Cmd) (proc.Result, error) {
			cmd.Tag = c.tag
			return proc.Direct(ctx, cmd)
		}
	}
	return generations.Git{Run: run, Env: c.Vault.Env(c.Config.Sandbox.Secrets...).Without(gitrepo.Redirects)}
}

// spareSteering keeps git stash -u and git clean off the goal, the settings and the inbox, which the
// sandbox would not let them remove.
func (c *confinement) spareSteering(ws *generations.Workspace) error {
	var paths []string
	for _, path := range c.Site.Steering() {
		if relative, inside := disk.Inside(ws.Root, path); inside {
			paths = append(paths, relative)
		}
	}
	if len(paths) == 0 || c.Sandbox == nil || !ws.HasRepo() {
		return nil
	}
	if c.Site.Rehearsing == "" { // the empty file that stands in for the inbox is not to show in git status
		c.Log.Dropped("exclude the inbox", ws.Repo.Exclude("/"+filepath.Join(ws.Prefix, configs.InboxName)))
	}
	global, err := ws.Repo.GlobalIgnoreFile()
	c.Log.Dropped("find the global ignore file", err)
	return guard.Spare(c.guardDir, global, paths)
}

// runner starts commands in a role. A harness also needs its own state.
func (c *confinement) runner(r role, stateDirs ...string) proc.Runner {
	return func(ctx context.Context, cmd proc.Cmd) (proc.Result, error) {
		cmd.Tag = c.tag
		if c.Sandbox != nil {
			defer c.MountInbox()()
			plan := c.plan(c.ledger.Lane(), r, stateDirs)
			done, err := c.fenceIn(&plan, r)
			defer done()
			if err != nil {
				return proc.Result{}, err
			}
			cmd.Wrap = c.Sandbox.Wrap(plan, cmd.Dir)
		}
		return proc.Run(ctx, cmd)
	}
}

// plan is the whole of the sandbox's policy. For one path, a later rule wins.
func (c *confinement) plan(s state.Lane, r role, stateDirs []string) sandbox.Plan {
	p, site, box := sandbox.Plan{Strict: c.strict()}, c.Site, c.Config.Sandbox
	if p.Strict {
		p.Set(sandbox.Writable, stateDirs...)
	}
	c.surround(&p, r == asRanker || blind(s.Generation, c.Config), s.Run.SideBySide)
	p.Set(sandbox.ReadOnly, site.Resolve(c.Config.Generations.Shared)...)
	for _, past := range pastRuns(s, c.Config) {
		if past.Dir != s.Dir && past.Dir != "." && r != asRanker {
			p.Set(sandbox.ReadOnly, filepath.Join(c.Task.Dir, past.Dir))
		}
	}
	switch r {
	case asRanker:
		p.Set(sandbox.Hidden, c.layout.Root)
		p.Set(sandbox.ReadOnly, c.copyDir)
	case asAdviser, asHoldout, asCopyCheck:
		p.Set(sandbox.ReadOnly, c.layout.Own()...)
	default:
		if !c.layout.Shared || c.layout.Fence != nil || p.Strict { // otherwise it is writable as it is
			p.Set(sandbox.Writable, c.layout.Own()...)
		}
		p.Set(sandbox.Writable, site.Resolve(box.Writable)...)
	}
	if fence := c.layout.Fence; fence != nil {
		p.Set(sandbox.ReadOnly, fence.Fixed...)
	}
	p.Set(sandbox.ReadOnly, site.Steering()...)
	p.Set(sandbox.ReadOnly, c.notifyScript()...)
	p.Set(sandbox.ReadOnly, configs.PersonalFile(site.Env))

	p.Set(sandbox.Hidden, site.Private()...)
	p.Set(sandbox.ReadOnly, c.guardDir, c.Bin)
	for _, capability := range c.Config.Capabilities {
		access := sandbox.Hidden
		if slices.Contains(granted(s.Grants, c.Config), capability) {
			access = sandbox.ReadOnly
		}
		if capability.Skill != "" {
			p.Set(access, configs.Resolve(c.Task.Dir, capability.Skill))
		}
	}
	if p.Strict && r != asHoldout {
		p.Set(sandbox.Writable, c.tempDir)
	}
	switch r {
	case asHoldout:
		p.Set(sandbox.ReadOnly, site.Hidden()...)
		p.Set(sandbox.Writable, c.copyDir)
	case asCopyCheck:
		p.Set(sandbox.Writable, slices.Concat([]string{c.copyDir}, site.Resolve(box.Writable))...)
		fallthrough
	case asCheck:
		p.Set(sandbox.ReadOnly, site.Resolve(box.ChecksOnly)...)
		p.Set(sandbox.Hidden, site.Hidden()...)
	default:
		p.Set(sandbox.Hidden, slices.Concat(site.Hidden(), site.Resolve(box.ChecksOnly))...)
		p.Set(sandbox.Writable, c.scratchDir)
	}
	p.Show(c.standIns)
	return p
}

// surround sets what a command sees of the task around its workspace.
func (c *confinement) surround(p *sandbox.Plan, blind, sideBySide bool) {
	site, others := c.Site, sandbox.ReadOnly
	if blind && c.layout.Nested {
		others = sandbox.Hidden
	}
	switch experiments := site.Resolve(c.Config.Conventions().Experiments); {
	case c.layout.WritesTask: // a later rule opens the directory itself
		p.Set(sandbox.ReadOnly, c.layout.Around...)
		p.Set(sandbox.ReadOnly, site.Resolve(append([]string{".git", home.SignalDir}, c.Config.Conventions().Scripts...))...)
		p.Set(others, site.Others(c.layout.Root)...)
	case others == sandbox.Hidden && sideBySide: // siblings are built in the signal directory, at any moment
		p.ConcealGrowing(c.Task.Dir, func(name string) bool { return generations.IsSibling(name) || name == home.SignalDir })
		p.Set(others, experiments...)
	case others == sandbox.Hidden && site.Highest() > 1:
		p.Conceal(c.Task.Dir, generations.IsSibling)
		p.Set(others, experiments...)
	default:
		p.Set(sandbox.ReadOnly, c.layout.Around...)
		p.Set(others, experiments...)
	}
}

// notifyScript lists the files that the notify command names, since it runs outside the sandbox.
func (c *confinement) notifyScript() []string {
	return slices.DeleteFunc(c.Site.Resolve(strings.Fields(c.Config.Notify.Command)), func(path string) bool {
		info, err := os.Stat(path)
		_, inside := disk.Inside(c.layout.Root, path)
		_, inTask := disk.Inside(c.Task.Dir, path)
		return err != nil || !info.Mode().IsRegular() || !inside && !inTask
	})
}

// blind reports whether a generation is to know nothing of its siblings.
func blind(g state.Generation, c configs.Config) bool {
	return len(g.Merges) == 0 && (c.Generations.BlindSteps < 0 || g.Steps < c.Generations.BlindSteps)
}

// inCustody names the files that steer the task, and those that would at the next start if the agent
// made them.
func (c *confinement) inCustody() []string {
	names := []string{configs.FileName, configs.AnimaEnvName}
	if prompt := c.Config.Loop.Prompt; filepath.IsLocal(prompt) && prompt[0] != '~' {
		names = append(names, prompt)
	}
	if rubric := c.Config.Review.Rubric; filepath.IsLocal(rubric) && rubric[0] != '~' {
		names = append(names, rubric)
	}
	if goal, inside := disk.Inside(c.Task.Dir, c.Site.GoalFile); inside {
		names = append(names, goal)
		if i := slices.Index(configs.GoalNames(), goal); i > 0 && !c.Config.Conventions().FixedGoal {
			names = append(names, configs.GoalNames()[:i]...)
		}
	}
	return names
}

package loop

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/disk"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/gitrepo"
	"github.com/furrow/furrow/internal/guard"
	"github.com/furrow/furrow/internal/proc"
	"github.com/furrow/furrow/internal/sandbox"
	"github.com/furrow/furrow/internal/state"
)

// A role is the part that a command plays, which decides what it may see and write.
type role int

const (
	asAgent     role = iota
	asJudge          // the agent, with nothing of the task to write
	asCheck          // a gate, the score, the setup, or git on the agent's repository
	asHoldout        // sees what is hidden, and writes only its own copy
	asCopyCheck      // a check on a clean copy, which is all that it writes
)

// These directories are all of furrow's state that a command can see.
func (s *Setting) scratchDir() string { return s.Task.Path("run", "scratch") }
func (l *Loop) guardDir() string      { return l.Task.Path("run", "bin") }
func (l *Loop) tempDir() string       { return l.Task.Path("run", "tmp") }
func (l *Loop) copyDir() string       { return l.Task.Path("run", "holdout") }

// Scratch returns the directory for a harness's own files, emptied.
func (s *Setting) Scratch() (string, error) {
	return s.scratchDir(), errors.Join(disk.RemoveAll(s.scratchDir()), os.MkdirAll(s.scratchDir(), 0o700))
}

func (l *Loop) strict() bool { return l.Config.Sandbox.Mode == string(event.Strict) }

// confine sets up what commands need of furrow's, and has git confined along with them.
func (l *Loop) confine() error {
	err := errors.Join(guard.Install(l.guardDir(), l.Bin, l.ws.Signals(), l.Config.Ask.Guard, l.Vault.All()), os.MkdirAll(l.tempDir(), 0o700))
	if err == nil && l.Sandbox != nil {
		l.standIns, err = sandbox.SSHStandIns(l.guardDir(), l.Env.Get("HOME"))
	}
	if l.strict() {
		l.caches = sandbox.FindCaches(context.Background(), l.Env)
	}
	if l.ws.Repo != nil && l.Inbox.Reachable && l.Rehearsing == "" {
		// The empty file that stands in for it is not to show in git status, nor to trip git clean.
		_ = l.ws.Repo.Exclude("/" + filepath.Join(l.ws.Prefix, configs.InboxName))
	}
	if l.ws.Repo != nil {
		l.ws.Repo.Env = l.Vault.Env(l.Config.Sandbox.Secrets...).Without(gitrepo.Redirects)
		l.ws.Repo.Run = func(ctx context.Context, c proc.Cmd) (proc.Result, error) {
			if c.Tag = l.Task.ID; l.Sandbox == nil {
				return proc.Direct(ctx, c)
			}
			return l.runner(asCheck)(ctx, c)
		}
	}
	if err == nil && l.Sandbox != nil && l.ws.HasRepo() {
		err = l.spareSteering()
	}
	return err
}

// spareSteering keeps git stash -u and git clean off the goal and the settings, which they would fail
// to remove.
func (l *Loop) spareSteering() error {
	var paths []string
	for _, path := range l.Steering() {
		if relative, inside := disk.Inside(l.ws.Root, path); inside {
			paths = append(paths, relative)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	global, _ := l.ws.Repo.GlobalIgnoreFile() // a repository that git cannot read is reported elsewhere
	return guard.Spare(l.guardDir(), global, paths)
}

// runner starts commands in a role. A harness also needs its own state.
func (l *Loop) runner(r role, stateDirs ...string) proc.Runner {
	return func(ctx context.Context, c proc.Cmd) (proc.Result, error) {
		c.Tag = l.Task.ID
		if l.Sandbox != nil {
			defer l.Inbox.mount()()
			c.Wrap = l.Sandbox.Wrap(l.plan(l.Journal.State(), r, stateDirs), c.Dir)
		}
		return proc.Run(ctx, c)
	}
}

// plan is the whole of the sandbox's policy. For one path, a later rule wins.
func (l *Loop) plan(s state.State, r role, stateDirs []string) sandbox.Plan {
	p := sandbox.Plan{Strict: l.strict()}
	g, box := s.Current(), l.Config.Sandbox
	if p.Strict {
		p.Set(sandbox.Writable, stateDirs...)
	}

	own := []string{l.ws.Root}
	if l.ws.Repo != nil && filepath.Dir(l.ws.Repo.CommonDir) != l.ws.Root { // a linked worktree
		own = append(own, l.ws.Repo.CommonDir)
	}
	switch {
	case g.InPlace():
		p.Set(sandbox.ReadOnly, l.Copies(s)...)
	case blind(g, l.Config) && l.Highest() > 1:
		p.Conceal(l.Task.Dir, generations.IsSibling)
	default:
		p.Set(sandbox.ReadOnly, l.Task.Dir)
	}
	p.Set(sandbox.ReadOnly, l.Resolve(l.Config.Generations.Shared)...)
	switch {
	case r == asJudge || r == asHoldout || r == asCopyCheck:
		p.Set(sandbox.ReadOnly, own...)
	case g.InPlace() && !p.Strict: // it is writable as it is
		p.Set(sandbox.Writable, l.Resolve(box.Writable)...)
	default:
		p.Set(sandbox.Writable, own...)
		p.Set(sandbox.Writable, l.Resolve(box.Writable)...)
	}
	p.Set(sandbox.ReadOnly, l.Steering()...)
	p.Set(sandbox.ReadOnly, l.notifyScript()...)

	p.Set(sandbox.Hidden, l.Private()...)
	p.Set(sandbox.ReadOnly, l.guardDir(), l.Bin)
	for _, c := range l.Config.Capabilities {
		access := sandbox.Hidden
		if slices.Contains(granted(s, l.Config), c) {
			access = sandbox.ReadOnly
		}
		if c.Skill != "" {
			p.Set(access, configs.Resolve(l.Task.Dir, c.Skill))
		}
	}
	if p.Strict && r != asHoldout {
		p.Set(sandbox.Writable, l.tempDir())
	}
	switch r {
	case asHoldout:
		p.Set(sandbox.ReadOnly, l.Hidden()...)
		p.Set(sandbox.Writable, l.copyDir())
	case asCopyCheck:
		p.Set(sandbox.Writable, slices.Concat([]string{l.copyDir()}, l.Resolve(box.Writable))...)
		fallthrough
	case asCheck:
		p.Set(sandbox.ReadOnly, l.Resolve(box.ChecksOnly)...)
		p.Set(sandbox.Hidden, l.Hidden()...)
	default:
		p.Set(sandbox.Hidden, slices.Concat(l.Hidden(), l.Resolve(box.ChecksOnly))...)
		p.Set(sandbox.Writable, l.scratchDir())
	}
	p.Show(l.standIns)
	return p
}

// notifyScript lists the files that the notify command names, since it runs outside the sandbox.
func (l *Loop) notifyScript() []string {
	return slices.DeleteFunc(l.Resolve(strings.Fields(l.Config.Notify.Command)), func(path string) bool {
		info, err := os.Stat(path)
		_, inside := disk.Inside(l.ws.Root, path)
		return err != nil || !info.Mode().IsRegular() || !inside
	})
}

// blind reports whether a generation is to know nothing of its siblings.
func blind(g state.Generation, c configs.Config) bool {
	return c.Generations.BlindSteps < 0 || g.Steps < c.Generations.BlindSteps
}

// env returns the environment of a command: the person's, less the secrets that it may not have.
func (l *Loop) env(s state.State, credentials ...string) proc.Env {
	env := l.Vault.Env(append(AllowedSecrets(s, l.Config), credentials...)...).Without(gitrepo.Redirects).
		With("FURROW_STEP", strconv.Itoa(s.Steps+1)).With("FURROW_GENERATION", strconv.Itoa(s.Run.Generation)).
		With("FURROW_WORKSPACE", l.ws.Root).With("FURROW_TASK_DIR", l.Task.Dir).With("FURROW_BIN", l.Bin)
	env = l.ws.Repo.Marked(l.withCeiling(env, filepath.Dir(l.ws.Root)), l.guardDir())
	if !s.Run.InPlace {
		env = l.withImports(env, l.ws.Root)
	}
	if l.strict() {
		env = l.caches.Redirect(env.With("TMPDIR", l.tempDir()), filepath.Join(l.tempDir(), "cache"), l.Resolve(l.Config.Sandbox.Writable))
	}
	return env
}

// withImports has Python import the project from a copy, where it would otherwise find the original.
func (l *Loop) withImports(env proc.Env, root string) proc.Env {
	for _, dir := range slices.Backward(l.editable) {
		env = env.With("PYTHONPATH", strings.TrimSuffix(filepath.Join(root, dir)+":"+env.Get("PYTHONPATH"), ":"))
	}
	return env
}

// withCeiling keeps git from looking for a repository in dir or above it.
func (l *Loop) withCeiling(env proc.Env, dir string) proc.Env {
	if strings.Contains(dir, ":") { // the list has no quoting, but git resolves links in it
		alias := filepath.Join(l.guardDir(), ".ceiling")
		_ = os.Symlink(dir, alias)
		dir = alias
	}
	return env.With("GIT_CEILING_DIRECTORIES", strings.TrimSuffix(dir+":"+env.Get("GIT_CEILING_DIRECTORIES"), ":"))
}

// AllowedSecrets names the secrets that every command may have.
func AllowedSecrets(s state.State, c configs.Config) []string {
	allowed := slices.Clone(c.Sandbox.Secrets)
	for _, capability := range granted(s, c) {
		allowed = append(allowed, capability.Secret)
	}
	return allowed
}

// granted lists the capabilities that the agent has.
func granted(s state.State, c configs.Config) []configs.Capability {
	return slices.DeleteFunc(slices.Clone(c.Capabilities), func(capability configs.Capability) bool {
		grant, _ := s.Grant(capability.Name)
		return !capability.Granted && !grant.Granted
	})
}

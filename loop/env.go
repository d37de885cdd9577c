package loop

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/files/gitrepo"
	"github.com/furrow/furrow/internal/record/state"
)

// env returns the environment of a command: the person's, less the secrets that it may not have.
func (c *confinement) env(s state.Lane, credentials ...string) proc.Env {
	env := c.Vault.Env(append(AllowedSecrets(s.Grants, c.Config), credentials...)...).Without(gitrepo.Redirects).
		With("FURROW_STEP", strconv.Itoa(s.NextStep)).With("FURROW_GENERATION", strconv.Itoa(s.Number)).
		With("FURROW_WORKSPACE", c.layout.Root).With("FURROW_TASK_DIR", c.Task.Dir).With("FURROW_BIN", c.Furrow)
	env = gitrepo.Marked(c.withCeiling(env, filepath.Dir(c.layout.Root)), c.layout.GitDir, c.guardDir)
	env = c.withImports(env, c.layout.Root)
	if c.strict() {
		env = c.caches.Redirect(env.With("TMPDIR", c.tempDir), filepath.Join(c.tempDir, "cache"), c.Site.Resolve(c.Config.Sandbox.Writable))
	}
	return env
}

// withImports has Python import the project from a copy, where it would otherwise find the original.
func (c *confinement) withImports(env proc.Env, root string) proc.Env {
	for _, dir := range slices.Backward(c.layout.ImportDirs) {
		env = env.With("PYTHONPATH", strings.TrimSuffix(filepath.Join(root, dir)+":"+env.Get("PYTHONPATH"), ":"))
	}
	return env
}

// withCeiling keeps git from looking for a repository in dir or above it.
func (c *confinement) withCeiling(env proc.Env, dir string) proc.Env {
	if strings.Contains(dir, ":") { // the list has no quoting, but git resolves links in it
		alias := filepath.Join(c.guardDir, ".ceiling")
		_ = os.Symlink(dir, alias) // it may be there already
		dir = alias
	}
	return env.With("GIT_CEILING_DIRECTORIES", strings.TrimSuffix(dir+":"+env.Get("GIT_CEILING_DIRECTORIES"), ":"))
}

// AllowedSecrets names the secrets that every command may have.
func AllowedSecrets(grants state.Grants, c configs.Config) []string {
	allowed := slices.Clone(c.Sandbox.Secrets)
	for _, capability := range granted(grants, c) {
		allowed = append(allowed, capability.Secret)
	}
	return allowed
}

// granted lists the capabilities that the agent has.
func granted(grants state.Grants, c configs.Config) []configs.Capability {
	return slices.DeleteFunc(slices.Clone(c.Capabilities), func(capability configs.Capability) bool {
		grant, _ := grants.Find(capability.Name)
		return !capability.Granted && !grant.Granted
	})
}

// uncached keeps go test from answering a control with a pass that it remembers from before an outage.
// Its cache goes by GODEBUG, in which a setting that Go does not know has no other effect.
func uncached(env proc.Env, now time.Time) proc.Env {
	return env.With("GODEBUG", strings.TrimPrefix(env.Get("GODEBUG")+",furrowcontrol="+strconv.FormatInt(now.UnixNano(), 10), ","))
}

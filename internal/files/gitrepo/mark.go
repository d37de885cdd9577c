package gitrepo

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/furrow/furrow/internal/base/proc"
)

// The agent and the person use one repository, as one user. git's reflog tells them apart: it names
// the committer with every move of a ref, and the commands that furrow starts have a name of their own.
const (
	agentName = "furrow agent"
	markFile  = ".gitconfig"
)

// WriteMark writes into dir the settings that Marked refers to.
func WriteMark(dir string) error {
	return os.WriteFile(filepath.Join(dir, markFile), []byte("[committer]\n\tname = "+agentName+"\n[core]\n\tlogAllRefUpdates = always\n"), 0o644)
}

// Marked returns an environment in which git's moves in one repository are known for the agent's.
// Other repositories, such as those that a test suite makes, are not affected. gitDir may be "".
func Marked(env proc.Env, gitDir, dir string) proc.Env {
	if gitDir == "" {
		return env
	}
	if env.Get("GIT_COMMITTER_NAME") != "" { // it would win over any setting
		env = env.With("GIT_COMMITTER_NAME", agentName)
	}
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
	gitDir = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "\n", "?").Replace(gitDir)
	// Not GIT_CONFIG_KEY_0: Codex keeps any variable with KEY in its name from its commands.
	settings := env.Get("GIT_CONFIG_PARAMETERS")
	for _, pattern := range []string{gitDir, gitDir + "/modules/"} {
		settings += " " + quote("includeIf.gitdir:"+pattern+".path") + "=" + quote(filepath.Join(dir, markFile))
	}
	return env.With("GIT_CONFIG_PARAMETERS", strings.TrimSpace(settings))
}

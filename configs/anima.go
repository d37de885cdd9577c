package configs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/maruel/natural"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
)

// AnimaEnvName is the file in which a task made for anima_sdk keeps its settings.
const AnimaEnvName = "anima.env"

// Anima holds what a task made for anima_sdk needs beyond its settings.
type Anima struct {
	goalFile    string
	experiments []string
	Later       string   // the generation's anima.env that changes the task's, if any
	Env         []string // for the harness, as NAME=value
	Ignored     []string // ANIMA_ variables that are set and not honoured
}

// adoptAnima gives a task made for anima_sdk the behaviour of its meta_loop.sh, wherever
// furrow.toml is silent.
func (c *Config) adoptAnima(dir string, env proc.Env, lines keyLines) error {
	if !disk.Exists(filepath.Join(dir, "MAIN_GOAL.md")) || !disk.Exists(filepath.Join(dir, "meta_loop.sh")) {
		return nil
	}
	file, err := readEnvFile(filepath.Join(dir, AnimaEnvName), env)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	c.Anima = &Anima{}
	later, err := c.Anima.readLater(dir, env, file)
	if err != nil {
		return err
	}
	file = slices.Concat(file, later)
	vars := slices.Concat(env, file) // as there, the file wins
	c.Anima.goalFile = Resolve(dir, cmp.Or(vars.Get("ANIMA_PROMPT_FILE"), "MAIN_GOAL.md"))
	if goals, _ := fs.Glob(os.DirFS(dir), "examples/*/MAIN_GOAL.md"); len(goals) > 0 {
		c.Anima.experiments = []string{"examples"}
	}
	for _, entry := range vars {
		if name, value, _ := strings.Cut(entry, "="); value != "" && strings.HasPrefix(name, "ANIMA_") && !animaHonours(name) {
			c.Anima.Ignored = append(c.Anima.Ignored, name)
		}
	}
	slices.Sort(c.Anima.Ignored)
	c.Anima.Ignored = slices.Compact(c.Anima.Ignored)
	c.Anima.Env = file.Without(func(name string) bool { return name == "ANIMA_PROMPT_FILE" })

	if !lines.has("generations.inherit") {
		c.Generations.Inherit = []string{"/AGENTS.md"}
	}
	if !lines.has("generations.shared") {
		c.Generations.Shared = []string{"tools"}
		if !lines.has("sandbox.writable") {
			c.Sandbox.Writable = []string{".", "tools"} // its tools write beside tools/
		}
	}
	keep(&c.Loop.OnDone, "next")
	if vars.Get("ANIMA_HARNESS")+vars.Get("ANIMA_HARNESS_CMD") != "" && lines["harness.name"].file != FileName && lines["harness.command"].file != FileName &&
		(lines.has("harness.name") || lines.has("harness.command")) {
		c.Harness.Agent = Agent{} // the task's choice wins over the person's default
	}
	return c.Harness.adoptAnima(dir, vars)
}

// readLater returns what the newest generation's anima.env changes. An agent may have written that file, so
// it counts only for the choice of harness and model, and never for what runs outside the sandbox.
func (a *Anima) readLater(dir string, env, tasks proc.Env) (changed proc.Env, err error) {
	paths, _ := fs.Glob(os.DirFS(dir), "generation_[0-9]*/"+AnimaEnvName)
	if len(paths) == 0 {
		return nil, nil
	}
	path := slices.MaxFunc(paths, natural.Compare)
	vars, err := readEnvFile(filepath.Join(dir, path), env.Without(func(name string) bool { return name != "HOME" && !strings.HasPrefix(name, "ANIMA_") }))
	for _, entry := range vars {
		switch name, value, _ := strings.Cut(entry, "="); {
		case value == tasks.Get(name):
		case slices.Contains([]string{"ANIMA_HARNESS", "ANIMA_HARNESS_CMD", "ANIMA_MODEL"}, name):
			changed, a.Later = append(changed, entry), path
		default:
			a.Ignored = append(a.Ignored, name+" in "+path)
		}
	}
	return changed, err
}

// TracksAll reports whether .gitignore files are set aside: a task made for anima_sdk ignores its
// own input and output.
func (c Config) TracksAll() bool { return c.Anima != nil && c.Loop.Track == nil }

func animaHonours(name string) bool {
	return slices.Contains([]string{"ANIMA_HARNESS", "ANIMA_MODEL", "ANIMA_HARNESS_CMD", "ANIMA_PROMPT_FILE"}, name) ||
		strings.HasSuffix(name, "_BIN") || strings.HasSuffix(name, "_ARGS")
}

func (a *Agent) adoptAnima(dir string, vars proc.Env) error {
	name := strings.ReplaceAll(vars.Get("ANIMA_HARNESS"), "-", "_")
	if _, err := vars.LookPath(cmp.Or(vars.Get("ANIMA_FREE_CODE_BIN"), "free-code")); name == "" && err == nil {
		name = "free_code" // the default there
	}
	switch command := vars.Get("ANIMA_HARNESS_CMD"); {
	case a.Command != "":
		return nil
	case a.Name != "":
		if name != "" && name != a.Name {
			vars = vars.With("ANIMA_MODEL", "") // it was meant for another harness
		}
		name = a.Name
	case command != "":
		a.Command = "exec bash -c " + text.ShellWord(command)
		return nil
	case name == "free_code":
		a.Name = "claude"
		keep(&a.Bin, cmp.Or(vars.Get("ANIMA_FREE_CODE_BIN"), "free-code"))
	case name == "" || slices.Contains(harnessNames(), name):
		a.Name = name
	default:
		return a.adoptAnimaScript(dir, vars.Get("ANIMA_HARNESS"))
	}
	prefix := "ANIMA_" + strings.ToUpper(name)
	keep(&a.Model, vars.Get("ANIMA_MODEL"))
	keep(&a.Bin, vars.Get(prefix+"_BIN"))
	if args := strings.Fields(vars.Get(prefix + "_ARGS")); a.Args == nil && len(args) > 0 {
		a.Args = args
	}
	return nil
}

// adoptAnimaScript looks for harnesses/NAME.sh in the task directory and above it.
func (a *Agent) adoptAnimaScript(dir, name string) error {
	for base := dir; isName(name, "-_."); base = filepath.Dir(base) {
		for _, spelling := range []string{name, strings.ReplaceAll(name, "-", "_")} {
			if script := filepath.Join(base, "harnesses", spelling+".sh"); disk.Exists(script) {
				a.Command = "exec bash " + text.ShellWord(script)
				return nil
			}
		}
		if base == filepath.Dir(base) {
			break
		}
	}
	return fmt.Errorf("ANIMA_HARNESS is %q, but there is no harnesses/%s.sh: add it, or choose one of free_code, %s", name, name, strings.Join(harnessNames(), ", "))
}

package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
)

// Open finds the harness that choice names or, if it names none, the first one installed.
// settings holds the rest of [harness]; env is the person's whole environment. It starts nothing.
// The error is one sentence that tells the person what to do.
func Open(choice configs.Agent, settings configs.Harness, taskDir string, env proc.Env) (*Harness, error) {
	k, err := choose(choice, env)
	if err != nil {
		return nil, err
	}
	s := spec{Agent: choice, taskDir: taskDir, env: env}
	if s.path, err = k.locate(s); err != nil {
		return nil, err
	}
	if s.profile, err = choice.LoadProfile(taskDir); err != nil {
		return nil, err
	}
	a := &Harness{Name: k.name, Label: labelOf(k, choice), Traits: k.traits, kind: k, path: s.path, projectDirs: s.projectDirs(), settings: settings, profile: s.profile, now: time.Now}
	if a.adapter, err = k.open(s); err != nil {
		return nil, err
	}
	if b, ok := a.adapter.(builtin); ok {
		a.Traits.Cost = b.priced()
	}
	a.Credentials, a.StateDirs = a.adapter.needs()
	return a, nil
}

// Describe is Open for a harness that runs on other machines. It has only its name, label and traits.
func Describe(choice configs.Agent) (*Harness, error) {
	k, err := choose(choice, nil)
	a := &Harness{Name: k.name, Label: labelOf(k, choice), Traits: k.traits}
	a.Traits.Cost = a.Traits.Cost || k.name == builtinName // that depends on the server, which each machine may choose
	return a, err
}

func labelOf(k kind, choice configs.Agent) string {
	if choice.Model == "" {
		return k.name
	}
	return k.name + " (" + choice.Model + ")"
}

func choose(choice configs.Agent, env proc.Env) (kind, error) {
	if choice.Command != "" {
		return commandKind(), nil
	}
	var names, programs []string
	for _, k := range kinds() {
		if k.matches(choice, env) {
			return k, nil
		}
		if names = append(names, k.name); k.program != "" {
			programs = append(programs, k.program)
		}
	}
	switch {
	case choice.Name != "":
		return kind{}, fmt.Errorf("there is no harness named %q; choose one of %s", choice.Name, strings.Join(names, ", "))
	case choice.Bin != "":
		return kind{}, errors.New("[harness] bin needs a name beside it, to say which harness it is")
	}
	return kind{}, fmt.Errorf("no harness is installed: put one of %s on PATH, or set [harness] command in %s",
		strings.Join(programs, ", "), configs.FileName)
}

func (k kind) matches(choice configs.Agent, env proc.Env) bool {
	switch {
	case choice.Name != "":
		return k.name == choice.Name
	case k.program == "":
		return false
	case choice.Bin != "":
		return filepath.Base(choice.Bin) == k.program
	}
	_, err := env.LookPath(k.program)
	return err == nil
}

// locate returns the path of the kind's executable.
func (k kind) locate(s spec) (string, error) {
	if k.program == "" {
		return "", nil
	}
	if s.Bin == "" {
		path, err := s.env.LookPath(k.program)
		if err != nil {
			return "", fmt.Errorf("%s is not on PATH; install it with `%s`, or set [harness] bin", k.program, k.install)
		}
		return path, nil
	}
	path := s.Bin
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(s.env.Get("HOME"), rest)
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(s.taskDir, path)
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
		return filepath.Abs(path)
	}
	if found, err := s.env.LookPath(s.Bin); err == nil && !strings.Contains(s.Bin, "/") {
		return found, nil
	}
	return "", fmt.Errorf("[harness] bin names %s, which is not an executable file; correct the path", path)
}

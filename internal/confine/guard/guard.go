// Package guard turns well-known irreversible commands into requests to the person, through
// wrappers on the agent's PATH. It is a guard rail for an agent that forgets to ask, not a
// boundary: the real program is still there for one that looks.
package guard

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
)

const role = "__guard"

// RequestPrefix starts the name of each request that a wrapper leaves among the signals.
const RequestPrefix = "ask-"

// A wrapper is what its script hands to this executable.
type wrapper struct {
	Dir     string // of the wrappers
	Signals string
	Program string
	Further []string
}

// The wrappers take over in init for the same reasons as the shim.
func init() {
	if len(os.Args) > 2 && os.Args[1] == role {
		var w wrapper
		err := json.Unmarshal([]byte(os.Args[2]), &w)
		if err == nil {
			err = w.run(os.Args[3:], os.Environ())
		}
		fmt.Fprintln(os.Stderr, "furrow:", err)
		os.Exit(1)
	}
}

// Install writes a wrapper into dir for each guarded program that is on env's PATH. They run self, which
// is this program, and leave their requests in signals.
func Install(dir, self, signals string, further []string, env proc.Env) error {
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	for _, rule := range slices.Concat(builtin(), further) {
		program := strings.Fields(rule)[0]
		if _, err := env.LookPath(program); err != nil {
			continue // a wrapper would make it look installed
		}
		spec, err := json.Marshal(wrapper{Dir: dir, Signals: signals, Program: program, Further: further})
		script := fmt.Sprintf("#!/bin/sh\nexec %s %s %s \"$@\"\n", text.ShellWord(self), role, text.ShellWord(string(spec)))
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, program), []byte(script), 0o755)); err != nil {
			return err
		}
	}
	// A login shell, which some harnesses use, sets PATH afresh; bash reads this file afterwards.
	startup := fmt.Sprintf("case \"$PATH\" in %[1]s:*) ;; *) PATH=%[1]s:$PATH ;; esac\n", text.ShellWord(dir))
	if theirs := env.Get("BASH_ENV"); theirs != "" {
		startup = ". " + text.ShellWord(theirs) + "\n" + startup
	}
	return os.WriteFile(filepath.Join(dir, startupFile), []byte(startup), 0o644)
}

const startupFile, sparedFile = ".bash_env", ".spared"

// Spare has git stash and git clean take some paths for ignored, besides those of the person's ignore file.
func Spare(dir, ignoreFile string, paths []string) error {
	rules, _ := disk.Read(ignoreFile, 1<<20)
	for _, path := range paths {
		rules = fmt.Appendf(rules, "\n/%s\n", path)
	}
	return os.WriteFile(filepath.Join(dir, sparedFile), rules, 0o644)
}

// Env returns an environment in which the wrappers in dir come first.
func Env(dir string, env proc.Env) proc.Env {
	return env.With("PATH", dir+":"+env.Get("PATH")).With("BASH_ENV", filepath.Join(dir, startupFile))
}

// run becomes the real program, or returns why not.
func (w wrapper) run(args []string, env proc.Env) error {
	argv := append([]string{w.Program}, args...)
	if stops(w.Program, args, w.Further) {
		return w.request(argv)
	}
	if spared := filepath.Join(w.Dir, sparedFile); w.Program == "git" && leadsWith("git", args, []string{"stash|clean"}) && disk.Exists(spared) {
		args = append([]string{"-c", "core.excludesFile=" + spared}, args...)
	}
	// Search only after the wrappers, or a program that wraps this one in turn would go round for ever.
	dirs := filepath.SplitList(env.Get("PATH"))
	after := dirs[slices.Index(dirs, w.Dir)+1:]
	for len(after) > 0 {
		path, err := proc.Env{"PATH=" + after[0]}.LookPath(w.Program)
		if after = after[1:]; err == nil && !isWrapper(path) {
			return proc.Become(path, append([]string{path}, args...), env)
		}
	}
	return fmt.Errorf("%s: command not found", w.Program)
}

// isWrapper also knows those of a furrow further out, when one runs inside another.
func isWrapper(path string) bool {
	_, err := os.Stat(filepath.Join(filepath.Dir(path), startupFile))
	return err == nil
}

func (w wrapper) request(argv []string) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	request, err := json.Marshal(struct {
		Run []string `json:"run"`
		Dir string   `json:"dir"`
		Why string   `json:"why"`
	}{argv, dir, "the agent tried to run this without asking, and furrow stopped it"})
	name := fmt.Sprintf("%s%.6x", RequestPrefix, sha256.Sum256(request)) // trying twice asks once
	if err := errors.Join(err, os.MkdirAll(w.Signals, 0o755), os.WriteFile(filepath.Join(w.Signals, name), request, 0o644)); err != nil {
		return fmt.Errorf("%s cannot be undone, so it was not run; nor could the person be asked: %w", text.Quote(argv...), err)
	}
	return fmt.Errorf("%s cannot be undone, so it was not run. The person will be asked once this step is kept, and "+
		"a later prompt will give you the result. Do not try another way round; finish your step", text.Quote(argv...))
}

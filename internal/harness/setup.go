package harness

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/harness/mailbox"
)

// This file holds what several adapters need to set their harness up.

// argv returns the command line: furrow's own flags, then the model, then the person's arguments,
// which come last so that they win.
func (s spec) argv(flags ...string) []string {
	if s.Model != "" {
		flags = append(flags, "--model", s.Model)
	}
	return slices.Concat([]string{s.path}, flags, s.Args)
}

// flag returns the values that the person's arguments give a flag, under any of its names.
func (s spec) flag(names ...string) []string {
	var values []string
	for i, arg := range s.Args {
		if name, value, joined := strings.Cut(arg, "="); joined && slices.Contains(names, name) {
			values = append(values, value)
		} else if slices.Contains(names, arg) && i+1 < len(s.Args) {
			values = append(values, s.Args[i+1])
		}
	}
	return values
}

// model returns the model that the person chose, by [harness] model or by one of these flags.
func (s spec) model(flags ...string) string {
	if values := s.flag(flags...); len(values) > 0 {
		return values[len(values)-1]
	}
	return s.Model
}

// dir returns the directory that a variable names, or else its default below HOME.
func (s spec) dir(variable, belowHome string) string {
	return cmp.Or(s.env.Get(variable), filepath.Join(s.env.Get("HOME"), belowHome))
}

func isOn(env proc.Env, variable string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(env.Get(variable)))
}

// withDefaults adds the NAME=value entries whose variables the person has not set.
func withDefaults(env proc.Env, entries ...string) proc.Env {
	for _, entry := range entries {
		if name, value, _ := strings.Cut(entry, "="); env.Get(name) == "" {
			env = env.With(name, value)
		}
	}
	return env
}

// above lists the directories above dir, nearest first.
func above(dir string) []string {
	var dirs []string
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		dirs = append(dirs, parent)
	}
	return dirs
}

// ownDirs lists the directories whose instruction files are the task's: from Workspace down to Dir.
func (l Launch) ownDirs() []string {
	dirs := append([]string{l.Dir}, above(l.Dir)...)
	dirs = dirs[:max(slices.Index(dirs, l.Workspace), 0)+1]
	slices.Reverse(dirs)
	return dirs
}

// projectDirs lists the directories whose settings are the task's: from the root of its git
// repository, if it is in one, down to its own.
func (s spec) projectDirs() []string {
	for _, dir := range append([]string{s.taskDir}, above(s.taskDir)...) {
		if disk.Exists(filepath.Join(dir, ".git")) {
			return Launch{Dir: s.taskDir, Workspace: dir}.ownDirs()
		}
	}
	return []string{s.taskDir}
}

// withMaxCost tells an extension what the launch may cost, so that it can hold back the next call.
// furrow's own signal would often come too late for that.
func (l Launch) withMaxCost(env proc.Env) proc.Env {
	return env.With("FURROW_MAX_COST", strconv.FormatFloat(l.MaxCost, 'f', -1, 64))
}

// instructions returns from each directory the first of these files that it has.
func instructions(dirs []string, names ...string) []string {
	var paths []string
	for _, dir := range dirs {
		if i := slices.IndexFunc(names, func(name string) bool { return isFile(filepath.Join(dir, name)) }); i >= 0 {
			paths = append(paths, filepath.Join(dir, names[i]))
		}
	}
	return paths
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (l Launch) inRepository() bool { return disk.Exists(filepath.Join(l.Workspace, ".git")) }

// hooks returns the mailbox's hook for one event, in the form that Claude Code and Gemini CLI share.
func (l Launch) hooks(hookEvent string) []any {
	return []any{object{"hooks": []any{object{"type": "command", "command": l.hookLine(hookEvent)}}}}
}

func (l Launch) hookLine(hookEvent string) string {
	words := mailbox.Hook(l.Scratch, hookEvent)
	for i := range words {
		words[i] = text.ShellWord(words[i])
	}
	return strings.Join(words, " ")
}

// serverScript puts an MCP server's command line in a file, where no harness expands variables in
// it by rules of its own, and returns the argument for /bin/sh.
func (inv *invocation) serverScript(l Launch, server MCPServer) string {
	name := fmt.Sprintf("mcp/%d.sh", len(inv.files))
	inv.write(l, name, server.Command+"\n")
	return filepath.Join(l.Scratch, name)
}

// write adds a file to those of Scratch, and returns the path that it will have.
func (inv *invocation) write(l Launch, name, content string) string {
	if inv.files == nil {
		inv.files = map[string]string{}
	}
	inv.files[name] = content
	return filepath.Join(l.Scratch, name)
}

func variableNames(env proc.Env) []string {
	names := make([]string, len(env))
	for i, entry := range env {
		names[i], _, _ = strings.Cut(entry, "=")
	}
	return names
}

// passedOn names the granted secrets, which some harnesses would otherwise keep from an MCP server.
func passedOn(env proc.Env) object {
	names := object{}
	for _, name := range variableNames(env) {
		if slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASSW", "AUTH", "CRED"}, func(word string) bool { return strings.Contains(name, word) }) {
			names[name] = "${" + name + "}"
		}
	}
	return names
}

package parcel

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
)

// leftOut is what stays behind, by the reason. The paths are absolute, but for the ignored ones.
type leftOut struct {
	secret, hidden, ignored, links, unreadable []string

	git  []string // hooks, and keys of the settings
	repo string   // the root of one that the task lies in, if that does not travel
}

var variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

// explain tells the person what they have to put in place on the other machine.
func (e *export) explain() (lines []string) {
	say := func(what string, items []string) {
		items = slices.Clone(items)
		for i, item := range items {
			for _, dir := range e.dirs() {
				if relative, inside := disk.Inside(dir, item); inside {
					items[i] = relative
				}
			}
		}
		slices.Sort(items)
		const most = 20
		if items = slices.Compact(items); len(items) > most {
			items = append(items[:most], "...")
		}
		if len(items) > 0 {
			lines = append(lines, string(e.sieve.redact([]byte(what+": "+text.Quote(items...)))))
		}
	}
	sources, _ := configs.ReadSources(e.task.Dir, e.Env)
	say("files with secrets, to put in place", e.left.secret)
	say("files that are hidden from the agent, to put in place", e.left.hidden)
	say("secrets that were written out in "+configs.FileName+", where variables now stand for them, to set", e.sieve.in([]byte(sources.Task)))
	var named sieve
	named.learnSettings(e.config)
	say("secret variables that the settings name, to set", named.wanted)
	say("paths outside the task that it uses", e.outside())
	say("links that lead out of the task", e.left.links)
	say("files that you cannot read", e.left.unreadable)
	say("ignored files", e.left.ignored)
	say("of git's own", e.left.git)
	if prefix, _ := disk.Inside(e.left.repo, e.task.Dir); e.left.repo != "" {
		lines = append(lines, "the git repository around the task, "+text.Quote(e.left.repo)+": for furrow finish, put the task in place of "+text.Quote(prefix)+" in a clone of it")
	}
	if sources.Personal != "" {
		lines = append(lines, "your own defaults: "+text.Quote(configs.PersonalFile(e.Env)))
	}
	if e.config.Schedule.Cron != "" {
		lines = append(lines, "the schedule: furrow schedule add there, and furrow schedule remove here")
	}
	return append(lines, "the harness and its login")
}

// outside lists the paths that the settings name beyond what travels.
func (e *export) outside() (paths []string) {
	c := e.config
	names := slices.Concat(c.Sandbox.Hide, c.Sandbox.ChecksOnly, []string{c.Sandbox.EnvFile, e.state.Run.GoalFile, c.Loop.Plan, c.Loop.Prompt, c.Review.Rubric, c.Harness.Bin})
	for _, capability := range c.Capabilities {
		names = append(names, capability.Skill)
	}
	for _, name := range names {
		path := configs.Resolve(filepath.Join(e.manifest.Root, e.manifest.Prefix), name)
		if _, err := os.Stat(path); err == nil {
			if _, inside := disk.Inside(e.manifest.Root, path); !inside {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// awaited lists the hidden paths that the checks have here, and would go wrong without.
func (e *export) awaited() []string {
	names := slices.Clone(e.config.Sandbox.ChecksOnly)
	if e.config.Score.Holdout != "" {
		names = append(names, e.config.Sandbox.Hide...)
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return !disk.Exists(configs.Resolve(e.task.Dir, name)) && !slices.Contains(e.state.Awaited, name)
	})
}

package configs

import (
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/base/schedule"
)

// check finds what is wrong beyond a single value's kind. It returns the first fault.
func (c Config) check(lines keyLines) error {
	for _, check := range []func(keyLines) error{c.checkHarness, c.checkGates, c.checkScore, c.checkPaths, c.checkCapabilities, c.checkSchedule, c.checkReview, c.checkGenerations, c.checkRest} {
		if err := check(lines); err != nil {
			return err
		}
	}
	return nil
}

func (c Config) checkHarness(lines keyLines) error {
	for i, agent := range append([]Agent{c.Harness.Agent}, c.Harness.Fallback...) {
		key := "harness"
		if i > 0 {
			key = fmt.Sprintf("harness.fallback.%d", i-1)
		}
		if agent.Name != "" && agent.Command != "" {
			return lines.errorf(key+".command", "a harness has a name or a command, not both; remove one")
		}
		if i > 0 && agent.Name == "" && agent.Command == "" && agent.Model == "" {
			return lines.errorf(key, "a fallback needs a name, a command or a model")
		}
	}
	if zone := c.Harness.SmartZone; zone > 1 && zone < 1000 {
		return lines.errorf("harness.smart_zone", "smart_zone is a share of the window, like 0.4, or at least 1000 tokens")
	}
	if slices.Contains(c.Harness.LimitPatterns, "") {
		return lines.errorf("harness.limit_patterns", "an empty pattern would match every error; remove it")
	}
	return nil
}

func (c Config) checkGates(lines keyLines) error {
	named := map[string]bool{}
	for i, gate := range c.Gates {
		key := fmt.Sprintf("gate.%d", i)
		if strings.TrimSpace(gate.Run) == "" {
			return lines.errorf(key+".run", `a gate needs a command, like run = "go test ./..."`)
		}
		if named[gate.Name] {
			return lines.errorf(key+".name", "two gates are called %q; give each its own name", gate.Name)
		}
		if gate.Report != "" && (!filepath.IsLocal(gate.Report) || !doublestar.ValidatePattern(gate.Report)) {
			return lines.errorf(key+".report", `report is a path or a glob inside the workspace, like "out/junit.xml"`)
		}
		if gate.Fixes && gate.AtDone() {
			return lines.errorf(key+".fixes", `what a gate fixes must pass the other gates, so it cannot have when = "done"; remove one of the two`)
		}
		named[gate.Name] = true
	}
	return nil
}

func (c Config) checkScore(lines keyLines) error {
	s := c.Score
	switch {
	case s.Run == "" && (s.Better != "" || s.Pattern != "" || s.Holdout != "" || s.Target != nil || s.Metric != "" || s.MinGain != 0):
		return lines.errorf("score.run", `[score] needs a command, like run = "./bench.sh"`)
	case s.Run != "" && s.Better == "":
		return lines.errorf("score.better", `[score] needs better = "higher" or better = "lower"`)
	case s.Pattern != "" && s.Metric != "":
		return lines.errorf("score.metric", "metric and pattern each say which figure is the score; remove one")
	case s.Repeats < 1:
		return lines.errorf("score.repeats", "repeats must be at least 1")
	}
	if s.Pattern != "" {
		if re, err := regexp.Compile(s.Pattern); err != nil {
			return lines.errorf("score.pattern", "pattern is not a regular expression: %v", err)
		} else if re.NumSubexp() > 1 {
			return lines.errorf("score.pattern", "pattern must have one group, around the number; write the others as (?:...)")
		}
	}
	return nil
}

func (c Config) checkPaths(lines keyLines) error {
	type list struct {
		key   string
		items []string
	}
	for _, l := range []list{{"limits.protect", c.Limits.Protect}, {"limits.only", c.Limits.Only}, {"limits.append_only", c.Limits.AppendOnly}, {"loop.track", c.Loop.Track}, {"generations.inherit", c.Generations.Inherit}} {
		for _, item := range l.items {
			if err := pattern.Check(item); err != nil {
				return lines.errorf(l.key, "%v", err)
			}
		}
	}
	for _, l := range []list{{"loop.notes", c.Loop.Notes}, {"generations.shared", c.Generations.Shared}} {
		for _, item := range l.items {
			if !filepath.IsLocal(item) || filepath.Clean(item) == "." {
				return lines.errorf(l.key, "%q must be a path inside the task directory", item)
			}
		}
	}
	for _, l := range []list{
		{"loop.notes", c.Loop.Notes}, {"generations.shared", c.Generations.Shared},
		{"sandbox.hide", c.Sandbox.Hide}, {"sandbox.checks_only", c.Sandbox.ChecksOnly}, {"sandbox.writable", c.Sandbox.Writable},
	} {
		for _, item := range l.items {
			if item == "" || strings.ContainsAny(item, `*?\`) {
				return lines.errorf(l.key, "%q must be a plain path with forward slashes, not a pattern", item)
			}
		}
	}
	return nil
}

func (c Config) checkCapabilities(lines keyLines) error {
	for i, capability := range c.Capabilities {
		key := fmt.Sprintf("capability.%d", i)
		kinds := slices.DeleteFunc([]string{capability.Secret, capability.Skill, capability.MCP}, func(s string) bool { return s == "" })
		switch {
		case !isName(capability.Name, "-_"):
			return lines.errorf(key+".name", "a capability needs a name made of letters, digits, - and _")
		case len(kinds) != 1:
			return lines.errorf(key, "capability %q needs exactly one of secret, skill and mcp", capability.Name)
		case capability.Secret != "" && !isName(capability.Secret, "_"):
			return lines.errorf(key+".secret", "secret takes the name of an environment variable, never its value")
		case slices.ContainsFunc(c.Capabilities[:i], func(other Capability) bool { return other.Name == capability.Name }):
			return lines.errorf(key+".name", "two capabilities are called %q; give each its own name", capability.Name)
		}
	}
	return nil
}

func isName(s, marks string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(marks, r)
	})
}

func (c Config) checkSchedule(lines keyLines) error {
	if _, err := time.LoadLocation(c.Schedule.Timezone); err != nil {
		return lines.errorf("schedule.timezone", `%q is not a time zone; name one like "Europe/Paris" or "UTC"`, c.Schedule.Timezone)
	}
	if _, err := schedule.Parse(c.Schedule.Cron, c.Schedule.Timezone, time.UTC); err != nil && c.Schedule.Cron != "" {
		return lines.errorf("schedule.cron", "%v", err)
	}
	return nil
}

func (c Config) checkRest(lines keyLines) error {
	switch {
	case c.Quota.Reserve >= 1:
		return lines.errorf("quota.reserve", "reserve is a share below 1, like 0.2 for a fifth")
	case c.Generations.BlindSteps < -1:
		return lines.errorf("generations.blind_steps", "blind_steps is a number of steps, or -1 for always")
	case slices.ContainsFunc(c.Sandbox.Secrets, func(name string) bool { return !isName(name, "_") }):
		return lines.errorf("sandbox.secrets", "secrets takes the names of environment variables, never their values")
	case slices.ContainsFunc(c.Ask.Guard, func(command string) bool {
		words := strings.Fields(command)
		return len(words) == 0 || !isName(words[0], "-_.+") || words[0][0] == '.'
	}):
		return lines.errorf("ask.guard", `each guard starts with a program's name, without a path, like "fly deploy"`)
	case slices.ContainsFunc(c.Notify.URLs, func(url string) bool {
		return !strings.HasPrefix(url, "http://") && !strings.HasPrefix(url, "https://") && !strings.HasPrefix(url, "$")
	}):
		return lines.errorf("notify.urls", "each URL starts with https:// or http://")
	case c.Result.File != "" && (!filepath.IsLocal(c.Result.File) || filepath.Clean(c.Result.File) == "."):
		return lines.errorf("result.file", `file is a path inside the workspace, like "REPORT.md"`)
	case (c.Notify.Telegram.Token == "") != (c.Notify.Telegram.Chat == 0):
		return lines.errorf("notify.telegram", `[notify.telegram] needs both token = "$TELEGRAM_TOKEN" and the number of the chat`)
	}
	return nil
}

// harnessNames lists the values that [harness] name takes.
func harnessNames() []string {
	field, _ := reflect.TypeFor[Agent]().FieldByName("Name")
	return strings.Fields(field.Tag.Get("choices"))
}

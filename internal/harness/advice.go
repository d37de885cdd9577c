package harness

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/furrow/furrow/internal/base/text"
)

// An adviser is an adapter that has something to say before a run starts.
type adviser interface{ advice() string }

// Advice returns what the person should know of this harness before a run starts. bound names the
// task's own MCP servers.
func (a *Harness) Advice(bound []string) (advice []string) {
	for _, dir := range a.projectDirs {
		for _, file := range a.kind.mcpFiles {
			path := filepath.Join(dir, file)
			if off := slices.DeleteFunc(serversIn(path), func(name string) bool { return slices.Contains(bound, name) }); len(off) > 0 {
				advice = append(advice, fmt.Sprintf("the MCP servers in %s are left off (%s); %s", path, text.Line(text.List(off, len(off)), 200), a.howToBind()))
			}
		}
	}
	if adviser, ok := a.adapter.(adviser); ok && adviser.advice() != "" {
		advice = append(advice, adviser.advice())
	}
	return advice
}

func (a *Harness) howToBind() string {
	if !a.Traits.MCP {
		return "furrow cannot give " + a.Name + " any"
	}
	return `to use one, add a [[capability]] with its name, mcp = "its command or URL" and granted = true`
}

// serversIn names the MCP servers in a harness's configuration file.
func serversIn(path string) []string {
	if filepath.Ext(path) == ".toml" {
		var config codexConfig
		_ = toml.Unmarshal(readSettings(path), &config)
		return slices.Sorted(maps.Keys(config.Servers))
	}
	config := readJSON(path)
	if servers := config.Get("mcpServers"); servers.Exists() || !strings.HasPrefix(filepath.Base(path), "opencode.") {
		return slices.Sorted(maps.Keys(servers.Map()))
	}
	return slices.Sorted(maps.Keys(config.Get("mcp").Map()))
}

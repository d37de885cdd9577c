package harness

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"slices"
)

// codexRollouts follows the "rollout" files in which Codex records a session: the main agent's,
// and one for each sub-agent.
type codexRollouts struct {
	homeDir string
	home    *os.Root
	thread  string // the main agent's id

	main      *follower
	subAgents map[string]*follower // by file name; nil for a file that is another session's
	subLine   func(string)         // takes their lines
}

// follow reads what is new. It looks for files in the directories of these days, and for
// sub-agents' only if there may be any.
func (c *codexRollouts) follow(delegated bool, days ...string) {
	if c.thread == "" {
		return
	}
	if c.home == nil {
		if c.home, _ = os.OpenRoot(c.homeDir); c.home == nil {
			return
		}
	}
	for _, day := range days {
		c.main.find(c.home, "sessions/"+day+"/rollout-*-"+c.thread+".jsonl")
		if delegated && c.main.name != "" {
			c.findSubAgents(day)
		}
	}
	c.main.read()
	for _, f := range c.subAgents {
		if f != nil {
			f.read()
		}
	}
}

func (c *codexRollouts) findSubAgents(day string) {
	names, _ := fs.Glob(c.home.FS(), "sessions/"+day+"/rollout-*.jsonl")
	for _, name := range names {
		// Names sort by when the session began.
		if _, seen := c.subAgents[name]; seen || name <= c.main.name {
			continue
		}
		f := newFollower(c.subLine)
		if f.find(c.home, name); f.file == nil {
			continue
		}
		// The first line starts with the ids of the whole session and of the parent.
		start := make([]byte, 1024)
		n, _ := f.file.ReadAt(start, 0)
		switch {
		case bytes.Contains(start[:n], []byte(`_id":"`+c.thread+`"`)):
			c.subAgents[name] = f
			continue
		case n == len(start):
			c.subAgents[name] = nil
		}
		f.close()
	}
}

// remove deletes the files: thousands of steps would bury the person's own sessions.
func (c *codexRollouts) remove() {
	if c.home == nil {
		return
	}
	for _, f := range append(slices.Collect(maps.Values(c.subAgents)), c.main) {
		if f != nil && f.name != "" {
			f.close()
			_ = c.home.Remove(f.name)
		}
	}
	c.home.Close()
}

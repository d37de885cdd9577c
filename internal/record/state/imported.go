package state

import (
	"slices"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/record/event"
)

// imported forgets what held only on the machine that the task has left.
func (s *State) imported(b event.Imported) {
	s.Awaited = b.Awaited
	s.Generations, s.Asks = slices.Clone(s.Generations), slices.Clone(s.Asks)
	for i := range s.Generations {
		g := &s.Generations[i]
		g.Imported, g.Checks, g.Hooks = true, "", ""
	}
	for i, ask := range s.Asks {
		if ask.Owed() && !ask.Started { // it was approved to run there, and still may
			s.Asks[i].Reply, s.Asks[i].Answer = "", ""
		}
	}
	s.Blocks, s.Quota = nil, nil // the login may be another
	s.TaskFiles = without(s.TaskFiles, func(f event.TaskFile) bool { return f.Name == configs.AnimaEnvName })
}

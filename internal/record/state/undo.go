package state

import (
	"slices"

	"github.com/furrow/furrow/internal/record/event"
)

// mostUndone is how many undone steps the agent is reminded of.
const mostUndone = 10

// applyUndo folds the taking out of kept steps, and reports whether e is about that. It may have been written
// while no run was alive.
func (s *State) applyUndo(e event.Event) bool {
	switch b := e.Body.(type) {
	case event.UndoAsked:
		g := s.edit(b.Generation)
		g.ToUndo = append(slices.Clone(g.ToUndo), b)
	case event.Undone:
		s.edit(e.Generation).undone(b)
	default:
		return false
	}
	return true
}

func (g *Generation) undone(b event.Undone) {
	g.ToUndo = without(g.ToUndo, func(asked event.UndoAsked) bool { return asked.Step == b.Step })
	if b.Problem != "" {
		return
	}
	g.Undone, g.Verified = with(g.Undone, b, mostUndone), event.Verified{}
	if g.ThisRun.Last != nil { // its claim of done was for other files
		last := *g.ThisRun.Last
		last.Claim, last.Refusal = "", ""
		g.ThisRun.Last = &last
	}
}

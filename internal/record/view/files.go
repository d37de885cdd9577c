package view

import (
	"fmt"
	"slices"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// fileLine tells what has happened to the files outside a verdict, or returns "".
func (n *Narrator) fileLine(e event.Event) (Tone, string) {
	switch b := e.Body.(type) {
	case event.JournalSalvaged:
		return Alert, fmt.Sprintf("the journal was damaged, and is salvaged up to its event %d; furrow goes on from the files as they are. The original is %s",
			b.Through, text.Quote(b.Original))
	case event.SnapshotsReset:
		return Alert, "the snapshots were damaged or gone, so earlier steps can no longer be restored; furrow goes on from the files as they are. " +
			"What is left of them is in " + text.Quote(b.Original)
	case event.Imported:
		return Normal, "the task was imported; it was in " + text.Quote(b.From)
	case event.Removed:
		if b.Gone || b.RevertedBy != "" {
			return Alert, "warning: " + removal(b, n.Furrow)
		}
		return Normal, "took out " + removal(b, n.Furrow)
	case event.Returned:
		if b.Count > 0 {
			return Normal, "your changes to " + text.List(b.Paths, b.Count) + " are back"
		}
	case event.LeftAlone:
		if b.Stuck {
			return Alert, "warning: " + leftAlone(b)
		}
		return Normal, leftAlone(b)
	case event.Unwiped:
		return Alert, "the step wiped out your uncommitted work in " + text.List(b.Paths, b.Count) + ", which is put back"
	}
	return Normal, ""
}

func removal(b event.Removed, furrow Commands) string {
	what := fmt.Sprintf("%s (%s)", text.List(b.Paths, b.Count), b.Why)
	switch {
	case b.Gone:
		return what + "; furrow has no copy"
	case b.RevertedBy != "":
		return fmt.Sprintf("%s; to get that back: git revert %.12s", what, b.RevertedBy)
	case b.MovedTo != "":
		return what + "; it is now " + text.Quote(b.MovedTo)
	}
	return what + "; to get that back: " + furrow.restore(b.Snapshot)
}

func leftAlone(b event.LeftAlone) string {
	return fmt.Sprintf("leaving %s alone, since %s", text.List(event.Few(b.Paths), len(b.Paths)), b.Why)
}

// Removal is an entry of Status.Removed: files that left the workspace, and that may have held work of the person's.
type Removal struct {
	Paths   []string `json:"paths"`
	Why     string   `json:"why"`
	Restore string   `json:"restore,omitempty"`
	MovedTo string   `json:"moved_to,omitempty"`

	RevertedBy string `json:"reverted_by,omitempty"`
}

func removalsOf(run state.Run) (removals []Removal) {
	for _, b := range run.Removed {
		removals = append(removals, Removal{Paths: b.Paths, Why: b.Why, Restore: b.Snapshot, MovedTo: b.MovedTo, RevertedBy: b.RevertedBy})
	}
	for _, b := range run.Rollbacks {
		removals = append(removals, Removal{Paths: b.Paths, Why: "rolled back with a step", Restore: b.Restore})
	}
	return removals
}

// removedLines names the latest of what has left the workspace, with the way to get it back.
func removedLines(run state.Run, furrow Commands) (lines []string) {
	const mostRemoved, mostRollbacks = 5, 3
	for i, b := range slices.Backward(run.Removed) {
		again := slices.ContainsFunc(run.Removed[i+1:], func(later event.Removed) bool { return slices.Equal(later.Paths, b.Paths) && later.Why == b.Why })
		if len(lines) < mostRemoved && !again {
			lines = append(lines, removal(b, furrow))
		}
	}
	for _, b := range run.Rollbacks[max(0, len(run.Rollbacks)-mostRollbacks):] {
		lines = append(lines, fmt.Sprintf("%s (rolled back); if you edited that in mid-step: %s",
			text.List(b.Paths, len(b.Paths)), furrow.Line("restore", b.Restore, "--to", "DIR")))
	}
	if more := len(run.Removed) + len(run.Rollbacks) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("(%d earlier: %s)", more, furrow.Line("status", "--json")))
	}
	return lines
}

// fileWarnings says where the workspace or the branch is not the last good state.
func fileWarnings(g state.Generation) (warnings []string) {
	for _, alone := range g.ThisRun.Alone {
		if alone.Stuck && len(warnings) < 3 {
			warnings = append(warnings, leftAlone(alone))
		}
	}
	git := g.Good.Git
	if git.OwnBranch() != "" && git.Behind {
		warnings = append(warnings, "the branch lacks kept work that could not be committed; the files have it, and furrow tries again after each step")
	}
	if git.OwnBranch() != "" && len(git.Nested) > 0 {
		warnings = append(warnings, NestedWarning(git.Nested))
	}
	return warnings
}

// NestedWarning says that a branch cannot hold the work in some submodules.
func NestedWarning(nested []string) string {
	return "kept steps changed files in " + text.List(nested, len(nested)) + ", which the branch cannot hold: commit and push them in that repository of its own"
}

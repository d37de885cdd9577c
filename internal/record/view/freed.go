package view

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// Freed is what furrow gc has freed in one task, or would.
type Freed struct {
	Generations []string          `json:"generations,omitempty"` // their directories
	Snapshots   int               `json:"snapshots,omitempty"`
	Logs        int               `json:"logs,omitempty"` // launches
	Bytes       int64             `json:"bytes,omitempty"`
	Spared      []Spared          `json:"spared,omitempty"`
	Edits       []event.SavedEdit `json:"edits,omitempty"` // in those generations
}

// Spared is an old generation that stays, and why.
type Spared struct {
	Dir string `json:"dir"`
	Why string `json:"why"`
}

// Nothing reports whether nothing is freed.
func (f Freed) Nothing() bool { return len(f.Generations)+f.Snapshots+f.Logs == 0 }

// String is as in "12 MB: generation_1, 40 snapshots, the logs of 9 launches".
func (f Freed) String() string {
	var generations, snapshots, logs string
	if n := len(f.Generations); n > 0 {
		generations = text.List(f.Generations[:min(n, 5)], n)
	}
	if f.Snapshots > 0 {
		snapshots = text.Count(f.Snapshots, "snapshot")
	}
	if logs = "the logs of 1 launch"; f.Logs != 1 {
		logs = fmt.Sprintf("the logs of %d launches", f.Logs)
	}
	if f.Logs == 0 {
		logs = ""
	}
	return humanize.Bytes(uint64(f.Bytes)) + ": " + joined(", ", generations, snapshots, logs)
}

// EditLines say how to get back the person's edits to generations that are removed.
func EditLines(edits []event.SavedEdit, furrow Commands) (lines []string) {
	for _, e := range edits {
		lines = append(lines, fmt.Sprintf("your edits in generation %d (%s) stay saved: %s", e.Generation, text.List(e.Paths, len(e.Paths)), furrow.restore(e.Snapshot)))
	}
	return lines
}

func removedGenerations(b event.GenerationsRemoved, furrow Commands) string {
	var names []string
	for _, number := range b.Generations[:min(len(b.Generations), 10)] {
		names = append(names, fmt.Sprint(number))
	}
	head := fmt.Sprintf("%s removed to make room: %s", text.Count(len(b.Generations), "generation"), text.List(names, len(b.Generations)))
	return joined("\n", append([]string{head}, EditLines(b.Edits, furrow)...)...)
}

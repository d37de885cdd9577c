package view

import (
	"fmt"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
)

// Commands writes furrow commands for the person to paste. Dir is the task directory, or "" if
// they are in it.
type Commands struct {
	Dir   string
	Found bool // they are in the checkout that it is a worktree of, from which all but loop and run find it
}

// Line returns a command line.
func (c Commands) Line(args ...string) string {
	if starts := len(args) > 0 && (args[0] == "loop" || args[0] == "run"); c.Dir != "" && (starts || !c.Found) {
		args = append([]string{"-C", c.Dir}, args...)
	}
	return "furrow " + text.Quote(args...)
}

// restore returns the command that brings back a snapshot.
func (c Commands) restore(snapshot string) string {
	return c.Line("restore", snapshot[:min(len(snapshot), 12)], "--to", "DIR")
}

// AskLines shows an ask and how to reply to it. A command is shown whole, and exactly as it would run.
func AskLines(ask Ask, furrow Commands) []string {
	said := text.Line(ask.Text, 2000)
	decide := "  " + furrow.Line("approve", ask.ID) + "   or   " + furrow.Line("deny", ask.ID)
	var lines []string
	switch ask.Kind {
	case event.Question:
		lines = []string{fmt.Sprintf("question %s: %s", ask.ID, said)}
		for i, option := range ask.Options {
			lines = append(lines, fmt.Sprintf("  %d. %s", i+1, text.Line(option, 300)))
		}
		return append(lines, "  "+furrow.Line("answer", ask.ID, "TEXT"))
	case event.Action:
		lines = []string{fmt.Sprintf("request %s, to run: %s", ask.ID, ask.Subject()), "  in: " + text.Quote(ask.Dir)}
	default:
		lines = []string{fmt.Sprintf("request %s, for %s", ask.ID, ask.Subject())}
	}
	if said != "" {
		lines = append(lines, "  why: "+said)
	}
	if ask.Warning != "" {
		lines = append(lines, "  WARNING: "+text.Line(ask.Warning, 400))
	}
	return append(lines, decide)
}

package view

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/history"
	"github.com/furrow/furrow/internal/record/state"
)

// These keep the body of a pull request under GitHub's 65,536 characters.
const (
	mostListed   = 100
	mostFindings = 10
)

// PullRequest writes the body of a pull request, in Markdown. subjects are those of its commits. Words of the
// agent's or the plan's go in code spans and blocks, where they mention nobody and close no issue.
func PullRequest(s state.State, branch history.Branch, items []history.Item, subjects []string) string {
	g, _ := s.Best()
	var b strings.Builder
	section := func(title string, lines []string) {
		if len(lines) > mostListed {
			lines = append(lines[:mostListed:mostListed], fmt.Sprintf("- and %d more", len(lines)-mostListed))
		}
		if len(lines) > 0 {
			fmt.Fprintf(&b, "## %s\n\n%s\n\n", title, strings.Join(lines, "\n"))
		}
	}
	var commits, warnings []string
	for _, subject := range subjects {
		commits = append(commits, "- "+span(subject))
	}
	for _, warning := range slices.Concat(resultWarnings(g), checkWarnings(g)) {
		warnings = append(warnings, "- "+span(warning))
	}
	items = latest(items)
	if lines := itemLines(items, g); len(lines) > 0 {
		section("Items", lines)
	} else {
		section("Commits", commits)
	}
	section("Tests", gateTable(branch.Start, g.Good))
	section("Open findings", findingBlocks(items))
	section("Warnings", warnings)
	usage := branch.Usage
	if !g.InPlace() { // every generation went into the result
		usage = s.Run.Usage
	}
	section("Cost", []string{cmp.Or(Usage(usage), "The harness reported none.")})
	return b.String() + "Written by a coding agent, under furrow.\n"
}

// latest leaves out the earlier tries at an item.
func latest(items []history.Item) (last []history.Item) {
	for _, item := range items {
		last = append(slices.DeleteFunc(last, func(other history.Item) bool { return other.ID == item.ID }), item)
	}
	return last
}

func itemLines(items []history.Item, g state.Generation) (lines []string) {
	isUndone := func(l history.Launch) bool {
		return slices.ContainsFunc(g.Undone, func(u event.Undone) bool { return u.Step == l.Step })
	}
	for _, item := range items {
		switch {
		case item.ID == "":
		case item.Fate == event.ItemDone && slices.ContainsFunc(item.Kept, isUndone):
			lines = append(lines, "- [ ] "+span(item.Title)+": a step of it was undone afterwards")
		case item.Fate == event.ItemDone:
			lines = append(lines, "- [x] "+span(item.Title))
		case item.Fate == event.ItemBlocked:
			lines = append(lines, "- [ ] "+span(item.Title)+": "+joined(": ", "blocked, and left out", span(item.Why)))
		case len(item.Kept) > 0:
			lines = append(lines, "- [ ] "+span(item.Title)+": begun, and not finished")
		default:
			lines = append(lines, "- [ ] "+span(item.Title)+": not done")
		}
	}
	if plan := g.ThisRun.Plan; len(lines) > 0 {
		lines = append([]string{fmt.Sprintf("%d of %d in %s are done.\n", plan.Done, plan.Items, span(plan.File))}, lines...)
	}
	return lines
}

func gateTable(before, after event.Good) (rows []string) {
	result := func(good event.Good, name string) string {
		switch i := slices.IndexFunc(good.Gates, func(r event.GateResult) bool { return r.Name == name }); {
		case i < 0:
			return "not run"
		case good.Gates[i].Passed:
			return "passes"
		case good.Gates[i].Tests != nil && good.Gates[i].Tests.Failing > 0:
			return fmt.Sprintf("%d failing", good.Gates[i].Tests.Failing)
		}
		return "fails"
	}
	for _, gate := range after.Gates {
		rows = append(rows, fmt.Sprintf("| %s | %s | %s |", strings.ReplaceAll(span(gate.Name), "|", `\|`), result(before, gate.Name), result(after, gate.Name)))
	}
	if after.Score != nil {
		rows = append(rows, fmt.Sprintf("| score | %s | %s |", text.Score(before.Score.Value()), text.Score(after.Score.Value())))
	}
	if len(rows) == 0 {
		return []string{"No gate checked this work."}
	}
	return append([]string{"| | Before | After |", "|---|---|---|"}, rows...)
}

func findingBlocks(items []history.Item) (blocks []string) {
	for _, item := range items {
		name := cmp.Or(span(item.Title), "The work")
		if findings := text.Head(text.Plain(item.Findings), 2000); findings != "" && len(blocks) < mostFindings {
			fence := "``" + ticksAround(findings)
			blocks = append(blocks, fmt.Sprintf("%s was rejected:\n\n%s\n%s\n%[2]s\n", name, fence, findings))
		} else if findings != "" {
			blocks = append(blocks, name+" was rejected.\n")
		}
		if item.NotReviewed {
			blocks = append(blocks, name+" was not reviewed: the reviewer gave no verdict.\n")
		}
	}
	return blocks
}

// span puts a line of text in a code span.
func span(s string) string {
	if s = text.Line(s, 150); s == "" {
		return ""
	}
	ticks := ticksAround(s)
	if len(ticks) > 1 {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

// ticksAround returns more backticks than a text has in a row.
func ticksAround(s string) string {
	longest := ""
	for _, run := range regexp.MustCompile("`+").FindAllString(s, -1) {
		longest = max(longest, run)
	}
	return longest + "`"
}

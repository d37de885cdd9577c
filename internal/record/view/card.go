package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// A Card sums up a run: it closes every run, and is what furrow status prints.
type Card struct {
	Title string
	Tone  Tone
	Rows  []Row
}

// A Row is a label and one or more lines.
type Row struct {
	Label    string
	Lines    []string
	Tone     Tone
	Commands bool // the lines are for pasting
}

func (c Card) String() string {
	var b strings.Builder
	b.WriteString(c.Title + "\n")
	for _, row := range c.Rows {
		for i, line := range row.Lines {
			if i > 0 {
				row.Label = ""
			}
			fmt.Fprintf(&b, "  %-11s %s\n", row.Label, line)
		}
	}
	return b.String()
}

func (c *Card) add(label string, lines ...string) { c.flag(Normal, label, lines...) }

func (c *Card) flag(tone Tone, label string, lines ...string) {
	if len(lines) > 0 && lines[0] != "" {
		c.Rows = append(c.Rows, Row{Label: label, Lines: lines, Tone: tone})
	}
}

// CardOf sums up the current or last run of the task in dir.
func CardOf(dir string, u Update, furrow Commands, now time.Time) Card {
	s, status := u.State, StatusOf(dir, u, now)
	var card Card
	card.Tone, card.Title = Title(u, now)
	if s.Run.Number == 0 {
		return card
	}
	if !u.Live {
		now = s.Run.Mark
	}
	budget := s.Run.Budget
	result, _ := s.Best()
	unsound := resultWarnings(result)
	card.flag(Bad, "result", unsound...)
	if status.Result != "" {
		card.flag(Good, "result", text.Quote(status.Result))
	}
	card.add("goal", text.Line(s.Run.Title, 66))
	card.addPlan(status, furrow)
	card.add("steps", outOf(fmt.Sprint(s.Run.Steps), fmt.Sprint(budget.Steps), budget.Steps > 0)+": "+Tally(s.Run.Verdicts))
	card.add("progress", status.Progress)
	if len(status.Compared) == 0 {
		card.add("harnesses", harnessLines(status.Harnesses)...)
	}
	card.add("time", outOf(text.Span(s.Elapsed(now)), text.Span(budget.Time.Std()), budget.Time > 0))
	card.add("tokens", tokens(s.Used().Tokens, budget.Tokens))
	card.add("cost", cost(status, s.Billed(), budget.Dollars()))
	card.add("quota", quota(status.Quota, now)...)
	card.add("generations", generations(status.Generations)...)
	if g := s.Current(); len(status.Generations) == 1 {
		card.add("worker", g.Place.Worker)
	}
	card.add("now", laneLines(Lanes(u, nil, now))...)
	card.add("compared", comparedLines(status.Compared)...)
	card.add("best", append(best(s, status.Best), choiceLines(s)...)...)
	card.flag(Bad, "red gates", RedGateLines(result)...)
	card.flag(Bad, "failed", failedLines(status.FailedActions)...)
	card.add("taken out", removedLines(s.Run, furrow)...)
	card.add("unanswered", s.Run.Unanswered...)
	card.flag(Alert, "warning", status.Warnings[len(unsound):]...)
	for _, ask := range status.Asks {
		card.flag(Alert, "asks", AskLines(ask, furrow)...)
	}
	card.Rows = append(card.Rows, Row{Label: "next", Lines: NextCommands(s, status, furrow), Commands: true})
	return card
}

// An Outlook is what the daemon has in store for a task: nothing, unless it is scheduled or was handed over.
type Outlook struct {
	Lines       []string
	NeedsPerson bool // nothing will start until they act
}

// With returns the card with an outlook, before the commands that close it.
func (c Card) With(o Outlook) Card {
	if len(o.Lines) == 0 {
		return c
	}
	row := Row{Label: "daemon", Lines: o.Lines}
	if o.NeedsPerson {
		row.Tone = Alert
	}
	c.Rows = slices.Insert(slices.Clone(c.Rows), max(len(c.Rows)-1, 0), row)
	return c
}

func capitalised(s string) string { return strings.ToUpper(s[:1]) + s[1:] }

func outOf(used, limit string, limited bool) string {
	if limited {
		return used + " of " + limit
	}
	return used
}

// Tally counts steps by verdict.
func Tally(v state.Verdicts) string {
	line := fmt.Sprintf("%d kept, %d rolled back", v.Kept, v.RolledBack)
	if v.Pending > 0 {
		line += fmt.Sprintf(", %d given another try", v.Pending)
	}
	if v.Idle > 0 {
		line += fmt.Sprintf(", %d idle", v.Idle)
	}
	return line
}

// generations lists the last few, if there is more than one.
func generations(all []Generation) (lines []string) {
	const most = 6
	if len(all) < 2 {
		return nil
	}
	if len(all) > most {
		lines = append(lines, fmt.Sprintf("(%d earlier)", len(all)-most))
	}
	for _, g := range all[max(0, len(all)-most):] {
		if g.Found {
			lines = append(lines, joined(", ", fmt.Sprintf("%d: %s", g.Number, g.Detail), string(g.Ended)))
			continue
		}
		var merge, rank, final string
		if g.Final != nil {
			final = text.Number(*g.Final) + " in the finals"
		}
		if g.Removed {
			rank = "removed"
		}
		if len(g.Merges) > 0 {
			merge = "the merge"
		}
		if g.ranked {
			rank = fmt.Sprint("rank ", g.Rank)
		}
		head := fmt.Sprintf("%d: %s, %d kept", g.Number, text.Count(g.Steps, "step"), g.Kept)
		lines = append(lines, joined(", ", head, scores(g.Score, g.Holdout), final, string(g.Ended), merge, rank)+on(g.Worker))
	}
	return lines
}

func scores(score, holdout *float64) string {
	var tuned, held string
	if score != nil {
		tuned = "score " + text.Number(*score)
	}
	if holdout != nil {
		held = "held-out " + text.Number(*holdout)
	}
	return joined(", ", tuned, held)
}

func best(s state.State, b *Best) []string {
	if b == nil {
		return nil
	}
	head := fmt.Sprintf("step %d", b.Step)
	if b.Step == 0 {
		head = "the starting state"
	}
	lines := []string{joined(", ", head, scores(b.Score, b.Holdout))}
	g, _ := s.Generation(b.Generation)
	start := scores(g.First.Score.Value(), nil)
	if base := s.Run.Baseline; base != nil {
		start = scores(base.Score, base.Holdout)
	}
	if start != "" && b.Step > 0 {
		lines[0] += " (at the start: " + start + ")"
	}
	if first, now := g.First.Score, g.Good.Score; first != nil && now != nil && now.Drift != first.Drift {
		lines = append(lines, "the machine has changed meanwhile: by then the start would have scored about "+text.Number(*first.Steady()*cmp.Or(now.Drift, 1)))
	}
	if b.Branch != "" && g.InPlace() {
		return append(lines, "in "+text.Quote(b.Dir)+", on branch "+text.Quote(b.Branch))
	}
	return append(lines, "in "+text.Quote(b.Dir))
}

// warningsOf lists what should temper the person's trust in a result, starting with resultWarnings.
func warningsOf(s state.State) (warnings []string) {
	g, _ := s.Best()
	warnings = resultWarnings(g)
	if s.Run.Sandbox == event.Unconfined {
		warnings = append(warnings, "unconfined: no sandbox could be started; furrow doctor says why")
	}
	if made := s.Run.Made; made != nil && made.Problem != "" {
		warnings = append(warnings, "there is no result: "+text.Line(made.Problem, 600))
	}
	warnings = slices.Concat(warnings, checkWarnings(g), reviewWarnings(g), fileWarnings(g))
	if divergence := s.Divergence(g); divergence != "" {
		warnings = append(warnings, divergence)
	}
	warnings = slices.Concat(warnings, blockWarnings(s), workerWarnings(s))
	if !s.Run.Open && (s.Current().Unchecked || slices.ContainsFunc(s.Active(), func(g state.Generation) bool { return g.Unchecked })) {
		warnings = append(warnings, "the workspace holds work that was cut off before it was judged; the next step takes it up")
	}
	return warnings
}

// NextCommands lists the commands that the person may want.
func NextCommands(s state.State, status Status, furrow Commands) (lines []string) {
	if s.Run.Number == 0 {
		return nil
	}
	if status.PID != 0 && s.Run.Open {
		if s.AnyWaits() {
			lines = append(lines, furrow.Line("retry"))
		}
		return append(lines, furrow.Line("log", "-f"), furrow.Line("stop"))
	}
	start := "run"
	if s.Run.InPlace {
		start = "loop"
	}
	g, _ := s.Best()
	switch git := g.Good.Git; {
	case g.Good.Step == 0:
	case g.InPlace() && git.OwnBranch() != "" && git.StartCommit != "":
		base := cmp.Or(git.StartBranch(), git.StartCommit)
		lines = append(lines, joined(" ", "git", directoryFlag(furrow.Dir), text.Quote("log", "--stat", base+".."+git.OwnBranch())))
	case !g.InPlace() && git != nil:
		lines = append(lines, furrow.Line("restore", "best", "--branch", fmt.Sprintf("furrow/step-%d", g.Good.Step)))
	}
	if g.Good.Step > 0 && g.Good.Git.OwnBranch() != "" {
		lines = append(lines, furrow.Line("finish"))
	}
	lines = append(lines, furrow.Line("log"), furrow.Line("ui"))
	switch {
	case !s.Run.Ended():
		lines = append(lines, furrow.Line(start)+"   # resumes")
	case s.Run.Closed.Reason != event.Done:
		lines = append(lines, furrow.Line(append([]string{start}, s.Run.Flags.Given().Args()...)...)+"   # goes on, with a new budget")
	}
	return lines
}

func directoryFlag(dir string) string {
	if dir == "" {
		return ""
	}
	return text.Quote("-C", dir)
}

// Outcome sums a run up in a line: its steps, its cost, and where its result is.
func Outcome(dir string, u Update) string {
	status := StatusOf(dir, u, u.State.Run.Mark)
	var spent, where string
	if status.Cost > 0 {
		spent = Cost(u.State.Used())
	}
	if b := status.Best; b != nil {
		if where = "in " + text.Quote(b.Dir); b.Branch != "" && b.Dir == dir {
			where = "on branch " + text.Quote(b.Branch)
		}
	}
	if status.Result != "" {
		where = text.Quote(status.Result)
	}
	return joined(", ", text.Count(status.Steps, "step"), fmt.Sprintf("%d kept", status.Kept), spent, where)
}

// Faults lists what the card holds against a run's result.
func Faults(s state.State) (lines []string) {
	best, _ := s.Best()
	for _, line := range RedGateLines(best) {
		lines = append(lines, "red gate: "+line)
	}
	if blocked := best.ThisRun.Plan.Blocked; blocked > 0 {
		lines = append(lines, text.Count(blocked, "item")+" of the plan blocked")
	}
	return append(lines, warningsOf(s)...)
}

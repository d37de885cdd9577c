package loop

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop/job"
	"github.com/furrow/furrow/loop/prompt"
)

// goal reads the goal. A file that has been saved badly in mid-run gives the last good one.
func (l *launcher) goal(s state.Lane) (string, error) {
	if s.Run.Goal != "" {
		return s.Run.Goal, nil
	}
	if plan := l.Config.Loop.Plan; plan != "" && l.Site.GoalFile == "" {
		return "Carry out the plan in " + plan + ".", nil
	}
	goal, err := l.ws.OwnGoal(s)
	if goal == "" && err == nil {
		goal, err = configs.ReadGoal(l.Site.GoalFile)
	}
	if err == nil {
		l.lastGoal, l.goalProblem = goal, ""
		return goal, nil
	}
	if l.lastGoal == "" {
		return "", fault.Setup(err)
	}
	if l.goalProblem != err.Error() {
		l.goalProblem = err.Error()
		return l.lastGoal, warn(l.ledger, err.Error()+"; going on with the goal as it was")
	}
	return l.lastGoal, nil
}

// promptFacts finds out what the prompt says of the workspace.
func (l *launcher) promptFacts(s state.Lane) (f prompt.Facts, err error) {
	const longNotes = 16 << 10
	f = prompt.Facts{
		Now: l.Now(), Instruction: l.Instruction, TaskDir: l.Task.Dir, Notes: l.ws.Notes, MendingSteps: mendingSteps,
		Committed: l.ws.HasRepo() && l.Config.Loop.Commit, Uncommitted: l.ws.Branch.Uncommitted(s.Good.Git),
		PastRuns: l.describePast(s),
		Siblings: l.ws.Nested && !blind(s.Generation, l.Config) && l.Site.Highest() > 1,
	}
	if l.away != nil {
		f.TaskDir, f.Siblings = l.away.opened.TaskDir, false
	}
	if l.Site.GoalFile != "" && !l.ws.MayChangeGoal() {
		f.GoalFile = filepath.Base(l.Site.GoalFile)
	}
	for _, note := range l.ws.Notes {
		if info, err := os.Lstat(filepath.Join(l.ws.Dir, note)); err == nil && info.Size() > longNotes {
			f.LongNotes = append(f.LongNotes, note)
		}
	}
	if last := s.ThisRun.Last; last != nil {
		f.Undone = slices.DeleteFunc(slices.Clone(last.Paths), l.ws.IsNote)
	}
	if f.Item, err = l.planner.brief(s); err != nil {
		return f, err
	}
	f.Goal, err = l.goal(s)
	return f, err
}

// outputs returns the whole output of the gates that the prompt quotes.
func (l *launcher) outputs(s state.Lane) (outputs []job.Output) {
	for _, name := range s.Records() {
		if record, ok := backpressure.Records(l.Task.GateRecords()).Load(name); ok {
			outputs = append(outputs, job.Output{Name: name, Text: text.Plain(record.Output)})
		}
	}
	return outputs
}

// pastRuns lists the runs that a scheduled one is to know of.
func pastRuns(s state.Lane, c configs.Config) []state.PastRun {
	if c.Generations.BlindSteps < 0 {
		return nil
	}
	return s.Past
}

// describePast gives each a line for the prompt.
func (l *launcher) describePast(s state.Lane) (lines []string) {
	for _, past := range pastRuns(s, l.Config) {
		line := fmt.Sprintf("%s: %s kept", past.Started.Local().Format("Mon 2 Jan 2006 15:04"), text.Count(past.Kept, "step"))
		result := filepath.Join(l.Task.Dir, past.Dir, past.Result)
		if path, err := filepath.Rel(l.ws.Dir, result); err == nil && path != "." && disk.Exists(result) {
			line += ", in " + text.Quote(path)
		}
		lines = append(lines, strings.TrimSpace(line+". "+past.Summary))
	}
	return lines
}

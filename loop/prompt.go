package loop

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/fault"
	"github.com/furrow/furrow/internal/state"
	"github.com/furrow/furrow/internal/text"
)

// These keep the prompt from growing with the run.
const (
	shownSteps     = 5
	shownDiscards  = 10
	shownAvoid     = 8
	messagesBudget = 32_000 // bytes
	longNotes      = 16 << 10
)

// stepPrompt is what configs/prompts/step.tmpl is given.
type stepPrompt struct {
	Goal, Date           string
	Step                 int
	Config               configs.Config
	Notes                []string
	LongNotes            []string
	Committed            bool // furrow does the committing
	GoalFile             string
	Uncommitted, Unwiped string // lists of the person's files

	NewRun, HandedOn, Siblings bool
	CutOff                     string
	Unjudged                   bool
	Handovers                  []state.Block
	Avoid                      []string

	Messages     []state.Message
	Omitted      int
	Asks         []state.Ask
	Capabilities []capabilityLine

	checksPrompt
	Budget    string // what is left of it
	Discarded []state.Step
	Recent    []state.Step
	Last      *event.Judged
	LastDate  string   // of the last step
	Undone    []string // by the last step's rollback
	Tries     int      // left to pending work
	Nudge     string
}

type capabilityLine struct {
	Name, What, Refusal string
	Granted, Refused    bool
}

func render[T stepPrompt | reviewPrompt](name string, data T) (string, error) {
	var b strings.Builder
	err := configs.Prompts().ExecuteTemplate(&b, name+".tmpl", data)
	return b.String(), err
}

// goal reads the goal. A file that has been saved badly in mid-run gives the last good one.
func (l *Loop) goal(s state.State) (string, error) {
	if s.Run.Goal != "" {
		return s.Run.Goal, nil
	}
	goal, err := configs.ReadGoal(l.GoalFile)
	if err == nil {
		l.lastGoal, l.goalProblem = goal, ""
		return goal, nil
	}
	if l.lastGoal == "" {
		return "", fault.Setup(err)
	}
	if l.goalProblem != err.Error() {
		l.goalProblem = err.Error()
		return l.lastGoal, l.warn(err.Error() + "; going on with the goal as it was")
	}
	return l.lastGoal, nil
}

// prompt writes the next step's prompt, and lists the messages that it is the first to show.
func (l *Loop) prompt(s state.State) (prompt string, unseen []int, err error) {
	p := compose(s, l.Config, l.Task.Dir)
	p.Goal, err = l.goal(s)
	p.Date, p.Notes = l.Now().Format("Monday, 2 January 2006 (2006-01-02)"), l.ws.Notes
	p.Budget = budgetLeft(s, l.Now())
	p.Committed = l.ws.HasRepo() && l.Config.Loop.Commit
	if l.GoalFile != "" {
		p.GoalFile = filepath.Base(l.GoalFile)
	}
	if paths := l.ws.Uncommitted(s.Current().Good.Git); len(paths) > 0 {
		p.Uncommitted = text.List(few(paths), len(paths))
	}
	if paths := s.Current().Unwiped; len(paths) > 0 {
		p.Unwiped = text.List(paths, len(paths))
	}
	p.Siblings = !s.Run.InPlace && !blind(s.Current(), l.Config) && l.Highest() > 1
	for _, note := range l.ws.Notes {
		if info, err := os.Lstat(filepath.Join(l.ws.Dir, note)); err == nil && info.Size() > longNotes {
			p.LongNotes = append(p.LongNotes, note)
		}
	}
	if p.Last != nil {
		p.Undone = slices.DeleteFunc(slices.Clone(p.Last.Paths), l.ws.IsNote)
	}
	for _, m := range p.Messages {
		if m.Seen == 0 {
			unseen = append(unseen, m.ID)
		}
	}
	prompt, renderErr := render("step", p)
	return prompt, unseen, errors.Join(err, renderErr)
}

// compose gathers what the prompt says of the state. It never touches a held-out score, nor
// anything that another generation said or made, other than the approaches to avoid.
func compose(s state.State, c configs.Config, taskDir string) stepPrompt {
	g := s.Current()
	p := stepPrompt{
		Step: s.Steps + 1, Config: c, NewRun: g.Stint.Steps == 0 && g.Steps > 0, HandedOn: g.From != 0 && g.Steps == 0,
		LastDate: g.LastStep.Local().Format(time.DateOnly), CutOff: g.CutOff, Unjudged: g.Unjudged, Avoid: avoid(s), Last: g.Stint.Last, Nudge: g.Stint.Finding.Evidence,
		checksPrompt: checksOf(g, c), Capabilities: capabilities(s, c, taskDir),
	}
	p.Messages, p.Omitted = standing(s.Messages)
	p.Handovers = handovers(s)
	p.Asks = slices.DeleteFunc(slices.Clone(s.Asks), func(a state.Ask) bool {
		// An answer is the person's word, and holds for every generation. The rest is soon stale.
		return a.Reply != event.Answered && (a.Generation != g.Number || a.Step <= s.Steps-2*shownSteps)
	})
	own := slices.DeleteFunc(slices.Clone(s.Recent), func(step state.Step) bool { return step.Generation != g.Number })
	p.Recent = last(own, shownSteps)
	p.Discarded = last(slices.DeleteFunc(slices.Clone(own[:len(own)-len(p.Recent)]), func(step state.Step) bool { return step.Verdict != event.Discarded }), shownDiscards)
	if g.Pending() {
		p.Tries = c.Loop.Repairs - g.Repairs + 1
		if p.Last != nil && p.Last.Exploring {
			p.Tries = c.Score.Explore - g.Explored + 1
		}
	}
	return p
}

func last[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }

// standing picks the messages that fit: first those that no step has seen, then the newest.
func standing(all []state.Message) (shown []state.Message, omitted int) {
	byClaim := slices.Clone(all)
	slices.SortStableFunc(byClaim, func(a, b state.Message) int {
		if a.Seen == 0 || b.Seen == 0 {
			return cmp.Compare(a.Seen, b.Seen)
		}
		return cmp.Compare(b.ID, a.ID)
	})
	room := messagesBudget
	for _, m := range byClaim {
		if room -= len(m.Text) + 10; room < 0 {
			break
		}
		shown = append(shown, m)
	}
	slices.SortFunc(shown, func(a, b state.Message) int { return cmp.Compare(a.ID, b.ID) })
	return shown, len(all) - len(shown)
}

// avoid lists the approaches of earlier generations, once one of them has repeated another.
func avoid(s state.State) (approaches []string) {
	repeated := false
	for _, g := range s.Generations {
		if g.Aim != s.Run.Aim || g.Number == s.Run.Generation {
			continue
		}
		repeated = repeated || g.Repeats != 0
		if line := text.Line(strings.ReplaceAll(g.Tried, "\n", " / "), 320); line != "" && !slices.Contains(approaches, line) {
			approaches = append(approaches, line)
		}
	}
	if !repeated {
		return nil
	}
	return last(approaches, shownAvoid)
}

func capabilities(s state.State, c configs.Config, taskDir string) (lines []capabilityLine) {
	for _, capability := range c.Capabilities {
		grant, decided := s.Grant(capability.Name)
		line := capabilityLine{Name: capability.Name, Granted: capability.Granted || grant.Granted, Refusal: text.Line(grant.Reason, 300)}
		line.Refused = decided && !line.Granted
		switch {
		case capability.Secret != "":
			line.What = fmt.Sprintf("a secret, in the environment variable %s", capability.Secret)
		case capability.MCP != "":
			line.What = "the tools of an MCP server"
		case line.Granted:
			line.What = fmt.Sprintf("a skill, in the directory %s; start with its SKILL.md", configs.Resolve(taskDir, capability.Skill))
		default:
			line.What = "a skill"
		}
		lines = append(lines, line)
	}
	return lines
}

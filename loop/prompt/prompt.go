// Package prompt writes what a harness is told. It is pure: the same state gives the same words.
package prompt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/agenda"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// These keep the prompt from growing with the run.
const (
	shownSteps     = 5
	shownDiscards  = 10
	shownAvoid     = 8
	messagesBudget = 32_000 // bytes
)

// Facts are what the prompt says of the workspace and the moment.
type Facts struct {
	Goal, GoalFile string
	Item           agenda.Brief // of the plan, if the step is for one
	Now            time.Time
	TaskDir        string
	Instruction    configs.Instruction
	Notes          []string
	LongNotes      []string
	Uncommitted    []string // the person's files
	Undone         []string // by the last step's rollback
	PastRuns       []string // a line for each, if this one is scheduled
	Committed      bool     // furrow does the committing
	Siblings       bool     // other generations are in sight
	MendingSteps   int      // that an agent gets in an outage
}

// A Briefing is what the coordinator tells a generation of the rest of the run.
type Briefing struct {
	Budget    string        // what is left of it
	Handovers []state.Block // harnesses that began this step, and said something before they failed
	Earlier   []Approach
	Merge     []Attempt // what a merge is to be made from, the best first
}

// An Attempt is another generation's result.
type Attempt struct {
	Number       int
	Dir, Reasons string
}

// An Approach is what another generation has tried.
type Approach struct {
	Number  int
	Tried   string
	Sketch  []uint32
	Repeats bool // it did much the same as one before it
}

// Step writes the next step's prompt, and lists the messages that it is the first to show.
func Step(s state.Lane, b Briefing, c configs.Config, f Facts) (prompt string, unseen []int, err error) {
	p := compose(s, b, c, f)
	for _, m := range p.Messages {
		if m.Seen == 0 {
			unseen = append(unseen, m.ID)
		}
	}
	p.Standing, err = f.Instruction.Render(configs.InstructionFacts{Goal: f.Goal, Date: p.Date, Step: p.Step, Notes: strings.Join(f.Notes, ", ")})
	if err != nil {
		return "", nil, err
	}
	prompt, err = render("step", p)
	return prompt, unseen, err
}

func render[T stepPrompt | Review | Submission | Comparison](name string, data T) (string, error) {
	var b strings.Builder
	err := configs.Prompts().ExecuteTemplate(&b, name+".tmpl", data)
	return b.String(), err
}

// stepPrompt is what configs/prompts/step.tmpl is given.
type stepPrompt struct {
	Facts
	Briefing
	Date                 string
	Step                 int
	Standing             string // the person's own instruction
	Config               configs.Config
	Uncommitted, Unwiped string // lists of the person's files

	NewRun, HandedOn bool
	CutOff           string
	Unchecked        bool
	Avoid            []string

	Messages     []state.Message
	Omitted      int
	TakenOut     []event.Undone
	Asks         []state.Ask
	Capabilities []capabilityLine

	checksPrompt
	Discarded []state.Step
	Recent    []state.Step
	Last      *event.Decided
	LastDate  string // of the last step
	Tries     int    // left to pending work
	Nudge     string

	Reviewed          bool   // there is a reviewer
	Findings, Remarks string // of its rejection, and of its acceptance of the last step
}

type capabilityLine struct {
	Name, What, Refusal string
	Granted, Refused    bool
}

// compose gathers what the prompt says of the state. It never touches a held-out score, nor
// anything that another generation said or made, other than the approaches to avoid.
func compose(s state.Lane, b Briefing, c configs.Config, f Facts) stepPrompt {
	g := s.Generation
	p := stepPrompt{
		Facts: f, Briefing: b, Date: f.Now.Format("Monday, 2 January 2006 (2006-01-02)"),
		Step: s.NextStep, Config: c, NewRun: g.ThisRun.Steps == 0 && g.Steps > 0, HandedOn: g.From != 0 && g.Steps == 0,
		LastDate: g.LastStep.Local().Format(time.DateOnly), CutOff: g.CutOff, Unchecked: g.Unchecked, Avoid: avoid(b.Earlier), Last: g.ThisRun.Last, Nudge: g.ThisRun.Finding.Evidence,
		checksPrompt: checksOf(g, c, f.MendingSteps), Capabilities: capabilities(s, c, f.TaskDir),
	}
	_, p.Reviewed = c.Reviewer()
	p.Findings, p.Remarks = g.Work.Findings, g.ThisRun.Reviewing.Remarks
	p.Messages, p.Omitted = standing(s.Messages)
	p.TakenOut = g.Undone
	if len(f.Uncommitted) > 0 {
		p.Uncommitted = text.List(event.Few(f.Uncommitted), len(f.Uncommitted))
	}
	if len(g.Unwiped) > 0 {
		p.Unwiped = text.List(g.Unwiped, len(g.Unwiped))
	}
	stale := s.NextStep - 2*shownSteps
	if own := last(s.Recent, 2*shownSteps); len(own) > 0 { // its siblings' steps do not age an ask
		stale = min(stale, own[0].Number)
	}
	p.Asks = slices.DeleteFunc(slices.Clone(s.Asks), func(a state.Ask) bool {
		if a.Deferred { // however long ago it was asked, its item has yet to hear the reply
			return a.Reply == "" || a.Reply != event.Answered && !slices.Contains(g.Work.Asks, a.ID)
		}
		// An answer is the person's word, and holds for every generation. The rest is soon stale.
		return a.Reply != event.Answered && (a.Generation != g.Number || a.Step < stale)
	})
	p.Recent = last(s.Recent, shownSteps)
	p.Discarded = last(slices.DeleteFunc(slices.Clone(s.Recent[:len(s.Recent)-len(p.Recent)]), func(step state.Step) bool { return step.Verdict != event.Discarded }), shownDiscards)
	if g.Pending() {
		p.Tries = c.Loop.Repairs - g.Repairs + 1
		if p.Last != nil && p.Last.Exploring {
			p.Tries = c.Score.Explore - g.Explored + 1
		}
	}
	return p
}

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
func avoid(earlier []Approach) (approaches []string) {
	repeated := false
	for _, g := range earlier {
		repeated = repeated || g.Repeats
		if line := text.Line(strings.ReplaceAll(g.Tried, "\n", " / "), 320); line != "" && !slices.Contains(approaches, line) {
			approaches = append(approaches, line)
		}
	}
	if !repeated {
		return nil
	}
	return last(approaches, shownAvoid)
}

func capabilities(s state.Lane, c configs.Config, taskDir string) (lines []capabilityLine) {
	for _, capability := range c.Capabilities {
		grant, decided := s.Grants.Find(capability.Name)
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

func last[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }

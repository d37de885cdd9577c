package pages

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
)

// A Task is a task at one moment. Its methods give each section what it shows.
type Task struct {
	view.Update
	Status  view.Status
	History view.History
	Now     time.Time
	Links   Links

	// Only on a live page.
	Buttons bool
	Outlook view.Outlook
	Gone    bool   // its directory is not where it was last seen
	Problem string // why its journal cannot be read
}

// Links says where a page's sections lead. An empty address is no link.
type Links interface {
	Step(number int) string
	Launch(number int) string
	Files(generation int) string
}

// TaskOf describes the task in dir.
func TaskOf(dir string, u view.Update, history view.History, links Links, now time.Time) Task {
	return Task{Update: u, Status: view.StatusOf(dir, u, now), History: history, Now: now, Links: links}
}

// Name is what the task is called where its whole path would be too long.
func (t Task) Name() string { return text.Line(filepath.Base(t.Status.Dir), 60) }

// Goal is the start of the goal.
func (t Task) Goal() string { return cmp.Or(text.Line(t.Status.Goal, 200), t.Name()) }

// Card is the card that furrow status prints, with commands that work from anywhere.
func (t Task) Card() view.Card {
	return view.CardOf(t.Status.Dir, t.Update, view.Commands{Dir: t.Status.Dir}, t.Now)
}

// Next lists the commands that the person may want.
func (t Task) Next() []string {
	furrow := view.Commands{Dir: t.Status.Dir}
	return slices.DeleteFunc(view.NextCommands(t.State, t.Status, furrow), func(line string) bool { return t.Buttons && line == furrow.Line("ui") })
}

// Urgency is the task's place among others.
func (t Task) Urgency() view.Urgency {
	if t.Problem != "" {
		return view.UrgencyOf(nil, t.Outlook, false, t.Gone)
	}
	return view.UrgencyOf(&t.Status, t.Outlook, t.Live, t.Gone)
}

// Forsaken reports whether nothing is left of the task but furrow's record of it.
func (t Task) Forsaken() bool { return t.Gone && !t.Live }

// Stopping says what the person has asked to stop, if anything.
func (t Task) Stopping() string { return view.Stopping(t.State) }

// NeedsPerson reports whether the task will get no further by itself.
func (t Task) NeedsPerson() bool { return t.Urgency() == view.NeedsPerson }

// A Standing says how a task stands: in a word, and in a sentence.
type Standing struct {
	Word, Class, Sentence string
}

// Standing answers "is it alive, and does it need me?".
func (t Task) Standing() Standing {
	tone, sentence := view.Standing(t.Update, t.Now)
	s := Standing{string(t.Status.State), toneClass(tone), sentence}
	if t.Forsaken() {
		s.Sentence = "Its folder has been moved or deleted."
	} else if t.Status.State == state.Waiting {
		s.Sentence = t.Advice(sentence)
	}
	switch status := t.Status; {
	case t.NeedsPerson():
		s.Word, s.Class = "needs you", "urgent"
	case t.Forsaken():
		s.Word, s.Class = "folder gone", ""
	case status.State == state.Running:
		s.Class = "alive"
	case status.State == state.Waiting && !status.Until.IsZero():
		s.Sentence += " (" + text.Span(status.Until.Sub(t.Now).Truncate(time.Second)) + " to go)"
	case t.State.Run.Number == 0:
		s.Word = "not started"
	case status.State == state.Ended && status.Reason == string(event.Done):
		s.Word = "done"
	}
	return s
}

// A Tile is one headline figure.
type Tile struct {
	Label, Figure, Note string
	Missing             bool // there is no figure, and Figure says why
}

// Tiles answers "is it getting anywhere, and what has it cost?".
func (t Task) Tiles() []Tile {
	steps := Tile{Label: "Steps", Figure: fmt.Sprint(t.Status.Steps), Note: view.Tally(t.settledVerdicts())}
	all := 0
	for _, g := range t.Status.Generations {
		all += g.Steps
	}
	if all > t.Status.Steps {
		steps.Note += fmt.Sprintf("; %d in all runs", all)
	}
	elapsed := Tile{Label: "Time", Figure: text.Span(view.Elapsed(t.Update, t.Now)), Note: "started " + text.When(t.Status.Started, t.Now)}
	return []Tile{t.bestTile(), steps, t.costTile(), elapsed}
}

// settledVerdicts counts each of the run's pending steps by what became of its work, as the lanes draw it.
func (t Task) settledVerdicts() state.Verdicts {
	v, began := t.State.Run.Verdicts, t.State.Run.Started.Truncate(time.Millisecond) // as a launch's time is
	for _, l := range t.History.Launches {
		switch {
		case l.Started.Before(began):
		case l.Fate == event.KeptLater:
			v.Pending, v.Kept = v.Pending-1, v.Kept+1
		case l.Fate == event.RolledBackLater:
			v.Pending, v.RolledBack = v.Pending-1, v.RolledBack+1
		}
	}
	return v
}

// RedGates has a line for each gate that is red in the best result.
func (t Task) RedGates() []string {
	g, _ := t.State.Best()
	return view.RedGateLines(g)
}

func (t Task) bestTile() Tile {
	best := t.Status.Best
	if plan := t.Status.Plan; plan != nil {
		return Tile{Label: "Plan", Figure: plan.Tally(), Note: cmp.Or(text.Line(plan.Current, 80), plan.Progress())}
	}
	if best == nil || best.Step == 0 && best.Score == nil {
		return Tile{Label: "Best result", Figure: "nothing kept yet", Missing: true}
	}
	g, _ := t.State.Generation(best.Generation)
	if best.Score == nil {
		tile := Tile{Label: "Best result", Figure: fmt.Sprintf("step %d", best.Step), Note: "no gate or score checks it"}
		if gates := len(g.Good.Gates); gates > 0 {
			tile.Note = fmt.Sprintf("%d of %s green", gates-len(g.Good.Red()), text.Count(gates, "gate"))
		}
		return tile
	}
	start := g.First.Score.Value()
	if base := t.State.Run.Baseline; base != nil && base.Score != nil {
		start = base.Score
	}
	var notes []string
	if start != nil && best.Step > 0 {
		notes = append(notes, "from "+text.Score(start))
	}
	if best.Holdout != nil {
		notes = append(notes, "held-out "+text.Score(best.Holdout))
	}
	return Tile{Label: "Best score", Figure: text.Score(best.Score), Note: strings.Join(notes, ", ")}
}

func (t Task) costTile() Tile {
	tile := Tile{Label: "Cost", Figure: view.Cost(t.Status.Usage())}
	var notes []string
	if n := t.Status.Tokens.Counted(); n > 0 {
		notes = append(notes, text.Tokens(n)+" tokens")
	}
	if t.Status.Cost == 0 {
		tile.Figure, tile.Missing = "not reported", true
	} else if billed := t.State.Billed(); t.Status.Payer == event.Subscription && billed > 0 {
		notes = append(notes, text.Dollars(billed)+" of it billed, the rest on a subscription")
	} else if t.Status.Payer == event.Subscription {
		notes = append(notes, "at API prices, but a subscription is paying")
	}
	if total := t.State.Total.Cost; total > t.State.Run.Usage.Cost {
		notes = append(notes, text.Dollars(total)+" in all runs")
	}
	tile.Note = strings.Join(notes, "; ")
	return tile
}

// Gauges lists the limits that the run is using up.
func (t Task) Gauges() []view.Gauge { return view.Gauges(t.Update, t.Now) }

// A Generation is one column of the comparison.
type Generation struct {
	view.Generation
	Usage event.Usage
	Gates []event.GateResult
	Best  bool
	Files string // a link
}

// Generations lists every generation, oldest first.
func (t Task) Generations() (all []Generation) {
	for _, g := range t.Status.Generations {
		best := len(t.Status.Generations) > 1 && t.Status.Best != nil && t.Status.Best.Generation == g.Number
		whole, known := t.State.Generation(g.Number)
		if !known { // another tool's, of which there is nothing to show
			all = append(all, Generation{Generation: g})
			continue
		}
		all = append(all, Generation{g, whole.Usage, whole.Good.Gates, best, t.Links.Files(g.Number)})
	}
	return all
}

// ComparedHeadings name the columns of the comparison of harnesses.
func (Task) ComparedHeadings() []string { return view.ComparedHeadings() }

// A Row is a launch in a list of steps.
type Row struct {
	view.Launch
	Link  string
	Word  string // its verdict, or else what became of it
	When  string
	Class string // of its cell
	Later string // the fate of a pending step, in words
}

// Row describes one launch.
func (t Task) Row(l view.Launch) Row {
	row := Row{Launch: l, Link: t.Links.Launch(l.Launch), Class: "waited", When: text.When(l.Started, t.Now), Later: view.FateOf(l)}
	g, _ := t.State.Generation(l.Generation)
	switch underWay := g.Launch != nil && g.Launch.Launch == l.Launch; {
	case l.Review:
		row.Word = "review"
	case l.Judge:
		row.Word = "judge"
	case l.Verdict != "":
		row.Word, row.Class = verdictWord(l), verdictClass(l.Verdict, l.Fate)
		if !l.Decided.Blameless || row.Link == "" { // the step's page would go to the launch that judges it again
			row.Link = t.Links.Step(l.Step)
		}
	case underWay && t.Live:
		row.Word, row.Class, row.Link = "running", "running", t.Links.Step(l.Step)
	default:
		row.Word = string(cmp.Or(l.Outcome, event.Killed))
	}
	return row
}

func verdictWord(l view.Launch) string {
	return cmp.Or(map[event.PendingFate]string{event.KeptLater: "kept later", event.RolledBackLater: "rolled back"}[l.Fate], string(l.Verdict))
}

// verdictClass gives a step that was pending the shape of one, in the colour of its fate.
func verdictClass(v event.Verdict, fate event.PendingFate) string {
	if fate != "" {
		return "later-" + string(fate)
	}
	return string(v)
}

// Rows lists at most so many launches, newest first, from the one before a launch number; 0 is from the last.
func (t Task) Rows(before, most int) (rows []Row) {
	for _, l := range slices.Backward(t.History.Launches) {
		if len(rows) == most {
			break
		}
		if before == 0 || l.Launch < before {
			rows = append(rows, t.Row(l))
		}
	}
	return rows
}

package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// Plan is Status.Plan.
type Plan struct {
	File         string        `json:"file"`
	Items        int           `json:"items"`
	Done         int           `json:"done"`
	Blocked      int           `json:"blocked"`
	Current      string        `json:"current,omitempty"`
	BlockedItems []BlockedItem `json:"blocked_items,omitempty"`
}

// BlockedItem is one entry of Plan.BlockedItems.
type BlockedItem struct {
	Title string `json:"title"`
	Why   string `json:"why"`
	Step  int    `json:"step"`
}

// shown returns the generation whose plan and findings stand for the run's: the one that it works in or,
// side by side, the best.
func shown(s state.State) state.Generation {
	if best, ok := s.Best(); ok && s.Run.SideBySide {
		return best
	}
	return s.Current()
}

// planOf describes the plan, or returns nil.
func planOf(s state.State) *Plan {
	g := shown(s)
	p := g.ThisRun.Plan
	if p.File == "" {
		return nil
	}
	plan := &Plan{File: p.File, Items: p.Items, Done: p.Done, Blocked: p.Blocked, Current: g.Work.Item.Title}
	for _, ended := range p.GivenUp {
		plan.BlockedItems = append(plan.BlockedItems, BlockedItem{ended.Item.Title, ended.Why, ended.Step})
	}
	return plan
}

// Tally is the plan's progress, as in "2 of 6".
func (p Plan) Tally() string { return fmt.Sprintf("%d of %d", p.Done, p.Items) }

// Progress is Tally with its words.
func (p Plan) Progress() string {
	if p.Blocked > 0 {
		return fmt.Sprintf("%s done, %d blocked", p.Tally(), p.Blocked)
	}
	return p.Tally() + " done"
}

// addPlan gives a card the rows for the plan and the reviewer.
func (c *Card) addPlan(status Status, furrow Commands) {
	const most = 10
	if plan := status.Plan; plan != nil {
		lines := []string{plan.Progress() + ", in " + text.Quote(plan.File)}
		if plan.Current != "" {
			lines = append(lines, "at: "+text.Line(plan.Current, 62))
		}
		c.add("plan", lines...)
		lines = nil
		for _, item := range plan.BlockedItems[:min(len(plan.BlockedItems), most)] {
			lines = append(lines, blockedLines(item, furrow)...)
		}
		c.flag(Bad, "blocked", lines...)
	}
	c.flag(Bad, "findings", strings.Split(text.Head(text.Plain(status.Findings), 1000), "\n")...)
}

func blockedLines(item BlockedItem, furrow Commands) []string {
	return []string{text.Line(item.Title, 100) + ": " + text.Line(item.Why, 400), "  its work: " + furrow.Line("restore", fmt.Sprint(item.Step), "--to", "DIR")}
}

// reviewWarnings names the work that went on with no verdict.
func reviewWarnings(g state.Generation) (warnings []string) {
	for _, review := range g.NotReviewed {
		warnings = append(warnings, fmt.Sprintf("not reviewed: %s (%s)", reviewed(review), text.Line(review.Findings, 200)))
	}
	return warnings
}

// reviewed names what a review is of.
func reviewed(b event.Review) string {
	if !b.OfClaim {
		return fmt.Sprintf("step %d", b.Step)
	}
	return cmp.Or(text.Line(b.Item.Title, 100), "the work") + fmt.Sprintf(", as of step %d", b.Step)
}

// planLine tells of the events about the plan and the reviews.
func (n *Narrator) planLine(e event.Event) (Tone, string) {
	switch b := e.Body.(type) {
	case event.PlanRead:
		line := "plan: " + Plan{Items: b.Items, Done: b.Done, Blocked: b.Blocked}.Progress()
		if b.Current.ID != "" {
			line += "; now: " + b.Current.Title
		}
		if b.Problem != "" || line == n.plans[e.Generation] { // a step that ticks a box on the way changes neither
			return Normal, ""
		}
		if n.plans == nil {
			n.plans = map[int]string{}
		}
		n.plans[e.Generation] = line
		return Normal, line
	case event.ItemEnded:
		switch b.Fate {
		case event.ItemBlocked:
			return Bad, "blocked: " + strings.Join(blockedLines(BlockedItem{b.Item.Title, b.Why, b.Step}, n.Furrow), "\n")
		case event.ItemDeferred:
			return Alert, "put off until you reply: " + b.Item.Title
		}
		return Good, "ticked: " + b.Item.Title
	case event.ReviewerSet:
		return Normal, "done counts only once it is reviewed, by " + b.Harness
	case event.Review:
		return reviewLine(b)
	}
	return Normal, ""
}

func reviewLine(b event.Review) (Tone, string) {
	// As in ActivityLine, the mark keeps a model's words from passing for furrow's.
	findings := ""
	if b.Findings != "" {
		findings = "\n| " + strings.ReplaceAll(text.Plain(b.Findings), "\n", "\n| ")
	}
	switch {
	case b.Standing:
		return Bad, "the rejection of " + reviewed(b) + ", stands, since nothing has changed"
	case b.Opinion == event.Reject:
		return Bad, "the reviewer rejects " + reviewed(b) + findings
	case b.Opinion == event.Accept:
		return Good, "the reviewer accepts " + reviewed(b) + findings
	case b.Opinion == event.NoVerdict:
		return Alert, "the reviewer gave no verdict, and is asked once more: " + text.Line(b.Findings, 300)
	}
	return Alert, fmt.Sprintf("not reviewed: %s (%s)", reviewed(b), text.Line(b.Findings, 300))
}

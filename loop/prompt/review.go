package prompt

import (
	"github.com/furrow/furrow/internal/record/event"
)

// A Review is what a model is shown when it is asked for a second opinion.
type Review struct {
	Goal, Suspicion string
	Steps           []ReviewedStep
	Earlier         []Approach
}

// A ReviewedStep is one of the recent steps, in brief.
type ReviewedStep struct {
	Number                 int
	Verdict                event.Verdict
	Summary, Reason, Paths string
}

// Question asks whether the steps go round in circles.
func (r Review) Question() (string, error) { return render("judge", r) }

// Comparison asks which earlier generation, if any, had the same idea.
func (r Review) Comparison() (string, error) { return render("compare", r) }

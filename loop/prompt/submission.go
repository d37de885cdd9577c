package prompt

import (
	"slices"

	"github.com/furrow/furrow/internal/agenda"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// A Submission is what the reviewer is shown: configs/prompts/review.tmpl is given it.
type Submission struct {
	Goal, Plan, Rubric string
	Item               agenda.Brief
	OfClaim            bool   // of done; otherwise it is one step
	Findings           string // that are still open
	Argument           string // what the agent wrote with its claim
	Gates              []event.GateResult
	Messages           []state.Message
	Asks               state.Asks
	Paths              []string
	Diff               string
}

// Question asks whether the work is to be accepted.
func (s Submission) Question() (string, error) {
	s.Messages, _ = standing(s.Messages)
	s.Asks = slices.DeleteFunc(slices.Clone(s.Asks), func(a state.Ask) bool { return a.Reply != event.Answered })
	return render("review", s)
}

// Changed names the files that the work has changed.
func (s Submission) Changed() string {
	const most = 200
	if len(s.Paths) > most {
		return text.Quote(s.Paths[:most]...) + " and more"
	}
	return text.Quote(s.Paths...)
}

// A Comparison is what the reviewer is told of two generations: configs/prompts/rank.tmpl is given it.
type Comparison struct {
	Goal, Rubric, Result string
	Messages             []state.Message
}

// Question asks which of the two is better.
func (c Comparison) Question() (string, error) {
	c.Messages, _ = standing(c.Messages)
	return render("rank", c)
}

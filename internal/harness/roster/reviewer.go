package roster

import (
	"slices"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/record/state"
)

// SetReviewer gives the run a reviewer. Its label is its own, so that its limits hold up no step.
func (r *Roster) SetReviewer(reviewer *harness.Harness) {
	reviewer.Label += " (reviewer)"
	r.Reviewer = &Entry{Harness: reviewer}
}

// All lists every harness that the run may launch.
func (r *Roster) All() []*Entry {
	if r.Reviewer == nil {
		return r.Entries
	}
	return append(slices.Clone(r.Entries), r.Reviewer)
}

// PaceOf decides when a harness that has no fallback may be launched.
func PaceOf(s state.State, quota configs.Quota, c Candidate, now time.Time) Pace {
	return firstReady(s, quota, []Candidate{c}, now)
}

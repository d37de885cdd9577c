// Package roster knows a run's harnesses, and decides which may be launched now.
package roster

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/harness"
	"github.com/furrow/furrow/internal/harness/quota"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
)

// An Entry is a harness, and who pays for it as far as is known.
type Entry struct {
	*harness.Harness
	payer atomic.Value // an event.Payer; launches side by side learn it
}

// A Roster is the harnesses that a run deals out, which is usually one, and then their fallbacks.
type Roster struct {
	Entries  []*Entry
	Reviewer *Entry // nil if there is none
	dealt    int
	home     home.Home
	config   configs.Config
}

// New lists some harnesses, of which the first few are dealt out. It gives any that share a label one of their own.
func New(h home.Home, c configs.Config, harnesses []*harness.Harness, dealt int) *Roster {
	r := &Roster{home: h, config: c, dealt: dealt}
	for i, h := range harnesses {
		switch {
		case r.Find(h.Label) == nil:
		case i < dealt:
			h.Label = fmt.Sprintf("%s (%d)", h.Label, i+1)
		default:
			h.Label = fmt.Sprintf("%s (fallback %d)", h.Label, i-dealt+1)
		}
		r.Entries = append(r.Entries, &Entry{Harness: h})
	}
	return r
}

// Dealt returns the labels of the harnesses that are dealt out.
func (r *Roster) Dealt() (labels []string) {
	for _, e := range r.Entries[:r.dealt] {
		labels = append(labels, e.Label)
	}
	return labels
}

// First returns the harness that is used whenever it can be.
func (r *Roster) First() *Entry { return r.Entries[0] }

// Find returns the harness with a label, or nil.
func (r *Roster) Find(label string) *Entry {
	if i := slices.IndexFunc(r.Entries, func(e *Entry) bool { return e.Label == label }); i >= 0 {
		return r.Entries[i]
	}
	return nil
}

// Account returns the subscription that a harness is logged in to.
func (r *Roster) Account(e *Entry) quota.Account { return quota.Of(r.home, e.Name, e.Account()) }

// Candidates returns all the harnesses as NextPace sees them; see For.
func (r *Roster) Candidates() (candidates []Candidate) {
	for i, e := range r.All() {
		c := Candidate{Label: e.Label, Fallback: i >= r.dealt && e != r.Reviewer, Reviewer: e == r.Reviewer}
		if r.config.Quota.Reserve > 0 && e.Paying() != event.APIKey {
			c.Windows = r.Account(e).Read().Windows
		}
		candidates = append(candidates, c)
	}
	return candidates
}

// FalseStart is the error for a run whose every harness has needed the person at its first launch.
// Someone who has just started it would rather hear that now than have the run wait.
func (r *Roster) FalseStart(s state.State) error {
	entries := r.Entries
	if !s.Run.Deadline.IsZero() {
		entries = entries[:1] // a leftover run uses no fallback
	}
	var problems []string
	first := false
	for _, e := range entries {
		b, _ := s.Block(e.Label)
		if !b.Outcome.NeedsPerson() || b.Step <= s.Steps {
			return nil
		}
		first, problems = first || b.First, append(problems, fmt.Sprintf("%s cannot work (%s): %s", b.Harness, b.Outcome, b.Reason))
	}
	if !first {
		return nil
	}
	return fault.Setupf("%s", strings.Join(problems, "; "))
}

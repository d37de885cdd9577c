package event

import (
	"fmt"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
)

// GateResult is how a gate last went.
type GateResult struct {
	Name     string `json:"name"`
	Run      string `json:"run,omitempty"` // its command, if that is not its name
	Passed   bool   `json:"passed"`
	Exit     int    `json:"exit,omitempty"`
	TimedOut bool   `json:"timed_out,omitempty"`
	Output   string `json:"output,omitempty"`   // the useful part of a failure
	Record   string `json:"record,omitempty"`   // names the file with a failure's whole output and test results
	Tests    *Tests `json:"tests,omitempty"`    // of a failure; nil if they cannot be read
	Progress string `json:"progress,omitempty"` // as it printed, such as "7 of 12 parts"
}

// Tests sums up the single tests of a red gate.
type Tests struct {
	Failing int      `json:"failing"`
	From    int      `json:"from,omitempty"`    // how many failed when the run first counted any
	Names   []string `json:"names,omitempty"`   // the first few that fail
	Unbuilt []string `json:"unbuilt,omitempty"` // the first few suites that do not build
}

// String sums the tests up, as in "3 failing, from 12". It is "" for nil.
func (t *Tests) String() string {
	if t == nil {
		return ""
	}
	var parts []string
	if t.Failing > 0 || len(t.Unbuilt) == 0 {
		parts = append(parts, fmt.Sprintf("%d failing", t.Failing))
	}
	if len(parts) > 0 && t.From != t.Failing {
		parts = append(parts, fmt.Sprintf("from %d", t.From))
	}
	if len(t.Unbuilt) > 0 {
		parts = append(parts, text.List(t.Unbuilt, len(t.Unbuilt))+" not building")
	}
	return strings.Join(parts, ", ")
}

// An Outage is a check that used to pass on the last good state, and fails on it now. The fault lies
// outside the files: a server is down, or something is no longer installed.
type Outage struct {
	Gate   string `json:"gate,omitempty"` // "" for the score
	Output string `json:"output,omitempty"`
	Record string `json:"record,omitempty"` // as in GateResult
}

// Score is the mean of some readings of one state.
type Score struct {
	Mean     float64 `json:"mean"`
	Readings int     `json:"readings"`
	Name     string  `json:"name,omitempty"` // of the figure that the first reading chose; "" if a pattern did, or it is not known
	Unit     string  `json:"unit,omitempty"` // of the first reading, into which later ones are converted
	// Drift is the factor by which a change in the machine, since the first reading, has scaled Mean.
	// 0 is none.
	Drift float64 `json:"drift,omitempty"`
}

// Value returns the mean, or nil if there is no score.
func (s *Score) Value() *float64 {
	if s == nil {
		return nil
	}
	return &s.Mean
}

// Steady is Value as it would be had the machine not changed, which compares with earlier scores.
func (s *Score) Steady() *float64 {
	if s == nil || s.Drift == 0 {
		return s.Value()
	}
	return new(s.Mean / s.Drift)
}

// Noise pools how far repeated readings of the same state have lain apart.
type Noise struct {
	Squares   float64 `json:"squares,omitempty"`   // summed squared deviations
	Freedom   int     `json:"freedom,omitempty"`   // their degrees of freedom
	Unchecked int     `json:"unchecked,omitempty"` // steps measured only once since the last repeat
}

// Reinstalled: the setup has been run again, so what is installed agrees with the files.
type Reinstalled struct{ body }

// Rechecking: work that was rolled back through no fault of its own is to be judged again. A launch
// with no harness follows, if the work still applies.
type Rechecking struct {
	body
	Step      int      `json:"step"`
	Applies   bool     `json:"applies,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"` // files that have changed in the same places since
}

// Verified: the result of an accepted claim of done has been looked at as the person will get it.
type Verified struct {
	body
	Missing   []string `json:"missing,omitempty"` // the first few paths that the run made and the result lacks
	Problem   string   `json:"problem,omitempty"` // what fails on a clean copy
	Output    string   `json:"output,omitempty"`
	Refused   bool     `json:"refused,omitempty"`   // the claim is sent back for a repair
	Reinstall bool     `json:"reinstall,omitempty"` // the setup ran in the copy, and may have pointed something there
}

// WentBack: the held-out score prefers an earlier kept step, which becomes the last good state. The
// workspace holds its files already; the branch is moved after this is recorded.
type WentBack struct {
	body
	From        int      `json:"from"` // the kept step that is given up
	FromHoldout *float64 `json:"from_holdout,omitempty"`
	Tried       int      `json:"tried"` // how many steps it was chosen among
	Good        Good     `json:"good"`
	Holdout     HeldOut  `json:"holdout"`
	Reinstall   bool     `json:"reinstall,omitempty"` // as in Decided
}

package event

import (
	"slices"
	"strings"
)

// Good is a last good state: the files, the repository, and how they measured.
type Good struct {
	Snapshot  string       `json:"snapshot"`
	Trusted   string       `json:"trusted"`        // the latest snapshot whose .gitignore files are the person's
	Step      int          `json:"step,omitempty"` // the last kept step; 0 if none
	Git       *Git         `json:"git,omitempty"`
	Gates     []GateResult `json:"gates,omitempty"`
	Score     *Score       `json:"score,omitempty"`
	Notes     []string     `json:"notes,omitempty"`      // that steps have changed, and no commit has yet
	NotesKept bool         `json:"notes_kept,omitempty"` // a kept step is among those
	Tree      uint64       `json:"tree,omitempty"`       // a fingerprint of the files, notes aside
	Excludes  string       `json:"excludes,omitempty"`   // a digest of git's ignore rules from outside the work tree
}

// Red lists the gates that fail in this state.
func (g Good) Red() []GateResult {
	return slices.DeleteFunc(slices.Clone(g.Gates), func(r GateResult) bool { return r.Passed })
}

// Failing counts the tests that fail in this state, as far as they can be read.
func (g Good) Failing() (n int) {
	for _, gate := range g.Gates {
		if gate.Tests != nil {
			n += gate.Tests.Failing
		}
	}
	return n
}

// Unbuilt counts the suites that do not build in this state, and the red gates whose tests cannot be read.
func (g Good) Unbuilt() (n int) {
	for _, gate := range g.Red() {
		if n++; gate.Tests != nil {
			n += len(gate.Tests.Unbuilt) - 1
		}
	}
	return n
}

// Knows reports whether a gate has been run on this state.
func (g Good) Knows(gate string) bool {
	return slices.ContainsFunc(g.Gates, func(r GateResult) bool { return r.Name == gate })
}

// Git is what a rollback puts back in a repository. Branches are full ref names.
type Git struct {
	Branch      string `json:"branch,omitempty"` // "" for a detached HEAD
	Commit      string `json:"commit,omitempty"` // "" before the first commit
	Start       string `json:"start,omitempty"`  // the branch that the run started from
	StartCommit string `json:"start_commit,omitempty"`
	Index       string `json:"index,omitempty"` // names the saved copy

	Named       string   `json:"named,omitempty"`       // the branch that --branch has given to furrow
	Parent      string   `json:"parent,omitempty"`      // where the branch was before Commit was made
	Goal        string   `json:"goal,omitempty"`        // identifies the goal that the branch is for
	Uncommitted string   `json:"uncommitted,omitempty"` // names the saved list of the paths that the person has not committed
	Followers   []string `json:"followers,omitempty"`   // branches that the agent made, which are kept at Commit
	Modules     []Module `json:"modules,omitempty"`
	Nested      []string `json:"nested,omitempty"`  // the first few repositories inside this one in which kept steps changed files
	Behind      bool     `json:"behind,omitempty"`  // Commit may lack kept work
	Gone        bool     `json:"gone,omitempty"`    // the repository has been deleted
	Absorbed    Span     `json:"absorbed,omitzero"` // commits made in mid-step, not by the agent, whose files may yet be rolled back
}

// Span is the commits after one, up to another.
type Span struct {
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// Module is the state of a submodule.
type Module struct {
	Path  string `json:"path"`
	Stamp string `json:"stamp"` // of its repository's files, which need not be read again while it holds
	Git   Git    `json:"git"`
}

// Moved reports whether HEAD or a branch differs between two states of a repository. The index is
// left aside, since git status alone rewrites it.
func (g *Git) Moved(from *Git) bool {
	return g != nil && from != nil && (g.Branch != from.Branch || g.Commit != from.Commit || g.StartCommit != from.StartCommit)
}

// StartBranch returns the short name of the branch that the run started from, or "".
func (g *Git) StartBranch() string { return ShortBranch(g.Start) }

// ShortBranch returns a branch's name as people write it.
func ShortBranch(ref string) string { return strings.TrimPrefix(ref, "refs/heads/") }

// OwnPrefix starts the name of every branch that furrow makes.
const OwnPrefix = "refs/heads/furrow/"

// OwnBranch returns the short name of furrow's branch, or "" if it has none.
func (g *Git) OwnBranch() string {
	if g == nil || g.Gone || !strings.HasPrefix(g.Branch, OwnPrefix) && g.Branch != g.Named {
		return ""
	}
	return ShortBranch(g.Branch)
}

// Measured: the last good state was measured outside a step: at a start, after the person's
// edits, or to see whether an outage is over.
type Measured struct {
	body
	Generation   int      `json:"generation"`
	Good         Good     `json:"good"`
	Noise        Noise    `json:"noise,omitzero"`
	ScoreProblem string   `json:"score_problem,omitempty"`
	Outage       *Outage  `json:"outage,omitempty"`   // that stands from now on
	Probe        bool     `json:"probe,omitempty"`    // only to see whether it does
	Flaky        []string `json:"flaky,omitempty"`    // tests that flipped on a retry
	Detailed     bool     `json:"detailed,omitempty"` // red gates have their tests, and the score its unit
	Edited       []string `json:"edited,omitempty"`   // the first few paths that the person changed
	Origin       string   `json:"origin,omitempty"`   // the task directory that it has caught up with
	Left         string   `json:"left,omitempty"`     // the workspace, if it holds more than Good
	Quiet        bool     `json:"quiet,omitempty"`    // the results are no news
	Checks       string   `json:"checks"`             // a digest of the gates and score that were used
	Hooks        string   `json:"hooks,omitempty"`    // a digest of .git/config and the hooks
}

// Checking: the checks are about to run on the launch's work, which they may add to.
type Checking struct {
	body
	Snapshot string `json:"snapshot"`
}

// SetAside: the launch is not a step. Its files, if it changed any, stay for the next one.
type SetAside struct {
	body
	Changed  bool   `json:"changed,omitempty"`
	Snapshot string `json:"snapshot,omitempty"`
	Why      string `json:"why,omitempty"` // if the outcome does not say
}

// Decided: the launch has become a step. The workspace is brought into line after this is recorded.
type Decided struct {
	body
	Step       int      `json:"step"`
	Generation int      `json:"generation"`
	Verdict    Verdict  `json:"verdict"`
	Reason     string   `json:"reason,omitempty"`
	Failure    string   `json:"failure,omitempty"`   // the useful part of the output that decided it
	Exploring  bool     `json:"exploring,omitempty"` // pending on its score, not on a gate
	Broke      string   `json:"broke,omitempty"`     // the gate that it made worse
	Record     string   `json:"record,omitempty"`    // of that gate; see GateResult
	Flaky      []string `json:"flaky,omitempty"`     // tests that flipped on a retry
	Outage     *Outage  `json:"outage,omitempty"`    // that stands from now on
	Blameless  bool     `json:"blameless,omitempty"` // the checks could not tell, so the work is to be judged again
	Excused    bool     `json:"excused,omitempty"`   // it met an outage or had nothing to do, and says nothing of the agent's progress
	Rest       *Waiting `json:"rest,omitempty"`      // before the next step
	Progress   bool     `json:"progress,omitempty"`  // the score rose, or a gate got better

	Before   string   `json:"before"`   // the files as the step before left them, after any rollback
	Snapshot string   `json:"snapshot"` // the files as this step left them
	Tree     uint64   `json:"tree,omitempty"`
	Paths    []string `json:"paths,omitempty"` // the first few that differ from the last good state before it
	Changed  int      `json:"changed,omitempty"`
	Tests    []string `json:"tests,omitempty"` // files whose tests it leaves removed, skipped or weakened
	Added    int      `json:"added,omitempty"` // items, to the plan in Good

	Message  string   `json:"message,omitempty"`  // for the commit of kept or pending work, without trailers
	Products []string `json:"products,omitempty"` // the first few binaries and build products that it adds

	Score     *float64 `json:"score,omitempty"`
	Noise     Noise    `json:"noise,omitzero"`
	Good      Good     `json:"good"`                // the last good state from now on
	Settle    bool     `json:"settle,omitempty"`    // the workspace or its repository differs from Good
	Reinstall bool     `json:"reinstall,omitempty"` // what is installed may not match the files that stay

	Claim   Claim   `json:"claim,omitempty"`
	Refusal string  `json:"refusal,omitempty"` // why done was not accepted
	Stop    bool    `json:"stop,omitempty"`
	Why     string  `json:"why,omitempty"`
	Asks    []Ask   `json:"asks,omitempty"`
	Finding Finding `json:"finding,omitzero"`
}

// Counts reports whether the step says anything of the agent's progress. It does not if it met an
// outage, was cut off by the budget before it changed anything, or shows only a harness that is stuck.
func (j Decided) Counts(ended LaunchEnded) bool {
	hung := ended.Outcome == Timeout && j.Verdict == Idle && ended.Usage == Usage{}
	capped := ended.Outcome == Capped && j.Verdict == Idle
	return !hung && !capped && !j.Excused
}

// Claim is what became of a claim of done.
type Claim string

// The fates of a claim. The zero value means that none was made.
const (
	Accepted  Claim = "accepted"
	Refused   Claim = "refused"
	Unproven  Claim = "unproven"  // there is no gate, so the next step must claim it too
	Contested Claim = "contested" // tests were weakened, so the next claim must give a reason
)

// Finding is a suspicion of collapse, which the next prompt shows, or collapse itself.
type Finding struct {
	Kind      string `json:"kind"`
	Evidence  string `json:"evidence"`
	Collapsed bool   `json:"collapsed,omitempty"`
}

// Abandoned: work that was still pending at an end is to be rolled back.
type Abandoned struct {
	body
	Snapshot  string `json:"snapshot"`
	Good      Good   `json:"good"`
	Reinstall bool   `json:"reinstall,omitempty"` // as in Decided
}

// Parked: changes to the last good state are lifted out of the workspace for a moment, and are
// to be put back.
type Parked struct {
	body
	Base     string `json:"base"`
	Snapshot string `json:"snapshot"`
	Git      *Git   `json:"git,omitempty"`
}

// Settled: the workspace is as the last Decided, Abandoned or Parked event wanted it.
type Settled struct {
	body
	Reverted []string `json:"reverted,omitempty"` // the first few paths
	Count    int      `json:"count,omitempty"`
	Restore  string   `json:"restore,omitempty"` // what to give furrow restore to get them back
}

// Reviewed: the judge's opinion of the recent steps. Finding replaces the detector's.
type Reviewed struct {
	body
	Finding   Finding `json:"finding,omitzero"`
	Dismissed bool    `json:"dismissed,omitempty"`
	Opinion   string  `json:"opinion,omitempty"` // "" if the judge failed
}

// Progress returns how far the work has got, by the first gate that says.
func (g Good) Progress() string {
	for _, gate := range g.Gates {
		if gate.Progress != "" {
			return gate.Progress
		}
	}
	return ""
}

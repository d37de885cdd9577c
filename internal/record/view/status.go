// Package view turns a task's state and events into what people and scripts read: JSON, plain
// lines and the closing card. Every function is pure, and every string that it returns is safe
// for a terminal unless it is a JSON field.
package view

import (
	"cmp"
	"path/filepath"
	"time"

	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// Status is furrow status --json. docs/json.md describes the fields, which scripts rely on.
type Status struct {
	Dir        string      `json:"dir"`
	Goal       string      `json:"goal,omitempty"`
	State      state.Phase `json:"state"`
	Reason     string      `json:"reason,omitempty"`
	Detail     string      `json:"detail,omitempty"`
	Until      time.Time   `json:"until,omitzero"`
	PID        int         `json:"pid,omitempty"`
	Started    time.Time   `json:"started,omitzero"`
	Updated    time.Time   `json:"updated,omitzero"`
	Harness    string      `json:"harness,omitempty"`
	Payer      event.Payer `json:"payer,omitempty"`
	Sandbox    string      `json:"sandbox,omitempty"`
	Unconfined bool        `json:"unconfined,omitempty"`
	Steps      int         `json:"steps"`
	Kept       int         `json:"kept"`
	RolledBack int         `json:"rolled_back"`
	Used
	Harnesses     []HarnessSteps `json:"harnesses,omitempty"`
	Generations   []Generation   `json:"generations,omitempty"`
	Compared      []Compared     `json:"compared,omitempty"`
	Best          *Best          `json:"best,omitempty"`
	Result        string         `json:"result,omitempty"`
	Progress      string         `json:"progress,omitempty"`
	Plan          *Plan          `json:"plan,omitempty"`
	Findings      string         `json:"findings,omitempty"`
	RedGates      []string       `json:"red_gates,omitempty"`
	Failing       []RedGate      `json:"failing,omitempty"`
	Flaky         []string       `json:"flaky,omitempty"`
	Asks          []Ask          `json:"asks,omitempty"`
	FailedActions []FailedAction `json:"failed_actions,omitempty"`
	Quota         []Window       `json:"quota,omitempty"`
	Removed       []Removal      `json:"removed,omitempty"`
	Warnings      []string       `json:"warnings,omitempty"`
}

// Generation is one entry of Status.Generations.
type Generation struct {
	Number  int          `json:"number"`
	Dir     string       `json:"dir"`
	State   state.Phase  `json:"state"`
	Harness string       `json:"harness,omitempty"`
	Worker  string       `json:"worker,omitempty"`
	Cost    float64      `json:"cost_usd,omitempty"`
	Steps   int          `json:"steps"`
	Kept    int          `json:"kept"`
	From    int          `json:"from,omitempty"`
	Ended   event.Reason `json:"ended,omitempty"`
	Detail  string       `json:"detail,omitempty"`
	Score   *float64     `json:"score,omitempty"`
	Holdout *float64     `json:"holdout,omitempty"`
	Final   *float64     `json:"final_score,omitempty"`
	Tried   string       `json:"tried,omitempty"`
	Repeats int          `json:"repeats,omitempty"`
	Rank    int          `json:"rank,omitempty"`
	Reasons string       `json:"reasons,omitempty"`
	Merges  []int        `json:"merges,omitempty"`
	Found   bool         `json:"found,omitempty"`
	Removed bool         `json:"removed,omitempty"`

	ranked bool // by the reviewer
}

// Best is where the best result is. Step is 0 if that is the starting state.
type Best struct {
	Generation int      `json:"generation"`
	Step       int      `json:"step,omitempty"`
	Score      *float64 `json:"score,omitempty"`
	Holdout    *float64 `json:"holdout,omitempty"`
	Dir        string   `json:"dir"`
	Branch     string   `json:"branch,omitempty"`
}

// StatusOf describes the task in dir.
func StatusOf(dir string, u Update, now time.Time) Status {
	s, run := u.State, u.State.Run
	status := Status{
		Dir: dir, Goal: run.Title, State: s.Phase(u.Live), PID: u.PID,
		Started: seconds(run.Started), Updated: seconds(run.Mark),
		Harness: run.Harness, Payer: run.Payer, Sandbox: string(run.Sandbox), Unconfined: run.Sandbox == event.Unconfined,
		Steps: run.Steps, Kept: run.Verdicts.Kept, RolledBack: run.Verdicts.RolledBack, Used: usedOf(s.Used()),
		Harnesses: harnessSteps(run), Warnings: warningsOf(s), FailedActions: failedActionsOf(run),
		Removed: removalsOf(run), Plan: planOf(s), Findings: shown(s).Work.Findings, Compared: compare(s),
	}
	switch {
	case status.State == state.Waiting:
		status.Reason, status.Detail, status.Until = string(s.Waiting().Cause), s.Waiting().Detail, seconds(s.Waiting().Until)
	case status.State == state.Asking:
		status.Until = seconds(s.Asks.Open()[0].Deadline)
	case !u.Live && run.Open:
		status.Reason = "killed"
	case !u.Live:
		status.Reason, status.Detail = string(run.Closed.Reason), run.Closed.Detail
	}
	var ranks map[int]int
	if status.Result = resultPath(dir, s); len(s.Generations) > 1 {
		ranks = s.Ranks()
	}
	for _, found := range s.Found() {
		status.Generations = append(status.Generations, Generation{
			Number: found.Number, Dir: filepath.Join(dir, found.Dir), Ended: found.Ended, State: state.Ended, Detail: "it was here before furrow", Found: true,
		})
	}
	for _, g := range s.Generations {
		status.Generations = append(status.Generations, Generation{
			Number: g.Number, Dir: filepath.Join(dir, g.Dir), Steps: g.Steps, Kept: g.Kept, From: g.From,
			State: s.PhaseOf(g, u.Live), Harness: cmp.Or(g.Dealt, g.Harness), Cost: g.Usage.Cost, Worker: g.Place.Worker, Final: s.Finals.Final(g.Number),
			Ended: g.Ended, Detail: g.Detail, Score: g.Good.Score.Value(), Holdout: g.HoldoutScore(), Tried: g.Tried, Repeats: g.Repeats,
			ranked: g.Ranked(), Rank: ranks[g.Number], Reasons: g.Ranking.Reasons, Merges: g.Merges, Removed: g.Removed,
		})
	}
	if g, ok := s.Best(); ok {
		status.Best = &Best{
			Generation: g.Number, Step: g.Good.Step, Score: g.Good.Score.Value(), Holdout: g.HoldoutScore(),
			Dir: filepath.Join(dir, g.Dir), Branch: g.Good.Git.OwnBranch(),
		}
		status.Flaky, status.Progress = g.Flaky, g.Good.Progress()
		for _, gate := range g.Good.Gates {
			if !gate.Passed || g.Outage != nil && g.Outage.Gate == gate.Name {
				status.RedGates = append(status.RedGates, gate.Name)
			}
			if t := gate.Tests; t != nil {
				status.Failing = append(status.Failing, RedGate{Gate: gate.Name, Failing: t.Failing, From: t.From, Tests: t.Names, Unbuilt: t.Unbuilt})
			}
		}
	}
	for _, ask := range s.Asks.Open() {
		ask.Deadline = seconds(ask.Deadline)
		status.Asks = append(status.Asks, AskOf(ask.Ask))
	}
	for _, window := range s.Quota {
		if window.ResetsAt.After(now) {
			status.Quota = append(status.Quota, Window{window.Name, window.Used, window.ResetsAt})
		}
	}
	return status
}

func seconds(t time.Time) time.Time { return t.Truncate(time.Second) }

// NeedsPerson reports whether the task will get no further by itself.
func (s Status) NeedsPerson() bool {
	return len(s.Asks) > 0 || s.Reason == string(event.ForPerson) || s.Reason == string(event.ForDisk) || s.Reason == string(event.Errored)
}

package event

import (
	"time"

	"github.com/furrow/furrow/configs"
)

// The settings that a run records have types of their own, so that a change to the public ones in
// configs cannot change what is stored.

// Flags are configs.Flags as they are stored.
type Flags struct {
	Harness        string    `json:"harness,omitempty"`
	Fallback       []string  `json:"fallback,omitempty"`
	Model          string    `json:"model,omitempty"`
	Profile        string    `json:"profile,omitempty"`
	Gates          []string  `json:"gates,omitempty"`
	Setup          string    `json:"setup,omitempty"`
	Plan           string    `json:"plan,omitempty"`
	Review         string    `json:"review,omitempty"`
	ReviewModel    string    `json:"review_model,omitempty"`
	Branch         string    `json:"branch,omitempty"`
	Parallel       *int      `json:"parallel,omitempty"`
	On             []string  `json:"on,omitempty"`
	Merge          bool      `json:"merge,omitempty"`
	MaxSteps       *int      `json:"max_steps,omitempty"`
	MaxGenerations *int      `json:"max_generations,omitempty"`
	MaxTime        *Duration `json:"max_time,omitempty"`
	MaxCost        *float64  `json:"max_cost,omitempty"`
	Leftover       *Duration `json:"leftover,omitempty"`
}

// FlagsOf returns flags to be stored.
func FlagsOf(f configs.Flags) Flags {
	return Flags{
		Harness: f.Harness, Fallback: f.Fallback, Model: f.Model, Profile: f.Profile, Gates: f.Gates, Setup: f.Setup, Branch: f.Branch,
		Parallel: f.Parallel, Merge: f.Merge, MaxSteps: f.MaxSteps, MaxGenerations: f.MaxGenerations, MaxTime: (*Duration)(f.MaxTime), MaxCost: f.MaxCost,
		Leftover: (*Duration)(f.Leftover), Plan: f.Plan, Review: f.Review, ReviewModel: f.ReviewModel, On: f.On,
	}
}

// Given undoes FlagsOf.
func (f Flags) Given() configs.Flags {
	return configs.Flags{
		Harness: f.Harness, Fallback: f.Fallback, Model: f.Model, Profile: f.Profile, Gates: f.Gates, Setup: f.Setup, Branch: f.Branch,
		Parallel: f.Parallel, Merge: f.Merge, MaxSteps: f.MaxSteps, MaxGenerations: f.MaxGenerations, MaxTime: (*configs.Duration)(f.MaxTime), MaxCost: f.MaxCost,
		Leftover: (*configs.Duration)(f.Leftover), Plan: f.Plan, Review: f.Review, ReviewModel: f.ReviewModel, On: f.On,
	}
}

// RunBudget is configs.Budget as it is stored. Zero is no limit; a nil Cost depends on who is billed.
type RunBudget struct {
	Steps       int      `json:"steps,omitempty"`
	Generations int      `json:"generations,omitempty"`
	Time        Duration `json:"time,omitempty"`
	Tokens      int64    `json:"tokens,omitempty"`
	Cost        *float64 `json:"cost_usd,omitempty"`
}

// BudgetOf returns a budget to be stored.
func BudgetOf(b configs.Budget) RunBudget {
	return RunBudget{Steps: b.Steps, Generations: b.Generations, Time: Duration(b.Time), Tokens: b.Tokens, Cost: b.Cost}
}

// Dollars returns the cost budget, or 0 for none.
func (b RunBudget) Dollars() float64 { return configs.Budget{Cost: b.Cost}.Dollars() }

// Better is the direction in which a score improves: "higher" or "lower".
type Better string

// Gain returns by how much score is better than base; it is negative if score is worse.
func (b Better) Gain(score, base float64) float64 { return configs.Better(b).Gain(score, base) }

// Duration is stored as text, such as "1h30m".
type Duration time.Duration

// Std returns d as the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

func (d Duration) String() string { return configs.Duration(d).String() }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(stored []byte) error {
	span, err := time.ParseDuration(string(stored))
	*d = Duration(span)
	return err
}

// Sources returns the texts that the run's settings came from.
func (r RunOpened) Sources() configs.Sources {
	return configs.Sources{Task: r.Source, Personal: r.Personal}
}

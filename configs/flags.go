package configs

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Flags are settings given on the command line. They win over furrow.toml, and last as long as
// the run. A nil or empty field was not given.
type Flags struct {
	Harness        string    `json:"harness,omitempty"`  // a harness's name, or a command line
	Fallback       []string  `json:"fallback,omitempty"` // each like Harness; in place of the file's
	Model          string    `json:"model,omitempty"`
	Profile        string    `json:"profile,omitempty"`
	Gates          []string  `json:"gates,omitempty"` // in addition to the file's
	Setup          string    `json:"setup,omitempty"`
	Plan           string    `json:"plan,omitempty"`
	Review         string    `json:"review,omitempty"` // like Harness
	ReviewModel    string    `json:"review_model,omitempty"`
	Branch         string    `json:"branch,omitempty"` // for furrow loop
	Parallel       *int      `json:"parallel,omitempty"`
	On             []string  `json:"on,omitempty"` // the workers that run the commands; "any" is all of them
	Merge          bool      `json:"merge,omitempty"`
	MaxSteps       *int      `json:"max_steps,omitempty"`
	MaxGenerations *int      `json:"max_generations,omitempty"`
	MaxTime        *Duration `json:"max_time,omitempty"`
	MaxCost        *float64  `json:"max_cost,omitempty"`
	Leftover       *Duration `json:"leftover,omitempty"`
}

// Over returns the flags of a resumed run: each one given now replaces the earlier one.
func (f Flags) Over(earlier Flags) Flags {
	keep(&f.Harness, earlier.Harness)
	keep(&f.Model, earlier.Model)
	keep(&f.Profile, earlier.Profile)
	keep(&f.Branch, earlier.Branch)
	keep(&f.Setup, earlier.Setup)
	keep(&f.Plan, earlier.Plan)
	keep(&f.Review, earlier.Review)
	keep(&f.ReviewModel, earlier.ReviewModel)
	keep(&f.Parallel, earlier.Parallel)
	keep(&f.Merge, earlier.Merge)
	keep(&f.MaxSteps, earlier.MaxSteps)
	keep(&f.MaxGenerations, earlier.MaxGenerations)
	keep(&f.MaxTime, earlier.MaxTime)
	keep(&f.MaxCost, earlier.MaxCost)
	keep(&f.Leftover, earlier.Leftover)
	if len(f.Fallback) == 0 {
		f.Fallback = earlier.Fallback
	}
	if len(f.On) == 0 {
		f.On = earlier.On
	}
	if len(f.Gates) == 0 {
		f.Gates = earlier.Gates
	}
	return f
}

// Args writes the flags as they would be typed.
func (f Flags) Args() []string {
	args := slices.Concat(arg("harness", &f.Harness), arg("model", &f.Model), arg("profile", &f.Profile))
	for _, fallback := range f.Fallback {
		args = append(args, "--fallback", fallback)
	}
	for _, gate := range f.Gates {
		args = append(args, "--gate", gate)
	}
	if len(f.On) > 0 {
		args = append(args, "--on", strings.Join(f.On, ","))
	}
	if f.Merge {
		args = append(args, "--merge")
	}
	args = slices.Concat(args, arg("plan", &f.Plan), arg("review", &f.Review), arg("review-model", &f.ReviewModel))
	return slices.Concat(args, arg("setup", &f.Setup), arg("branch", &f.Branch), arg("parallel", f.Parallel), arg("max-steps", f.MaxSteps), arg("max-generations", f.MaxGenerations),
		arg("max-time", f.MaxTime), arg("max-cost", f.MaxCost), arg("leftover", f.Leftover))
}

func arg[T any](name string, value *T) []string {
	if value == nil || fmt.Sprint(*value) == "" {
		return nil
	}
	return []string{"--" + name, fmt.Sprint(*value)}
}

// keep fills a field that has no value.
func keep[T comparable](field *T, otherwise T) {
	var zero T
	if *field == zero {
		*field = otherwise
	}
}

func set[T any](field *T, given *T) {
	if given != nil {
		*field = *given
	}
}

// With returns the configuration as the flags change it.
func (c Config) With(f Flags) (Config, error) {
	if f.Harness != "" {
		agent, err := agentFromFlag("--harness", f.Harness)
		if err != nil {
			return c, err
		}
		// Another harness has no use for this one's executable, model or arguments.
		if named := c.Harness.Name != "" || c.Harness.Command != ""; named && agent.Name != c.Harness.Name || agent.Command != "" {
			c.Harness.Agent = agent
		}
		c.Harness.Name = agent.Name
	}
	if f.Harness != "" || f.Model != "" { // either asks for one harness
		c.Generations.Harnesses = nil
	}
	if len(f.Fallback) > 0 {
		var err error
		if c.Harness.Fallback, err = fallbacksFromFlag(f.Fallback, c.Harness.Fallback); err != nil {
			return c, err
		}
	}
	keep(&f.Model, c.Harness.Model)
	keep(&f.Profile, c.Harness.Profile)
	c.Harness.Model, c.Harness.Profile = f.Model, f.Profile

	c.Gates = slices.Clone(c.Gates)
	for _, run := range f.Gates {
		gate := Gate{Name: run, Run: run, Timeout: defaultGateTimeout, When: everyStep}
		switch i := slices.IndexFunc(c.Gates, func(g Gate) bool { return g.Run == run }); {
		case i >= 0:
			c.Gates[i].When = everyStep // the flag asks for it at every step
		case slices.ContainsFunc(c.Gates, func(g Gate) bool { return g.Name == run }):
			gate.Name = "--gate " + run // results go by name
			fallthrough
		default:
			c.Gates = append(c.Gates, gate)
		}
	}
	c.Loop.Setup, c.Loop.Plan = cmp.Or(f.Setup, c.Loop.Setup), cmp.Or(f.Plan, c.Loop.Plan)
	var err error
	if c.Review, err = c.Review.with(f); err != nil {
		return c, err
	}
	c.Loop.Branch, c.Result.Merge = f.Branch, c.Result.Merge || f.Merge
	set(&c.Generations.Parallel, f.Parallel)
	set(&c.Budget.Steps, f.MaxSteps)
	set(&c.Budget.Generations, f.MaxGenerations)
	set(&c.Budget.Time, f.MaxTime)
	set(&c.Quota.Leftover, f.Leftover)
	if f.MaxCost != nil {
		c.Budget.Cost = f.MaxCost
	}
	return c, f.check()
}

func (f Flags) check() error {
	switch {
	case f.Parallel != nil && (*f.Parallel < 1 || *f.Parallel > MostParallel):
		return fmt.Errorf("--parallel takes a number of generations, from 1 to %d", MostParallel)
	case f.MaxSteps != nil && *f.MaxSteps < 0:
		return errors.New("--max-steps cannot be negative; 0 is no limit")
	case f.MaxGenerations != nil && *f.MaxGenerations < 0:
		return errors.New("--max-generations cannot be negative; 0 is no limit")
	case f.MaxCost != nil && (!(*f.MaxCost >= 0) || math.IsInf(*f.MaxCost, 0)):
		return errors.New("--max-cost takes a number of US dollars; 0 is no limit")
	case slices.ContainsFunc(f.Gates, func(run string) bool { return strings.TrimSpace(run) == "" }):
		return errors.New(`--gate needs a command, like --gate "go test ./..."`)
	}
	return nil
}

// fallbacksFromFlag reads --fallback. One that the file has too keeps its settings from there.
func fallbacksFromFlag(values []string, inFile []Agent) (fallbacks []Agent, err error) {
	for _, value := range values {
		agent, err := agentFromFlag("--fallback", value)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(inFile, func(a Agent) bool { return a.Name == agent.Name && a.Command == agent.Command }); i >= 0 {
			agent = inFile[i]
		}
		fallbacks = append(fallbacks, agent)
	}
	return fallbacks, nil
}

// agentFromFlag reads a flag like --harness: a single word is a name, anything with a slash or a space a command.
func agentFromFlag(flag, value string) (Agent, error) {
	if strings.TrimSpace(value) == "" {
		return Agent{}, fmt.Errorf("%s needs a harness's name or a command line, like %s codex", flag, flag)
	}
	if strings.ContainsAny(value, "/ ") {
		return Agent{Command: value}, nil
	}
	if problem := choiceProblem(value, harnessNames()); problem != "" {
		return Agent{}, fmt.Errorf("%s %s", flag, problem)
	}
	return Agent{Name: value}, nil
}

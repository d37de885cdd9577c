package daemon

import (
	"errors"
	"fmt"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/proc"
	"github.com/furrow/furrow/internal/harness"
)

// checkBudget checks the settings as the order's flags change them.
func (o Order) checkBudget(cfg configs.Config, dir string) error {
	cfg, err := cfg.With(o.Flags)
	if err != nil {
		return err
	}
	return checkBudget(cfg, dir, o.Env)
}

// checkBudget refuses settings under which a scheduled run could go on for ever.
func checkBudget(cfg configs.Config, dir string, env proc.Env) error {
	const remedy = `set [budget] steps or time in furrow.toml, like time = "3h"`
	b := cfg.Budget
	switch {
	case b.Steps > 0 || b.Time > 0 || cfg.Quota.Leftover > 0 || b.Generations > 0 && cfg.Generations.StepsEach > 0:
		return nil
	case b.Tokens == 0 && b.Dollars() == 0 && b.Generations > 0:
		return errors.New("a budget of generations does not bound a scheduled run, since one generation can go on for ever: " + remedy)
	case b.Tokens == 0 && b.Dollars() == 0:
		return errors.New("a scheduled run needs a budget, or one night could use up the week: " + remedy)
	}
	env, err := cfg.Environment(dir, env)
	if err != nil {
		return err
	}
	choices, _ := cfg.Agents()
	for _, choice := range choices {
		h, err := harness.Open(choice, cfg.Harness, dir, env)
		if err != nil {
			return err
		}
		if binds := b.Tokens > 0 && h.Traits.Tokens || b.Dollars() > 0 && h.Traits.Cost; !binds || h.Traits.Optional {
			return fmt.Errorf("the budget cannot bind a scheduled run, since the harness %s does not report what it counts: %s", h.Name, remedy)
		}
	}
	return nil
}

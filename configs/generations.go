package configs

import (
	"fmt"
	"slices"
)

// MostParallel is how many generations may run side by side, and how many harnesses may be dealt out.
const MostParallel = 64

// Agents lists the harnesses that generations are dealt, and then the fallbacks, which they share.
func (c Config) Agents() (agents []Agent, dealt int) {
	own := c.Generations.Harnesses
	if len(own) == 0 {
		return c.Harness.Choices(), 1
	}
	return Harness{Agent: c.Harness.Agent, Fallback: slices.Concat(own, c.Harness.Fallback)}.Choices()[1:], len(own)
}

func (c Config) checkGenerations(lines keyLines) error {
	g := c.Generations
	if g.Parallel < 1 || g.Parallel > MostParallel {
		return lines.errorf("generations.parallel", "parallel is a number of generations, from 1 to %d", MostParallel)
	}
	if len(g.Harnesses) > MostParallel {
		return lines.errorf("generations.harnesses", "harnesses takes at most %d", MostParallel)
	}
	for i, agent := range g.Harnesses {
		switch key := fmt.Sprintf("generations.harnesses.%d", i); {
		case agent.Name != "" && agent.Command != "":
			return lines.errorf(key+".command", "a harness has a name or a command, not both; remove one")
		case agent.Name == "" && agent.Command == "" && agent.Model == "":
			return lines.errorf(key, "each of the harnesses needs a name, a command or a model")
		}
	}
	return nil
}

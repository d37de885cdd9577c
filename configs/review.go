package configs

import (
	"cmp"
	"fmt"
	"strings"
)

// maxRubricSize keeps a rubric from crowding the work out of a reviewer's context.
const maxRubricSize = 64 << 10

// Review is the [review] table. There is no reviewer unless it has a name, a command or a model.
type Review struct {
	Agent
	When   string `toml:"when" choices:"done step"`
	Rubric string `toml:"rubric"`
}

// EveryStep reports whether each kept step is reviewed, and not only a claim of done.
func (r Review) EveryStep() bool { return r.When == everyStep }

// Reviewer returns the reviewer, if there is one. As with a fallback, a model alone is one of the harness's.
func (c Config) Reviewer() (reviewer Agent, ok bool) {
	r := c.Review.Agent
	return Harness{Agent: c.Harness.Agent, Fallback: []Agent{r}}.Choices()[1], r.Name != "" || r.Command != "" || r.Model != ""
}

// WithJudgeDefault turns the collapse judge on where there is a reviewer, unless the settings, whose text
// this is, say otherwise.
func (c Config) WithJudgeDefault(s Sources) Config {
	_, lines, _ := s.merge(nil) // Parse has reported any error
	if _, ok := c.Reviewer(); ok && !lines.has("collapse.judge") {
		c.Collapse.Judge = true
	}
	return c
}

// ReadRubric reads the rubric of the task in dir, or returns "" if it has none.
func (r Review) ReadRubric(dir string) (string, error) {
	if r.Rubric == "" {
		return "", nil
	}
	rubric, err := readText(Resolve(dir, r.Rubric), maxRubricSize)
	if err != nil {
		return "", fmt.Errorf("%w; correct rubric under [review]", err)
	}
	return strings.TrimSpace(rubric), nil
}

// with applies --review and --review-model. A reviewer that the file has too keeps its settings from there.
func (r Review) with(f Flags) (Review, error) {
	if f.Review != "" {
		agent, err := agentFromFlag("--review", f.Review)
		if err != nil {
			return r, err
		}
		if agent.Name != r.Name || agent.Command != r.Command {
			r.Agent = agent
		}
	}
	r.Model = cmp.Or(f.ReviewModel, r.Model)
	return r, nil
}

func (c Config) checkReview(lines keyLines) error {
	if c.Review.Name != "" && c.Review.Command != "" {
		return lines.errorf("review.command", "a reviewer has a name or a command, not both; remove one")
	}
	return nil
}

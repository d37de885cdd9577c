package loop

import (
	"context"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/collapse"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop/prompt"
)

// retrospect returns the event that ends the generation: what it tried, and whether an earlier
// generation had tried the same.
func (c *circles) retrospect(ctx context.Context, end End) (event.GenerationEnded, error) {
	s := c.ledger.Lane()
	g := s.Generation
	ended := event.GenerationEnded{Generation: g.Number, Reason: end.Reason, Detail: end.Detail}
	steps, err := c.pastSteps(math.MaxInt, 0)
	if err != nil {
		return ended, err
	}
	if ended.Tried = approach(steps); !c.ws.Nested || len(g.Merges) > 0 || len(steps) == 0 {
		return ended, nil
	}
	sketch, err := c.sketch(g)
	if err != nil {
		return ended, err
	}
	ended.Sketch = sketch
	earlier := slices.DeleteFunc(slices.Clone(c.permit.Briefing.Earlier), func(other prompt.Approach) bool {
		return other.Tried == "" || other.Number == g.From
	})
	if i := slices.IndexFunc(earlier, func(other prompt.Approach) bool { return sketch.Repeats(other.Sketch) }); i >= 0 {
		ended.Repeats = earlier[i].Number
	} else if c.Config.Collapse.Enabled && c.Config.Collapse.Judge && len(earlier) > 0 {
		ended.Repeats, err = c.sameIdea(ctx, s, last(earlier, 10))
	}
	if errors.Is(err, errInterrupted) {
		err = nil
	}
	return ended, err
}

// approach describes a generation by its first, middle and last kept steps, in the agent's words.
func approach(steps []pastStep) string {
	if kept := slices.DeleteFunc(slices.Clone(steps), func(p pastStep) bool { return p.decided.Verdict != event.Kept }); len(kept) > 0 {
		steps = kept
	}
	if len(steps) == 0 {
		return ""
	}
	var lines []string
	for _, past := range []pastStep{steps[0], steps[len(steps)/2], steps[len(steps)-1]} {
		line := text.Line(past.ended.Summary, 160)
		if line == "" {
			line = "worked on " + text.List(past.decided.Paths, past.decided.Changed)
		}
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// sketch sums up what a generation added to the files that it started from, notes aside.
func (c *circles) sketch(g state.Generation) (collapse.Sketch, error) {
	const most = 8 << 20
	added := patch(c.Site.Store, g.Start, g.Good.Snapshot)
	defer added.Close()
	content, err := io.ReadAll(io.LimitReader(added, most))
	return collapse.SketchOf(func(yield func(string, []byte) bool) {
		for file := range strings.SplitSeq("\n"+string(content), "\ndiff --git ") {
			if path, added := snapshot.AddedLines(file); len(added) > 0 && !c.ws.IsNote(path) && !yield(path, added) {
				return
			}
		}
	}), err
}

// sameIdea asks the judge which earlier generation, if any, had this one's idea.
func (c *circles) sameIdea(ctx context.Context, s state.Lane, earlier []prompt.Approach) (int, error) {
	data, err := c.recentSteps(s, 0)
	if err != nil {
		return 0, err
	}
	data.Earlier = earlier
	opinion, err := c.consult(ctx, data.Comparison)
	if found := regexp.MustCompile(`(?im)^\W*verdict\W*same\D*(\d+)`).FindStringSubmatch(opinion); found != nil {
		number, _ := strconv.Atoi(found[1])
		if slices.ContainsFunc(earlier, func(g prompt.Approach) bool { return g.Number == number }) {
			return number, err
		}
	}
	return 0, err
}

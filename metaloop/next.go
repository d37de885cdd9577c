package metaloop

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop"
)

// mostBarren is how many generations running may end with no kept step.
const mostBarren = 3

// runIsOver decides whether the run is past opening generations. It is over once those that it has are.
func runIsOver(s state.State, c configs.Config, cancelled bool, now time.Time) (loop.End, bool) {
	switch {
	case merging(s):
		return endOfMerge(s)
	case s.Run.MergeOnly:
		return loop.End{Reason: event.Exhausted, Detail: "fewer than two of the generations are still there to merge"}, true
	case s.Run.Generation == 0:
		return loop.End{}, false
	}
	end, limit := endOfRun(s, 0, now), s.Run.Budget.Generations
	switch after := endAfterAny(s, c); {
	case after.Reason != "":
		end = after
	case s.Run.Barren >= mostBarren:
		end = loop.End{Reason: event.Exhausted, Detail: fmt.Sprintf("%d generations running kept no step", mostBarren)}
	case limit > 0 && s.Run.Generations >= limit:
		end = loop.End{Reason: event.Budget, Detail: fmt.Sprintf("the budget of %s is used up", text.Count(limit, "generation"))}
	case cancelled:
		end = loop.End{Reason: event.Stopped}
	}
	return end, end.Reason != ""
}

// endAfterAny returns the end that a generation has brought the run to, if one has. Done wins.
func endAfterAny(s state.State, c configs.Config) (end loop.End) {
	for _, g := range s.Generations {
		counts := g.Number == s.Run.Generation || s.Run.SideBySide && g.Run == s.Run.Number
		if after := placeOf(s.Run.RunOpened).endAfter(g, c); counts && g.Ended != "" && after.Reason != "" && end.Reason != event.Done {
			end = after
		}
	}
	return end
}

// hasFreePlace reports whether the run could do with another generation. Siblings wait until the first is
// ready for a step: they then inherit its measurements, taken on a quiet machine, and a bad set-up fails only once.
func hasFreePlace(s state.State, c configs.Config, lanes lanes) bool {
	ready := s.Run.Steps > 0
	for _, lane := range lanes {
		if ready = ready || lane.wasReady; lane.closed.Reason != "" {
			return false
		}
	}
	return len(s.Run.Active) == 0 || len(s.Run.Active) < c.Generations.Parallel && ready && s.Run.Stop == nil
}

// deal returns the harness whose turn it is: the one that the fewest generations have had for this goal.
// A generation from an earlier run keeps its own.
func deal(s state.State, generation int, labels []string, now time.Time) string {
	if len(labels) < 2 {
		return ""
	}
	had := map[string]int{}
	for _, g := range s.Generations {
		if g.Number == generation && slices.Contains(labels, g.Dealt) {
			return g.Dealt
		}
		if g.GoalDigest == s.Run.GoalDigest {
			had[g.Dealt]++
		}
	}
	free := slices.DeleteFunc(slices.Clone(labels), func(label string) bool { block, _ := s.Block(label); return block.ResetsAt.After(now) })
	if len(free) > 0 { // or in the end every place would wait for the one at its limit
		labels = free
	}
	return slices.MinFunc(labels, func(a, b string) int { return had[a] - had[b] })
}

// onDisk is what the choice of a generation needs to know of the task directory.
type onDisk struct {
	prefix  string
	highest int                    // among the generation directories
	exists  func(path string) bool // relative to the task directory
	worked  []int                  // the generation directories that hold work
	linked  int                    // the one that generation_best leads to, or 0
}

func (r *run) onDisk() onDisk {
	exists := func(path string) bool { return disk.Exists(filepath.Join(r.Task.Dir, path)) }
	hasRecord := len(r.journal.State().Generations) > 0 // then a directory that the person has made is not taken for work
	return onDisk{r.Site.Prefix, r.Site.Highest(), exists, r.Site.Worked(hasRecord), generations.LinkedBest(r.Task.Dir)}
}

// openGeneration records the next generation. Its directory is made afterwards, by loop.Open.
func (r *run) openGeneration(s state.State) (err error) {
	place, origin := placeOf(r.opened), s.Run.Origin
	opened, lineage, isNew := place.choose(s, r.Config, r.onDisk())
	if origin.Snapshot == "" {
		if origin, err = place.saveOrigin(r.Site, r.earlierOrigin); err != nil {
			return fmt.Errorf("save the task directory: %w", err)
		}
	}
	if origin.Snapshot != s.Run.Origin.Snapshot {
		if err := r.journal.Append(append([]event.Body{origin}, r.adviseSharing(s, origin)...)...); err != nil {
			return err
		}
	}
	if isNew {
		r.made = append(r.made, opened.Generation)
		if opened, err = r.Site.Seed(opened.Generation, origin, lineage); err != nil {
			return err
		}
		opened.Dir = cmp.Or(r.rehearsalDir, opened.Dir)
	} else if opened.Found {
		opened.Origin, opened.Commit = origin.Snapshot, r.Site.ForkOf(opened.Dir, origin)
	}
	opened.Harness = deal(s, opened.Generation, r.Roster.Dealt(), r.Now())
	return r.journal.Update(func(now state.State) ([]event.Body, error) {
		if from, _ := now.Generation(opened.From); isNew && from.Good.Snapshot != lineage.From.Good.Snapshot {
			return nil, nil // that sibling has moved on meanwhile, so the place is filled afresh
		}
		return []event.Body{opened}, nil
	})
}

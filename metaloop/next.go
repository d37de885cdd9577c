package metaloop

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop"
)

// mostBarren is how many generations running may end with no kept step.
const mostBarren = 3

// runIsOver decides, between two generations, whether there is to be another.
func runIsOver(s state.State, c configs.Config, cancelled bool, now time.Time) (loop.End, bool) {
	if s.Run.Generation == 0 {
		return loop.End{}, false
	}
	end, limit := endOfRun(s, now), s.Run.Budget.Generations
	switch after := placeOf(s.Run.RunOpened).endAfter(s.Current(), c); {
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

// onDisk is what the choice of a generation needs to know of the task directory.
type onDisk struct {
	prefix  string
	highest int                    // among the generation directories
	exists  func(path string) bool // relative to the task directory
}

func (r *run) onDisk() onDisk {
	return onDisk{r.Site.Prefix, r.Site.Highest(), func(path string) bool { return disk.Exists(filepath.Join(r.Task.Dir, path)) }}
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
		if err := r.journal.Append(origin); err != nil {
			return err
		}
	}
	if r.made = isNew; isNew {
		if opened, err = r.Site.Seed(opened.Generation, origin, lineage); err != nil {
			return err
		}
		opened.Dir = cmp.Or(r.rehearsalDir, opened.Dir)
	}
	return r.journal.Append(opened)
}

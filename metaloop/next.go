package metaloop

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/disk"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/state"
	"github.com/furrow/furrow/internal/text"
	"github.com/furrow/furrow/loop"
)

// mostBarren is how many generations running may end with no kept step.
const mostBarren = 3

// runIsOver decides, between two generations, whether there is to be another.
func runIsOver(s state.State, c configs.Config, cancelled bool, now time.Time) (loop.End, bool) {
	g, limit := s.Current(), s.Run.Budget.Generations
	end := endOfRun(s, now)
	switch {
	case s.Run.Generation == 0:
		return loop.End{}, false
	case g.Ended == event.Done && (c.Loop.OnDone == "end" || s.Run.InPlace):
		end = loop.End{Reason: event.Done, Detail: g.Detail}
	case s.Run.InPlace && g.Ended == event.StepLimit:
		end = loop.End{Reason: event.Budget, Detail: g.Detail}
	case s.Run.InPlace:
		end = loop.End{Reason: g.Ended, Detail: g.Detail}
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

// choose decides where the run works next: in a generation that exists already, in a directory that
// furrow has no record of, or in a new one with some lineage.
func choose(s state.State, c configs.Config, dir onDisk) (opened event.GenerationOpened, lineage generations.Lineage, isNew bool) {
	number := 0
	var latest state.Generation
	for _, g := range s.Generations {
		if number = max(number, g.Number); !g.InPlace() {
			latest = g
		}
	}
	if s.Run.InPlace {
		// Its snapshots are of no use once the workspace has another root.
		if i := slices.IndexFunc(s.Generations, func(g state.Generation) bool { return g.InPlace() && g.Prefix == dir.prefix }); i >= 0 {
			return event.GenerationOpened{Generation: s.Generations[i].Number}, lineage, false
		}
		return event.GenerationOpened{Generation: number + 1, Dir: ".", Prefix: dir.prefix}, lineage, false
	}

	if name := generations.DirName(s.Rescue); s.Rescue > 0 && dir.exists(name) {
		return event.GenerationOpened{Generation: s.Rescue, Dir: name}, lineage, false
	}
	first := s.Run.Generation == 0 && !s.Run.Fresh
	if c.Anima != nil && dir.highest > number {
		latest = state.Generation{Dir: generations.DirName(dir.highest)}
		if first && !dir.exists(filepath.Join(latest.Dir, generations.AnimaStop)) {
			return event.GenerationOpened{Generation: dir.highest, Dir: latest.Dir}, lineage, false
		}
	}
	if first && latest.Number != 0 && dir.exists(latest.Dir) && canGoOn(latest, c, dir) {
		return event.GenerationOpened{Generation: latest.Number}, lineage, false
	}
	return event.GenerationOpened{Generation: max(number, dir.highest) + 1}, lineageOf(s, c, latest), true
}

func canGoOn(g state.Generation, c configs.Config, dir onDisk) bool {
	if c.Anima != nil && (g.Ended != "" || dir.exists(filepath.Join(g.Dir, generations.AnimaStop))) {
		return false
	}
	limit := c.Generations.StepsEach
	return g.Steps > 0 && slices.Contains([]event.Reason{"", event.Done}, g.Ended) && (limit == 0 || g.Steps < limit)
}

func lineageOf(s state.State, c configs.Config, previous state.Generation) generations.Lineage {
	lineage := generations.Lineage{Previous: previous}
	best, _ := s.Best()
	switch from := c.Generations.From; {
	case from == "last":
		lineage.From, lineage.KeepNotes = previous, true
	case (from == "best" || from == "alternate" && previous.From == 0) && !best.InPlace():
		lineage.From = best
	}
	return lineage
}

func (r *run) onDisk() onDisk {
	return onDisk{r.Site.Prefix, r.Site.Highest(), func(path string) bool { return disk.Exists(filepath.Join(r.Task.Dir, path)) }}
}

// openGeneration records the next generation. Its directory is made afterwards, by loop.Open.
func (r *run) openGeneration(s state.State) (err error) {
	opened, lineage, isNew := choose(s, r.Config, r.onDisk())
	origin := s.Run.Origin
	if origin.Snapshot == "" && !s.Run.InPlace {
		if origin, err = r.Site.SaveOrigin(r.earlierOrigin); err != nil {
			return fmt.Errorf("save the task directory: %w", err)
		}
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

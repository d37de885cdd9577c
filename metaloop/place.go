package metaloop

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/loop"
)

// A place is where a run's generations work. It holds all that differs between furrow loop and furrow run
// for the coordinator; generations.Layout holds the same for one workspace.
type place interface {
	// onDone is what done leads to, unless the settings say.
	onDone(c configs.Config) string
	// fit returns the settings, less what does not apply here.
	fit(c configs.Config, given event.Flags) (configs.Config, error)
	// choose decides where the run works next: in a generation that exists already, in a directory that
	// furrow has no record of, or in a new one with some lineage.
	choose(s state.State, c configs.Config, dir onDisk) (opened event.GenerationOpened, lineage generations.Lineage, isNew bool)
	// endAfter returns how the run ends now that a generation has, or the zero End if another may follow.
	endAfter(g state.Generation, c configs.Config) loop.End
	// claim keeps other runs out of what this one works in.
	claim(site *generations.Site) (release func(), err error)
	// saveOrigin saves what new generations are copied from, if they are.
	saveOrigin(site *generations.Site, earlier event.OriginSaved) (event.OriginSaved, error)
}

func placeOf(opened event.RunOpened) place {
	if opened.InPlace {
		return checkout{}
	}
	return copies{}
}

// checkout is the person's own directory, in which there is one generation.
type checkout struct{}

func (checkout) onDone(configs.Config) string { return "end" }

func (checkout) fit(c configs.Config, given event.Flags) (configs.Config, error) {
	if given.Parallel != nil && *given.Parallel > 1 {
		return c, errors.New("there is only one generation in place: use furrow run for several side by side")
	}
	c.Generations.Parallel, c.Result.Merge = 1, false
	c.Generations.Harnesses = c.Generations.Harnesses[:min(1, len(c.Generations.Harnesses))]
	return c, nil
}

func (checkout) choose(s state.State, _ configs.Config, dir onDisk) (event.GenerationOpened, generations.Lineage, bool) {
	// Its snapshots are of no use once the workspace has another root.
	if i := slices.IndexFunc(s.Generations, func(g state.Generation) bool { return g.InPlace() && g.Prefix == dir.prefix }); i >= 0 {
		return event.GenerationOpened{Generation: s.Generations[i].Number}, generations.Lineage{}, false
	}
	return event.GenerationOpened{Generation: highestKnown(s) + 1, Dir: ".", Prefix: dir.prefix}, generations.Lineage{}, false
}

func (checkout) endAfter(g state.Generation, _ configs.Config) loop.End {
	if g.Ended == event.StepLimit {
		return loop.End{Reason: event.Budget, Detail: g.Detail}
	}
	return loop.End{Reason: g.Ended, Detail: g.Detail}
}

func (checkout) claim(site *generations.Site) (func(), error) { return site.ClaimTree() }

func (checkout) saveOrigin(*generations.Site, event.OriginSaved) (event.OriginSaved, error) {
	return event.OriginSaved{}, nil
}

// copies are generation_1, generation_2 and so on, in the task directory.
type copies struct{}

func (copies) onDone(c configs.Config) string {
	if len(c.Gates) == 0 && c.Score.Target == nil { // nothing could confirm it, so it is worth another try
		return "next"
	}
	return "end"
}

func (copies) fit(c configs.Config, _ event.Flags) (configs.Config, error) { return withMerge(c) }

func (copies) choose(s state.State, c configs.Config, dir onDisk) (opened event.GenerationOpened, lineage generations.Lineage, isNew bool) {
	if name := generations.DirName(s.Rescue); s.Rescue > 0 && dir.exists(name) {
		return event.GenerationOpened{Generation: s.Rescue, Dir: name}, lineage, false
	}
	if merging(s) {
		best, _ := s.Generation(s.Run.Merging.Of[0])
		return event.GenerationOpened{Generation: max(highestKnown(s), dir.highest) + 1}, generations.Lineage{From: best}, true
	}
	if found := foundStart(s, c, dir); found > 0 {
		return fromFound(s, c, dir, found)
	}
	all := slices.DeleteFunc(slices.Clone(s.Generations), func(g state.Generation) bool { return g.InPlace() || g.Removed })
	resumable, previous := all[max(0, len(all)-c.Generations.Parallel):], predecessor(s, all)
	first, conventions := (s.Run.Generation == 0 || s.Run.Generations < c.Generations.Parallel) && !s.Run.Fresh, c.Conventions()
	stopped := func(g state.Generation) bool {
		return conventions.ByDirectory && (g.Ended != "" || dir.exists(filepath.Join(g.Dir, conventions.StopFile)))
	}
	if conventions.ByDirectory && dir.highest > highestKnown(s) {
		if resumable, previous = nil, (state.Generation{Dir: generations.DirName(dir.highest)}); first && !stopped(previous) {
			return event.GenerationOpened{Generation: dir.highest, Dir: previous.Dir}, lineage, false
		}
	}
	for _, g := range resumable {
		hadItsTurn := s.IsActive(g.Number) || s.Run.Generation != 0 && g.Run == s.Run.Number && g.Ended != ""
		if first && !hadItsTurn && dir.exists(g.Dir) && !stopped(g) && canGoOn(g, c) {
			return event.GenerationOpened{Generation: g.Number}, lineage, false
		}
	}
	return event.GenerationOpened{Generation: max(highestKnown(s), dir.highest) + 1}, lineageOf(s, c, previous), true
}

func (copies) endAfter(g state.Generation, c configs.Config) loop.End {
	if g.Ended == event.Done && c.Loop.OnDone == "end" || g.Ended == event.Blocked {
		return loop.End{Reason: g.Ended, Detail: g.Detail}
	}
	return loop.End{}
}

func (copies) claim(*generations.Site) (func(), error) { return func() {}, nil } // the task's lock is enough

func (copies) saveOrigin(site *generations.Site, earlier event.OriginSaved) (event.OriginSaved, error) {
	return site.SaveOrigin(earlier)
}

func highestKnown(s state.State) (number int) {
	for _, g := range s.Generations {
		number = max(number, g.Number)
	}
	return number
}

// predecessor returns the generation whose place a new one takes, or the zero value.
func predecessor(s state.State, all []state.Generation) (previous state.Generation) {
	if g, ok := s.Generation(s.Run.LastEnded); ok && s.Run.SideBySide {
		return g
	}
	for _, g := range all {
		if !s.IsActive(g.Number) || g.Found && previous.Number == 0 { // its siblings are not to begin again
			previous = g
		}
	}
	return previous
}

func canGoOn(g state.Generation, c configs.Config) bool {
	limit := c.Generations.StepsEach
	return (g.Steps > 0 || g.Found) && slices.Contains([]event.Reason{"", event.Done, event.Blocked}, g.Ended) && (limit == 0 || g.Steps < limit)
}

func lineageOf(s state.State, c configs.Config, previous state.Generation) generations.Lineage {
	lineage := generations.Lineage{Previous: previous}
	best, _ := s.Best()
	if s.IsActive(best.Number) && best.Good.Step == 0 && !best.Found { // it has nothing to hand on yet
		best = state.Generation{}
	}
	lastWasFresh := previous.From == 0
	if len(s.Run.Active) > 0 {
		lastWasFresh = s.Current().From == 0
	}
	switch from := c.Generations.From; {
	case from == "last":
		lineage.From, lineage.KeepNotes = previous, true
	case (from == "best" || from == "alternate" && lastWasFresh) && !best.InPlace():
		lineage.From = best
	}
	return lineage
}

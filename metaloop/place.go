package metaloop

import (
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

func (copies) choose(s state.State, c configs.Config, dir onDisk) (opened event.GenerationOpened, lineage generations.Lineage, isNew bool) {
	if name := generations.DirName(s.Rescue); s.Rescue > 0 && dir.exists(name) {
		return event.GenerationOpened{Generation: s.Rescue, Dir: name}, lineage, false
	}
	var latest state.Generation
	for _, g := range s.Generations {
		if !g.InPlace() {
			latest = g
		}
	}
	first, conventions := s.Run.Generation == 0 && !s.Run.Fresh, c.Conventions()
	stopped := func(g state.Generation) bool {
		return conventions.ByDirectory && (g.Ended != "" || dir.exists(filepath.Join(g.Dir, conventions.StopFile)))
	}
	if conventions.ByDirectory && dir.highest > highestKnown(s) {
		if latest = (state.Generation{Dir: generations.DirName(dir.highest)}); first && !stopped(latest) {
			return event.GenerationOpened{Generation: dir.highest, Dir: latest.Dir}, lineage, false
		}
	}
	if first && latest.Number != 0 && dir.exists(latest.Dir) && !stopped(latest) && canGoOn(latest, c) {
		return event.GenerationOpened{Generation: latest.Number}, lineage, false
	}
	return event.GenerationOpened{Generation: max(highestKnown(s), dir.highest) + 1}, lineageOf(s, c, latest), true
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

func canGoOn(g state.Generation, c configs.Config) bool {
	limit := c.Generations.StepsEach
	return g.Steps > 0 && slices.Contains([]event.Reason{"", event.Done, event.Blocked}, g.Ended) && (limit == 0 || g.Steps < limit)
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

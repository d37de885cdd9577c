package metaloop

import (
	"slices"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/state"
)

// A task that was copied has generations of which furrow has no record.

// foundStart returns the one of those that a run is to go on from, or 0.
func foundStart(s state.State, c configs.Config, dir onDisk) int {
	if len(dir.worked) == 0 || c.Generations.From == "fresh" || c.Conventions().ByDirectory || s.Run.Generation != 0 {
		return 0
	}
	start := slices.Max(dir.worked)
	// Only in a single line does the last hold the work of all before it.
	if inLine := c.Generations.From == "last" && c.Generations.Parallel == 1; !inLine && slices.Contains(dir.worked, dir.linked) {
		start = dir.linked
	}
	if slices.ContainsFunc(s.Generations, func(g state.Generation) bool { return g.Number >= start && !g.InPlace() }) {
		return 0
	}
	return start
}

// fromFound carries on in a found generation or, for a fresh run, in a new one with its files.
func fromFound(s state.State, c configs.Config, dir onDisk, found int) (opened event.GenerationOpened, lineage generations.Lineage, isNew bool) {
	g := state.Generation{Number: found, Dir: generations.DirName(found), Found: true}
	if _, taken := s.Generation(found); !s.Run.Fresh && !taken {
		return event.GenerationOpened{Generation: g.Number, Dir: g.Dir, Found: true}, lineage, false
	}
	lineage = generations.Lineage{From: g, Previous: g, KeepNotes: c.Generations.From == "last"}
	return event.GenerationOpened{Generation: max(highestKnown(s), dir.highest) + 1}, lineage, true
}

// holdsLink reports whether generation_best stays with a found generation. Nothing says how that compares
// with the best on record, unless the best has grown from a found one or is finished.
func holdsLink(s state.State, c configs.Config, linked int, best state.Generation) bool {
	_, known := s.Generation(linked)
	return linked > 0 && !known && !best.Found && best.Ended != event.Done && !s.Run.Fresh && !c.Conventions().ByDirectory
}

// onFound mends the link to the best, and says what becomes of generations with no record.
func (r *run) onFound(s state.State, n *notices) error {
	if r.opened.InPlace {
		return nil
	}
	aside, err := r.Site.RelinkBest()
	if aside != "" {
		n.say("generation_best had become a directory, as scp -r makes it, and is to be a link again; you may delete the directory, which is now %s", aside)
	}
	if !r.opened.Resumed {
		s.Run = state.Run{}
	}
	const noRecord = "furrow has no record of the generations here (is this a copy, or was its state deleted?), "
	switch start := foundStart(s, r.Config, r.onDisk()); {
	case start > 0:
		n.say(noRecord+"and goes on from the files in %s; to bring a task's history and costs too, move it with furrow export", generations.DirName(start))
	case len(s.Generations) == 0 && r.Site.Highest() > 0 && !r.Config.Conventions().ByDirectory:
		n.warn(noRecord + `and leaves them as they are; to carry on from them, set from = "best" under [generations]`)
	}
	if linked := generations.LinkedBest(r.Task.Dir); r.Config.Generations.From == "fresh" && !r.opened.Fresh && holdsLink(s, r.Config, linked, state.Generation{}) {
		n.say("generation_best stays with %s until a new generation is done, or you remove the link", generations.DirName(linked))
	}
	return err
}

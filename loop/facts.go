package loop

import (
	"slices"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/backpressure/weaken"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/pattern"
	"github.com/furrow/furrow/internal/collapse"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/state"
)

// gather finds the facts of a step, and what it made as the collapse detector reads it.
func (c *checker) gather(s state.Lane, work generations.Work) (f backpressure.Facts, made collapse.Step, err error) {
	g := s.Generation
	f = backpressure.Facts{
		Paths: snapshot.Paths(work.Substantial), Notes: len(work.Changes) > len(work.Substantial), Oversize: work.Oversize, Strays: work.Strays,
		Good: g.Good, Noise: g.Noise, Outage: g.Outage, Flaky: g.Flaky, Repairs: g.Repairs, Explored: g.Explored,
		Signals: s.Launch.Ended.Signals, TestsQueried: g.ThisRun.TestsQueried, Lacks: c.lacksResult(),
	}
	if g.ThisRun.Last != nil {
		f.LastClaim = g.ThisRun.Last.Claim
	}
	if f.Weakened, err = c.weakenedTests(s, work); err != nil {
		return f, made, err
	}
	if f.Plan, err = c.planner.facts(s, work); err != nil {
		return f, made, err
	}
	if f.Shrunk, err = c.shrunk(work); err != nil {
		return f, made, err
	}
	if c.Config.Collapse.Enabled || c.Config.Limits.MaxLines > 0 {
		made, err = readPatch(c.Site.Store, g.Left, work.Snapshot)
	}
	whole := made
	if err == nil && c.Config.Limits.MaxLines > 0 && g.Left != g.Good.Snapshot {
		whole, err = readPatch(c.Site.Store, g.Good.Snapshot, work.Snapshot) // pending steps count as one
	}
	for _, file := range whole.Files {
		if !c.ws.IsNote(file.Path) {
			f.Lines += file.Added + file.Removed
		}
	}
	return f, made, err
}

// shrunk lists the append-only files that the work has not kept whole.
func (c *checker) shrunk(work generations.Work) (paths []string, err error) {
	appendOnly := pattern.New(c.Config.Limits.AppendOnly...).Under(c.ws.Prefix, true)
	changed := slices.DeleteFunc(slices.Clone(work.Substantial), func(change snapshot.Change) bool { return change.Old == nil || !appendOnly.Covers(change.Path, false) })
	err = c.Site.Store.EachChange(changed, 1<<62, func(change snapshot.Change, before, after []byte) {
		if change.New == nil || !backpressure.KeepsLines(before, after) {
			paths = append(paths, change.Path)
		}
	})
	return paths, err
}

// largestTest is as much of a test file as is compared.
const largestTest = 4 << 20

// weakenedTests finds the tests that were there when the run began, and that the work has removed,
// skipped or weakened.
func (c *checker) weakenedTests(s state.Lane, work generations.Work) ([]weaken.Finding, error) {
	g, isTest := s.Generation, c.checks(nil).IsTest()
	if len(g.Tests) == 0 && !slices.ContainsFunc(snapshot.Paths(work.Substantial), isTest) {
		return nil, nil
	}
	changes, err := c.ws.Between(s.WorkStart, work.Snapshot)
	if err != nil {
		return nil, err
	}
	changes = slices.DeleteFunc(changes, func(change snapshot.Change) bool { return !isTest(change.Path) })
	for i, change := range changes {
		if id, theirs := g.ThisRun.Edited[change.Path]; theirs { // what the person changes is not held against the agent
			edited, err := c.Site.Store.Load(id)
			if err != nil {
				return nil, err
			}
			changes[i].Old = edited.File(change.Path)
		}
	}
	var files []weaken.File
	err = c.Site.Store.EachChange(changes, largestTest, func(change snapshot.Change, before, after []byte) {
		files = append(files, weaken.File{Path: change.Path, Before: before, After: after})
	})
	return weaken.Find(files), err
}

func pathsOf(findings []weaken.Finding) (paths []string) {
	for _, finding := range findings {
		paths = append(paths, finding.Path)
	}
	slices.Sort(paths)
	return few(slices.Compact(paths))
}

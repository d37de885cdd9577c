package loop

import (
	"slices"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/backpressure/weaken"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/collapse"
	"github.com/furrow/furrow/internal/pattern"
	"github.com/furrow/furrow/internal/snapshot"
	"github.com/furrow/furrow/internal/state"
)

// gather finds the facts of a step, and what it made as the collapse detector reads it.
func (l *Loop) gather(s state.State, work generations.Work) (f backpressure.Facts, made collapse.Step, err error) {
	g := s.Current()
	f = backpressure.Facts{
		Paths: snapshot.Paths(work.Substantial), Notes: len(work.Changes) > len(work.Substantial), Oversize: work.Oversize,
		Good: g.Good, Noise: g.Noise, Outage: g.Outage, Flaky: g.Flaky, Repairs: g.Repairs, Explored: g.Explored,
		Signals: s.Launch.Ended.Signals, TestsQueried: g.Stint.TestsQueried,
	}
	if g.Stint.Last != nil {
		f.LastClaim = g.Stint.Last.Claim
	}
	if f.Weakened, err = l.weakenedTests(s, work); err != nil {
		return f, made, err
	}
	if f.Shrunk, err = l.shrunk(work); err != nil {
		return f, made, err
	}
	if l.Config.Collapse.Enabled || l.Config.Limits.MaxLines > 0 {
		made, err = l.readPatch(g.Left, work.Snapshot)
	}
	whole := made
	if err == nil && l.Config.Limits.MaxLines > 0 && g.Left != g.Good.Snapshot {
		whole, err = l.readPatch(g.Good.Snapshot, work.Snapshot) // pending steps count as one
	}
	for _, file := range whole.Files {
		if !l.ws.IsNote(file.Path) {
			f.Lines += file.Added + file.Removed
		}
	}
	return f, made, err
}

// shrunk lists the append-only files that the work has not kept whole.
func (l *Loop) shrunk(work generations.Work) (paths []string, err error) {
	appendOnly := pattern.New(l.Config.Limits.AppendOnly...).Under(l.ws.Prefix, true)
	changed := slices.DeleteFunc(slices.Clone(work.Substantial), func(c snapshot.Change) bool { return c.Old == nil || !appendOnly.Covers(c.Path, false) })
	err = l.Store.EachChange(changed, 1<<62, func(c snapshot.Change, before, after []byte) {
		if c.New == nil || !backpressure.KeepsLines(before, after) {
			paths = append(paths, c.Path)
		}
	})
	return paths, err
}

// largestTest is as much of a test file as is compared.
const largestTest = 4 << 20

// weakenedTests finds the tests that were there when the run began, and that the work has removed,
// skipped or weakened.
func (l *Loop) weakenedTests(s state.State, work generations.Work) ([]weaken.Finding, error) {
	g, isTest := s.Current(), l.judge(nil).IsTest()
	if len(g.Tests) == 0 && !slices.ContainsFunc(snapshot.Paths(work.Substantial), isTest) {
		return nil, nil
	}
	start := g.Stint.Start
	if from, _ := s.Generation(g.From); from.Run == s.Run.Number { // it carries on that one's work
		start = s.Run.Origin.Snapshot
	}
	changes, err := l.ws.Between(start, work.Snapshot)
	if err != nil {
		return nil, err
	}
	changes = slices.DeleteFunc(changes, func(c snapshot.Change) bool { return !isTest(c.Path) })
	for i, c := range changes {
		if id, theirs := g.Stint.Edited[c.Path]; theirs { // what the person changes is not held against the agent
			edited, err := l.Store.Load(id)
			if err != nil {
				return nil, err
			}
			changes[i].Old = edited.File(c.Path)
		}
	}
	var files []weaken.File
	err = l.Store.EachChange(changes, largestTest, func(c snapshot.Change, before, after []byte) {
		files = append(files, weaken.File{Path: c.Path, Before: before, After: after})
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

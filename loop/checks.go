package loop

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/backpressure/suite"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/collapse"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/logs"
	"github.com/furrow/furrow/internal/record/state"
)

// A checker runs checks in the workspace or in a copy, and leaves the files as they were.
type checker struct {
	*scope
	confinement *confinement
	keeper      *keeper
	planner     *planner
	usual       map[string]time.Duration // the longest that each check's command has taken
}

type runCheck func(context.Context, backpressure.Check) (backpressure.Ran, error)

func (c *checker) checks(run runCheck) backpressure.Checks {
	return backpressure.Checks{Config: c.Config, Prefix: c.ws.Prefix, Run: run, Records: backpressure.Records(c.Task.GateRecords())}
}

// checking calls use with checks that run on a bench, and afterwards puts the files back. Their
// output goes to a launch's log, or nowhere for launch 0.
func (c *checker) checking(b *bench, use func(backpressure.Checks) error) error {
	b.checker, b.log, b.found = c, io.Discard, b.work
	if b.launch > 0 {
		file := logsOf(c.Task).Create(b.launch, logs.Checks)
		defer file.Close()
		b.log = file
	}
	var ran trail
	checks := c.checks(ran.record(b.run))
	checks.Sources = suite.Sources{
		Before: func(word string) []suite.Place { return c.search(b.good.Snapshot, word) },
		After:  func(word string) []suite.Place { return c.search(b.work.Snapshot, word) },
	}
	err := use(checks)
	if err = cmp.Or(b.close(), err); err != nil {
		return err
	}
	return c.ws.SortOut(b.work, func() (bool, error) {
		fmt.Fprintln(b.log, "== once more, to tell what the checks write from what was saved meanwhile")
		b.built = 0
		whole, err := ran.repeat(b.run)
		if !whole && err == nil && c.Site.Rehearsing != "" { // a dry run leaves no record of what it took out
			return false, cmp.Or(b.close(), c.ws.OweUnsorted())
		}
		return whole, cmp.Or(b.close(), err)
	})
}

// search finds a word in a snapshot, notes aside. If that fails, no test passes for a new one.
func (c *checker) search(id, word string) (places []suite.Place) {
	matches, err := c.Site.Store.Search(id, word)
	c.Log.Dropped("search for a test", err)
	for _, match := range matches {
		if !c.ws.IsNote(match.File) {
			places = append(places, suite.Place(match))
		}
	}
	return places
}

// A hearing is a step's work, and what became of it.
type hearing struct {
	work   generations.Work // with what the gates have fixed
	made   collapse.Step
	facts  backpressure.Facts
	ruling backpressure.Ruling

	reinstall bool // what is installed may not match the files that stay
}

// hear runs the checks, and then puts the files back as the step left them.
func (c *checker) hear(ctx context.Context, s state.Lane, work generations.Work) (h hearing, err error) {
	g := s.Generation
	if h.facts, h.made, err = c.gather(s, work); err != nil {
		return h, err
	}
	b := &bench{launch: s.Launch.Launch, good: g.Good, work: work, manifests: c.ws.NeedSetup(work.Substantial)}
	if g.Pending() && !b.manifests { // it may have changed one back
		changes, err := c.ws.Between(g.Left, work.Snapshot)
		if b.manifests = c.ws.NeedSetup(changes); err != nil {
			return h, err
		}
	}
	err = c.checking(b, func(checks backpressure.Checks) (err error) {
		if verdict, _ := checks.Limits(h.facts); verdict == "" && (len(h.facts.Paths) > 0 || h.facts.Signals.Done) {
			fixed, err := checks.Fix(ctx)
			if err == nil && fixed {
				h.facts, h.made, err = c.gather(s, b.work)
			}
			if err != nil {
				h.ruling, err = checks.Cut(ctx, h.facts, err)
				return err
			}
		}
		if h.ruling, err = checks.Step(ctx, h.facts); err == nil && (h.ruling.Failure != "" || h.ruling.Outage != nil) && c.Task.DiskIsLow() {
			return disk.ErrFull // the failure may be the disk's, not the step's
		}
		return err
	})
	if h.work, h.reinstall = b.work, b.needsSetup(theWork); h.ruling.Verdict.RolledBack() {
		h.reinstall = b.needsSetup(theControl)
	}
	if h.ruling.Verdict == event.Idle && g.Outage == nil && !h.facts.Signals.Done {
		if ignored := c.ignoredSince(work, s.Launch.At); len(ignored) > 0 {
			h.ruling.Reason = fmt.Sprintf("it changed only ignored files (%s), which are neither saved nor judged; "+
				"if they are the work, add them to track under [loop]", text.List(ignored, len(ignored)))
		}
	}
	return h, err
}

// inCopy calls use with checks that run in a directory that fill makes, and that is then thrown away.
func (c *checker) inCopy(r role, fill func(dir string) error, use func(backpressure.Checks) error) error {
	if files, temp := c.confinement.copyDirs(); c.away == nil || r == asHoldout { // a worker makes its own
		defer func() { c.Log.Removed(disk.RemoveAll(c.confinement.copyDir)) }()
		if err := os.MkdirAll(temp, 0o700); err != nil {
			return err
		}
		if err := fill(files); err != nil {
			return fmt.Errorf("copy the result: %w", err)
		}
	}
	return use(c.checks(func(ctx context.Context, check backpressure.Check) (backpressure.Ran, error) {
		if r == asHoldout {
			check.Label += ", for the held-out data"
		} else {
			check.Label += ", on a clean copy"
		}
		return c.run(ctx, r, check, io.Discard)
	}))
}

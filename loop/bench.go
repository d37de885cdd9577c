package loop

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/record/event"
)

// A bench runs checks in the workspace, on some work or, as a control, on the last good state. Both
// are run in the same place, so that they meet the same conditions. Checks run the agent's code, so
// each is watched for changes to protected paths, and none sees another's edits to the files.
type bench struct {
	checker *checker
	launch  int // 0 outside a step
	log     io.Writer
	good    event.Good
	work    generations.Work

	control *generations.Work // the last good state, while the workspace holds that
	found   generations.Work  // the files as the last check found them
	last    *startedCheck     // nil if no check has run since the files were put back

	builders []backpressure.Check // gates that have written something that later checks may use
	built    int                  // how many of them have run on the files that are there now

	manifests bool  // the work changes what the setup installs
	installed *side // for which the setup last ran
}

type startedCheck struct {
	backpressure.Check
	at time.Time
}

// A side is one of the two states that a bench compares.
type side int

const (
	theWork side = iota
	theControl
)

// present returns what the workspace should hold, and which side that is.
func (b *bench) present() (generations.Work, side) {
	if b.control != nil {
		return *b.control, theControl
	}
	return b.work, theWork
}

// run is backpressure.Checks.Run.
func (b *bench) run(ctx context.Context, check backpressure.Check) (backpressure.Ran, error) {
	if err := b.tidy(check.Retry); err != nil {
		return backpressure.Ran{}, err
	}
	if err := b.swap(check); err != nil {
		return backpressure.Ran{}, err
	}
	setup := backpressure.SetupCheck(b.checker.Config)
	if check.Label == setup.Label {
		return b.start(ctx, check)
	}
	if _, side := b.present(); b.needsSetup(side) {
		ran, err := b.prepare(ctx, setup)
		if err != nil || !ran.OK() { // then the check has failed too
			ran.Output = "The setup failed: " + setup.Command + "\n" + ran.Output
			return ran, err
		}
	}
	for ; b.built < len(b.builders) && b.builders[b.built].Label != check.Label; b.built++ {
		if _, err := b.prepare(ctx, b.builders[b.built]); err != nil {
			return backpressure.Ran{}, err
		}
	}
	return b.start(ctx, check)
}

// needsSetup reports whether what is installed may be for the other side.
func (b *bench) needsSetup(s side) bool {
	return b.manifests && (b.installed == nil || *b.installed != s)
}

// prepare runs a check for what it installs or builds.
func (b *bench) prepare(ctx context.Context, check backpressure.Check) (backpressure.Ran, error) {
	ran, err := b.start(ctx, check)
	if err == nil {
		err = b.tidy(false)
	}
	return ran, err
}

func (b *bench) start(ctx context.Context, check backpressure.Check) (ran backpressure.Ran, err error) {
	c := b.checker
	files, side := b.present()
	b.last = &startedCheck{check, time.Now()}
	if side == theControl {
		check.Label += ", on the last good state"
	}
	ran, err = c.run(ctx, asCheck, check, b.log)
	if b.last.Label == backpressure.SetupCheck(c.Config).Label {
		if b.installed = nil; err == nil && ran.OK() {
			b.installed = &side
		}
	}
	if err != nil {
		return ran, err
	}
	touched, err := c.ws.Rollback.Touched(files)
	switch {
	case err == nil && len(touched) > 0:
		err = &backpressure.Tampered{Label: check.Label, Paths: touched}
	case err == nil && check.Keep:
		ran.Wrote, err = b.keep()
	}
	return ran, err
}

// keep takes the files as they are for the work.
func (b *bench) keep() (changed bool, err error) {
	c := b.checker
	fixed, err := c.ws.CaptureStep(b.good, c.ledger.Lane().Launch.Step)
	if err != nil {
		return false, err
	}
	changed, err = c.ws.Differs(fixed, b.work.Snapshot)
	fixed.Oversize, fixed.Strays = slices.Concat(b.work.Oversize, fixed.Oversize), b.work.Strays
	b.work, b.found, b.last = fixed, fixed, nil
	return changed, err
}

// tidy undoes the last check's edits. What it added stays, unless it is to be tried again.
func (b *bench) tidy(retry bool) error {
	last, ws := b.last, b.checker.ws
	if last == nil {
		return nil
	}
	if retry {
		return b.putBack(b.found)
	}
	files, _ := b.present()
	edited, left, err := ws.Rollback.PutBackEdits(files)
	if err != nil {
		return err
	}
	isLast := func(c backpressure.Check) bool { return c.Label == last.Label }
	if i := slices.IndexFunc(b.builders, isLast); i >= 0 {
		b.built = max(b.built, i+1)
	} else if last.Gate && (len(left.Changes) > 0 || len(b.checker.ignoredSince(left, last.at)) > 0) {
		b.builders = append(b.builders, last.Check)
		b.built = len(b.builders)
	}
	if b.found = left; edited.Snapshot == left.Snapshot {
		return nil
	}
	return b.checker.keeper.reportPutBack(edited, b.launch, b.log)
}

func (b *bench) putBack(files generations.Work) error {
	left, err := b.checker.ws.Rollback.PutBack(files)
	if err != nil || len(left.Changes) == 0 {
		return err
	}
	return b.checker.keeper.reportPutBack(left, b.launch, b.log)
}

// swap brings in the side that a check is to run on. The work is parked meanwhile, so that the next
// start brings it back if this one is killed.
func (b *bench) swap(check backpressure.Check) error {
	if check.Control == (b.control != nil) || len(b.work.Substantial) == 0 {
		return nil
	}
	if b.built = 0; b.control != nil {
		return b.close()
	}
	c := b.checker
	if err := b.close(); err != nil {
		return err
	}
	parked := event.Parked{Base: b.good.Snapshot, Snapshot: b.work.Snapshot}
	if check.Gate { // some go by git's list of files
		parked.Git = c.keeper.gitNow(b.good)
	}
	if err := c.ledger.Append(parked); err != nil {
		return err
	}
	if _, err := c.ws.Rollback.RollBack(b.good); err != nil {
		return err
	}
	if parked.Git != nil {
		if _, err := c.ws.Branch.RestoreGit(b.good.Git); c.Task.ForWantOfRoom(err) || gitWasKilled(err) {
			return err // otherwise the files will have to do
		}
	}
	control, err := c.ws.Capture(b.good, "the last good state")
	b.control, b.found = &control, control
	return err
}

// close leaves the workspace with the work, and nothing that a check wrote.
func (b *bench) close() error {
	if files, _ := b.present(); b.last != nil {
		if err := b.putBack(files); err != nil {
			return err
		}
	}
	parked := b.control != nil
	if b.control, b.found, b.last = nil, b.work, nil; !parked {
		return nil
	}
	return b.checker.keeper.settle(b.checker.ledger.Lane())
}

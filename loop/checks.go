package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/furrow/furrow/backpressure"
	"github.com/furrow/furrow/backpressure/suite"
	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/custody"
	"github.com/furrow/furrow/internal/disk"
	"github.com/furrow/furrow/internal/event"
	"github.com/furrow/furrow/internal/logs"
	"github.com/furrow/furrow/internal/snapshot"
	"github.com/furrow/furrow/internal/text"
)

type runCheck func(context.Context, backpressure.Check) (backpressure.Ran, error)

func (l *Loop) judge(run runCheck) backpressure.Judge {
	return backpressure.Judge{Config: l.Config, Prefix: l.ws.Prefix, Run: run, Records: l.records()}
}

func (l *Loop) records() backpressure.Records { return backpressure.Records(l.Task.Path("gates")) }

// checking lends use a judge whose checks run on a bench, and afterwards puts the files back. Their
// output goes to a launch's log, or nowhere for launch 0.
func (l *Loop) checking(b *bench, use func(backpressure.Judge) error) error {
	b.loop, b.log, b.found = l, io.Discard, b.work
	if b.launch > 0 {
		file := l.logs().Create(b.launch, logs.Checks)
		defer file.Close()
		b.log = file
	}
	var ran trail
	j := l.judge(ran.record(b.run))
	j.Sources = suite.Sources{
		Before: func(word string) []suite.Place { return l.search(b.good.Snapshot, word) },
		After:  func(word string) []suite.Place { return l.search(b.work.Snapshot, word) },
	}
	err := use(j)
	if err = cmp.Or(b.close(), err); err != nil || l.Rehearsing != "" {
		return err
	}
	return l.ws.SortOut(b.work, func() (bool, error) {
		fmt.Fprintln(b.log, "== once more, to tell what the checks write from what was saved meanwhile")
		b.built = 0
		whole, err := ran.repeat(b.run)
		return whole, cmp.Or(b.close(), err)
	})
}

// A trail is the checks that have run on a bench, each once.
type trail struct {
	runs     []func(runCheck) (backpressure.Ran, error)
	checks   []backpressure.Check
	cutShort bool // one has timed out, or failed to run
}

func (t *trail) record(run runCheck) runCheck {
	return func(ctx context.Context, check backpressure.Check) (backpressure.Ran, error) {
		same := func(other backpressure.Check) bool {
			return other.Label == check.Label && other.Control == check.Control
		}
		if !check.Keep && !slices.ContainsFunc(t.checks, same) {
			t.checks = append(t.checks, check)
			t.runs = append(t.runs, func(run runCheck) (backpressure.Ran, error) { return run(ctx, check) })
		}
		ran, err := run(ctx, check)
		t.cutShort = t.cutShort || ran.TimedOut || err != nil
		return ran, err
	}
}

// repeat runs the checks again, and reports whether each came to its end both times.
func (t *trail) repeat(run runCheck) (whole bool, err error) {
	if t.cutShort {
		return false, nil
	}
	for _, again := range t.runs {
		switch ran, err := again(run); {
		case ran.TimedOut || errors.Is(err, errInterrupted) || errors.As(err, new(*backpressure.Overtime)) || errors.As(err, new(*backpressure.Tampered)):
			return false, nil
		case err != nil:
			return false, err
		}
	}
	return true, nil
}

// search finds a word in a snapshot, notes aside. If that fails, no test passes for a new one.
func (l *Loop) search(id, word string) (places []suite.Place) {
	matches, _ := l.Store.Search(id, word)
	for _, match := range matches {
		if !l.ws.IsNote(match.File) {
			places = append(places, suite.Place(match))
		}
	}
	return places
}

// reportPutBack says where to find what changed while the checks ran. In place, the workspace has told
// the person already. In a copy that they have had to themselves it may be theirs too.
func (l *Loop) reportPutBack(left generations.Work, launch int, log io.Writer) error {
	paths := snapshot.Paths(left.Changes)
	where := "furrow restore " + left.Snapshot[:snapshot.ShortID] + " --to DIR"
	inPlace := l.Journal.State().Run.InPlace
	theirs := launch == 0 && !l.built && (!inPlace || l.Rehearsing != "")
	if theirs && l.Rehearsing != "" { // whose snapshots are about to be thrown away
		var err error
		if where, err = l.ws.Rescue(left); err != nil {
			return err
		}
	}
	report := fmt.Sprintf("put back %s, which changed while the checks ran; for those changes: %s", text.List(paths, len(paths)), where)
	if fmt.Fprintln(log, "==", report); theirs {
		return l.Journal.Append(event.Notice{Text: report})
	}
	return nil
}

// custody runs the agent's code, and afterwards undoes what that did to the goal and the settings.
func (l *Loop) custody(do func() error) error {
	s := l.Journal.State()
	files, err := custody.Save(l.Task, l.inCustody(), func(path string) bool {
		// Only a file that exists can be made read-only, and a link to one can be replaced.
		return l.Sandbox != nil && (!s.Run.InPlace || disk.Exists(path) && disk.RealPath(path) == path)
	})
	if err == nil && !slices.Equal(files, s.TaskFiles) {
		err = l.Journal.Append(event.TaskFilesSaved{Files: files})
	}
	if err != nil {
		return err
	}
	err = do()
	notices, checkErr := custody.Check(l.Task, files)
	return errors.Join(err, checkErr, l.Journal.Append(notices...))
}

// inCustody names the files that steer the task, and those that would at the next start if the agent
// made them.
func (l *Loop) inCustody() []string {
	names := []string{configs.FileName, configs.AnimaEnvName}
	if goal, inside := disk.Inside(l.Task.Dir, l.GoalFile); inside {
		names = append(names, goal)
		if i := slices.Index(configs.GoalNames(), goal); i > 0 && l.Config.Anima == nil {
			names = append(names, configs.GoalNames()[:i]...)
		}
	}
	return names
}

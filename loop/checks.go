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
	j := l.judge(b.run)
	j.Sources = suite.Sources{
		Before: func(word string) []suite.Place { return l.search(b.good.Snapshot, word) },
		After:  func(word string) []suite.Place { return l.search(b.work.Snapshot, word) },
	}
	err := use(j)
	return cmp.Or(b.close(), err)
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

// reportPutBack says where to find what changed while the checks ran. Outside a step, and in a
// directory where the person works, that may be theirs, so they are told outright.
func (l *Loop) reportPutBack(left generations.Work, launch int, log io.Writer) error {
	paths := snapshot.Paths(left.Changes)
	where := "furrow restore " + left.Snapshot[:snapshot.ShortID] + " --to DIR"
	theirs := launch == 0 && (!l.built || l.Journal.State().Run.InPlace)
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

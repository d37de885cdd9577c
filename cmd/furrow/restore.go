package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/generations"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
)

func restoreCommand() *cli.Command {
	return &cli.Command{
		Name: "restore", ArgsUsage: "STEP|best",
		Usage: "bring back the files of any step, or deliver the best result",
		Description: `Writes the files as a step left them, whatever its verdict, into a new directory; or makes a branch in
your repository with a commit for each kept step. Step 0 is the files as the latest run found them. It
also takes the snapshot IDs that furrow prints.

  furrow restore 7 --to ../step-7
  furrow restore best --branch faster-parser`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "to", Usage: "write the files into `DIR`, which must be new or empty", TakesFile: true},
			&cli.StringFlag{Name: "branch", Usage: "make the branch `NAME`, leaving your work tree as it is"},
		},
		Action: restore,
	}
}

func restore(c *cli.Context) error {
	if err := arguments(c, 1, 1); err != nil {
		return err
	}
	if (c.String("to") == "") == (c.String("branch") == "") {
		return fault.Setupf("say where the files should go: either --to DIR or --branch NAME")
	}
	task, err := findTask(c)
	if err != nil {
		return err
	}
	store, err := snapshot.OpenToRead(task.Snapshots(), os.Environ())
	if err != nil {
		return fault.Setup(err)
	}
	name := c.Args().First()
	if snapshot.IsID(name) && c.IsSet("to") { // this needs no journal, so it works without one
		return export(store, name, c.String("to"))
	}
	u, err := control.Client{Task: task}.Look(c.Context, control.Query{Since: &view.Cursor{}})
	if err != nil {
		return err
	}
	history, err := historyOf(u, name)
	if err != nil {
		return err
	}
	if c.IsSet("to") {
		return export(store, history.Result, c.String("to"))
	}
	nested, err := generations.Deliver(store, task.Dir, os.Environ(), history, c.String("branch"))
	if err != nil {
		return explainLoss(store, err, history.Result)
	}
	if len(nested) > 0 {
		fmt.Println("warning:", view.NestedWarning(nested))
	}
	if pruned := history.Pruned(store); pruned > 0 {
		fmt.Println("warning:", prunedWarning(pruned))
	}
	fmt.Printf("The branch %s has the result. To see it: git log --stat %[1]s\n", text.Quote(c.String("branch")))
	return nil
}

func historyOf(u view.Update, name string) (generations.History, error) {
	if name == "best" {
		best, ok := u.State.Best()
		if !ok {
			return generations.History{}, fault.Setupf("there is no result yet; furrow status shows how the task stands")
		}
		return generations.HistoryOf(u.State, u.Events, best, best.Good.Step).EndingIn(best.Good.Snapshot, "Add the latest notes and edits\n"), nil
	}
	if name == "0" {
		start, g := u.State.StartOfRun()
		if start == "" {
			return generations.History{}, fault.Setupf("the run has not saved its starting state yet; furrow status shows how the task stands")
		}
		return generations.HistoryOf(u.State, u.Events, g, 0).EndingIn(start, "Go back to the starting state\n"), nil
	}
	launch, err := findStep(view.LaunchesOf(u.Events, u.Live), name)
	if err == nil && launch.Snapshot == "" {
		err = fault.Setupf("step %s has not been saved yet; its files are in the workspace", name)
	}
	if err != nil {
		return generations.History{}, err
	}
	g, _ := u.State.Generation(launch.Generation)
	history := generations.HistoryOf(u.State, u.Events, g, launch.Step)
	if launch.Verdict == event.Kept {
		history.Result = launch.Snapshot
		return history, nil
	}
	return history.EndingIn(launch.Snapshot, generations.CommitMessage(launch.Step, generations.Describe(launch.Summary), []string{"the files"}, launch.Score)), nil
}

func export(store *snapshot.Store, id, dir string) error {
	if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.Setupf("%s is there already: restore overwrites nothing, so name a new directory", text.Quote(dir))
	}
	if err := store.Export(id, dir); err != nil {
		return explainLoss(store, err, id)
	}
	fmt.Printf("The files are in %s\n", text.Quote(dir))
	return nil
}

// explainLoss gives the way on if an error comes of a snapshot that is missing or garbled.
func explainLoss(store *snapshot.Store, err error, id string) error {
	if errors.Is(err, snapshot.ErrFreed) {
		return fault.Setupf("%w; furrow restore best still works, and furrow log has the step's verdict", snapshot.ErrFreed)
	}
	if fault.IsSetup(err) || !store.Damaged([]string{id}) {
		return err
	}
	return fmt.Errorf("the snapshot %.12s cannot be read: the store is or was damaged, or never had it. Kept steps are still commits "+
		"on furrow's branch (git log, in the workspace), and the next run sets a damaged store aside and goes on from the files as they are", id)
}

func prunedWarning(steps int) string {
	return "the saved files of " + text.Count(steps, "step") + " were pruned by furrow gc or [keep]; all the work is there, but joined with that of the next step in one commit"
}

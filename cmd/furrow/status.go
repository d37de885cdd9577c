package main

import (
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/internal/service/daemon"
	"github.com/furrow/furrow/internal/ui/tui"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:  "status",
		Usage: "show how the task stands",
		Description: `Whether it is alive, whether it needs you, what it has cost, and where the best result is.

  furrow status
  furrow status --json
  furrow status --all`,
		Flags:  []cli.Flag{jsonFlag("print one JSON object, or with --all an array"), &cli.BoolFlag{Name: "all", Usage: "list every task, those that need you first"}},
		Action: status,
	}
}

func status(c *cli.Context) error {
	if err := arguments(c, 0, 0); err != nil {
		return err
	}
	if c.Bool("all") {
		return statusOfAll(c)
	}
	task, err := findTask(c)
	if err != nil {
		return err
	}
	u, err := control.Client{Task: task}.Look(c.Context, control.Query{})
	if err != nil {
		return err
	}
	now := time.Now()
	if c.Bool("json") {
		return printJSON(view.StatusOf(task.Dir, u, now))
	}
	card := view.CardOf(task.Dir, u, commandsFor(task.Dir), now).With(daemon.OutlookOf(task, u.State.Run.Mark, now))
	fmt.Print(tui.Card(card, os.Stdout, os.Environ()))
	return nil
}

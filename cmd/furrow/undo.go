package main

import (
	"fmt"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/event"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/metaloop"
)

func undoCommand() *cli.Command {
	return &cli.Command{
		Name: "undo", ArgsUsage: "STEP [WHY]",
		Usage: "take one kept step out again",
		Description: `Reverts the step, runs the gates, and tells the agent why. A run that is under way does this between
two steps. If a later step has changed the same lines, it names that step and changes nothing.

  furrow undo 7 "we do not want a new dependency"`,
		Action: undo,
	}
}

func undo(c *cli.Context) error {
	if err := arguments(c, 1, max(1, c.NArg())); err != nil {
		return err
	}
	step, err := strconv.Atoi(c.Args().First())
	if err != nil {
		return fault.Setupf("%s is not the number of a step; furrow log shows them", text.Quote(c.Args().First()))
	}
	task, err := findTask(c)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(c.Context, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	result, err := metaloop.Undo(ctx, task, step, strings.Join(c.Args().Tail(), " "))
	if err != nil {
		return err
	}
	if result.Queued != "" {
		fmt.Println(result.Queued)
	}
	narrator := view.Narrator{Furrow: commandsFor(task.Dir)}
	for _, e := range result.Events {
		if undone, ok := e.Body.(event.Undone); ok && undone.Step == step && undone.Problem != "" {
			return fault.Setupf("%s", undone.Problem)
		}
		for _, line := range narrator.Tell(view.Update{Events: []event.Event{e}}) {
			fmt.Println(line.Text)
		}
	}
	if result.Broke {
		fmt.Println("A gate fails without the step. The next run starts from here, and has to mend that before it is done.")
		return unsuccessful
	}
	return nil
}

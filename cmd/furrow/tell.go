package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/service/control"
)

func tellCommand() *cli.Command {
	return &cli.Command{
		Name: "tell", ArgsUsage: "TEXT",
		Usage: "give the agent a message, which stands until you withdraw it",
		Description: `It arrives in mid-step where the harness allows, and otherwise in the next prompt. Lines that you add
to the task's INBOX.md do the same.

  furrow tell "use British spelling"
  furrow tell --list
  furrow tell --withdraw 1`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "now", Usage: "cut the step short to deliver it"},
			&cli.BoolFlag{Name: "list", Usage: "list the messages that stand"},
			&cli.StringFlag{Name: "withdraw", Usage: "withdraw the message numbered `N`"},
		},
		Action: tell,
	}
}

func tell(c *cli.Context) error {
	switch {
	case (c.Bool("list") || c.IsSet("withdraw")) && c.NArg() > 0:
		return fault.Setupf("--list and --withdraw take no message")
	case c.Bool("list"):
		return listMessages(c)
	case c.IsSet("withdraw"):
		return send(c, control.Command{Verb: control.Withdraw, ID: c.String("withdraw")})
	}
	// A task that has a goal can be told things before its first run.
	if _, err := findTask(c); err != nil && !errors.As(err, new(choice)) && c.NArg() > 0 && (configs.Config{}).GoalFile(taskDir(c)) != "" {
		h, err := furrowHome()
		if err == nil {
			_, err = h.Register(taskDir(c))
		}
		if err != nil {
			return fault.Setup(err)
		}
	}
	return send(c, control.Command{Verb: control.Tell, Text: strings.Join(c.Args().Slice(), " "), Now: c.Bool("now")})
}

func listMessages(c *cli.Context) error {
	task, err := findTask(c)
	if err != nil {
		return err
	}
	u, err := control.Client{Task: task}.Look(c.Context, control.Query{})
	if err == nil && len(u.State.Messages) == 0 {
		fmt.Println("No message stands.")
	}
	for _, m := range u.State.Messages {
		seen := "not seen yet"
		if m.Seen > 0 {
			seen = fmt.Sprintf("first seen by step %d", m.Seen)
		}
		fmt.Printf("%d  (%s)  %s\n", m.ID, seen, text.Line(m.Text, 400))
	}
	return err
}

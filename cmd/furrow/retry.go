package main

import (
	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/service/control"
)

func retryCommand() *cli.Command {
	return &cli.Command{
		Name:  "retry",
		Usage: "end a wait, and launch the harness now",
		Description: `For when you have logged in again, added credit, or know that a limit has been lifted.

  furrow retry`,
		Action: func(c *cli.Context) error {
			if err := arguments(c, 0, 0); err != nil {
				return err
			}
			return send(c, control.Command{Verb: control.Retry})
		},
	}
}

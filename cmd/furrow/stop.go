package main

import (
	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/service/control"
)

func stopCommand() *cli.Command {
	return &cli.Command{
		Name:  "stop",
		Usage: "stop the run once its step is over",
		Description: `The command that started the run resumes it.

  furrow stop
  furrow stop --now
  furrow stop --generation`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "now", Usage: "cut the step off; its files stay for the next launch"},
			&cli.BoolFlag{Name: "generation", Usage: "end only the generation, and go on to the next"},
		},
		Action: func(c *cli.Context) error {
			if err := arguments(c, 0, 0); err != nil {
				return err
			}
			if !c.Bool("generation") && withdrawFromDaemon(c) {
				return nil
			}
			return send(c, control.Command{Verb: control.Stop, Now: c.Bool("now"), Generation: c.Bool("generation")})
		},
	}
}

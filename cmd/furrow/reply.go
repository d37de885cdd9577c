package main

import (
	"math"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/service/control"
)

func answerCommand() *cli.Command {
	return &cli.Command{
		Name: "answer", ArgsUsage: "ID TEXT",
		Usage: "answer a question from the agent",
		Description: `furrow status shows the open questions. For a choice, the option's number will do.

  furrow answer 1 "PostgreSQL, as in production"`,
		Action: func(c *cli.Context) error { return reply(c, control.Answer, 2, math.MaxInt) },
	}
}

func approveCommand() *cli.Command {
	return &cli.Command{
		Name: "approve", ArgsUsage: "ID",
		Usage: "approve a request for an action or a capability",
		Description: `furrow then runs the action itself, once, outside the sandbox and with your own environment. Read
it in furrow status first.

  furrow approve 2`,
		Action: func(c *cli.Context) error { return reply(c, control.Approve, 1, 1) },
	}
}

func denyCommand() *cli.Command {
	return &cli.Command{
		Name: "deny", ArgsUsage: "ID [REASON]",
		Usage: "refuse a request",
		Description: `The agent is told, with your reason if you give one.

  furrow deny 2 "not before the review"`,
		Action: func(c *cli.Context) error { return reply(c, control.Deny, 1, math.MaxInt) },
	}
}

func reply(c *cli.Context, verb control.Verb, least, most int) error {
	if err := arguments(c, least, most); err != nil {
		return err
	}
	return send(c, control.Command{Verb: verb, ID: c.Args().First(), Text: strings.Join(c.Args().Tail(), " ")})
}

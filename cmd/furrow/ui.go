package main

import (
	"fmt"
	"math"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/ui/web"
)

func uiCommand() *cli.Command {
	return &cli.Command{
		Name:  "ui",
		Usage: "watch and steer every task in a browser",
		Description: `Serves a live dashboard on 127.0.0.1 until Ctrl-C, and prints its link. The link holds a token, and
whoever has it can approve a command: keep it to yourself.

  furrow ui
  ssh -L 7777:127.0.0.1:7777 server furrow ui --port 7777`,
		Flags:  []cli.Flag{&cli.IntFlag{Name: "port", Usage: "listen on `PORT`", DefaultText: "any that is free"}},
		Action: serveUI,
	}
}

func serveUI(c *cli.Context) error {
	if err := arguments(c, 0, 0); err != nil {
		return err
	}
	port := c.Int("port")
	if port < 0 || port > math.MaxUint16 {
		return fault.Setupf("there is no port %d: give --port a number from 1 to 65535", port)
	}
	h, err := furrowHome()
	if err != nil {
		return err
	}
	server, err := web.Listen(h, os.Environ(), port)
	if err != nil {
		return fault.Setup(err)
	}
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()

	fmt.Println("All tasks:", server.Link(""))
	if task, err := findTask(c); err == nil {
		fmt.Println("This task:", server.Link(task.ID))
		go server.Prepare(ctx, task)
	}
	fmt.Println("Keep the link to yourself: it can approve commands. Ctrl-C closes the dashboard; runs go on.")
	return server.Serve(ctx)
}

package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/ui/demo"
	"github.com/furrow/furrow/metaloop"
)

func demoCommand() *cli.Command {
	part := func(name string, play func(dir string) error) *cli.Command {
		return &cli.Command{Name: name, Hidden: true, Action: func(c *cli.Context) error { return play(taskDir(c)) }}
	}
	return &cli.Command{
		Name:  "demo",
		Usage: "watch a real run for a few seconds, with no account, network or model",
		Description: `Makes a task in a new temporary directory (or in -C DIR, which must be new or empty) and runs it. A
small search program stands in for the agent, and shortens a tour of 200 cities.

  furrow demo`,
		Subcommands: []*cli.Command{part("search", demo.Search), part("check", demo.Check), part("length", demo.Length)},
		Action:      runDemo,
	}
}

func runDemo(c *cli.Context) (err error) {
	dir := taskDir(c)
	if !c.IsSet("C") {
		if dir, err = os.MkdirTemp("", "furrow-demo-"); err != nil {
			return err
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fault.Setupf("%s is not empty: name a new directory for the demo, or leave -C out", dir)
	}
	for _, file := range demo.Files() {
		if err := create(dir, file); err != nil {
			return err
		}
	}
	fmt.Printf(`No model is involved: a small search program plays the agent, and shortens a tour of 200 cities.
It sometimes breaks the tour, and it never says when it is stuck. The rest is a real run, of three
generations side by side, in %s

`, dir)
	return foreground(c.Context, metaloop.Options{Dir: disk.RealPath(dir)}, true)
}

package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/daemon"
	"github.com/furrow/furrow/internal/service/remote/hub"
)

func daemonCommand() *cli.Command {
	flags := func() []cli.Flag {
		return []cli.Flag{
			&cli.IntFlag{Name: "jobs", Usage: "keep at most `N` runs going at once; 0 is no limit", Value: daemon.DefaultJobs},
			&cli.StringFlag{Name: "listen", Usage: "accept workers at `HOST:PORT`; see furrow worker", DefaultText: "nothing listens"},
		}
	}
	return &cli.Command{
		Name:  "daemon",
		Usage: "start scheduled and detached runs, and bring back those that die",
		Description: `Runs in the foreground. Each run is a process of its own, so stopping or upgrading the daemon
stops none of them.

  furrow daemon --jobs 2
  furrow daemon install
  furrow daemon stop`,
		Flags:  flags(),
		Action: runDaemon,
		Subcommands: []*cli.Command{
			{Name: "stop", Usage: "end the daemon, and leave its runs alone", Action: stopDaemon},
			{Name: "install", Usage: "write a systemd user unit or a launchd agent, and say how to enable it", Flags: flags(), Action: installDaemon},
		},
	}
}

func daemonOptions(c *cli.Context) (o daemon.Options, err error) {
	if err := arguments(c, 0, 0); err != nil {
		return o, err
	}
	if o.Jobs, o.Log = c.Int("jobs"), os.Stderr; o.Jobs < 0 {
		return o, fault.Setupf("--jobs cannot be negative; 0 is no limit")
	}
	if o.Listen = c.String("listen"); c.IsSet("listen") {
		if err := hub.CheckAddress(o.Listen); err != nil {
			return o, fault.Setupf("--listen: %w", err)
		}
		o.StartHub = func(h home.Home, listen string, logf func(string, ...any)) (daemon.Hub, error) {
			return hub.Start(h, listen, logf)
		}
	}
	if o.Home, err = furrowHome(); err != nil {
		return o, err
	}
	o.Self, err = daemon.Self(os.Environ())
	return o, err
}

func runDaemon(c *cli.Context) error {
	o, err := daemonOptions(c)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(c.Context, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	// Losing its terminal or its log does not end it. Ignoring these instead would pass to the runs.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
	if err = daemon.Run(ctx, o); errors.Is(err, daemon.ErrRunning) {
		return fault.Setup(err)
	}
	return err
}

func stopDaemon(c *cli.Context) error {
	o, err := daemonOptions(c)
	if err != nil {
		return err
	}
	switch was, err := daemon.Stop(o.Home); {
	case err != nil:
		return err
	case was:
		fmt.Println("The daemon has stopped. Its runs go on, but nothing is started or brought back until there is another.")
	default:
		fmt.Println("No daemon is running.")
	}
	return nil
}

func installDaemon(c *cli.Context) error {
	o, err := daemonOptions(c)
	if err != nil {
		return err
	}
	service, err := daemon.Install(o, runtime.GOOS, os.Environ())
	if err != nil {
		return fault.Setup(err)
	}
	fmt.Printf("Wrote %s. To enable it:\n", text.Quote(service.Path))
	if daemon.Running(o.Home) {
		fmt.Println("  furrow daemon stop   # the one that is running now; its runs go on")
	}
	for _, line := range service.Enable {
		fmt.Println("  " + line)
	}
	return nil
}

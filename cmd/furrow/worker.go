package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/confine/sandbox"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/daemon"
	"github.com/furrow/furrow/internal/service/remote"
	"github.com/furrow/furrow/metaloop/worker"
)

func workerCommand() *cli.Command {
	return &cli.Command{
		Name:  "worker",
		Usage: "run generations on your other machines",
		Description: `A worker dials out to its pilot, and runs the harness and the checks of the generations that it is
given. To join is to let the pilot run any command on the worker, as you.

  pilot$ furrow daemon --listen 0.0.0.0:7788
  pilot$ furrow worker invite box
  box$   furrow worker join TOKEN
  pilot$ furrow run --parallel 8 --on any`,
		Action: listWorkers,
		Subcommands: []*cli.Command{
			inviteCommand(),
			{
				Name: "join", ArgsUsage: "[TOKEN]", Usage: "be a worker, in the foreground; with no token, of the pilot that this machine has joined", Action: joinPilot,
				Flags: []cli.Flag{
					&cli.IntFlag{Name: "places", Usage: "take `N` generations at once; remembered", DefaultText: "one for each processor, up to 8"},
					&cli.StringFlag{Name: "data", Usage: "look for a task's shared paths in `DIR`; remembered", DefaultText: "where you first join", TakesFile: true},
					&cli.StringFlag{Name: "creds", Usage: "enter a team's own NATS cluster with the credentials in `FILE`", TakesFile: true},
				},
			},
			{Name: "install", Usage: "write a systemd user unit or a launchd agent for a worker that has joined, and say how to enable it", Action: installWorker},
			{Name: "list", Usage: "show this pilot's workers", Flags: []cli.Flag{jsonFlag("print a JSON array")}, Action: listWorkers},
			{Name: "revoke", ArgsUsage: "NAME", Usage: "shut a worker out; its generations go on elsewhere", Action: revokeWorker},
		},
	}
}

func joinPilot(c *cli.Context) error {
	h, err := furrowHome()
	if err := cmp.Or(arguments(c, 0, 1), err); err != nil {
		return err
	}
	o := worker.Options{Home: h, Env: os.Environ(), Log: os.Stderr}
	if _, err := snapshot.FindGit(o.Env); err != nil {
		return fault.Setup(err)
	}
	lock, err := worker.Lock(h)
	if err != nil {
		return err
	}
	defer lock.Close()
	if o.Settings, err = workerSettings(c, h); err != nil {
		return fault.Setup(err)
	}
	if _, err := sandbox.Find(c.Context, o.Env); err != nil {
		fmt.Fprintln(os.Stderr, "warning: commands will run unconfined here, since", err)
	}
	ctx, stop := signal.NotifyContext(c.Context, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // losing its log does not end it
	return worker.Run(ctx, o)
}

// workerSettings checks the flags before it uses the token up.
func workerSettings(c *cli.Context, h home.Home) (s worker.Settings, err error) {
	s, joined := worker.Load(h)
	if s.Places = cmp.Or(s.Places, min(runtime.NumCPU(), 8)); c.IsSet("places") {
		s.Places = c.Int("places")
	}
	if s.Places < 1 || s.Places > remote.MostPlaces {
		return s, fmt.Errorf("--places takes a number of generations, from 1 to %d", remote.MostPlaces)
	}
	if s.Data, err = filepath.Abs(cmp.Or(c.String("data"), s.Data, taskDir(c))); err != nil {
		return s, err
	}
	if info, err := os.Stat(s.Data); c.IsSet("data") && (err != nil || !info.IsDir()) {
		return s, fmt.Errorf("--data: %s is not a directory", text.Quote(s.Data))
	}
	creds, err := credsFile(c)
	switch {
	case err != nil:
		return s, err
	case c.NArg() == 0 && !joined:
		return s, worker.ErrNotJoined
	case c.NArg() == 0:
		s.Creds = cmp.Or(creds, s.Creds)
		return s, s.Save(h)
	}
	token, err := remote.ParseToken(c.Args().First())
	if err != nil {
		return s, err
	}
	if token.Creds = creds; creds != "" && token.Pin != "" {
		return s, errors.New("--creds is for a team's own cluster, and this token is for the pilot's own hub: leave it out")
	}
	if s.Link, err = worker.Join(h, token, time.Now()); err != nil {
		return s, err
	}
	return s, s.Save(h)
}

func credsFile(c *cli.Context) (string, error) {
	if !c.IsSet("creds") {
		return "", nil
	}
	if _, err := os.Stat(c.String("creds")); err != nil {
		return "", fmt.Errorf("--creds: %w", err)
	}
	return filepath.Abs(c.String("creds"))
}

func installWorker(c *cli.Context) error {
	h, err := furrowHome()
	if err := cmp.Or(arguments(c, 0, 0), err); err != nil {
		return err
	}
	if _, joined := worker.Load(h); !joined {
		return fault.Setup(worker.ErrNotJoined)
	}
	self, err := daemon.Self(os.Environ())
	if err != nil {
		return err
	}
	service, err := daemon.InstallWorker(h, self, runtime.GOOS, os.Environ())
	if err != nil {
		return fault.Setup(err)
	}
	fmt.Printf("Wrote %s. It has your PATH, but no API key: add any that the harness needs there.\nEnd the worker if it is running, and then:\n", text.Quote(service.Path))
	for _, line := range service.Enable {
		fmt.Println("  " + line)
	}
	return nil
}

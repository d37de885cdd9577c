package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/service/daemon"
	"github.com/furrow/furrow/internal/service/remote"
	"github.com/furrow/furrow/internal/service/remote/hub"
	"github.com/furrow/furrow/loop/fleet"
)

// The worker commands that are given on the pilot.

func inviteCommand() *cli.Command {
	return &cli.Command{
		Name: "invite", ArgsUsage: "NAME", Usage: "print a token with which one machine can join", Action: inviteWorker,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "address", Usage: "the worker reaches this machine at `HOST:PORT`", DefaultText: "where the daemon listens"},
			&cli.StringFlag{Name: "expires", Usage: "the token works for `DURATION`", DefaultText: "1h"},
			&cli.StringFlag{Name: "grace", Usage: "the worker counts as lost once it has been silent for `DURATION`", DefaultText: "30s"},
			&cli.StringFlag{Name: "nats", Usage: "meet the worker in a team's own NATS cluster at `URL`, in place of the daemon"},
			&cli.StringFlag{Name: "creds", Usage: "the pilot's credentials for that cluster are in `FILE`", TakesFile: true},
		},
	}
}

// spanFlag reads a duration that has bounds.
func spanFlag(c *cli.Context, name string, usual, least, most time.Duration) (time.Duration, error) {
	given, err := duration(c, name)
	if given == nil {
		return usual, err
	}
	if given.Std() < least || given.Std() > most {
		return 0, fault.Setupf("--%s takes from %s to %s", name, text.Span(least), text.Span(most))
	}
	return given.Std(), nil
}

func invitation(c *cli.Context) (in remote.Invitation, err error) {
	in = remote.Invitation{Name: c.Args().First(), Address: c.String("address"), Cluster: c.String("nats")}
	var errs [4]error
	in.Grace, errs[0] = spanFlag(c, "grace", remote.DefaultGrace, remote.LeastGrace, remote.MostGrace)
	in.Valid, errs[1] = spanFlag(c, "expires", time.Hour, time.Second, 30*24*time.Hour)
	if in.Creds, errs[2] = credsFile(c); c.IsSet("address") {
		errs[3] = hub.CheckAddress(in.Address)
	}
	if in.Cluster == "" && in.Creds != "" || in.Cluster != "" && in.Address != "" {
		return in, errors.New("--creds goes with --nats, and --address with the daemon's own hub")
	}
	return in, cmp.Or(arguments(c, 1, 1), remote.CheckName(in.Name), cmp.Or(errs[:]...))
}

func inviteWorker(c *cli.Context) error {
	in, err := invitation(c)
	h, problem := furrowHome()
	if err := cmp.Or(err, problem); err != nil {
		return fault.Setup(err)
	}
	if in.Cluster == "" && !remote.Listening(h) {
		return fault.Setup(remote.ErrNoHub)
	}
	token, err := remote.Invite(h, in, time.Now())
	if err == nil {
		err = daemon.Look(h)
	}
	if err != nil {
		return fault.Setup(err)
	}
	if fmt.Println(token); in.Cluster == "" {
		fmt.Fprintf(os.Stderr, "On %s, within %s: furrow worker join TOKEN\n", in.Name, text.Span(in.Valid))
	} else {
		fmt.Fprintf(os.Stderr, "On %s: furrow worker join TOKEN --creds FILE\n", in.Name)
	}
	return nil
}

func revokeWorker(c *cli.Context) error {
	h, err := furrowHome()
	if err := cmp.Or(arguments(c, 1, 1), err); err != nil {
		return err
	}
	member, err := remote.Revoke(h, c.Args().First())
	if err != nil {
		return fault.Setup(err)
	}
	if err := daemon.Look(h); err != nil {
		return fmt.Errorf("%s is revoked, but may still be connected: %w", member.Name, err)
	}
	if fmt.Printf("%s is revoked.\n", member.Name); !member.OnHub() {
		fmt.Println("This pilot no longer talks to it. Its credentials for the cluster are for the cluster's owner to revoke.")
	}
	return nil
}

// A workerRow is one entry of furrow worker list --json.
type workerRow struct {
	Name    string    `json:"name"`
	State   string    `json:"state"`
	Places  int       `json:"places,omitempty"`
	Taken   int       `json:"taken,omitempty"`
	Harness string    `json:"harness,omitempty"`
	Version string    `json:"version,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
	Detail  string    `json:"detail,omitempty"`
}

func workerRowOf(s fleet.Standing, now time.Time) workerRow {
	row := workerRow{Name: s.Name, State: "offline", Expires: s.Expires.Truncate(time.Second)}
	switch {
	case s.Invited(now):
		row.State, row.Detail = "invited", "its token expires at "+text.When(s.Expires, now)
	case !s.Joined():
		row.State, row.Detail = "expired", "its token was not used in time"
	case s.Problem != nil:
		row.Detail = s.Problem.Error()
	case s.Connected():
		row.State, row.Places, row.Taken, row.Harness, row.Version = "connected", s.Places, s.Taken, s.Harness, s.Version
		if row.Detail = fmt.Sprintf("%d of %s taken", s.Taken, text.Count(s.Places, "place")); s.Version != remote.Version {
			row.State, row.Detail = "refused", fmt.Sprintf("it has furrow %s, and this is %s", s.Version, remote.Version)
		}
	}
	return row
}

func listWorkers(c *cli.Context) error {
	h, err := furrowHome()
	if err := cmp.Or(arguments(c, 0, 0), err); err != nil {
		return err
	}
	rows := []workerRow{}
	for _, standing := range fleet.Survey(c.Context, remote.Members(h)) {
		rows = append(rows, workerRowOf(standing, time.Now()))
	}
	if c.Bool("json") {
		return printJSON(rows)
	}
	if len(rows) == 0 {
		fmt.Println("There are no workers; furrow worker --help shows how to add one.")
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\n", row.Name, row.State, row.Detail)
	}
	return table.Flush()
}

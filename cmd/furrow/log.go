package main

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/files/snapshot"
	"github.com/furrow/furrow/internal/record/history"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/logs"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
)

func logCommand() *cli.Command {
	return &cli.Command{
		Name: "log", ArgsUsage: "[STEP]",
		Usage: "tell the task's story, or show one step whole",
		Description: `With a step's number: its verdict, prompt, transcript, diff and the output of its checks.

  furrow log -f
  furrow log 7
  furrow log --json`,
		Flags:  []cli.Flag{&cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, Usage: "keep showing the run until it is over"}, jsonFlag("print one JSON object a line, for every launch")},
		Action: log,
	}
}

func log(c *cli.Context) error {
	if err := arguments(c, 0, 1); err != nil {
		return err
	}
	task, err := findTask(c)
	if err != nil {
		return err
	}
	client := control.Client{Task: task}
	if c.Bool("follow") && c.NArg() == 0 {
		return follow(c, client)
	}
	u, err := client.Look(c.Context, control.Query{Since: &view.Cursor{}})
	if err != nil {
		return err
	}
	launches := view.LaunchesOf(u.Events, u.Live)
	if c.NArg() == 1 {
		launch, err := findStep(launches, c.Args().First())
		if err != nil || !c.Bool("json") {
			return cmp.Or(err, printStep(task, launch))
		}
		launches = view.Launches{launch}
	}
	if c.Bool("json") {
		return printLaunches(launches)
	}
	u.Activity = nil
	out := bufio.NewWriter(os.Stdout)
	day := ""
	for _, line := range (&view.Narrator{Furrow: commandsFor(task.Dir)}).Tell(u) {
		if today := line.At.Local().Format("Monday 2 January 2006"); today != day {
			day = today
			fmt.Fprintln(out, day)
		}
		fmt.Fprintln(out, line)
	}
	return out.Flush()
}

// printLaunches leaves out a launch that is still running, which has no outcome yet.
func printLaunches(launches view.Launches) error {
	for _, launch := range launches {
		if launch.Outcome == "" {
			continue
		}
		if err := printJSON(launch); err != nil {
			return err
		}
	}
	return nil
}

func follow(c *cli.Context, client control.Client) error {
	if c.Bool("json") {
		var launches history.Follower
		return control.Follow(c.Context, client, view.Cursor{}, func(u view.Update) bool {
			for _, e := range u.Events {
				if launch, complete := launches.Add(e); complete && printLaunches(view.Launches{view.LaunchOf(launch)}) != nil {
					return false
				}
			}
			return u.Live
		})
	}
	const recent = 60 // events
	u, err := client.Look(c.Context, control.Query{})
	if err == nil {
		show(c.Context, client, view.Cursor{Event: max(u.State.Seq, recent) - recent}, view.Narrator{Furrow: commandsFor(client.Task.Dir)}, nil)
	}
	return err
}

func findStep(launches view.Launches, name string) (view.Launch, error) {
	number, _ := strconv.Atoi(name)
	launch, ok := launches.Step(number)
	if !ok {
		return launch, fault.Setupf("there is no step %s; furrow log lists the steps", text.Quote(name))
	}
	return launch, nil
}

func printStep(task home.Task, launch view.Launch) error {
	if launch.Launch == 0 {
		return nil
	}
	diff := &text.Ends{HeadSize: 4 << 20}
	if j := launch.Decided; j != nil {
		store, err := snapshot.OpenToRead(task.Snapshots(), os.Environ())
		if err == nil {
			err = store.Patch(j.Before, j.Snapshot, diff)
		}
		if err == nil && launch.Base != "" {
			fmt.Fprintf(diff, "\n━━ Diff together with %s\n\n", view.Carried(launch))
			err = store.Patch(launch.Base, j.Snapshot, diff)
		}
		if err != nil {
			return err
		}
	}
	verdict := view.Headline(launch)
	if launch.Refusal != "" {
		verdict += "\ndone not accepted: " + launch.Refusal
	}
	if launch.Opinion != "" {
		verdict += strings.TrimSuffix(fmt.Sprintf("\nreview: %s: %s", launch.Opinion, launch.Findings), ": ")
	}
	verdict += "\nharness: " + launch.Harness
	saved := logs.Dir(task.Logs())
	for _, part := range []struct{ title, content string }{
		{"Prompt", saved.Read(launch.Launch, logs.Prompt)}, {"Transcript", saved.Read(launch.Launch, logs.Transcript)},
		{"Diff", diff.String()}, {"Checks", saved.Read(launch.Launch, logs.Checks)}, {"Verdict", verdict},
	} {
		fmt.Printf("━━ %s\n\n%s\n\n", part.title, cmp.Or(strings.TrimRight(text.Plain(part.content), "\n"), "(none)"))
	}
	return nil
}

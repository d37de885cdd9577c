package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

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
		Name: "log", ArgsUsage: "[STEP|TEXT]",
		Usage: "tell the task's story, or show one step whole",
		Description: `With a step's number: its verdict, prompt, transcript, diff and the output of its checks. With any
other text: the lines of the story that have it, in upper or lower case, and the steps that have it in
their summary, reason, failure or first paths.

  furrow log -f
  furrow log 7
  furrow log --since 12h timeout
  furrow log --json`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, Usage: "keep showing the run until it is over"},
			&cli.StringFlag{Name: "since", Usage: "start at `WHEN`: a duration ago, like 2d, or a date, like 2026-03-01"},
			jsonFlag("print one JSON object a line, for every launch"),
		},
		Action: log,
	}
}

func log(c *cli.Context) error {
	if err := arguments(c, 0, 1); err != nil {
		return err
	}
	oneStep := c.NArg() == 1 && isStepNumber(c.Args().First())
	filter, err := logFilterOf(c, oneStep)
	if err != nil {
		return err
	}
	task, err := findTask(c)
	if err != nil {
		return err
	}
	client := control.Client{Task: task}
	if c.Bool("follow") && !oneStep {
		return follow(c, client, filter)
	}
	u, err := client.Look(c.Context, control.Query{Since: &view.Cursor{}})
	if err != nil {
		return err
	}
	launches := view.LaunchesOf(u.Events, u.Live)
	if oneStep {
		launch, err := findStep(launches, c.Args().First())
		if err != nil || !c.Bool("json") {
			return cmp.Or(err, printStep(task, launch))
		}
		launches = view.Launches{launch}
	}
	if c.Bool("json") {
		return printLaunches(launches, filter)
	}
	story := newStory(task, filter)
	if err := story.tell(u); err != nil || story.day != "" || filter == (logFilter{}) {
		return err
	}
	fmt.Fprintln(os.Stderr, "Nothing in the log matches. furrow log shows all of it, and furrow log STEP one step, by its number.")
	return nil
}

func logFilterOf(c *cli.Context, oneStep bool) (f logFilter, err error) {
	if oneStep && c.IsSet("since") {
		return f, fault.Setupf("--since is for the story, and a number shows that one step: leave one out")
	}
	if !oneStep {
		f.search = strings.ToLower(c.Args().First())
	}
	if c.IsSet("since") {
		f.since, err = parseSince(c.String("since"), time.Now())
	}
	return f, err
}

// printLaunches leaves out a launch that is still running, which has no outcome yet.
func printLaunches(launches view.Launches, filter logFilter) error {
	for _, launch := range launches {
		if launch.Outcome == "" || !filter.showsLaunch(launch) {
			continue
		}
		if err := printJSON(launch); err != nil {
			return err
		}
	}
	return nil
}

func follow(c *cli.Context, client control.Client, filter logFilter) error {
	if c.Bool("json") {
		var launches history.Follower
		return control.Follow(c.Context, client, view.Cursor{}, func(u view.Update) bool {
			for _, e := range u.Events {
				if launch, complete := launches.Add(e); complete && printLaunches(view.Launches{view.LaunchOf(launch)}, filter) != nil {
					return false
				}
			}
			return u.Live
		})
	}
	if filter != (logFilter{}) {
		story := newStory(client.Task, filter)
		return control.Follow(c.Context, client, view.Cursor{}, func(u view.Update) bool { return story.tell(u) == nil && u.Live })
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
		if errors.Is(err, snapshot.ErrFreed) {
			fmt.Fprintf(diff, "(%v)", err)
		} else if err != nil {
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

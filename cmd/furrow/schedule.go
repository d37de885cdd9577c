package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/daemon"
	"github.com/furrow/furrow/metaloop"
)

// laterFlags are those of a run that is to start later.
func laterFlags() []cli.Flag {
	return append([]cli.Flag{&cli.BoolFlag{Name: "loop", Usage: "work in place, as furrow loop does"}},
		slices.DeleteFunc(runCommand().Flags, func(f cli.Flag) bool {
			return slices.Contains([]string{"dry-run", "unattended", "detach", "queued", "scheduled"}, f.Names()[0])
		})...)
}

func laterOptions(c *cli.Context) (metaloop.Options, error) {
	o, err := startOptions(c, c.Bool("loop") || c.Bool("worktree"))
	if err == nil && o.InPlace && (o.Fresh || o.Flags.Merge || o.Flags.MaxGenerations != nil) {
		err = fault.Setupf("--loop has one generation, so leave out --fresh, --merge and --max-generations")
	}
	return o, err
}

func scheduleCommand() *cli.Command {
	return &cli.Command{
		Name:  "schedule",
		Usage: "have the daemon start the task at set times",
		Description: `The times are [schedule] cron in furrow.toml, whose edits the daemon follows, or --cron. The task
needs a budget.

  furrow schedule add --cron "0 2 * * *" --max-time 3h
  furrow schedule list
  furrow schedule remove`,
		Subcommands: []*cli.Command{
			{
				Name: "add", ArgsUsage: "[GOAL]", Usage: "register the task, in place of any schedule that it had", Action: addSchedule,
				Flags: append([]cli.Flag{
					&cli.StringFlag{Name: "cron", Usage: "start at `TIMES`, such as \"0 2 * * *\" or \"@every 6h\"", DefaultText: "[schedule] cron"},
				}, laterFlags()...),
			},
			{Name: "list", Usage: "show every schedule and its next times", Flags: []cli.Flag{jsonFlag("print a JSON array")}, Action: listSchedules},
			{Name: "remove", Usage: "remove the task's schedule; a run that has started goes on", Action: removeSchedule},
		},
	}
}

func addSchedule(c *cli.Context) error {
	o, err := laterOptions(c)
	switch {
	case err != nil:
		return err
	case c.IsSet("cron") && c.String("cron") == "":
		return fault.Setupf(`--cron is empty; write it like --cron "0 2 * * *"`)
	}
	if err := daemon.CheckSchedule(o.Dir, orderOf(o), c.String("cron")); err != nil {
		return fault.Setup(err)
	}
	task, err := admit(o)
	if err != nil {
		return err
	}
	if err := daemon.Schedule(task, orderOf(o), c.String("cron")); err != nil {
		return err
	}
	report, _ := daemon.ReportOn(task, time.Now())
	printReport(report)
	trial := []string{"run", "--detach"}
	if o.InPlace {
		trial[0] = "loop"
	}
	if o.Flags.MaxSteps = new(1); o.Goal != "" {
		trial = append(trial, o.Goal)
	}
	furrow := commandsFor(task.Dir)
	fmt.Printf("A login often differs on the daemon's side. To check it, try one step from there:\n  %s\n  %s\n",
		furrow.Line(append(trial, o.Flags.Args()...)...), furrow.Line("log", "-f"))
	warnOfNoDaemon(task.Home)
	return nil
}

func listSchedules(c *cli.Context) error {
	if err := arguments(c, 0, 0); err != nil {
		return err
	}
	h, err := furrowHome()
	if err != nil {
		return err
	}
	reports := append([]daemon.Report{}, daemon.Schedules(h, time.Now())...)
	slices.SortFunc(reports, func(a, b daemon.Report) int { return strings.Compare(a.Dir, b.Dir) })
	switch {
	case c.Bool("json"):
		return printJSON(reports)
	case len(reports) == 0:
		fmt.Println("No task is scheduled; furrow schedule add registers one.")
		return nil
	}
	for _, report := range reports {
		printReport(report)
	}
	warnOfNoDaemon(h)
	return nil
}

func removeSchedule(c *cli.Context) error {
	if err := arguments(c, 0, 0); err != nil {
		return err
	}
	h, err := furrowHome()
	if err != nil {
		return err
	}
	// The directory may have been deleted or replaced, so a task that was last seen there counts too.
	dir := taskDir(c)
	tasks := slices.DeleteFunc(h.Tasks(), func(task home.Task) bool { return task.Dir != dir })
	if task, err := findTask(c); err == nil && disk.Exists(dir) {
		tasks = append(tasks, task)
	}
	removed := false
	for _, task := range tasks {
		had, err := daemon.Unschedule(task)
		if err != nil {
			return err
		}
		removed = removed || had
	}
	if !removed {
		return fault.Setupf("%s has no schedule; furrow schedule list shows those that do", text.Quote(dir))
	}
	fmt.Println("The schedule is removed. A run that has started goes on until furrow stop.")
	return nil
}

func printReport(r daemon.Report) {
	fmt.Println(text.Quote(r.Dir))
	for _, line := range r.Lines(time.Now()) {
		fmt.Println("  " + line)
	}
}

func warnOfNoDaemon(h home.Home) {
	if !daemon.Running(h) {
		fmt.Println(daemon.NotRunning)
	}
}

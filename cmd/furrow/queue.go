package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/internal/service/daemon"
	"github.com/furrow/furrow/metaloop"
)

func queueCommand() *cli.Command {
	return &cli.Command{
		Name:  "queue",
		Usage: "keep a backlog of tasks, and work it one at a time",
		Description: `Each task runs to its end or its own budget. One that waits for you, or cannot start, gives way to
the next. The queue ends in one summary.

  furrow queue add --priority 1 --loop "make the tests pass" --gate "go test ./..."
  furrow queue add -C ~/survey --max-steps 40
  furrow queue run --leftover 12h --detach`,
		Subcommands: []*cli.Command{
			{
				Name: "add", ArgsUsage: "[GOAL]", Usage: "put the task in the queue", Action: addToQueue,
				Flags: append([]cli.Flag{
					&cli.IntFlag{Name: "priority", Value: 5, Usage: "work it before those with a higher `N`; 1 comes first"},
					&cli.BoolFlag{Name: "worktree", Usage: "work in a git worktree, as furrow loop --worktree does"},
				}, laterFlags()...),
			},
			{Name: "list", Usage: "show the queue, in its order", Flags: []cli.Flag{jsonFlag("print a JSON array")}, Action: listQueue},
			{Name: "remove", ArgsUsage: "[NUMBER]", Usage: "take an entry out, or all of this task's", Action: removeFromQueue},
			{
				Name: "run", Usage: "work the queue", Action: runQueue,
				Flags: []cli.Flag{
					&cli.StringFlag{Name: "leftover", Usage: "work only in the last `DURATION` before the weekly quota resets"},
					&cli.BoolFlag{Name: "detach", Usage: "have the daemon work it to its end, week after week if need be"},
					&cli.StringFlag{Name: "cron", Usage: "have the daemon work it at `TIMES`, such as \"0 2 * * *\""},
					&cli.BoolFlag{Name: "for-daemon", Hidden: true},
				},
			},
			{Name: "stop", Usage: "stop working the queue, now and at its set times; the entries stay", Action: stopQueue},
		},
	}
}

func addToQueue(c *cli.Context) error {
	o, err := laterOptions(c)
	if err == nil && c.Int("priority") < 1 {
		err = fault.Setupf("--priority is 1 or more; 1 comes first")
	}
	if err == nil {
		o, err = o.Placed(c.Context)
	}
	if err != nil {
		return err
	}
	task, err := admit(o)
	if err != nil {
		return err
	}
	if neverEnds(o) {
		o.Flags.MaxGenerations = new(1)
		fmt.Println("With no gate and no budget this task would start afresh for ever, so it gets one generation.")
	}
	e, err := daemon.Enqueue(task, orderOf(o), c.Int("priority"))
	if err == nil {
		fmt.Printf("Queued as number %d, with priority %d: %s\n  furrow queue list\n  furrow queue run\n", e.ID, e.Priority, e.Name())
	}
	return fault.Setup(err)
}

func neverEnds(o metaloop.Options) bool {
	c, err := configs.Load(o.Dir)
	if err == nil {
		c, err = c.With(o.Flags)
	}
	b := c.Budget
	goesOn := c.Loop.OnDone == "next" || c.Loop.OnDone == "" && len(c.Gates) == 0 && c.Score.Target == nil && c.Loop.Plan == ""
	return err == nil && !o.InPlace && !c.Result.Merge && goesOn && b.Steps == 0 && b.Time == 0 && b.Generations == 0 && b.Tokens == 0 && b.Dollars() == 0
}

// A queueRow is one of furrow queue list --json. docs/queue.md describes the fields.
type queueRow struct {
	Number   int    `json:"number"`
	Priority int    `json:"priority"`
	Dir      string `json:"dir"`
	Goal     string `json:"goal,omitempty"`
	State    string `json:"state"`
	Detail   string `json:"detail,omitempty"`
}

func listQueue(c *cli.Context) error {
	h, err := queueHome(c, 0)
	if err != nil {
		return err
	}
	b, err := daemon.LoadBacklog(h)
	if err != nil {
		return err
	}
	rows := []queueRow{}
	for _, e := range b.Entries {
		rows = append(rows, queueRow{e.ID, e.Priority, e.Dir, e.Order.Goal, e.State(h), e.Detail()})
	}
	if c.Bool("json") {
		return printJSON(rows)
	}
	worked := daemon.QueueIsWorked(h)
	for i, row := range rows {
		fmt.Printf("%3d  priority %d  %-8s %s\n", row.Number, row.Priority, row.State, b.Entries[i].Name())
		for _, line := range []string{row.Detail, b.Entries[i].Next(h, worked, time.Now())} {
			if line != "" {
				fmt.Println("     " + text.Line(line, 700))
			}
		}
	}
	if len(rows) == 0 {
		fmt.Print("The queue is empty; furrow queue add puts a task in it.\n", text.Plain(b.Summary))
	}
	if r := b.Request; r != nil {
		fmt.Println(r.Outlook(time.Now()))
		warnOfNoDaemon(h)
	} else if len(rows) > 0 && !worked {
		fmt.Println(queueAtRest)
	}
	return nil
}

const queueAtRest = "Nothing is working the queue; furrow queue run does."

// steerQueue carries out the queue's part of a command to a task that it has set aside, and returns the whole reply.
func steerQueue(task home.Task, command control.Command, reply string) (string, error) {
	switch command.Verb {
	case control.Retry:
		return whenResumed(task.Home), daemon.TakeUp(task)
	case control.Stop:
		if !command.Generation {
			return "No run is alive, and the queue leaves the task until its next pass; furrow queue remove takes it out.", daemon.PassOver(task)
		}
	case control.Answer, control.Approve, control.Deny:
		return reply + "\n" + whenResumed(task.Home), daemon.TakeUp(task)
	}
	return reply, nil
}

// whenResumed says when the queue takes up a task that it has set aside.
func whenResumed(h home.Home) string {
	switch b, _ := daemon.LoadBacklog(h); {
	case daemon.QueueIsWorked(h):
		return "The queue takes the task up as soon as it can."
	case b.Request != nil:
		return b.Request.Outlook(time.Now()) + " furrow queue run works it now."
	}
	return queueAtRest
}

func queueHome(c *cli.Context, mostArguments int) (home.Home, error) {
	if err := arguments(c, 0, mostArguments); err != nil {
		return "", err
	}
	return furrowHome()
}

func removeFromQueue(c *cli.Context) error {
	h, err := queueHome(c, 1)
	if err != nil {
		return err
	}
	dir, number := taskDir(c), c.Args().First()
	if _, err := strconv.Atoi(number); err != nil && number != "" {
		dir, number = configs.Resolve(dir, number), ""
	}
	task, _ := h.Find(dir)
	removed, err := daemon.Dequeue(h, func(e daemon.Entry) bool {
		return number == strconv.Itoa(e.ID) || number == "" && (e.Dir == dir || e.Task == task.ID)
	})
	if err == nil && removed == 0 {
		return fault.Setupf("that is not in the queue; furrow queue list gives the numbers")
	}
	if err == nil {
		fmt.Println("Taken out of the queue. Its work stays where it is.")
	}
	return err
}

func stopQueue(c *cli.Context) error {
	h, err := queueHome(c, 0)
	if err == nil {
		err = daemon.StopQueue(h)
	}
	if err == nil {
		fmt.Println("The queue stops after the step under way. furrow queue run carries on.")
	}
	return err
}

func runQueue(c *cli.Context) error {
	h, err := queueHome(c, 0)
	if err != nil {
		return err
	}
	pass := daemon.Pass{Home: h, Env: os.Environ(), Log: os.Stdout}
	if pass.Leftover, err = duration(c, "leftover"); err != nil {
		return err
	}
	if c.Bool("detach") || c.IsSet("cron") {
		return handQueue(c, h, pass.Leftover)
	}
	if pass.Self, err = daemon.Self(pass.Env); err != nil {
		return err
	}
	ctx := c.Context
	if c.Bool("for-daemon") { // a signal then ends this process alone, and the daemon starts another
		pass.Env, pass.Patient = nil, true
	} else {
		var release func()
		ctx, release = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer release()
	}
	summary, well, err := daemon.WorkQueue(ctx, pass)
	switch {
	case errors.Is(err, daemon.ErrQueueWorked):
		fmt.Fprintln(os.Stderr, "furrow:", err)
		return exitStatus(4)
	case err != nil:
		return err
	case summary == "":
		summary = "The queue is stopped; furrow queue run carries on.\n"
	}
	if fmt.Print(text.Plain(summary)); !well {
		return unsuccessful
	}
	return nil
}

func handQueue(c *cli.Context, h home.Home, leftover *configs.Duration) error {
	r := daemon.Request{Leftover: leftover, Env: daemon.Harmless(os.Environ()), Cron: c.String("cron")}
	if c.IsSet("cron") && r.Cron == "" {
		return fault.Setupf(`--cron is empty; write it like --cron "0 2 * * *"`)
	}
	if err := daemon.HandQueue(h, r, time.Now()); err != nil {
		return fault.Setup(err)
	}
	if err := ensureDaemon(h); err != nil {
		return err
	}
	fmt.Println("The daemon has the queue, and does not need this terminal.\n  furrow queue list\n  furrow queue stop")
	return nil
}

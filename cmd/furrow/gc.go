package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/configs"
	"github.com/furrow/furrow/internal/base/disk"
	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/record/state"
	"github.com/furrow/furrow/internal/record/view"
	"github.com/furrow/furrow/internal/service/control"
	"github.com/furrow/furrow/internal/service/daemon"
	"github.com/furrow/furrow/metaloop/gc"
)

// defaultRolledBack is for how long a bare furrow gc keeps rolled-back work, unless [keep] says.
const defaultRolledBack = configs.Duration(30 * 24 * time.Hour)

func gcCommand() *cli.Command {
	return &cli.Command{
		Name:  "gc",
		Usage: "show what takes the room, and free it",
		Description: `With no flag it frees what [keep] lets go or, if that is not set, rolled-back work that is over 30 days
old. The best, the last good and the starting state always stay, as do your own work and all that a
run needs. It also works while a run is alive.

  furrow gc --dry-run --older-than 7d --keep-generations 3
  furrow gc --all
  furrow gc --forget`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "dry-run", Usage: "only say what would be freed"},
			&cli.BoolFlag{Name: "all", Usage: "for every task; with --forget, for those whose directory is gone"},
			&cli.StringFlag{Name: "older-than", Usage: "free the snapshots and logs of every step, kept or not, that is older than `DURATION`"},
			&cli.IntFlag{Name: "keep-generations", Usage: "delete all generations but the latest `N` and the best", DefaultText: "as in [keep], or all"},
			&cli.BoolFlag{Name: "forget", Usage: "delete the task's history, snapshots, logs, schedule and place in the queue; your files stay"},
		},
		Action: collect,
	}
}

func collect(c *cli.Context) error {
	if err := cmp.Or(arguments(c, 0, 0), checkGCFlags(c)); err != nil {
		return err
	}
	act := freeRoom
	if c.Bool("forget") {
		act = forget
	}
	h, err := furrowHome()
	if err == nil && !c.Bool("dry-run") {
		err = h.FinishForgetting()
	}
	if err != nil {
		return err
	}
	if !c.Bool("all") {
		task, err := findTask(c)
		if err != nil {
			return err
		}
		return act(c, task)
	}
	tasks := slices.DeleteFunc(h.Tasks(), func(t home.Task) bool { return c.Bool("forget") && disk.Exists(t.Dir) })
	slices.SortFunc(tasks, func(a, b home.Task) int { return cmp.Compare(a.Dir, b.Dir) })
	if len(tasks) == 0 && c.Bool("forget") {
		fmt.Println("No task has lost its directory. To forget another, name it with -C DIR.")
	} else if len(tasks) == 0 {
		fmt.Println("There are no tasks yet; furrow run starts one.")
	}
	for _, task := range tasks { // one that fails does not hold up the others
		if failure := act(c, task); failure != nil {
			fmt.Fprintf(os.Stderr, "furrow: %s: %s\n", text.Quote(task.Dir), text.Line(failure.Error(), 2000))
			err = exitStatus(1)
		}
	}
	return err
}

func checkGCFlags(c *cli.Context) error {
	if _, err := text.ParseSpan(c.String("older-than")); err != nil && c.IsSet("older-than") {
		return fault.Setupf("--older-than: %v", err)
	}
	switch {
	case c.Int("keep-generations") < 0:
		return fault.Setupf("--keep-generations takes a number of generations, like 5")
	case c.Bool("forget") && (c.IsSet("older-than") || c.IsSet("keep-generations")):
		return fault.Setupf("--forget keeps nothing of a task's history: give it alone, or leave it out")
	case c.Bool("all") && c.IsSet("C"):
		return fault.Setupf("--all is for every task, and -C for one: leave one out")
	}
	return nil
}

// gcPolicy lays the flags over the task's [keep].
func gcPolicy(c *cli.Context, task home.Task, run state.Run, now time.Time) (control.GC, error) {
	sources, err := run.Sources(), error(nil)
	if !run.Open && disk.Exists(task.Dir) { // an open run's agent may have been at the file
		sources, err = configs.ReadSources(task.Dir, os.Environ())
	}
	var cfg configs.Config
	if err == nil {
		cfg, err = sources.Parse(task.Dir, os.Environ())
	}
	if cfg.Keep == (configs.Keep{}) {
		cfg.Keep.RolledBack = defaultRolledBack
	}
	p := gc.PolicyOf(cfg.Keep, now)
	if age, err := text.ParseSpan(c.String("older-than")); err == nil {
		p.RolledBack, p.Kept = now.Add(-age), now.Add(-age)
	}
	if c.IsSet("keep-generations") {
		p.Generations = max(c.Int("keep-generations"), 1) // the next run goes on from the latest
	}
	p.DryRun = c.Bool("dry-run")
	return p, fault.Setup(err)
}

func freeRoom(c *cli.Context, task home.Task) error {
	u, err := control.Client{Task: task}.Look(c.Context, control.Query{})
	if err != nil {
		return err
	}
	policy, err := gcPolicy(c, task, u.State.Run, time.Now())
	if err != nil {
		return err
	}
	printRoom(task, u.State)
	freed, err := gc.Run(c.Context, task, os.Environ(), policy)
	switch {
	case freed.Nothing() && err != nil:
	case freed.Nothing():
		fmt.Println("Nothing to free.")
	case policy.DryRun:
		fmt.Printf("Would free about %s\n", freed)
	default:
		fmt.Printf("Freed %s\n", freed)
	}
	furrow := commandsFor(task.Dir)
	for _, line := range view.EditLines(freed.Edits, furrow) {
		fmt.Println("  " + line)
	}
	for _, spared := range freed.Spared {
		fmt.Printf("%s stays: %s\n", text.Quote(spared.Dir), text.Line(spared.Why, 400))
	}
	if err == nil && !c.IsSet("older-than") && !c.IsSet("keep-generations") && !c.Bool("all") {
		fmt.Println("For more, see what this would free:", furrow.Line("gc", "--dry-run", "--older-than", "7d", "--keep-generations", "3"))
	}
	return err
}

// printRoom shows what takes a task's room.
func printRoom(task home.Task, s state.State) {
	var copies, size int64
	for _, g := range s.Generations {
		if dir := filepath.Join(task.Dir, g.Dir); !g.InPlace() && disk.Exists(dir) {
			copies, size = copies+1, size+disk.Use(dir)
		}
	}
	row := func(size int64, what string) {
		if size > 0 {
			fmt.Printf("  %7s  %s\n", humanize.Bytes(uint64(size)), what)
		}
	}
	fmt.Println(text.Quote(task.Dir))
	row(size, text.Count(int(copies), "generation"))
	if w, ok := home.WorktreeAround(task.Dir); ok {
		row(disk.Use(w.Root), "the worktree")
	}
	row(disk.Use(task.Snapshots()), "snapshots")
	row(disk.Use(task.Logs()), "logs")
	row(disk.Use(task.Journal()), "the journal, of "+text.Count(s.Steps, "step"))
	entries, _ := os.ReadDir(task.Path())
	for _, entry := range entries {
		if path := task.Path(entry.Name()); strings.Contains(entry.Name(), ".damaged-") {
			row(disk.Use(path), "damaged and set aside, for you to delete: "+text.Quote(path))
		}
	}
}

func forget(c *cli.Context, task home.Task) error {
	if err := daemon.CheckForget(task); err != nil {
		return err
	}
	worktree, hasWorktree := gc.WorktreeOf(c.Context, task, os.Environ())
	size, there := disk.Use(task.Path()), disk.Exists(task.Dir)
	forgot, removed := "Would forget", "Would remove"
	if !c.Bool("dry-run") {
		forgot, removed = "Forgot", "Removed"
		err := daemon.Forget(task)
		if err == nil && hasWorktree && worktree.WhyKeep == "" {
			err = worktree.Remove()
		}
		if err != nil {
			return err
		}
	}
	fmt.Printf("%s the task in %s: its history, snapshots and logs (%s), and any schedule or place in the queue.\n", forgot, text.Quote(task.Dir), humanize.Bytes(uint64(size)))
	switch {
	case !there:
	case !hasWorktree:
		fmt.Println("The files in its directory stay, generations included.")
	case worktree.WhyKeep == "":
		fmt.Printf("%s its worktree. The work stays on the branch %s.\n", removed, text.Quote(worktree.OwnBranch))
	default:
		fmt.Printf("Its worktree stays, since %s. To remove that too: %s\n", text.Line(worktree.WhyKeep, 400), text.Quote("git", "-C", worktree.Checkout, "worktree", "remove", worktree.Root))
	}
	return nil
}

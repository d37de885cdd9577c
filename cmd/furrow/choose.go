package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/furrow/furrow/internal/base/fault"
	"github.com/furrow/furrow/internal/base/text"
	"github.com/furrow/furrow/internal/record/home"
	"github.com/furrow/furrow/internal/service/control"
)

// tasksAt lists the tasks that a command typed in a directory may mean: its own, and those of its worktrees.
// Naming the directory with -C picks its own.
func tasksAt(c *cli.Context, h home.Home, dir string) (tasks []home.Task) {
	if task, known := h.Find(dir); known {
		if tasks = append(tasks, task); c.IsSet("C") {
			return tasks
		}
	}
	for _, w := range home.Worktrees(os.Environ(), dir) {
		if task, known := h.Find(w.Dir()); known {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// A choice is the error of a command that may mean several tasks. It has a line for each.
type choice []string

func (lines choice) Error() string {
	return "several loops belong to this checkout; name one:\n" + strings.Join(lines, "\n")
}

func choiceOf(c *cli.Context, tasks []home.Task) (lines choice) {
	command := slices.Concat(strings.Fields(c.Command.HelpName)[1:], c.Args().Slice())
	for _, task := range tasks {
		u, _ := control.Client{Task: task}.Look(c.Context, control.Query{})
		about := fmt.Sprintf("%s, on %s: %s", u.State.Phase(u.Live), cmp.Or(u.State.Current().Good.Git.OwnBranch(), "no branch"), u.State.Run.Title)
		lines = append(lines, fmt.Sprintf("  %s   # %s", text.Quote(append([]string{"furrow", "-C", task.Dir}, command...)...), text.Line(about, 120)))
	}
	return lines
}

// removedWorktrees is the error for a checkout whose loops all worked in worktrees that are gone. It says where their work is.
func removedWorktrees(c *cli.Context, h home.Home) error {
	var lines []string
	for _, w := range home.WorktreeRecords(os.Environ(), taskDir(c)) {
		if task, known := h.Find(w.Dir()); known {
			u, _ := control.Client{Task: task}.Look(c.Context, control.Query{})
			branch := cmp.Or(u.State.Current().Good.Git.OwnBranch(), "no branch")
			lines = append(lines, fmt.Sprintf("its steps were committed on %s, and %s shows them", branch, text.Quote("furrow", "-C", task.Dir, "log")))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return fault.Setupf("the loop's worktree has been removed; %s", strings.Join(lines, "\nand another's; "))
}
